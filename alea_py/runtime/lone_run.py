"""The rest of one run of a loop, many passes at a time. The draws are those of single passes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Ints
from alea_py.core.lanes import Lanes
from alea_py.runtime.recurrence import guessed_states
from alea_py.runtime.running import Runnable, check_cancelled
from alea_py.values.columns import (
    Argument,
    Column,
    Record,
    Value,
    Vector,
    concatenate,
    from_array,
    is_numeric,
    pick,
    settled,
    to_arrays,
    to_values,
    window,
)
from alea_py.values.logic import truth

_FEWEST, _MOST = 32, 2**14  # passes at a time
_ELEMENTS = 2**20
_LONGEST = 32  # of a vector, past which NumPy on each pass is quicker than Python on each element


def is_plain_state(state: Column) -> bool:
    """Whether it is made of numbers, labels and short vectors."""
    if isinstance(state, Record):
        return all(map(is_plain_state, state.fields))
    if isinstance(state, Vector):
        return state.fixed and state.length <= _LONGEST and is_numeric(state.flat)
    return is_numeric(state) or all(type(value) is str for value in to_values(state))


def _like(state: Column, values: Sequence[Value]) -> Column:
    if isinstance(state, Record):
        return Record(tuple(map(_like, state.fields, zip(*values, strict=True))), state.names)
    return from_array(np.array(values, np.asarray(to_arrays(state)).dtype))


def _agree(a: Column, b: Column) -> bool:
    if isinstance(a, Record) and isinstance(b, Record):
        return all(map(_agree, a.fields, b.fields))
    if isinstance(a, Vector) and isinstance(b, Vector):
        return b.fixed and _agree(a.flat, b.flat)
    if not isinstance(a, np.ndarray) or not isinstance(b, np.ndarray) or a.dtype != b.dtype:
        return False
    return a.tobytes() == b.tobytes() if is_numeric(a) else np.array_equal(a, b)


class Ending(NamedTuple):
    state: Column
    path: list[Column]  # the states after each further pass, if they are kept
    passes: int
    has_stopped: bool


class Bodies(NamedTuple):
    """Of a loop. Pass t is drawn in scope 2t of the slot, and the check before it in 2t + 1."""

    step: Runnable
    until: Runnable | None
    slot: int


class LoneRun(NamedTuple):
    bodies: Bodies
    lane: Lanes
    shared: Sequence[Argument]
    hold: Callable[[int], None] | None  # if the path is kept, this is told of each leap's states

    def _given(self, states: Argument, passes: Ints) -> list[Argument]:
        rows = np.zeros(len(passes), np.int64)
        return [states, passes, *(pick(column, rows) for column in self.shared)]

    def _leap(self, state: Column, done: int, count: int) -> tuple[Column, bool]:
        """The states after up to `count` further passes, and whether the last ends the run."""
        step, until, slot = self.bodies
        passes = np.arange(done, done + count)
        lanes = self.lane.enter_all(slot, 2 * passes)
        (start,) = to_values(state, hashable=True)
        guesses = _like(state, guessed_states(step, lanes, self._given(start, passes)))
        count, stops = len(guesses), np.zeros(0, bool)
        if until:
            later = passes[:count] + 1
            checks = self.lane.enter_all(slot, 2 * later + 1)
            stops = truth(until.run(checks, self._given(guesses, later))[0], "until")
            count = int(stops.argmax()) + 1 if stops.any() else count
        before = concatenate([state, window(guesses, 0, count - 1)])
        (after,) = step.run(lanes.part(0, count), self._given(before, passes[:count]))
        if not _agree(window(guesses, 0, count), settled(after)):
            raise LookupError("a guess was wrong")
        return after, bool(stops.any())

    def finished(self, state: Column, done: int, most: float) -> Ending | None:
        """On until it stops, or has made `most` passes. None if its states cannot be guessed."""
        shared = sum(len(own.flat) for own in self.shared if isinstance(own, Vector))
        room = min(_MOST, _ELEMENTS // max(self.bodies.step.load.width, shared))
        path: list[Column] = []
        has_stopped = False
        while done < most and not has_stopped:
            check_cancelled()
            try:
                states, has_stopped = self._leap(state, done, int(min(room, done, most - done)))
            except Exception:  # single passes will show a real fault
                return None
            if len(states) < min(_FEWEST, most - done) and not has_stopped:
                return None
            done += len(states)
            state = window(states, len(states) - 1, len(states))
            if self.hold:
                self.hold(len(states))
                path.append(states)
        return Ending(state, path, done, has_stopped)
