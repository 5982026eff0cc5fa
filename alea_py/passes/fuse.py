"""Fusing operations into a repeat, so that its vector need never be held. No draw changes."""

from collections.abc import Callable

from alea_py.graph.build import elementwise
from alea_py.graph.forms import SCALAR
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Op
from alea_py.graph.scopes import Repeat
from alea_py.graph.walks import rewrite, users_of
from alea_py.values.operations import SUM


def lone_operand(node: Op) -> int | None:
    """The place of an operation's one input that is not a single constant."""
    places = [i for i, n in enumerate(node.inputs) if type(n) is not Const or n.form != SCALAR]
    return places[0] if len(places) == 1 else None


def absorb(model: Model, kind: type[Node], merge: Callable[[Node, Op, int], Node | None]) -> Model:
    """Let nodes of one kind take in the operation that is their only user.

    `merge(operand, operation node, place of the operand)` gives the joined node, or None.
    """
    if kind not in map(type, model.order):
        return model
    users = users_of(model.order)
    kept = set(model.nodes)

    def rule(node: Node, inputs: list[Node]) -> Node | None:
        if type(node) is not Op or (place := lone_operand(node)) is None:
            return None
        if len(users[node.inputs[place]]) > 1 or node.inputs[place] in kept:
            return None
        return merge(inputs[place], node, place)

    return model.with_nodes(rewrite(model.nodes, rule))


def on_each(body: Model, node: Op, place: int) -> Model:
    """An elementwise operation on a vector, applied to the body that gives each element."""
    inputs = [*node.inputs[:place], body.root, *node.inputs[place + 1 :]]
    root = elementwise(node.operation, *inputs, detail=node.detail)
    return Model([root], body.evidence, body.inputs)


def _into_repeat(repeat: Node, node: Op, place: int) -> Node | None:
    if type(repeat) is not Repeat or repeat.total:
        return None
    if node.operation.elementwise:
        return Repeat(repeat.inputs, on_each(repeat.body, node, place))
    if node.operation is SUM:
        return Repeat(repeat.inputs, repeat.body, total=True, adding=node.detail)
    return None


def fused(model: Model) -> Model:
    """Move elementwise work and a final sum into each repeat that nothing else reads."""
    return absorb(model, Repeat, _into_repeat)
