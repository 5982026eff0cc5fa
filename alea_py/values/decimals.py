"""Arithmetic as written: a float stands for the short fraction that it rounds, so 0.1 is 1/10.

Values stay floats, each the nearest to its true value. An operation is first done on the floats,
and then done again on numerators and denominators, in the rows where those are whole floats.
"""

import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import cache, lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy import uint64

from alea_py.arrays import Array, Floats
from alea_py.core.jit import kernel, scalar
from alea_py.core.maths import as_bits, floor
from alea_py.values.columns import EXACT_IN_FLOAT, Column, Value, from_values, is_numeric, objects

# From p/q and r/s, with the least common multiple of q and s: the result's numerator and
# denominator, and the largest whole number that went into them.
OnFractions: TypeAlias = Callable[[float, float, float, float, float], tuple[float, float, float]]

FROM_VALUES = 0  # in place of a denominator that is not known beforehand
EXACT_TYPES = frozenset({Fraction, Decimal})
_EXACT = float(EXACT_IN_FLOAT)
_SIMPLE = 1e6  # the largest denominator that is not a power of ten
_DIGITS = 1e15  # a decimal with more is taken to be rounded
_CACHE_BITS = 12


class Denominators(NamedTuple):
    """The detail of an operation that is done as written: what each operand is a multiple of."""

    left: int = FROM_VALUES
    right: int = FROM_VALUES


@scalar
def _nearest_whole(x: float) -> float:
    whole = floor(x)
    return whole + 1.0 if x - whole >= 0.5 else whole


@scalar
def read(x: float) -> tuple[float, float]:
    """The numerator and denominator that a person means by x. The latter is 0 if there are none."""
    size = abs(x)
    if not size <= _EXACT or size == floor(size):
        return x, 1.0 if size <= _EXACT else 0.0
    if size < 0.1 / _DIGITS:
        return x, 0.0
    digits, power = _DIGITS, 0.0
    scale = 10.0
    while size * scale < _DIGITS and scale <= _DIGITS:
        if _nearest_whole(size * scale) / scale == size:
            digits, power = _nearest_whole(size * scale), scale
            break
        scale *= 10.0
    # A convergent of the continued fraction wins if it is shorter to write than the decimal.
    p, q, earlier_p, earlier_q = floor(size), 1.0, 1.0, 0.0
    rest = size - p
    while rest > 0.0 and q <= _SIMPLE and (power == 0.0 or p * q < digits):
        if p / q == size and p <= _EXACT:
            return math.copysign(p, x), q
        term = floor(1.0 / rest)
        rest = max(1.0 / rest - term, 1e-30)
        p, q, earlier_p, earlier_q = term * p + earlier_p, term * q + earlier_q, p, q
    return math.copysign(digits, x), power


@scalar
def on_grid(x: float, denominator: float) -> tuple[float, float]:
    """As `read`, for a value that should be a multiple of 1 / denominator."""
    numerator = _nearest_whole(x * denominator)
    return numerator, denominator if numerator / denominator == x else 0.0


@scalar
def least_common_multiple(q: float, s: float) -> float:
    a, b = q, s
    while b > 0.0:
        a, b = b, a - b * floor(a / b)
    return q / a * s if a > 0.0 else 0.0


@scalar
def add(p: float, q: float, r: float, s: float, common: float) -> tuple[float, float, float]:
    a, b = p * (common / q), r * (common / s)
    return a + b, common, max(abs(a), abs(b))


@scalar
def subtract(p: float, q: float, r: float, s: float, common: float) -> tuple[float, float, float]:
    return add(p, q, -r, s, common)


@scalar
def multiply(p: float, q: float, r: float, s: float, common: float) -> tuple[float, float, float]:
    return p * r, q * s, 0.0


@scalar
def divide(p: float, q: float, r: float, s: float, common: float) -> tuple[float, float, float]:
    return p * (common / q), r * (common / s), common


@scalar
def floor_divide(
    p: float, q: float, r: float, s: float, common: float
) -> tuple[float, float, float]:
    a, b, _ = divide(p, q, r, s, common)
    return floor(a / b), 1.0, max(abs(a), abs(b), common)


@scalar
def remainder(p: float, q: float, r: float, s: float, common: float) -> tuple[float, float, float]:
    a, b, _ = divide(p, q, r, s, common)
    multiple = b * floor(a / b)
    return a - multiple, common, max(abs(a), abs(b), abs(multiple))


@scalar
def power(p: float, q: float, r: float, s: float, common: float) -> tuple[float, float, float]:
    exponent = r / s
    if exponent != floor(exponent) or abs(exponent) > 53.0:
        return 0.0, 0.0, 0.0
    divisor = (
        q * abs(p) / least_common_multiple(abs(p), q) if p != 0.0 and q < 1e7 > abs(p) else 1.0
    )
    top = bottom = 1.0
    for _ in range(int(abs(exponent))):
        top *= p / divisor
        bottom *= q / divisor
    return (top, bottom, 0.0) if exponent >= 0.0 else (bottom, top, 0.0)


@scalar
def nearest_or(result: tuple[float, float, float], q: float, s: float, otherwise: float) -> float:
    """The float nearest to the result, if its operands were read and nothing was rounded."""
    numerator, denominator, largest = result
    fits = (abs(numerator) < _EXACT) & (abs(denominator) < _EXACT) & (largest < _EXACT)
    return numerator / denominator if fits & (denominator * q * s != 0.0) else otherwise


