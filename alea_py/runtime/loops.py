"""Drawing a loop. Runs that have stopped leave the block."""

import math
from copy import copy
from itertools import count
from typing import NamedTuple, TypeVar, cast

import numpy as np

from alea_py.arrays import Flags, Ints
from alea_py.core.lanes import Lanes
from alea_py.graph.nodes import Const
from alea_py.graph.scopes import DEFAULT_LOOP_LIMIT, Loop, Part, unfinished
from alea_py.laws.rules import checked_counts
from alea_py.runtime.lone_run import Bodies, Ending, LoneRun, is_plain_state
from alea_py.runtime.long_run import draw_long_run
from alea_py.runtime.repeats import Piece, ragged
from alea_py.runtime.running import Plans, Runnable, check_cancelled, worker
from alea_py.values.columns import (
    Argument,
    Column,
    Record,
    Vector,
    assemble,
    concatenate,
    filled,
    is_column,
    pick,
    ranges,
    settled,
)
from alea_py.values.logic import truth

T = TypeVar("T")
_RUN_ELEMENTS = 2**28  # that the repeats of one run may draw
_PROBE_ELEMENTS = 2**24
# So few runs are quicker one at a time, once they have shown that they are long.
_FEW_RUNS, _PASSES_BEFORE_PARTING = 48, 24


class _Compaction(NamedTuple):
    """Dropping rows in place, by moving the last live rows into the holes."""

    holes: Ints
    movers: Ints
    size: int

    def of(self, column: T) -> T:
        if isinstance(column, np.ndarray):
            column[self.holes] = column[self.movers]
            return cast(T, column[: self.size])
        if isinstance(column, Record):
            return cast(T, Record(tuple(map(self.of, column.fields)), column.names))
        kept = pick(column, self.of(np.arange(len(column)))) if is_column(column) else column
        return cast(T, kept)


