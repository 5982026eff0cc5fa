"""The exponential law, by inversion."""

import math

import numpy as np
import scipy

from alea_py.arrays import Array, Floats, Numbers
from alea_py.core.driver import Sampler, unchanged
from alea_py.core.jit import scalar
from alea_py.core.lanes import Recipe
from alea_py.core.maths import log, unit
from alea_py.core.philox import Word
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.numbers import Number
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import POSITIVE, SPREAD
from alea_py.variable.family import Family, Parameter, family, parameter


@scalar
def _invert(word: Word, spare: Word, scale: float, table: Array) -> tuple[float, bool]:
    return -scale * log(unit(word)), True


_SAMPLER = Sampler("exponential", np.float64, 64, unchanged, (_invert,))


def exponential(scale: Numbers) -> Recipe:
    return Recipe(_SAMPLER, (scale,))


class ExponentialLaw(Parametric, ContinuousLaw):
    ends = 0.0, np.inf
    spread = "scale"
    from_standard = "{scale} / {rate} * z"

    @property
    def _mean(self) -> float:
        return self.scale / self.rate

    def recipe(self, few: bool = False) -> Recipe:
        return exponential(self._mean)

    def raw_moment(self, k: int) -> Number:
        return math.factorial(k) * self._mean**k

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        return self._mean, self._mean * self._mean

    def log_density(self, x: Floats) -> Floats:
        return np.where(x >= 0, -x / self._mean - np.log(self._mean), -np.inf)

    def log_likelihood(self, data: Array) -> Numbers:
        return len(data) * self.log_density(np.asarray(data.mean() if data.min() >= 0 else -1.0))

    def cdf(self, x: Floats) -> Floats:
        return -np.expm1(np.maximum(x, 0) / -self._mean)

    def sf(self, x: Floats) -> Floats:
        return np.exp(np.maximum(x, 0) / -self._mean)

    def tail_point(self, log_tail: Floats, upper: bool) -> Floats:
        return -self._mean * log_tail if upper else super().tail_point(log_tail, upper)

    def quantile(self, q: Floats) -> Floats:
        return -self._mean * np.log1p(-q)

    def upper_quantile(self, s: Floats) -> Floats:
        return -self._mean * np.log(s)

    def from_scores(self, z: Floats) -> Floats:
        return -self._mean * scipy.special.log_ndtr(-z)

    def entropy(self) -> float:
        return 1 + math.log(self._mean)


@family(ExponentialLaw)
class Exponential(Family[float]):
    """A waiting time, with density rate·exp(-rate·x). Give `rate=`, or its inverse `scale=`.

    >>> Exponential(rate=4).mean()
    0.25
    """

    rate: Parameter | None = parameter(POSITIVE, default=None, kw_only=True)
    scale: Parameter | None = parameter(SPREAD, default=None, kw_only=True)
