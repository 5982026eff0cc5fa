"""Laws with a density, and the laws made from them by scaling or truncation."""

import math
from functools import cached_property

import numpy as np
import scipy

from alea_py.arrays import Array, Flags, Floats, Numbers
from alea_py.core.uniform import UNIT
from alea_py.errors import EvidenceError
from alea_py.laws.law import Draws, Law
from alea_py.laws.moments import RawMoments, moments_of_points
from alea_py.laws.numbers import Convert, as_decimal

_FAR = 1e-280  # below this a tail is worked out in logarithms
_MIDDLE = 736  # the median's place among the points of a quadrature


class ContinuousLaw(Law):
    continuous = has_formulas = True
    spread = ""  # the name of a parameter that makes it a constant by being 0
    is_flat = False  # its density is the same all over its support
    # Rejection beats the quantile function on an interval that is at least this likely.
    rejection_floor = 0.2

    @property
    def has_slow_quantile(self) -> bool:
        return getattr(self, "base", self).rejection_floor < ContinuousLaw.rejection_floor

    def kinks(self) -> list[float]:
        """The points inside its support at which its density is not smooth."""
        return []

    def has_no_spread(self) -> Flags | bool:
        """Where its parameters make it a constant, which its sampler must still give."""
        return bool(self.spread) and getattr(self, self.spread) == 0

    def upper_quantile(self, s: Floats) -> Floats:
        """The x with sf(x) = s."""
        self.unknown("quantile")

    def from_scores(self, z: Floats) -> Floats:
        tail = np.maximum(scipy.special.ndtr(-np.abs(z)), _FAR)
        is_upper = z > 0
        if not self.fixed:  # a quantile at 0 is found at once, and the others may be slow
            upper, lower = self.upper_quantile(tail * is_upper), self.quantile(tail * ~is_upper)
            return np.where(is_upper, upper, lower)
        x = np.empty(z.shape)
        x[is_upper] = self.upper_quantile(tail[is_upper])
        x[~is_upper] = self.quantile(tail[~is_upper])
        return x

    def truncated(self, low: float, high: float) -> "TruncatedLaw":
        first, last = self.support()
        law = TruncatedLaw(self, max(low, first), min(high, last))
        if not law.low < law.high or not law.log_mass > -np.inf:
            raise EvidenceError(f"the condition is impossible: {self!r} has no mass in its range")
        return law

    def log_tail(self, x: Floats, upper: bool) -> Floats:
        """ln sf(x) or ln cdf(x), also where those underflow."""
        tail = self.sf(x) if upper else self.cdf(x)
        result = np.log(tail)
        first, last = self.support()
        x, first_each, last_each, _ = np.broadcast_arrays(x, first, last, tail)
        far = np.flatnonzero((tail < _FAR) & (x > first_each) & (x < last_each))
        if len(far):
            logs = self.at(far)._far_log_tail(x[far], upper)
            result[far] = np.where(np.isnan(logs), result[far], logs)
        return result

    def _far_log_tail(self, x: Floats, upper: bool) -> Floats:
        """So far out, the density is near enough exponential for Gauss-Laguerre quadrature."""
        t, weights = np.polynomial.laguerre.laggauss(12)
        first, last = self.support()
        here = self.log_density(x)
        room = np.minimum(np.abs(x - self.quantile(np.array(0.5))), np.minimum(x - first, last - x))
        step = (1e-7 if upper else -1e-7) * room
        reach = step / (here - self.log_density(x + step))
        falls = self.log_density(x + reach * t[:, None]) - here + t[:, None]
        return np.asarray(here + np.log(np.abs(reach) * (weights[:, None] * np.exp(falls)).sum(0)))

    def tail_point(self, log_tail: Floats, upper: bool) -> Floats:
        """The inverse of `log_tail`."""
        tail = np.maximum(np.exp(log_tail), _FAR)
        x = np.array(self.upper_quantile(tail) if upper else self.quantile(tail), float)
        end = np.broadcast_to(self.support()[upper], x.shape)
        x = np.where(log_tail == -np.inf, end, x)
        rows = np.flatnonzero((tail == _FAR) & (x != end))
        for _ in range(100):  # Newton's method, on each point until it stops moving
            if not len(rows):
                break
            law = self.at(rows)
            here = law.log_tail(x[rows], upper)
            step = (here - log_tail[rows]) * np.exp(here - law.log_density(x[rows]))
            step = np.where(np.isfinite(step), step if upper else -step, 0)
            # Towards a finite end, step in the logarithm of the distance, to stay inside.
            distance = end[rows] - x[rows]
            step = np.where(np.isfinite(distance), distance * -np.expm1(-step / distance), step)
            x[rows] += np.nan_to_num(step)
            rows = rows[np.abs(step) > 1e-13 * np.abs(x[rows])]
        return x

    def log_chance(self, low: Floats, high: Floats) -> Floats:
        chance = self.between(low, high)
        logs = np.log(np.maximum(chance, 0))
        low, high, _ = np.broadcast_arrays(low, high, chance)
        far = np.flatnonzero((chance < _FAR) & (low < high))
        if len(far):
            law, a, b = self.at(far), low[far], high[far]
            upper = law.cdf(a) > 0.5
            near = np.where(upper, law.log_tail(a, True), law.log_tail(b, False))
            beyond = np.where(upper, law.log_tail(b, True), law.log_tail(a, False))
            logs[far] = np.where(beyond < near, near + np.log(-np.expm1(beyond - near)), logs[far])
        return logs

    def point_within(self, low: Floats, high: Floats, u: Floats) -> Floats:
        x = np.full(len(u), np.nan)
        below = self.cdf(low)
        for upper in (False, True):
            rows = np.flatnonzero((below > 0.5) == upper)
            law, a, b = self.at(rows), low[rows], high[rows]
            start, end = (law.sf(b), law.sf(a)) if upper else (below[rows], law.cdf(b))
            level = start + (end - start) * (1 - u[rows] if upper else u[rows])
            points = law.upper_quantile(level) if upper else law.quantile(level)
            is_sound = (end - start > _FAR) & (level < 1 - 1e-9)
            x[rows] = np.where(is_sound, np.clip(points, a, b), np.nan)
        rest = np.flatnonzero(np.isnan(x))
        if len(rest):
            law, a, b = self.at(rest), low[rest], high[rest]
            points = law.point_between(a, b, u[rest], 1 - u[rest])
            x[rest] = np.where(law.log_chance(a, b) > -np.inf, points, np.nan)
        return x

    def point_between(self, low: Floats, high: Floats, below: Floats, above: Floats) -> Floats:
        """The point that parts the mass from low to high into these two shares."""
        log_mass = self.log_chance(low, high)
        log_below = np.logaddexp(self.log_tail(low, upper=False), log_mass + np.log(below))
        log_above = np.logaddexp(self.log_tail(high, upper=True), log_mass + np.log(above))
        x = np.empty(np.shape(below))
        for upper, logs in ((True, log_above), (False, log_below)):
            rows = np.flatnonzero((log_above < log_below) == upper)
            x[rows] = self.at(rows).tail_point(logs[rows], upper)
        x = np.where(above == 0, high, x.clip(low, high))
        return np.where(below == 0, low, x)


