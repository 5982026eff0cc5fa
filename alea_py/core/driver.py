"""Samplers as scalar functions, and the one driver that runs them on a CPU."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from attrs import frozen
from numba import types
from numba.extending import overload
from numpy import uint64
from numpy.lib.stride_tricks import as_strided

from alea_py.arrays import Array, Ints
from alea_py.core.jit import kernel, part_of_kernel, scalar
from alea_py.core.philox import Whole, Word, block, narrow_word

Stage: TypeAlias = Callable[[Word, Word, Any, Any], tuple[Any, Any]]

NO_TABLE = np.empty(0)
MAX_ATTEMPTS = 10_000
UNSURE = 2
_BATCH = 4096  # draws whose working arrays stay in cache
_ZERO = uint64(0)
_PAD = 8  # short batches are padded to whole vectors, to keep them off the scalar path


@frozen(eq=False, slots=False)
class Sampler:
    """One way to turn random bits into a value.

    `setup(*parameters)` gives constants. A stage maps (a, b, constants, table) to (value, done),
    where `a` is a word of `bits` bits and `b` one of 64. The stages see the same words in turn
    until one is done; if none is, the draw starts again on fresh words. With 16 or 64 bits the
    first stage must not read `b`; with 128 it has both words.
    """

    name: str
    dtype: type
    bits: int
    setup: Callable[..., object]
    stages: tuple[Stage, ...]
    # A table that never changes. Compiled in, it cannot alias, and reads from it vectorise.
    table: Array | None = None
    # For the CPU: a cheaper last stage with the same results, but that it may answer UNSURE.
    shortcut: Stage | None = None

    @cached_property
    def fixed(self) -> Callable[..., None]:
        return kernel(_driver(self, varying=False), self.name)

    @cached_property
    def varying(self) -> Callable[..., None]:
        return kernel(_driver(self, varying=True), self.name + "_varying")

    @cached_property
    def members(self) -> Callable[..., None]:
        """For a batch: each member has a key and parameters. Their draws start `spacing` apart."""
        return kernel(_driver(self, varying=False, by_member=True), self.name + "_members")

    def three_stages(self, last: Stage | None = None) -> tuple[Stage, ...]:
        last = last or self.stages[-1]
        return (*self.stages[:-1], last, last, last)[:3]


@scalar
def unchanged(x: float) -> float:
    """The setup of a sampler whose one parameter is its constant."""
    return x


@scalar
def attempt_words(
    key: Whole, index: Whole, slot: int, attempt: int, bits: int
) -> tuple[Word, Word]:
    """The words of one attempt. A narrow sampler's first `a` comes from `narrow_word` instead."""
    a, b = block(key, index, slot, attempt if bits == 128 else attempt + 1)
    return (a & uint64(0xFFFF) if bits == 16 else a), b


def _row(parameters: object, i: object) -> Any:
    """The parameters of draw or draws i, from a tuple of scalars or a tuple of arrays."""


@overload(_row, jit_options={"forceinline": True})
def _compile_row(parameters, i):  # type: ignore[no-untyped-def]
    if not isinstance(parameters[0], types.Array):
        return lambda parameters, i: parameters
    if len(parameters) > 3:
        return lambda parameters, i: _row(parameters[:3], i) + _row(parameters[3:], i)
    return (
        lambda parameters, i: (parameters[0][i],),
        lambda parameters, i: (parameters[0][i], parameters[1][i]),
        lambda parameters, i: (parameters[0][i], parameters[1][i], parameters[2][i]),
    )[len(parameters) - 1]


def _places_of_zeros(flags: int) -> list[int]:
    places = [place for place in range(8) if not flags >> place & 1]
    return places + [0] * (8 - len(places))


# For each pattern of eight flags, the places of those that are clear, packed four to a word.
_CLEAR = np.array(list(map(_places_of_zeros, range(256))), np.uint16).view(uint64).ravel()
_EACH_BYTE, _BYTES_TO_BITS = uint64(0x0101010101010101), uint64(0x0102040810204080)


@part_of_kernel(forceinline=True)
def _list_pending(eights: Array, size: int, fours: Array, sparse: bool) -> int:
    """List the draws that are not done. `eights` has their flags, and `fours` takes the list.

    Each word of `fours` holds the entry at its place, and the next three.
    """
    count = _ZERO
    for group in range((size + 7) >> 3):
        flags = eights[group]
        if sparse and flags == _EACH_BYTE:
            continue
        pattern = (flags * _BYTES_TO_BITS >> uint64(56)) << uint64(1)
        first = uint64(group) * uint64(0x0008000800080008)
        fours[count] = first + _CLEAR[pattern]
        fours[count + uint64(4)] = first + _CLEAR[pattern + uint64(1)]
        count += uint64(8) - (flags * _EACH_BYTE >> uint64(56))
    return int(np.int64(count))


