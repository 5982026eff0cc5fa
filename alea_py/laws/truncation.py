"""What `truncate` makes: a law renormalised on a closed range, for each value of its parameters."""

import math
from contextlib import suppress
from fractions import Fraction

import numpy as np

from alea_py.arrays import Array, Flags, Floats, Ints, Numbers
from alea_py.core.lanes import Stream
from alea_py.core.uniform import UNIT
from alea_py.errors import EvidenceError, LimitError, NotExactError, ParameterError
from alea_py.laws.continuous import ContinuousLaw, TruncatedLaw
from alea_py.laws.counting import CountLaw, CountWindow
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Derived, Draws, Law, Masses, at_rows
from alea_py.laws.mixture import MixtureLaw
from alea_py.laws.moments import RawMoments
from alea_py.laws.numbers import Convert, as_decimal
from alea_py.laws.rules import Rule
from alea_py.laws.truncated_moments import of_counts, of_density
from alea_py.values.columns import Argument, Column, assemble, check_numbers, is_numeric, pick

BOUND = Rule("a number", -math.inf, math.inf)

_ROUNDS = 6  # of rejection, before the draws that are left are found by inversion
_MOST_ROUNDS = 10_000  # for a law that cannot be inverted
_WORTH_REJECTING = 0.3  # the least mass, where it is known beforehand


def _code(base: str, low: str, high: str) -> str:
    if high == "inf":
        return f"{base}.truncate({'' if low == '-inf' else low})"
    return f"{base}.truncate(high={high})" if low == "-inf" else f"{base}.truncate({low}, {high})"


def _text(base: Law, low: object, high: object) -> str:
    return _code(repr(base), *(str(bound).removesuffix(".0") for bound in (low, high)))


def _no_mass(what: str) -> ParameterError:
    return ParameterError(f"truncate: {what} has no mass from low to high")


class Truncation(Derived, Law):
    """For any law. The bounds, like the law's parameters, may have one entry for each draw."""

    base: Law
    tight_support = False

    def __init__(self, base: Law, low: Numbers, high: Numbers) -> None:
        super().__init__(base)
        self.low = low
        self.high = high

    @property
    def name(self) -> str:
        return f"a truncation of {self.base.name}"

    def __repr__(self) -> str:
        return _text(self.base, self.low, self.high)

    @property
    def fixed(self) -> bool:
        return self.base.fixed and not np.ndim(self.low) and not np.ndim(self.high)

    def support(self) -> tuple[float, float]:
        first, last = self.base.support()
        return max(first, float(np.min(self.low))), min(last, float(np.max(self.high)))

    def at(self, rows: Ints) -> "Truncation":
        return Truncation(self.base.at(rows), at_rows(self.low, rows), at_rows(self.high, rows))

    def _outside(self, values: Column) -> Flags:
        numbers = check_numbers(values, "truncate")
        if numbers.dtype == object and Fraction in map(type, numbers.tolist()):
            numbers = numbers.astype(float)  # as a bound that is a Fraction has become
        below = np.asarray(numbers < self.low, bool)
        is_open = not np.ndim(self.high) and self.high == math.inf
        return below if is_open else below | np.asarray(numbers > self.high, bool)

    def draw(self, draws: Draws) -> Column:
        values = self.base.draw(draws.inner(0))
        pending = np.flatnonzero(self._outside(values))
        for attempt in range(1, _MOST_ROUNDS):
            if not len(pending):
                return values
            law, stream = self.at(pending), draws.inner(attempt, pending)
            if attempt == _ROUNDS and (inverted := law._inverted(stream)) is not None:
                return _overwritten(values, pending, inverted)
            candidates = law.base.draw_towards(stream, law.low, law.high)
            values = _overwritten(values, pending, candidates)
            pending = pending[np.flatnonzero(law._outside(candidates))]
            is_hopeless = len(pending) == len(values) and attempt * len(values) > 100 * _MOST_ROUNDS
            if is_hopeless and attempt > _ROUNDS:
                break
        raise LimitError(
            f"truncate: {self.base.name} falls from low to high too rarely to be drawn"
        )

    def _inverted(self, draws: Stream) -> Column | None:
        try:
            return self.from_uniforms(draws(UNIT))
        except NotExactError:
            return None

    def from_uniforms(self, u: Floats) -> Column:
        return self.point_within(np.full(len(u), -np.inf), np.full(len(u), np.inf), u)

    def point_within(self, low: Floats, high: Floats, u: Floats) -> Column:
        low, high = np.maximum(low, self.low), np.minimum(high, self.high)
        with np.errstate(all="ignore"):
            if isinstance(self.base, ContinuousLaw):  # it gives NaN where it has no mass
                if not np.isnan(points := self.base.point_within(low, high, u)).any():
                    return points
            elif isinstance(self.base, MixtureLaw):  # a check would double its cost, and it raises
                with suppress(EvidenceError):
                    return self.base.point_within(low, high, u)
            elif np.all(self.base.log_chance(low, high) > -np.inf):
                return self.base.point_within(low, high, u)
        raise _no_mass(f"for some values of its parameters, {self.base.name}")

    def _renormalised(self, logs: Numbers, count: int = 1) -> Floats:
        log_mass = self.base.log_chance(np.atleast_1d(self.low), np.atleast_1d(self.high))
        return np.where(log_mass > -np.inf, logs - count * log_mass, -np.inf)

    def log_chance(self, low: Floats, high: Floats) -> Floats:
        inner = self.base.log_chance(np.maximum(low, self.low), np.minimum(high, self.high))
        return self._renormalised(inner)

    def cdf(self, x: Floats) -> Floats:
        return np.exp(np.minimum(self.log_chance(np.full(len(x), -np.inf), x), 0))

    def sf(self, x: Floats) -> Floats:
        above = x if self.continuous else np.nextafter(x, np.inf)
        return np.exp(np.minimum(self.log_chance(above, np.full(len(x), np.inf)), 0))

    def quantile(self, q: Floats) -> Array:
        if not self.continuous:  # a level at a step of the cdf needs exact sums
            self.unknown("quantile")
        return np.asarray(self.from_uniforms(q))

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        if isinstance(self.base, CountLaw):
            return of_counts(self.base, self.low, self.high)
        if isinstance(self.base, ContinuousLaw):
            return of_density(self.base, self.low, self.high)
        return super().mean_and_variance()

    def log_density(self, x: Floats) -> Floats:
        inside = (x >= self.low) & (x <= self.high)
        return self._renormalised(np.where(inside, self.base.log_density(x), -np.inf))

    def log_likelihood(self, data: Array) -> Numbers:
        inside = (data.min() >= self.low) & (data.max() <= self.high)
        logs = np.where(inside, self.base.log_likelihood(data), -np.inf)
        # With fixed parameters the normaliser changes nothing, and a user's law may lack it.
        return logs if self.fixed else self._renormalised(logs, len(data))

    def masses(self, depth: float, dtype: type, limit: int) -> Masses:
        values, weights, cut = self.base.masses(depth, dtype, limit)
        rows = np.flatnonzero(~self._outside(values))
        if cut and not weights[rows].sum() > weights.sum() * np.exp(dtype(45 - depth)):
            self.unknown("table so far out")
        if not len(rows):
            raise _no_mass(repr(self.base))
        return Masses(pick(values, rows), weights[rows], cut)


