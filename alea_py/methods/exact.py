"""The exact method: closed forms, else variable elimination, within a budget."""

import copy
import math
from collections.abc import Hashable, Sequence
from contextlib import suppress

from attrs import frozen

from alea_py.errors import NotExactError
from alea_py.exact.computation import QUICK_BUDGET
from alea_py.exact.network import collapsed
from alea_py.exact.solver import Solver
from alea_py.graph.forms import SCALAR, VectorForm
from alea_py.graph.model import Model
from alea_py.graph.nodes import Node, draw_of, fixed_law
from alea_py.methods.method import Answer, Declined, Options
from alea_py.passes.common import for_formulas
from alea_py.passes.unroll import last_element
from alea_py.questions.each import OfEach
from alea_py.questions.moments import PROBABILITY, Statistic
from alea_py.questions.question import Ask, Result
from alea_py.results.estimate import Quality
from alea_py.values.columns import kind_of

_HANDFUL = 16
_LONG = 32
_EXACT, _RATIONAL = Quality("exact"), Quality("rational")


def _is_array(node: Node) -> bool:
    return not node.inputs and type(node.form) is VectorForm


@frozen
class Exact:
    budget: float
    rational: bool = False
    second_try: bool = False
    heeds_samples: bool = False  # as a cap on the calls of the user's functions

    def solver(self, model: Model, options: Options | None = None) -> Solver:
        if len(model.nodes) == 1 and fixed_law(model.root) and model.root.form == SCALAR:
            return Solver(model, self.budget, self.rational, lowers=False)  # it needs no pass
        if not self.rational and (law := model.prepared(collapsed)):
            return Solver(Model([draw_of(law)]), self.budget, rational=False, lowers=False)
        most_calls = math.inf
        if options and options.capped and self.heeds_samples and not model.evidence:
            most_calls = max(options.samples, _HANDFUL)
        return Solver(model.prepared(for_formulas), self.budget, self.rational, most_calls)

    def _declines_one_element(self, model: Model, ask: Ask, options: Options) -> Declined | None:
        """To take a long vector apart only to decline would cost more than to sample it."""
        question, (place, *_) = ask
        if not isinstance(question, OfEach) or question.length < _LONG or model.evidence:
            return None
        if (last := last_element(model.roots[place])) is None:
            return None
        trial = self.answer(Model([last]), [Ask(question.question, (0,))], options)
        return trial if isinstance(trial, Declined) else None

    def answer(self, model: Model, asks: Sequence[Ask], options: Options) -> Answer | Declined:
        """A model remembers what it could not answer, as to find that out may take long."""
        if asks[0].question is PROBABILITY and len(asks) == 1 and not self.rational:
            law = model.prepared(collapsed)
            if law and kind_of(law.values) == "b":
                return Answer([Result(law.chance_of_true())], _EXACT)
        if not all(type(question) is Statistic for question, _ in asks):
            return self._attempt(model, asks, options)
        known: dict[Hashable, Declined] = model.kept("declines")
        key = self, options.capped and options.samples, *asks
        if known and (declined := known.get(key)):
            return declined._replace(reason=copy.copy(declined.reason))
        found = self._attempt(model, asks, options)
        if isinstance(found, Declined) and len(known) < _HANDFUL:
            known[key] = found._replace(reason=copy.copy(found.reason))  # without its frames
        return found

    def _attempt(self, model: Model, asks: Sequence[Ask], options: Options) -> Answer | Declined:
        if not self.rational and not model.evidence and any(map(_is_array, model.order)):
            with suppress(NotExactError, OverflowError):
                results = [
                    q.on_arrays([model.roots[place] for place in places]) for q, places in asks
                ]
                return Answer(results, _EXACT)
        if declined := self._declines_one_element(model, asks[0], options):
            return declined
        solver = self.solver(model, options)
        roots = solver.model.roots
        try:
            results = [q.exact(solver, [roots[place] for place in places]) for q, places in asks]
        except NotExactError as reason:
            return Declined(reason, not self.second_try)
        except OverflowError:
            too_large = NotExactError("the answer is infinite, or too large for a float")
            return Declined(too_large, not self.second_try)
        return Answer(results, _RATIONAL if self.rational else _EXACT)


QUICK = Exact(QUICK_BUDGET, heeds_samples=True)
LAST_RESORT = Exact(3e9, second_try=True)  # once a condition has proved too rare to sample
THOROUGH = Exact(2e10)
RATIONAL = Exact(2e10, rational=True)
