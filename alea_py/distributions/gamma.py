"""The gamma law. A draw with a shape below 1 is Gamma(shape + 1)·U**(1 / shape)."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
import scipy

from alea_py.arrays import Array, Floats, Numbers
from alea_py.core.batches import BatchStream
from alea_py.core.gamma import gamma
from alea_py.core.lanes import Recipe, Stream
from alea_py.core.maths import HALF_LOG_TAU
from alea_py.distributions.exponential import exponential
from alea_py.laws.continuous import AffineLaw, ContinuousLaw
from alea_py.laws.law import Draws
from alea_py.laws.moments import rising
from alea_py.laws.numbers import Number
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import POSITIVE, SPREAD
from alea_py.laws.special import (
    digamma_error,
    log_poisson,
    lower_gamma,
    lower_gamma_inverse,
    stirling_error,
    upper_gamma,
)
from alea_py.variable.family import Family, Parameter, family, parameter


def gamma_parts(draws: Draws, shape: float, scale: float) -> tuple[Floats, Floats | None]:
    """A draw as x·exp(e), where e is None if it is 0. The parts do not underflow."""
    small = shape < 1
    x = draws(gamma(shape + small, scale))
    if isinstance(draws, Stream) and isinstance(small, np.ndarray) and not small.any():
        draws.calls += 1  # later draws must not depend on the other rows of the block
        return x, None
    return x, None if small is False else draws(exponential(small / -shape))


def _of_members(draws: BatchStream, shapes: Floats, scale: float) -> Floats:
    """The same draws, with the second step taken only for the members that need it."""
    x = draws(gamma(shapes + (shapes < 1), scale))
    if len(small := np.flatnonzero(shapes < 1)):
        x[small] *= np.exp(draws.draw(exponential(1 / -shapes[small]), small))
    else:
        draws.calls += 1
    return x


def gamma_draw(draws: Draws, shape: float, scale: float) -> Floats:
    if isinstance(draws, BatchStream) and np.ndim(shape) == 2 and np.size(shape, 1) == 1:
        return _of_members(draws, np.asarray(shape), scale)
    x, exponent = gamma_parts(draws, shape, scale)
    return x if exponent is None else x * np.exp(exponent)


class GammaLaw(Parametric, ContinuousLaw):
    ends = 0.0, np.inf
    spread = "scale"
    constrains_draws_only = True
    constraint = "the mean must be at most 1e300"
    rejection_floor = 0.01

    @property
    def _unit(self) -> float:
        return self.scale / self.rate

    def holds(self) -> bool:
        return self.shape * self._unit <= 1e300

    def recipe(self, few: bool = False) -> Recipe | None:
        single = self.shape >= 1 if self.fixed else np.min(self.shape) >= 1
        return gamma(self.shape, self._unit) if single else None

    def draw(self, draws: Draws) -> Array:
        return gamma_draw(draws, self.shape, self._unit)

    def raw_moment(self, k: int) -> Number:
        return rising(self.shape, k) * self._unit**k

    @classmethod
    def of_sum(cls, terms: Sequence[tuple[float, Self]], constant: float) -> ContinuousLaw | None:
        unit, *others = (c * law._unit for c, law in terms)
        if not unit or not all(math.isclose(other, unit, rel_tol=1e-15) for other in others):
            return None
        total = cls(math.fsum(law.shape for _, law in terms), 1.0, abs(unit))
        return AffineLaw(total, math.copysign(1, unit), constant) if constant or unit < 0 else total

    def of_copies(self, count: int) -> "GammaLaw":
        return GammaLaw(count * self.shape, self.rate, self.scale)

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        return self.shape * self._unit, self.shape * self._unit * self._unit

    def log_density(self, x: Floats) -> Floats:
        a, z = self.shape, x / self._unit
        if np.max(a) < 100:
            logs = scipy.special.xlogy(a - 1, z) - z - scipy.special.gammaln(a)
            inner = logs - np.log(self._unit)
        else:
            at_zero = np.where(a == 1, -np.log(self._unit), np.sign(1 - a) * np.inf)
            inner = np.where(z == 0, at_zero, log_poisson(a, z) + np.log(a) - np.log(x))
        return np.where((z >= 0) & (z < np.inf), inner, -np.inf)

    def cdf(self, x: Floats) -> Floats:
        return lower_gamma(self.shape, np.maximum(x, 0) / self._unit)

    def sf(self, x: Floats) -> Floats:
        return upper_gamma(self.shape, np.maximum(x, 0) / self._unit)

    def quantile(self, q: Floats) -> Floats:
        return self._unit * lower_gamma_inverse(self.shape, q)

    def upper_quantile(self, s: Floats) -> Floats:
        return np.asarray(self._unit * scipy.special.gammainccinv(self.shape, s), np.float64)

    def from_scores(self, z: Floats) -> Floats:
        return np.maximum(super().from_scores(z), 1e-300)  # a tiny shape underflows

    def entropy(self) -> float:
        a = self.shape
        shape_part = 0.5 * math.log(a) + float(stirling_error(a)) + (a - 1) * digamma_error(a)
        return HALF_LOG_TAU + shape_part + math.log(self._unit)


@family(GammaLaw)
class Gamma(Family[float]):
    """Density proportional to x**(shape - 1) exp(-rate·x). Give `rate=`, or its inverse `scale=`.

    >>> Gamma(3, rate=2).variance()
    0.75
    """

    shape: Parameter = parameter(POSITIVE)
    rate: Parameter | None = parameter(POSITIVE, default=None, kw_only=True)
    scale: Parameter | None = parameter(SPREAD, default=None, kw_only=True)
