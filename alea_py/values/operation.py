"""What is known of a deterministic operation, and the one function that applies it to columns."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from attrs import frozen

from alea_py.arrays import Array
from alea_py.errors import ParameterError
from alea_py.values.columns import (
    COLUMN_TYPES,
    Argument,
    Column,
    ConstantVector,
    Faulty,
    Vector,
    filled,
    is_column,
    is_number_or_numeric,
    pick,
)
from alea_py.values.decimals import Denominators, OnFractions

# From the result y and any other operand: the operand x that gives y, and |dx/dy| up to its sign.
Inverse: TypeAlias = Callable[..., tuple[Any, Any]]


class Mark(Enum):
    """Details that say where an operation came from."""

    PYTHON_FLOATS = auto()  # a function of plain values, so it rounds as floats do
    OBSERVED = auto()  # `observe`, of a single value


class Style(Enum):
    INFIX = auto()
    PREFIX = auto()
    FUNCTION = auto()
    METHOD = auto()
    UNSEEN = auto()  # it prints as its operand


class Notation(NamedTuple):
    style: Style
    text: str = ""
    precedence: int = 9


class ScalarSource(NamedTuple):
    """The operation on scalars {0} and {1}, as a Python expression that a GPU can compile."""

    expression: str
    result: str = "f"  # "b", "i" or "f"; "number" or "operand" for the widest of the operands
    fails: str = ""  # when it is an error
    overflows: str = ""  # when, on integers, the result is not a 64-bit integer
    on_integers: str = ""  # the expression for them, if it differs


class Reduction(NamedTuple):
    step: "Operation"
    empty: object  # the result on an empty vector, or None if that is an error


@frozen(eq=False, repr=False)
class Operation:
    """A row of the table in operations.py. `run` takes columns, and a node's `detail` if any."""

    name: str
    run: Callable[..., Column]
    notation: Notation
    ufunc: np.ufunc | None = None
    scalar_source: ScalarSource | None = None
    elementwise: bool = False  # it goes inside vectors
    guards: bool = False  # it may drop faulty rows, so it gets them as they are
    boolean: bool = False  # it gives an event
    connective: Callable[..., bool] | None = None  # it takes events, and combines them so
    holds_when: tuple[bool, bool, bool] | None = None  # for a < b, for a == b and for a > b
    signs: tuple[int, ...] = ()  # it is the sum of its operands, with these signs
    inverses: tuple[Inverse, ...] = ()  # one for each operand
    reduction: Reduction | None = None
    on_fractions: OnFractions | None = None  # how it is done as written
    takes_parameters: bool = False  # of a law, so a constant vector is not copied for each row
    whole: bool = False  # it gives whole numbers
    on_grids: Callable[[Sequence[Array | float]], Array | None] | None = None  # a short cut
    scan: "Operation | None" = None  # it gives the running results of this along a vector

    def __attrs_post_init__(self) -> None:
        TABLE.setdefault(self.name, self)

    def __repr__(self) -> str:
        return f"<operation {self.name}>"

    def __reduce__(self) -> tuple[Callable[[str], "Operation"], tuple[str]]:
        return _named, (self.name,)


TABLE: dict[str, Operation] = {}


def _named(name: str) -> Operation:
    return TABLE[name]


def apply(
    operation: Operation, arguments: Sequence[Argument], size: int, detail: object = None
) -> Column:
    kinds = set(map(type, arguments))
    if Vector in kinds or ConstantVector in kinds:
        if (result := _by_broadcasting(operation, arguments, size, detail)) is not None:
            return result
        if ConstantVector in kinds and not operation.takes_parameters:
            arguments = [filled(a, size) if type(a) is ConstantVector else a for a in arguments]
            kinds.add(Vector)
    if kinds.isdisjoint(COLUMN_TYPES):
        arguments = [filled(arguments[0], size), *arguments[1:]]
    if Faulty in kinds and (not operation.guards or Vector in kinds):
        return _apply_to_good_rows(operation, arguments, size, detail)
    if Vector in kinds:
        if operation.elementwise:
            return _apply_inside(operation, arguments, size, detail)
        if any(type(a) is Vector and type(a.flat) is Faulty for a in arguments):
            return apply(operation, [_fault_by_row(a) for a in arguments], size, detail)
    if detail is None:
        return operation.run(*arguments)
    return operation.run(*arguments, detail=detail)


