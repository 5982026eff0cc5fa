"""Serving short requests from a longer block. A draw depends only on its key and its index."""

from collections.abc import Callable, Sized
from typing import Any, Generic, TypeVar

from alea_py.core.lanes import Lanes

T = TypeVar("T", bound=Sized)
V = TypeVar("V")

_NEAR = 64  # a reader is still steady if others took this many draws in between


class ReadAhead(Generic[T]):
    """`draw(lanes, served)` makes the draws of `lanes`, and as many after them as it sees fit.

    `served` is the number that the last block gave to the same reader.
    """

    __slots__ = ("_block", "_draw", "_served")

    def __init__(self, draw: Callable[[Lanes, int], T]) -> None:
        self._draw = draw
        # Its key, start, end and draws. It is replaced whole, so threads may share it.
        self._block: tuple[int | None, int, int, Any] = None, 0, 0, None
        self._served = 0

    def find(self, key: int, start: int, size: int) -> tuple[T, int]:
        """A block that holds these draws, and the place of the first."""
        block_key, first, end, draws = self._block
        if block_key == key and first <= start and start + size <= end:
            self._served += size
            return draws, start - first
        is_steady = block_key == key and start - end < end - first + _NEAR
        served = self._served if is_steady else 0
        draws = self._draw(Lanes(key, start, size), served)
        self._block = key, start, start + len(draws), draws
        self._served = size
        return draws, 0


class ValuesAhead(ReadAhead[list[V]]):
    __slots__ = ()

    def one(self, key: int, index: int) -> V:
        block_key, first, end, draws = self._block
        if first <= index < end and block_key == key:  # `find` would cost a tenth more
            self._served += 1
            value: V = draws[index - first]
            return value
        return self.find(key, index, 1)[0][0]
