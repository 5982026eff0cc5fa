"""Spotting a tail so heavy that a standard error means nothing."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats
from alea_py.core.lanes import Lanes
from alea_py.core.uniform import UNIT
from alea_py.errors import warn
from alea_py.questions.question import Ask, Result
from alea_py.runtime.program import Program
from alea_py.runtime.reducers import Summaries
from alea_py.runtime.weights import Weights
from alea_py.values.columns import Column, to_floats

HEAVY = "heavy tail: the error bar is not valid"
TAIL_DRAWS = 2**17
_TAIL_WORK = 2**24
_MOST_KEPT = 2**22  # values in a head


def _is_heavy(x: Floats, needed: float, clearly: bool) -> bool:
    """Whether the draws suggest that E|X|**needed is infinite, by Hill's (1975) tail index."""
    sizes = np.abs(x - np.median(x))
    sizes = np.sort(sizes[sizes > 0])[::-1]
    k = min(2 * math.isqrt(len(x)), len(sizes) // 10)
    if k < 16:
        return False

    def index(top: int) -> float:
        return 1 / max(float(np.log(sizes[:top] / sizes[top]).mean()), 1e-9)

    margin = (-2 if clearly else 1) / math.sqrt(k)
    # The far end must agree, or a light tail with a shoulder would count.
    return index(k) < needed * (1 + margin) and index(max(8, k // 16)) < 1.4 * needed


class Head(NamedTuple):
    """A summary that keeps the first draws: a row for each root, and one of log weights."""

    draws: int
    rows: Floats
    effective: float = 0.0

    @classmethod
    def of(cls, columns: Sequence[Column], weights: Weights) -> "Head":
        rows = [to_floats(column, "a moment") for column in columns]
        logs = np.log(weights.shares) + weights.log_scale if weights.weighted else 0.0
        return cls._cut(weights.draws, np.array([*rows, np.full(len(rows[0]), logs)]))

    @classmethod
    def _cut(cls, draws: int, rows: Floats) -> "Head":
        return cls(draws, rows[:, : min(TAIL_DRAWS, _MOST_KEPT // len(rows))])

    def merge(self, other: "Head") -> "Head":
        return self._cut(self.draws + other.draws, np.hstack([self.rows, other.rows]))

    def is_heavy(self, places: Sequence[int], needed: float, last_word: bool = True) -> bool:
        """On a few draws many a light tail looks heavy, so the last word needs a clear case."""
        logs = self.rows[-1]
        kept = np.log(Lanes(0, 0, len(logs)).draw(UNIT, 0)) < logs - logs.max()
        clearly = last_word and self.draws < TAIL_DRAWS // 2
        return any(_is_heavy(self.rows[place, kept], needed, clearly) for place in places)


class Look:
    """The first of some lanes, drawn again so that the tail itself can be seen."""

    def __init__(self, program: Program, lanes: Lanes) -> None:
        self.program = program
        self.lanes = lanes
        self._drawn: dict[int, Head] = {}

    def is_heavy(self, places: Sequence[int], needed: float) -> bool:
        load = self.program.load
        short = min(self.lanes.size, TAIL_DRAWS)
        # A longer look has to agree, where one is cheap. Rejection may be far dearer than it seems.
        long = max(short, min(8 * (short if load.rejects else TAIL_DRAWS), _TAIL_WORK // load.cost))
        if not self._head(short).is_heavy(places, needed, last_word=False):
            return False
        return self._head(long).is_heavy(places, needed)

    def _head(self, size: int) -> Head:
        if size not in self._drawn:
            lanes = Lanes(self.lanes.key, self.lanes.start, size)
            rows = [to_floats(column, "a moment") for column in self.program.columns(lanes)]
            rows += [] if self.program.weighted else [np.zeros(size)]
            self._drawn[size] = Head(size, np.array(rows))
        return self._drawn[size]


def with_tails_checked(
    asks: Sequence[Ask], total: Summaries, results: list[Result], new_look: Callable[[], Look]
) -> list[Result]:
    """It looks at the head that ends the summaries, if one does, and otherwise draws again."""
    look: Head | Look | None = total.parts[-1] if isinstance(total.parts[-1], Head) else None
    checked = []
    for (question, places), summary, result in zip(asks, total.parts, results, strict=False):
        if not result.caveat and (needed := question.tail_index_needed(summary)):
            look = look or new_look()
            if look.is_heavy(places, needed):
                warn(f"{HEAVY}, and the moment may not exist; quantiles are safe")
                result = result._replace(stderr=math.inf, caveat=HEAVY)
        checked.append(result)
    return checked
