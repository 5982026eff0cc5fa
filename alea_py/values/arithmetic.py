"""NumPy's ufuncs on columns, with Python's rules: integers never wrap, and 1 / 0 is an error."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from itertools import chain
from typing import TypeAlias

import numpy as np
from attrs import frozen

from alea_py.arrays import Array, Flags
from alea_py.errors import DivisionError, LimitError, UsageError
from alea_py.values.calls import Function, per_value, without_nan
from alea_py.values.columns import (
    EXACT_IN_FLOAT,
    Argument,
    Column,
    Faulty,
    Record,
    Value,
    filled,
    from_values,
    is_number_or_numeric,
    is_numeric,
    keeping_types,
    kind_of,
    magnitude,
    to_floats,
)
from alea_py.values.decimals import (
    EXACT_TYPES,
    Denominators,
    OnFractions,
    as_exact,
    fraction_of,
    refine,
)

Numeric: TypeAlias = Array | float

MAX_INTEGER_BITS = 2**16
_FLOAT_AND_EXACT = [{float, exact} for exact in EXACT_TYPES]


def float_errors() -> np.errstate:
    """The state in which operations run, so that clean blocks need no search for NaN."""
    return np.errstate(invalid="raise", divide="raise", over="ignore", under="ignore")


def is_float(value: Argument) -> bool:
    return type(value) is float or (type(value) is np.ndarray and value.dtype.kind == "f")


def no_arithmetic_on_joints(name: str) -> UsageError:
    return UsageError(
        f"{name} has no one meaning on a joint. To act on each part, make a vector: "
        "np.stack([X, Y]) * 2, or (np.stack([X, Y]) > [100, 80]).all()"
    )


def _check_bits(bits: float) -> None:
    if bits > MAX_INTEGER_BITS:
        raise LimitError(f"an integer would pass {MAX_INTEGER_BITS} bits; use floats, as in 2.0**X")


def bounded_power(base: Value, exponent: Value) -> object:
    if type(base) is int and type(exponent) is int and abs(base) > 1:
        _check_bits(math.log2(abs(base)) * min(exponent, 2**62))
    return base**exponent


def bounded_product(a: Value, b: Value) -> object:
    if type(a) is int and type(b) is int:
        _check_bits(a.bit_length() + b.bit_length())
    return a * b


# Each says whether NumPy's arithmetic on these integers gives what Python's would.
def sum_fits(a: Numeric, b: Numeric) -> bool:
    return magnitude(a) + magnitude(b) < 2**63


def product_fits(a: Numeric, b: Numeric) -> bool:
    return magnitude(a) * magnitude(b) < 2**63


def negation_fits(a: Numeric, b: Numeric) -> bool:
    return magnitude(a) < 2**63


def quotient_fits(a: Numeric, b: Numeric) -> bool:
    return max(magnitude(a), magnitude(b)) <= EXACT_IN_FLOAT


def power_fits(base: Numeric, exponent: Numeric) -> bool:
    bits = magnitude(base).bit_length() * int(np.max(exponent))
    return bool(np.min(exponent) >= 0) and bits < 63


@frozen
class UfuncCall:
    """A ufunc, with what it takes to give Python's results."""

    ufunc: np.ufunc
    on_objects: Function | None = None  # the same on Python's values; else they become floats
    fits: Callable[[Numeric, Numeric], bool] | None = None  # if integers may not
    divides_by_zero: Callable[[Numeric, Numeric], Flags | bool] | None = None
    compares: bool = False
    keeps_booleans: bool = False  # otherwise they count as integers
    flags_nan: bool = False  # it never gives NaN without raising NumPy's `invalid` flag
    on_fractions: OnFractions | None = None
    quicker: Callable[..., Array] | None = None  # than the ufunc, with its results

    def __call__(self, *arguments: Argument, detail: object = None) -> Column:
        numbers = self._for_numpy(arguments)
        if not numbers:
            return self._on_others(arguments, detail)
        result = self._on_numbers(numbers)
        if type(detail) is Denominators and self.on_fractions:
            values = result.values if isinstance(result, Faulty) else result
            if is_float(values):
                refine(self.on_fractions, numbers[0], numbers[-1], detail, np.asarray(values))
        return result

    def on_grids(self, grids: Sequence[Numeric]) -> Array | None:
        """The result on arrays that broadcast, unless it needs more than the ufunc."""
        if not self.flags_nan or not (numbers := self._for_numpy(grids)):
            return None
        try:
            return (self.quicker or self.ufunc)(*numbers)
        except FloatingPointError:
            return None

    def _for_numpy(self, arguments: Sequence[Value]) -> Sequence[Numeric] | None:
        """The arguments as the ufunc must get them, or None if it would differ from Python."""
        kinds = set(map(kind_of, arguments))
        if "O" in kinds:
            return None
        if "f" not in kinds:
            if self.fits and not self.fits(arguments[0], arguments[-1]):
                return None
        elif len(kinds) > 1 and self.compares:  # NumPy would round the integer first
            if any(not is_float(x) and magnitude(x) > EXACT_IN_FLOAT for x in arguments):
                return None
        elif len(kinds) > 1 and self.keeps_booleans and keeping_types.get():
            return None
        if "b" in kinds and not self.keeps_booleans:
            return list(map(_counted, arguments))
        return arguments

    def _on_numbers(self, numbers: Sequence[Numeric]) -> Column:
        try:
            result: Array = (self.quicker or self.ufunc)(*numbers)
        except FloatingPointError:
            return self._with_faults(numbers)
        if self.flags_nan:
            return result
        if result.dtype not in (bool, np.int64, np.float64):
            result = from_values(result.tolist())
        return without_nan(result, self.ufunc.__name__)

    def _on_others(self, arguments: Sequence[Argument], detail: object) -> Column:
        name = self.ufunc.__name__
        if Record in map(type, arguments) and self.ufunc not in (np.equal, np.not_equal):
            raise no_arithmetic_on_joints(name)
        if not self.on_objects:
            return self._on_numbers([to_floats(filled(own, 1), name) for own in arguments])
        if self.compares or self.on_fractions:
            return per_value(partial(self._as_written, self.on_objects, detail), arguments, name)
        return per_value(self.on_objects, arguments, name)

    def _as_written(self, function: Function, detail: object, *values: Value) -> object:
        """A float stands for the fraction that it rounds: on a grid, or beside an exact number."""
        types = set(map(type, values))
        if types in _FLOAT_AND_EXACT:
            fractions = [fraction_of(v) if type(v) is float else Fraction(v) for v in values]
            result = function(*(values if None in fractions else fractions))
            return float(result) if isinstance(result, Fraction) else result
        compares_tuples = self.compares and types == {tuple}
        if compares_tuples and EXACT_TYPES & set(map(type, chain(*values))):
            return function(*map(as_exact, values))
        result = function(*values)
        if type(result) is not float or type(detail) is not Denominators or not self.on_fractions:
            return result
        mended = np.array([result])
        if all(map(is_number_or_numeric, values)):
            refine(self.on_fractions, values[0], values[-1], detail, mended)
        return mended.item()

    def _with_faults(self, numbers: Sequence[Numeric]) -> Column:
        name = self.ufunc.__name__
        with np.errstate(all="ignore"):
            result: Array = self.ufunc(*numbers)
        if not self.divides_by_zero or not np.any(zero := self.divides_by_zero(*numbers)):
            return without_nan(result, name)
        error = DivisionError(
            f"{name}: division by zero for some draws. Guard it, as in "
            "where(Y != 0, X / Y, 0) or (X / Y).condition(Y != 0)"
        )
        return without_nan(Faulty(result, np.broadcast_to(zero, result.shape), error), name)


