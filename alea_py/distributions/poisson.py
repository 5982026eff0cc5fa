"""The Poisson law.

A fixed, moderate rate inverts a table. Otherwise a rate of 10 or more uses PTRS (Hörmann, 1993,
doi:10.1016/0167-6687(93)90997-4), and a lower one inverts the cdf term by term.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import int64

from alea_py.arrays import Array, Floats, Numbers
from alea_py.core.driver import UNSURE, Sampler
from alea_py.core.hat import QUICK_TERMS, Hat, is_squeezed, log_height, propose
from alea_py.core.jit import scalar
from alea_py.core.lanes import Recipe
from alea_py.core.likelihoods import is_whole_grid, poisson_deviations
from alea_py.core.maths import HALF_LOG_TAU, exp, floor, log, log1p, stirling_correction, unit
from alea_py.core.philox import Word
from alea_py.laws.counting import CountLaw
from alea_py.laws.numbers import Number
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import Rule
from alea_py.laws.special import log_poisson, lower_gamma, stirling_error, upper_gamma
from alea_py.variable.family import Family, Parameter, family, parameter

_PTRS_FROM = 10.0
_SHIFT = 0.445  # with the usual 0.43, the hat falls 0.6% short at rate 14.04


class Constants(NamedTuple):
    hat: Hat
    mode: float
    rate: float


@scalar
def ptrs_setup(rate: float) -> Constants:
    b = 0.931 + 2.53 * math.sqrt(max(rate, _PTRS_FROM))
    a = -0.059 + 0.02483 * b
    v_r = 0.9277 - 3.6224 / (b - 2.0)
    alpha = 1.1239 + 1.1328 / (b - 3.4)
    mode = floor(rate)
    return Constants(Hat(a, b, rate - mode + _SHIFT, v_r, alpha), mode, rate)


@scalar
def log_pmf(d: float, mode: float, rate: float) -> float:
    """At k = mode + d, in a saddle-point form that does not cancel."""
    k = mode + d
    excess = d + 1.0 - (rate - mode)
    stirling = 0.5 * log(k + 1.0) + HALF_LOG_TAU + stirling_correction(k)
    return excess - k * log1p(excess / max(rate, 1.0)) - stirling


@scalar
def _value_at(d: float, c: Constants) -> int64:
    return int64(c.mode) + int64(min(max(d, -c.mode), 2.0**61))


@scalar
def _squeeze(x: Word, y: Word, c: Constants, table: Array) -> tuple[int64, bool]:
    d, margin = propose(x, c.hat)
    return _value_at(d, c), is_squeezed(y, margin, c.hat) & (c.rate >= _PTRS_FROM)


@scalar
def _test(x: Word, y: Word, c: Constants, table: Array) -> tuple[int64, bool]:
    d, margin = propose(x, c.hat)
    under = log_height(y, margin, c.hat) <= log_pmf(d, c.mode, c.rate)
    return _value_at(d, c), under & (d >= -c.mode) & (c.rate >= _PTRS_FROM)


@scalar
def _invert(x: Word, y: Word, c: Constants, table: Array) -> tuple[int64, bool]:
    if c.rate >= _PTRS_FROM:
        return int64(0), False
    u = unit(x)
    mass = math.exp(-c.rate)
    k = 0
    while u > mass > 0.0:
        u -= mass
        k += 1
        mass *= c.rate / k
    return int64(k), mass > 0.0


@scalar
def _quick_invert(x: Word, y: Word, c: Constants, table: Array) -> tuple[int64, int]:
    left, mass = unit(x), exp(-min(c.rate, _PTRS_FROM))
    k = 0
    for j in range(QUICK_TERMS):
        left -= mass
        k += left > 0.0
        mass *= c.rate * (1 / (j + 1))
    return int64(k), 0 if c.rate >= _PTRS_FROM else UNSURE if k == QUICK_TERMS else 1


_SAMPLER = Sampler(
    "poisson", np.int64, 128, ptrs_setup, (_squeeze, _test, _invert), shortcut=_quick_invert
)


def poisson(rate: Numbers) -> Recipe:
    return Recipe(_SAMPLER, (rate,))


class PoissonLaw(Parametric, CountLaw):
    tables_pay = True

    def recipe(self, few: bool = False) -> Recipe:
        if self.fixed and self.rate <= 1e4 and self.tabulated:
            return self.tabulated
        return poisson(self.rate)

    def support(self) -> tuple[float, float]:
        return 0, 0 if np.all(self.rate == 0) else np.inf

    def mode(self) -> int:
        return int(self.rate)

    def ratio(self, k: Array) -> Array:
        return np.asarray(self.rate / (k + 1))

    def factorial_moment(self, k: int) -> Number:
        return self.rate**k

    def of_members(self, count: int) -> "PoissonLaw | None":
        rate = float(np.broadcast_to(self.rate, (count, 1)).sum())
        return PoissonLaw(rate) if 0 < rate <= _RATE.high else None

    def with_spread_of(self, variance: float) -> tuple[Numbers, ...]:
        return (np.maximum(self.rate, variance),)

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        return self.rate, self.rate

    def log_mass(self, k: Array) -> Floats:
        return log_poisson(k, self.rate)

    def log_likelihood(self, data: Array) -> Numbers:
        if not (mean := data.mean()):
            return -len(data) * self.rate
        change = mean * np.log(self.rate / mean) - (self.rate - mean)
        return np.asarray(len(data) * change + type(self)(float(mean)).log_density(data).sum())

    def log_density_of_all(self, x: Array, shape: tuple[int, ...]) -> Floats:
        if not is_whole_grid(self.rate, x) or x.min() < 0 or (x % 1).any():
            return super().log_density_of_all(x, shape)
        counts = x.flatten().astype(float)
        at_best = np.where(counts, -stirling_error(counts) - 0.5 * np.log(counts) - HALF_LOG_TAU, 0)
        return np.asarray(poisson_deviations(counts, self.rate) + at_best.sum())

    def lower_tail(self, k: Array) -> Floats:
        return upper_gamma(k + 1.0, self.rate)

    def upper_tail(self, k: Array) -> Floats:
        return lower_gamma(k + 1.0, self.rate)


_RATE = Rule("a number from 0 to 4e18", 0, 4e18)


@family(PoissonLaw)
class Poisson(Family[int]):
    """A count of events: P(k) = exp(-rate) rate**k / k!, for a rate up to 4e18.

    >>> Poisson(3).pmf(0)
    0.0497870683678639
    """

    rate: Parameter = parameter(_RATE)
