"""The stream layout: which bits each draw of a block reads."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Array, Ints
from alea_py.core.driver import NO_TABLE, Sampler
from alea_py.core.philox import derive, derive_many
from alea_py.errors import LimitError

# A source's first sampler calls each have a slot. Any more have scopes under the last of those.
SLOTS_PER_SOURCE = 8
MAX_ELEMENTS = 2**26  # in the vectors of one draw
BLOCK_ELEMENTS = 2**21
_NONE: Ints = np.empty(0, np.int64)


class TooWideError(Exception):
    """The block's vectors would fill too much memory: try again with `share` of its draws."""

    def __init__(self, share: float) -> None:
        self.share = share


class Recipe(NamedTuple):
    """A sampler with its parameters, each a number or an array with one entry a draw."""

    sampler: Sampler
    parameters: tuple[float | Array, ...]
    table: Array = NO_TABLE


def _as_argument(column: Array) -> Array:
    """Numba would compile again for an array that is strided or read-only."""
    return column if column.flags.carray else column.copy()


class Lanes:
    """A block of draws, each with a key and an index.

    They share `key` unless `keys` is given, and count up from `start` unless `indices` is.
    """

    __slots__ = ("indices", "key", "keys", "size", "start")

    def __init__(
        self, key: int, start: int, size: int, keys: Ints = _NONE, indices: Ints = _NONE
    ) -> None:
        self.key, self.start, self.size, self.keys, self.indices = key, start, size, keys, indices

    @classmethod
    def joined(cls, parts: Sequence["Lanes"]) -> "Lanes":
        keys = [own.keys if own.keys.size else np.full(own.size, own.key) for own in parts]
        indices = np.concatenate([own.all_indices() for own in parts])
        return cls(0, 0, len(indices), np.concatenate(keys), indices)

    def part(self, offset: int, size: int) -> "Lanes":
        stop = min(offset + size, self.size)
        keys, indices = self.keys[offset:stop], self.indices[offset:stop]
        return Lanes(self.key, self.start + offset, stop - offset, keys, indices)

    def split(self, size: int) -> Iterator["Lanes"]:
        return (self.part(offset, size) for offset in range(0, self.size, size))

    def pick(self, rows: Ints) -> "Lanes":
        keys = self.keys.take(rows) if self.keys.size else _NONE
        indices = self.indices.take(rows) if self.indices.size else rows + self.start
        return Lanes(self.key, 0, len(rows), keys, indices)

    def enter(self, slot: int, step: int) -> "Lanes":
        """The same draws on pass `step` through the scope in `slot`."""
        if self.keys.size:
            return self.enter_each(slot, np.full(self.size, step))
        return Lanes(derive(self.key, slot, step), self.start, self.size, _NONE, self.indices)

    def enter_each(self, slot: int, steps: Ints) -> "Lanes":
        """As `enter`, with a pass of its own for each draw."""
        keys = np.empty(self.size, np.int64)
        derive_many(self.key, self.keys, slot, steps, keys)
        return Lanes(0, 0, self.size, keys, self.all_indices())

    def enter_range(self, slot: int, first: int, count: int) -> "Lanes":
        """Every draw on pass `first`, then every draw on the next, for `count` passes."""
        if count == 1:
            return self.enter(slot, first)
        return self.enter_all(slot, np.arange(first, first + count))

    def enter_all(self, slot: int, steps: Ints) -> "Lanes":
        """Every draw on the first of these passes, then every draw on the next, and so on."""
        count, size = len(steps), len(steps) * self.size
        indices = np.tile(self.all_indices(), count)
        if self.keys.size:
            tiled = Lanes(0, 0, size, np.tile(self.keys, count), indices)
            return tiled.enter_each(slot, steps.repeat(self.size))
        keys = np.empty(count, np.int64)
        derive_many(self.key, _NONE, slot, steps, keys)
        return Lanes(0, 0, size, keys.repeat(self.size), indices)

    def check_room(self, elements: float) -> None:
        """Refuse to hold this many vector elements, if fewer draws at a time would do."""
        if elements <= BLOCK_ELEMENTS:
            return
        if not self.is_one_draw():
            raise TooWideError(BLOCK_ELEMENTS / 2 / elements)
        if elements > MAX_ELEMENTS:
            raise LimitError(f"one draw would hold {elements:.3g} elements; the limit is 2**26")

    def is_one_draw(self) -> bool:
        """Whether the lanes are all parts of the same draw of the model."""
        if self.indices.size:
            return bool(self.indices.min() == self.indices.max())
        return self.size == 1

    def all_indices(self) -> Ints:
        return self.indices if self.indices.size else np.arange(self.start, self.start + self.size)

    def draw(self, recipe: Recipe, slot: int, out: Array | None = None) -> Array:
        sampler, parameters, table = recipe
        if out is None:
            out = np.empty(self.size, sampler.dtype)
        if not self.size:
            return out
        if np.ndarray in map(type, parameters):
            drive = sampler.varying
            parameters = tuple(
                _as_argument(p) if type(p) is np.ndarray else np.full(self.size, p)
                for p in parameters
            )
        else:
            drive = sampler.fixed
        drive(out, self.key, self.keys, self.start, self.indices, slot, parameters, table, 0)
        return out


class Stream:
    """What a law draws from. Each call gives one value a lane, independent of earlier calls."""

    __slots__ = ("calls", "lanes", "slot")

    def __init__(self, lanes: Lanes, slot: int) -> None:
        self.lanes = lanes
        self.slot = slot
        self.calls = 0

    def __call__(self, recipe: Recipe) -> Array:
        number = self.calls
        self.calls += 1
        if number < SLOTS_PER_SOURCE:
            return self.lanes.draw(recipe, self.slot + number)
        return self.lanes.enter(self.slot + SLOTS_PER_SOURCE - 1, number).draw(recipe, 0)

    def inner(self, number: int, rows: Ints | None = None) -> "Stream":
        """An independent stream for a law inside this one, on all the lanes or on some."""
        lanes = self.lanes if rows is None else self.lanes.pick(rows)
        return Stream(lanes.enter(self.slot, number), 0)
