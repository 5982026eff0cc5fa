"""The budget and the arithmetic of one exact computation."""

import math
from collections.abc import Callable, Hashable
from fractions import Fraction
from typing import NamedTuple, TypeVar

import numpy as np

from alea_py.arrays import Array
from alea_py.errors import TooCostlyError
from alea_py.values.arithmetic import is_float
from alea_py.values.columns import Column, is_numeric, magnitude
from alea_py.values.grouping import total_by

T = TypeVar("T")

# Costs are counts, so that a choice repeats. One unit is very roughly a nanosecond of work.
QUICK_BUDGET, LONG_RUN_BUDGET = 5e7, 5e8
STEP, CALL, MERGE, COPY = 12_000, 400, 12, 2
# Each node of the model brings this much more, so that long chains of small steps stay exact.
ALLOWANCE = 5 * STEP
_PER_BODY, _MOST_BODIES = 25 * STEP, 2048
MAX_ROWS = 2**25
_PER_FREQUENCY = 60
_PER_WEIGHT: dict[type, int] = {np.float64: 1, np.longdouble: 2, object: 40}


class Outcomes(NamedTuple):
    values: Column
    weights: Array  # relative ones


class Budget:
    def __init__(self, units: float, most_calls: float = math.inf) -> None:
        self.left = units
        self.most_calls = most_calls  # of any one function of the user's
        self._bodies: set[object] = set()
        self.met_a_tail = False  # cutting tails sooner might cost less

    def allow_for(self, body: object) -> None:
        """Sampling too would have to build and plan each body of a bind."""
        if body not in self._bodies and len(self._bodies) < _MOST_BODIES:
            self._bodies.add(body)
            self.left += _PER_BODY

    def check(self, units: float, what: str, size: float = 0) -> None:
        """Refuse now what would be refused on the way."""
        self.spend(units, what, size)
        self.left += units

    def spend(self, units: float, what: str, size: float = 0) -> None:
        """Pay for work before it is done."""
        if units > self.left or size > MAX_ROWS:
            raise TooCostlyError(
                f"an exact answer needs {what.format(f'{size:,.0f}')}, which is past the budget; "
                'method="auto" or "mc" samples instead'
            )
        self.left -= units