class Placed(ContinuousLaw):
    """loc + scale·X, where X has the `standard` law."""

    loc: float  # parameters, unless `placement` works them out
    scale: float
    is_mirrored = False  # the scale is negative

    @property
    def standard(self) -> ContinuousLaw:
        raise NotImplementedError

    def placement(self) -> tuple[float, float]:
        return self.loc, self.scale

    def _is_standard(self) -> bool:
        loc, scale = self.placement()
        return isinstance(loc, float) and isinstance(scale, float) and (loc, scale) == (0, 1)

    def _placed(self, z: Floats) -> Floats:
        loc, scale = self.placement()
        return z if self._is_standard() else loc + scale * z

    def _standardised(self, x: Floats) -> Floats:
        loc, scale = self.placement()
        return (x - loc) / scale

    def support(self) -> tuple[float, float]:
        loc, scale = self.placement()
        low, high = self.standard.support()
        if self.is_mirrored:
            return loc + scale * high, loc + scale * low
        low, high = (end if math.isinf(end) else loc + scale * end for end in (low, high))
        return low, high

    def log_density(self, x: Floats) -> Floats:
        _, scale = self.placement()
        return np.asarray(self.standard.log_density(self._standardised(x)) - np.log(abs(scale)))

    def cdf(self, x: Floats) -> Floats:
        tail = self.standard.sf if self.is_mirrored else self.standard.cdf
        return tail(self._standardised(x))

    def sf(self, x: Floats) -> Floats:
        tail = self.standard.cdf if self.is_mirrored else self.standard.sf
        return tail(self._standardised(x))

    def quantile(self, q: Floats) -> Floats:
        inverse = self.standard.upper_quantile if self.is_mirrored else self.standard.quantile
        return self._placed(inverse(q))

    def upper_quantile(self, s: Floats) -> Floats:
        inverse = self.standard.quantile if self.is_mirrored else self.standard.upper_quantile
        return self._placed(inverse(s))

    def entropy(self) -> float:
        return self.standard.entropy() + math.log(abs(self.placement()[1]))


