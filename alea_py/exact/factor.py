"""A factor: the joint table of some nodes, with a weight for each row."""

from typing import NamedTuple

import numpy as np

from alea_py.arrays import Array, Ints
from alea_py.exact.computation import COPY, MERGE, Computation
from alea_py.exact.history import History, Joined, Merged, Took
from alea_py.values.columns import Column, Vector, pick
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
