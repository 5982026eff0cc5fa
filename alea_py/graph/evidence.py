"""Evidence: how it adds up, and when two variables' evidence clashes."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple
from weakref import WeakSet

import numpy as np

from alea_py.callbacks.function import UserFunction
from alea_py.callbacks.inspection import description
from alea_py.errors import EvidenceError
from alea_py.graph.nodes import Const, Evidence, Node, Observation, Op
from alea_py.graph.walks import random_nodes, walk
from alea_py.values.columns import ConstantVector, is_numeric
from alea_py.values.lookups import Lookup
from alea_py.values.operation import Mark
from alea_py.values.operations import AND


class Operand(NamedTuple):
    """A variable, as the graph sees it."""

    node: Node
    evidence: Node | None = None


def union(*parts: Node | None) -> Node | None:
    """All of the given evidence, events and observations."""
    present = tuple(dict.fromkeys(filter(None, parts)))
    if not present:
        return None
    return present[0] if len(present) == 1 and type(present[0]) is Evidence else Evidence(present)


def _content(value: object) -> Hashable:
    if isinstance(value, ConstantVector | Lookup):
        return _content(value.values), getattr(value, "axes", None)
    if isinstance(value, np.ndarray):
        items = value.tobytes() if is_numeric(value) else description(tuple(value.ravel()))
        return value.shape, value.dtype, items
    return tuple(map(_content, value)) if isinstance(value, tuple) else description(value)


def _label(node: Node) -> Hashable:
    """What a node does, apart from its inputs."""
    if type(node) is Const:
        return _content(node.value)
    if type(node) is Op:
        if isinstance(node.detail, UserFunction):
            return node.detail.description
        return node.operation, None if isinstance(node.detail, Mark) else _content(node.detail)
    if type(node) is Observation and node.data is not None:
        return node.serial  # the same list observed twice is twice the data
    return type(node).__name__


def signatures(roots: Sequence[Node]) -> dict[Node, int]:
    """Numbers that are equal for the same expression of the same sources."""
    numbers: dict[Hashable, int] = {}
    found: dict[Node, int] = {}
    for node in walk(roots, lambda node: node.random):
        key = node if node.random else (_label(node), *[found[parent] for parent in node.inputs])
        found[node] = numbers.setdefault(key, len(numbers))
    return found


def _is_item(node: Node) -> bool:
    return node.operation is not AND if type(node) is Op else type(node) is not Evidence


def items(evidence: Node | None) -> list[Node]:
    """The events and observations, earliest first, with conjunctions split and repeats dropped."""
    if evidence is None:
        return []
    found = list(filter(_is_item, walk([evidence], _is_item)))
    if len({item.newest for item in found}) == len(found):  # repeats rest on the same sources
        return found
    signature = signatures(found)
    unique: dict[int, Node] = {}
    for item in found:
        unique.setdefault(signature[item], item)
    return list(unique.values())


# Every node under the taller side of some combination so far. A model that grows step by step
# adds each node once, where walking the taller side at each step would take quadratic time.
_under_tall_sides: WeakSet[Node] = WeakSet()


def _may_be_under(sources: set[Node], tall: Sequence[Node]) -> bool:
    newest = max(node.newest for node in tall)
    if all(source.serial > newest for source in sources):
        return False
    _under_tall_sides.update(walk(tall, _under_tall_sides.__contains__))
    return any(source in _under_tall_sides for source in sources)


def _may_overlap(groups: dict[Node | None, list[Node]]) -> list[Node | None]:
    """The groups that may share a source with another."""
    tallest = max(groups, key=lambda evidence: max(node.height for node in groups[evidence]))
    sources = {e: random_nodes(nodes) for e, nodes in groups.items() if e is not tallest}
    counts = Counter(source for found in sources.values() for source in found)
    return [
        evidence
        for evidence in groups
        if evidence is tallest
        or any(counts[source] > 1 for source in sources[evidence])
        or _may_be_under(sources[evidence], groups[tallest])
    ]


def combined(operands: Iterable[tuple[Node, Node | None]]) -> Node | None:
    """The evidence of something built from these operands."""
    groups: dict[Node | None, list[Node]] = {}  # each evidence, and the nodes that stand under it
    for node, evidence in operands:
        if evidence is not None or node.newest >= 0:
            groups.setdefault(evidence, [] if evidence is None else [evidence]).append(node)
    if len(groups) <= 1:
        return next(iter(groups), None)
    if len(suspects := _may_overlap(groups)) > 1:
        items_of = {evidence: items(evidence) for evidence in suspects}
        everything = [item for found in items_of.values() for item in found]
        signature = signatures(everything)
        for evidence, found in items_of.items():
            known = {signature[item] for item in found}
            lacking = [item for item in everything if signature[item] not in known]
            if lacking and not random_nodes(lacking).isdisjoint(walk(groups[evidence])):
                raise EvidenceError(
                    "these variables share a source but not their evidence, which is ambiguous. "
                    "To use the same draw under the evidence, combine first and then condition, as "
                    "in (X + Y).condition(E). To use an independent draw, clone one side, as in "
                    "X.condition(E) + Y.clone()"
                )
    return union(*groups)
