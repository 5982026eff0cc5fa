"""`Law`: everything that an engine may ask of a distribution."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, NoReturn, Self, TypeAlias, TypeVar, cast

import numpy as np
import scipy

from alea_py.arrays import Array, Floats, Ints, Numbers
from alea_py.core.lanes import Recipe, Stream
from alea_py.errors import NotExactError, TooCostlyError
from alea_py.laws.moments import RawMoments
from alea_py.laws.numbers import Convert, Number
from alea_py.laws.rules import REAL
from alea_py.values.columns import (
    EXACT_IN_FLOAT,
    Argument,
    Column,
    Value,
    as_column,
    is_numeric,
    is_real,
)
from alea_py.values.decimals import FROM_VALUES

T = TypeVar("T")
# A GPU gives a stand-in that can only be called, and turns away a law that needs more of it.
Draws: TypeAlias = Stream


# Below this share of the tails that it is the difference of, a chance is integrated instead.
_CANCELS = 1e-5
_FEW_DATA, _TILE = 16, 2**15  # more data are scored on grids, of this size
_GAUSS_NODES = (0.0694318442029737, 0.3300094782075719)  # of four on (0, 1), from either end
_GAUSS_WEIGHTS = (0.1739274225687269, 0.3260725774312731)


def sum_down(grid: Floats) -> Floats:
    """Over the elements, in the same order for any number of draws."""
    return np.asarray(grid.ravel().cumsum()[-1:] if grid.shape[1] == 1 else grid.sum(0))


def at_rows(parameter: T, rows: Ints) -> T:
    return cast(T, parameter[rows]) if isinstance(parameter, np.ndarray) else parameter


class Masses(NamedTuple):
    """A discrete law's values and relative weights. `cut` says that a tail is left out."""

    values: Column
    weights: Array
    cut: bool = False


class LawFamily:
    """Laws that differ in their parameters. A single law is a family with none."""

    continuous = False
    moving_atoms = False  # its parameters say which values have a chance
    python = False  # draws run the user's code

    @property
    def name(self) -> str:
        return type(self).__name__.removesuffix("Law").lstrip("_")

    @property
    def has_density(self) -> bool:
        """Whether some of its mass is continuous."""
        return self.continuous

    def denominator(self) -> int | None:
        """What makes all its values whole: FROM_VALUES if unknown, and None if nothing does."""
        return None if self.continuous else FROM_VALUES

    def few_values(self, *parameters: object) -> Sequence[Value] | None:
        """All the values that it may have, if they can be listed. A random parameter is None."""
        return None

    def value_count(self) -> float:
        """At most how many values it has."""
        return np.inf

    def likelihood_cost(self, data: Array) -> int:
        """In vector steps."""
        return 1

    def law(self, *parameters: Argument) -> "Law":
        """The law with these parameters, once they are checked. Each may be a column."""
        raise NotImplementedError

    def code(self, arguments: list[str]) -> str:
        """The call that makes the law, given the code for each parameter."""
        raise NotImplementedError

    def data(self, values: Sequence[object]) -> Array:
        """Observed values as `log_likelihood` wants them."""
        return REAL.column(as_column(values), "observe", "each value")


class Derived(LawFamily):
    """Made from `base`, whose name and kind of values it keeps."""

    def __init__(self, base: LawFamily) -> None:
        self.base = base
        self.continuous = base.continuous
        self.python = base.python

    @property
    def name(self) -> str:
        return self.base.name

    @property
    def has_density(self) -> bool:
        return self.base.has_density

    def denominator(self) -> int | None:
        return self.base.denominator()

    def data(self, values: Sequence[object]) -> Array:
        return self.base.data(values)


def common_denominator(families: Iterable[LawFamily]) -> int | None:
    denominators = [family.denominator() for family in families]
    known = [denominator for denominator in denominators if denominator is not None]
    common = math.lcm(*known)
    return common if len(known) == len(denominators) and common < EXACT_IN_FLOAT else None