@cache
def _on_known_grids(operation: OnFractions) -> Callable[..., None]:
    def refine(a: Floats, b: Floats, left: float, right: float, out: Floats) -> None:
        common = least_common_multiple(left, right)
        for i in range(out.size):
            p, q = on_grid(a[i], left)
            r, s = on_grid(b[i], right)
            out[i] = nearest_or(operation(p, left, r, right, common), q, s, out[i])

    return kernel(refine, operation.__name__)


@cache
def _reading_values(operation: OnFractions) -> Callable[..., None]:
    def reread(a: Floats, b: Floats, left: float, right: float, out: Floats) -> None:
        # Reading is slow, and a discrete variable has few values, so recent rows are remembered.
        bits = _CACHE_BITS if out.size > 256 else 4
        seen = np.full((1 << bits, 3), np.nan)
        for i in range(out.size):
            mixed = as_bits(a[i]) * uint64(0xD1B54A32D192ED03) ^ as_bits(b[i]) >> uint64(7)
            cell = (mixed ^ mixed >> uint64(29)) * uint64(0x9E3779B97F4A7C15) >> uint64(64 - bits)
            if seen[cell, 0] != a[i] or seen[cell, 1] != b[i] or out[i] == 0.0:
                r, s = on_grid(b[i], right) if right else read(b[i])
                p, q = on_grid(a[i], left) if left or not s else read(a[i])
                if q and s:
                    exact = operation(p, q, r, s, least_common_multiple(q, s))
                    out[i] = nearest_or(exact, q, s, out[i])
                seen[cell, 0], seen[cell, 1], seen[cell, 2] = a[i], b[i], out[i]
            out[i] = seen[cell, 2]

    return kernel(reread, operation.__name__)


def refine(
    operation: OnFractions, a: Array | float, b: Array | float, known: Denominators, out: Floats
) -> None:
    """Mend `out`, which holds the operation's results on the floats a and b."""
    columns, grids = [], []
    for operand, denominator in zip((a, b), known, strict=True):
        is_array = isinstance(operand, np.ndarray)
        columns.append(
            np.ascontiguousarray(operand, float) if is_array else np.full(len(out), operand, float)
        )
        is_whole = np.result_type(operand).kind != "f"
        grids.append(1.0 if is_whole and denominator == FROM_VALUES else float(denominator))
    make = _on_known_grids if all(grids) else _reading_values
    make(operation)(*columns, *grids, out)


@lru_cache(maxsize=4096)
def fraction_of(x: float) -> Fraction | None:
    numerator, denominator = read(float(x))
    return Fraction(int(numerator), int(denominator)) if denominator else None


def as_exact(value: Value) -> Value:
    """With each float, in a tuple too, as the fraction that it stands for."""
    if type(value) is tuple:
        return tuple(map(as_exact, value))
    return (fraction_of(value) or value) if type(value) is float else value


def _may_be_fractional(value: Value) -> bool:
    if type(value) is tuple:
        return any(map(_may_be_fractional, value))
    return type(value) is float or type(value) in EXACT_TYPES


def _as_float(value: Value) -> Value:
    """The float that stands for an exact number, if one does."""
    if type(value) in EXACT_TYPES and abs(value) < _EXACT and fraction_of(float(value)) == value:
        return float(value)
    return value


def as_compared(values: Array, points: Array) -> tuple[Array, Array]:
    """Both, spelled so that NumPy and Python order and match them as our comparisons do."""
    if values.dtype.kind == "O" and any(map(_may_be_fractional, points.ravel().tolist())):
        exact_values = objects(list(map(as_exact, values.tolist())))
        exact_points = objects(list(map(as_exact, points.ravel().tolist())))
        return exact_values, exact_points.reshape(points.shape)
    if points.dtype.kind == "O" and values.dtype.kind == "f":
        return values, from_values(list(map(_as_float, points.tolist())))
    return values, points


def denominator_of(values: Column) -> int | None:
    """The least whole number that makes all these numbers whole, if there is one that fits."""
    if not is_numeric(values):
        return None
    denominator = 1
    rest = values[np.isfinite(values)] if values.dtype.kind == "f" else values[:0]
    while len(rest):
        fraction = fraction_of(rest[0])
        if fraction is None:
            return None
        if (denominator := math.lcm(denominator, fraction.denominator)) >= _EXACT:
            return None
        rest = rest[1:]
        with np.errstate(all="ignore"):
            rest = rest[np.rint(rest * denominator) / denominator != rest]
    return denominator


@scalar
def meant_by(x: float) -> float:
    """The short number that x misses by rounding alone, as 3 * 0.1 misses 0.3; else x."""
    size = abs(x)
    if not 1e-10 < size < 1e12:
        return x
    scale = 1.0
    while size * scale < 1e11:
        scale *= 10.0
    short = _nearest_whole(size * scale) / scale
    p, q, earlier_p, earlier_q = floor(size), 1.0, 1.0, 0.0
    rest = size - p
    while abs(short - size) > 2.0**-49 * size:
        if q > 1000.0:
            return x
        short = p / q
        term = floor(1.0 / max(rest, 1e-30))
        rest = 1.0 / max(rest, 1e-30) - term
        p, q, earlier_p, earlier_q = term * p + earlier_p, term * q + earlier_q, p, q
    return math.copysign(short, x)


@kernel
def each_meant_by(points: Floats) -> Floats:
    for i in range(points.size):
        points[i] = meant_by(points[i])
    return points
