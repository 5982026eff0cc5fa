"""Mergeable weighted counts of values."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.errors import LimitError
from alea_py.runtime.weights import Weights, effective_size
from alea_py.values.columns import (
    EXACT_IN_FLOAT,
    Column,
    check_numbers,
    concatenate,
    is_numeric,
    magnitude,
    pick,
)
from alea_py.values.grouping import group, total_by

MAX_VALUES = 2**21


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
        top = max(self.log_scale, other.log_scale)
        a, b = (1.0 if s.log_scale == top else math.exp(s.log_scale - top) for s in (self, other))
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
        values = concatenate([self.values, other.values])
        return Tally(self.draws + other.draws, values, self.sums.followed_by(other.sums)).grouped()

    @property
    def effective(self) -> float:
        return self.sums.effective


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
        points = np.unique(self.points)
        is_large = points.dtype.kind == "i" and magnitude(points) > EXACT_IN_FLOAT
        grid = np.append(points.astype(object) if is_large else points, np.inf)
        cells: Array = np.zeros(len(values), np.uint8)
        if len(grid) > 32:
            cells = grid.searchsorted(values)
        else:
            for point in grid[:-1]:
                cells += (values > point).view(np.uint8)
        if self.matching:
            cells = np.where(grid.take(cells) == values, cells, len(grid) - 1)
        parts = (weights.shares, weights.shares**2) if weights.weighted else (None,)
        sums = [np.bincount(cells, part, len(grid)).astype(float) for part in parts]
        return Tally(weights.draws, grid, WeightSums(weights.log_scale, sums[0], sums[-1]))
