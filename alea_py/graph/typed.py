"""The nodes whose ints and floats must be told apart, as a user's function will see them."""

from collections.abc import Sequence

from alea_py.graph.nodes import Input, Node, Op, Source
from alea_py.graph.scopes import Bind, Loop, inside
from alea_py.graph.walks import walk


def _shown_to_a_function(node: Node) -> Sequence[Node]:
    if type(node) is Op:
        return node.inputs if node.python else ()
    if type(node) is Bind:
        return node.inputs[:1]
    if type(node) is Source or not any(map(_shown_to_a_function, inside(node))):
        return ()
    return [node] if isinstance(node, Loop) else node.inputs  # a loop's state comes round again


def _may_mix(node: Node) -> bool:
    """Whether some of its rows may be ints and others floats."""
    if isinstance(node, Op):
        return node.python
    if isinstance(node, Source):
        return node.family.python
    return isinstance(node, Bind | Loop | Input) or any(map(_may_mix, inside(node)))


def typed_nodes(order: Sequence[Node]) -> set[Node]:
    """Those on the way from a node that may mix them to a function."""
    shown = [parent for node in order if node.inputs for parent in _shown_to_a_function(node)]
    typed: set[Node] = set()
    for node in walk(shown) if shown else ():
        if _may_mix(node) or not typed.isdisjoint(node.inputs):
            typed.add(node)
    return typed
