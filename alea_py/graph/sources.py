"""Sources as users count them: a mixture of laws is one, with its selector and components."""

from collections.abc import Container, Sequence

from alea_py.graph.batches import is_elementwise_law
from alea_py.graph.nodes import Const, Input, Node, Op, Source
from alea_py.graph.scopes import Bind, Loop, Mixture, Repeat, inside
from alea_py.graph.walks import walk
from alea_py.laws.law import LawFamily
from alea_py.values.columns import Value


def few_values_of(family: LawFamily, parameters: Sequence[Node]) -> Sequence[Value] | None:
    """All the values that a draw may have, if they can be listed."""
    return family.few_values(*(n.value if isinstance(n, Const) else None for n in parameters))


def may_draw(node: Node) -> bool:
    if isinstance(node, Repeat | Loop):
        return any(map(may_draw, inside(node)))
    return node.random and type(node) not in (Input, Mixture)


def calls_user(nodes: Sequence[Node]) -> bool:
    """Whether the user's own code runs under them."""
    for node in walk(nodes):
        is_own = isinstance(node, Op) and node.python
        is_own |= type(node) is Bind or (isinstance(node, Source) and node.family.python)
        if is_own or calls_user(inside(node)):
            return True
    return False


def own_draws(roots: Sequence[Node], shared: Container[Node]) -> list[Node]:
    """The nodes that draw, short of the shared ones."""
    return [n for n in walk(roots, shared.__contains__) if n not in shared and may_draw(n)]


def sources(node: Node, shared: Container[Node] = ()) -> list[Node]:
    order = [n for n in walk([node], shared.__contains__) if n not in shared]
    mixtures: set[Node] = set()
    apart = {node}  # read by something other than a mixture of laws
    for user in order:
        if type(user) is Mixture and all(type(n) is Source or n in mixtures for n in user.inputs):
            mixtures.add(user)
        else:
            apart.update(user.inputs)
    return [n for n in order if n in apart and (n in mixtures or may_draw(n))]


def law_parameters(node: Node) -> list[Node] | None:
    """The parameters that vary, or None unless the node is a scalar law or a batch."""
    parts = [n for n in walk([node], lambda n: type(n) is not Mixture) if type(n) is not Mixture]
    if not all(map(is_elementwise_law, parts)):
        return None
    return [parameter for part in parts for parameter in part.inputs if parameter.varies]


def is_surely_continuous(source: Node) -> bool:
    if isinstance(source, Mixture):
        return all(map(is_surely_continuous, source.options))
    if isinstance(source, Repeat | Loop):
        return all(is_surely_continuous(node) for node in inside(source) if may_draw(node))
    return isinstance(source, Source) and source.family.continuous
