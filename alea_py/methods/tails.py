"""Spotting a tail so heavy that a standard error means nothing."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Flags, Floats, Ints
from alea_py.core.lanes import Lanes
from alea_py.core.uniform import UNIT
from alea_py.errors import warn
from alea_py.graph.forms import element_count
from alea_py.graph.model import Model
from alea_py.graph.nodes import Node
from alea_py.integrals.ranges import range_of
from alea_py.questions.question import Ask, Result
from alea_py.runtime.moments import as_rows
from alea_py.runtime.program import Program
from alea_py.runtime.reducers import Summaries
from alea_py.runtime.weights import Weights
from alea_py.values.columns import Column

HEAVY = "heavy tail: the error bar is not valid"
TAIL_DRAWS = 2**17
_FEWEST = 160  # draws that can show a tail
_RELIABLE = 2**15  # draws that say much the same of it, whatever their key
_TAIL_WORK = 2**24
_MOST_KEPT = 2**22  # values in a head
_FOR_A_MEDIAN = 2**12
# The standard errors by which an index may be above what is needed, and still count as heavy.
_CLEARLY_HEAVY, _LIKELY_HEAVY, _NOT_CLEARLY_LIGHT = -2, 1, 4


@np.errstate(all="ignore")
def _tail_indices(first: Floats, others: Iterable[Floats], count: int, errors: float) -> Floats:
    """For each row, the power at which its moments stop, less some `errors`; by Hill (1975).

    The `count` draws come in blocks, of which only the farthest from the median are kept.
    """
    if count < _FEWEST:
        return np.full(len(first), np.inf)
    middle = min(count, _FOR_A_MEDIAN) // 2
    medians = np.partition(first[:, :_FOR_A_MEDIAN], middle)[:, middle, None]
    most = 2 * math.isqrt(count)
    farthest, off_centre = [], 0
    for rows in chain([first], others):
        sizes = rows - medians
        np.abs(sizes, out=sizes)
        off_centre += (sizes > 0).sum(1, np.int32)
        sizes.partition(max(0, sizes.shape[1] - most - 1))
        farthest.append(sizes[:, -most - 1 :].copy())
    used = np.minimum(most, off_centre // 10)
    logs = np.log(np.sort(np.concatenate(farthest, 1))[:, : -most - 2 : -1])
    totals, each = logs.cumsum(1), np.arange(len(first))

    def index(top: Ints) -> Floats:
        return np.asarray(1 / np.maximum(totals[each, top - 1] / top - logs[each, top], 1e-9))

    # The far end must agree, or a light tail with a shoulder would count.
    far = index(np.maximum(8, used // 16)) / 1.4
    found = np.maximum(index(used) / (1 + errors / np.sqrt(used)), far)
    return np.where(used < _FEWEST // 10, np.inf, found)


def _errors_at_last(draws: int) -> float:
    """On a few draws many a light tail looks heavy, so the last word needs a clear case."""
    return _CLEARLY_HEAVY if draws < TAIL_DRAWS // 2 else _LIKELY_HEAVY


def _weighted_indices(rows: Floats, errors: float) -> Floats:
    """The last row has log weights. Each draw is kept with a chance in proportion to its weight."""
    rows, logs = rows[:-1], rows[-1]
    if logs.any():
        rows = rows[:, np.log(Lanes(0, 0, len(logs)).draw(UNIT, 0)) < logs - logs.max()]
    return _tail_indices(rows, (), rows.shape[1], errors)


def _grid(columns: Sequence[Column]) -> Floats:
    return as_rows(columns[0]) if len(columns) == 1 else np.concatenate([*map(as_rows, columns)])


class Head(NamedTuple):
    """A summary that keeps the first draws: a row for each scalar, and one of log weights."""

    draws: int
    rows: Floats
    effective: float = 0.0

    @classmethod
    def of(cls, columns: Sequence[Column], weights: Weights) -> "Head":
        logs = np.zeros(len(columns[0]))
        if weights.weighted:
            logs = np.log(weights.shares) + weights.log_scale
        return cls._cut(weights.draws, _grid([*columns, logs]))

    @classmethod
    def _cut(cls, draws: int, rows: Floats) -> "Head":
        return cls(draws, rows[:, : min(TAIL_DRAWS, _MOST_KEPT // len(rows))])

    def merge(self, other: "Head") -> "Head":
        parts = [head.rows for head in (self, other) if head.rows.size] or [self.rows]
        return self._cut(self.draws + other.draws, np.hstack(parts))

    def indices(self) -> list[Floats]:
        return [_weighted_indices(self.rows, _errors_at_last(self.draws))]

    def is_heavy(self, places: Sequence[int], needed: float) -> bool:
        return bool(self.indices()[0][list(places)].min() < needed)


class Look:
    """A query's first lanes, drawn again so that the tail itself can be seen; then longer runs.

    A reliable one is on fixed lanes, as other pilots are, and so the model keeps what it shows.
    """

    def __init__(self, program: Program, lanes: Lanes) -> None:
        self.program = program
        self.lanes = lanes
        self._own: dict[tuple[int, float], Floats] = {}
        self._fixed: dict[tuple[int, float], Floats] = program.model.kept("tail indices")

    def _stages(self) -> list[tuple[int, float]]:
        """The size of each, and the errors that it allows."""
        load, size = self.program.load, self.lanes.size
        affordable = _MOST_KEPT // self.program.output_size
        short = min(size, TAIL_DRAWS, max(1, affordable // 4))
        # A longer look has to agree, where one is cheap. Rejection may be far dearer than it seems.
        long = min(8 * (short if load.rejects else TAIL_DRAWS), _TAIL_WORK // load.cost)
        long = max(long, short, min(size, TAIL_DRAWS, 4 * affordable))
        has_middle = long // 8 >= max(4 * size, _RELIABLE)
        middle = [(long // 8, _NOT_CLEARLY_LIGHT)] if has_middle else []
        return [(short, _LIKELY_HEAVY), *middle, (long, _errors_at_last(long))]

    def _drawn(self, lanes: Lanes, errors: float) -> Floats:
        program = self.program
        if program.weighted:
            return _weighted_indices(_grid(program.columns(lanes)), errors)
        first = _grid(program.columns(lanes.part(0, _FOR_A_MEDIAN)))
        others = (_grid(columns) for _, columns in program.blocks(lanes, (), _FOR_A_MEDIAN))
        return _tail_indices(first, others, lanes.size, errors)

    def indices(self) -> Iterator[Floats]:
        """What each stage shows. Any may clear a tail, so those that are known come first."""
        for stage in sorted(self._stages(), key=lambda stage: stage not in self._fixed):
            size, errors = stage
            known, lanes = self._own, Lanes(self.lanes.key, self.lanes.start, size)
            if size > self.lanes.size and size >= _RELIABLE:
                known, lanes = self._fixed, Lanes(0, 0, size)
            if stage not in known:
                known[stage] = self._drawn(lanes, errors)
            yield known[stage]


def is_bounded(node: Node) -> bool:
    return all(np.isfinite(end).all() for end in range_of(node))


def bounded_roots(model: Model) -> set[int]:
    return {place for place, root in enumerate(model.roots) if is_bounded(root)}


def _heavy(model: Model, places: Sequence[int], needed: Floats, look: Head | Look) -> Flags:
    first_rows = np.cumsum([0, *(element_count(root.form) for root in model.roots)])
    rows = first_rows[list(places), None] + np.arange(len(needed))
    is_heavy = needed > 0
    for indices in look.indices():
        is_heavy &= indices[rows].min(0) < needed
        if not is_heavy.any():
            break
    return is_heavy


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
        if needed is not None and not model.prepared(bounded_roots).issuperset(places):
            look = look or new_look()
            has_bar = np.isfinite(result.stderr).reshape(len(needed), -1).any(1)
            if has_bar.any() and (is_heavy := _heavy(model, places, needed * has_bar, look)).any():
                warn(f"{HEAVY}, and the moment may not exist; quantiles are safe")
                result = result.voided(is_heavy if len(needed) > 1 else True, HEAVY)
        checked.append(result)
    return checked
