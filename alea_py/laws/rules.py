"""The rules that parameters obey."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Array
from alea_py.errors import ParameterError, UsageError
from alea_py.values.columns import (
    Argument,
    Column,
    Value,
    is_column,
    is_numeric,
    is_real,
    plain,
    to_values,
)


class Rule(NamedTuple):
    """A closed range, perhaps of whole numbers only."""

    text: str
    low: float
    high: float
    whole: bool = False

    def checked(self, value: Argument, owner: str, name: str) -> float | Fraction | Array:
        """A number or column as int64 or float64; Fractions stay, for rational answers."""
        if type(value) is not float and type(value) is not int:
            if is_column(value):
                return self.column(value, owner, name)
            value = plain(value)
            if not is_real(value):
                raise UsageError(f"{owner}: {name} must be {self.text}, got {value!r:.60}")
        number: Value = value
        if not self.low <= number <= self.high or (self.whole and number % 1):
            raise ParameterError(f"{owner}: {name} must be {self.text}, got {value!s:.60}")
        if self.whole:
            return int(number)
        return value if type(value) is Fraction else float(number)

    def for_a_density(self) -> "Rule":
        """Without the limits that serve only to keep draws within a float or an integer."""
        if self.whole:
            return self
        return self._replace(low=min(self.low, math.ulp(0)), high=1 if self.high <= 1 else math.inf)

    def number(self, value: object, owner: str, name: str) -> float:
        """One plain number. An array would pass for a column of draws, so it is listed first."""
        checked = self.checked(value.tolist() if type(value) is np.ndarray else value, owner, name)
        return checked if isinstance(checked, int) else float(checked)

    def column(self, column: Column, owner: str, name: str) -> Array:
        dtype = np.int64 if self.whole else np.float64
        if is_numeric(column):
            if not len(column):
                return column.astype(dtype)
            for place in (column.argmin(), column.argmax()):  # `min` takes far longer to start
                self.checked(column.item(place), owner, name)
            converted = column.astype(dtype, copy=False)
            if not self.whole or column.dtype.kind != "f" or (converted == column).all():
                return converted
        if isinstance(column, np.ndarray) and column.ndim > 1:
            return self.column(column.ravel(), owner, name).reshape(column.shape)
        values = to_values(column)
        if np.ndarray in map(type, values):
            raise UsageError(
                f"{owner}: {name} must be one number in each draw, and a function gave an array. "
                "Pass its result as it is, or do all the arithmetic inside the function"
            )
        return np.array([self.checked(value, owner, name) for value in values], dtype)


# Ranges stop short of the largest float, so that draws cannot overflow.
REAL = Rule("a finite number, at most 1e300 in size", -1e300, 1e300)
POSITIVE = Rule("a positive number, from 1e-300 to 1e300", 1e-300, 1e300)
SPREAD = Rule("a number from 0 to 1e300", 0, 1e300)
TAIL_INDEX = Rule("a number from 0.125 to 1e300, so that draws fit in a float", 0.125, 1e300)
TAIL_SCALE = Rule("a number from 0 to 1e150, so that draws fit in a float", 0, 1e150)
PROBABILITY = Rule("a probability, from 0 to 1", 0, 1)
LEVEL = Rule("a number strictly between 0 and 1", math.ulp(0), 1 - 2**-53)
COUNT = Rule("a whole number from 0 to 2**62", 0, 2**62, whole=True)


def checked_counts(counts: Argument, owner: str, name: str) -> int | Array:
    """A count for all the draws, or one for each."""
    if is_column(counts):
        return COUNT.column(counts, owner, name)
    return int(COUNT.number(counts, owner, name))
