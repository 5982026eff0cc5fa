"""What `repeat` and `loop` share: their bodies run many times, and may read from outside."""

from collections.abc import Sequence

from alea_py.errors import UsageError
from alea_py.graph.enclosing import own_evidence
from alea_py.graph.evidence import Operand, union
from alea_py.graph.forms import Atom
from alea_py.graph.model import Model
from alea_py.graph.nodes import Evidence, Node
from alea_py.graph.sources import may_draw
from alea_py.graph.walks import walk
from alea_py.laws.rules import COUNT
from alea_py.variable.handle import Handle, operand
from alea_py.variable.sharing import Given, given_variables, shown, uncovered


def checked_count(n: object, owner: str, name: str) -> Operand:
    if not isinstance(n, Handle):
        return operand(COUNT.number(n, owner, name))
    if not isinstance(n._node.form, Atom):
        raise UsageError(f"{owner}: {name} must be one number, got a vector or joint")
    return operand(n)


def outside(results: Sequence[Operand], mark: int) -> tuple[list[Node], Node | None]:
    """The nodes that the results read, and the evidence that they have, from before `mark`."""

    def is_old(node: Node) -> bool:
        return node.serial < mark

    evidences = [result.evidence for result in results if result.evidence]
    unions = walk(evidences, lambda node: is_old(node) or type(node) is not Evidence)
    outer = union(*[node for node in unions if is_old(node) and type(node) is Evidence])
    made = [node for result in results for node in (result.node, *own_evidence(result, outer))]
    return [node for node in walk(made, is_old) if is_old(node) and node.varies], outer


def checked_sharing(
    owner: str, bodies: Sequence[Model], shared: list[Node], given: Given, items: Node | None = None
) -> Node | None:
    """The evidence of `given`, once it is plain that the outer variables are meant to be shared.

    `items` is the vector that a loop runs over. If it is a variable, it counts as a draw.
    """
    if given is not None:
        named = given_variables(given, owner)
        if missed := uncovered([node for node in shared if node is not items], named):
            raise UsageError(
                f"{owner}: the function reads {shown(missed)} from outside, so given= must cover "
                "it. For a new draw each time, write Y.clone(given=p) inside the function, "
                "where p is what it keeps"
            )
        return union(*(part.evidence for part in named))
    for body in bodies:
        order = set(walk(body.nodes))
        inputs = body.inputs[len(body.inputs) - len(shared) :]
        read = [node for node, stand_in in zip(shared, inputs, strict=True) if stand_in in order]
        if items in read or any(map(may_draw, order)):
            break
        if missed := uncovered(read, ()):
            raise UsageError(
                f"{owner}: the function draws nothing itself, and reads {shown(missed)} from "
                "outside, which is one draw for all passes. Write die.clone() inside the function "
                "for a new draw each time (flip.clone(given=p) keeps its p), or add given=die if "
                "the same draw is meant"
            )
    return None
