"""A SciPy family whose parameters are variables or arrays."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from alea_py.arrays import Array, Floats, Ints, Numbers
from alea_py.core.lanes import Stream
from alea_py.core.uniform import UNIT
from alea_py.distributions.scipy_samplers import Standard, standard_form
from alea_py.errors import ParameterError
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.law import Draws, Law, LawFamily, at_rows
from alea_py.laws.rules import Rule
from alea_py.values.calls import without_nan
from alea_py.values.columns import Argument, Column, assemble, is_column, pick

ANY_NUMBER = Rule("a number", -np.inf, np.inf)


def is_discrete(kind: type) -> bool:
    return any(base.__name__ in ("rv_discrete", "DiscreteDistribution") for base in kind.__mro__)


class OfScipy(Law):
    """What SciPy's `dist` can say. It is frozen, or of the newer kind, whose names differ."""

    name = "from_scipy"

    def __init__(self, dist: Any) -> None:
        self.dist = dist
        self.frozen = hasattr(dist, "ppf")

    @np.errstate(all="ignore")
    def _call(self, if_frozen: str, if_newer: str, x: Floats) -> Floats:
        return np.asarray(getattr(self.dist, if_frozen if self.frozen else if_newer)(x), float)

    def log_density(self, x: Floats) -> Floats:
        return np.asarray(self.dist.logpdf(x) if self.continuous else self.dist.logpmf(x))

    def _on_a_step(self, x: Floats) -> Floats:
        """Some of SciPy's discrete laws interpolate between their values."""
        return x if self.continuous else np.where(self.support()[0] % 1 == 0, np.floor(x), x)

    @np.errstate(invalid="ignore")
    def cdf(self, x: Floats) -> Floats:
        return self._call("cdf", "cdf", self._on_a_step(x))

    @np.errstate(invalid="ignore")
    def sf(self, x: Floats) -> Floats:
        return self._call("sf", "ccdf", self._on_a_step(x))

    def quantile(self, q: Floats) -> Array:
        x = self._call("ppf", "icdf", q)
        if self.continuous:
            return x
        k = np.maximum(x, self.support()[0])
        return k.astype(np.int64) if np.all((np.abs(k) < 2**62) & (k == np.floor(k))) else k

    def upper_quantile(self, s: Floats) -> Floats:
        return self._call("isf", "iccdf", s)


class _Bound:
    """A SciPy family with its arguments. To freeze one copies it, which takes a millisecond."""

    def __init__(self, dist: Any, args: Sequence[object], kwds: dict[str, object]) -> None:
        self.dist = dist
        self.args = args
        self.kwds = kwds

    def __getattr__(self, name: str) -> Callable[..., object]:
        if name.startswith("_"):  # pickle asks before there is a `dist`
            raise AttributeError(name)
        method = getattr(self.dist, name)
        return lambda *points: method(*points, *self.args, **self.kwds)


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
        args, kwds = values[:first], dict(zip(self.named, values[first:], strict=True))
        if any(map(is_column, values)) and not isinstance(self.make, type):
            return _Bound(self.make, args, kwds)
        return self.make(*args, **kwds)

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
        return (_Continuous if self.continuous else _Varying)(self, values, dist)


class _Varying(OfScipy):
    fixed = False

    def __init__(self, family: ScipyFamily, values: Sequence[float | Array], dist: Any) -> None:
        super().__init__(dist)
        self.family = family
        self.values = values

    def at(self, rows: Ints) -> Any:
        values = [at_rows(value, rows) for value in self.values]
        return type(self)(self.family, values, self.family.frozen(values))

    def support(self) -> tuple[float, float]:
        low, high = self.dist.support()
        return low, high

    def draw(self, draws: Draws) -> Column:
        """Each row's own parameters say which sampler it gets, so that no draw rests on a block."""
        if not (standard := standard_form(self.dist)) or not isinstance(draws, Stream):
            return without_nan(self.quantile(draws(UNIT)), self.name)
        if (is_ours := standard.is_in_range()).all():
            return standard.draw(draws.inner(0))
        values = without_nan(self.quantile(draws(UNIT)), self.name)
        if not is_ours.any():
            return values
        ours, others = np.flatnonzero(is_ours), np.flatnonzero(~is_ours)
        drawn = cast(Standard, standard_form(self.at(ours).dist)).draw(draws.inner(0, ours))
        return assemble([(ours, drawn), (others, pick(values, others))], len(values))

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        # SciPy's formulas and integrals give a number even where there is none.
        lower, upper = self.tail_index(upper=False), self.tail_index(upper=True)
        variance = self.dist.var() if self.frozen else self.dist.variance()
        diverging = np.where(upper > 1, 0, np.inf) - np.where(lower > 1, 0, np.inf)
        mean = np.where(diverging == 0, self.dist.mean(), diverging)
        is_heavy = (np.minimum(lower, upper) <= 2) & ~np.isnan(mean)
        return mean, np.where(is_heavy, np.inf, variance + 0 * mean)


class _Continuous(_Varying, ContinuousLaw):
    pass
