"""Finding the discrete sources whose unusual values are rare together, as in an event tree."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from alea_py.graph.nodes import Node, is_op
from alea_py.graph.scopes import is_choice
from alea_py.values import operations as ops

_MOST_LINKS = 10
_CONJUNCTIONS = (ops.MULTIPLY, ops.AND, ops.MINIMUM, ops.MAP, ops.LOOKUP, ops.JOINT)
Chain: TypeAlias = Mapping[Node, float]  # each source, with the chance of its unusual values


def _chance(chain: Chain) -> float:
    return math.prod(chain.values())


def _joined(node: Node, parts: Sequence[Chain]) -> Chain:
    """The rarest set of sources under a node that may have to act together."""
    if is_choice(node):
        parts = [parts[0], min(parts[1:], key=_chance, default={})]
    elif not is_op(node, *_CONJUNCTIONS) and not node.random:
        return min(parts, key=_chance, default={})
    joined = {source: chance for part in parts for source, chance in part.items()}
    return joined if len(joined) <= _MOST_LINKS else min(parts, key=_chance)


def rare_chains(
    order: Sequence[Node], unusual: Mapping[Node, float], rare: float
) -> list[list[Node]]:
    """Groups of two sources or more, with none in common."""
    chains: dict[Node, Chain] = {}
    found: list[Chain] = []
    for node in order if len(unusual) > 1 else ():
        chain = _joined(node, [chains[parent] for parent in node.inputs]) if node.inputs else {}
        chains[node] = chain = {**chain, node: unusual[node]} if node in unusual else chain
        is_rare = len(chain) > 1 and _chance(chain) < rare
        if is_rare and not any(chain is chains[parent] for parent in node.inputs):
            found.append(chain)
    groups: dict[Node, frozenset[Node]] = {}
    for chain in found:  # those that overlap are one group
        group = frozenset(chain).union(*(groups.get(source, ()) for source in chain))
        if len(group) <= _MOST_LINKS:
            groups |= dict.fromkeys(group, group)
    distinct = dict.fromkeys(groups[node] for node in order if node in groups)
    return [[node for node in unusual if node in group] for group in distinct]
