"""Checking the event of a `condition`."""

from alea_py.errors import EvidenceError
from alea_py.graph import build
from alea_py.graph.evidence import items
from alea_py.graph.inversion import route_to_noise
from alea_py.graph.nodes import Node, Op, is_op
from alea_py.values.operations import EQUAL, SUBTRACT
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
