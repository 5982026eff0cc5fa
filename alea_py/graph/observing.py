"""Making the evidence that a variable took a value."""

from typing import TypeGuard

from alea_py.graph.build import elementwise
from alea_py.graph.inversion import is_invertible, route_to_noise
from alea_py.graph.nodes import Node, Observation, Source, is_op
from alea_py.graph.scopes import is_choice
from alea_py.graph.walks import walk
from alea_py.values.operation import Mark
from alea_py.values.operations import EQUAL, INDEX


def has_likelihood(node: Node) -> TypeGuard[Source]:
    """Whether a weight is needed. A discrete law with fixed parameters is simply conditioned."""
    return type(node) is Source and (node.family.has_density or bool(node.inputs))


def observation(node: Node, value: Node) -> Node:
    """The evidence that `node` took `value`."""
    # What a choice or an element of a vector is shows only in the whole model.
    if has_likelihood(node) or route_to_noise(node) or is_op(node, INDEX) or _has_choice(node):
        return Observation((node, value))
    return elementwise(EQUAL, node, value, detail=Mark.OBSERVED)


def _has_choice(node: Node) -> bool:
    return any(map(is_choice, walk([node], lambda inner: not is_invertible(inner))))


def observed_node(item: Node) -> Node | None:
    """The node that an item of evidence gives a single value."""
    is_single = type(item) is Observation and item.data is None
    is_marked = is_op(item, EQUAL) and item.detail is Mark.OBSERVED
    return item.inputs[0] if is_single or is_marked else None
