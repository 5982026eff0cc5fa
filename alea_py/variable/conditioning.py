"""Checking and making the evidence of `condition` and `observe`."""

from alea_py.errors import EvidenceError, UsageError
from alea_py.graph import build
from alea_py.graph.evidence import items
from alea_py.graph.forms import Atom, field_names, length
from alea_py.graph.inversion import route_to_noise
from alea_py.graph.nodes import Node, Op, Source, is_op
from alea_py.graph.observing import observation, observations
from alea_py.values.operations import EQUAL, SUBTRACT
from alea_py.variable.handle import constant, is_sequence, listed
from alea_py.variable.operators import check_scalar_event

_MAX_HEIGHT = 50  # taller events are not searched, which keeps long chains linear


def _is_sum(node: Node) -> bool:
    return type(node) is Op and bool(node.operation.signs)


def check_condition(event: Node) -> None:
    check_scalar_event(event, "condition")
    for item in items(event):
        if not is_op(item, EQUAL) or item.height >= _MAX_HEIGHT:
            continue
        if route_to_noise(build.elementwise(SUBTRACT, *item.inputs), _is_sum):
            raise EvidenceError(
                "a continuous value is equal to another with probability 0. Use "
                "X.observe(Y, value), or a band such as abs(Y - value) < 0.01"
            )


def observed(node: Node, value: object) -> list[Node]:
    if not isinstance(node.form, Atom):
        pairs = zip(build.parts(node), _values_of_parts(node, value), strict=True)
        return [item for part, its_value in pairs for item in observed(part, its_value)]
    if is_sequence(value) or (type(value) is tuple and type(node) is Source and node.inputs):
        data = [constant(item).value for item in listed(value, "observe", "value")]
        return observations(node, data)
    return [observation(node, constant(value))]


def _values_of_parts(node: Node, value: object) -> list[object]:
    names = field_names(node.form)
    if names and isinstance(value, dict):
        return [value[name] for name in names]
    values = listed(value, "observe", "value")
    if len(values) != length(node.form):
        raise UsageError(
            f"observe: the variable has {length(node.form)} parts, got {len(values)} values"
        )
    return values
