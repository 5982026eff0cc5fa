"""The Pareto law, as the exponential of an exponential draw."""

import math

import numpy as np

from alea_py.arrays import Floats, Numbers
from alea_py.core.driver import Sampler
from alea_py.core.exponential import LAYERS, Power, exponential_core, exponential_edge, power_setup
from alea_py.core.jit import scalar
from alea_py.core.maths import exp
from alea_py.core.philox import Word
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.numbers import Number
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import TAIL_INDEX, Rule
from alea_py.variable.family import Family, Parameter, family, parameter


@scalar
def _value(e: float, law: Power) -> float:
    return law.scale * exp(law.power * e)


@scalar
def _core(word: Word, spare: Word, law: Power, table: Floats) -> tuple[float, bool]:
    e, inside = exponential_core(word, table)
    return _value(e, law), inside


@scalar
def _edge(word: Word, more: Word, law: Power, table: Floats) -> tuple[float, bool]:
    e, kept = exponential_edge(word, more, table)
    return _value(e, law), kept


class ParetoLaw(Parametric, ContinuousLaw):
    sampler = Sampler("pareto", np.float64, 64, power_setup, (_core, _edge), LAYERS)
    from_standard = "{scale} * z"

    def support(self) -> tuple[float, float]:
        return self.scale, np.inf

    def raw_moment(self, k: int) -> Number:
        return self.shape * self.scale**k / (self.shape - k) if k < self.shape else math.inf

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        a = np.asarray(self.shape)
        mean = np.where(a > 1, self.scale * a / (a - 1), np.inf)
        return mean, np.where(a > 2, mean**2 / a / (a - 2), np.inf)

    def _log_sf(self, x: Floats) -> Floats:
        return -self.shape * np.log1p(np.maximum(x - self.scale, 0) / self.scale)

    def log_density(self, x: Floats) -> Floats:
        return np.where(x >= self.scale, self._log_sf(x) + np.log(self.shape / x), -np.inf)

    def cdf(self, x: Floats) -> Floats:
        return -np.expm1(self._log_sf(x))

    def sf(self, x: Floats) -> Floats:
        return np.exp(self._log_sf(x))

    def quantile(self, q: Floats) -> Floats:
        return self.scale * np.exp(-np.log1p(-q) / self.shape)

    def upper_quantile(self, s: Floats) -> Floats:
        return self.scale * s ** (-1 / self.shape)

    def entropy(self) -> float:
        return math.log(self.scale / self.shape) + 1 / self.shape + 1


_LEAST = Rule("a positive number, from 1e-140 to 1e140", 1e-140, 1e140)


@family(ParetoLaw)
class Pareto(Family[float]):
    """A power law from `scale` up: sf(x) = (scale / x)**shape. Moments from order shape are inf.

    >>> Pareto(3, scale=2).mean()
    3.0
    """

    shape: Parameter = parameter(TAIL_INDEX)
    scale: Parameter = parameter(_LEAST, kw_only=True)
