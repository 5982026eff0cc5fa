"""`truncate`: a new law, renormalised on a range for each value of its parameters."""

from alea_py.display.formula import formula
from alea_py.errors import UsageError
from alea_py.graph.batches import batch_of, broadcast
from alea_py.graph.evidence import Operand, items
from alea_py.graph.nodes import Const, Node, Source
from alea_py.graph.sources import law_parameters, own_draws
from alea_py.graph.walks import walk
from alea_py.laws.mixture import PointFamily
from alea_py.laws.truncation import BOUND, TruncatedFamily
from alea_py.passes.marginal import as_law
from alea_py.values.columns import is_real
from alea_py.variable.handle import combine
from alea_py.variable.parameters import checked_parameter


def _law(variable: Operand) -> Source | None:
    node, evidence = variable
    if isinstance(node, Const) and is_real(node.value):  # a family with no spread
        return Source((node,), PointFamily())
    if (parameters := law_parameters(node)) is None:
        return None
    own = set(own_draws([node], parameters))
    if evidence and not own.isdisjoint(walk([evidence])):
        return None
    return as_law(node, parameters)


def truncated(variable: Operand, low: object, high: object) -> Operand:
    law = _law(variable)
    if law is None:
        raise UsageError(
            "truncate needs a law, with no arithmetic or condition on it, and got "
            f"{formula(variable.node, items(variable.evidence))}. Put those in the parameters and "
            "the bounds, as in Normal(mu + 1, 2).truncate(0), or write "
            "X.condition(X >= 0), which is evidence about all that X rests on"
        )
    bounds = [
        checked_parameter(bound, BOUND, "truncate", name)
        for name, bound in (("low", low), ("high", high))
    ]
    family = TruncatedFamily(law.family)

    def make(whole: Node, *ends: Node) -> Node:
        (_, *ends_in_order), form = broadcast([whole, *ends], "truncate")
        return batch_of(family, [*ends_in_order, *law.inputs], form)

    return combine(make, [variable, *bounds])
