"""The triangular law, by inversion."""

import math
from itertools import combinations_with_replacement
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


class _Tent(NamedTuple):
    low: float
    high: float
    width: float
    left: float  # the chance to lie below the mode
    right: float


@scalar
def _setup(low: float, mode: float, high: float) -> _Tent:
    width = high - low
    whole = width + (width == 0.0)
    return _Tent(low, high, width, (mode - low) / whole, (high - mode) / whole)


@scalar
def _invert(word: Word, spare: Word, tent: _Tent, table: Array) -> tuple[float, bool]:
    low, high, width, left, right = tent
    u = unit(word)
    reach = width * math.sqrt(u * left if u < left else (1.0 - u) * right)
    return (min(low + reach, high) if u < left else max(high - reach, low)), True


class TriangularLaw(Parametric, ContinuousLaw):
    sampler = Sampler("triangular", np.float64, 64, _setup, (_invert,))
    constraint = "it needs low <= mode <= high"

    def holds(self) -> bool:
        return (self.low <= self.mode) & (self.mode <= self.high)

    def has_no_spread(self) -> Flags | bool:
        return self.low == self.high

    def support(self) -> tuple[float, float]:
        return self.low, self.high

    def kinks(self) -> list[float]:
        return [self.mode]

    @property
    def _mirrored(self) -> "TriangularLaw":
        return TriangularLaw(-self.high, -self.mode, -self.low)

    def raw_moment(self, k: int) -> Number:
        factors = combinations_with_replacement(self.parameters, k)
        return sum(map(math.prod, factors)) / math.comb(k + 2, 2)

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        left, right = self.mode - self.low, self.high - self.mode
        mean = (self.low + self.mode + self.high) / 3
        return mean, (left * left + left * right + right * right) / 18

    def log_density(self, x: Floats) -> Floats:
        low, mode, high = self.low, self.mode, self.high
        height = np.fmin((x - low) / (mode - low), (high - x) / (high - mode))
        return np.asarray(np.log(np.maximum(height, 0) * 2 / (high - low)))

    def cdf(self, x: Floats) -> Floats:
        low, high, width, left, right = _setup(*self.parameters)
        x = np.clip(x, low, high)
        past = left + (x - self.mode) / width * (1 + (high - x) / width / right)
        rising_side = np.where(x > low, np.square((x - low) / width) / left, 0)
        return np.where(x < high, np.where(x <= self.mode, rising_side, past), 1.0)

    def sf(self, x: Floats) -> Floats:
        return self._mirrored.cdf(-x)

    def quantile(self, q: Floats) -> Floats:
        low, high, width, left, right = _setup(*self.parameters)
        past = self.mode + width * right * (q - left) / (right + np.sqrt((1 - q) * right))
        return np.where(q < 1, np.where(q <= left, low + width * np.sqrt(q * left), past), high)

    def upper_quantile(self, s: Floats) -> Floats:
        return -self._mirrored.quantile(s)

    def from_scores(self, z: Floats) -> Floats:
        low, high, width, left, right = _setup(*self.parameters)
        tail = scipy.special.ndtr(-np.abs(z))
        below, above = np.where(z > 0, 1 - tail, tail), np.where(z > 0, tail, 1 - tail)
        is_left = below * right <= above * left
        gap = width * np.sqrt(np.where(is_left, below * left, above * right))
        return np.where(is_left, low + gap, high - gap)

    def entropy(self) -> float:
        return 0.5 + math.log((self.high - self.low) / 2)


@family(TriangularLaw)
class Triangular(Family[float]):
    """A density that rises in a line from `low` to `mode`, and falls in a line to `high`.

    >>> Triangular(1, 2, 6).mean()
    3.0
    """

    low: Parameter = parameter(REAL)
    mode: Parameter = parameter(REAL)
    high: Parameter = parameter(REAL)
