"""Mergeable weighted counts of values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.errors import LimitError
from alea_py.laws.finite import FiniteLaw
from alea_py.runtime.weights import Weights, common_scale, effective_size
from alea_py.values.columns import (
    EXACT_IN_FLOAT,
    Column,
    check_numbers,
    concatenate,
    is_numeric,
    magnitude,
    pick,
)
from alea_py.values.decimals import as_compared
from alea_py.values.grouping import group, total_by

MAX_VALUES = 2**21
_FEW_POINTS, _FEW_DRAWS = 32, 256  # a pass for each point beats a search, if the draws are many
_MANY = 2**15
_THE_REST = np.array([np.inf])


def _end_to_end(a: Floats, b: Floats) -> Floats:
    rows = np.broadcast_shapes(a.shape[:-1], b.shape[:-1])
    return np.concatenate([np.broadcast_to(own, (*rows, own.shape[-1])) for own in (a, b)], axis=-1)


class WeightSums(NamedTuple):
    """For each of some values, the sums of its draws' weights and of their squares.

    There may be a row of them for each element of a vector.
    """

    log_scale: float
    weights: Floats
    squares: Floats

    @classmethod
    def of(cls, weights: Weights, size: int) -> "WeightSums":
        shares = weights.shares if weights.weighted else np.ones(size)
        return cls(weights.log_scale, shares, shares * shares if weights.weighted else shares)

    def followed_by(self, other: "WeightSums") -> "WeightSums":
        top, a, b = common_scale(self.log_scale, other.log_scale)
        weights = _end_to_end(self.weights * a, other.weights * b)
        squares = _end_to_end(self.squares * a**2, other.squares * b**2)
        return WeightSums(top, weights, squares)

    @property
    def effective(self) -> float:
        row = 0 if self.weights.ndim > 1 else slice(None)
        return effective_size(self.weights[row].sum(), self.squares[row].sum())


class Tally(NamedTuple):
    draws: int
    values: Column
    sums: WeightSums
    in_cells: bool = False  # the values are those of a `CountInCells`, in order

    def grouped(self) -> "Tally":
        codes, first = group([self.values], len(self.values))
        if len(first) > MAX_VALUES:
            raise LimitError(
                f"a table holds at most {MAX_VALUES:,} values; round the variable first"
            )
        weights = total_by(codes, len(first), self.sums.weights)
        squares = total_by(codes, len(first), self.sums.squares)
        sums = WeightSums(self.sums.log_scale, weights, squares)
        return Tally(self.draws, pick(self.values, first), sums)

    def merge(self, other: "Tally") -> "Tally":
        draws, sums = self.draws + other.draws, self.sums.followed_by(other.sums)
        if not (self.in_cells and other.in_cells):
            joined = Tally(draws, concatenate([self.values, other.values]), sums)
            # Where each part has so many draws and no tie, the ties between them are few.
            has_no_ties = all(len(own.values) == own.draws >= _MANY for own in (self, other))
            return joined if has_no_ties and draws <= MAX_VALUES else joined.grouped()
        weights, squares = (own.reshape(2, -1).sum(0) for own in sums[1:])
        return Tally(draws, self.values, WeightSums(sums.log_scale, weights, squares), True)

    def distinct(self) -> tuple[Array, Floats, Floats]:
        """The values that Python tells apart, in order if they have one, and their two sums."""
        if self.in_cells:
            return np.asarray(self.values), self.sums.weights, self.sums.squares
        keys, weights = FiniteLaw(self.values, self.sums.weights).distinct
        return keys, weights, FiniteLaw(self.values, self.sums.squares).distinct[1]

    @property
    def effective(self) -> float:
        return self.draws if self.sums.weights is self.sums.squares else self.sums.effective


def count_values(columns: Sequence[Column], weights: Weights) -> Tally:
    (values,) = columns
    return Tally(weights.draws, values, WeightSums.of(weights, len(values))).grouped()


class CountInCells(NamedTuple):
    """Counts each draw at the next of `points`, or if it is `matching`, at an equal one.

    The rest are counted at infinity. That bounds the tally, however many values there are.
    """

    purpose: str
    points: Array
    matching: bool

    def __call__(self, columns: Sequence[Column], weights: Weights) -> Tally:
        if self.matching and not (is_numeric(columns[0]) and is_numeric(self.points)):
            return count_values(columns, weights)
        values = check_numbers(columns[0], self.purpose)
        points = np.unique(self.points) if len(self.points) > 1 else self.points
        is_large = points.dtype.kind == "i" and magnitude(points) > EXACT_IN_FLOAT
        grid = np.concatenate([points.astype(object) if is_large else points, _THE_REST])
        values, edges = as_compared(values, grid)
        if len(grid) > _FEW_POINTS and not weights.weighted and is_numeric(values):
            values = np.sort(values)  # a search for sorted values is several times as fast
        if len(values) < _FEW_DRAWS or len(grid) > _FEW_POINTS or not is_numeric(edges):
            cells: Array = edges.searchsorted(values)
        else:
            cells = np.zeros(len(values), np.uint8)
            for point in edges[:-1]:
                cells += (values > point).view(np.uint8)
        if self.matching:
            cells = np.where(grid.take(cells) == values, cells, len(grid) - 1)
        shares = weights.shares if weights.weighted else None
        sums = squares = np.bincount(cells, shares, len(grid)).astype(float)
        if shares is not None:
            squares = np.bincount(cells, shares * shares, len(grid)).astype(float)
        return Tally(weights.draws, grid, WeightSums(weights.log_scale, sums, squares), True)
