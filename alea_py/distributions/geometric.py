"""The geometric law, by inversion."""

import math
from typing import NamedTuple

import numpy as np
import scipy
from numpy import int64

from alea_py.arrays import Array, Floats, Numbers
from alea_py.core.driver import Sampler
from alea_py.core.jit import scalar
from alea_py.core.lanes import Recipe
from alea_py.core.maths import log, log1p, unit
from alea_py.core.philox import Word
from alea_py.laws.counting import CountLaw
from alea_py.laws.numbers import Number
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import Rule
from alea_py.variable.family import Family, Parameter, family, parameter

# One uniform cannot reach every integer of a wider law. There, the quotient and the remainder by
# _STRIDE, which are independent, each get their own.
_SPLIT_BELOW, _STRIDE = 2.0**-30, 2.0**20
_NEAR_A_STEP = 1e-12  # of the cdf: there only a search on the cdf itself can place a level


class _Constants(NamedTuple):
    per_stride: float  # 1 / ln(q**stride)
    stride: float
    within: float  # the chance of a success within one stride, if the law is split
    per_trial: float  # 1 / ln q


@scalar
def _setup(p: float) -> _Constants:
    log_q = log1p(-min(p, 1.0 - 2.0**-53))
    split = p < _SPLIT_BELOW
    stride = _STRIDE if split else 1.0
    x = stride * log_q
    per_stride = 0.0 if p == 1.0 else 1.0 / x
    within = -x * (1.0 + x / 2 * (1.0 + x / 3 * (1.0 + x / 4 * (1.0 + x / 5))))  # 1 - exp(x)
    return _Constants(per_stride, stride, within if split else 0.0, 1.0 / log_q)


@scalar
def _invert(word: Word, spare: Word, c: _Constants, table: Array) -> tuple[int64, bool]:
    return int64(log(unit(word)) * c.per_stride) + 1, True


@scalar
def _invert_twice(x: Word, y: Word, c: _Constants, table: Array) -> tuple[int64, bool]:
    quotient = int64(log(unit(x)) * c.per_stride)
    remainder = int64(log1p(-unit(y) * c.within) * c.per_trial)
    return quotient * int64(c.stride) + remainder + 1, True


_NARROW = Sampler("geometric", np.int64, 64, _setup, (_invert,))
_WIDE = Sampler("wide_geometric", np.int64, 128, _setup, (_invert_twice,))


class GeometricLaw(Parametric, CountLaw):
    def recipe(self, few: bool = False) -> Recipe:
        if self.fixed and self.p >= 0.05 and self.tabulated:
            return self.tabulated
        return Recipe(_NARROW if self.fixed and self.p >= _SPLIT_BELOW else _WIDE, (self.p,))

    def support(self) -> tuple[float, float]:
        return 1, 1 if np.all(self.p == 1) else np.inf

    def mode(self) -> int:
        return 1

    def ratio(self, k: Array) -> Array:
        return np.full(len(k), 1 - self.p)

    def factorial_moment(self, k: int) -> Number:
        return math.factorial(k) * math.prod([1 - self.p] * (k - 1)) / self.p**k

    def with_spread_of(self, variance: float) -> tuple[Numbers, ...]:
        return (np.minimum(self.p, 1 - variance),)

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        return 1 / self.p, (1 - self.p) / self.p**2

    def log_mass(self, k: Array) -> Floats:
        return np.asarray(np.log(self.p) + scipy.special.xlog1py(k - 1, -self.p))

    def lower_tail(self, k: Array) -> Floats:
        return np.asarray(-np.expm1(k * np.log1p(-self.p)))

    def upper_tail(self, k: Array) -> Floats:
        return np.asarray(np.exp(k * np.log1p(-self.p)))

    @np.errstate(all="ignore")
    def quantile(self, q: Floats) -> Array:
        log_failure = np.log1p(-self.p)
        trials = np.log1p(-q) / log_failure
        gaps = np.abs(trials - np.rint(trials)) * (q - 1) * log_failure
        if np.all(gaps > _NEAR_A_STEP):
            return np.asarray(np.ceil(trials), np.int64)
        return super().quantile(q)

    def entropy(self) -> float:
        return float(-np.log(self.p) - scipy.special.xlog1py(1 - self.p, -self.p) / self.p)


_P = Rule("a probability from 1e-17 to 1, so that draws fit in 64 bits", 1e-17, 1)


@family(GeometricLaw)
class Geometric(Family[int]):
    """The trials up to and including the first success: P(k) = (1 - p)**(k - 1) p, k = 1, 2, ...

    >>> Geometric(0.25).mean()
    4.0
    """

    p: Parameter = parameter(_P)
