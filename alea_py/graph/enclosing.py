"""Cutting the body of a scope out of the graph around it."""

from collections.abc import Callable, Sequence
from itertools import chain

from attrs import frozen

from alea_py.errors import EvidenceError, UsageError
from alea_py.graph.evidence import Operand, items
from alea_py.graph.model import Model
from alea_py.graph.nodes import Input, Node, Observation
from alea_py.graph.scopes import Branches, Loop, Part, loop_part
from alea_py.graph.walks import substitute, walk
from alea_py.values.columns import Value


def with_unread_parts_dropped(model: Model) -> Model:
    """So that no loop keeps a path, or counts its passes, for nothing."""
    if Loop not in map(type, model.order):
        return model
    read: dict[Node, set[Part]] = {}
    for loop, part in filter(None, map(loop_part, model.order)):
        read.setdefault(loop, set()).add(part)
    users = (node.inputs for node in model.order if not loop_part(node))
    for whole in chain(model.nodes, *users):  # as by a scope, in which any part may be read
        read.pop(whole, None)
    return model.swapped(
        {
            loop: Loop(loop.inputs, loop.step, loop.until, loop.limit, loop.state, frozenset(parts))
            for loop, parts in read.items()
            if isinstance(loop, Loop) and parts != loop.read
        }
    )


def own_evidence(result: Operand, outer: Node | None) -> list[Node]:
    """The items of the result's evidence that the outside does not have already."""
    found = items(result.evidence)
    known = set(items(outer)) if found else set()
    return [item for item in found if item not in known]


def enclose(
    result: Operand,
    shared: Sequence[Node],
    outer: Node | None,
    owner: str,
    own: Sequence[Node] = (),
) -> Model:
    """A body that draws `result`. Its inputs are `own`, then one for each of the `shared` nodes.

    The `outer` evidence is left outside. The rest is met afresh in each run.
    """
    events = own_evidence(result, outer)
    if any(type(item) is Observation for item in events):
        raise UsageError(f"{owner}: observe cannot be used inside; observe the result instead")
    given = {*own, *shared}
    if events and not given.isdisjoint(walk(events, given.__contains__)):
        raise EvidenceError(
            f"{owner}: a condition inside speaks of a variable that is shared with the outside, "
            "which is ambiguous. Condition the whole result, or condition a .clone() inside. For a "
            "law cut to a range, write Poisson(rate).truncate(1)"
        )
    swaps: dict[Node, Node] = {node: Input((), node.form) for node in shared}
    body = Model(substitute([result.node], swaps), events, [*own, *swaps.values()])
    return with_unread_parts_dropped(body)


@frozen
class Rewritten:
    """A bind's branches after a pass. Equal passes share their bodies, as states may recur."""

    branches: Branches
    rewrite: Callable[[Model], Model]

    @property
    def name(self) -> str:
        return self.branches.name

    @property
    def seems_discrete(self) -> bool:
        return self.branches.seems_discrete

    def bodies(self, values: Sequence[Value]) -> list[Model]:
        return [body.prepared(self.rewrite) for body in self.branches.bodies(values)]
