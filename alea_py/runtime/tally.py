"""Mergeable weighted samples: a count of each value, or the draws themselves."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Array, Floats, Ints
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
    to_floats,
)
from alea_py.values.grouping import group, total_by

MAX_VALUES = 2**21
_SQUEEZED = 2**17


class WeightSums(NamedTuple):
    """For each of some values, the sums of its draws' weights and of their squares."""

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
        weights = np.concatenate([self.weights * a, other.weights * b])
        squares = np.concatenate([self.squares * a**2, other.squares * b**2])
        return WeightSums(top, weights, squares)

    @property
    def effective(self) -> float:
        return effective_size(self.weights.sum(), self.squares.sum())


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


class Sample(NamedTuple):
    """Numeric draws for quantiles. Past MAX_VALUES, neighbours merge, least so in the tails."""

    draws: int
    parts: tuple[Floats, ...]
    sums: WeightSums | None = None  # None while every draw counts once

    def _sums(self) -> WeightSums:
        return self.sums or WeightSums.of(Weights(self.draws), self.draws)

    def merge(self, other: "Sample") -> "Sample":
        sums = self._sums().followed_by(other._sums()) if self.sums or other.sums else None
        merged = Sample(self.draws + other.draws, self.parts + other.parts, sums)
        return merged._squeezed() if sum(map(len, merged.parts)) > MAX_VALUES else merged

    def in_order(self) -> tuple[Floats, WeightSums | None]:
        """The sorted values, and the running sums of their weights."""
        values = np.concatenate(self.parts)
        if self.sums is None:
            values.sort()
            return values, None
        order = values.argsort(kind="stable" if len(self.parts) == 2 else None)
        log_scale, weights, squares = self.sums
        return values[order], WeightSums(
            log_scale, weights[order].cumsum(), squares[order].cumsum()
        )

    def _squeezed(self) -> "Sample":
        values, running = self.in_order()
        if running is None:
            counts = np.arange(1, len(values) + 1, dtype=np.float64)
            running = WeightSums(0.0, counts, counts)
        below = running.weights
        marks = np.sin(np.linspace(0, np.pi / 2, _SQUEEZED)) ** 2 * below[-1]
        ends: Ints = np.unique(np.minimum(below.searchsorted(marks), len(below) - 1))
        weights = np.diff(below[ends], prepend=0)
        squares = np.diff(running.squares[ends], prepend=0)
        middles = values[below.searchsorted(below[ends] - weights / 2)]
        return Sample(self.draws, (middles,), WeightSums(running.log_scale, weights, squares))

    @property
    def effective(self) -> float:
        return self.sums.effective if self.sums else self.draws


def keep_draws(columns: Sequence[Column], weights: Weights) -> Sample:
    values = to_floats(columns[0], "quantile")
    sums = WeightSums.of(weights, len(values)) if weights.weighted else None
    return Sample(weights.draws, (values,), sums)
