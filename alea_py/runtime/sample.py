"""Draws that are kept for quantiles, in memory that does not grow with their number."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from alea_py.arrays import Flags, Floats, Ints
from alea_py.core.jit import kernel, part_of_kernel
from alea_py.runtime.tally import MAX_VALUES, WeightSums
from alea_py.runtime.weights import Weights
from alea_py.values.columns import Column, Vector, to_floats

Assessed: TypeAlias = tuple[Floats, Floats, Flags]  # estimates, errors, and which are trusted

_EQUAL = np.empty((0, 0)), np.empty((0, 0)), np.empty((0, 0))  # the sums of equal weights
# Marks lie evenly in the arcsine of a level's root, where the standard error of every sample
# quantile is the same. They are fine near each wanted level, and coarse elsewhere.
_MARKS_PER_ERROR, _ERRORS_EACH_WAY, _COARSE_MARKS = 6, 5.5, 33


def fine_marks(levels: Floats, effective: float) -> Floats:
    step = 0.5 / math.sqrt(max(effective, 1)) / _MARKS_PER_ERROR
    reach = round(_MARKS_PER_ERROR * _ERRORS_EACH_WAY)
    centres = np.unique(np.rint(np.arcsin(np.sqrt(levels)) / step))
    fine = np.unique(centres[:, None] + np.arange(-reach, reach + 1)) * step
    angles = np.union1d(fine.clip(0, np.pi / 2), np.linspace(0, np.pi / 2, _COARSE_MARKS))
    return np.asarray(np.sin(angles) ** 2)


@part_of_kernel()
def _first_to_reach(sums: Floats, wanted: float) -> int:
    """Or else the last place. To load a kernel with `searchsorted` takes a tenth of a second."""
    low, high = 0, len(sums) - 1
    while low < high:
        middle = (low + high) // 2
        if sums[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _search(sums: Floats, wanted: Floats) -> Ints:
    found = np.empty(wanted.shape, np.int64)
    for row in range(len(wanted)):
        for place, level in enumerate(wanted[row]):
            found[row, place] = _first_to_reach(sums[row], level)
    return found


def ranks(running: Floats, wanted: Floats) -> Ints:
    """In each row, the first place whose running sum reaches what is wanted."""
    return _search(np.ascontiguousarray(running), np.ascontiguousarray(wanted))


@part_of_kernel()
def _rank(below: Floats, row: int, count: int, level: float) -> int:
    if below.size:
        return _first_to_reach(below[row], level * below[row, -1])
    return min(max(math.ceil(level * count) - 1, 0), count - 1)


@kernel
def _quantiles(
    values: Floats, below: Floats, squares: Floats, squares_above: Floats, levels: Floats
) -> Assessed:
    """Of each sorted row, with errors from the quantiles two standard errors of rank away."""
    rows, count = values.shape
    found, errors = np.empty((rows, len(levels))), np.empty((rows, len(levels)))
    is_trusted = np.empty((rows, len(levels)), np.bool_)
    for row in range(rows):
        for place, q in enumerate(levels):
            middle = _rank(below, row, count, q)
            reach = 2 * math.sqrt(q * (1 - q) / count)
            if below.size:  # the draw at the quantile may lie on either side of the true one
                spread = squares[row, middle] * (1 - q) ** 2 + squares_above[row, middle] * q * q
                reach = 2 * math.sqrt(spread) / below[row, -1]
            low = values[row, _rank(below, row, count, q - reach)]
            high = values[row, _rank(below, row, count, q + reach)]
            found[row, place] = value = values[row, middle]
            if min(q, 1 - q) <= reach:
                errors[row, place] = math.inf
            elif not low < value < high:  # the error has to span the whole jump of a discrete law
                errors[row, place] = (high - low) / 1.9
            else:
                errors[row, place] = (high - low) / 4
            is_trusted[row, place] = min(q, 1 - q) > 1.5 * reach or q == 0 or q == 1
    return found, errors, is_trusted


def at(rows: Floats, places: Ints) -> Floats:
    """As `np.take_along_axis`, in a third of the time."""
    offsets = rows.shape[1] * np.arange(len(rows))[:, None]
    return np.asarray(rows.take(places if len(rows) == 1 else places + offsets))


class Running(NamedTuple):
    """The running sums of the weights of sorted values, and of their squares from either end."""

    log_scale: float
    weights: Floats
    each_square: Floats

    @property
    def squares(self) -> Floats:
        return self.each_square.cumsum(1)

    @property
    def squares_above(self) -> Floats:
        return np.ascontiguousarray(self.each_square[:, ::-1].cumsum(1)[:, ::-1])


class Sample(NamedTuple):
    """Each part has a row for each element of a vector, or the one row of a scalar.

    Past MAX_VALUES, neighbouring draws merge, by far less than the error of a wanted quantile.
    """

    draws: int
    levels: Floats
    parts: tuple[Floats, ...]
    sums: WeightSums | None = None  # None while every draw counts once

    def _sums(self) -> WeightSums:
        return self.sums or WeightSums.of(Weights(self.draws), self.draws)

    def merge(self, other: "Sample") -> "Sample":
        sums = self._sums().followed_by(other._sums()) if self.sums or other.sums else None
        return Sample(
            self.draws + other.draws, self.levels, self.parts + other.parts, sums
        ).bounded()

    def in_order(self) -> tuple[Floats, Running | None]:
        """The sorted values, and the running sums of their weights."""
        values = np.concatenate(self.parts, axis=1)
        if self.sums is None:
            values.sort()
            return values, None
        order = values.argsort()
        weights, squares = (at(np.atleast_2d(sums), order) for sums in self.sums[1:])
        return at(values, order), Running(self.sums.log_scale, weights.cumsum(1), squares)

    def quantiles(self, levels: Floats) -> Assessed:
        values, running = self.in_order()
        sums = (running.weights, running.squares, running.squares_above) if running else _EQUAL
        return _quantiles(values, *sums, levels.copy())

    def bounded(self) -> "Sample":
        # A vector's sums take twice the room of its values, at each level of the merging.
        most = MAX_VALUES // 8 if self.sums and len(self.parts[0]) > 1 else MAX_VALUES
        if sum(part.size for part in self.parts) <= most:
            return self
        marks = fine_marks(self.levels, self.effective)
        if sum(part.shape[1] for part in self.parts) <= 4 * len(marks):
            return self
        values, running = self.in_order()
        if running is None:
            counts = np.arange(1.0, self.draws + 1)[None]
            running = Running(0.0, counts, np.ones(counts.shape))
        below = running.weights
        ends = ranks(below, marks * below[:, -1:])
        ends[:, -1] = below.shape[1] - 1
        weights, squares = (np.diff(at(own, ends), prepend=0) for own in (below, running.squares))
        # Of two middle draws, take each in turn, or the quantiles would drift.
        half = 0.5 + 1e-9 * (-1) ** np.arange(len(marks))
        middles = at(values, ranks(below, at(below, ends) - half * weights))
        return self._replace(parts=(middles,), sums=WeightSums(running.log_scale, weights, squares))

    @property
    def effective(self) -> float:
        return self.sums.effective if self.sums else self.draws


class KeepDraws(NamedTuple):
    levels: Floats
    of_elements: bool = False  # of a vector

    def __call__(self, columns: Sequence[Column], weights: Weights) -> Sample:
        (column,) = columns
        flat, length = column, 1
        if self.of_elements and isinstance(column, Vector):
            flat, length = column.flat, column.length
        values = to_floats(flat, "quantile").reshape(length, len(column))
        sums = WeightSums.of(weights, len(column)) if weights.weighted else None
        return Sample(weights.draws, self.levels, (values,), sums).bounded()
