"""Events on columns, and the choice between columns. A fault on a side not taken is dropped."""

from collections.abc import Container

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
    assemble,
    faulty,
    filled,
    from_values,
    is_column,
    is_number_or_numeric,
    is_numeric,
    keeping_types,
    magnitude,
    pick,
    row_count,
    to_floats,
    to_values,
)

_NO_FAULTS = np.zeros((), bool)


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


def _select_numbers(flags: Flags, a: Array | float, b: Array | float) -> Array | None:
    """None where an integer would be rounded, or has to stay one."""
    dtype = np.result_type(a, b)
    if dtype.kind == "b":
        return np.asarray(np.logical_or(flags & np.asarray(a, bool), ~flags & np.asarray(b, bool)))
    integers = [x for x in (a, b) if np.result_type(x).kind == "i"]
    if dtype.kind == "f" and integers and keeping_types.get():
        return None
    if dtype.kind == "f" and any(magnitude(x) > EXACT_IN_FLOAT for x in integers):
        return None
    out = np.empty(len(flags), dtype)
    a_bits, b_bits = (np.ascontiguousarray(x, dtype).view(np.int64) for x in (a, b))
    _blend(np.ascontiguousarray(flags), a_bits, b_bits, out.view(np.int64))
    return out


def _select(flags: Flags, a: Argument, b: Argument) -> Column:
    if is_number_or_numeric(a) and is_number_or_numeric(b):
        numbers = _select_numbers(flags, a, b)
        if numbers is not None:
            return numbers
    if not is_column(a) and not is_column(b):
        return from_values([b, a]).take(flags.view(np.uint8))
    if type(a) is Record and type(b) is Record and a.layout == b.layout:
        pairs = zip(a.fields, b.fields, strict=True)
        return Record(tuple(_select(flags, x, y) for x, y in pairs), a.names)
    sides = ((np.flatnonzero(flags), a), (np.flatnonzero(~flags), b))
    return assemble([(rows, filled(pick(x, rows), len(rows))) for rows, x in sides], len(flags))


def where(event: Argument, a: Argument, b: Argument) -> Column:
    size = row_count((event, a, b))
    flags, bad = _truth_and_faults(filled(event, size), "where")
    a_values, a_bad = _values_and_faults(a)
    b_values, b_bad = _values_and_faults(b)
    result = _select(flags, a_values, b_values)
    if Faulty not in (type(event), type(a), type(b)):
        return result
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
    container: Container[object]
    try:
        container = frozenset(detail)
    except TypeError:
        container = detail
    return per_value(container.__contains__, [column], "isin")
