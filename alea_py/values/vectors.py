"""Operations on whole vectors and joints. Floats add up from the left, in blocks of any shape."""

import operator
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.core.jit import kernel
from alea_py.errors import ParameterError, UsageError
from alea_py.values.arithmetic import is_float
from alea_py.values.calls import per_value, without_nan
from alea_py.values.columns import (
    Argument,
    Column,
    Faulty,
    Record,
    Vector,
    assemble,
    concatenate,
    filled,
    from_values,
    is_number_or_numeric,
    is_numeric,
    magnitude,
    objects,
    pick,
    row_count,
    starts,
    to_floats,
    to_values,
)
from alea_py.values.grouping import group, split
from alea_py.values.logic import truth
from alea_py.values.operation import Operation, Reduction, apply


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


def as_vector(column: Column, name: str) -> Vector:
    if isinstance(column, Vector):
        return column
    if isinstance(column, Record):
        return stack(*column.fields)
    rows = to_values(column)
    for row in rows:
        if not isinstance(row, tuple | list | np.ndarray):
            raise UsageError(f".{name}() needs a vector, such as repeat(n, X), not {row!r:.60}")
    flat = from_values([value for row in rows for value in row])
    return Vector(flat, np.array([len(row) for row in rows], np.int64), len(rows))


def _by_length(function: Callable[[Vector], Column], name: str, column: Column) -> Column:
    """Extend a function of equally long vectors to any."""
    vector = as_vector(column, name)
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


def _reduce_fixed(reduction: Reduction, name: str, detail: object, vector: Vector) -> Column:
    step, empty = reduction
    if not vector.length:
        if empty is not None:
            return filled(empty, vector.rows)
        error = ParameterError(f".{name}() of an empty vector; guard it with where or a condition")
        return Faulty(np.zeros(vector.rows, np.int64), np.ones(vector.rows, bool), error)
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
    return _by_length(partial(_reduce_fixed, reduction, name, detail), name, column)


def _cumsum_fixed(add: Operation, detail: object, vector: Vector) -> Vector:
    grid = _grid(add, "cumsum", vector)
    if grid is None or (detail and is_float(grid)):
        return stack(*_running(add, vector, detail)) if vector.length else vector
    with np.errstate(invalid="ignore"):
        if vector.rows < 64:
            sums = grid.cumsum(0)
        else:  # NumPy's cumsum walks one row at a time
            sums = grid.copy()
            for j in range(1, vector.length):
                sums[j] += sums[j - 1]
    return Vector(without_nan(sums.ravel(), "cumsum"), vector.length, vector.rows)


def cumsum(add: Operation, column: Column, detail: object = None) -> Column:
    return _by_length(partial(_cumsum_fixed, add, detail), "cumsum", column)


def _sort_fixed(vector: Vector) -> Vector:
    flat, length, rows = vector.flat, vector.length, vector.rows
    if not is_numeric(flat):
        values = objects(to_values(flat, hashable=True)).reshape(length, rows)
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
    return _by_length(_sort_fixed, "sort", column)


def _slice_fixed(window: slice, vector: Vector) -> Vector:
    chosen = np.arange(vector.length)[window]
    entries = (chosen[:, None] * vector.rows + np.arange(vector.rows)).ravel()
    return Vector(pick(vector.flat, entries), len(chosen), vector.rows)


def _element(vector: Vector, key: Argument) -> Column | None:
    """None unless the key is an integer that is in range in every row."""
    if type(key) is int and vector.fixed and -vector.length <= key < vector.length:
        return vector.element(key % vector.length)
    if not is_number_or_numeric(key) or np.result_type(key).kind != "i":
        return None
    place = np.where(np.less(key, 0), key + vector.lengths, key)
    if not np.all((place >= 0) & (place < vector.lengths)):
        return None
    if isinstance(vector.lengths, int):
        return pick(vector.flat, place * vector.rows + np.arange(vector.rows))
    return pick(vector.flat, starts(vector.lengths) + place)


def index(column: Argument, key: Argument) -> Column:
    if type(column) is Record:
        if type(key) is int:
            return column.fields[key]
        if type(key) is str and column.names:
            return column.fields[column.names.index(key)]
    if type(column) is Vector:
        if type(key) is slice:
            return _by_length(partial(_slice_fixed, key), "slice", column)
        if (element := _element(column, key)) is not None:
            return element
    return per_value(operator.getitem, (column, key), "indexing")


def transform(vector: Vector, detail: Floats) -> Vector:
    """A float vector times the matrix `detail`."""
    # BLAS rounds differently for different block sizes, so add the terms in a fixed order.
    grid = to_floats(vector.flat, "transform").reshape(vector.length, vector.rows)
    return Vector(_matrix_product(detail, grid).ravel(), len(detail), vector.rows)


@kernel
def _matrix_product(matrix: Floats, grid: Floats) -> Floats:
    out = np.zeros((matrix.shape[0], grid.shape[1]))
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            factor, source, target = matrix[i, j], grid[j], out[i]
            if factor != 0:
                for row in range(source.size):
                    target[row] += factor * source[row]
    return out
