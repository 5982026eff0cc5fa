"""The kinds of column, and conversions between columns and Python values.

A column is a one-dimensional array (bool, int64, float64 or object), a `Record`, a `Vector` or a
`Faulty`. Anything else is a constant, which stands for itself in every row.
"""

import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias, TypeGuard, TypeVar, final, overload

import numpy as np
from attrs import define

from alea_py.arrays import Array, Flags, Floats, Ints
from alea_py.core.jit import kernel
from alea_py.errors import LimitError, UsageError
from alea_py.results.estimate import Estimate

Value: TypeAlias = Any  # one of the user's values, of any type
T = TypeVar("T")

EXACT_IN_FLOAT = 2**53

# A mix of ints and floats becomes floats, and which rows are mixed depends on the block. So while
# this is set, for values that a user's function will see, each keeps its own type.
keeping_types = ContextVar("keeping_types", default=False)


@contextmanager
def types_kept(kept: bool = True) -> Iterator[None]:
    token = keeping_types.set(kept)
    try:
        yield
    finally:
        keeping_types.reset(token)


@final
@define(eq=False)
class Record:
    """The values of a joint: a column for each field."""

    fields: tuple["Column", ...]
    names: tuple[str, ...] | None = None

    def __len__(self) -> int:
        return len(self.fields[0])

    @property
    def layout(self) -> tuple[tuple[str, ...] | None, int]:
        return self.names, len(self.fields)


@final
@define(eq=False)
class Vector:
    """A vector in each row.

    With one length for all rows, `flat` holds every row's first element, then every row's second.
    With an array of lengths, it holds the first row's elements, then the second's.
    """

    flat: "Column"
    lengths: int | Ints
    rows: int

    def __len__(self) -> int:
        return self.rows

    @property
    def fixed(self) -> bool:
        return isinstance(self.lengths, int)

    @property
    def length(self) -> int:
        """The one length of a fixed vector."""
        assert isinstance(self.lengths, int)
        return self.lengths

    def row_lengths(self) -> Ints:
        return np.full(self.rows, self.lengths) if isinstance(self.lengths, int) else self.lengths

    def owners(self) -> Ints:
        """The row of each entry of `flat`."""
        rows = np.arange(self.rows)
        return np.tile(rows, self.length) if self.fixed else rows.repeat(self.lengths)

    def element(self, j: int) -> "Column":
        return window(self.flat, j * self.rows, (j + 1) * self.rows)

    def ragged(self) -> "Vector":
        if not self.fixed:
            return self
        order = np.arange(self.rows * self.length).reshape(self.length, self.rows).T.ravel()
        return Vector(pick(self.flat, order), self.row_lengths(), self.rows)


@final
@define(eq=False)
class Faulty:
    """A column whose `bad` rows failed. The error waits, as a guard may yet drop them."""

    values: "Column"
    bad: Flags
    error: Exception

    def __len__(self) -> int:
        return len(self.bad)


@final
@define(eq=False, repr=False)
class ConstantVector:
    """A constant that is a vector. With further axes, its elements are vectors too."""

    values: Array

    def __getitem__(self, place: int) -> Value:
        element = self.values[place]
        return ConstantVector(element) if self.values.ndim > 1 else plain(element)

    def __repr__(self) -> str:
        shown = [repr(self[place]).removesuffix(".0") for place in range(min(len(self.values), 6))]
        return f"[{', '.join(shown)}{', …' * (len(self.values) > 6)}]"


Column: TypeAlias = Array | Record | Vector | Faulty
Argument: TypeAlias = Column | object  # a column or a constant
COLUMN_TYPES = frozenset({np.ndarray, Record, Vector, Faulty})


def is_column(argument: Argument) -> TypeGuard[Column]:
    return type(argument) in COLUMN_TYPES


def row_count(arguments: Iterable[Argument]) -> int:
    """The length of those that are not constants."""
    return len(next(filter(is_column, arguments)))


def starts(lengths: Ints) -> Ints:
    return np.asarray(lengths.cumsum() - lengths)


def ranges(first: Ints, lengths: Ints) -> Ints:
    """first[i], ..., first[i] + lengths[i] - 1 for each i in turn."""
    shifts = (first - starts(lengths)).repeat(lengths)
    return shifts + np.arange(len(shifts))


