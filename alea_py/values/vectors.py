"""Operations on whole vectors and joints. Floats add up from the left, in blocks of any shape."""

import operator
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate

import numpy as np

from alea_py.arrays import Array, Floats, Ints
from alea_py.core.jit import kernel
from alea_py.errors import NotExactError, ParameterError, UsageError
from alea_py.values.arithmetic import is_float
from alea_py.values.calls import per_value, without_nan
from alea_py.values.columns import (
    Argument,
    Column,
    Faulty,
    Record,
    Vector,
    assemble,
    comparable,
    concatenate,
    filled,
    from_values,
    is_number_or_numeric,
    is_numeric,
    magnitude,
    pick,
    row_count,
    starts,
    to_floats,
    to_values,
)
from alea_py.values.grouping import group, split
from alea_py.values.logic import truth
from alea_py.values.operation import Operation, Reduction, apply, for_each_element


def record(*fields: Argument, detail: tuple[str, ...] | None = None) -> Record:
    size = row_count(fields)
    return Record(tuple(filled(field, size) for field in fields), detail)


def stack(*elements: Argument) -> Vector:
    size = row_count(elements)
    return Vector(concatenate([filled(e, size) for e in elements]), len(elements), size)


def no_vector(column: Column) -> Column:
    if isinstance(column, Vector):
        raise UsageError(
            "a labelled vector meets one from bind, whose labels are not known. Choose with where "
            "or Choice, which keep labels, or match by position with a list or .to_numpy()"
        )
    return column


def one_value(column: Column) -> Column:
    if isinstance(column, Vector):
        raise NotExactError("a vector from bind meets another; choose it with where or Choice")
    return column


def as_vector(column: Column) -> Vector:
    if isinstance(column, Vector):
        return column
    if isinstance(column, Record):
        return stack(*column.fields)
    rows = to_values(column)
    for row in rows:
        if not isinstance(row, tuple | list | np.ndarray):
            raise UsageError(f"this needs a vector, such as repeat(n, X), not {row!r:.60}")
    flat = from_values([value for row in rows for value in row])
    return Vector(flat, np.array([len(row) for row in rows], np.int64), len(rows))


def as_fixed(column: Column, length: int) -> Vector:
    """A vector whose rows are known to have this length."""
    if isinstance(column, Vector) and column.fixed:
        return column
    if not len(column):
        return Vector(np.empty(0), length, 0)
    vector = as_vector(column)
    entries = np.arange(length)[:, None] + starts(vector.row_lengths())
    return Vector(pick(vector.flat, entries.ravel()), length, vector.rows)


def _by_length(function: Callable[[Vector], Column], column: Column) -> Column:
    """Extend a function of equally long vectors to any."""
    vector = as_vector(column)
    if isinstance(vector.lengths, int):
        return function(vector)
    if not vector.rows:
        return function(Vector(vector.flat, 0, 0))
    codes, first = group([vector.lengths], vector.rows)
    offsets = starts(vector.lengths)
    parts = []
    for rows, length in zip(split(codes, len(first)), vector.lengths[first].tolist(), strict=True):
        entries = (np.arange(length)[:, None] + offsets[rows]).ravel()
        parts.append((rows, function(Vector(pick(vector.flat, entries), length, len(rows)))))
    result = assemble(parts, vector.rows)
    return result.ragged() if isinstance(result, Vector) else result


def _grid(step: Operation, name: str, vector: Vector) -> Array | None:
    """The elements as a (length, rows) array, if NumPy can reduce them without wrapping."""
    flat, length = vector.flat, vector.length
    if not is_numeric(flat):
        return None
    if step.connective:
        flat = truth(flat, f".{name}()")
    elif step.ufunc in (np.add, np.multiply) and flat.dtype.kind != "f":
        bits = magnitude(flat).bit_length()
        bits = bits + length.bit_length() if step.ufunc is np.add else bits * length
        if bits > 62:
            return None
        flat = flat.astype(np.int64, copy=False)
    return flat.reshape(length, vector.rows)


def _running(step: Operation, vector: Vector, detail: object) -> Iterator[Column]:
    elements = map(vector.element, range(vector.length))
    return accumulate(elements, lambda a, b: apply(step, (a, b), vector.rows, detail))


