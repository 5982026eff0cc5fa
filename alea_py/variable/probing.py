"""Finding the form of what a user's function returns, from a few draws on a stream of our own."""

from contextlib import suppress

import numpy as np

from alea_py.callbacks.function import OneQuery
from alea_py.core.lanes import Lanes
from alea_py.graph.forms import SCALAR, UNKNOWN, Form, RecordForm, VectorForm, is_flat_vector
from alea_py.graph.model import Model
from alea_py.graph.nodes import Input, Node, Op, is_op
from alea_py.graph.walks import walk
from alea_py.passes.common import for_any_method
from alea_py.runtime.plan import Plan
from alea_py.values.arithmetic import float_errors
from alea_py.values.columns import Column, Faulty, Record, Vector, to_values
from alea_py.values.layouts import has_parts, unpacked
from alea_py.values.operations import INDEX, MAP, UNPACK


def form_of(column: Column | None) -> Form:
    if isinstance(column, Faulty):
        return form_of(column.values)
    if isinstance(column, Record):
        return RecordForm(tuple(map(form_of, column.fields)), column.names)
    if isinstance(column, Vector):
        return VectorForm(column.length if column.fixed else None, form_of(column.flat))
    return UNKNOWN if column is None else SCALAR


def _ones(form: Form, size: int) -> Column:
    """Stands for the state of a loop."""
    if isinstance(form, RecordForm):
        return Record(tuple(_ones(field, size) for field in form.fields), form.names)
    if isinstance(form, VectorForm):
        length = form.length or 1
        return Vector(_ones(form.element, size * length), length, size)
    return np.ones(size)


def probed(node: Node, size: int) -> Column | None:
    """None if the draws fail. They are made with no evidence, which might have ruled that out."""
    states = [inner for inner in walk([node]) if type(inner) is Input]
    with suppress(Exception), OneQuery(), float_errors():
        plan = Plan(for_any_method(Model([node], (), states)))
        (column,) = plan.run(Lanes(0, 0, size), [_ones(state.form, size) for state in states])
        if not isinstance(column, Faulty) or not column.bad.all():
            return column.values if isinstance(column, Faulty) else column
    return None


def as_listed(node: Node) -> Node:
    """The result of a function as a vector, if it is an array."""
    if not is_op(node, MAP) or not is_flat_vector((found := with_parts(node)).form):
        return node
    return found if isinstance(found, Op) and isinstance(found.detail, np.ndarray) else node


def with_parts(node: Node) -> Node:
    """The result of a function as a joint or a vector, if it is a tuple, a dict or a list."""
    call = node
    while is_op(call, INDEX):
        call = call.inputs[0]
    if not is_op(call, MAP) or node.form != SCALAR or getattr(call.detail, "vectorized", False):
        return node
    column = probed(node, 1)
    column = probed(node, 8) if column is None else column
    if column is None or not has_parts(example := to_values(column)[0]):
        return node
    with suppress(Exception):
        return Op((node,), UNPACK, form_of(unpacked(column, example)), example)
    return node
