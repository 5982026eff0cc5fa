"""Any univariate SciPy law, drawn from our stream."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from alea_py.arrays import Array, Floats
from alea_py.core.uniform import UNIT
from alea_py.distributions.categorical import Categorical
from alea_py.distributions.scipy_family import ANY_NUMBER, OfScipy, ScipyFamily, is_discrete
from alea_py.distributions.scipy_samplers import Standard, standard_form
from alea_py.errors import NotExactError, ParameterError, TooCostlyError, UsageError
from alea_py.graph.evidence import Operand
from alea_py.graph.nodes import draw_of
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Draws, Law, Masses
from alea_py.laws.moments import RawMoments, moments_of_affine
from alea_py.laws.numbers import Convert, as_decimal
from alea_py.values.calls import without_nan
from alea_py.values.columns import Column
from alea_py.variable.handle import Handle, Parameter, is_collection
from alea_py.variable.parameters import family_source
from alea_py.variable.random_var import Variable, as_variable

_MOST_SUMMED = 2**23
_LONG_TABLE = 4096  # whose far tails the exact engine could not afford


class _Adapter(OfScipy):
    def __repr__(self) -> str:
        return f"from_scipy({self.dist.dist.name if self.frozen else type(self.dist).__name__}(…))"

    def support(self) -> tuple[float, float]:
        low, high = self.dist.support()
        return float(low), float(high)

    @cached_property
    def _standard(self) -> Standard | None:
        standard = standard_form(self.dist)
        return standard if standard and standard.is_in_range() else None

    def draw(self, draws: Draws) -> Column:
        if self._standard:
            return self._standard.draw(draws)
        return without_nan(self.quantile(draws(UNIT)), repr(self))

    def moments(self, order: int, number: Convert) -> RawMoments:
        if order > 4 or number is not as_decimal:
            self.unknown("such moment")
        # SciPy's formulas and integrals give a number even where there is none.
        finite = min(self.finite_moments(order, upper) for upper in (False, True))
        moments: RawMoments = self._reported_moments(finite, number) if finite else [number(1)]
        return moments + [number(self.infinite_moment(k)) for k in range(finite + 1, order + 1)]

    def _reported_moments(self, order: int, number: Convert) -> RawMoments:
        with np.errstate(all="ignore"):
            if self.frozen:
                shape = np.atleast_1d(self.dist.stats("mvsk"[:order])).tolist()
            else:
                names = ("mean", "variance", "skewness", "kurtosis")[:order]
                shape = [
                    float(getattr(self.dist, name)()) - 3 * (name == "kurtosis") for name in names
                ]
        mean, variance, skewness, kurtosis = map(as_decimal, [*shape, 0, 0, 0][:4])
        third, fourth = skewness * variance * variance.sqrt(), (kurtosis + 3) * variance**2
        central = [1, 0, variance, third, fourth] if variance else [1, 0, 0, 0, 0]
        return moments_of_affine([number(m) for m in central[: order + 1]], number(1), mean)

    def entropy(self) -> float:
        return float(self.dist.entropy())


class _Continuous(_Adapter, ContinuousLaw):
    def cdf(self, x: Floats) -> Floats:
        return self._mended(super().cdf(x), x, upper=False)

    def sf(self, x: Floats) -> Floats:
        return self._mended(super().sf(x), x, upper=True)

    def kinks(self) -> list[float]:
        # SciPy does not say, and most that have one have it here.
        return [float(self.dist.median())]

    def _mended(self, tail: Floats, x: Floats, upper: bool) -> Floats:
        """A small tail that has the bits of a difference from 1 is integrated instead."""
        end = self.support()[upper]
        is_rough = (tail < 1e-6) & (np.abs(1 - (1 - tail) - tail) <= 1e-13 * tail) & (x != end)
        if not is_rough.any() or not (is_rough := is_rough & (self.dist.pdf(x) > 0)).any():
            return tail
        from scipy.integrate import tanhsinh

        start = np.asarray(x)[is_rough]
        reach = start - self.dist.median()

        def density(t: Floats, start: Floats, reach: Floats) -> Floats:
            return np.asarray(self.dist.pdf(start + reach * t))

        with np.errstate(all="ignore"):
            found = tanhsinh(density, 0, (end - start) / reach, args=(start, reach), atol=1e-300)
        tail = tail.copy()
        tail[is_rough] = np.where(found.success, found.integral * np.abs(reach), tail[is_rough])
        return tail


class _Discrete(_Adapter):
    def __init__(self, dist: Any) -> None:
        super().__init__(dist)
        low = self.support()[0]
        self._is_whole = float(low if low > -math.inf else dist.median()) % 1 == 0

    @cached_property
    def has_formulas(self) -> bool:  # type: ignore[override]
        return self._is_whole and (not self._table or len(self._table.weights) > _LONG_TABLE)

    def denominator(self) -> int | None:
        return 1 if self._is_whole else super().denominator()

    def entropy(self) -> float:
        """SciPy's own sum stops after a thousand terms."""
        if self._standard:
            return self._standard.law.entropy()
        return (self._table or self.unknown("entropy")).entropy()

    @cached_property
    def _deep_table(self) -> FiniteLaw:
        with suppress(NotExactError):
            return FiniteLaw(*self.masses(690, np.float64, 2**20)[:2])
        return self._table or self.unknown("truncation")

    def log_chance(self, low: Floats, high: Floats) -> Floats:
        return self._deep_table.log_chance(low, high)

    def point_within(self, low: Floats, high: Floats, u: Floats) -> Column:
        return self._deep_table.point_within(low, high, u)

    @cached_property
    def _table(self) -> FiniteLaw | None:
        """SciPy's generic quantile search takes a tenth of a millisecond a draw."""
        try:
            values, weights, _ = self.masses(50, np.float64, 2**20)
        except NotExactError:
            return None
        return FiniteLaw(values, weights)

    def draw(self, draws: Draws) -> Column:
        return self._table.draw(draws) if self._table else super().draw(draws)

    def quantile(self, q: Floats) -> Floats:
        if self._table and q.size > 64 and 1e-10 < q.min() <= q.max() < 1 - 1e-10:
            return self._table.quantile(q)
        return self._by_scipy(q)

    def _by_scipy(self, q: Floats) -> Floats:
        if np.isnan(k := super().quantile(q)).any():
            self.unknown("quantile, as SciPy gives NaN")
        return k

    def masses(self, depth: float, dtype: type, limit: int) -> Masses:
        if dtype is not np.float64:
            self.unknown("table in this arithmetic")
        low, high = self.support()
        middle = float(self._by_scipy(np.array(0.5)))
        reach = 64
        while True:
            k = np.arange(max(low, middle - reach), min(high, middle + reach) + 1)
            weights = self.dist.pmf(k)
            small = weights < weights.max() * math.exp(-depth)
            reaches_ends = (k[0] == low or small[0]) and (k[-1] == high or small[-1])
            if reaches_ends and weights.sum() > 1 - 1e-12:
                values = k[~small].astype(np.int64) if k[0] % 1 == 0 else k[~small]
                return Masses(values, weights[~small], k[0] > low or k[-1] < high or small.any())
            if (reach := reach * 4) > limit // 16:
                self.too_wide(len(k), limit // 16)


class _Summed(_Discrete):
    """One for which SciPy has only the masses. Its own sums can fill the memory, or fail."""

    _sums: Floats = np.zeros(1)

    def _summed_until(self, enough: Callable[[Floats], bool]) -> Floats:
        while not enough(sums := self._sums):
            if len(sums) >= _MOST_SUMMED:
                raise TooCostlyError(f"{self!r} would need a sum of over 2**23 masses")
            size = min(8 * max(128, len(sums)), _MOST_SUMMED)
            self._sums = self.dist.pmf(self.support()[0] + np.arange(size)).cumsum()
        return sums

    def cdf(self, x: Floats) -> Floats:
        low, high = self.support()
        place = np.where((x < low) | (x >= high), 0, np.floor(x - low))
        sums = self._summed_until(lambda sums: len(sums) > max(1, place.max(initial=0)))
        return np.where(x < low, 0.0, np.where(x >= high, 1.0, sums[place.astype(np.int64)]))

    def sf(self, x: Floats) -> Floats:
        rest = 1 - self.cdf(x)
        if np.any((rest < 1e-6) & (x < self.support()[1])):
            self.unknown("chance so far out")
        return rest

    def quantile(self, q: Floats) -> Array:
        if self._table:
            return super().quantile(q)
        low, high = self.support()
        inner = np.where(q < 1, q, 0)
        sums = self._summed_until(lambda sums: sums[-1] > inner.max(initial=0))
        k = (int(low) if self._is_whole else low) + sums.searchsorted(inner)
        return k if np.all(q < 1) else np.where(q < 1, k, high)


def _adapted(dist: Any) -> Law:
    family = getattr(dist, "dist", dist)
    if not is_discrete(type(family)):
        return _Continuous(dist)
    has_cdf = not hasattr(dist, "ppf") or "_cdf" in vars(type(family))
    return _Discrete(dist) if has_cdf or dist.support()[0] == -math.inf else _Summed(dist)


def _of_family(make: Any, args: Sequence[Parameter], named: Mapping[str, Parameter]) -> Variable:
    family = ScipyFamily(make, list(named), _adapted)
    try:
        family.frozen([math.nan] * (len(args) + len(named)))
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"from_scipy: these are not the parameters of the family: {error}"
        ) from None
    given = {f"parameter {place}": value for place, value in enumerate(args, 1)} | dict(named)
    return as_variable(family_source(family, dict.fromkeys(given, ANY_NUMBER), given))


