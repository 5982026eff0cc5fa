"""Families that are another law, moved and stretched."""

from alea_py.arrays import Array, Flags, Floats, Numbers
from alea_py.core.lanes import Recipe
from alea_py.laws.continuous import Placed
from alea_py.laws.law import Draws
from alea_py.laws.moments import RawMoments, moments_of_affine
from alea_py.laws.numbers import Convert


class Rescaled(Placed):
    """Its scale is not negative, and may differ from draw to draw."""

    rejection_floor = 0.01

    def has_no_spread(self) -> Flags | bool:
        return self.placement()[1] == 0

    def recipe(self, few: bool = False) -> Recipe | None:
        return self.standard.recipe() if self._is_standard() else None

    def draw(self, draws: Draws) -> Array:
        z: Floats = self.standard.draw(draws)  # type: ignore[assignment]
        return self._placed(z)

    def moments(self, order: int, number: Convert) -> RawMoments:
        law = self.converted(number)
        loc, scale = map(number, law.placement())
        return moments_of_affine(law.standard.moments(order, number), scale, loc)

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        loc, scale = self.placement()
        mean, variance = self.standard.mean_and_variance()
        return loc + scale * mean, scale * scale * variance
