"""A continuous family where some of its parameters leave it no spread, as in Normal(5, 0)."""

from functools import cached_property

import numpy as np

from alea_py.arrays import Array, Flags, Floats, Ints, Numbers
from alea_py.core.lanes import Recipe
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.law import Draws, Masses, at_rows
from alea_py.values.columns import Column


class WithoutSpread(ContinuousLaw):
    """`law`, which is certain of its value wherever `flags` is set."""

    def __init__(self, law: ContinuousLaw, flags: Flags | bool) -> None:
        self.base = law
        self.flags = flags
        if law.fixed:
            self.certain = float(self.value)

    def __repr__(self) -> str:
        return repr(self.base)

    @property
    def name(self) -> str:
        return self.base.name

    @property
    def fixed(self) -> bool:
        return self.base.fixed

    @cached_property
    def value(self) -> Floats:
        with np.errstate(all="ignore"):
            median = self.base.quantile(np.array(0.5))
        return np.where(np.isnan(median), self.base.support()[0], median)

    def at(self, rows: Ints) -> "WithoutSpread":
        return WithoutSpread(self.base.at(rows), at_rows(self.flags, rows))

    def recipe(self, few: bool = False) -> Recipe | None:
        return self.base.recipe()

    def draw(self, draws: Draws) -> Column:
        return self.base.draw(draws)

    def support(self) -> tuple[float, float]:
        return self.base.support()

    def masses(self, depth: float, dtype: type, limit: int) -> Masses:
        return Masses(self.value.reshape(1), np.ones(1, dtype))

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        mean, variance = self.base.mean_and_variance()
        return np.where(self.flags, self.value, mean), np.where(self.flags, 0.0, variance)

    def log_density(self, x: Floats) -> Floats:
        spike = np.where(x == self.value, np.inf, -np.inf)
        return np.where(self.flags, spike, self.base.log_density(x))

    def log_likelihood(self, data: Array) -> Numbers:
        spike = np.where((data.min() == self.value) & (data.max() == self.value), np.inf, -np.inf)
        return np.where(self.flags, spike, self.base.log_likelihood(data))

    def cdf(self, x: Floats) -> Floats:
        return np.where(self.flags, x >= self.value, self.base.cdf(x))

    def sf(self, x: Floats) -> Floats:
        return np.where(self.flags, x < self.value, self.base.sf(x))

    def quantile(self, q: Floats) -> Floats:
        return np.where(self.flags, self.value, self.base.quantile(q))

    def from_scores(self, z: Floats) -> Floats:
        return np.where(self.flags, self.value, self.base.from_scores(z))

    def log_chance(self, low: Floats, high: Floats) -> Floats:
        is_inside = (low <= self.value) & (self.value <= high)
        return np.where(self.flags, np.log(is_inside * 1.0), self.base.log_chance(low, high))

    def point_within(self, low: Floats, high: Floats, u: Floats) -> Floats:
        point = np.where((low <= self.value) & (self.value <= high), self.value, np.nan)
        return np.where(self.flags, point, self.base.point_within(low, high, u))
