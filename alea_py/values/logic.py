"""Events on columns, and the choice between columns. A fault on a side not taken is dropped."""

from collections.abc import Container
from contextlib import suppress

import numpy as np

from alea_py.arrays import Array, Flags, Ints
from alea_py.core.jit import kernel
from alea_py.errors import UsageError
from alea_py.values.calls import per_value
from alea_py.values.columns import (
    EXACT_IN_FLOAT,
    Argument,
    Column,
    Faulty,
    Record,
    Value,
    assemble,
    faulty,
    filled,
    from_values,
    is_column,
    is_numeric,
    keeping_types,
    kind_of,
    magnitude,
    pick,
    row_count,
    to_floats,
    to_values,
)
from alea_py.values.decimals import as_compared

_NO_FAULTS = np.zeros((), bool)
_WORTH_BLENDING = 512  # rows; on fewer, np.where is quicker


def not_an_event(purpose: str, example: str) -> UsageError:
    return UsageError(
        f"{purpose} needs an event, whose values are False/True or 0/1, and got {example}. "
        "Compare first, with each comparison in parentheses: (X > 1) & (Y < 2)"
    )


def truth(event: Argument, purpose: str) -> Flags:
    """An event's column as booleans."""
    if is_numeric(event):
        if event.dtype.kind == "b":
            return event
        flags: Flags = event == 1
        if np.count_nonzero(flags) == np.count_nonzero(event):
            return flags
    values = to_values(filled(event, 1))
    for value in values:
        if not isinstance(value, int | float) or value not in (0, 1):
            raise not_an_event(purpose, f"the value {value!r:.60}")
    return np.array(values, bool)


def _values_and_faults(argument: Argument) -> tuple[Argument, Flags]:
    if type(argument) is Faulty:
        return argument.values, argument.bad
    return argument, _NO_FAULTS


def _truth_and_faults(event: Argument, purpose: str) -> tuple[Flags, Flags]:
    values, bad = _values_and_faults(event)
    if type(event) is Faulty and is_numeric(values):
        values = np.where(bad, False, values)
    return truth(values, purpose), bad


def connect(ufunc: np.ufunc, symbol: str, *events: Argument) -> Column:
    faults = [event for event in events if type(event) is Faulty]
    if not faults:
        flags: Flags = ufunc(*[truth(event, symbol) for event in events])
        return flags
    (a, a_bad), (b, b_bad) = (_truth_and_faults(event, symbol) for event in events)
    decisive = ufunc is np.logical_or  # the value of one side that makes the other irrelevant
    decided = ((a == decisive) & ~a_bad) | ((b == decisive) & ~b_bad)
    return faulty(ufunc(a, b), (a_bad | b_bad) & ~decided, faults[0].error)


@kernel
def _blend(flags: Flags, a: Ints, b: Ints, out: Ints) -> None:
    """np.where on 64-bit patterns, without its branch. An array of one entry is a constant."""
    first_a, first_b = a[0], b[0]
    if a.size == 1 and b.size == 1:
        for i in range(out.size):
            out[i] = first_a if flags[i] else first_b
    else:
        a_mask, b_mask = np.uint64(-(a.size > 1)), np.uint64(-(b.size > 1))
        for i in range(out.size):
            x, y = a[np.uint64(i) & a_mask], b[np.uint64(i) & b_mask]
            out[i] = y ^ ((x ^ y) & -np.int64(flags[i]))


def _select_numbers(flags: Flags, a: Value, b: Value) -> Array | None:
    """None unless both are numbers, and no integer would be rounded or has to stay one."""
    kinds = {kind_of(a), kind_of(b)}
    if "O" in kinds:
        return None
    if "i" in kinds and "f" in kinds:
        integers = a if kind_of(a) == "i" else b
        if keeping_types.get() or magnitude(integers) > EXACT_IN_FLOAT:
            return None
    if len(flags) < _WORTH_BLENDING:
        return np.asarray(np.where(flags, a, b))
    dtype = np.result_type(a, b)
    if dtype.kind == "b":
        return np.asarray(np.logical_or(flags & np.asarray(a, bool), ~flags & np.asarray(b, bool)))
    out = np.empty(len(flags), dtype)
    a_bits, b_bits = (np.ascontiguousarray(x, dtype).view(np.int64) for x in (a, b))
    _blend(np.ascontiguousarray(flags), a_bits, b_bits, out.view(np.int64))
    return out


def _select(flags: Flags, a: Argument, b: Argument) -> Column:
    if (numbers := _select_numbers(flags, a, b)) is not None:
        return numbers
    if not is_column(a) and not is_column(b):
        return from_values([b, a]).take(flags.view(np.uint8))
    if type(a) is Record and type(b) is Record and a.layout == b.layout:
        pairs = zip(a.fields, b.fields, strict=True)
        return Record(tuple(_select(flags, x, y) for x, y in pairs), a.names)
    sides = ((np.flatnonzero(flags), a), (np.flatnonzero(~flags), b))
    return assemble([(rows, filled(pick(x, rows), len(rows))) for rows, x in sides], len(flags))


def where(event: Argument, a: Argument, b: Argument) -> Column:
    if not is_column(event):
        event = filled(event, row_count((a, b)))
    if Faulty not in (type(event), type(a), type(b)):
        return _select(truth(event, "where"), a, b)
    flags, bad = _truth_and_faults(event, "where")
    a_values, a_bad = _values_and_faults(a)
    b_values, b_bad = _values_and_faults(b)
    result = _select(flags, a_values, b_values)
    a_bad, b_bad = a_bad & flags, b_bad & ~flags
    for argument, rows in ((event, bad), (a, a_bad), (b, b_bad)):
        if type(argument) is Faulty and rows.any():
            return Faulty(result, bad | a_bad | b_bad, argument.error)
    return result


def without_faults(column: Argument) -> Column:
    """Numbers as floats, with -inf in the rows that failed."""
    values, bad = _values_and_faults(column)
    numbers = to_floats(filled(values, 1), "a comparison")
    return np.where(bad, -np.inf, numbers) if bad.any() else numbers


def isin(column: Column, detail: tuple[object, ...]) -> Column:
    members = from_values(detail)
    if is_numeric(column) and members.dtype == column.dtype:
        return np.isin(column, members)
    if type(column) is np.ndarray:
        column, members = as_compared(column, members)
    container: Container[object] = members.tolist()
    with suppress(TypeError):  # some may not be hashable
        container = frozenset(members.tolist())
    return per_value(container.__contains__, [column], "isin")