class _Runs:
    """The runs that have not stopped. Their columns are copies, which may be changed in place."""

    def __init__(self, bodies: Bodies, inputs: list[Argument], lanes: Lanes) -> None:
        self.bodies = bodies
        self.rows: Ints = np.arange(lanes.size)  # in the block
        self.lanes = lanes
        self.owns_lanes = False
        start, most, *self.shared = [pick(settled(column), self.rows) for column in inputs]
        self.state = filled(start, lanes.size)
        self.most = None if most is None else checked_counts(most, "loop", "steps")

    def run(self, body: Runnable, scope: int) -> Column:
        lanes = self.lanes.enter(self.bodies.slot, scope)
        return body.run(lanes, [self.state, scope // 2, *self.shared])[0]

    def stopping(self, passes: int) -> Flags | None:
        """Which runs stop after this many passes, or None if it is plain that none does."""
        if isinstance(self.most, int) and self.most <= passes:
            return np.ones(len(self.rows), bool)
        spent = self.most <= passes if isinstance(self.most, np.ndarray) else None
        if self.bodies.until is None:
            return spent
        met = truth(self.run(self.bodies.until, 2 * passes + 1), "until")
        return met if spent is None else met | spent

    def endings(self, passes: int, limit: int | None, path: "_Path | None") -> list[Ending]:
        """Each run finished alone, or none unless all can be."""
        found = []
        hold = copy(path).hold if path else None  # of a copy, as these may come to nothing
        for row in np.arange(len(self.rows))[:, None]:
            shared = [pick(column, row) for column in self.shared]
            own = self.most[row].item() if isinstance(self.most, np.ndarray) else self.most
            steps = math.inf if own is None else own
            run = LoneRun(self.bodies, self.lanes.pick(row), shared, hold)
            most = steps if limit is None else min(steps, limit)
            if not (ending := run.finished(pick(self.state, row), passes, most)):
                return []
            found.append(ending._replace(has_stopped=ending.has_stopped or ending.passes == steps))
        return found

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


class _Path:
    """The states of all the runs, pass after pass."""

    def __init__(self, node: Loop, lanes: Lanes) -> None:
        self.is_fixed = node.until is None and isinstance(node.inputs[1], Const)
        self.lanes = lanes
        self.parts: list[Piece] = []
        self.elements = 0

    def hold(self, count: int) -> None:
        self.elements += count
        if not self.is_fixed or self.lanes.size == 1:  # else the block was sized for it
            self.lanes.check_room(self.elements)

    def add(self, runs: _Runs, passes: int) -> None:
        self.hold(len(runs.rows))
        if self.is_fixed:
            self.parts.append((runs.rows, passes, runs.state))
        else:  # copies, as both are compacted in place
            every = np.arange(len(runs.rows))
            self.parts.append((runs.rows.copy(), passes, pick(runs.state, every)))

    def add_endings(self, rows: Ints, passes: int, endings: list[Ending]) -> None:
        states = concatenate([leap for ending in endings for leap in ending.path])
        lengths = np.array([ending.passes - passes for ending in endings])
        if self.is_fixed:
            by_pass = np.arange(len(states)).reshape(len(rows), -1).ravel("F")
            self.parts.append((rows, passes, pick(states, by_pass)))
        else:
            places = ranges(np.full(len(rows), passes + 1), lengths)
            self.parts.append((rows.repeat(lengths), places, states))

    def vector(self, lengths: Ints) -> Vector:
        if not self.is_fixed:
            return ragged(self.parts, lengths)
        flat = concatenate([states for *_, states in self.parts])
        return Vector(flat, int(lengths[0]), len(lengths))


def draw_loop(plans: Plans, node: Loop, slot: int, inputs: list[Argument], lanes: Lanes) -> Column:
    if node.is_endless:
        return draw_long_run(node, slot, inputs, lanes)
    outer_budget = worker.most_elements
    if lanes.size == 1:
        worker.most_elements = min(outer_budget, worker.elements + _RUN_ELEMENTS)
    try:
        return _draw_runs(plans, node, slot, inputs, lanes)
    finally:
        worker.most_elements = outer_budget


def _draw_runs(plans: Plans, node: Loop, slot: int, inputs: list[Argument], lanes: Lanes) -> Column:
    step = plans(node.step)
    until = plans(node.until) if node.until else None
    runs = _Runs(Bodies(step, until, slot), inputs, lanes)
    limit = DEFAULT_LOOP_LIMIT if node.limit is None and runs.most is None else node.limit
    final_states = []
    path = _Path(node, lanes) if Part.PATH in node.read else None
    final_passes = np.empty(lanes.size, np.int64)
    began = worker.elements
    probe_at = _PROBE_ELEMENTS
    may_part = not step.load.python and not (until and until.load.python)
    for passes in count():
        if path:
            path.add(runs, passes)
        stopping = runs.stopping(passes)
        if stopping is not None and len(stopped := stopping.nonzero()[0]):
            rows = runs.rows[stopped]
            final_states.append((rows, pick(runs.state, stopped)))
            final_passes[rows] = passes
            if len(stopped) == len(runs.rows):
                break
            runs.drop(stopping, stopped)
        if passes == limit:
            raise unfinished(len(runs.rows) / lanes.size, limit)
        left = len(runs.rows)
        if may_part and left <= _FEW_RUNS and passes >= _PASSES_BEFORE_PARTING * (1 + left):
            may_part = False
            if is_plain_state(runs.state) and (endings := runs.endings(passes, limit, path)):
                if going := sum(not ending.has_stopped for ending in endings):
                    raise unfinished(going / lanes.size, limit)
                final_states.append((runs.rows, concatenate([own.state for own in endings])))
                final_passes[runs.rows] = [ending.passes for ending in endings]
                if path:
                    path.add_endings(runs.rows, passes, endings)
                break
        if lanes.size > 1 and worker.elements - began > probe_at:
            # If runs explode, one alone shows it long before the whole block would.
            row = runs.rows[[passes % len(runs.rows)]]
            draw_loop(plans, node, slot, [pick(column, row) for column in inputs], lanes.pick(row))
            probe_at = 2 * (worker.elements - began)
        check_cancelled()
        runs.state = settled(runs.run(step, 2 * passes))
    final = assemble(final_states, lanes.size)
    return Record((final, final_passes, *([path.vector(final_passes + 1)] if path else [])))
