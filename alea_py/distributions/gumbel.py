"""The Gumbel law of largest values, as the logarithm of an exponential draw."""

import math

import numpy as np
import scipy

from alea_py.arrays import Floats, Numbers
from alea_py.core.driver import Sampler
from alea_py.core.exponential import LAYERS, exponential_core, exponential_edge
from alea_py.core.jit import scalar
from alea_py.core.maths import Placement, log, placement_setup
from alea_py.core.philox import Word
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.moments import RawMoments, from_cumulants, moments_of_affine
from alea_py.laws.numbers import Convert, as_decimal
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import REAL, SPREAD
from alea_py.variable.family import Family, Parameter, family, parameter


@scalar
def _value(e: float, law: Placement) -> float:
    return law.loc - law.scale * log(e)


@scalar
def _core(word: Word, spare: Word, law: Placement, table: Floats) -> tuple[float, bool]:
    e, inside = exponential_core(word, table)
    return _value(e, law), inside


@scalar
def _edge(word: Word, more: Word, law: Placement, table: Floats) -> tuple[float, bool]:
    e, kept = exponential_edge(word, more, table)
    return _value(e, law), kept


class GumbelLaw(Parametric, ContinuousLaw):
    sampler = Sampler("gumbel", np.float64, 64, placement_setup, (_core, _edge), LAYERS)
    spread = "scale"
    from_standard = "{loc} + {scale} * z"

    def moments(self, order: int, number: Convert) -> RawMoments:
        if number is not as_decimal:
            self.unknown("rational moments")
        cumulants: RawMoments = [number(np.euler_gamma)]
        for k in range(2, order + 1):
            cumulants.append(math.factorial(k - 1) * number(float(scipy.special.zeta(k))))
        return moments_of_affine(from_cumulants(cumulants), number(self.scale), number(self.loc))

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        return self.loc + np.euler_gamma * self.scale, (math.pi * self.scale) ** 2 / 6

    def _hazard_below(self, x: Floats) -> Floats:
        """-ln cdf(x)."""
        return np.exp((self.loc - x) / self.scale)

    def log_density(self, x: Floats) -> Floats:
        inner = (self.loc - x) / self.scale - self._hazard_below(x) - np.log(self.scale)
        return np.where(x > -np.inf, inner, -np.inf)

    def cdf(self, x: Floats) -> Floats:
        return np.exp(-self._hazard_below(x))

    def sf(self, x: Floats) -> Floats:
        return -np.expm1(-self._hazard_below(x))

    def quantile(self, q: Floats) -> Floats:
        return self.loc - self.scale * np.log(-np.log(q))

    def upper_quantile(self, s: Floats) -> Floats:
        return self.loc - self.scale * np.log(-np.log1p(-s))

    def entropy(self) -> float:
        return math.log(self.scale) + np.euler_gamma + 1


@family(GumbelLaw)
class Gumbel(Family[float]):
    """The law of a largest value: cdf(x) = exp(-exp(-(x - loc) / scale)).

    >>> Gumbel(0, 1).mean()
    0.577215664901533
    """

    loc: Parameter = parameter(REAL)
    scale: Parameter = parameter(SPREAD)