def from_scipy(dist: Any, /, *args: Parameter, **named: Parameter) -> Variable:
    """A variable with the law of a SciPy distribution, or of a family with these parameters.

    >>> from scipy import stats
    >>> from_scipy(stats.laplace(1, 2)).variance()
    8.0
    >>> from_scipy(stats.laplace, loc=[1, 2], scale=3).mean()
    [1., 2.]
    """
    is_family = isinstance(dist, type) or hasattr(dist, "freeze")
    is_univariate = hasattr(dist, "support") and (hasattr(dist, "ppf") or hasattr(dist, "icdf"))
    is_unfilled = isinstance(dist, type) or getattr(dist, "numargs", 0) > 0
    if not is_univariate or (not is_family if args or named else is_unfilled):
        raise UsageError(
            "from_scipy needs a univariate SciPy law with its parameters, such as stats.gamma(2), "
            f"or a family and its parameters, as in from_scipy(stats.gamma, k); got {dist!r:.60}"
        )
    if getattr(getattr(dist, "dist", dist), "name", "") == "vonmises":
        # SciPy's has a cdf that rises for ever, as its density goes round and round.
        line = scipy.stats.vonmises_line
        dist = line if is_family else line(*dist.args, **dist.kwds)
    if args or named:
        return _of_family(dist, args, named)
    dist = dist.freeze() if is_family else dist
    if (
        hasattr(dist, "kwds")
        and dist.dist.name != "poisson_binom"
        and any(
            isinstance(value, Handle) or is_collection(value)
            for value in (*dist.args, *dist.kwds.values())
        )
    ):
        return _of_family(dist.dist, dist.args, dist.kwds)
    ends = np.array(dist.support(), float)
    if ends.shape != (2,) or np.isnan(ends).any():
        raise ParameterError(
            "from_scipy: the law's parameters must be single numbers within their ranges. For "
            "arrays, pass the family and its parameters: from_scipy(stats.Normal, mu=m, sigma=s)"
        )
    family = getattr(dist, "dist", dist)
    if hasattr(family, "xk"):  # a list of values, perhaps shifted
        return Categorical(family.xk + (dist.support()[0] - family.xk[0]), weights=family.pk)
    return as_variable(Operand(draw_of(_adapted(dist))))