@overload
def pick(column: Array, rows: Ints) -> Array: ...
@overload
def pick(column: Column, rows: Ints) -> Column: ...
@overload
def pick(column: Argument, rows: Ints) -> Argument: ...
def pick(column: Argument, rows: Ints) -> Argument:
    if type(column) is np.ndarray:
        return column.take(rows)
    if type(column) is Record:
        return Record(tuple(pick(field, rows) for field in column.fields), column.names)
    if type(column) is Faulty:
        return faulty(pick(column.values, rows), column.bad.take(rows), column.error)
    if type(column) is not Vector:
        return column
    if isinstance(column.lengths, int) and type(column.flat) is np.ndarray:
        grid = column.flat.reshape(column.lengths, column.rows)
        return Vector(grid.take(rows, 1).ravel(), column.lengths, len(rows))
    if isinstance(column.lengths, int):
        entries = (np.arange(column.lengths)[:, None] * column.rows + rows).ravel()
        return Vector(pick(column.flat, entries), column.lengths, len(rows))
    lengths = column.lengths.take(rows)
    entries = ranges(starts(column.lengths).take(rows), lengths)
    return Vector(pick(column.flat, entries), lengths, len(rows))


@overload
def window(column: Column, start: int, stop: int) -> Column: ...
@overload
def window(column: Argument, start: int, stop: int) -> Argument: ...
def window(column: Argument, start: int, stop: int) -> Argument:
    """A run of rows, with no copy where that is possible."""
    if type(column) is np.ndarray:
        return column[start:stop]
    if type(column) is Vector and (start, stop) == (0, column.rows):
        return column
    return pick(column, np.arange(start, stop)) if is_column(column) else column


def faulty(values: Column, bad: Flags, error: Exception) -> Column:
    return Faulty(values, bad, error) if bad.any() else values


def settled(column: T) -> T:
    """The column, once no row may be dropped any more: a waiting error is raised."""
    if isinstance(column, Faulty):
        raise column.error
    if isinstance(column, Vector):
        settled(column.flat)
    return column


def filled(argument: Argument, size: int) -> Column:
    """A constant as a column of `size` rows."""
    if is_column(argument):
        return argument
    if type(argument) is ConstantVector:
        return Vector(from_array(argument.values.repeat(size, 0)), len(argument.values), size)
    return from_values([argument]).repeat(size)


def from_array(array: Array) -> Column:
    """The column whose rows lie along the first axis. Further axes make it one of vectors."""
    if array.ndim == 1:
        return array
    rows, length, *inner = array.shape
    return Vector(from_array(array.swapaxes(0, 1).reshape(rows * length, *inner)), length, rows)


def in_own_types(array: Array) -> Array:
    """Any NumPy array as one of bool, int64, float64 or object, with the same values."""
    kind = array.dtype.kind
    if kind in "bif" or (kind == "u" and array.max(initial=0) < 2**63):
        return array.astype({"b": bool, "f": np.float64}.get(kind, np.int64), copy=False)
    return from_values(list(array.ravel())).reshape(array.shape)


def objects(values: Sequence[object]) -> Array:
    return np.fromiter(values, object, len(values))


def plain(value: object) -> Value:
    """A NumPy number or string, or an Estimate, as Python's own. A time keeps its unit."""
    if isinstance(value, np.floating | Estimate):
        return float(value)
    if isinstance(value, np.generic) and value.dtype.kind in "iubSU":
        return value.item()
    return value


def is_missing(value: Value) -> bool:
    """NaN, or what pandas and NumPy put in place of a value."""
    if isinstance(value, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(value != value)
    return type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")


def is_real(value: object) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, np.timedelta64)