def _of_nothing(call: str, rows: int) -> Faulty:
    error = ParameterError(f"{call} of an empty vector; guard it with where or a condition")
    return Faulty(np.zeros(rows, np.int64), np.ones(rows, bool), error)


def _reduce_fixed(reduction: Reduction, name: str, detail: object, vector: Vector) -> Column:
    step, empty = reduction
    if not vector.length:
        if empty is not None:
            return filled(empty, vector.rows)
        return _of_nothing(f".{name}()", vector.rows)
    grid = _grid(step, name, vector)
    if grid is None or step.ufunc is None or (detail and is_float(grid)):
        *_, last = _running(step, vector, detail)
        return last
    with np.errstate(invalid="ignore"):
        if vector.rows == 1:  # NumPy would sum a lone row pairwise
            return without_nan(step.ufunc.accumulate(grid)[-1], name)
        return without_nan(step.ufunc.reduce(grid), name)


def reduce(reduction: Reduction, name: str, column: Column, detail: object = None) -> Column:
    """`detail` is that of each step."""
    return _by_length(partial(_reduce_fixed, reduction, name, detail), column)


def _scan_fixed(step: Operation, name: str, detail: object, vector: Vector) -> Vector:
    grid = _grid(step, name, vector)
    if grid is None or step.ufunc is None or (detail and is_float(grid)):
        return stack(*_running(step, vector, detail)) if vector.length else vector
    with np.errstate(invalid="ignore"):
        if vector.rows < 64:
            results = step.ufunc.accumulate(grid)
        else:  # NumPy would walk one row at a time
            results = np.empty_like(grid)
            results[:1] = grid[:1]
            for j in range(1, vector.length):
                step.ufunc(results[j - 1], grid[j], out=results[j])
    return Vector(without_nan(results.ravel(), name), vector.length, vector.rows)


def scan(step: Operation, name: str, column: Column, detail: object = None) -> Column:
    """The running results of `step`, whose detail is `detail`."""
    return _by_length(partial(_scan_fixed, step, name, detail), column)


def _locate_fixed(name: str, vector: Vector) -> Column:
    if not vector.length:
        return _of_nothing(f"np.{name}", vector.rows)
    grid = comparable(vector.flat).reshape(vector.length, vector.rows)
    return np.asarray(grid.argmin(0) if name == "argmin" else grid.argmax(0))


def locate(name: str, column: Column) -> Column:
    """The position of the first least or greatest element."""
    return _by_length(partial(_locate_fixed, name), column)


def lengths(column: Column) -> Column:
    return as_vector(column).row_lengths()


def end_to_end(*columns: Argument) -> Vector:
    size = row_count(columns)
    parts = [as_vector(filled(column, size)) for column in columns]
    if all(part.fixed for part in parts):
        flat = concatenate([part.flat for part in parts])
        return Vector(flat, sum(part.length for part in parts), size)
    parts = [part.ragged() for part in parts]
    order = np.concatenate([part.owners() for part in parts]).argsort(kind="stable")
    total = np.sum([part.row_lengths() for part in parts], axis=0)
    return Vector(pick(concatenate([part.flat for part in parts]), order), total, size)


def interpolated(column: Column, detail: tuple[Floats, Floats, float, float]) -> Floats:
    return np.asarray(np.interp(to_floats(column, "np.interp"), *detail))


def _sort_fixed(vector: Vector) -> Vector:
    flat, length, rows = vector.flat, vector.length, vector.rows
    if not is_numeric(flat):
        values = comparable(flat).reshape(length, rows)
        entries = values.argsort(0, kind="stable") * rows + np.arange(rows)
        return Vector(pick(flat, entries.ravel()), length, rows)
    grid = flat.reshape(length, rows)
    if length > 8 or rows < 256:
        return Vector(np.sort(grid, 0).ravel(), length, rows)
    grid = grid.copy()
    for sweep in range(length):  # odd-even transposition, on all rows at once
        a, b = grid[sweep % 2 : length - 1 : 2], grid[sweep % 2 + 1 :: 2]
        a[:], b[:] = np.minimum(a, b), np.maximum(a, b)
    return Vector(grid.ravel(), length, rows)


def sort(column: Column) -> Column:
    return _by_length(_sort_fixed, column)


