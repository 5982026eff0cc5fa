"""Drawing a loop. Runs that have stopped leave the block."""

from itertools import count
from typing import NamedTuple, overload

import numpy as np

from alea_py.arrays import Array, Flags, Ints
from alea_py.core.lanes import Lanes
from alea_py.graph.scopes import Loop, unfinished
from alea_py.laws.rules import checked_counts
from alea_py.runtime.running import Plans, Runnable, check_cancelled, worker
from alea_py.values.columns import (
    Argument,
    Column,
    Record,
    assemble,
    filled,
    is_column,
    pick,
    settled,
)
from alea_py.values.logic import truth

DEFAULT_LOOP_LIMIT = 100_000
_RUN_ELEMENTS = 2**28  # that the repeats of one run may draw
_PROBE_ELEMENTS = 2**24


class _Compaction(NamedTuple):
    """Dropping rows in place, by moving the last live rows into the holes."""

    holes: Ints
    movers: Ints
    size: int

    @overload
    def of(self, column: Array) -> Array: ...
    @overload
    def of(self, column: Column) -> Column: ...
    @overload
    def of(self, column: Argument) -> Argument: ...
    def of(self, column: Argument) -> Argument:
        if type(column) is np.ndarray:
            column[self.holes] = column[self.movers]
            return column[: self.size]
        if type(column) is Record:
            return Record(tuple(map(self.of, column.fields)), column.names)
        return pick(column, self.of(np.arange(len(column)))) if is_column(column) else column


class _Runs:
    """The runs that have not stopped. Their columns are copies, which may be changed in place."""

    def __init__(self, inputs: list[Argument], lanes: Lanes) -> None:
        self.rows: Ints = np.arange(lanes.size)  # in the block
        self.lanes = lanes
        self.owns_lanes = False
        start, most, *self.shared = [pick(settled(column), self.rows) for column in inputs]
        self.state = filled(start, lanes.size)
        self.most = None if most is None else checked_counts(most, "loop", "steps")

    def run(self, body: Runnable, slot: int, scope: int) -> Column:
        return body.run(self.lanes.enter(slot, scope), [self.state, *self.shared])[0]

    def stopping(self, until: Runnable | None, slot: int, passes: int) -> Flags | None:
        """Which runs stop after this many passes, or None if it is plain that none does."""
        if isinstance(self.most, int) and self.most <= passes:
            return np.ones(len(self.rows), bool)
        spent = self.most <= passes if isinstance(self.most, np.ndarray) else None
        if until is None:
            return spent
        met = truth(self.run(until, slot, 2 * passes + 1), "until")
        return met if spent is None else met | spent

    def drop(self, stopping: Flags, stopped: Ints) -> None:
        size = len(self.rows) - len(stopped)
        holes = stopped[: stopped.searchsorted(size)]
        compact = _Compaction(holes, (~stopping[size:]).nonzero()[0] + size, size)
        if not self.owns_lanes:
            self.lanes = self.lanes.pick(self.rows)
            self.owns_lanes = True
        keys = compact.of(self.lanes.keys) if self.lanes.keys.size else self.lanes.keys
        self.lanes = Lanes(self.lanes.key, 0, size, keys, compact.of(self.lanes.indices))
        self.rows = compact.of(self.rows)
        self.state = compact.of(self.state)
        self.shared = [compact.of(column) for column in self.shared]
        if isinstance(self.most, np.ndarray):
            self.most = compact.of(self.most)


def draw_loop(node: Loop, plans: Plans, slot: int, inputs: list[Argument], lanes: Lanes) -> Column:
    outer_budget = worker.most_elements
    if lanes.size == 1:
        worker.most_elements = min(outer_budget, worker.elements + _RUN_ELEMENTS)
    try:
        return _draw_runs(node, plans, slot, inputs, lanes)
    finally:
        worker.most_elements = outer_budget


def _draw_runs(node: Loop, plans: Plans, slot: int, inputs: list[Argument], lanes: Lanes) -> Column:
    step = plans(node.step)
    until = plans(node.until) if node.until else None
    runs = _Runs(inputs, lanes)
    limit = DEFAULT_LOOP_LIMIT if node.limit is None and runs.most is None else node.limit
    final_states = []
    final_passes = np.empty(lanes.size, np.int64)
    began = worker.elements
    probe_at = _PROBE_ELEMENTS
    for passes in count():
        stopping = runs.stopping(until, slot, passes)
        if stopping is not None and len(stopped := stopping.nonzero()[0]):
            rows = runs.rows[stopped]
            final_states.append((rows, pick(runs.state, stopped)))
            final_passes[rows] = passes
            if len(stopped) == len(runs.rows):
                break
            runs.drop(stopping, stopped)
        if passes == limit:
            raise unfinished(len(runs.rows) / lanes.size, limit)
        if lanes.size > 1 and worker.elements - began > probe_at:
            # If runs explode, one alone shows it long before the whole block would.
            row = runs.rows[[passes % len(runs.rows)]]
            draw_loop(node, plans, slot, [pick(column, row) for column in inputs], lanes.pick(row))
            probe_at = 2 * (worker.elements - began)
        check_cancelled()
        runs.state = settled(runs.run(step, slot, 2 * passes))
    return Record((assemble(final_states, lanes.size), final_passes))
