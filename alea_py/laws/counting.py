"""Laws on a run of integers, with one peak."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from numbers import Real

import numpy as np
import scipy

from alea_py.arrays import Array, Flags, Floats, Ints, Numbers
from alea_py.core.inversion import inversion
from alea_py.core.lanes import Recipe
from alea_py.core.uniform import UNIT
from alea_py.errors import EvidenceError, TooCostlyError
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Draws, Law, Masses
from alea_py.laws.moments import RawMoments, from_factorial_moments
from alea_py.laws.numbers import Convert, Number, as_fraction
from alea_py.laws.rules import COUNT
from alea_py.values.columns import Value, as_column

SAMPLER_DEPTH = 50  # exp(-50) is below the 2**-63 that inversion resolves
_FLOAT_DEPTH = 740
_MAX_VALUES = 2**23
_FAR = 1e-280  # below this a chance is worked out in logarithms
_MOST_TERMS = 10_000
_LARGEST = 2**63 - 1025


def least_integer(is_enough: Callable[[Ints], Flags], low: Ints, high: Ints) -> Ints:
    """The least from low to high that is enough, where all greater ones are too."""
    while np.any(low < high):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)  # high - low might overflow
        enough = is_enough(middle)
        low = np.where(enough, low, np.minimum(middle + 1, high))
        high = np.where(enough, middle, high)
    return low


class CountLaw(Law):
    """A family writes `mode`, `ratio`, `factorial_moment` and `log_mass`, and perhaps the tails."""

    has_formulas = True
    tables_pay = False  # even in a batch, where each member needs one

    def mode(self) -> int:
        raise NotImplementedError

    def ratio(self, k: Array) -> Array:
        """pmf(k + 1) / pmf(k) for an integer array, in the arithmetic of the parameters."""
        raise NotImplementedError

    def factorial_moment(self, k: int) -> Number:
        self.unknown("moments")

    def log_mass(self, k: Array) -> Floats:
        """The log pmf at integers of the support."""
        raise NotImplementedError

    def with_spread_of(self, variance: float) -> tuple[Numbers, ...]:
        """Its parameters, moved if need be until it has about this small variance."""
        raise NotImplementedError

    def lower_tail(self, k: Array) -> Floats:
        """P(X <= k), for k in the support and short of its end."""
        return self._table.cdf(k)

    def upper_tail(self, k: Array) -> Floats:
        return self._table.sf(k)

    def denominator(self) -> int:
        return 1

    def few_values(self, *parameters: object) -> range | None:
        low, high = (0, math.inf) if parameters else self.support()
        return None if high == math.inf else range(int(low), int(high) + 1)

    def has_atom(self, value: Value) -> bool:
        if self.fixed:
            return super().has_atom(value)
        return isinstance(value, Real) and value % 1 == 0 <= float(value)

    def value_count(self) -> float:
        low, high = self.support()
        return high - low + 1.0

    def data(self, values: Sequence[object]) -> Array:
        return COUNT.column(as_column(values), "observe", "each count").astype(float)

    def moments(self, order: int, number: Convert) -> RawMoments:
        law = self.converted(number)
        falling = [number(law.factorial_moment(k)) for k in range(1, order + 1)]
        return from_factorial_moments([number(1), *falling])

    @np.errstate(all="ignore")
    def masses(self, depth: float, dtype: type, limit: int) -> Masses:
        low, high = self.support()
        rational = dtype is object
        if rational and high == np.inf:
            self.unknown("table in fractions, as it has infinitely many values")
        if rational and high - low >= limit:
            self.too_wide(high - low + 1, limit)
        law = self if dtype is np.float64 else self.converted(as_fraction if rational else dtype)
        mode = int(min(max(self.mode(), low), high))
        floor = 0 if rational else np.exp(dtype(-depth))

        def side(step: int, room: float) -> Array:
            """Masses as shares of the mode's, going away from it for at most `room` values."""
            width = int(room if rational or room <= min(limit, 1024) else min(room, 256))
            while True:
                shares = law._falling(mode, step, width, dtype)
                if width == room or shares[-1] < floor:
                    return shares if rational else shares[shares >= floor]
                # The fall so far shows early that a law is far too wide.
                too_slow = shares[-1] > math.exp(-depth * (width / limit) ** 2)
                if width >= limit or (too_slow and room > limit):
                    self.too_wide(limit, limit)
                width = int(min(room, 4 * width, limit))

        below, above = side(-1, mode - low), side(1, high - mode)
        weights = np.concatenate([below[::-1], np.array([1], dtype), above])
        cut = len(below) < mode - low or len(above) < high - mode
        return Masses(np.arange(mode - len(below), mode + len(above) + 1), weights, cut)

    def _falling(self, mode: int, step: int, width: int, dtype: type) -> Array:
        first = mode if step > 0 else mode - 1
        k = np.arange(first, first + step * width, step)
        ratios = self.ratio(k.astype(object) if dtype is object else k)
        return np.multiply.accumulate(ratios if step > 0 else 1 / ratios, dtype=dtype)

    def _listed(self, depth: float, limit: int) -> FiniteLaw:
        values, weights, _ = self.masses(depth, np.float64, limit)
        return FiniteLaw(values, weights)

    @cached_property
    def tabulated(self) -> Recipe | None:
        """Inversion by table, where the parameters are fixed and the law is narrow."""
        if not self.fixed:
            return None
        try:
            table = self._listed(SAMPLER_DEPTH, 4096)
        except TooCostlyError:
            return None
        return inversion(int(table.support()[0]), table.weights)

    @cached_property
    def _table(self) -> FiniteLaw:
        if not self.fixed:
            self.unknown("cdf with random parameters")
        return self._listed(_FLOAT_DEPTH, _MAX_VALUES)

    def _inside(self, x: float | Array, margin: int) -> Ints:
        """The floor of x, moved into the support less its last `margin` values."""
        low, high = self.support()
        x = np.asarray(x)
        if x.dtype.kind != "i":
            x = np.floor(np.minimum(np.maximum(x, -_LARGEST), _LARGEST)).astype(np.int64)
        top = _LARGEST if type(high) is float else high - margin
        return np.asarray(np.maximum(np.minimum(x, top), low))

    def log_density(self, x: Array) -> Floats:
        k = self._inside(x, 0)
        return np.where(k == x, self.log_mass(k), -np.inf)

    @cached_property
    def _whole(self) -> FiniteLaw | None:
        """Every value that has a mass in floats, if there are few: then look-ups are quickest."""
        try:
            return self._listed(_FLOAT_DEPTH, 4096) if self.fixed else None
        except TooCostlyError:
            return None

    def _each_once(self, function: Callable[[Array], Floats], k: Ints) -> Floats:
        if k.size > 256 and self.fixed and (span := int(k.max()) - int(k.min())) < k.size // 2:
            return np.asarray(function(np.arange(span + 1) + k.min())[k - k.min()])
        return function(k)

    def density(self, x: Array) -> Floats:
        k = self._inside(x, 0)
        mass = self._whole.density if self._whole else lambda k: np.exp(self.log_mass(k))
        return np.where(k == x, self._each_once(mass, k), 0.0)

    def cdf(self, x: Array) -> Floats:
        low, high = self.support()
        tail = self._whole.cdf if self._whole else self.lower_tail
        inner = self._each_once(tail, self._inside(x, 1))
        return np.where(x < low, 0.0, np.where(x >= high, 1.0, inner))

    def sf(self, x: Array) -> Floats:
        low, high = self.support()
        tail = self._whole.sf if self._whole else self.upper_tail
        inner = self._each_once(tail, self._inside(x, 1))
        return np.where(x < low, 1.0, np.where(x >= high, 0.0, inner))

    def _bisect(self, q: Floats, first: float, last: float) -> Ints:
        low, high, _ = np.broadcast_arrays(first, last, q)
        return least_integer(lambda k: self.cdf(k) >= q, low, high)

    def quantile(self, q: Floats) -> Array:
        """The least k with cdf(k) >= q, by search on our own cdf."""
        low, high = self.support()
        top = _LARGEST if type(high) is float else high
        if not self.fixed:
            return self._bisect(q, low, top)
        if not q.size:
            return q
        if self._whole and 0 < q.min() <= q.max() < 1:
            values = self._whole.distinct[0]
            return values[self._whole.cdf(values).searchsorted(q)]
        inner = np.where(q < 1, q, 0.5)
        least, greatest = inner.min(), inner.max()
        mode = self.mode()
        reach = 64
        while True:
            first, last = max(low, min(mode - reach, top)), min(top, max(mode + reach, low))
            below, within = self.cdf(np.array([first - 1, last]))
            if (first == low or below < least) and (last == top or within >= greatest):
                break
            reach *= 8
        if last - first < 512 + 16 * inner.size:
            k = first + np.searchsorted(self.cdf(np.arange(first, last + 1)), inner)
        else:
            k = self._bisect(inner, first, last)
        return k if np.all(q < 1) else np.where(q < 1, k, high)

    def from_scores(self, z: Floats) -> Array:
        """The least k with a small enough tail: in strides that double, then by bisection."""
        if self._whole:
            return np.asarray(self._whole.from_scores(z))
        tail = np.maximum(scipy.special.ndtr(-np.abs(z)), _FAR)

        def is_enough(k: Array) -> Flags:
            return np.where(z > 0, self.sf(k) <= tail, self.cdf(k) >= tail)

        middle = self.mode() if self.fixed else self._rough_quantile(z)
        low = high = np.broadcast_to(self._inside(middle, 0), z.shape)
        for stride in 4 ** np.arange(31):
            is_high, is_low = is_enough(low - 1), ~is_enough(high)
            if not (is_high | is_low).any():
                break
            low, high = low - stride * is_high, high + stride * is_low
        return least_integer(is_enough, low, high)

    def _rough_quantile(self, z: Floats) -> Floats:
        mean, variance = self.mean_and_variance()
        return np.asarray(mean + np.sqrt(variance) * z + 0.5)

    def entropy(self) -> float:
        try:
            return self._listed(SAMPLER_DEPTH, _MAX_VALUES // 8).entropy()
        except TooCostlyError:
            _, m1, m2, m3 = map(as_fraction, self.moments(3, as_fraction))
            variance = m2 - m1**2
            skew_squared = (m3 - 3 * m1 * m2 + 2 * m1**3) ** 2 / variance**3
            if skew_squared > 1e-6:
                raise
            # Edgeworth's expansion; the next term is of the order of skewness**4.
            return 0.5 * math.log(math.tau * math.e * variance) - float(skew_squared) / 12

    def log_chance(self, low: Floats, high: Floats) -> Floats:
        first, last = np.ceil(low), np.floor(high)
        chance = np.where(first <= last, self.between(first - 1, last), 0)
        logs = np.log(np.maximum(chance, 0))
        first, last, _ = np.broadcast_arrays(first, last, chance)
        far = np.flatnonzero((chance < _FAR) & (first <= last))
        if len(far):
            logs[far] = self.at(far)._far_log_chance(first[far], last[far])
        return logs

    def _far_log_chance(self, first: Floats, last: Floats) -> Floats:
        """So far out, the masses fall fast from the end of the range that is nearer the peak."""
        in_upper_tail = self.cdf(first - 1) > 0.5
        k = np.where(in_upper_tail, first, last)
        step = np.where(in_upper_tail, 1, -1)
        total = term = self.log_density(k)
        for _ in range(_MOST_TERMS):
            if not np.any(term > total - 40):
                break
            k = k + step
            term = np.where((first <= k) & (k <= last), self.log_density(k), -np.inf)
            total = np.logaddexp(total, term)
        else:
            self.unknown("chance so far out")
        return total

    def point_within(self, low: Floats, high: Floats, u: Floats) -> Array:
        """The least k with few enough above it: first in strides that double, then by bisection."""
        wanted = self.log_chance(low, high) + np.log1p(-u)
        least = np.maximum(np.ceil(low), self.support()[0])
        most = np.full(len(u), np.inf)
        rows = np.arange(len(u))
        stride = 0.0
        while len(rows):
            k = np.minimum(least[rows] + stride, np.floor((least[rows] + most[rows]) / 2))
            enough = self.at(rows).log_chance(k + 1, high[rows]) <= wanted[rows]
            most[rows] = np.where(enough, k, most[rows])
            least[rows] = np.where(enough, least[rows], np.maximum(k + 1, np.nextafter(k, np.inf)))
            rows = rows[least[rows] < most[rows]]
            stride = 2 * stride + 1
        return most.astype(np.int64)

    def narrowed(self, low: float, high: float) -> tuple[int, float]:
        """The part of the support with low < k <= high."""
        first, last = self.support()
        first, last = max(first, low + 1), min(last, high)
        if first > min(last, _LARGEST):
            raise EvidenceError(f"the condition is impossible: {self!r} has no value in its range")
        return int(first), last if last == math.inf else int(last)

    def truncated(self, low: float, high: float) -> Law:
        return CountWindow(self, *self.narrowed(low, high))


class CountWindow(CountLaw):
    """A count given low <= X <= high. Ratios of masses serve however rare that is."""

    def __init__(self, base: CountLaw, low: int, high: float) -> None:
        self.base = base
        self.low = low
        self.high = high

    def __repr__(self) -> str:
        return f"{self.base!r} on [{self.low}, {self.high}]"

    def converted(self, number: Convert) -> "CountWindow":
        return CountWindow(self.base.converted(number), self.low, self.high)

    def support(self) -> tuple[int, float]:
        return self.low, self.high

    def mode(self) -> int:
        return int(min(max(self.base.mode(), self.low), self.high))

    def ratio(self, k: Array) -> Array:
        return self.base.ratio(k)

    @cached_property
    def mass(self) -> float:
        with np.errstate(all="ignore"):
            return float(self.base.between(self.low - 1, self.high).item())

    @property
    def _from_base(self) -> bool:
        """Whether to divide the base's probabilities, where a table would be long."""
        return self.tabulated is None and self.mass > _FAR

    def log_mass(self, k: Array) -> Floats:
        if self._from_base:
            return self.base.log_mass(k) - math.log(self.mass)
        return np.asarray(np.log(self._table.density(k)))

    def lower_tail(self, k: Array) -> Floats:
        if self._from_base:
            return self.base.between(self.low - 1, k) / self.mass
        return self._table.cdf(k)

    def upper_tail(self, k: Array) -> Floats:
        if self._from_base:
            return self.base.between(k, self.high) / self.mass
        return self._table.sf(k)

    def recipe(self, few: bool = False) -> Recipe | None:
        return self.tabulated

    def draw(self, draws: Draws) -> Array:
        if self.tabulated:
            return draws(self.tabulated)
        with np.errstate(all="ignore"):
            return self.quantile(draws(UNIT))
