"""Applying a Python function to each row, once for each distinct value where there are few."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import repeat
from typing import TypeAlias

import numpy as np

from alea_py.errors import UndefinedError
from alea_py.values.columns import (
    Argument,
    Column,
    Faulty,
    Record,
    Value,
    Vector,
    faulty,
    from_values,
    is_column,
    is_missing,
    pick,
    row_count,
    to_values,
)
from alea_py.values.grouping import group, identity

Function: TypeAlias = Callable[..., object]
# Results by arguments. Holding the arguments too keeps their ids unique.
Memo: TypeAlias = dict[Hashable, tuple[Value, object]]

_MEMO_SIZE = 4096
_GLANCE = 1024
_FEW = 256


def _iterate(argument: Argument, size: int) -> Iterable[object]:
    if type(argument) is np.ndarray and argument.dtype.kind in "if":
        return argument.data  # makes each number only when it is needed
    return to_values(argument) if is_column(argument) else repeat(argument, size)


def _has_floats(argument: Argument) -> bool:
    if type(argument) is Record:
        return any(map(_has_floats, argument.fields))
    if type(argument) is Vector:
        return _has_floats(argument.flat)
    return type(argument) is np.ndarray and argument.dtype.kind == "f"


def _rows_may_repeat(arguments: Sequence[Argument], size: int) -> bool:
    if not any(map(_has_floats, arguments)):
        return True
    rows = np.arange(min(size, _GLANCE))
    _, distinct = group([pick(argument, rows) for argument in arguments], len(rows))
    return len(distinct) < len(rows)


def _call_each(function: Function, arguments: Sequence[Argument], size: int) -> Column:
    results: list[object] = []
    bad = np.zeros(size, bool)
    error = None
    calls = map(function, *(_iterate(argument, size) for argument in arguments))
    while len(results) < size:
        try:
            results.extend(calls)
            if len(results) < size:
                raise RuntimeError("the function raised StopIteration")
        except (MemoryError, RecursionError):
            raise
        except Exception as failure:
            bad[len(results)] = True
            error = error or failure
            results.append(None)
    if error is None:
        return from_values(results)
    # A failed row borrows a good row's value, which keeps the column's type.
    stand_in = results[bad.argmin()] if not bad.all() else 0
    for row in np.flatnonzero(bad).tolist():
        results[row] = stand_in
    return Faulty(from_values(results), bad, error)


def _remembering(function: Function, memo: Memo) -> Function:
    def call(*values: object) -> object:
        key = identity(values)
        if key in memo:
            return memo[key][0]
        result = function(*values)
        if len(memo) < _MEMO_SIZE:
            memo[key] = result, values
        return result

    return call


def _all_known(memo: Memo, arguments: Sequence[Argument], size: int) -> bool:
    rows = zip(*(_iterate(argument, size) for argument in arguments), strict=True)
    return size <= _FEW and all(identity(row) in memo for row in rows)


def per_value(
    function: Function,
    arguments: Sequence[Argument],
    name: str,
    memo: Memo | None = None,
    run: Callable[[Callable[[Function], Column]], Column] | None = None,
) -> Column:
    """If there are calls to make, `run(batch)` may stand in for `batch(function)`."""
    size = row_count(arguments)
    codes = None
    if _rows_may_repeat(arguments, size):
        codes, first = group(arguments, size)
        arguments = [pick(argument, first) for argument in arguments]
        size = len(first)
    if codes is None or size > _MEMO_SIZE:
        memo = None

    def batch(function: Function) -> Column:
        function = function if memo is None else _remembering(function, memo)
        with np.errstate(divide="ignore", invalid="ignore"):
            return _call_each(function, arguments, size)

    is_known = memo and _all_known(memo, arguments, size)
    column = without_nan(run(batch) if run and not is_known else batch(function), name)
    return column if codes is None else pick(column, codes)


def without_nan(column: Column, name: str) -> Column:
    """Mark the rows that hold NaN."""
    values = column.values if isinstance(column, Faulty) else column
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "fO":
        return column
    if values.dtype.kind == "f":
        bad = np.isnan(values)
    else:
        bad = np.array([type(v) is not str and is_missing(v) for v in values.tolist()], bool)
    if not np.count_nonzero(bad):
        return column
    if isinstance(column, Faulty):
        return Faulty(values, bad | column.bad, column.error)
    error = UndefinedError(
        f"{name} gave NaN for some draws. Keep its input in range, with "
        "where(event, value, fallback), np.maximum or .condition(event)"
    )
    return faulty(values, bad, error)
