"""Making the evidence that a variable took a value."""

from collections.abc import Sequence
from typing import TypeGuard

from alea_py.errors import UsageError
from alea_py.graph.build import elementwise
from alea_py.graph.inversion import route_to_noise
from alea_py.graph.nodes import Const, Node, Observation, Source, is_op
from alea_py.values.operations import EQUAL, INDEX


def has_likelihood(node: Node) -> TypeGuard[Source]:
    """Whether a weight is needed. A discrete law with fixed parameters is simply conditioned."""
    return type(node) is Source and (node.family.has_density or bool(node.inputs))


def observation(node: Node, value: Node) -> Node:
    """The evidence that `node` took `value`."""
    # What an element of a vector is shows only when the vector is taken apart.
    if has_likelihood(node) or route_to_noise(node) or is_op(node, INDEX):
        return Observation((node, value))
    return elementwise(EQUAL, node, value)


def observations(node: Node, data: Sequence[object]) -> list[Node]:
    """The evidence that independent draws of the law of `node` gave `data`."""
    if has_likelihood(node):
        return [Observation((node,), node.family.data(data))] if len(data) else []
    if not node.random:
        raise UsageError(
            "observe: a list of values needs a law, such as Normal(mu, sigma), and got an "
            "expression. Put the expression in the law's parameters, or observe one value at a time"
        )
    return [elementwise(EQUAL, node.with_inputs(node.inputs), Const(value)) for value in data]
