"""`Law`: everything that an engine may ask of a distribution."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn, Self, TypeAlias

import numpy as np

from alea_py.arrays import Array, Floats, Numbers
from alea_py.core.lanes import Recipe
from alea_py.errors import NotExactError, TooCostlyError
from alea_py.laws.moments import RawMoments
from alea_py.laws.numbers import Convert, Number
from alea_py.laws.rules import REAL
from alea_py.values.columns import Argument, Column

Draws: TypeAlias = Callable[[Recipe], Array]


class Masses(NamedTuple):
    """A discrete law's values and relative weights. `cut` says that a tail is left out."""

    values: Column
    weights: Array
    cut: bool = False


class LawFamily:
    """Laws that differ in their parameters. A single law is a family with none."""

    continuous = False
    python = False  # draws run the user's code

    @property
    def name(self) -> str:
        return type(self).__name__.removesuffix("Law")

    def law(self, *parameters: Argument) -> "Law":
        """The law with these parameters, once they are checked. Each may be a column."""
        raise NotImplementedError

    def code(self, arguments: list[str]) -> str:
        """The call that makes the law, given the code for each parameter."""
        raise NotImplementedError

    def data(self, values: Sequence[object]) -> Array:
        """Observed values as `log_likelihood` wants them."""
        return np.array([REAL.checked(value, "observe", "each value") for value in values], float)


class Law(LawFamily):
    """A law writes `recipe` or `draw`.

    The rest is optional: what is left out raises NotExactError, and the methods find another way.
    """

    def law(self, *parameters: Argument) -> "Law":
        return self

    def code(self, arguments: list[str]) -> str:
        return repr(self)

    @property
    def fixed(self) -> bool:
        """Whether every draw has the same parameters."""
        return True

    def converted(self, number: Convert) -> Self:
        """The law with its parameters in another arithmetic."""
        return self

    def unknown(self, what: str) -> NoReturn:
        raise NotExactError(f"{self.name} has no exact {what}")

    def too_wide(self, size: float, limit: int) -> NoReturn:
        raise TooCostlyError(
            f"{self!r} has {size:.3g} or more values, and {limit:,} are affordable"
        )

    def recipe(self, few: bool = False) -> Recipe | None:
        """The one sampler call that makes a draw, if one is enough. `few` changes no draw."""
        return None

    def draw(self, draws: Draws) -> Column:
        recipe = self.recipe()
        assert recipe is not None, "a law writes recipe or draw"
        return draws(recipe)

    def support(self) -> tuple[float, float]:
        return -np.inf, np.inf

    def value_count(self) -> float:
        """At most how many values it has."""
        return np.inf

    def masses(self, depth: float, dtype: type, limit: int) -> Masses:
        """At most `limit` values, down to exp(-depth) of the likeliest. Object means rational."""
        self.unknown("table of values")

    def moments(self, order: int, number: Convert) -> RawMoments:
        law = self.converted(number)
        return [number(1), *(number(law.raw_moment(k)) for k in range(1, order + 1))]

    def raw_moment(self, k: int) -> Number:
        """E[X**k], in arithmetic that suits Decimal and Fraction parameters alike."""
        self.unknown("moments")

    def truncated(self, low: float, high: float) -> "Law":
        """The law given low < X <= high."""
        self.unknown("truncation")

    @classmethod
    def of_sum(cls, terms: Sequence[tuple[float, Self]], constant: float) -> "Law | None":
        """The law of constant + Σ c·X, over independent X of this family, if it is known."""
        return None

    def log_density(self, x: Floats) -> Floats:
        """The logarithm of the pmf, or of the pdf if the law is continuous."""
        self.unknown("density")

    def log_likelihood(self, data: Array) -> Numbers:
        """The log density of all of `data`, up to a term that no parameter changes."""
        values, counts = np.unique(data, return_counts=True)
        return sum(int(n) * self.log_density(x) for x, n in zip(values, counts, strict=True))

    def density(self, x: Floats) -> Floats:
        return np.exp(self.log_density(x))

    def cdf(self, x: Floats) -> Floats:
        self.unknown("cdf")

    def sf(self, x: Floats) -> Floats:
        self.unknown("sf")

    def quantile(self, q: Floats) -> Array:
        self.unknown("quantile")

    def from_uniforms(self, u: Floats) -> Column:
        """Draws as a function of one uniform each, in order if the values have one."""
        return self.quantile(u)

    def entropy(self) -> float:
        self.unknown("entropy")

    def between(self, low: Numbers, high: Numbers) -> Floats:
        """P(low < X <= high), from whichever tail keeps it accurate."""
        low, high = np.asarray(low), np.asarray(high)
        below = self.cdf(low)
        return np.where(below > 0.5, self.sf(low) - self.sf(high), self.cdf(high) - below)
