"""Finding the equal rows of columns."""

from collections.abc import Hashable, Iterable, Iterator

import numpy as np
from numpy import uint64

from alea_py.arrays import Array, Ints
from alea_py.core.jit import kernel
from alea_py.values.columns import Argument, Faulty, Record, Vector, comparable


@kernel
def _refine(codes: Ints, keys: Ints, bound: int) -> Ints:
    """Renumber `codes` by (code, key) in order of first sight, and return each one's first row."""
    bits = 2
    while 1 << bits < 2 * bound:
        bits += 1
    table = np.zeros(1 << bits, np.int32)  # each cell holds a new code plus one
    mask = uint64((1 << bits) - 1)
    first, earlier = np.empty(bound, np.int64), np.empty(bound, np.int64)
    count = 0
    for row in range(keys.size):
        key, code = keys[row], codes[row]
        mixed = uint64(key) ^ (uint64(key) >> uint64(32))
        mixed = (mixed + uint64(code) * uint64(0xD1B54A32D192ED03)) * uint64(0x9E3779B97F4A7C15)
        cell = mixed >> uint64(64 - bits)
        while True:
            found = table[cell] - 1
            if found < 0:
                found, first[count], earlier[count] = count, row, code
                count += 1
                table[cell] = count
                break
            if keys[first[found]] == key and earlier[found] == code:
                break
            cell = (cell + uint64(1)) & mask
        codes[row] = found
    return first[:count]


@kernel
def _number_small(keys: Ints, codes: Ints) -> Ints:
    """As `_refine` on fresh codes, for keys from 0 to 1023. For other keys it returns no rows."""
    table = np.full(1024, -1)
    first = np.empty(1024, np.int64)
    count = 0
    for row in range(keys.size):
        key = uint64(keys[row])
        if key >= 1024:
            return first[:0]
        if table[key] < 0:
            table[key], first[count] = count, row
            count += 1
        codes[row] = table[key]
    return first[:count]


def identity(value: object) -> Hashable:
    """A dictionary key that tells 1, 1.0 and True apart, and takes unhashable values."""
    if type(value) is tuple:
        return tuple(map(identity, value))
    try:
        hash(value)
    except TypeError:
        return id(value)
    return type(value), value.hex() if type(value) is float else value


def _object_keys(values: Array) -> Ints:
    # Most rows repeat a few objects, so group by address before calling any Python code.
    codes, first = group([np.frombuffer(bytearray(values.tobytes()), np.intp)], len(values))
    seen: dict[Hashable, int] = {}
    keys = [seen.setdefault(identity(value), len(seen)) for value in values[first].tolist()]
    return np.array(keys, np.int64).take(codes)


def _keys(column: Argument) -> Iterator[Ints]:
    """Arrays of integers that are all equal in two rows just where the values are."""
    if type(column) is np.ndarray:
        if column.dtype.kind == "O":
            yield _object_keys(column)
        elif column.dtype.kind == "b":
            yield column.astype(np.int64)
        else:
            yield np.ascontiguousarray(column).view(np.int64)
    elif type(column) is Record:
        for field in column.fields:
            yield from _keys(field)
    elif type(column) is Faulty:
        yield from _keys(column.values)
        yield from _keys(column.bad)
    elif type(column) is Vector and column.fixed:
        for j in range(column.length):
            yield from _keys(column.element(j))
    elif type(column) is Vector:
        yield _object_keys(comparable(column))


def group(columns: Iterable[Argument], size: int) -> tuple[Ints, Ints]:
    """Each row's group, and each group's first row."""
    codes = np.empty(size, np.int64)
    first = None
    for keys in (keys for column in columns for keys in _keys(column)):
        if first is None:
            if size > 1024 and len(first := _number_small(keys, codes)):
                continue
            codes.fill(0)
        first = _refine(codes, keys, size)
    if first is None:  # there are only constants
        return np.zeros(size, np.int64), np.arange(min(size, 1))
    return codes, first


def split(codes: Ints, count: int) -> list[Ints]:
    """The rows of each group."""
    # NumPy sorts 16-bit keys by radix.
    order = np.argsort(codes.astype(np.uint16) if count <= 2**16 else codes, kind="stable")
    return np.split(order, np.bincount(codes, minlength=count).cumsum()[:-1])


def total_by(codes: Ints, count: int, weights: Array) -> Array:
    totals = np.zeros(count, weights.dtype)
    np.add.at(totals, codes, weights)
    return totals


def totals_by_number(numbers: Array, weights: Array) -> tuple[Array, Array]:
    """The distinct numbers in order, and the total weight of each."""
    if not np.count_nonzero(numbers[1:] <= numbers[:-1]):
        return numbers, weights
    low, high = numbers.item(numbers.argmin()), numbers.item(numbers.argmax())
    if type(low) is int and high - low < 4 * len(numbers):  # they need no sorting
        offsets = numbers - low
        (present,) = np.bincount(offsets).nonzero()
        return present + low, total_by(offsets, high - low + 1, weights)[present]
    numbers, codes = np.unique(numbers, return_inverse=True)
    return numbers, total_by(codes, len(numbers), weights)
