"""`Random`: a key, and a position among the draws that the key gives."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import blake2b
from numbers import Integral
from typing import TypeAlias, TypeVar
from weakref import WeakSet

import numpy as np

from alea_py.core.lanes import Lanes
from alea_py.core.philox import derive
from alea_py.core.read_ahead import ValuesAhead
from alea_py.core.uniform import UNIT
from alea_py.errors import LimitError, ParameterError, UsageError

T = TypeVar("T")
# As text, since naming np.random would import it.
Seed: TypeAlias = "Random | int | np.integer | np.random.Generator | np.random.SeedSequence | None"

_STATE_VERSION = 1
_END = 2**63 - 2**20  # leaves room to read ahead
# Slots that no model reaches.
_SPAWN_SLOT = 0xFFFFFFFF
POOL_SLOT = 0xFFFFFFFE
SEARCH_SLOT = 0xFFFFFFFD

# One lock serves every Random, so that a fork can leave none of them held.
_lock = threading.Lock()
_unseeded: "WeakSet[Random]" = WeakSet()
_refusals: dict[int, Callable[[], object]] = {}  # for each thread that is running a callback


def _after_fork_in_child() -> None:
    for rng in _unseeded:
        rng._key = _key(None)
    _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_after_fork_in_child
    )


@contextmanager
def refusing(refuse: Callable[[], object]) -> Iterator[None]:
    """Within this, any draw that this thread asks for calls `refuse`."""
    thread = threading.get_ident()
    outer = _refusals.get(thread)
    _refusals[thread] = refuse
    try:
        yield
    finally:
        _refusals.pop(thread)
        if outer:
            _refusals[thread] = outer


def whole_number(value: object, owner: str, name: str, least: int = 0) -> int:
    """`value` as an int, accepting forms such as 1e6."""
    if type(value) is not int:
        if isinstance(value, bool) or not isinstance(value, Integral | float | np.floating):
            raise UsageError(f"{owner}: {name} must be a whole number, got {value!r}")
        if not isinstance(value, Integral) and not float(value).is_integer():
            raise ParameterError(f"{owner}: {name} must be a whole number, got {value!r}")
    if int(value) < least:
        raise ParameterError(f"{owner}: {name} must be at least {least}, got {value!r}")
    return int(value)


def _uniforms(lanes: Lanes, served: int) -> list[float]:
    size = min(1024, 8 + 4 * served)
    uniforms: list[float] = Lanes(lanes.key, lanes.start, size).draw(UNIT, 0).tolist()
    return uniforms


def _key_bytes(seed: object) -> bytes:
    if seed is None:
        return os.urandom(8)
    if isinstance(seed, Integral):
        number = whole_number(seed, "Random", "seed")
        digits = number.to_bytes(number.bit_length() // 8 + 1, "little")
        return blake2b(digits, digest_size=8).digest()
    if isinstance(seed, Random):
        return seed.spawn(1)[0]._key.to_bytes(8, "little", signed=True)
    if isinstance(seed, np.random.Generator):
        return seed.bytes(8)
    if isinstance(seed, np.random.SeedSequence):
        return seed.generate_state(2).astype("<u4").tobytes()
    raise UsageError(
        "rng must be a Random, an integer seed, a NumPy Generator or SeedSequence, or None; "
        f"got {type(seed).__name__}"
    )


def _key(seed: object) -> int:
    return int.from_bytes(_key_bytes(seed), "little", signed=True)


class Random:
    """A Philox4x32-10 stream. It is safe to share between threads, and pickles with its position.

    >>> rng = Random(7)
    >>> 0 < rng.random() < 1
    True
    >>> left, right = rng.spawn(2)
    >>> left.random() != right.random()
    True
    """

    __slots__ = ("__weakref__", "_ahead", "_key", "_position", "_spawned")
    _key: int
    _position: int
    _spawned: int
    _ahead: ValuesAhead[float]

    def __init__(self, seed: Seed = None) -> None:
        self.__setstate__((_STATE_VERSION, _key(seed), 0, 0))
        if seed is None or (isinstance(seed, Random) and seed in _unseeded):
            _unseeded.add(self)

    def random(self) -> float:
        """A uniform strictly inside (0, 1)."""
        return self._ahead.one(self._key, self._advance(1))

    def spawn(self, n: int) -> "list[Random]":
        """`n` streams, independent of this one, of each other and of earlier children."""
        n = whole_number(n, "Random.spawn", "n")
        with _lock:
            first = self._spawned
            self._spawned += n
        children = [object.__new__(Random) for _ in range(n)]
        for number, child in enumerate(children, first):
            child.__setstate__((_STATE_VERSION, derive(self._key, _SPAWN_SLOT, number), 0, 0))
        if self in _unseeded:
            _unseeded.update(children)
        return children

    def _advance(self, count: int) -> int:
        if _refusals and (refuse := _refusals.get(threading.get_ident())):
            refuse()
        with _lock:
            position = self._position
            end = position + count
            if end > _END:
                raise LimitError("a Random gives at most 2**63 - 2**20 draws; spawn another")
            self._position = end
        return position

    def __getstate__(self) -> tuple[int, ...]:
        return _STATE_VERSION, self._key, self._position, self._spawned

    def __setstate__(self, state: tuple[int, ...]) -> None:
        if state[0] != _STATE_VERSION:
            raise ParameterError(
                f"this Random was saved in format {state[0]} by a newer alea_py; upgrade to open it"
            )
        _, self._key, self._position, self._spawned = state
        self._ahead = ValuesAhead(_uniforms)

    def __repr__(self) -> str:
        return f"<Random {self._key % 2**64:016x} at draw {self._position}>"


class DrawRandom(Random):
    """The stream of one draw of a user's sampler. Only that call holds it, so it needs no lock."""

    __slots__ = ("_first",)
    _first: list[float]  # its first uniforms, made together with those of other draws

    def __init__(self, key: int, first: list[float]) -> None:
        self._key, self._first = key, first
        self._position = self._spawned = 0
        self._ahead = ValuesAhead(_uniforms)

    def random(self) -> float:
        position = self._position
        if position >= len(self._first):
            return super().random()
        self._position = position + 1
        return self._first[position]


def as_random(rng: Seed) -> Random:
    if isinstance(rng, Random):
        return rng
    return Random(int.from_bytes(os.urandom(8)) if rng is None else rng)  # it will see no fork


def reserve(rng: Random, count: int) -> Lanes:
    """The next `count` draws of `rng`, which moves past them."""
    return Lanes(rng._key, rng._advance(count), count)


def draw_streams(lanes: Lanes, slot: int, length: int) -> list[tuple[int, list[float]]]:
    """For each lane, the key of a stream of its own, and that many of its first uniforms."""
    keys = lanes.enter(slot, 0).enter_each(0, lanes.all_indices()).keys
    indices = np.tile(np.arange(length), len(keys))
    uniforms = Lanes(0, 0, len(indices), keys.repeat(length), indices).draw(UNIT, 0)
    return list(zip(keys.tolist(), uniforms.reshape(-1, length).tolist(), strict=True))


def call_per_draw(function: Callable[[Random], T], lanes: Lanes, slot: int) -> list[T]:
    """`function(rng)` for each lane, on a stream of the lane's own."""
    results: list[T] = []
    rng = DrawRandom(0, [])
    length = 1  # of each stream's first uniforms: as many as recent draws took
    for part in lanes.split(256):
        for rng._key, rng._first in draw_streams(part, slot, length):
            rng._position = rng._spawned = 0
            results.append(function(rng))
            if length < rng._position <= 32:
                length = rng._position
    return results
