"""A user's function of whole arrays, whose first axis runs over the draws."""

from collections.abc import Sequence
from functools import partial
from typing import NoReturn

import numpy as np

from alea_py.callbacks.function import PureFunction, name_of
from alea_py.errors import UsageError
from alea_py.graph import build
from alea_py.graph.evidence import Operand
from alea_py.graph.forms import UNKNOWN, Form, RecordForm, VectorForm
from alea_py.graph.labels import places as label_places
from alea_py.graph.nodes import Node, Op
from alea_py.laws.vector import Labels
from alea_py.values.arithmetic import is_float
from alea_py.values.calls import Function
from alea_py.values.columns import (
    Argument,
    Column,
    Record,
    Value,
    Vector,
    filled,
    is_numeric,
    pick,
    promoted,
    row_count,
    to_arrays,
    to_values,
    types_kept,
)
from alea_py.values.layouts import from_arrays, with_nan_marked
from alea_py.values.operations import MAP
from alea_py.variable.handle import combine, has_variable, has_variable_part, operand
from alea_py.variable.probing import form_of, probed

_PROBED = 8
_CHECKS = 8  # of the rows' independence, each on a few of a block
_ROUNDING = 1e-5  # libraries round in other ways on arrays of other sizes, some in float32


def _private(value: Value) -> Value:
    """A copy, to which the function may write."""
    if type(value) is tuple:
        return tuple(map(_private, value))
    if type(value) is dict:
        return {key: _private(own) for key, own in value.items()}
    if isinstance(value, np.ndarray):
        return value.copy(order="K")
    return value.copy() if hasattr(value, "iloc") or type(value) is list else value


def _with_constants(
    function: Function, given: Sequence[object], places: Sequence[int], *arrays: object
) -> object:
    values = list(map(_private, given))
    for place, own in zip(places, arrays, strict=True):
        values[place] = _private(own)
    return function(*values)


def _agree(a: Column, b: Column, whole: Column) -> bool:
    if isinstance(a, Record) and isinstance(b, Record) and isinstance(whole, Record):
        return a.layout == b.layout and all(map(_agree, a.fields, b.fields, whole.fields))
    if isinstance(a, Vector) and isinstance(b, Vector) and isinstance(whole, Vector):
        return a.length == b.length and _agree(a.flat, b.flat, whole.flat)
    if not is_numeric(a) or not is_numeric(b) or not is_numeric(whole):
        return repr(to_values(a)) == repr(to_values(b)) or to_values(a) == to_values(b)
    sizes = np.abs(whole[:64].astype(float))
    noise = 1e-9 * sizes.max(initial=0, where=np.isfinite(sizes))  # as in a difference of zero
    return bool(np.allclose(a, b, _ROUNDING if a.dtype.kind == "f" else 0, noise, equal_nan=True))


class _Vectorized(PureFunction):
    python = vectorized = True
    _checked = 0

    def __call__(self, *arguments: Argument) -> Column:
        size = row_count(arguments)
        with types_kept(False):
            columns = [promoted(filled(argument, size)) for argument in arguments]
        if any(isinstance(column, Vector) and not column.fixed for column in columns):
            raise UsageError(f"{self.owner}: vectorized=True needs vectors of fixed length")
        few = np.unique([0, size // 2, size - 1])[::-1]

        def examples() -> list[list[object]]:
            return [[to_arrays(pick(column, few)) for column in columns]]

        def batch(function: Function) -> Column:
            result = self._on(function, columns)
            if size > 1 and self._checked < _CHECKS:
                self._checked += 1
                rows = few[: size - 1]
                again = self._on(function, [pick(column, rows) for column in columns])
                if not _agree(again, pick(result, rows), result):
                    self._refuse_as(
                        "gives a draw another result beside other draws, so it mixes rows or is "
                        "random. With vectorized=True the first axis runs over the draws: write "
                        "x.mean(axis=1) and not x.mean(), or x[:, 0] and not x[0]"
                    )
            self._check_integers(function, columns, result)
            return result

        return with_nan_marked(self.run(batch, examples), self.name)

    def _on(self, function: Function, columns: Sequence[Column]) -> Column:
        with np.errstate(all="ignore"):
            result = function(*map(to_arrays, columns))
        try:
            column = from_arrays(result, len(columns[0]), f"{self.owner}: {self.name}")
        except UsageError as error:
            self._refusal = self._refusal or error
            raise
        if has_variable(column):
            raise UsageError(
                f"{self.owner}: {self.name} returned random variables; it needs no lift"
            )
        return column

    def _check_integers(
        self, function: Function, columns: Sequence[Column], result: Column
    ) -> None:
        """NumPy's integers wrap, and its booleans do not add up. Floats show where that matters."""
        whole = [c for c in columns if is_numeric(c) and not is_float(c)]
        if not whole:
            return
        rows = np.unique([row for c in whole for row in (c.argmin(), c.argmax())])
        as_floats = [pick(c * 1.0 if is_numeric(c) else c, rows) for c in columns]
        try:
            again = self._on(function, as_floats)
        except Exception:  # it needs whole numbers, as for an index
            return
        picked = pick(result, rows)
        are_numbers = is_numeric(to_arrays(again)) and is_numeric(to_arrays(picked))
        if are_numbers and not _agree(again, picked, result):
            self._refuse_as(
                "gives other results on integers or booleans than on floats, as when NumPy's "
                "integers overflow. Pass X * 1.0 instead"
            )

    def _refuse_as(self, reason: str) -> NoReturn:
        self._refusal = UsageError(f"{self.owner}: {self.name} {reason}")
        raise self._refusal


def _in_order(value: Value, names: Labels, owner: str) -> Value:
    """A Series or a DataFrame beside a labelled vector, in the order of its columns."""
    if not names or not hasattr(value, "iloc"):
        return value
    for axis, index in enumerate(value.axes):
        is_meant = value.ndim == 1 and len(index) == len(names) and not hasattr(index, "step")
        if is_meant or set(index) == set(names):
            value = value.take(label_places(list(index), names, owner), axis=axis)
    return value


def _labelled(form: Form, names: Labels) -> Form:
    """A result with a column for each of the argument's has its labels."""
    if isinstance(form, RecordForm):
        return form._replace(fields=tuple(_labelled(field, names) for field in form.fields))
    if names and isinstance(form, VectorForm) and form.length == len(names):
        return form._replace(labels=names)
    return form


def on_arrays(function: Function, values: Sequence[object], owner: str) -> Operand:
    places = [place for place, value in enumerate(values) if has_variable_part(value)]
    if not places:
        raise UsageError(f"{owner}: with vectorized=True, an argument must be a variable")
    forms = [operand(values[place]).node.form for place in places]
    vectors = [form for form in forms if isinstance(form, VectorForm)]
    names = next((form.labels for form in vectors if form.labels), None)
    constants = [
        None if i in places else _in_order(value, names, owner) for i, value in enumerate(values)
    ]
    whole = partial(_with_constants, function, constants, places)
    call = _Vectorized(whole, owner, name_of(function))

    def make(*nodes: Node) -> Node:
        aligned = iter(build.aligned([n for n in nodes if isinstance(n.form, VectorForm)], owner))
        nodes = tuple(next(aligned) if isinstance(n.form, VectorForm) else n for n in nodes)
        form = form_of(probed(Op(nodes, MAP, UNKNOWN, call), _PROBED))
        if call._refusal:
            raise call._refusal
        return Op(nodes, MAP, _labelled(form, names), call)

    return combine(make, [values[place] for place in places])
