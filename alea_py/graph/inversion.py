"""Solving an expression for one of its continuous sources, given the rest."""

import itertools
from collections import Counter
from collections.abc import Callable, Container, Sequence

from alea_py.graph.build import Expression, node_of
from alea_py.graph.nodes import Node, Op, is_continuous
from alea_py.graph.walks import walk


def is_invertible(node: Node) -> bool:
    return type(node) is Op and bool(node.operation.inverses)


def route_to_noise(
    node: Node, passable: Callable[[Node], bool] = is_invertible, taken: Container[Node] = ()
) -> list[Node] | None:
    """A path of passable nodes from `node` to the newest continuous source that it uses once."""
    if not passable(node):
        return [node] if is_continuous(node) else None
    return _route_to_newest(node, passable, taken) or _route_by_search(node, passable, taken)


def _route_to_newest(
    node: Node, passable: Callable[[Node], bool], taken: Container[Node]
) -> list[Node] | None:
    """The usual case, which needs no walk of a long model: the noise is the newest source."""
    route = [node]
    while passable(route[-1]):
        inner = [parent for parent in route[-1].inputs if parent.newest == node.newest]
        if len(inner) != 1 or inner[0] in taken:
            return None
        route += inner
    return route if is_continuous(route[-1]) and node not in taken else None


def _route_by_search(
    node: Node, passable: Callable[[Node], bool], taken: Container[Node]
) -> list[Node] | None:
    order = walk([node], taken.__contains__)
    uses = Counter(parent for child in order for parent in child.inputs)
    child_of: dict[Node, Node] = {}
    for child in reversed(order):
        if (child is node or child in child_of) and passable(child):
            child_of |= {n: child for n in child.inputs if uses[n] == 1 and n not in taken}
    noises = [parent for parent in child_of if is_continuous(parent)]
    if not noises:
        return None
    route: list[Node] = [max(noises, key=lambda noise: noise.serial)]
    while route[-1] is not node:
        route.append(child_of[route[-1]])
    return route[::-1]


def solve(route: Sequence[Node], value: Node) -> tuple[Node, Node]:
    """The value of the route's source that gives `value`, and its derivative by `value`."""
    solved = Expression(value)
    slope: Expression | float = 1.0
    for node, inner in itertools.pairwise(route):
        assert isinstance(node, Op)
        place = node.inputs.index(inner)
        others = [Expression(other) for other in node.inputs if other is not inner]
        solved, factor = node.operation.inverses[place](solved, *others)
        slope = slope * factor
    return solved.node, node_of(slope)
