"""Families that are another law, moved and stretched."""

import math

import numpy as np

from alea_py.arrays import Array, Flags, Floats, Numbers
from alea_py.core.lanes import Recipe
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.law import Draws
from alea_py.laws.moments import RawMoments, moments_of_affine
from alea_py.laws.numbers import Convert


class Rescaled(ContinuousLaw):
    """loc + scale·X, where X has the `standard` law, and `scale` is not negative."""

    loc: float  # parameters, unless `placement` works them out
    scale: float
    rejection_floor = 0.01

    @property
    def standard(self) -> ContinuousLaw:
        raise NotImplementedError

    def placement(self) -> tuple[float, float]:
        return self.loc, self.scale

    def has_no_spread(self) -> Flags | bool:
        return self.placement()[1] == 0

    def _is_standard(self) -> bool:
        loc, scale = self.placement()
        return isinstance(loc, float) and isinstance(scale, float) and (loc, scale) == (0, 1)

    def _placed(self, z: Floats) -> Floats:
        loc, scale = self.placement()
        return z if self._is_standard() else loc + scale * z

    def _standardised(self, x: Floats) -> Floats:
        loc, scale = self.placement()
        return (x - loc) / scale

    def recipe(self, few: bool = False) -> Recipe | None:
        return self.standard.recipe() if self._is_standard() else None

    def draw(self, draws: Draws) -> Array:
        z: Floats = self.standard.draw(draws)  # type: ignore[assignment]
        return self._placed(z)

    def support(self) -> tuple[float, float]:
        loc, scale = self.placement()
        low, high = (
            end if math.isinf(end) else loc + scale * end for end in self.standard.support()
        )
        return low, high

    def moments(self, order: int, number: Convert) -> RawMoments:
        law = self.converted(number)
        loc, scale = map(number, law.placement())
        return moments_of_affine(law.standard.moments(order, number), scale, loc)

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        loc, scale = self.placement()
        mean, variance = self.standard.mean_and_variance()
        return loc + scale * mean, scale * scale * variance

    def log_density(self, x: Floats) -> Floats:
        _, scale = self.placement()
        return np.asarray(self.standard.log_density(self._standardised(x)) - np.log(scale))

    def cdf(self, x: Floats) -> Floats:
        return self.standard.cdf(self._standardised(x))

    def sf(self, x: Floats) -> Floats:
        return self.standard.sf(self._standardised(x))

    def quantile(self, q: Floats) -> Floats:
        return self._placed(self.standard.quantile(q))

    def upper_quantile(self, s: Floats) -> Floats:
        return self._placed(self.standard.upper_quantile(s))

    def entropy(self) -> float:
        return self.standard.entropy() + math.log(self.placement()[1])