class Law(LawFamily):
    """A law writes `recipe` or `draw`.

    The rest is optional: what is left out raises NotExactError, and the methods find another way.
    """

    ends = -math.inf, math.inf  # its support, unless that rests on its parameters
    tight_support = True  # `support` gives the very ends
    certain: float | None = None  # its one value, if it has no spread
    has_formulas = False  # for its cdf and quantiles; it is continuous, or on the integers

    def law(self, *parameters: Argument) -> "Law":
        return self

    def code(self, arguments: list[str]) -> str:
        return repr(self)

    @property
    def fixed(self) -> bool:
        """Whether every draw has the same parameters."""
        return True

    def at(self, rows: Ints) -> Self:
        """The law of some of the draws, where parameters have one entry for each."""
        return self

    def grid_shape(self) -> tuple[int, ...] | None:
        """That of its parameters together, if `log_density` broadcasts them against points."""
        return None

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

    def draw_towards(self, draws: Stream, low: Numbers, high: Numbers) -> Column:
        """Candidates for a truncation: those that fall from low to high have its law."""
        return self.draw(draws)

    def support(self) -> tuple[float, float]:
        return self.ends

    def masses(self, depth: float, dtype: type, limit: int) -> Masses:
        """At most `limit` values, down to exp(-depth) of the likeliest. Object means rational."""
        self.unknown("table of values")

    def masses_by_draw(self) -> tuple[Array, Floats]:
        """Its values, and for each a row of chances: one, or one for each draw's parameters."""
        self.unknown("table for each draw")

    def moments(self, order: int, number: Convert) -> RawMoments:
        law = self.converted(number)
        return [number(1), *(number(law.raw_moment(k)) for k in range(1, order + 1))]

    def raw_moment(self, k: int) -> Number:
        """E[X**k], in arithmetic that suits Decimal and Fraction parameters alike."""
        self.unknown("moments")

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        """In floats, by formulas that do not cancel, and that serve arrays of parameters."""
        self.unknown("formula for its variance")

    @np.errstate(all="ignore")
    def tail_index(self, upper: bool) -> Floats:
        """The order from which one tail makes moments diverge, judged by its density far out."""
        is_bounded = np.isfinite(self.support()[upper])
        if is_bounded.all():
            return np.array([np.inf])
        low, middle, high = self.quantile(np.array([[0.25], [0.5], [0.75]]))
        spread = np.where(high > low, high - low, 1)
        reach = spread * np.array([[1e12], [1e24], [1e36]]) * (1 if upper else -1)
        x = middle + reach if self.continuous else np.rint(middle + reach)
        near, far = -np.diff(self.log_density(x), axis=0) / math.log(1e12) - 1
        is_power = far < 1.01 * near  # a lognormal's tail is as heavy here, but steepens
        return np.where(is_power & (far > -1e-6) & ~is_bounded, far - 1e-6, np.inf)

    def finite_moments(self, order: int, upper: bool) -> int:
        """Up to `order`, how many moments one tail allows."""
        return int(np.clip(np.ceil(self.tail_index(upper).min()) - 1, 0, order))

    def infinite_moment(self, k: int) -> float:
        """What E[X**k] is where a tail makes it diverge."""
        heavy = [sign for sign in (-1, 1) if self.finite_moments(k, sign > 0) < k]
        return sum(sign**k * math.inf for sign in heavy)

    def truncated(self, low: float, high: float) -> "Law":
        """The law given low < X <= high."""
        self.unknown("truncation")

    @classmethod
    def of_sum(cls, terms: Sequence[tuple[float, Self]], constant: float) -> "Law | None":
        """The law of constant + Σ c·X, over independent X of this family, if it is known."""
        return None

    def of_copies(self, count: int) -> "Law | None":
        """The law of the sum of independent draws, if it is known."""
        return None

    def of_members(self, count: int) -> "Law | None":
        """As `of_copies`, where a parameter may have an entry for each draw."""
        return None

    def log_density(self, x: Floats) -> Floats:
        """The logarithm of the pmf, or of the pdf if the law is continuous."""
        self.unknown("density")

    def log_likelihood(self, data: Array) -> Numbers:
        """The log density of all of `data`."""
        total: Numbers = 0.0
        if len(data) > _FEW_DATA and is_numeric(data) and (shape := self.grid_shape()) is not None:
            values, counts = np.unique(data, return_counts=True)
            down = (-1,) + (1,) * len(shape)
            values, counts = values.reshape(down), counts.reshape(down)
            step = max(1, _TILE // math.prod(shape))
            for start in range(0, len(values), step):
                rows = slice(start, start + step)
                total = total + (counts[rows] * self.log_density(values[rows])).sum(0)
            return total
        for value, count in Counter(data.tolist()).items():
            total = total + count * self.log_mass_at(value)
        return total

    def log_density_of_all(self, x: Array, shape: tuple[int, ...]) -> Floats:
        """Summed down the rows of a grid of this shape, to which x and the parameters broadcast."""
        return sum_down(np.broadcast_to(self.log_density(x), shape))

    def log_mass_at(self, value: Value) -> Floats:
        """`log_density` at one value, which may be of any type."""
        if not is_real(value):
            return np.array([-np.inf])
        number = value if type(value) is int else float(value)
        return np.atleast_1d(self.log_density(np.array([number])))

    def has_atom(self, value: Value) -> bool:
        """Whether this very value has a chance, for some parameters."""
        return not self.continuous and bool(np.any(self.log_mass_at(value) > -np.inf))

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

    def from_scores(self, z: Floats) -> Column:
        """As `from_uniforms`, of standard normal scores. Those reach further, if a law says how."""
        return self.from_uniforms(np.clip(scipy.special.ndtr(z), 1e-300, 1 - 2.0**-53))

    def entropy(self) -> float:
        self.unknown("entropy")

    def between(self, low: Numbers, high: Numbers) -> Floats:
        """P(low < X <= high), from whichever tail keeps it accurate."""
        low, high = np.atleast_1d(low), np.atleast_1d(high)
        # A range with one end needs one tail, and not four.
        if high.shape in (low.shape, (1,)) and np.all(high == np.inf):
            return np.array(self.sf(low))
        if low.shape in (high.shape, (1,)) and np.all(low == -np.inf) and np.all(high < np.inf):
            return np.array(self.cdf(high))
        below = self.cdf(low)
        is_upper = (below > 0.5) | (high == np.inf)
        tail = np.where(is_upper, self.sf(low), self.cdf(high))
        chance: Floats = tail - np.where(is_upper, self.sf(high), below)
        low, high, _ = np.broadcast_arrays(low, high, chance)
        rows = np.flatnonzero((chance < _CANCELS * tail) & (low < high))
        if len(rows):
            chance[rows] = self.at(rows)._narrow_chance(low[rows], high[rows])
        return chance

    def _narrow_chance(self, low: Array, high: Array) -> Floats:
        """By Gauss's rule. The density hardly changes, as the tail does not."""
        width = high - low
        first = low if self.continuous else low + 1
        total: Floats = np.zeros(len(low))
        for node, weight in zip(_GAUSS_NODES, _GAUSS_WEIGHTS, strict=True):
            step = node * width if self.continuous else (node * width).astype(np.int64)
            total += weight * (self.density(first + step) + self.density(high - step))
        return np.asarray(total * width)

    def log_chance(self, low: Floats, high: Floats) -> Floats:
        """ln P(low <= X <= high), also where that underflows."""
        self.unknown("cdf")

    def point_within(self, low: Floats, high: Floats, u: Floats) -> Column:
        """As `from_uniforms`, given low <= X <= high. There is an entry of each for each draw."""
        self.unknown("quantile")
