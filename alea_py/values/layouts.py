"""Turning what a user's function returns, tuples and dicts included, into columns."""

from collections.abc import Mapping, Sequence

import numpy as np

from alea_py.arrays import Flags
from alea_py.errors import UsageError
from alea_py.values.calls import without_nan
from alea_py.values.columns import (
    Column,
    Faulty,
    Record,
    Value,
    Vector,
    concatenate,
    from_array,
    from_values,
    in_own_types,
    to_values,
)


def _keys(value: Value) -> Sequence[Value] | None:
    """Those of its parts, if it has some."""
    if isinstance(value, Mapping):
        return list(value) or None
    has_parts = isinstance(value, tuple | list) or np.ndim(value) > 0
    return range(len(value)) if has_parts and len(value) else None


def has_parts(value: Value) -> bool:
    return isinstance(value, Mapping | tuple | list | np.ndarray) and _keys(value) is not None


def _split(rows: Sequence[Value], example: Value) -> Column:
    if not has_parts(example):
        return from_values(rows)
    keys = _keys(example) or ()
    for row in rows:
        if not has_parts(row) or set(_keys(row) or ()) != set(keys):
            raise UsageError(
                f"the function's results differ in their parts, as {example!r:.50} and {row!r:.50} "
                "do. Ask about one part, as in X[0], or make each result the same length"
            )
    parts = tuple(_split([row[key] for row in rows], example[key]) for key in keys)
    if isinstance(example, Mapping | tuple):
        return Record(parts, tuple(keys) if isinstance(example, Mapping) else None)
    return Vector(concatenate(parts), len(parts), len(rows))


def unpacked(column: Column, detail: Value) -> Column:
    """Values that have the parts of the example `detail`, as a joint or a vector."""
    return with_nan_marked(_split(to_values(column), detail), "the function")


def from_arrays(result: Value, size: int, name: str) -> Column:
    """What a vectorised function gave for `size` draws."""
    if hasattr(result, "keys") and (isinstance(result, Mapping) or result.ndim == 2):
        fields = tuple(from_arrays(result[key], size, name) for key in result)
        names = tuple(result)
    elif isinstance(result, tuple):
        fields, names = tuple(from_arrays(own, size, name) for own in result), None
    else:
        is_masked = hasattr(result, "filled")
        array = np.array(result.astype(float).filled(np.nan) if is_masked else result)
        if array.shape[:1] != (size,):
            raise UsageError(
                f"{name} was given {size} draws, and returned an array of shape {array.shape}. "
                "With vectorized=True, each result has the draws along its first axis: "
                "for a vector, reduce with axis=1"
            )
        return from_array(in_own_types(array))
    if not fields:
        raise UsageError(f"{name} returned an empty {type(result).__name__}")
    return Record(fields, names)


def _faults(column: Column, name: str) -> tuple[Flags, Exception] | None:
    if isinstance(column, Record):
        found = [own for field in column.fields if (own := _faults(field, name))]
        return (np.logical_or.reduce([bad for bad, _ in found]), found[0][1]) if found else None
    if isinstance(column, Vector):
        own = _faults(column.flat, name)
        return own and (np.asarray(own[0].reshape(column.length, column.rows).any(0)), own[1])
    marked = without_nan(column, name)
    return (marked.bad, marked.error) if isinstance(marked, Faulty) else None


def with_nan_marked(column: Column, name: str) -> Column:
    """As `without_nan`, in every part."""
    found = _faults(column, name)
    return Faulty(column, *found) if found else column
