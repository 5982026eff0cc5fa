"""Stand-ins for arrays that write down what is done to them, as lines of scalar Python."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, NoReturn, TypeAlias

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from alea_py.arrays import Array
from alea_py.errors import DeviceError
from alea_py.values.columns import (
    Column,
    ConstantVector,
    Record,
    is_number_or_numeric,
    is_numeric,
    plain,
)
from alea_py.values.decimals import Denominators
from alea_py.values.operation import Operation, ScalarSource
from alea_py.values.operations import SPECIAL_SOURCES, for_ufunc

CASTS = {"b": "bool", "i": "int64", "f": "float64"}
_MOST_CONSTANTS = 200  # of each kind, as a kernel's arguments have 4 kB


def unsupported(what: str) -> DeviceError:
    return DeviceError(f'{what} cannot run on the GPU; run this model outside using(device="cuda")')


class Symbol(NDArrayOperatorsMixin):
    """A scalar of `kind` b, i or f. `bad` names a flag that says its computation failed."""

    def __init__(self, script: "Script", text: str, kind: str, bad: str = "False") -> None:
        self.script = script
        self.text = text
        self.kind = kind
        self.bad = bad

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: object, **options: object
    ) -> "Symbol":
        return self.script.call(*for_ufunc(ufunc), *inputs)

    def __array__(self, *args: object, **options: object) -> NoReturn:
        raise TypeError("a symbol has no values to put in an array")

    def cast(self, kind: str) -> str:
        return self.text if kind == self.kind else f"{CASTS[kind]}({self.text})"

    def select(self, values: Column) -> "Symbolic":
        """values[self]."""
        if isinstance(values, Record):
            return Fields(tuple(map(self.select, values.fields)), values.names)
        if not is_numeric(values):
            raise unsupported("a variable whose values are not numbers")
        return self.script.let(
            f"{self.script.table(values)}[{self.text}]", values.dtype.kind, [self]
        )


class Fields(NamedTuple):
    """The value of a joint."""

    fields: tuple["Symbolic", ...]
    names: tuple[str, ...] | None


class Elements(NamedTuple):
    """A vector, which is never held: `at` writes the lines for the element whose place it is given.

    A draw depends only on its counter, so an element may be worked out again.
    """

    length: int
    at: Callable[[str], "Symbolic"]


Symbolic: TypeAlias = Symbol | Fields | Elements | object  # the last is a constant


def widest(symbols: list[Symbol], least: str = "b") -> str:
    return max([least, *(symbol.kind for symbol in symbols)], key="bif".index)


class Script:
    """The body of a device function, and the tables that it reads."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.tables: dict[int, tuple[str, Array]] = {}  # by identity, so that each is sent once
        # Constants are arguments, so that new values need no new kernel.
        self.constants: dict[str, list[float]] = {"reals": [0.0], "wholes": [0]}
        self.depth = 1

    def write(self, line: str) -> None:
        self.lines.append("    " * self.depth + line)

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        self.write(header)
        self.depth += 1
        yield
        self.depth -= 1

    @property
    def arguments(self) -> str:
        return ", ".join([*(name for name, _ in self.tables.values()), *self.constants])

    def name(self, expression: str) -> str:
        self.write(f"v{len(self.lines)} = {expression}")
        return f"v{len(self.lines) - 1}"

    def table(self, array: Array) -> str:
        name, _ = self.tables.setdefault(id(array), (f"t{len(self.tables)}", array))
        return name

    def symbol(self, value: Symbolic) -> Symbol:
        if isinstance(value, Symbol):
            return value
        number: object = plain(value)
        if isinstance(value, Elements):
            raise unsupported("this use of a vector")
        if not is_number_or_numeric(number) or isinstance(number, np.ndarray):
            raise unsupported(f"the value {value!r:.40}")
        kind = np.result_type(number).kind
        name = "reals" if kind == "f" else "wholes"
        if kind == "b" or len(self.constants[name]) > _MOST_CONSTANTS:
            return Symbol(self, f"({number!r})".replace("inf", "math.inf"), kind)
        self.constants[name].append(number)
        return Symbol(self, f"{name}[{len(self.constants[name]) - 1}]", kind)

    def element(self, value: Symbolic, place: str) -> Symbolic:
        """Of a vector. Anything else stands for itself at every place."""
        if isinstance(value, ConstantVector) and value.values.ndim == 1:
            return Symbol(self, place, "i").select(value.values)
        return value.at(place) if isinstance(value, Elements) else value

    def either(self, *flags: str) -> str:
        raised = [flag for flag in dict.fromkeys(flags) if flag not in ("False", "")]
        return self.name(" | ".join(f"({flag})" for flag in raised)) if raised else "False"

    def let(self, expression: str, kind: str, inputs: list[Symbol], fails: str = "") -> Symbol:
        text = self.name(f"{CASTS[kind]}({expression})")
        nan = f"{text} != {text}" if kind == "f" and inputs else ""
        return Symbol(self, text, kind, self.either(fails, nan, *(symbol.bad for symbol in inputs)))

    def call(self, operation: Operation, detail: object, *values: Symbolic) -> Symbol:
        source = _scalar_source(operation, detail)
        inputs = [self.symbol(value) for value in values]
        if operation.holds_when and {symbol.kind for symbol in inputs} == {"i", "f"}:
            return self._compare_unrounded(source, inputs)
        kind = _operand_kind(source, inputs)
        texts = [symbol.cast(kind) for symbol in inputs]
        failures = [source.fails, source.overflows if kind == "i" else ""]
        fails = " | ".join(f"({failure.format(*texts)})" for failure in failures if failure)
        result = source.result if source.result in CASTS else kind
        expression = (kind == "i" and source.on_integers) or source.expression
        value = self.let(expression.format(*texts), result, inputs, fails)
        if isinstance(detail, Denominators) and result == "f":
            return self._as_written(operation, detail, inputs, value)
        return value

    def _as_written(
        self, operation: Operation, known: Denominators, inputs: list[Symbol], rounded: Symbol
    ) -> Symbol:
        assert operation.on_fractions
        parts = []
        for x, denominator in zip((inputs[0], inputs[-1]), known, strict=True):
            grid = float(denominator or x.kind != "f")
            call = f"on_grid({x.cast('f')}, {grid})" if grid else f"read({x.cast('f')})"
            fraction = self.name(f"decimal_{call}")
            parts += [f"{fraction}[0]", f"{fraction}[1]"]
        p, q, r, s = parts
        common = f"decimal_least_common_multiple({q}, {s})"
        exact = f"decimal_{operation.on_fractions.__name__}({p}, {q}, {r}, {s}, {common})"
        nearest = f"decimal_nearest_or({exact}, {q}, {s}, {rounded.text})"
        value = self.name(f"{nearest} if {q} * {s} != 0 and not {rounded.bad} else {rounded.text}")
        return Symbol(self, value, "f", rounded.bad)

    def _compare_unrounded(self, source: ScalarSource, inputs: list[Symbol]) -> Symbol:
        """An integer and a float, which may be equal only once the integer is rounded."""
        a, b = (symbol.cast("f") for symbol in inputs)
        as_floats = source.expression.format(a, b)
        as_integers = source.expression.format(*(symbol.cast("i") for symbol in inputs))
        past_int64 = f"{a} == {b} == 2.0**63"
        expression = f"{as_integers} if {a} == {b} and {a} < 2.0**63 else {as_floats}"
        return self.let(expression, "b", inputs, past_int64)


def _scalar_source(operation: Operation, detail: object) -> ScalarSource:
    if isinstance(detail, np.ufunc):
        name, source = detail.__name__, SPECIAL_SOURCES.get(detail.__name__)
    else:
        name, source = operation.name, operation.scalar_source
    if source is None:
        raise unsupported(name)
    return source


def _operand_kind(source: ScalarSource, inputs: list[Symbol]) -> str:
    if source.result in ("f", "i"):
        return "f"
    return widest(inputs, "i" if source.result == "number" else "b")
