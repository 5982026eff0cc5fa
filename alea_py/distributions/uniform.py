"""The continuous uniform law."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from alea_py.arrays import Array, Flags, Floats, Numbers
from alea_py.core.driver import Sampler
from alea_py.core.jit import scalar
from alea_py.core.maths import unit
from alea_py.core.philox import Word
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.numbers import Number
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import REAL
from alea_py.variable.family import Family, Parameter, family, parameter

_OVER_HALF_AN_ULP = 2.0**-53 + 2.0**-105
_TINY = 2.0**-1074


class _Span(NamedTuple):
    low: float
    width: float
    last: float  # the float before `high`, to which a draw could otherwise round


@scalar
def _setup(low: float, high: float) -> _Span:
    return _Span(low, high - low, max(low, high - max(abs(high) * _OVER_HALF_AN_ULP, _TINY)))


@scalar
def _scale(word: Word, spare: Word, span: _Span, table: Array) -> tuple[float, bool]:
    return min(span.low + span.width * unit(word), span.last), True


class UniformLaw(Parametric, ContinuousLaw):
    sampler = Sampler("uniform", np.float64, 64, _setup, (_scale,))
    from_standard = "{low} + ({high} - {low}) * z"
    is_flat = True
    constraint = "low must be at most high"

    def holds(self) -> bool:
        return self.low <= self.high

    def has_no_spread(self) -> Flags | bool:
        return self.low == self.high

    def support(self) -> tuple[float, float]:
        return self.low, self.high

    def raw_moment(self, k: int) -> Number:
        products = (math.prod([self.low] * j + [self.high] * (k - j)) for j in range(k + 1))
        return sum(products) / (k + 1)

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        return (self.low + self.high) / 2, np.square(self.high - self.low) / 12

    def log_density(self, x: Floats) -> Floats:
        return np.log(self.density(x))

    def density(self, x: Floats) -> Floats:
        return ((x >= self.low) & (x <= self.high)) / (self.high - self.low)

    def cdf(self, x: Floats) -> Floats:
        return np.clip((x - self.low) / (self.high - self.low), 0, 1)

    def sf(self, x: Floats) -> Floats:
        return np.clip((self.high - x) / (self.high - self.low), 0, 1)

    def quantile(self, q: Floats) -> Floats:
        return np.minimum(self.low + q * (self.high - self.low), self.high)

    def upper_quantile(self, s: Floats) -> Floats:
        return np.maximum(self.high - s * (self.high - self.low), self.low)

    def from_scores(self, z: Floats) -> Floats:
        gap = (self.high - self.low) * scipy.special.ndtr(-np.abs(z))
        return np.where(z > 0, self.high - gap, self.low + gap)

    def entropy(self) -> float:
        return math.log(self.high - self.low)


@family(UniformLaw)
class Uniform(Family[float]):
    """Even density between `low` and `high`.

    >>> Uniform(0, 6).variance()
    3.0
    """

    low: Parameter = parameter(REAL)
    high: Parameter = parameter(REAL)
