"""Walking and rewriting graphs. Nothing here recurses, so models may be deep."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter, is_

from alea_py.graph.nodes import Input, Node


def walk(
    roots: Iterable[Node],
    stop: Callable[[Node], bool] | None = None,
    swaps: Mapping[Node, Node] | None = None,
) -> list[Node]:
    """Each node once, after its inputs.

    The inputs of a node that `stop` accepts are skipped. One in `swaps` leads to its replacement.
    """
    order: list[Node] = []
    seen: set[Node] = set()
    path: list[Node] = []
    unvisited: list[Iterator[Node]] = [iter(roots)]
    while True:
        for node in unvisited[-1]:
            if node not in seen:
                seen.add(node)
                inputs = (swaps[node],) if swaps and node in swaps else node.inputs
                if inputs and not (stop and stop(node)):
                    path.append(node)
                    unvisited.append(iter(inputs))
                    break
                order.append(node)
        else:
            if not path:
                return order
            unvisited.pop()
            order.append(path.pop())


def oldest_first(roots: Iterable[Node]) -> list[Node]:
    """The order in which nodes pickle without recursion, and keep their relative ages."""
    return sorted(walk(roots), key=attrgetter("serial"))


def users_of(order: Sequence[Node]) -> dict[Node, list[Node]]:
    users: dict[Node, list[Node]] = {node: [] for node in order}
    for node in order:
        for parent in node.inputs:
            users[parent].append(node)
    return users


def random_nodes(roots: Iterable[Node]) -> set[Node]:
    return {node for node in walk(roots) if node.random}


def rebuilt(node: Node, inputs: Sequence[Node]) -> Node:
    return node if all(map(is_, inputs, node.inputs)) else node.with_inputs(inputs)


def rewrite(roots: Sequence[Node], rule: Callable[[Node, list[Node]], Node | None]) -> list[Node]:
    """The roots, with each node replaced by `rule(node, its new inputs)` if that gives one."""
    new: dict[Node, Node] = {}
    for node in walk(roots):
        inputs = [new[parent] for parent in node.inputs]
        new[node] = rule(node, inputs) or rebuilt(node, inputs)
    return [new[root] for root in roots]


def substitute(roots: Sequence[Node], swaps: Mapping[Node, Node]) -> list[Node]:
    """The roots with some nodes swapped, inside the replacements too."""
    if not swaps:
        return list(roots)
    new: dict[Node, Node] = {}
    for node in walk(roots, swaps=swaps):
        if node in swaps:
            new[node] = new[swaps[node]]
        else:
            new[node] = rebuilt(node, [new[parent] for parent in node.inputs])
    return [new[root] for root in roots]


def fresh_copy(roots: Sequence[Node], shared: Mapping[Node, Node] | None = None) -> list[Node]:
    """The roots with every source drawn anew, but for the nodes that `shared` replaces.

    A loop's state cannot be drawn anew, so it stays shared too.
    """
    new = dict(shared or {})
    for node in sorted(walk(roots, new.__contains__), key=attrgetter("serial")):
        if node in new:
            continue
        if node.varies and type(node) is not Input:
            new[node] = node.with_inputs([new[parent] for parent in node.inputs])
        else:
            new[node] = node
    return [new[root] for root in roots]


def components(nodes: Sequence[Node], shared: Container[Node] = ()) -> list[list[Node]]:
    """The nodes in groups that have no source in common but through `shared`, each in order."""
    if len(nodes) == 1:
        return [list(nodes)]
    # SciPy's DisjointSet takes a quarter of a second to import.
    leader: dict[Node, Node] = {}

    def find(node: Node) -> Node:
        while (above := leader.get(node, node)) is not node:
            leader[node] = node = leader.get(above, above)
        return node

    for node in walk(nodes, shared.__contains__):
        for parent in node.inputs:
            if parent.varies and parent not in shared:
                leader[find(node)] = find(parent)
    groups: dict[Node, list[Node]] = {}
    for node in nodes:
        groups.setdefault(find(node), []).append(node)
    return list(groups.values())
