"""The half-normal law, from the normal law's ziggurat."""

import math

import numpy as np
import scipy

from alea_py.arrays import Floats, Numbers
from alea_py.core.driver import Sampler, unchanged
from alea_py.core.jit import scalar
from alea_py.core.maths import unit
from alea_py.core.normal import LAYERS, ziggurat, ziggurat_edge
from alea_py.core.philox import Word
from alea_py.distributions.normal import NormalLaw
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.numbers import Number, irrational
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import SPREAD
from alea_py.variable.family import Family, Parameter, family, parameter

_MEAN = math.sqrt(2 / math.pi)  # where sigma is 1


@scalar
def _core(word: Word, spare: Word, sigma: float, table: Floats) -> tuple[float, bool]:
    z, inside = ziggurat(word, table)
    return sigma * abs(z), inside


@scalar
def _edge(word: Word, more: Word, sigma: float, table: Floats) -> tuple[float, bool]:
    z, chance = ziggurat_edge(word, table)
    return sigma * abs(z), unit(more) < chance


class HalfNormalLaw(Parametric, ContinuousLaw):
    sampler = Sampler("half_normal", np.float64, 64, unchanged, (_core, _edge), LAYERS)
    ends = 0.0, np.inf
    spread = "sigma"
    from_standard = "{sigma} * z"

    @property
    def _normal(self) -> NormalLaw:
        return NormalLaw(0.0, self.sigma)

    def raw_moment(self, k: int) -> Number:
        moment = math.prod(range(k - 1, 0, -2)) * self.sigma**k
        return moment * irrational(_MEAN, like=moment) if k % 2 else moment

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        return _MEAN * self.sigma, (1 - 2 / math.pi) * self.sigma**2

    def log_density(self, x: Floats) -> Floats:
        return np.where(x >= 0, math.log(2) + self._normal.log_density(x), -np.inf)

    def cdf(self, x: Floats) -> Floats:
        return scipy.special.erf(np.maximum(x, 0) / (math.sqrt(2) * self.sigma))

    def sf(self, x: Floats) -> Floats:
        return 2 * self._normal.sf(np.maximum(x, 0))

    def quantile(self, q: Floats) -> Floats:
        return math.sqrt(2) * self.sigma * scipy.special.erfinv(q)

    def upper_quantile(self, s: Floats) -> Floats:
        return self._normal.upper_quantile(s / 2)

    def entropy(self) -> float:
        return self._normal.entropy() - math.log(2)


@family(HalfNormalLaw)
class HalfNormal(Family[float]):
    """abs(Normal(0, sigma)).

    >>> HalfNormal(2).moment(2)
    4.0
    """

    sigma: Parameter = parameter(SPREAD)