def _chosen(places: Ints | slice, vector: Vector) -> Vector:
    chosen = np.arange(vector.length)[places] if isinstance(places, slice) else places
    if type(vector.flat) is np.ndarray:
        grid = vector.flat.reshape(vector.length, vector.rows)
        return Vector(grid[chosen].ravel(), len(chosen), vector.rows)
    entries = (chosen[:, None] * vector.rows + np.arange(vector.rows)).ravel()
    return Vector(pick(vector.flat, entries), len(chosen), vector.rows)


def _at(vector: Vector, rows: Ints, places: Ints) -> Column:
    if isinstance(vector.lengths, int):
        return pick(vector.flat, places * vector.rows + rows)
    return pick(vector.flat, starts(vector.lengths)[rows] + places)


def _element(vector: Vector, key: Argument) -> Column | None:
    """None unless the key is an integer that is in range in every row."""
    if type(key) is int and vector.fixed and -vector.length <= key < vector.length:
        return vector.element(key % vector.length)
    if not is_number_or_numeric(key) or np.result_type(key).kind != "i":
        return None
    place = np.where(np.less(key, 0), key + vector.lengths, key)
    if not np.all((place >= 0) & (place < vector.lengths)):
        return None
    return _at(vector, np.arange(vector.rows), place)


def _elements(vector: Vector, keys: Vector) -> Vector:
    """The elements at a vector of positions."""
    places = keys.flat if len(keys.flat) else np.arange(0)
    if not is_numeric(places) or places.dtype.kind != "i":
        raise UsageError("a vector of positions must hold whole numbers")
    owners = keys.owners()
    sizes = vector.row_lengths()[owners]
    places = np.where(np.less(places, 0), places + sizes, places)
    if np.any((places < 0) | (places >= sizes)):
        raise IndexError("a vector of positions holds one that is out of range")
    return Vector(_at(vector, owners, places), keys.lengths, keys.rows)


def at_places(column: Column, detail: Ints) -> Column:
    """The elements at these positions, of a vector of fixed length."""
    return _by_length(partial(_chosen, detail), column)


def index_each(column: Column, key: Argument) -> Vector:
    vector = as_vector(column)
    flat = index(vector.flat, for_each_element(key, vector)) if len(vector.flat) else vector.flat
    return Vector(flat, vector.lengths, vector.rows)


def index(column: Argument, key: Argument) -> Column:
    if type(key) is Vector:
        return _elements(as_vector(filled(column, key.rows)), key)
    if type(column) is Record:
        if type(key) is int:
            return column.fields[key]
        if type(key) is str and column.names:
            return column.fields[column.names.index(key)]
    if type(column) is Vector:
        if type(key) is slice:
            return _by_length(partial(_chosen, key), column)
        if (element := _element(column, key)) is not None:
            return element
        return per_value(_item, (column, key), "indexing")
    return per_value(operator.getitem, (column, key), "indexing")


def _item(elements: tuple[object, ...], key: int) -> object:
    if isinstance(key, int) and not -len(elements) <= key < len(elements):
        raise IndexError(
            f"index {key} is out of range in a draw with {len(elements)} elements. For a loop that "
            "may have stopped, write L.path[np.minimum(k, L.steps)]"
        )
    return elements[key]


def transform(vector: Vector, detail: Floats) -> Vector:
    """A float vector times the matrix `detail`."""
    # BLAS rounds differently for different block sizes, so add the terms in a fixed order.
    grid = to_floats(vector.flat, "transform").reshape(vector.length, vector.rows)
    return Vector(matrix_product(detail, grid).ravel(), len(detail), vector.rows)


_TILE = 512


@kernel
def matrix_product(matrix: Floats, grid: Floats) -> Floats:
    out = np.empty((matrix.shape[0], grid.shape[1]))
    for start in range(0, grid.shape[1], _TILE):  # so that the sums stay in the nearest cache
        for i in range(matrix.shape[0]):
            target = out[i, start : start + _TILE]
            target[:] = 0.0
            for j in range(matrix.shape[1]):
                factor, source = matrix[i, j], grid[j, start : start + _TILE]
                if factor != 0:
                    for row in range(source.size):
                        target[row] += factor * source[row]
    return out