def _driver(sampler: Sampler, varying: bool, by_member: bool = False) -> Callable[..., None]:
    """Run the first stage over a batch, then each later one over the draws still pending."""
    setup, dtype, bits, stages = sampler.setup, sampler.dtype, sampler.bits, len(sampler.stages)
    first, second, third = sampler.three_stages(sampler.shortcut)
    last, has_shortcut = sampler.stages[-1], sampler.shortcut is not None
    word_type = np.uint16 if bits == 16 else uint64
    built_in = NO_TABLE if sampler.table is None else sampler.table
    has_table = sampler.table is not None
    wide, share = bits == 128, 128 // bits

    def drive(
        out: Array,
        key: int,
        keys: Ints,
        start: int,
        indices: Ints,
        slot: int,
        params: Any,
        given: Array,
        spacing: int,
    ) -> None:
        table = built_in if has_table else given
        room = min(_BATCH, out.size) + 2 * _PAD
        space = np.empty((7, room), uint64)
        blocks, highs = space[0], space[1]  # the batch's first words, and a wide sampler's second
        a, b = space[2], space[3]  # the words of the pending draws
        rows, eights = space[4].view(np.uint16), space[5]
        fours = as_strided(space[4], (room,), (2,))
        values, done = space[6].view(dtype), eights.view(np.uint8)
        fixed = setup(*_row(params, 0))
        member_keys, each, members = keys, out.size, 1
        if by_member:
            keys, members = keys[:0], keys.size
            each = out.size - (members - 1) * spacing
        member, end = 0, 0
        while member < members:
            base, size = end, min(_BATCH, each - end)
            if by_member and base == 0:
                key = member_keys[member]
                fixed = setup(*_row(params, member))
            batch = out[member * spacing + base : member * spacing + base + size]
            words = blocks.view(word_type)
            member, end = (member + 1, 0) if base + size == each else (member, base + size)
            own_keys, own_indices = keys[base:], indices[base:]
            if indices.size == 0:
                origin, skip = (start + base) // share, (start + base) % share
                for j in range((skip + size + share - 1) // share):
                    if wide:
                        words[j], highs[j] = block(key, origin + j, slot, 0)
                    else:
                        blocks[2 * j], blocks[2 * j + 1] = block(key, origin + j, slot, 0)
                words = words[skip:]
            else:
                for j in range(size):
                    a[j] = own_keys[j] if keys.size else key
                for j in range(size):
                    if wide:
                        words[j], highs[j] = block(a[j], own_indices[j], slot, 0)
                    else:
                        words[j] = narrow_word(a[j], own_indices[j], slot, bits)
            for j in range(size):
                c = setup(*_row(params, uint64(base + j))) if varying else fixed
                batch[j], done[j] = first(uint64(words[j]), highs[j] if wide else _ZERO, c, table)
            for j in range(size, size + 8):
                done[j] = 1
            count = _list_pending(eights, size, fours, bits == 16)
            attempt, stage = 0, 1
            while count:
                if stage == stages:
                    attempt, stage = attempt + 1, 0
                    if attempt == MAX_ATTEMPTS:
                        raise ArithmeticError("a sampler rejected every proposal")
                padded = (count + _PAD - 1) & -_PAD
                for j in range(count, padded):
                    rows[j], a[j], b[j] = rows[0], a[0], b[0]
                unread = attempt == 0 and stage == 1
                if stage == 0 or (unread and not wide):
                    for j in range(padded):
                        row = rows[j]
                        a[j] = own_keys[row] if keys.size else key
                        b[j] = own_indices[row] if indices.size else start + base + np.int64(row)
                    for j in range(padded):
                        a[j], b[j] = attempt_words(a[j], b[j], slot, attempt, bits)
                for j in range(padded if unread else 0):
                    a[j] = words[rows[j]]
                    if wide:
                        b[j] = highs[rows[j]]
                # Gathered beforehand, or LLVM cannot vectorise the stage.
                own = _row(params, rows[:padded] + uint64(base)) if varying else params
                if stage == 0:
                    for j in range(padded):
                        c = setup(*_row(own, j)) if varying else fixed
                        values[j], done[j] = first(a[j], b[j], c, table)
                elif stages > 1 and stage == 1:
                    for j in range(padded):
                        c = setup(*_row(own, j)) if varying else fixed
                        values[j], done[j] = second(a[j], b[j], c, table)
                elif stages > 2:
                    for j in range(padded):
                        c = setup(*_row(own, j)) if varying else fixed
                        values[j], done[j] = third(a[j], b[j], c, table)
                kept = _ZERO
                for j in range(count):
                    if has_shortcut and done[j] == UNSURE:
                        c = setup(*_row(own, j)) if varying else fixed
                        values[j], done[j] = last(a[j], b[j], c, table)
                    batch[rows[j]] = values[j]
                    rows[kept], a[kept], b[kept] = rows[j], a[j], b[j]
                    kept += uint64(1 - done[j])
                count, stage = int(np.int64(kept)), stage + 1

    return drive