def _counted(number: Numeric) -> Numeric:
    if isinstance(number, np.ndarray) and number.dtype.kind == "b":
        return number.astype(np.int64)
    return number


def scaled(column: Column, denominator: float) -> Column:
    """Multiples of 1 / denominator, as whole floats."""
    return np.rint(to_floats(column, "sum") * denominator)


@np.errstate(all="ignore")
def _to_digits(column: Array, digits: int) -> Array:
    """As Python's `round`, which need only be asked where scaling may have made or hidden a tie."""
    scaled = column * 10.0**digits
    whole = np.rint(scaled)
    near = np.flatnonzero(~(0.5 - np.abs(scaled - whole) > 1e-15 * np.abs(scaled)))
    whole /= 10.0**digits
    whole[near] = [round(x, digits) for x in column[near].tolist()]
    return np.asarray(whole)


def rounded(column: Argument, *digits: Argument) -> Column:
    to_whole = not digits and is_float(column)
    if to_whole and is_numeric(column) and np.abs(column).max(initial=0) < 2.0**62:
        return np.asarray(np.rint(column), np.int64)
    count = digits[0] if digits else None
    if is_numeric(column) and is_float(column) and type(count) is int and 0 <= count <= 15:
        return _to_digits(column, count)
    return per_value(round, (column, *digits), "round")
