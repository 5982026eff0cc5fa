"""Looking up variables in a table of constants."""

import math
from collections.abc import Hashable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from attrs import frozen

from alea_py.arrays import Array
from alea_py.values.calls import per_value
from alea_py.values.columns import (
    Argument,
    Column,
    Faulty,
    Value,
    filled,
    from_array,
    is_numeric,
    is_real,
    pick,
    row_count,
)


class Axis(NamedTuple):
    length: int
    labels: tuple[Hashable, ...] | None = None
    keyed: bool = False  # as in a dict, where an integer too is a label


@frozen(eq=False, slots=False)
class Lookup:
    """It takes a key for each of the first `depth` axes. What is left is a vector, or one value."""

    values: Array
    axes: tuple[Axis, ...]
    depth: int

    @cached_property
    def _entries(self) -> Column:
        shape = self.values.shape
        return from_array(self.values.reshape(math.prod(shape[: self.depth]), *shape[self.depth :]))

    @cached_property
    def _labelled(self) -> list[dict[Hashable, int | None]]:
        """For each axis, the place of each label, or None if it has several."""
        found: list[dict[Hashable, int | None]] = [{} for _ in self.axes]
        for places, axis in zip(found, self.axes, strict=True):
            for place, label in enumerate(axis.labels or ()):
                places[label] = None if label in places else place
        return found

    def place(self, number: int, key: Value) -> int:
        """Where a key lies along an axis."""
        axis = self.axes[number]
        if axis.keyed or (axis.labels and not is_real(key)):
            if key not in self._labelled[number]:
                raise KeyError(f"the table has no label {key!r}; it has {axis.labels!r:.200}")
            if (place := self._labelled[number][key]) is None:
                raise KeyError(f"the table has the label {key!r} more than once")
            return place
        if not is_real(key) or key % 1 or not -axis.length <= key < axis.length:
            raise IndexError(f"index {key!r} is not one of the table's {axis.length} positions")
        return int(key) % axis.length

    def _places(self, number: int, keys: Column) -> Column:
        axis = self.axes[number]
        is_whole = is_numeric(keys) and keys.dtype.kind == "i" and not axis.keyed
        if is_whole and np.asarray(keys).view(np.uint64).max(initial=0) < axis.length:
            return keys
        return per_value(lambda key: self.place(number, key), [keys], "a lookup")

    def __call__(self, *keys: Argument) -> Column:
        size = row_count(keys)
        entry: Array | int = 0
        fault: Faulty | None = None
        for number, key in enumerate(keys):
            places = self._places(number, filled(key, size))
            if isinstance(places, Faulty):
                fault = Faulty(places, places.bad | (fault.bad if fault else False), places.error)
                places = places.values
            entry = entry * self.axes[number].length + np.asarray(places)
        found = pick(self._entries, np.asarray(entry))
        return Faulty(found, fault.bad, fault.error) if fault else found
