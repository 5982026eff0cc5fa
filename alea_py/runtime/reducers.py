"""Reducing draws to summaries, with the same bits wherever and however the work is split."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol, Self, TypeAlias, TypeVar

from attrs import frozen

from alea_py.core.lanes import Lanes
from alea_py.runtime.weights import USUAL_DEPTH, Weights
from alea_py.values.columns import Column, pick, to_floats


class Mergeable(Protocol):
    def merge(self, other: Self) -> Self: ...


class Summary(Mergeable, Protocol):
    @property
    def draws(self) -> int: ...
    @property
    def effective(self) -> float: ...


M = TypeVar("M", bound=Mergeable)
Reducer: TypeAlias = Callable[[list[Column], Lanes], M]  # of what a program made on those lanes


class Summariser(Protocol):
    def __call__(self, columns: Sequence[Column], weights: Weights) -> Summary: ...


def merge_in_pairs(parts: Iterable[M]) -> M:
    """Merge along a fixed binary tree. Any aligned run of 2**k parts may be merged beforehand."""
    stack: list[M] = []
    for number, part in enumerate(parts, 1):
        stack.append(part)
        for _ in range((number & -number).bit_length() - 1):
            stack[-2:] = [stack[-2].merge(stack[-1])]
    while len(stack) > 1:
        stack[-2:] = [stack[-2].merge(stack[-1])]
    return stack[0]


class Summaries(NamedTuple):
    """Several summaries of the same draws."""

    parts: tuple[Summary, ...]

    def merge(self, other: "Summaries") -> "Summaries":
        return Summaries(tuple(a.merge(b) for a, b in zip(self.parts, other.parts, strict=True)))

    @property
    def draws(self) -> int:
        return self.parts[0].draws

    @property
    def effective(self) -> float:
        return self.parts[0].effective


@frozen
class SummariseEach:
    """A reducer. Each summariser comes with the places of the columns that it reads."""

    summarisers: Sequence[tuple[Summariser, tuple[int, ...]]]
    weighted: bool
    depth: float = USUAL_DEPTH  # below the largest log weight, to which draws count

    def __call__(self, columns: list[Column], lanes: Lanes) -> Summaries:
        weights = Weights(lanes.size)
        if self.weighted:
            weights = Weights.from_logs(lanes.size, to_floats(columns[-1], "a weight"), self.depth)
        if weights.rows is not None:
            columns = [pick(column, weights.rows) for column in columns[:-1]]
        parts = [
            summarise([columns[place] for place in places], weights)
            for summarise, places in self.summarisers
        ]
        return Summaries(tuple(parts))
