"""Functions that come from a model, applied to a variable: a cdf, a quantile or a mean."""

from contextlib import suppress

import numpy as np

from alea_py.core.random import Random
from alea_py.errors import EvidenceError, LimitError, NotExactError, UsageError
from alea_py.exact.moments import check_parameters
from alea_py.graph import build
from alea_py.graph.batches import is_batch, unbatched
from alea_py.graph.evidence import Operand, items
from alea_py.graph.forms import SCALAR
from alea_py.graph.law_functions import LawFunction
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Source
from alea_py.graph.walks import walk
from alea_py.laws.law import Law
from alea_py.laws.parametric import ParametricFamily
from alea_py.methods import exact, quadrature
from alea_py.methods.choice import without_draws
from alea_py.methods.draws import Taker
from alea_py.quadrature.conditional import ConditionalMean
from alea_py.questions.law import Tabulation
from alea_py.questions.moments import MEAN
from alea_py.questions.question import Ask
from alea_py.values.columns import Value
from alea_py.values.operations import EQUAL, MEAN_GIVEN, OF_LAW, WHERE
from alea_py.variable.handle import Handle, joined
from alea_py.variable.locating import is_discrete
from alea_py.variable.operators import elementwise

_MOST_GIVEN = 500
_TRIAL_DRAWS = 100_000


def whole_law(variable: Handle) -> Law | None:
    """In closed form or as a table, if either is affordable."""
    if variable._node.form != SCALAR:
        return None
    solver = exact.QUICK.solver(variable._model())
    root = solver.model.root
    try:
        return solver.law(root) or solver.tables(root).fine
    except NotExactError:
        return None


def _means_by_value(subject: Handle, given: Handle, values: list[Value]) -> Node:
    evidence = items(joined([subject, given]).evidence)
    events = [build.elementwise(EQUAL, given._node, Const(value)) for value in values]
    means = []
    for event in events:
        mean = without_draws(Model([subject._node], [*evidence, event]), Ask(MEAN, (0,))).value
        means.append(Const(float(np.asarray(mean).item())))
    node: Node = means.pop()
    for event, own in zip(events, means, strict=False):
        node = build.elementwise(WHERE, event, own, node)
    return node


def _try_doubtful_parameters(subject: Node, model: Model) -> None:
    """An integral cannot name a parameter that is out of its range, or may miss it. Draws do."""
    try:
        for node in walk([subject]):
            if type(node) is Source and not node.law and isinstance(node.family, ParametricFamily):
                check_parameters(node)
    except NotExactError:
        with suppress(EvidenceError, LimitError):  # an integral may serve where draws do not
            Taker(Model([subject], model.evidence)).take(Random(0), _TRIAL_DRAWS)


def mean_given(subject: Handle, given: object) -> Operand:
    if not isinstance(given, Handle) or {subject._node.form, given._node.form} != {SCALAR}:
        raise UsageError("write Y.mean_given(X), where each is a variable with one value")
    evidence = joined([subject, given]).evidence
    model = Model([given._node], items(evidence))
    try:
        if not is_discrete(model):
            _try_doubtful_parameters(subject._node, model)
            both = Model([subject._node, given._node], model.evidence)
            function = ConditionalMean(quadrature.THOROUGH.integrator(both))
            return Operand(build.elementwise(MEAN_GIVEN, given._node, detail=function), evidence)
        values = without_draws(model, Ask(Tabulation(), (0,))).keys
        if values is None or len(values) > _MOST_GIVEN:
            raise NotExactError(f"X has more than {_MOST_GIVEN} values")
        return Operand(_means_by_value(subject, given, values.tolist()), evidence)
    except NotExactError as reason:
        raise NotExactError(
            f"Y.mean_given(X) is neither exact nor integrated here, as {reason}. For one value x, "
            "write Y.observe(X, x).mean()"
        ) from None


def applied(variable: Handle, name: str, argument: Handle) -> Operand:
    node = variable._node
    if is_batch(node) and node.law and not variable._evidence:
        each = unbatched(node)
        parameters = map(Operand, each.inputs)
        return elementwise(OF_LAW, argument, *parameters, detail=LawFunction(each.family, name))
    if (law := whole_law(variable)) is None:
        raise UsageError(
            f"X.{name}(Y) of a variable Y needs X to be a law with fixed parameters. For the "
            "chance that one variable is below another, write prob(X <= Y)"
        )
    return elementwise(OF_LAW, argument, detail=LawFunction(law, name))
