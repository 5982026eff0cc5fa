"""What kind of function a node is."""

from collections.abc import Container, Iterable
from typing import TypeGuard

import numpy as np

from alea_py.graph.algebra import real_constant
from alea_py.graph.build import elementwise
from alea_py.graph.nodes import Const, Input, Node, Op, Source, is_op
from alea_py.graph.walks import walk
from alea_py.values import operations as ops
from alea_py.values.curves import CURVES, Curve, exponential, power


def ufunc_of(node: Op) -> np.ufunc | None:
    return node.detail if isinstance(node.detail, np.ufunc) else node.operation.ufunc


def curve_of(node: Node) -> tuple[Curve, Node] | None:
    """The node as a known function of one other node."""
    if not isinstance(node, Op) or (ufunc := ufunc_of(node)) is None:
        return None
    first, last = node.inputs[0], node.inputs[-1]
    if node.operation is ops.MULTIPLY and first is last:
        return CURVES["square"], first
    if node.operation is not ops.POWER:
        return (CURVES[ufunc.__name__], first) if ufunc.__name__ in CURVES else None
    if exponent := real_constant(last):
        return power(float(exponent)), first
    base = real_constant(first)
    return (exponential(float(base)), last) if base and 0 < base != 1 else None


def is_step(node: Node) -> TypeGuard[Op]:
    """Whether it has separate values, whatever its inputs are."""
    if not isinstance(node, Op):
        return False
    operation = node.operation
    return operation.boolean or operation.whole or operation in (ops.ROUND, ops.FLOOR_DIVIDE)


def smoothly_under(roots: Iterable[Node]) -> set[Node]:
    """The nodes whose small changes may change a root a little, and not just by a jump."""
    found = set(roots)
    waiting = list(found)
    while waiting:
        node = waiting.pop()
        if isinstance(node, Op) and not is_step(node):
            new = set(node.inputs[1:] if node.operation is ops.WHERE else node.inputs) - found
            found |= new
            waiting += new
    return found


def may_have_density(node: Node) -> bool:
    """False if its values are plainly separate, given the model's inputs."""
    for leaf in smoothly_under([node]):
        is_drawn = leaf.random and not isinstance(leaf, Input)
        if is_drawn and (not isinstance(leaf, Source) or leaf.family.has_density):
            return True
    return False


def options(node: Node) -> list[tuple[Node, Node]]:
    """If it chooses between other nodes: each, with the event in which it does."""
    if is_op(node, ops.WHERE):
        event, a, b = node.inputs
    elif is_op(node, ops.MAXIMUM, ops.MINIMUM):
        a, b = node.inputs
        test = ops.GREATER_EQUAL if node.operation is ops.MAXIMUM else ops.LESS_EQUAL
        event = elementwise(test, a, b)
    else:
        return []
    return [(a, event), (b, elementwise(ops.NOT, event))]


def dependents(roots: Iterable[Node], sources: Container[Node]) -> set[Node]:
    """The nodes that rest on one of the sources, and those themselves."""
    found: set[Node] = set()
    for node in walk(roots):
        if node in sources or not found.isdisjoint(node.inputs):
            found.add(node)
    return found


def difference(a: Node, b: Node | float) -> Node:
    other = b if isinstance(b, Node) else Const(b)
    return a if real_constant(other) == 0 else elementwise(ops.SUBTRACT, a, other)
