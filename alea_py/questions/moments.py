"""Questions about moments: means, variances, correlations and the like."""

import itertools
import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from typing import TypeAlias, cast

import numpy as np
from attrs import frozen

from alea_py.arrays import Floats, Numbers
from alea_py.errors import NotExactError
from alea_py.exact import arrays
from alea_py.exact.moments import MOST_DIGITS, MomentSolver
from alea_py.exact.solver import Solver
from alea_py.graph.nodes import Node
from alea_py.laws.moments import product
from alea_py.laws.numbers import Number, as_decimal
from alea_py.quadrature.integrator import Integrator
from alea_py.quadrature.moments import IntegratedMoments
from alea_py.questions.question import ALL_ALIKE, Question, Result
from alea_py.runtime.moments import Entries, Moments, PowerSums

MomentTable: TypeAlias = Sequence[Sequence[Number]]  # m[a][b] = E[X**a Y**b]

_COMPLEX_STEP = 1e-100
_ENOUGH_CARRIERS = 10  # draws that carry the variance


def _precision(digits: int) -> AbstractContextManager[Context]:
    """Decimal arithmetic in which, as in floats, a moment may be infinite or NaN."""
    return localcontext(Context(digits, Emin=-(10**8), Emax=10**8, traps=[]))


def _root(x: Number) -> Number:
    if isinstance(x, Decimal):
        return x.sqrt()
    if not isinstance(x, Fraction):
        root: Number = np.sqrt(np.asarray(x))[()]
        return root
    guess = Fraction(math.isqrt(x.numerator), math.isqrt(x.denominator))
    return guess if guess**2 == x else math.sqrt(x)


def _ratio(a: Number, b: Number) -> Number:
    return a / b if isinstance(b, np.ndarray) or b else math.nan


def _over_root(a: Number, b: Number) -> Number:
    if isinstance(a, Fraction) and b:  # b itself may be beyond the range of a float
        return _root(a * a / b) * (-1 if a < 0 else 1)
    return _ratio(a, _root(b))


def _central(m: MomentTable, k: int) -> Number:
    terms = [math.comb(k, j) * m[j][0] * product([-m[1][0]] * (k - j)) for j in range(k + 1)]
    is_infinite = isinstance(m[k][0], Decimal | float) and m[k][0] == math.inf
    if is_infinite and k == 2 and m[1][0] in (math.inf, -math.inf):
        return m[k][0]
    if is_infinite and k > 2:  # it outweighs a lower moment that does not exist
        terms = [term for term in terms if term == term]
    return sum(terms)


def _mean(m: MomentTable) -> Number:
    return m[1][0]


def _variance(m: MomentTable) -> Number:
    return _central(m, 2)


def _skewness(m: MomentTable) -> Number:
    return _over_root(_central(m, 3), _variance(m) ** 3)


def _kurtosis(m: MomentTable) -> Number:
    return _ratio(_central(m, 4), _variance(m) ** 2) - 3


def _covariance(m: MomentTable) -> Number:
    return m[1][1] - m[1][0] * m[0][1]


def _correlation(m: MomentTable) -> Number:
    xx, yy = _variance(m), m[0][2] - m[0][1] ** 2
    if isinstance(xx, Fraction | Decimal):
        return _over_root(_covariance(m), xx * yy)
    # In floats, the product of two variances may overflow or vanish.
    return _ratio(_covariance(m), xx) * _ratio(_root(xx), _root(yy))