class Computation:
    """Weights have type `dtype`, and infinite supports are cut at exp(-depth)."""

    def __init__(self, budget: Budget, dtype: type, depth: float) -> None:
        self.budget = budget
        self.dtype = dtype
        self.depth = depth
        self.cut = self.underflow = False
        self.log_evidence = 0.0  # of the evidence that came after some mass was lost
        self.nesting = 0
        self.bodies: dict[Hashable, Outcomes] = {}  # of binds, as their states may recur
        self._calls: dict[int, int] = {}

    @property
    def lost(self) -> bool:
        return self.dtype is not object and (self.cut or self.underflow)

    def pay_rows(self, size: float, each: float) -> None:
        self.budget.spend(size * each * _PER_WEIGHT[self.dtype], "a table of {} entries", size)

    def pay_steps(self, count: float, each: float = STEP) -> None:
        self.budget.spend(count * each, "{} more steps", count)

    def pay_calls(self, function: object, count: int) -> None:
        calls = self._calls[id(function)] = self._calls.get(id(function), 0) + count
        if calls > self.budget.most_calls:
            raise TooCostlyError("an exact answer needs more calls of your function than `samples`")

    @property
    def room(self) -> int:
        """The most values of one law that are affordable."""
        return int(min(MAX_ROWS, self.budget.left / 30 / _PER_WEIGHT[self.dtype])) + 2

    def ones(self, size: int = 1) -> Array:
        return np.ones(size, self.dtype)

    def divided(self, weights: Array, totals: Array | float) -> Array:
        if self.dtype is object:  # integers would give floats
            weights = weights * np.array(Fraction(1))
        return np.asarray(np.divide(weights, totals))

    def normalised(self, weights: Array) -> Array:
        return self.divided(weights, weights.sum())

    def rescaled(self, weights: Array, total: float) -> tuple[Array, float]:
        """Bring the total back in range by a power of two, so that whole weights stay exact."""
        if self.dtype is object or 1 <= total < 2.0**200:
            return weights, total
        shift = 60 - np.frexp(total)[1]
        return np.ldexp(weights, shift), np.ldexp(total, shift)

    def in_range(self, weights: Array) -> Array:
        return self.rescaled(weights, weights.sum())[0]

    def convolved(self, a: Array, b: Array) -> Array:
        size = len(a) + len(b) - 1
        cost = len(a) * len(b) * self._product_cost(a, b)
        by_transform = cost > _PER_FREQUENCY * size and _are_small_counts(a, b)
        cost = _PER_FREQUENCY * size if by_transform else cost
        self.budget.spend(cost, "a sum with {} values", size + 1)
        if by_transform:
            padded = 1 << size.bit_length()
            spectrum = np.fft.rfft(a, padded) * np.fft.rfft(b, padded)
            return np.abs(np.fft.irfft(spectrum, padded)[:size].round())
        if self.dtype is not object and a[a > 0].min() * b[b > 0].min() < np.finfo(a.dtype).tiny:
            self.underflow = True
        return np.convolve(a, b)

    def _product_cost(self, a: Array, b: Array) -> float:
        if self.dtype is not object:
            return 0.12 if self.dtype is np.float64 else 2.0
        # Exact weights grow, and fractions need a gcd at every step.
        x, y = Fraction(a.max()), Fraction(b.max())
        x_bits, y_bits = (f.numerator.bit_length() + f.denominator.bit_length() for f in (x, y))
        cost = 60 + x_bits * y_bits / 1500
        return cost if x.denominator == y.denominator == 1 else 30 * cost

    def watching(self) -> np.errstate:
        """The state of `float_errors`, which also notes underflow."""

        def note(*_: object) -> None:
            self.underflow = True

        return np.errstate(invalid="raise", divide="raise", over="ignore", under="call", call=note)


def _are_small_counts(a: Array, b: Array) -> bool:
    """Whether their convolution by Fourier transform rounds to the right whole numbers.

    Its error is some units in the last place of the product of their norms, which would swamp a
    small chance.
    """
    if a.dtype != np.float64 or (a % 1).any() or (b % 1).any():
        return False
    return bool(np.linalg.norm(a) * np.linalg.norm(b) < 2**40)


def doubled(one: T, n: int, combine: Callable[[T, T], T]) -> T:
    """`one` combined with itself to make n >= 1 copies, in about log n steps."""
    result = one
    for bit in bin(n)[3:]:
        result = combine(result, result)
        if bit == "1":
            result = combine(result, one)
    return result


def _span(values: Array) -> range:
    return range(int(values.min()), int(values.max()) + 1)


def sum_by_convolution(a: Outcomes, b: Outcomes, computation: Computation) -> Outcomes | None:
    """The sum of two independent terms, if they are whole numbers that lie close together."""
    x, y = a.values, b.values
    if not is_numeric(x) or not is_numeric(y):
        return None
    as_floats = is_float(x) or is_float(y)
    if not all(
        np.abs(v).max() < 2**52 and (v % 1 == 0).all() if as_floats else magnitude(v) <= 2**61
        for v in (x, y)
    ):
        return None
    x, y = x.astype(np.int64, copy=False), y.astype(np.int64, copy=False)
    x_span, y_span = _span(x), _span(y)
    if len(x_span) * len(y_span) > 40 * len(x) * len(y):
        return None
    weights = computation.convolved(
        total_by(x - x_span.start, len(x_span), a.weights),
        total_by(y - y_span.start, len(y_span), b.weights),
    )
    present = np.flatnonzero(weights)
    sums = present + (x_span.start + y_span.start)
    weights = computation.in_range(weights[present])
    return Outcomes(sums.astype(float) if as_floats else sums, weights)
