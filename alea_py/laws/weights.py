"""Checking values and weights as people give them."""

import math
from collections.abc import Sequence

import numpy as np

from alea_py.arrays import Array
from alea_py.errors import ParameterError, UsageError
from alea_py.laws.numbers import as_fraction
from alea_py.values.calls import without_nan
from alea_py.values.columns import Faulty, from_values, is_real, objects


def checked_values(values: Sequence[object], owner: str) -> Array:
    if not len(values):
        raise ParameterError(f"{owner}: there must be at least one value, got none")
    column = from_values(values)
    if isinstance(marked := without_nan(column, owner), Faulty):
        place = marked.bad.argmax()
        raise ParameterError(
            f"{owner}: values must not be NaN or missing, got one at place {place}"
        )
    return column


@np.errstate(under="ignore")
def weighted_values(
    values: Sequence[object], weights: Sequence[object], owner: str
) -> tuple[Array, Array]:
    """The values of positive weight, and their weights as floats or, if given so, as Fractions."""
    if len(values) != len(weights):
        raise ParameterError(f"{owner}: got {len(values)} values and {len(weights)} weights")
    column, amounts = checked_values(values, owner), from_values(weights)
    if amounts.dtype == object:
        for weight in amounts.tolist():
            if not is_real(weight):
                raise UsageError(f"{owner}: weights must be numbers, got {weight!r:.60}")
    bad = ~((amounts >= 0) & (amounts < math.inf)).astype(bool)
    if bad.any():
        raise ParameterError(
            f"{owner}: weights must be finite and not negative, got {amounts[bad][0]}"
        )
    if not (kept := (amounts > 0).astype(bool)).any():
        raise ParameterError(f"{owner}: weights must not all be zero")
    amounts = amounts[kept]
    if amounts.dtype == object:
        top = as_fraction(max(amounts))
        return column[kept], objects([as_fraction(weight) / top for weight in amounts.tolist()])
    amounts = amounts.astype(float)
    return column[kept], amounts if 1e-100 < amounts.max() < 1e100 else amounts / amounts.max()
