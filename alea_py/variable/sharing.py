"""What the copies of a variable share. It is never guessed."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from alea_py.display.formula import formula, listing
from alea_py.errors import EvidenceError, UsageError
from alea_py.graph.evidence import Operand, items, signatures, union
from alea_py.graph.nodes import Input, Node, is_op
from alea_py.graph.sources import law_parameters, may_draw, own_draws
from alea_py.graph.walks import components, fresh_copy, random_nodes, walk
from alea_py.results.tables import shorten
from alea_py.values.operations import JOINT, STACK
from alea_py.variable.handle import Handle, operand

Given: TypeAlias = Handle | Sequence[Handle] | None

_USE_TRUNCATE = (
    "A condition on a law's own value is evidence about its parameters too. For the law cut to a "
    "range, write Poisson(rate).truncate(1) or Normal(mu, 1).truncate(low, high)"
)


def shown(nodes: Sequence[Node]) -> str:
    return listing((shorten(formula(node), 50) for node in nodes), len(nodes))


def given_variables(given: Given, owner: str) -> list[Operand]:
    variables = given if isinstance(given, tuple | list) else [given]
    for variable in variables:
        if not isinstance(variable, Handle):
            raise UsageError(
                f"{owner}: given= takes a variable or a tuple of them, or () for none; "
                f"got {variable!r:.60}"
            )
    return list(map(operand, variables))


def named_nodes(given: Iterable[Node], order: Sequence[Node]) -> set[Node]:
    """The given nodes, their parts, and the nodes of `order` that are the same expressions."""
    named = {node for node in walk(given, lambda n: not is_op(n, JOINT, STACK)) if node.varies}
    if all(node.random for node in named):
        return named
    signature = signatures([*order, *named])
    wanted = {signature[node] for node in named}
    return named | {node for node in order if signature[node] in wanted}


def check_not_self_conditioned(node: Node, evidence: Sequence[Node], owner: str) -> None:
    later = [item for item in evidence if item.newest >= node.serial]
    if later and law_parameters(node) and node in walk(later, lambda n: n.newest < node.serial):
        raise EvidenceError(f"{owner}: this law has random parameters. {_USE_TRUNCATE}")


class Copying(NamedTuple):
    """Copies of `node` that each meet `events` afresh, and stand together under `outer`."""

    node: Node
    events: list[Node]
    shared: list[Node]
    outer: Node | None

    def copy(self) -> list[Node]:
        """A new draw of the node, and then of its events."""
        return fresh_copy([self.node, *self.events], {node: node for node in self.shared})


def copying(variable: Operand, given: Sequence[Operand], owner: str) -> Copying:
    """How to make copies that are independent given these. The state of a loop is shared too."""
    node, found = variable.node, items(variable.evidence)
    order = walk([node, *found])
    named = named_nodes([part.node for part in given], order)
    shared = named | {n for n in order if type(n) is Input}
    settled = set(shared)  # once the shared nodes are
    for n in order:
        if not n.random and all(parent in settled for parent in n.inputs):
            settled.add(n)
    own = components([node, *found], settled)[0] if found else [node]
    events = own[1:] if node not in settled else []
    drawn = random_nodes(named).intersection(own_draws([node, *events], shared))
    if drawn:
        raise UsageError(
            f"{owner}: given= rests on {shown(list(drawn))}, which the variable also reaches in "
            "another way, so the copies could neither share it nor draw it anew. Add it to given="
        )
    if events and not named.isdisjoint(walk(events, shared.__contains__)):
        raise EvidenceError(
            f"{owner}: some evidence speaks both of what is shared and of what is drawn anew. "
            f"Give that evidence after copying. {_USE_TRUNCATE}"
        )
    outer = variable.evidence
    if events:
        outer = union(*(item for item in found if item not in events))
    reached = [n for n in walk([node, *events], shared.__contains__) if n in shared]
    return Copying(node, events, reached, union(outer, *(part.evidence for part in given)))


def cloned(variable: Operand, given: Given) -> Operand:
    if given is None:
        return Operand(*fresh_copy([variable.node, *filter(None, [variable.evidence])]))
    plan = copying(variable, given_variables(given, "clone"), "clone")
    node, *events = plan.copy()
    return Operand(node, union(plan.outer, *events))


def uncovered(outer: Sequence[Node], given: Sequence[Operand]) -> list[Node]:
    """The draws under some outer nodes that `given` does not stand for."""
    if not given:
        return list(filter(may_draw, walk(outer)))
    return own_draws(outer, named_nodes([part.node for part in given], walk(outer)))