def _by_broadcasting(
    operation: Operation, arguments: Sequence[Argument], size: int, detail: object
) -> Vector | None:
    """Plain arithmetic on vectors needs no copy of a scalar for each element."""
    if operation.on_grids is None or type(detail) is Denominators:
        return None
    grids: list[Array | float] = []
    for argument in arguments:
        grid = argument
        if type(argument) is ConstantVector and argument.values.ndim == 1:
            grid = argument.values[:, None]
        elif type(argument) is Vector and argument.fixed and type(argument.flat) is np.ndarray:
            grid = argument.flat.reshape(argument.length, size)
        if not is_number_or_numeric(grid):
            return None
        grids.append(grid)
    lengths = {len(grid) for grid in grids if isinstance(grid, np.ndarray) and grid.ndim == 2}
    if len(lengths) > 1 or 0 in lengths or (result := operation.on_grids(grids)) is None:
        return None
    flat = result.ravel() if result.shape[1] == size else result.repeat(size)
    return Vector(flat, len(result), size)


def for_each_element(argument: Argument, vector: Vector) -> Argument:
    """A vector's elements, or a scalar once for each element of `vector`."""
    if type(argument) is ConstantVector:
        argument = filled(argument, vector.rows)
    if type(argument) is Vector:
        return argument.flat
    if type(argument) is np.ndarray and vector.fixed:
        return np.tile(argument, vector.length)
    return pick(argument, vector.owners()) if is_column(argument) else argument


def _fault_by_row(argument: Argument) -> Argument:
    if type(argument) is not Vector or type(argument.flat) is not Faulty:
        return argument
    bad = np.zeros(argument.rows, bool)
    bad[argument.owners()[argument.flat.bad]] = True
    values = Vector(argument.flat.values, argument.lengths, argument.rows)
    return Faulty(values, bad, argument.flat.error)


def _apply_to_good_rows(
    operation: Operation, arguments: Sequence[Argument], size: int, detail: object
) -> Column:
    faults = [argument for argument in arguments if type(argument) is Faulty]
    bad = np.logical_or.reduce([fault.bad for fault in faults])
    good = np.flatnonzero(~bad)
    if not len(good):
        return Faulty(np.zeros(size, np.int64), bad, faults[0].error)
    result = apply(operation, [pick(argument, good) for argument in arguments], len(good), detail)
    nearest_good = np.maximum(np.cumsum(~bad) - 1, 0)
    result = pick(result, nearest_good)
    if isinstance(result, Faulty):
        return Faulty(result.values, bad | result.bad, faults[0].error)
    return Faulty(result, bad, faults[0].error)


def _apply_inside(
    operation: Operation, arguments: Sequence[Argument], size: int, detail: object
) -> Vector:
    vectors = [argument for argument in arguments if type(argument) is Vector]
    if len({vector.fixed for vector in vectors}) > 1:
        ragged = [a.ragged() if type(a) is Vector else a for a in arguments]
        return _apply_inside(operation, ragged, size, detail)
    first = vectors[0]
    if not all(np.array_equal(vector.lengths, first.lengths) for vector in vectors[1:]):
        raise ParameterError(f"{operation.name}: the vectors differ in length")
    if not len(first.flat):
        return first

    elements = [for_each_element(argument, first) for argument in arguments]
    flat = apply(operation, elements, len(first.flat), detail)
    return Vector(flat, first.lengths, size)