@frozen
class Statistic(Question[Moments]):
    """A function of the moments up to `order` of X**power, or of X and Y."""

    name: str
    order: int
    formula: Callable[[MomentTable], Number]
    degrees: tuple[int, int] = (0, 0)  # how it scales with X and with Y
    arity: int = 1
    power: int = 1
    probability: bool = False

    @np.errstate(all="ignore")
    def on_arrays(self, nodes: Sequence[Node]) -> Result:
        if self.order > 2 or self.power > 1:
            raise NotExactError("no formula on arrays is known")
        if self.order == 1:
            return Result(arrays.mean(nodes[0]))
        x, y = arrays.linear(nodes[0]), arrays.linear(nodes[-1])
        xx = xy = yy = arrays.variance(nodes[0], x)
        if len(nodes) > 1:
            xy, yy = arrays.covariance(nodes[0], x, y), arrays.variance(nodes[0], y)
        zero = np.zeros_like(xx)
        return Result(self.formula([[zero + 1, zero, yy], [zero, xy], [xx]]))

    @np.errstate(all="ignore")
    def of_all_pairs(self, first: Node, second: Node) -> Result:
        """As `on_arrays`, for each element of one vector with each of another."""
        x, y = arrays.linear(first), arrays.linear(second)
        xx, yy = arrays.variance(first, x), arrays.variance(second, y)
        xy = arrays.covariance_matrix(x, y, (len(xx), len(yy)))
        return Result(self.formula([[1, 0, yy], [0, xy], [xx[:, None]]]))

    def exact(self, solver: Solver, nodes: Sequence[Node]) -> Result:
        return self._from(MomentSolver(solver), nodes)

    def integrated(self, integrator: Integrator, nodes: Sequence[Node]) -> Result:
        moments = IntegratedMoments(integrator)
        value, error = moments.bounded(lambda own: float(np.asarray(self._from(own, nodes).value)))
        return Result(min(max(value, 0), 1) if self.probability else value, error)

    def _from(self, moments: MomentSolver, nodes: Sequence[Node]) -> Result:
        if self.arity == 2:
            with _precision(60):
                xx, xy, yy = moments.covariances(*nodes)
                return Result(self.formula([[1, 0, yy], [0, xy], [xx]]))
        if self.order == 1:
            with _precision(50 + 10 * self.power):
                return Result(moments.moments(nodes[0], self.power)[-1])
        # Raw moments cancel in central ones. Sixty digits nearly always cover that.
        for digits in (60, MOST_DIGITS):
            with _precision(digits):
                m = [[moment] for moment in moments.moments(nodes[0], self.order)]
                if moments.solver.rational:
                    return Result(self.formula(m))
                if not self._lost_in_rounding(m, digits):
                    value = self.formula(m)
                    return Result(0.0 if self.order > 2 and abs(float(value)) < 1e-25 else value)
        return Result(0.0 if self.order == 2 else math.nan)  # the variable is constant

    def _lost_in_rounding(self, m: MomentTable, digits: int) -> bool:
        noise = as_decimal(m[2][0]).scaleb(-(digits - 30) * 2 // self.order)
        variance = as_decimal(_variance(m))
        if variance < -noise:
            raise NotExactError("the moments that this law reports give a negative variance")
        return noise.is_finite() and bool(noise) and variance < noise

    def summariser(self) -> PowerSums:
        # The standard error needs twice the order, and the check on tails needs four.
        return PowerSums(self.name, max(4, 2 * self.order), self.power)

    @np.errstate(all="ignore")
    def estimate(self, summary: Moments, independent: bool) -> Result:
        n = summary.effective
        ((centre, scale), (_, other_scale)), sums = summary.entries()
        is_flat = (scale == 0) | (other_scale == 0) if self.arity == 2 else scale == 0
        flat_count = np.count_nonzero(is_flat)
        if flat_count == len(summary.sums) or n <= 1:
            return self._without_spread(centre, n)
        total = sums[0][0][0]
        m = [[own / total for own in row] for row in sums[0][: self.order + 1]]
        value = cast(Numbers, self.formula(m))
        variance = self._delta_variance(m, sums[-1]) / total**2
        bessel = n / (n - 1)
        if self.order > 1:
            # The next term of the expansion, which is all there is for a fair coin.
            variance += (2 if self.degrees[0] else 8) * np.square(value / n)
            if independent:
                value = value * bessel ** (sum(self.degrees) / 2)
        unit = math.prod([scale] * self.degrees[0] + [other_scale] * self.degrees[1])
        value = value * unit + (centre if self.order == 1 else 0)
        stderr = (variance * bessel) ** 0.5 * unit
        is_trusted = sums[0][2][0] ** 2 > _ENOUGH_CARRIERS * sums[-1][4][0]
        if not flat_count:
            return Result(value, stderr, self.probability, "", is_trusted)
        flat = self._without_spread(centre, n)
        value = np.where(is_flat, np.asarray(flat.value), value)
        stderr = np.where(is_flat, flat.stderr, stderr)
        is_trusted = np.where(is_flat, False, is_trusted)
        return flat._replace(value=value, stderr=stderr, trusted=is_trusted)

    def _without_spread(self, centre: Numbers, n: float) -> Result:
        ones = np.ones_like(centre)[()]
        if self.probability:
            return Result(centre, ones / n, probability=True, trusted=False)
        value = centre
        if self.order > 1:
            value = ones * (0.0 if self.degrees[0] else math.nan)
        return Result(value, ones * math.inf, caveat=ALL_ALIKE, trusted=False)

    def _delta_variance(self, m: Entries, squares: Entries) -> Numbers:
        """The sum of squares of the formula's linear part, whose slopes come from complex steps."""
        if self.order == 1:
            mean = m[1][0]
            spread = squares[2][0] - mean * (2 * squares[1][0] - mean * squares[0][0])
            return cast(Numbers, abs(spread))  # rounding may leave it below 0
        powers = [(a, b) for b in range(len(m[0])) for a in range(self.order + 1 - b)]
        slopes: dict[tuple[int, int], Numbers] = {}
        for a, b in powers[1:]:
            nudged: list[list[Number]] = [list(row) for row in m]
            nudged[a][b] = cast(Number, m[a][b] + _COMPLEX_STEP * 1j)
            slopes[a, b] = cast(complex, self.formula(nudged)).imag / _COMPLEX_STEP
        # The sum of the weights varies too.
        slopes[0, 0] = -sum(slope * m[a][b] for (a, b), slope in slopes.items())
        pairs = itertools.product(slopes.items(), repeat=2)
        spread = sum(s * t * squares[a + c][b + d] for ((a, b), s), ((c, d), t) in pairs)
        return np.asarray(np.fmax(0, spread))

    @property
    def tail_order(self) -> int:
        return 0 if self.probability else self.order * self.power

    def events(self, node: Node) -> list[Node]:
        return [node] if self.probability else []

    def tail_index_needed(self, summary: Moments) -> Floats | None:
        if not self.tail_order:
            return None
        sums = summary.entries()[1][0]
        kurtosis = max(10, math.sqrt(summary.effective) / 4 if self.order == 1 else 0)
        is_suspect = sums[4][0] * sums[0][0] > kurtosis * sums[2][0] ** 2
        if self.arity == 2:
            is_suspect |= sums[0][4] * sums[0][0] > kurtosis * sums[0][2] ** 2
        if not np.count_nonzero(is_suspect):
            return None
        # With a tail index near 2·order the bar is only somewhat short; well below, it is void.
        needed = 2 * self.power if self.order == 1 or self.arity == 2 else 1.5 * self.order
        return np.atleast_1d(is_suspect * float(needed))


MEAN = Statistic("mean", 1, _mean, (1, 0))
PROBABILITY = Statistic("prob", 1, _mean, (1, 0), probability=True)
VARIANCE = Statistic("variance", 2, _variance, (2, 0))
STDDEV = Statistic("stddev", 2, lambda m: _root(_variance(m)), (1, 0))
SKEWNESS = Statistic("skewness", 3, _skewness)
KURTOSIS = Statistic("kurtosis", 4, _kurtosis)
COVARIANCE = Statistic("covariance", 2, _covariance, (1, 1), arity=2)
CORRELATION = Statistic("correlation", 2, _correlation, arity=2)


def raw_moment(k: int) -> Statistic:
    return Statistic("moment", 1, _mean, (1, 0), power=k)