def from_values(values: Sequence[Value]) -> Array:
    """The narrowest array that loses nothing."""
    types = set(map(type, values))
    if len(types) == 1:
        (kind,) = types
        if kind is bool:
            return np.frombuffer(bytearray(values), bool)
        if kind is int or issubclass(kind, float):
            code = "q" if kind is int else "d"
            column: Array = np.empty(len(values), np.int64 if kind is int else np.float64)
            try:
                struct.pack_into(f"{len(values)}{code}", column.data, 0, *values)
            except struct.error:  # an integer of more than 64 bits
                return objects(values)
            return column
    if any(issubclass(kind, np.number | np.bool_ | np.character | Estimate) for kind in types):
        converted = [plain(value) for value in values]
        if set(map(type, converted)) != types:
            return from_values(converted)
    if types == {int, float} and not keeping_types.get():
        try:
            column = np.array(values, np.float64)
        except OverflowError:
            return objects(values)
        large = np.flatnonzero(np.abs(column) >= EXACT_IN_FLOAT)
        if all(float(values[row]) == values[row] for row in large.tolist()):
            return column
    return objects(values) if types else np.empty(0, np.int64)


def as_column(values: Sequence[Value]) -> Array:
    return values if isinstance(values, np.ndarray) else from_values(values)


def promoted(column: Column) -> Column:
    """With the ints and floats that kept their types as floats again."""
    if isinstance(column, Record):
        return Record(tuple(map(promoted, column.fields)), column.names)
    if isinstance(column, Vector):
        return Vector(promoted(column.flat), column.lengths, column.rows)
    if isinstance(column, np.ndarray) and column.dtype == object:
        return from_values(column.tolist())
    return column


def to_values(column: Column, *, hashable: bool = False) -> list[Value]:
    """Python values: tuples for vectors and joints, dicts for named joints unless `hashable`."""
    if isinstance(column, np.ndarray):
        values: list[Value] = column.tolist()
        return values
    if isinstance(column, Faulty):
        raise column.error
    if isinstance(column, Record):
        rows = zip(*(to_values(f, hashable=hashable) for f in column.fields), strict=True)
        if column.names is None or hashable:
            return list(rows)
        return [dict(zip(column.names, row, strict=True)) for row in rows]
    flat = to_values(column.flat, hashable=hashable)
    if isinstance(column.lengths, int):
        return [tuple(flat[row :: column.rows]) for row in range(column.rows)]
    spans = zip(starts(column.lengths).tolist(), column.lengths.tolist(), strict=True)
    return [tuple(flat[start : start + length]) for start, length in spans]


def comparable(column: Column) -> Array:
    """An array whose entries compare as the values do."""
    return column if is_numeric(column) else objects(to_values(column, hashable=True))


# Draws as `take` returns them.
Arrays: TypeAlias = "Array | tuple[Arrays, ...] | dict[str, Arrays]"


def to_arrays(column: Column) -> Arrays:
    if isinstance(column, np.ndarray):
        return column
    if isinstance(column, Record):
        arrays = tuple(map(to_arrays, column.fields))
        return arrays if column.names is None else dict(zip(column.names, arrays, strict=True))
    if isinstance(column, Vector) and column.fixed:
        flat = to_arrays(column.flat)
        if isinstance(flat, np.ndarray):
            return flat.reshape(column.length, column.rows, *flat.shape[1:]).swapaxes(0, 1)
    return objects(to_values(column))


def is_numeric(argument: Argument) -> TypeGuard[Array]:
    """Whether it is an array that NumPy can compute with."""
    return type(argument) is np.ndarray and argument.dtype.kind != "O"


def is_number_or_numeric(argument: Argument) -> TypeGuard[Array | float]:
    return kind_of(argument) != "O"


def kind_of(argument: Argument) -> str:
    """NumPy's letter for an array or a number: "b", "i" or "f". For all else it is "O"."""
    if type(argument) is np.ndarray:
        return argument.dtype.kind
    if type(argument) is int:
        return "i" if abs(argument) < 2**63 else "O"
    return "f" if type(argument) is float else "b" if type(argument) is bool else "O"


def check_numbers(column: Column, purpose: str) -> Array:
    """The column, if it holds numbers of some kind."""
    for value in () if is_numeric(column) else to_values(column):
        if not is_real(value):
            raise UsageError(
                f"{purpose} needs numbers, and this variable has values such as {value!r:.60}. "
                "Use X.table() for its law, prob(X == value) for one chance, or X.map(f) or X[i] "
                "to turn its values into numbers"
            )
    return column if isinstance(column, np.ndarray) else np.empty(0)


def to_floats(column: Column, purpose: str) -> Floats:
    try:
        return check_numbers(column, purpose).astype(np.float64, copy=False)
    except OverflowError:
        raise LimitError(f"{purpose}: an integer is too large for a float") from None