def _overwritten(values: Column, rows: Ints, new: Column) -> Column:
    if is_numeric(values) and is_numeric(new) and values.dtype == new.dtype:
        values[rows] = new
        return values
    others = np.setdiff1d(np.arange(len(values)), rows, assume_unique=True)
    return assemble([(others, pick(values, others)), (rows, new)], len(values))


# With fixed parameters, these two have the closed forms of a law under a condition.
class _ContinuousTruncation(TruncatedLaw):
    def __repr__(self) -> str:
        return _text(self.base, self.low, self.high)

    def moments(self, order: int, number: Convert) -> RawMoments:
        try:
            return super().moments(order, number)
        except NotExactError:  # as where a moment nearly diverges
            if order > 2 or number is not as_decimal:
                raise
        mean, variance = (number(own.item()) for own in of_density(self.base, self.low, self.high))
        moments: RawMoments = [number(1), mean, variance + mean * mean]
        return moments[: order + 1]

    def draw(self, draws: Draws) -> Array:
        if math.exp(self.log_mass) < _WORTH_REJECTING:
            return super().draw(draws)
        return np.asarray(Truncation(self.base, self.low, self.high).draw(draws))


class _CountTruncation(CountWindow):
    def __repr__(self) -> str:
        return _text(self.base, self.low, self.high)

    def draw(self, draws: Draws) -> Array:
        if self.tabulated or self.mass < _WORTH_REJECTING:
            return super().draw(draws)
        return np.asarray(Truncation(self.base, self.low, self.high).draw(draws))


def _fixed_truncation(base: Law, low: float, high: float) -> Law:
    if isinstance(base, ContinuousLaw):
        narrow = base.truncated(low, high)
        return _ContinuousTruncation(base, narrow.low, narrow.high)
    if isinstance(base, CountLaw):
        first = math.ceil(low) if math.isfinite(low) else low
        last = math.floor(high) if math.isfinite(high) else high
        window = base.truncated(first - 1, last)
        if not isinstance(window, CountWindow):
            return window
        return _CountTruncation(base, window.low, window.high)
    law = Truncation(base, low, high)
    if isinstance(base, FiniteLaw):
        rows = np.flatnonzero(~law._outside(base.values))
        if not len(rows):
            raise _no_mass(repr(base))
        return type(base)(pick(base.values, rows), None if base.equal else base.weights[rows])
    return law


class TruncatedFamily(Derived):
    """Its parameters are the two bounds, then those of `base`."""

    def __repr__(self) -> str:
        return f"{self.base!r}.truncate(…)"

    def likelihood_cost(self, data: Array) -> int:
        return self.base.likelihood_cost(data) + 20

    def code(self, arguments: list[str]) -> str:
        return _code(self.base.code(arguments[2:]), *arguments[:2])

    def law(self, *parameters: Argument) -> Law:
        low = _checked_bound(parameters[0], "low")
        high = _checked_bound(parameters[1], "high")
        if np.any(np.greater(low, high)):
            raise ParameterError("truncate: low must be at most high")
        base = self.base.law(*parameters[2:])
        if base.certain is not None and np.all((low <= base.certain) & (base.certain <= high)):
            return base
        if isinstance(low, np.ndarray) or isinstance(high, np.ndarray) or not base.fixed:
            return Truncation(base, low, high)
        try:
            return _fixed_truncation(base, low, high)
        except EvidenceError:
            raise _no_mass(repr(base)) from None


def _checked_bound(bound: Argument, name: str) -> Numbers:
    if type(bound) is int:
        return bound  # a float might round it
    if isinstance(bound, np.ndarray):
        return BOUND.column(bound, "truncate", name)
    return BOUND.number(bound, "truncate", name)
