"""The chi-squared law, which is a gamma law."""

from alea_py.distributions.gamma import GammaLaw
from alea_py.laws.parametric import Parametric
from alea_py.laws.rescaled import Rescaled
from alea_py.laws.rules import POSITIVE
from alea_py.variable.family import Family, Parameter, family, parameter


class ChiSquaredLaw(Parametric, Rescaled):
    @property
    def standard(self) -> GammaLaw:
        return GammaLaw(self.df / 2, 1.0, 2.0)

    def placement(self) -> tuple[float, float]:
        return 0.0, 1.0


@family(ChiSquaredLaw)
class ChiSquared(Family[float]):
    """The sum of the squares of `df` standard normal draws; `df` need not be whole.

    >>> ChiSquared(3).variance()
    6.0
    """

    df: Parameter = parameter(POSITIVE)
