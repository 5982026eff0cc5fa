"""Equally likely values."""

import math
from collections.abc import Iterable, Mapping
from typing import TypeVar

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.core.lanes import Recipe
from alea_py.core.uniform import integers
from alea_py.display.formula import listing, literal
from alea_py.errors import ParameterError, UsageError
from alea_py.graph.evidence import Operand
from alea_py.graph.nodes import draw_of
from alea_py.laws.counting import CountLaw
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Law, Masses
from alea_py.laws.moments import RawMoments, from_factorial_moments, moments_of_affine, rising
from alea_py.laws.numbers import Convert
from alea_py.laws.weights import checked_values
from alea_py.values.columns import to_values, window
from alea_py.variable.family import Family, family
from alea_py.variable.handle import as_array, combine, has_variable, listed, operand
from alea_py.variable.mixing import mixture
from alea_py.variable.random_var import as_variable

T = TypeVar("T")

_MOST_LISTED = 2**16  # of a range with steps


class ListedLaw(FiniteLaw):
    def __repr__(self) -> str:
        values = map(literal, to_values(window(self.values, 0, 7)))
        count = len(self.weights)
        if self.equal:
            return f"Choice([{listing(values, count)}])"
        pairs = map("{}: {:g}".format, values, map(float, self.weights))
        return f"Categorical({{{listing(pairs, count)}}})"


class RangeLaw(CountLaw):
    def __init__(self, start: int, stop: int) -> None:
        self.start, self.stop, self.n = start, stop, stop - start

    def __repr__(self) -> str:
        return f"Choice(range({self.start}, {self.stop}))"

    def recipe(self, few: bool = False) -> Recipe:
        return integers(self.start, self.n)

    def support(self) -> tuple[int, int]:
        return self.start, self.stop - 1

    def mode(self) -> int:
        return self.start

    def masses(self, depth: float, dtype: type, limit: int) -> Masses:
        if self.n > limit:
            self.too_wide(self.n, limit)
        return Masses(np.arange(self.start, self.stop), np.ones(self.n, dtype))

    def moments(self, order: int, number: Convert) -> RawMoments:
        falling = [number(rising(self.n - 1, k, -1)) / (k + 1) for k in range(order + 1)]
        return moments_of_affine(from_factorial_moments(falling), number(1), number(self.start))

    def log_mass(self, k: Array) -> Floats:
        return np.asarray(-math.log(self.n))

    def density(self, x: Floats) -> Floats:
        return np.asarray((self._inside(x, 0) == x) / self.n)

    def lower_tail(self, k: Array) -> Floats:
        return np.asarray((k - self.start + 1) / self.n)

    def upper_tail(self, k: Array) -> Floats:
        return np.asarray((self.stop - 1 - k) / self.n)

    def entropy(self) -> float:
        return math.log(self.n)

    def truncated(self, low: float, high: float) -> Law:
        first, last = self.narrowed(low, high)
        return RangeLaw(first, int(last) + 1)


@family()
class Choice(Family[T]):
    """One of `values`, each as likely. A range may have up to 2**62 values.

    >>> Choice([1, 2, 3, 4, 5, 6]).mean()
    3.5
    """

    values: Iterable[T]

    def _build(self) -> Operand:
        values = self.values
        if type(values) is range and values:
            is_small = max(abs(values.start), abs(values.stop), abs(values.step)) <= 2**61
            if is_small and values.step == 1:
                return Operand(draw_of(RangeLaw(values.start, values.stop)))
            if is_small and len(values) <= _MOST_LISTED:
                return listed_source(values.start + values.step * np.arange(len(values)), None)
            if values[2**62 :]:
                raise ParameterError(
                    f"Choice: a range must have at most 2**62 values, got {values}"
                )
            place = as_variable(Operand(draw_of(RangeLaw(0, len(values)))))
            return operand(values.start + values.step * place)
        if isinstance(values, Mapping):
            raise UsageError("Choice takes a list; for {value: weight} write Categorical({...})")
        if _is_array_of_numbers(values):  # to list them would take longer than most queries
            return listed_source(as_array(values, "Choice"), None)
        return listed_source(checked_values(listed(values, "Choice", "values"), "Choice"), None)


def _is_array_of_numbers(values: object) -> bool:
    if type(values) is not np.ndarray or values.ndim != 1 or values.dtype.kind not in "bif":
        return False
    return bool(values.size) and not np.isnan(values).any()


def listed_source(values: Array, weights: Array | None) -> Operand:
    """A draw from a list. Values that are variables make it a mixture."""
    if not has_variable(values):
        return Operand(draw_of(ListedLaw(values, weights)))
    selector = Operand(draw_of(ListedLaw(np.arange(len(values)), weights)))
    return combine(mixture, [selector, *values.tolist()])
