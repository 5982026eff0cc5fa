"""The PERT law, which is a beta law on a range."""

import numpy as np

from alea_py.arrays import Array, Flags
from alea_py.distributions.beta import BetaLaw
from alea_py.laws.law import Draws
from alea_py.laws.parametric import Parametric
from alea_py.laws.rescaled import Rescaled
from alea_py.laws.rules import REAL
from alea_py.variable.family import Family, Parameter, family, parameter


class PERTLaw(Parametric, Rescaled):
    constraint = "it needs low <= mode <= high"

    def holds(self) -> Flags | bool:
        return (self.low <= self.mode) & (self.mode <= self.high)

    @property
    def standard(self) -> BetaLaw:
        width = self.high - self.low + (self.high == self.low)
        left, right = self.mode - self.low, self.high - self.mode
        return BetaLaw(1 + 4 * left / width, 1 + 4 * right / width)

    def placement(self) -> tuple[float, float]:
        return self.low, self.high - self.low

    def draw(self, draws: Draws) -> Array:
        inside: Array = np.minimum(super().draw(draws), self.high)
        return inside

    def support(self) -> tuple[float, float]:
        return self.low, self.high


@family(PERTLaw)
class PERT(Family[float]):
    """A smooth three-point estimate, whose mean is (low + 4·mode + high) / 6.

    >>> PERT(1, 2, 9).mean()
    3.0
    """

    low: Parameter = parameter(REAL)
    mode: Parameter = parameter(REAL)
    high: Parameter = parameter(REAL)