@kernel
def _magnitude(values: Ints) -> int:
    bits = 0
    for i in range(values.size):
        bits |= values[i] ^ (values[i] >> 63)
    return bits


def magnitude(integers: Array | float) -> int:
    """A bound on the absolute values, less than twice too large."""
    if not isinstance(integers, np.ndarray):
        return abs(int(integers))
    if integers.dtype.kind == "b":
        return 1
    return _magnitude(integers.ravel()) + 1


def recentred(numbers: Array, row: int) -> tuple[Array, int]:
    """Integers that floats would round, less one of them; and what was taken off."""
    if numbers.dtype == object and type(numbers[row]) is int and abs(numbers[row]) < 1e300:
        offset = int(float(numbers[row]))
        return numbers - offset, offset
    if numbers.dtype.kind != "i" or magnitude(numbers) <= EXACT_IN_FLOAT:
        return numbers, 0
    offset = int(float(numbers[row]))
    # By halves, since the differences may not fit in 64 bits.
    high = ((numbers >> 32) - (offset >> 32)).astype(np.longdouble)
    return high * 2**32 + ((numbers & 0xFFFFFFFF) - (offset & 0xFFFFFFFF)), offset


def concatenate(columns: Sequence[Column]) -> Column:
    """One column after another, in a type that loses nothing."""
    columns = [column for column in columns if len(column)] or columns[:1]
    if len(columns) == 1:
        return columns[0]
    if _all_are(columns, np.ndarray):
        return _concatenate_arrays(columns)
    if faults := [column for column in columns if isinstance(column, Faulty)]:
        values = concatenate([c.values if isinstance(c, Faulty) else c for c in columns])
        bad = [c.bad if isinstance(c, Faulty) else np.zeros(len(c), bool) for c in columns]
        return Faulty(values, np.concatenate(bad), faults[0].error)
    if _all_are(columns, Record) and len({c.layout for c in columns}) == 1:
        fields = zip(*(column.fields for column in columns), strict=True)
        return Record(tuple(map(concatenate, fields)), columns[0].names)
    if _all_are(columns, Vector):
        return _concatenate_vectors(columns)
    return objects([value for column in columns for value in to_values(column)])


def _all_are(columns: Sequence[object], kind: type[T]) -> TypeGuard[Sequence[T]]:
    return set(map(type, columns)) == {kind}


def _concatenate_arrays(arrays: Sequence[Array]) -> Array:
    kinds = {array.dtype.kind for array in arrays}
    if len(kinds) == 1:
        return np.concatenate(arrays)
    is_mix = kinds == {"i", "f"} and not keeping_types.get()
    lossless = is_mix and all(
        magnitude(array) <= EXACT_IN_FLOAT for array in arrays if array.dtype.kind == "i"
    )
    return np.concatenate(arrays, dtype=np.float64 if lossless else object)


def _concatenate_vectors(vectors: Sequence[Vector]) -> Vector:
    rows = sum(map(len, vectors))
    if not all(vector.fixed for vector in vectors) or len({v.length for v in vectors}) > 1:
        lengths = np.concatenate([vector.row_lengths() for vector in vectors])
        return Vector(concatenate([vector.ragged().flat for vector in vectors]), lengths, rows)
    length = vectors[0].length
    flats = [vector.flat for vector in vectors]
    if length and _all_are(flats, np.ndarray) and len({flat.dtype for flat in flats}) == 1:
        return Vector(np.hstack([flat.reshape(length, -1) for flat in flats]).ravel(), length, rows)
    elements = [vector.element(j) for j in range(length) for vector in vectors]
    return Vector(concatenate(elements or flats[:1]), length, rows)


def assemble(parts: Sequence[tuple[Ints, Column]], size: int) -> Column:
    """One column from (rows, column) parts that cover each row once."""
    joined = concatenate([column for _, column in parts])
    rows = np.concatenate([rows for rows, _ in parts])
    if isinstance(joined, np.ndarray):
        result = np.empty_like(joined)
        result[rows] = joined
        return result
    order = np.empty(size, np.int64)
    order[rows] = np.arange(size)
    return pick(joined, order)
