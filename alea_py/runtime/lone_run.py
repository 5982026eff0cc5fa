"""The rest of one run of a loop, many passes at a time. The draws are those of single passes."""

from collections.abc import Sequence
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
    states: Column  # after each further pass, or only the last unless the path is wanted
    passes: int
    has_stopped: bool


class LoneRun(NamedTuple):
    step: Runnable
    until: Runnable | None
    slot: int
    lane: Lanes
    shared: Sequence[Argument]

    def _lanes(self, passes: Ints, is_check: bool) -> Lanes:
        return self.lane.enter_all(self.slot, 2 * passes + is_check)

    def _given(self, states: Argument, passes: Ints) -> list[Argument]:
        rows = np.zeros(len(passes), np.int64)
        return [states, passes, *(pick(column, rows) for column in self.shared)]

    def _leap(self, state: Column, done: int, count: int) -> tuple[Column, bool]:
        """The states after up to `count` further passes, and whether the last ends the run."""
        passes = np.arange(done, done + count)
        lanes = self._lanes(passes, False)
        (start,) = to_values(state, hashable=True)
        values = guessed_states(self.step, lanes, self._given(start, passes))
        guesses = _like(state, values)
        count, stops = len(values), np.zeros(0, bool)
        if self.until:
            later = passes[:count] + 1
            stops = truth(
                self.until.run(self._lanes(later, True), self._given(guesses, later))[0], "until"
            )
            count = int(stops.argmax()) + 1 if stops.any() else count
        before = concatenate([state, window(guesses, 0, count - 1)])
        (after,) = self.step.run(lanes.part(0, count), self._given(before, passes[:count]))
        if not _agree(window(guesses, 0, count), settled(after)):
            raise LookupError("a guess was wrong")
        return after, bool(stops.any())

    def finished(self, state: Column, done: int, most: float, keeps_path: bool) -> Ending | None:
        """On until it stops, or has made `most` passes. None if its states cannot be guessed."""
        shared = sum(len(own.flat) for own in self.shared if isinstance(own, Vector))
        room = min(_MOST, _ELEMENTS // max(self.step.load.width, shared))
        path: list[Column] = []
        first, has_stopped = done, False
        while done < most and not has_stopped:
            check_cancelled()
            count = int(min(room, done, most - done))
            try:
                states, has_stopped = self._leap(state, done, count)
            except Exception:  # single passes will show a real fault
                return None
            if len(states) < min(_FEWEST, most - done) and not has_stopped:
                return None
            done += len(states)
            state = window(states, len(states) - 1, len(states))
            if keeps_path:
                self.lane.check_room(done - first)
                path.append(states)
        return Ending(concatenate(path) if keeps_path else state, done, has_stopped)
