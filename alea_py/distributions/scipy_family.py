"""A SciPy family whose parameters are variables or arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from alea_py.arrays import Array, Floats, Ints, Numbers
from alea_py.core.uniform import UNIT
from alea_py.errors import ParameterError
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.law import Draws, Law, LawFamily, at_rows
from alea_py.laws.rules import Rule
from alea_py.values.calls import without_nan
from alea_py.values.columns import Argument, Column, is_column

# Our name, then SciPy's for a frozen law and for one of the newer kind.
METHODS = {
    "cdf": ("cdf", "cdf"),
    "sf": ("sf", "ccdf"),
    "quantile": ("ppf", "icdf"),
    "upper": ("isf", "iccdf"),
}
ANY_NUMBER = Rule("a number", -np.inf, np.inf)


def is_discrete(kind: type) -> bool:
    return any(base.__name__ in ("rv_discrete", "DiscreteDistribution") for base in kind.__mro__)


def call(dist: Any, name: str, x: float | Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.asarray(getattr(dist, METHODS[name][not hasattr(dist, "ppf")])(x), float)


class ScipyFamily(LawFamily):
    """`make` is an unfrozen family, or a class of the newer kind. The last arguments are named."""

    name = "from_scipy"

    def __init__(self, make: Any, named: Sequence[str], adapt: Callable[[Any], Law]) -> None:
        self.make = make
        self.named = named
        self.adapt = adapt  # for single numbers
        self.continuous = not is_discrete(make if isinstance(make, type) else type(make))

    def __repr__(self) -> str:
        return self.code(["…"] * len(self.named))

    def code(self, arguments: list[str]) -> str:
        first = len(arguments) - len(self.named)
        by_name = map("{}={}".format, self.named, arguments[first:])
        title = getattr(self.make, "name", None) or self.make.__name__
        return f"from_scipy({', '.join([title, *arguments[:first], *by_name])})"

    def frozen(self, values: Sequence[object]) -> Any:
        first = len(values) - len(self.named)
        return self.make(*values[:first], **dict(zip(self.named, values[first:], strict=True)))

    def law(self, *parameters: Argument) -> Law:
        checked = [ANY_NUMBER.checked(value, self.name, "a parameter") for value in parameters]
        values = [value if isinstance(value, np.ndarray) else float(value) for value in checked]
        with np.errstate(all="ignore"):
            dist = self.frozen(values)
            is_bad = np.isnan(dist.support()[0])
        if is_bad.any():
            shown = [str(np.broadcast_to(v, is_bad.shape).flat[is_bad.argmax()]) for v in values]
            raise ParameterError(f"{self.code(shown)}: a parameter is out of its range")
        if not any(map(is_column, values)):
            return self.adapt(dist)
        return (_Continuous if self.continuous else _Discrete)(self, values, dist)


class _Varying(Law):
    name = "from_scipy"
    fixed = False

    def __init__(self, family: ScipyFamily, values: Sequence[float | Array], dist: Any) -> None:
        self.family = family
        self.values = values
        self.dist = dist

    def at(self, rows: Ints) -> Any:
        values = [at_rows(value, rows) for value in self.values]
        return type(self)(self.family, values, self.family.frozen(values))

    def support(self) -> tuple[float, float]:
        low, high = self.dist.support()
        return low, high

    def draw(self, draws: Draws) -> Column:
        return without_nan(self.quantile(draws(UNIT)), self.name)

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        # SciPy's formulas and integrals give a number even where there is none.
        lower, upper = self.tail_index(upper=False), self.tail_index(upper=True)
        variance = self.dist.var() if hasattr(self.dist, "ppf") else self.dist.variance()
        diverging = np.where(upper > 1, 0, np.inf) - np.where(lower > 1, 0, np.inf)
        mean = np.where(diverging == 0, self.dist.mean(), diverging)
        is_heavy = (np.minimum(lower, upper) <= 2) & ~np.isnan(mean)
        return mean, np.where(is_heavy, np.inf, variance + 0 * mean)

    def cdf(self, x: Floats) -> Floats:
        return call(self.dist, "cdf", x)

    def sf(self, x: Floats) -> Floats:
        return call(self.dist, "sf", x)

    def quantile(self, q: Floats) -> Floats:
        return call(self.dist, "quantile", q)


class _Continuous(_Varying, ContinuousLaw):
    def log_density(self, x: Floats) -> Floats:
        return np.asarray(self.dist.logpdf(x))

    def upper_quantile(self, s: Floats) -> Floats:
        return call(self.dist, "upper", s)


class _Discrete(_Varying):
    def log_density(self, x: Floats) -> Floats:
        return np.asarray(self.dist.logpmf(x))

    def quantile(self, q: Floats) -> Array:
        k = np.maximum(super().quantile(q), self.support()[0])
        return k.astype(np.int64) if np.all((np.abs(k) < 2**62) & (k == np.floor(k))) else k