class AffineLaw(Placed):
    """Of any law, with a fixed scale of either sign."""

    def __init__(self, base: ContinuousLaw, scale: float, shift: float) -> None:
        self.base = base
        self.scale = scale
        self.loc = shift
        self.is_mirrored = scale < 0

    @property
    def standard(self) -> ContinuousLaw:
        return self.base

    def kinks(self) -> list[float]:
        return [self.loc + self.scale * x for x in self.base.kinks()]


class TruncatedLaw(ContinuousLaw):
    """A continuous law given low < X < high."""

    def __init__(self, base: ContinuousLaw, low: float, high: float) -> None:
        self.base = base
        self.low = float(low)
        self.high = float(high)
        self.python = base.python
        self._ends = first, last = np.array([self.low]), np.array([self.high])
        with np.errstate(all="ignore"):
            self._log_below = base.log_tail(first, upper=False).item()
            self._log_above = base.log_tail(last, upper=True).item()
            self.log_mass: float = base.log_chance(first, last).item()

    def __repr__(self) -> str:
        return f"{self.base!r} on ({self.low}, {self.high})"

    def support(self) -> tuple[float, float]:
        return self.low, self.high

    def kinks(self) -> list[float]:
        return self.base.kinks()

    def _share(self, a: Numbers, b: Numbers) -> Floats:
        a, b = np.broadcast_arrays(np.clip(a, *self._ends), np.clip(b, *self._ends))
        logs = self.base.log_chance(a.ravel(), b.ravel()).reshape(a.shape)
        return np.minimum(np.exp(logs - self.log_mass), 1.0)

    def cdf(self, x: Floats) -> Floats:
        return self._share(self.low, x)

    def sf(self, x: Floats) -> Floats:
        return self._share(x, self.high)

    def log_density(self, x: Floats) -> Floats:
        inside = (x >= self.low) & (x <= self.high)
        return np.where(inside, self.base.log_density(x) - self.log_mass, -np.inf)

    def _point(self, below: Floats, above: Floats) -> Floats:
        points = self.base.point_between(*self._ends, np.ravel(below), np.ravel(above))
        return points.reshape(np.shape(below) or 1)

    def quantile(self, q: Floats) -> Floats:
        return self._point(q, 1 - q)

    def upper_quantile(self, s: Floats) -> Floats:
        return self._point(1 - s, s)

    def draw(self, draws: Draws) -> Floats:
        u, mass = draws(UNIT), math.exp(self.log_mass)
        with np.errstate(all="ignore"):
            if mass < _FAR:
                return self.quantile(u)
            if self._log_above < self._log_below:
                x = self.base.upper_quantile(math.exp(self._log_above) + mass * (1 - u))
            else:
                x = self.base.quantile(math.exp(self._log_below) + mass * u)
        inner = math.nextafter(self.low, math.inf), math.nextafter(self.high, -math.inf)
        return np.minimum(np.maximum(x, inner[0]), inner[1])

    @cached_property
    def _grid(self) -> tuple[Floats, Floats]:
        """Points and weights of tanh-sinh quadrature over the quantiles.

        The error estimate of SciPy's `tanhsinh` is far too small where a density has a kink.
        """
        t = np.arange(-_MIDDLE, _MIDDLE + 1) / 128
        with np.errstate(all="ignore"):
            below = 1 / (1 + np.exp(-np.pi * np.sinh(t)))
            above = 1 / (1 + np.exp(np.pi * np.sinh(t)))
            x = self._point(below, above)
        finite = np.isfinite(x)
        return np.where(finite, x, x[_MIDDLE]), np.cosh(t) * below * above * finite

    def _check_converged(self, values: Array, scale: float) -> None:
        terms = values * self._grid[1]
        between_halves = abs(terms[::2].sum() - terms[1::2].sum())
        gap = between_halves + abs(terms[:8]).sum() + abs(terms[-8:]).sum()
        if not gap <= 1e-9 * scale * self._grid[1].sum():
            self.unknown("integral")

    def moments(self, order: int, number: Convert) -> RawMoments:
        if number is not as_decimal:
            self.unknown("rational moments")
        x, weights = self._grid
        finite = order
        if math.isinf(self.low) or math.isinf(self.high):
            finite = min(self.finite_moments(order, upper) for upper in (False, True))
        with np.errstate(all="ignore"):
            moments = moments_of_points(x, weights, finite, number)
            if finite:
                power = (x.astype(np.longdouble) - x[_MIDDLE]) ** finite
                self._check_converged(power, np.average(np.abs(power), weights=weights))
        return moments + [number(self.infinite_moment(k)) for k in range(finite + 1, order + 1)]

    def entropy(self) -> float:
        x, weights = self._grid
        logs = np.nan_to_num(self.log_density(x), posinf=0, neginf=0)
        self._check_converged(logs, 1.0)
        return -float(np.average(logs, weights=weights))
