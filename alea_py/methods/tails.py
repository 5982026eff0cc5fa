"""Spotting a tail so heavy that a standard error means nothing."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats
from alea_py.core.lanes import Lanes
from alea_py.core.uniform import UNIT
from alea_py.errors import warn
from alea_py.graph.forms import element_count
from alea_py.graph.model import Model
from alea_py.graph.nodes import Node
from alea_py.integrals.ranges import range_of
from alea_py.questions.question import Ask, Result
from alea_py.runtime.program import Program
from alea_py.runtime.reducers import Summaries
from alea_py.runtime.weights import Weights
from alea_py.values.columns import Column, Vector, to_floats

HEAVY = "heavy tail: the error bar is not valid"
TAIL_DRAWS = 2**17
_FEWEST = 160  # draws that can show a tail
_TAIL_WORK = 2**24
_MOST_KEPT = 2**22  # values in a head


def _is_heavy(x: Floats, needed: float, clearly: bool) -> bool:
    """Whether the draws suggest that E|X|**needed is infinite, by Hill's (1975) tail index."""
    if len(x) < _FEWEST:
        return False
    sizes = np.abs(x - np.partition(x, len(x) // 2)[len(x) // 2])
    k = min(2 * math.isqrt(len(x)), int(np.count_nonzero(sizes)) // 10)
    if k < _FEWEST // 10:
        return False
    sizes = np.sort(np.partition(sizes, -k - 1)[-k - 1 :])[::-1]

    def index(top: int) -> float:
        return 1 / max(float(np.log(sizes[:top] / sizes[top]).mean()), 1e-9)

    margin = (-2 if clearly else 1) / math.sqrt(k)
    # The far end must agree, or a light tail with a shoulder would count.
    return index(k) < needed * (1 + margin) and index(max(8, k // 16)) < 1.4 * needed


def _rows(columns: Sequence[Column]) -> Floats:
    def of(column: Column) -> Floats:
        flat, length = (column.flat, column.length) if isinstance(column, Vector) else (column, 1)
        return to_floats(flat, "a moment").reshape(length, len(column))

    return np.concatenate(list(map(of, columns)))


class Head(NamedTuple):
    """A summary that keeps the first draws: a row for each scalar, and one of log weights."""

    draws: int
    rows: Floats
    effective: float = 0.0

    @classmethod
    def of(cls, columns: Sequence[Column], weights: Weights) -> "Head":
        rows = _rows(columns)
        logs = np.log(weights.shares) + weights.log_scale if weights.weighted else 0.0
        return cls._cut(weights.draws, np.vstack([rows, np.full(rows.shape[1], logs)]))

    @classmethod
    def _cut(cls, draws: int, rows: Floats) -> "Head":
        return cls(draws, rows[:, : min(TAIL_DRAWS, _MOST_KEPT // len(rows))])

    def merge(self, other: "Head") -> "Head":
        parts = [head.rows for head in (self, other) if head.rows.size] or [self.rows]
        return self._cut(self.draws + other.draws, np.hstack(parts))

    def is_heavy(self, places: Sequence[int], needed: float, last_word: bool = True) -> bool:
        """On a few draws many a light tail looks heavy, so the last word needs a clear case."""
        logs = self.rows[-1]
        is_even = logs.min() == logs.max()
        kept = (
            slice(None)
            if is_even
            else np.log(Lanes(0, 0, len(logs)).draw(UNIT, 0)) < logs - logs.max()
        )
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
        affordable = _MOST_KEPT // self.program.output_size
        short = min(self.lanes.size, TAIL_DRAWS, max(1, affordable // 4))
        # A longer look has to agree, where one is cheap. Rejection may be far dearer than it seems.
        long = min(8 * (short if load.rejects else TAIL_DRAWS), _TAIL_WORK // load.cost)
        long = max(long, short, min(self.lanes.size, TAIL_DRAWS, 4 * affordable))
        if not self._head(short).is_heavy(places, needed, last_word=False):
            return False
        return self._head(long).is_heavy(places, needed)

    def _head(self, size: int) -> Head:
        if size not in self._drawn:
            lanes = Lanes(self.lanes.key, self.lanes.start, size)
            columns = self.program.columns(lanes)
            columns += [] if self.program.weighted else [np.zeros(size)]
            self._drawn[size] = Head(size, _rows(columns))
        return self._drawn[size]


def is_bounded(node: Node) -> bool:
    return all(np.isfinite(end).all() for end in range_of(node))


def with_tails_checked(
    model: Model,
    asks: Sequence[Ask],
    total: Summaries,
    results: list[Result],
    new_look: Callable[[], Look],
) -> list[Result]:
    """It looks at the head that ends the summaries, if one does, and otherwise draws again."""
    if total.draws < _FEWEST:
        return results
    look: Head | Look | None = total.parts[-1] if isinstance(total.parts[-1], Head) else None
    checked = []
    for (question, places), summary, result in zip(asks, total.parts, results, strict=False):
        needed = question.tail_index_needed(summary)
        if needed is not None and not all(is_bounded(model.roots[place]) for place in places):
            look = look or new_look()
            first_rows = np.cumsum([0, *(element_count(root.form) for root in model.roots)])
            is_heavy = np.zeros(len(needed), bool)
            for element in np.flatnonzero(needed * np.isfinite(result.stderr))[: len(needed)]:
                rows = [first_rows[place] + element for place in places]
                is_heavy[element] = look.is_heavy(rows, needed[element])
            if is_heavy.any():
                warn(f"{HEAVY}, and the moment may not exist; quantiles are safe")
                flags = is_heavy.reshape(np.shape(result.stderr)) if len(needed) > 1 else True
                stderr = np.where(flags, np.inf, result.stderr)
                result = result._replace(stderr=stderr, caveat=HEAVY)
        checked.append(result)
    return checked
