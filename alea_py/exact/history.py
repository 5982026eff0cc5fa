"""Drawing many variables jointly under evidence, by running an elimination backwards.

The joint table of thirty dice is out of reach, but each step that merged rows can be undone by
chance, which picks out one outcome of the whole model with its exact probability.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from alea_py.arrays import Array, Floats, Ints
from alea_py.core.uniform import UNIT
from alea_py.laws.law import Draws, Law
from alea_py.values.columns import Column, Record, pick, settled
from alea_py.values.grouping import total_by


class Took(NamedTuple):
    """Row i came from row rows[i]."""

    rows: Ints


class Joined(NamedTuple):
    """Row i also came from row rows[i] of another factor."""

    rows: Ints
    history: "History"


class Computed(NamedTuple):
    """The value in each row of one of the variables that are wanted."""

    place: int
    column: Column


class Merged(NamedTuple):
    """Row g came from order[k], where k is the place of g + U in `ends` for a uniform U."""

    order: Ints
    ends: Floats

    @classmethod
    def of(cls, codes: Ints, count: int, weights: Array) -> "Merged":
        order = np.argsort(codes, kind="stable")
        order = order[weights[order] > 0]
        groups = codes[order]
        shares = (weights[order] / total_by(codes, count, weights)[groups]).astype(float).cumsum()
        last = np.append(groups[1:] != groups[:-1], True)
        before = np.zeros(count)
        before[groups[last]] = np.append(0, shares[last][:-1])
        ends = np.where(last, 1.0, np.minimum(shares - before[groups], 1))
        return cls(order, groups.astype(float) + ends)

    def undone(self, rows: Ints, u: Floats) -> Ints:
        levels = np.maximum(rows + u, np.nextafter(rows, np.inf))
        return self.order.take(self.ends.searchsorted(levels))


History: TypeAlias = list[Took | Joined | Computed | Merged]


class HistoryLaw(Law):
    """The joint law of `size` variables, from the histories of factors that each end in one row."""

    def __init__(self, size: int, histories: list[History]) -> None:
        self.size, self.histories = size, histories

    def __repr__(self) -> str:
        return f"a joint law of {self.size} variables"

    def draw(self, draws: Draws) -> Record:
        fields: dict[int, Column] = {}
        choices = 0
        stack: list[tuple[Ints, History]]
        stack = [(np.zeros(draws.lanes.size, np.int64), history) for history in self.histories]
        while stack:
            rows, history = stack.pop()
            for step in reversed(history):
                if isinstance(step, Took):
                    rows = step.rows.take(rows)
                elif isinstance(step, Joined):
                    stack.append((step.rows.take(rows), step.history))
                elif isinstance(step, Computed):
                    fields[step.place] = settled(pick(step.column, rows))
                else:
                    rows = step.undone(rows, draws.lanes.enter(draws.slot, choices).draw(UNIT, 0))
                    choices += 1
        return Record(tuple(fields[place] for place in range(self.size)))
