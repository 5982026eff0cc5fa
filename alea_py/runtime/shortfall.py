"""Cells of neighbouring draws, from which the mean beyond a quantile follows in constant memory."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats, Ints
from alea_py.errors import UndefinedError
from alea_py.runtime.moments import INFINITE
from alea_py.runtime.sample import fine_marks
from alea_py.runtime.weights import Weights, common_scale, effective_size
from alea_py.values.columns import Column, to_floats

_MOST_CELLS = 2**14
_POWERS = np.array([[0], [1], [2], [2]])  # of the weights, in each row of a table


class Cells(NamedTuple):
    """A cell is a column. Its rows are the mean of its draws, the sums of their weights and of the
    squares of those, and their squared distances from the mean, summed with the squared weights.
    """

    draws: int
    levels: Floats
    log_scale: float
    table: Floats  # in the order of the means

    def merge(self, other: "Cells") -> "Cells":
        top, a, b = common_scale(self.log_scale, other.log_scale)
        table = np.hstack([self.table * a**_POWERS, other.table * b**_POWERS])
        table = table.take(table[0].argsort(kind="stable"), 1)
        table = table.compress(table[1] > 0, 1)
        return Cells(self.draws + other.draws, self.levels, top, table).bounded()

    @property
    def effective(self) -> float:
        return effective_size(self.table[1].sum(), self.table[2].sum())

    def bounded(self) -> "Cells":
        means, weights, squares, spreads = self.table
        if len(means) <= _MOST_CELLS:
            return self
        below = weights.cumsum()
        starts = _starts(below, self.levels, self.effective)
        totals = np.add.reduceat(weights, starts)
        centres = np.add.reduceat(weights * means, starts) / totals
        offsets = means - centres.repeat(np.diff(starts, append=len(means)))
        sums = np.add.reduceat([squares, spreads + squares * offsets * offsets], starts, 1)
        return self._replace(table=np.vstack([centres, totals, sums]))


def _starts(below: Floats, levels: Floats, effective: float) -> Ints:
    """Cells are fine near each level, and shrink to single draws at the very top."""
    marks = np.append(
        fine_marks(levels, effective), 1 - (1 - levels[:, None]) * 0.8 ** np.arange(150)
    )
    return np.unique(np.append(0, below.searchsorted(marks * below[-1]).clip(0, len(below) - 1)))


class KeepCells(NamedTuple):
    levels: Floats

    def __call__(self, columns: Sequence[Column], weights: Weights) -> Cells:
        values = to_floats(columns[0], "expected_shortfall")
        if not np.isfinite(values).all():
            raise UndefinedError(INFINITE)
        if weights.weighted:
            order = values.argsort()
            shares = weights.shares.take(order)
            table = np.array([values.take(order), shares, shares * shares, 0 * shares])
            return Cells(weights.draws, self.levels, weights.log_scale, table).bounded()
        # Only the upper part needs sorting, and the rest is one cell.
        level = self.levels.min()
        rest = max(0, int(len(values) * level - 8 * math.sqrt(len(values) * (1 - level)) - 20))
        values = np.partition(values, rest)
        table = np.ones((4, len(values) - rest + bool(rest)))
        table[0, bool(rest) :], table[3] = np.sort(values[rest:]), 0
        if rest:
            table[:3, 0] = values[:rest].mean(), rest, rest
        return Cells(weights.draws, self.levels, 0.0, table).bounded()
