"""The Cauchy law, which is Student's with one degree of freedom, by inversion."""

import math

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.core.driver import Sampler
from alea_py.core.jit import scalar
from alea_py.core.lanes import Recipe
from alea_py.core.maths import Placement, placement_setup, sine, unit
from alea_py.core.philox import Word
from alea_py.distributions.student_t import StandardT
from alea_py.laws.law import Draws
from alea_py.laws.parametric import Parametric
from alea_py.laws.rescaled import Rescaled
from alea_py.laws.rules import REAL, TAIL_SCALE
from alea_py.variable.family import Family, Parameter, family, parameter


@scalar
def _invert(word: Word, spare: Word, law: Placement, table: Array) -> tuple[float, bool]:
    # The cosine is the sine of the rest of the angle, which keeps the tails accurate.
    turn = unit(word) - 0.5
    tangent = sine(math.pi * turn) / sine(math.pi * (0.5 - abs(turn)))
    return law.loc + law.scale * tangent, True


class CauchyLaw(Parametric, Rescaled):
    sampler = Sampler("cauchy", np.float64, 64, placement_setup, (_invert,))
    from_standard = "{loc} + {scale} * z"

    @property
    def standard(self) -> StandardT:
        return StandardT(1.0)

    def draw(self, draws: Draws) -> Array:
        return draws(Recipe(self.sampler, self.parameters))

    def cdf(self, x: Floats) -> Floats:
        return np.arctan2(self.scale, self.loc - x) / math.pi

    def sf(self, x: Floats) -> Floats:
        return np.arctan2(self.scale, x - self.loc) / math.pi


@family(CauchyLaw)
class Cauchy(Family[float]):
    """Density proportional to 1 / (1 + ((x - loc) / scale)**2). It has no mean.

    >>> Cauchy(3, 2).quantile(0.75)
    5.0
    """

    loc: Parameter = parameter(REAL)
    scale: Parameter = parameter(TAIL_SCALE)
