"""A factor: the joint table of some nodes, with a weight for each row."""

from typing import NamedTuple

import numpy as np

from alea_py.arrays import Array, Ints
from alea_py.exact.computation import COPY, MERGE, Computation, Outcomes
from alea_py.exact.history import History, Joined, Merged, Took
from alea_py.values.arithmetic import is_float
from alea_py.values.columns import Column, Vector, is_numeric, magnitude, pick
from alea_py.values.grouping import group, total_by

_WORTH_MERGING = 24


class CaseOutcomes(NamedTuple):
    """The outcomes of a body for several cases of its inputs at once."""

    cases: Ints
    values: Column
    weights: Array


def _width(column: Column) -> int:
    return 1 + len(column.flat) // max(1, len(column)) if type(column) is Vector else 1


class Factor:
    __slots__ = ("columns", "history", "stale", "total", "weights")

    def __init__(
        self, columns: dict[object, Column], weights: Array, total: float | None = None
    ) -> None:
        self.columns, self.weights = columns, weights
        self.total: float = weights.sum() if total is None else total
        self.stale = False  # a column has gone, so rows may be equal
        self.history: History | None = None  # how the rows came about, if that is wanted

    @property
    def width(self) -> int:
        return sum(map(_width, self.columns.values())) + 1

    def take(self, rows: Ints, weights: Array, step: Merged | None = None) -> None:
        if self.history is not None:
            self.history.append(step or Took(rows))
        self.columns = {node: pick(column, rows) for node, column in self.columns.items()}
        self.weights = weights

    def merge(self, computation: Computation, least: int = _WORTH_MERGING) -> None:
        """Add up equal rows."""
        size = len(self.weights)
        if self.stale and size > least:
            computation.pay_rows(size, MERGE * max(1, self.width - 1))
            codes, first = group(self.columns.values(), size)
            step = None if self.history is None else Merged.of(codes, len(first), self.weights)
            self.take(first, total_by(codes, len(first), self.weights), step)
            self.stale = False

    def join(self, other: "Factor", computation: Computation) -> None:
        """Become the product with an independent factor."""
        a, b = len(self.weights), len(other.weights)
        computation.pay_rows(a * b * (self.width + other.width) / 2, 2 * COPY)
        left = np.arange(a).repeat(b)
        right = np.arange(a * b) - left * b
        products = np.multiply.outer(self.weights, other.weights).ravel()
        weights, self.total = computation.rescaled(products, self.total * other.total)
        self.take(left, weights)
        self.columns |= {node: pick(column, right) for node, column in other.columns.items()}
        self.stale |= other.stale
        if self.history is not None and other.history is not None:
            self.history.append(Joined(right, other.history))
            other.history = None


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
