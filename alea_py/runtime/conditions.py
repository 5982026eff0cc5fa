"""The pass that turns a model with conditions into one that can simply be drawn."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from alea_py.errors import NotExactError
from alea_py.exact.computation import QUICK_BUDGET, Budget
from alea_py.exact.elimination import Elimination
from alea_py.exact.lower import lowered
from alea_py.exact.solver import allowance
from alea_py.exact.tables import at_two_depths, tabulate
from alea_py.graph import build
from alea_py.graph.forms import RecordForm
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Op, draw_of, is_continuous, is_op
from alea_py.graph.scopes import Rejection
from alea_py.graph.walks import components, substitute, walk
from alea_py.laws.continuous import TruncatedLaw
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Law
from alea_py.passes.truncate import truncated
from alea_py.values.operations import FIRST, JOINT, STACK


def _beats_rejection(law: Law) -> bool:
    return not isinstance(law, TruncatedLaw) or law.log_mass < np.log(law.base.rejection_floor)


def _frontiers(roots: Sequence[Node], groups: list[list[Node]], grow: bool) -> list[list[Node]]:
    """For each group of evidence, the nodes under it that the rest of the model reads.

    With `grow`, an operation on nothing but one group's nodes counts as under it.
    """
    owner = {n: place for place, group in enumerate(groups) for n in walk(group) if n.varies}
    for node in walk(roots, owner.__contains__) if grow else ():
        owners = {owner.get(parent) for parent in node.inputs if parent.varies}
        if not node.random and len(owners) == 1 and (place := owners.pop()) is not None:
            owner.setdefault(node, place)
    found: list[list[Node]] = [[] for _ in groups]
    for node in walk(roots, owner.__contains__):
        if node in owner:
            found[owner[node]].append(node)
    return found


def _bundle(nodes: Sequence[Node], otherwise: Node) -> Node:
    if not nodes:
        return otherwise
    return nodes[0] if len(nodes) == 1 else build.joint(nodes)


def _unbundle(nodes: Sequence[Node], drawn: Node) -> dict[Node, Node]:
    return dict(zip(nodes, [drawn] if len(nodes) == 1 else build.parts(drawn), strict=False))


def _from_table(part: Model, budget: Budget) -> dict[Node, Node]:
    bundle = _bundle(part.roots, Const(0))
    law = tabulate(lowered(Model([bundle], part.evidence)), budget).fine
    return _unbundle(part.roots, draw_of(FiniteLaw(law.values, law.weights), bundle.form))


def _from_history(part: Model, budget: Budget) -> dict[Node, Node]:
    def is_leaf(node: Node) -> bool:
        return not is_op(node, JOINT, STACK)

    low = lowered(part)
    wanted = [node for node in walk(low.roots, is_leaf) if is_leaf(node) and node.varies]
    if len(wanted) < 2:
        raise NotExactError("a history is no smaller than the table")
    traced = Model(wanted, low.evidence)
    law = at_two_depths(lambda computation: Elimination(computation, traced).trace(), budget).fine
    drawn = draw_of(law, RecordForm(tuple(node.form for node in wanted), None))
    return dict(zip(part.roots, substitute(low.roots, _unbundle(wanted, drawn)), strict=True))


def _exactly(group: list[Node], wide: list[Node], narrow: list[Node]) -> dict[Node, Node] | None:
    """Sources to stand for the nodes under a group of evidence, if their law is affordable."""
    steps = QUICK_BUDGET + allowance(walk([*wide, *group]))
    for find, nodes in ((_from_table, wide), (_from_history, narrow)):
        with suppress(NotExactError):
            return find(Model(nodes, group), Budget(steps))
    return None


def _by_tables(model: Model) -> Model:
    groups = components(model.evidence)
    are_discrete = [not any(map(is_continuous, walk(group))) for group in groups]
    if len(groups) == 1 and not are_discrete[0]:
        return model
    wide = _frontiers(model.roots, groups, grow=True)
    narrow = _frontiers(model.roots, groups, grow=False)
    left: list[Node] = []
    swaps: dict[Node, Node] = {}
    for is_discrete, group, *frontiers in zip(are_discrete, groups, wide, narrow, strict=True):
        found = _exactly(group, *frontiers) if is_discrete else None
        if found is None:
            left += group
        else:
            swaps |= found
    return Model(substitute(model.roots, swaps), left, model.inputs)


def _by_rejection(model: Model) -> Model:
    groups = components(model.events)
    model = model.with_evidence(model.log_weights)
    swaps: dict[Node, Node] = {}
    unread = []  # these are still drawn, so that an impossible condition is noticed
    for group, nodes in zip(groups, _frontiers(model.nodes, groups, grow=False), strict=True):
        drawn = Rejection((), Model([_bundle(nodes, group[0])], group))
        swaps |= _unbundle(nodes, drawn)
        if not nodes:
            unread.append(drawn)
    model = model.swapped(swaps)
    if not unread:
        return model
    first, *others = model.nodes
    return model.with_nodes([Op((first, *unread), FIRST, first.form), *others])


def with_tables(model: Model) -> Model:
    """Each part of the evidence that it can becomes a truncated law, or its exact table."""
    if model.evidence:
        model = truncated(model, _beats_rejection)
    return _by_tables(model) if model.evidence else model


def with_rejection(model: Model) -> Model:
    return _by_rejection(model) if model.events else model


def resolved(model: Model) -> Model:
    """A model whose only evidence is log weights. Each independent part is met on its own."""
    return with_rejection(with_tables(model))
