"""`truncate`: a new law, renormalised on a range for each value of its parameters."""

from alea_py.display.formula import formula
from alea_py.errors import UsageError
from alea_py.graph.evidence import Operand, items
from alea_py.graph.forms import Atom
from alea_py.graph.nodes import Const, Node, Source, draw_of
from alea_py.graph.sources import law_parameters, own_draws
from alea_py.graph.walks import walk
from alea_py.laws.truncation import BOUND, TruncatedFamily
from alea_py.passes.marginal import as_law
from alea_py.variable.handle import Handle, combine


def _law(variable: Operand) -> Source | None:
    node, evidence = variable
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
    for name, bound in (("low", low), ("high", high)):
        if not isinstance(bound, Handle):
            BOUND.number(bound, "truncate", name)
        elif not isinstance(bound._node.form, Atom):
            raise UsageError(f"truncate: {name} must be one number, got a vector or joint")
    family = TruncatedFamily(law.family)

    def make(_: Node, *bounds: Node) -> Source:
        parameters = (*bounds, *law.inputs)
        values = [node.value for node in parameters if isinstance(node, Const)]
        if len(values) == len(parameters):
            return draw_of(family.law(*values))
        return Source(parameters, family)

    return combine(make, [variable, low, high])
