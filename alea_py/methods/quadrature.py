"""Quadrature: deterministic answers, each with a bound on its error."""

from collections.abc import Sequence

from attrs import frozen

from alea_py.errors import NotExactError
from alea_py.exact.computation import QUICK_BUDGET, Budget
from alea_py.graph.forms import element_count
from alea_py.graph.model import Model
from alea_py.methods.method import Answer, Declined, Options
from alea_py.passes.common import for_formulas
from alea_py.quadrature.integrator import Integrator, prepared
from alea_py.questions.question import Ask
from alea_py.results.estimate import Quality

_DISCRETE_BUDGET = QUICK_BUDGET / 5
_MOST_ELEMENTS = 16  # each is an integral of its own, whereas all share the same draws


def _for_quadrature(model: Model) -> Model | NotExactError:
    try:
        return prepared(model.prepared(for_formulas), Budget(_DISCRETE_BUDGET))
    except NotExactError as reason:
        return reason


@frozen
class Quadrature:
    effort: float
    asked_for: bool = False

    def integrator(self, model: Model) -> Integrator:
        ready = model.prepared(_for_quadrature)
        if isinstance(ready, NotExactError):
            raise NotExactError(str(ready))
        return Integrator(ready, self.effort)

    def answer(self, model: Model, asks: Sequence[Ask], options: Options) -> Answer | Declined:
        if options.capped and not self.asked_for:
            return Declined(NotExactError("draws were asked for"), telling=False)
        if not self.asked_for and sum(element_count(r.form) for r in model.roots) > _MOST_ELEMENTS:
            return Declined(NotExactError("it has too many elements"), telling=False)
        try:
            integrator = self.integrator(model)
            roots = integrator.model.roots
            results = [q.integrated(integrator, [roots[p] for p in places]) for q, places in asks]
        except NotExactError as reason:
            advice = f'method="quadrature" cannot vouch for an answer, as {reason}; use method="mc"'
            return Declined(NotExactError(advice), telling=self.asked_for)
        return Answer(results, Quality("quadrature"))


QUICK = Quadrature(1)
THOROUGH = Quadrature(10, asked_for=True)
