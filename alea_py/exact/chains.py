"""A loop with finitely many states, as an absorbing Markov chain."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from itertools import count, islice
from math import factorial
from typing import NamedTuple, TypeAlias

import numpy as np

from alea_py.arrays import Array, Ints
from alea_py.errors import NotExactError
from alea_py.exact.computation import CALL, COPY, MERGE, STEP, Computation, Outcomes
from alea_py.exact.factor import CaseOutcomes
from alea_py.graph.model import Model
from alea_py.graph.scopes import Loop, unfinished
from alea_py.laws.numbers import Number, as_fraction
from alea_py.values.columns import Column, Record, concatenate, pick, to_values
from alea_py.values.grouping import group, identity, total_by
from alea_py.values.logic import truth

# Runs a body on each of some states, after so many passes. The weights for one state add up to 1.
RunBody: TypeAlias = Callable[[Model, Column, int], CaseOutcomes]


class Transitions(NamedTuple):
    origins: Ints
    targets: Ints
    chances: Array


class _Removed(NamedTuple):
    """A state as it stood when it was eliminated."""

    state: int
    leaving: Number  # the chance not to come straight back
    onward: dict[int, Number]
    inward: dict[int, Number]


class _Core(NamedTuple):
    """The first states, eliminated in a matrix. Its triangles hold what is onward and inward."""

    matrix: Array
    leaving: list[Number]

    def visits(self, flow: Array) -> Array:
        for state in reversed(range(len(flow))):
            flow[:state] += self.matrix[state, :state] * (flow[state] / self.leaving[state])
        for state, leaving in enumerate(self.leaving):
            flow[state] = (flow[state] + flow[:state] @ self.matrix[:state, state]) / leaving
        return flow


class Chain:
    """The states that the start can reach in `most` passes, and the transitions between them.

    `start` and `stop` hold each state's chance to be the first, and to end a run that is in it.
    """

    def __init__(
        self, loop: Loop, start: Outcomes, most: int | None, run: RunBody, computation: Computation
    ) -> None:
        self.computation = computation
        self.most = most
        self.limit = loop.limit
        self._traps: list[int] = []  # one state of each set that no run leaves
        self._numbers: dict[Hashable, int] = {}
        first_states, frontier = self._number(start.values, 0)
        self._explore(loop, frontier, run)
        self.start = total_by(first_states, len(self.stop), computation.normalised(start.weights))

    def _explore(self, loop: Loop, frontier: Column, run: RunBody) -> None:
        """Find the reachable states, breadth first."""
        reachable, stops = [], []
        is_timed = loop.is_timed
        transitions = [Transitions(np.arange(0), np.arange(0), self.computation.ones(0))]
        for passes in count():
            offset = len(self._numbers) - len(frontier)
            stop, go = self._stop_and_go(loop, frontier, passes, run)
            reachable.append(frontier)
            stops.append(stop)
            going = np.flatnonzero(go)
            if not len(going):
                break
            moves = run(loop.step, pick(frontier, going), passes)
            origins = going[moves.cases]
            targets, frontier = self._number(moves.values, passes + 1 if is_timed else 0)
            transitions.append(Transitions(offset + origins, targets, moves.weights * go[origins]))
            if not len(frontier):
                break
        self.states = concatenate(reachable)
        self.stop = np.concatenate(stops)
        self.transitions = Transitions(*map(np.concatenate, zip(*transitions, strict=True)))

    def _stop_and_go(
        self, loop: Loop, states: Column, passes: int, run: RunBody
    ) -> tuple[Array, Array]:
        """Both chances are summed, as one minus the other would lose a small one."""
        always = self.computation.ones(len(states))
        if passes == self.most:
            return always, always * 0
        if loop.until is None:
            return always * 0, always
        cases, verdicts, chances = run(loop.until, states, passes)
        stops = truth(verdicts, "until")
        stop = total_by(cases[stops], len(states), chances[stops])
        go = total_by(cases[~stops], len(states), chances[~stops])
        return stop, go

    def _number(self, states: Column, time: int) -> tuple[Ints, Column]:
        """Each row's state number, and the states that are new. Each `time` has its own."""
        self.computation.pay_rows(len(states), 4 * MERGE)
        codes, distinct = group([states], len(states))
        states = pick(states, distinct)
        self.computation.pay_steps(len(states), 3 * CALL)
        known = len(self._numbers)
        keys = [(time, identity(state)) for state in to_values(states, hashable=True)]
        numbers = np.array([self._numbers.setdefault(key, len(self._numbers)) for key in keys])
        unique, first = np.unique(numbers, return_index=True)
        return numbers[codes], pick(states, first[unique >= known])

    def _masses(self, floor: float) -> Iterator[Array]:
        """The mass in each state, pass after pass, until at most `floor` is left."""
        origins, targets, chances = self.transitions
        mass = self.start
        for passes in count():
            yield mass
            if passes == self.most:
                return
            self.computation.pay_steps(1, 6000)
            self.computation.pay_rows(len(chances) + len(mass), 3 * COPY)
            mass = total_by(targets, len(mass), mass[origins] * chances)
            left = mass.sum()
            if passes == self.limit and left > 1e-15:
                raise unfinished(float(left), self.limit)
            if not floor and self.most is None and left and passes > len(mass):
                raise NotExactError("the number of passes has no finite table")
            if left <= floor:
                self.computation.cut |= bool(left) and floor < 1e-16
                return

    def _is_dense(self, entries: float, states: int) -> bool:
        """Whether a state whose removal changes so many entries is better removed in a matrix."""
        is_quicker = entries * CALL / 2 > STEP / 2 + COPY * states**2
        return is_quicker and self.computation.dtype is not object

    @cached_property
    def _removed(self) -> tuple[list[_Removed], _Core | None]:
        """Remove the states in turn, with no subtraction (Grassmann, Taksar and Heyman, 1985)."""
        origins, targets, chances = self.transitions
        size = len(self.stop)
        if self._is_dense((len(chances) / size) ** 2, size):
            matrix = total_by(origins * size + targets, size**2, chances).reshape(size, size)
            return [], self._core(matrix, self.stop.copy())
        out_of: list[dict[int, Number]] = [defaultdict(int) for _ in self.stop]
        into: list[set[int]] = [set() for _ in self.stop]
        for origin, target, chance in zip(*(t.tolist() for t in self.transitions), strict=True):
            out_of[origin][target] += chance
            into[target].add(origin)
        stop: list[Number] = self.stop.tolist()
        removed: list[_Removed] = []
        for state in reversed(range(len(stop))):
            if self._is_dense(len(into[state]) * len(out_of[state]), state):
                matrix = np.zeros((state + 1, state + 1), chances.dtype)
                for row, own in zip(matrix, out_of, strict=False):
                    row[list(own)] = list(own.values())
                return removed, self._core(matrix, np.array(stop[: state + 1], chances.dtype))
            onward = {target: chance for target, chance in out_of[state].items() if target != state}
            inward = {origin: out_of[origin].pop(state) for origin in into[state] if origin < state}
            self.computation.pay_rows((len(inward) + 1) * (len(onward) + 1), CALL / 2)
            leaving = self._leaving(state, stop, sum(onward.values()))
            for origin, chance in inward.items():
                stop[origin] += chance * stop[state] / leaving
                for target, further in onward.items():
                    out_of[origin][target] += chance * further / leaving
                    into[target].add(origin)
            removed.append(_Removed(state, leaving, onward, inward))
        return removed, None

    def _core(self, matrix: Array, stop: Array) -> _Core:
        """The same for the states that are left, once most of them lead to each other."""
        self.computation.pay_rows(len(stop) ** 2, CALL / 20 + COPY * len(stop) / 3)
        leavings = []
        for state in reversed(range(len(stop))):
            onward, inward = matrix[state, :state], matrix[:state, state]
            leaving = self._leaving(state, stop, onward.sum())
            stop[:state] += inward * (stop[state] / leaving)
            matrix[:state, :state] += np.outer(inward, onward / leaving)
            leavings.append(leaving)
        return _Core(matrix, leavings[::-1])

    def _leaving(self, state: int, stop: Array | list[Number], onward: Number) -> Number:
        """The chance not to come straight back."""
        leaving: Number = stop[state] + onward
        if not leaving:  # a trap: what enters it is counted, and `_final_masses` reports it
            leaving = stop[state] = 1
            self._traps.append(state)
        return as_fraction(leaving) if self.computation.dtype is object else leaving

    def _visits(self, start: Array) -> Array:
        """The expected number of visits to each state."""
        flow = start.tolist()
        removed, core = self._removed
        for state, leaving, onward, _ in removed:
            for target, chance in onward.items():
                flow[target] += flow[state] * chance / leaving
        if core:
            size = len(core.leaving)
            flow[:size] = core.visits(np.array(flow[:size], start.dtype)).tolist()
        for state, leaving, _, inward in reversed(removed):
            arriving = sum(flow[origin] * chance for origin, chance in inward.items())
            flow[state] = (flow[state] + arriving) / leaving
        return np.array(flow, start.dtype)

    def _final_masses(self) -> Array:
        """The chance to end in each state. It raises unless the loop always ends, in its limit."""
        visits = self._visits(self.start)
        if trapped := visits[self._traps].sum():
            raise unfinished(float(trapped), None)
        ends: Array = visits * self.stop
        if self.limit is not None:
            for _ in self._masses(1e-15):
                pass
        return ends

    def _masses_by_pass(self, with_steps: bool) -> list[Array]:
        computation = self.computation
        if self.most is None:
            ends = self._final_masses()
            if not with_steps:
                return [ends]
            computation.budget.met_a_tail = True
        has_no_tail = computation.dtype is object or self.most
        floor = 0 if has_no_tail else np.exp(computation.dtype(-computation.depth))
        by_pass = enumerate(self._masses(floor))
        masses = (mass if passes == self.most else mass * self.stop for passes, mass in by_pass)
        return list(masses) if with_steps else [sum(masses, self.start * 0)]

    def outcomes(self, with_steps: bool) -> Outcomes:
        """The law of the pair (final state, passes). Without `with_steps`, passes are left at 0."""
        masses = self._masses_by_pass(with_steps)
        states = [np.flatnonzero(mass) for mass in masses]
        weights = [mass[rows] for mass, rows in zip(masses, states, strict=True)]
        passes = np.arange(len(masses)).repeat(list(map(len, states)))
        pairs = Record((pick(self.states, np.concatenate(states)), passes))
        return Outcomes(pairs, np.concatenate(weights))

    def departures(self) -> Array:
        """The expected number of passes that start from each state."""
        origins, _, chances = self.transitions
        going = total_by(origins, len(self.stop), chances)
        if self.most is None:
            self._final_masses()
            return np.asarray(self._visits(self.start) * going)
        return np.asarray(sum(islice(self._masses(0), self.most), self.start * 0) * going)

    def long_run(self) -> Outcomes:
        """The share of time in each state. Each closed set gets the chance to end up in it."""
        arrivals = self._visits(self.start)
        shares = self.start * 0
        for trap in self._traps:
            self.computation.pay_steps(len(shares), CALL)
            # With a drift, the visits to far states soon pass the range of float64.
            only_trap = np.zeros(len(shares), object if shares.dtype == object else np.longdouble)
            only_trap[trap] = 1
            visits = self._visits(only_trap)
            if not visits.max() < np.inf:
                raise NotExactError("the long-run chances differ by more than floats can hold")
            shares += (arrivals[trap] * self.computation.normalised(visits)).astype(shares.dtype)
        rows = np.flatnonzero(shares)
        return Outcomes(Record((pick(self.states, rows),)), shares[rows])

    def rising_moments(self, order: int) -> list[Number]:
        """E[V (V + 1) ... (V + k - 1)] for k = 1 to `order`, where V is the passes plus one."""
        self._final_masses()
        flow = self.start
        moments = []
        for k in range(1, order + 1):
            flow = self._visits(flow)
            moments.append(factorial(k) * flow.sum())
        return moments
