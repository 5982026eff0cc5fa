"""The exact numbers in which moments are worked out: Decimals, or Fractions."""

import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any, Protocol, TypeAlias

from alea_py.errors import NotExactError
from alea_py.values.columns import Value
from alea_py.values.decimals import fraction_of


class Number(Protocol):
    """Arithmetic that Decimals, Fractions and floats all have."""

    def __add__(self, other: Any, /) -> "Number": ...
    def __radd__(self, other: Any, /) -> "Number": ...
    def __sub__(self, other: Any, /) -> "Number": ...
    def __rsub__(self, other: Any, /) -> "Number": ...
    def __mul__(self, other: Any, /) -> "Number": ...
    def __rmul__(self, other: Any, /) -> "Number": ...
    def __truediv__(self, other: Any, /) -> "Number": ...
    def __rtruediv__(self, other: Any, /) -> "Number": ...
    def __pow__(self, other: int, /) -> "Number": ...
    def __neg__(self) -> "Number": ...
    def __float__(self) -> float: ...


Convert: TypeAlias = Callable[[Value], Number]


def as_fraction(value: Value) -> Fraction:
    """The fraction that a person means by a number: 0.9 is 9/10, and 1 / 3 is 1/3."""
    if not isinstance(value, float):
        return Fraction(value)
    if not math.isfinite(value):
        raise NotExactError(f"{value} is not a fraction")
    fraction = fraction_of(value)
    return Fraction(repr(float(value))) if fraction is None else fraction


def irrational(x: float, like: Number) -> Number:
    """A constant such as π, in the arithmetic of another number."""
    if not isinstance(like, Decimal):
        raise NotExactError("the answer is not a fraction")
    return Decimal(x)


def as_decimal(value: Value) -> Decimal:
    if isinstance(value, int | float | Decimal):
        return Decimal(value)
    numerator, denominator = value.as_integer_ratio()
    return Decimal(numerator) / Decimal(denominator)
