"""The Weibull law, as a power of an exponential draw."""

import math
from decimal import Decimal

import numpy as np
import scipy

from alea_py.arrays import Floats, Numbers
from alea_py.core.driver import Sampler
from alea_py.core.exponential import LAYERS, Power, exponential_core, exponential_edge, power_setup
from alea_py.core.jit import scalar
from alea_py.core.maths import exp, log
from alea_py.core.philox import Word
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.numbers import Number
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import TAIL_SCALE, Rule
from alea_py.laws.special import decimal_factorial
from alea_py.variable.family import Family, Parameter, family, parameter


@scalar
def _value(e: float, law: Power) -> float:
    return law.scale * exp(law.power * log(e))


@scalar
def _core(word: Word, spare: Word, law: Power, table: Floats) -> tuple[float, bool]:
    e, inside = exponential_core(word, table)
    return _value(e, law), inside


@scalar
def _edge(word: Word, more: Word, law: Power, table: Floats) -> tuple[float, bool]:
    e, kept = exponential_edge(word, more, table)
    return _value(e, law), kept


class WeibullLaw(Parametric, ContinuousLaw):
    sampler = Sampler("weibull", np.float64, 64, power_setup, (_core, _edge), LAYERS)
    ends = 0.0, np.inf
    spread = "scale"
    from_standard = "{scale} * z"

    def raw_moment(self, k: int) -> Number:
        power: Number = k / self.shape
        if not isinstance(power, Decimal):
            self.unknown("rational moments")
        scale: Number = self.scale
        return scale**k * decimal_factorial(power)

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        t, special = 1 / self.shape, scipy.special
        mean = self.scale * special.gamma(1 + t)
        # ln(E[X²] / mean²), by the series of ln Γ(1 + t) where the logarithms cancel.
        series = sum(special.zeta(k) * (2**k - 2) / k * (-t) ** k for k in range(2, 14))
        direct = special.gammaln(1 + 2 * t) - 2 * special.gammaln(1 + t)
        return mean, mean**2 * np.expm1(np.where(t < 0.02, series, direct))

    def _hazard(self, x: Floats) -> Floats:
        """-ln sf(x)."""
        return (np.maximum(x, 0) / self.scale) ** self.shape

    def log_density(self, x: Floats) -> Floats:
        rise = scipy.special.xlogy(self.shape - 1, x / self.scale)
        inner = np.log(self.shape) - np.log(self.scale) + rise - self._hazard(x)
        return np.where((x >= 0) & (x < np.inf), inner, -np.inf)

    def cdf(self, x: Floats) -> Floats:
        return -np.expm1(-self._hazard(x))

    def sf(self, x: Floats) -> Floats:
        return np.exp(-self._hazard(x))

    def quantile(self, q: Floats) -> Floats:
        return self.scale * (-np.log1p(-q)) ** (1 / self.shape)

    def upper_quantile(self, s: Floats) -> Floats:
        return self.scale * (-np.log(s)) ** (1 / self.shape)

    def entropy(self) -> float:
        return np.euler_gamma * (1 - 1 / self.shape) + math.log(self.scale / self.shape) + 1


_SHAPE = Rule("a number from 0.06 to 1e9", 0.06, 1e9)


@family(WeibullLaw)
class Weibull(Family[float]):
    """A time to failure: sf(x) = exp(-(x / scale)**shape).

    >>> Weibull(0.5, scale=3).mean()
    6.0
    """

    shape: Parameter = parameter(_SHAPE)
    scale: Parameter = parameter(TAIL_SCALE, kw_only=True)
