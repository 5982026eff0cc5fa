"""A law given by its values and their weights."""

import contextlib
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Literal

import numpy as np
import scipy

from alea_py.arrays import Array, Floats, Ints
from alea_py.core.inversion import inversion
from alea_py.core.lanes import Recipe
from alea_py.core.uniform import integers
from alea_py.errors import UsageError
from alea_py.laws.law import Draws, Law, Masses
from alea_py.laws.moments import RawMoments, moments_of_points
from alea_py.laws.numbers import Convert, as_decimal, as_fraction
from alea_py.values.columns import (
    Column,
    Value,
    check_numbers,
    from_values,
    is_numeric,
    objects,
    pick,
    to_values,
)
from alea_py.values.decimals import FROM_VALUES, as_compared, denominator_of
from alea_py.values.grouping import total_by, totals_by_number


class FiniteLaw(Law):
    """Weights are floats, or exact numbers in an object array. None makes them equal."""

    def __init__(self, values: Column, weights: Array | None = None) -> None:
        self.values, self.equal = values, weights is None
        self.weights = np.ones(len(values)) if weights is None else weights

    def __repr__(self) -> str:
        return f"a table of {len(self.weights)} values"

    @cached_property
    def _start(self) -> int | None:
        """The first value, if the values count up in ones."""
        values = self.values
        if type(values) is not np.ndarray or values.dtype.kind != "i":
            return None
        in_ones = int(values[-1]) - int(values[0]) == len(values) - 1
        return int(values[0]) if in_ones and (values[1:] > values[:-1]).all() else None

    @cached_property
    @np.errstate(under="ignore")
    def _positions(self) -> Recipe:
        if self.equal:
            return integers(self._start or 0, len(self.weights))
        return inversion(self._start or 0, (self.weights / self.weights.max()).astype(float))

    @property
    def is_run_of_integers(self) -> bool:
        return self._start is not None

    def recipe(self, few: bool = False) -> Recipe | None:
        return None if self._start is None else self._positions

    def draw(self, draws: Draws) -> Column:
        positions = draws(self._positions)
        if self._start is not None:
            return positions
        if isinstance(positions, np.ndarray):
            return pick(self.values, positions)
        return positions.select(self.values)  # the GPU's stand-in for an array

    def from_uniforms(self, u: Floats) -> Column:
        below = self.weights.astype(float).cumsum()
        return pick(self.values, below[:-1].searchsorted(u * below[-1]))

    @cached_property
    def _cuts(self) -> Floats:
        """The scores at which one value gives way to the next."""
        weights = self.weights.astype(float)
        below, above = weights.cumsum()[:-1], weights[::-1].cumsum()[-2::-1]
        scores = scipy.special.ndtri(np.minimum(below, above) / weights.sum())
        return np.asarray(np.where(below < above, scores, -scores))

    def from_scores(self, z: Floats) -> Column:
        return pick(self.values, self._cuts.searchsorted(z))

    def support(self) -> tuple[float, float]:
        if is_numeric(self.values):
            return self.values.min(), self.values.max()
        return super().support()

    @cached_property
    def _denominator(self) -> int | None:
        values = self.values
        if isinstance(values, np.ndarray) and values.dtype == object:
            return FROM_VALUES  # tuples or lists may hold numbers
        return denominator_of(values)

    def denominator(self) -> int | None:
        return self._denominator

    def few_values(self, *parameters: object) -> Sequence[Value] | None:
        return self.distinct[0].tolist() if is_numeric(self.values) else None

    def value_count(self) -> float:
        return len(self.weights)

    def masses(self, depth: float, dtype: type, limit: int) -> Masses:
        if dtype is not object:
            return Masses(self.values, self.weights.astype(dtype, copy=False))
        if self.equal:
            return Masses(self.values, np.ones(len(self.weights), object))
        return Masses(self.values, objects([as_fraction(w) for w in self.weights.tolist()]))

    def chance_of_true(self) -> float:
        """Of a law whose values are booleans."""
        hits = self.weights[np.asarray(self.values)]
        return float(np.add.reduce(hits) / np.add.reduce(self.weights))

    def moments(self, order: int, number: Convert) -> RawMoments:
        column = check_numbers(self.values, "a moment")
        if number is as_decimal and is_numeric(column) and np.isfinite(column).all():
            return moments_of_points(column, self.weights, order, number)
        values = [number(value) for value in column.tolist()]
        terms = [number(weight) for weight in self.weights.tolist()]
        total = sum(terms, number(0))
        moments = [number(1)]
        for _ in range(order):
            terms = [term * value for term, value in zip(terms, values, strict=True)]
            moments.append(sum(terms, number(0)) / total)
        return moments

    @cached_property
    def distinct(self) -> tuple[Array, Array]:
        """The values that Python tells apart, in order if they have one, and their weights."""
        values = self.values
        if is_numeric(values):
            return totals_by_number(values, self.weights)
        rows = to_values(values, hashable=True)
        try:
            keys = list(dict.fromkeys(rows))
        except TypeError as error:
            raise UsageError(f"a table needs hashable values, such as tuples: {error}") from None
        with contextlib.suppress(TypeError):
            keys = sorted(keys)
        places = {key: place for place, key in enumerate(keys)}
        codes = np.array([places[row] for row in rows])
        return from_values(keys), total_by(codes, len(keys), self.weights)

    def _shares(self, weights: Array, total: float) -> Array:
        if weights.dtype == object:
            return np.asarray(weights / Fraction(total))
        return np.asarray(weights / total, float)

    @cached_property
    def probabilities(self) -> Array:
        return self._shares(self.distinct[1], self.distinct[1].sum())

    @cached_property
    def _below(self) -> Array:
        sums = np.concatenate([[0], self.distinct[1].cumsum()])
        return self._shares(sums, sums[-1])

    @cached_property
    def _above(self) -> Array:
        sums = np.concatenate([self.distinct[1][::-1].cumsum()[::-1], [0]])
        return self._shares(sums, sums[0])

    def _rank(self, x: Array, side: Literal["left", "right"] = "right") -> Array:
        values, x = as_compared(check_numbers(self.distinct[0], "cdf or sf"), np.asarray(x))
        return values.searchsorted(x, side)

    def density(self, x: Array) -> Array:
        values, x = as_compared(self.distinct[0], x)
        if is_numeric(values) and x.dtype.kind != "O":
            places = values[:-1].searchsorted(x)
            return np.where(values[places] == x, self.probabilities[places], 0)
        chances = dict(zip(values.tolist(), self.probabilities.tolist(), strict=True))
        if len(chances) < len(values):  # 0.1 and 1/10 had a row each
            return FiniteLaw(values, self.distinct[1]).density(x)
        return np.array([chances.get(value, 0) for value in x.tolist()], self.probabilities.dtype)

    def log_density(self, x: Array) -> Floats:
        return np.asarray(np.log(self.density(np.atleast_1d(x)).astype(float)))

    def log_mass_at(self, value: Value) -> Floats:
        return self.log_density(from_values([value]))

    def _ranks_within(self, low: Floats, high: Floats) -> tuple[Ints, Ints]:
        last = self._rank(high)
        return np.minimum(self._rank(low, "left"), last), last

    def log_chance(self, low: Floats, high: Floats) -> Floats:
        first, last = self._ranks_within(low, high)
        from_below = self._below[last] - self._below[first]
        from_above = self._above[first] - self._above[last]
        chance = np.where(self._below[first] > 0.5, from_above, from_below)
        return np.asarray(np.log(chance.astype(float)))

    def point_within(self, low: Floats, high: Floats, u: Floats) -> Column:
        first, last = self._ranks_within(low, high)
        below, above = self._below.astype(float), self._above.astype(float)
        upwards = below.searchsorted(below[first] + u * (below[last] - below[first]))
        downwards = (-above).searchsorted(u * (above[first] - above[last]) - above[first])
        rank = np.where(below[first] > 0.5, downwards, upwards) - 1
        return np.asarray(self.distinct[0].take(rank.clip(first, last - 1)))

    def cdf(self, x: Array) -> Array:
        return np.asarray(self._below[self._rank(x)])

    def sf(self, x: Array) -> Array:
        return np.asarray(self._above[self._rank(x)])

    def quantile(self, q: Array) -> Array:
        below = self._below[1:]
        if below.dtype == object:
            q = objects([as_fraction(level) for level in q.tolist()])
        else:  # a level that is a cdf value but for rounding counts as reached
            q = np.where(q < 1, q * (1 - 2.0**-51), 2.0)
        return self.distinct[0][np.minimum(np.searchsorted(below, q), len(below) - 1)]

    def entropy(self) -> float:
        p = np.sort(self.probabilities.astype(float))
        rest = p[:-1][p[:-1] > 0]
        return float(-(rest * np.log(rest)).sum() - p[-1] * np.log1p(-rest.sum())) + 0.0
