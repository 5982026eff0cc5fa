"""Making the evidence that a variable took a value."""

from typing import TypeGuard

from alea_py.graph.batches import is_batch, is_vector_law
from alea_py.graph.build import elementwise
from alea_py.graph.inversion import is_invertible, route_to_noise
from alea_py.graph.nodes import Node, Observation, Source, is_op
from alea_py.graph.scopes import Bind, Part, inside, is_choice, loop_part
from alea_py.graph.walks import walk
from alea_py.values.operation import Mark
from alea_py.values.operations import EQUAL, INDEX


def has_likelihood(node: Node) -> TypeGuard[Source]:
    """Whether a weight is needed. A discrete law with fixed parameters is simply conditioned."""
    if type(node) is not Source:
        return False
    return node.family.has_density or bool(node.inputs) or is_vector_law(node)


def is_scored_whole(vector: Node) -> bool:
    """Whether it is a vector law, or arithmetic on a continuous batch."""
    if is_vector_law(vector):
        return True
    route = route_to_noise(vector)
    return route is not None and is_batch(route[-1])


def is_of_batches(vector: Node) -> bool:
    """Whether batches lie under it, through arithmetic and choices."""
    return any(map(is_batch, walk([vector], lambda n: not is_invertible(n) and not is_choice(n))))


def observation(node: Node, value: Node) -> Node:
    """The evidence that `node` took `value`."""
    if (part := loop_part(node)) and part[1] is Part.STEPS:
        return elementwise(EQUAL, node, value, detail=Mark.OBSERVED)
    # What a choice or an element of a vector is shows only in the whole model.
    if has_likelihood(node) or is_op(node, INDEX) or _has_choice(node) or _has_noise(node):
        return Observation((node, value))
    return elementwise(EQUAL, node, value, detail=Mark.OBSERVED)


def _has_noise(node: Node) -> bool:
    """Whether a continuous source may lie under it."""
    if route_to_noise(node):
        return True
    return any(type(n) is Bind or _is_noisy(n) for n in walk([node], lambda inner: inner.random))


def _is_noisy(node: Node) -> bool:
    if type(node) is Source:
        return node.family.has_density
    return any(map(_is_noisy, inside(node)))


def _has_choice(node: Node) -> bool:
    return any(map(is_choice, walk([node], lambda inner: not is_invertible(inner))))


def observed_node(item: Node) -> Node | None:
    """The node that an item of evidence gives a single value."""
    is_single = type(item) is Observation and item.data is None
    is_marked = is_op(item, EQUAL) and item.detail is Mark.OBSERVED
    return item.inputs[0] if is_single or is_marked else None
