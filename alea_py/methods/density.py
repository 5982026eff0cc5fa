"""A density from draws: the mean, over all else, of one source's density where it is solved for."""

from collections.abc import Sequence
from contextlib import suppress
from functools import reduce

import numpy as np
from attrs import frozen

from alea_py.arrays import Floats
from alea_py.core.lanes import Lanes
from alea_py.errors import NotExactError, UndefinedError, UsageError
from alea_py.graph import build
from alea_py.graph.forms import SCALAR, VectorForm
from alea_py.graph.likelihood import scaled_weight
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Input, Node, Op
from alea_py.graph.walks import components, substitute, walk
from alea_py.integrals.expectation import on_branches
from alea_py.integrals.floats import Formula, all_hold, as_floats
from alea_py.integrals.shapes import dependents, may_have_density
from alea_py.integrals.solving import Pieces
from alea_py.laws.vector import as_vector
from alea_py.methods.adaptive.method import Adaptive
from alea_py.methods.adaptive.need import needs_a_search
from alea_py.methods.method import Answer, Declined, Method, Options
from alea_py.passes.common import for_formulas
from alea_py.passes.flatten import flattened
from alea_py.questions.each import OfEach
from alea_py.questions.law import Density
from alea_py.questions.moments import MEAN
from alea_py.questions.question import Ask
from alea_py.runtime.program import Program
from alea_py.values import operations as ops
from alea_py.values.columns import Argument, Vector, row_count

_PILOT = Lanes(0, 0, 256)
_MOST_TRIED = 12  # sources, of which the widest gives the least error


class SharpEvidenceError(UsageError):
    """The density has to come from the evidence at each point."""


class _Weights:
    """Σ over some models of their evidence's weight, as a function of a target and of `given`."""

    def __init__(self, models: Sequence[Model], target: Node) -> None:
        nodes = [node for model in models for node in (*model.events, *model.log_weights)]
        moving = dependents(nodes, {target})
        if any(node.random for node in moving - {target}):
            raise NotExactError("another source has the solved one as a parameter")
        still = walk(nodes, lambda node: node not in moving)
        self.given = [node for node in still if node not in moving and node.varies]
        self.inputs = [target, *(Input(()) for _ in self.given)]
        swaps = dict(zip(self.given, self.inputs[1:], strict=True))
        self.formula = Formula(substitute(nodes, swaps))
        self.counts = [(len(model.events), len(model.log_weights)) for model in models]

    @np.errstate(all="ignore")
    def logs(self, arguments: Sequence[Argument]) -> Floats:
        values = dict(zip(self.inputs, map(as_floats, arguments), strict=False))
        results = iter(self.formula(values))
        total = np.asarray(-np.inf)
        for event_count, weight_count in self.counts:
            holds = all_hold([np.ones(()), *(next(results) for _ in range(event_count))])
            weights = [next(results) for _ in range(weight_count)]
            is_out = reduce(np.logical_or, [w == -np.inf for w in weights], holds == 0)
            total = np.logaddexp(total, np.where(is_out, -np.inf, sum(weights) + 0 * holds))
        return total


@frozen(eq=False)
class _AtPoints:
    weights: _Weights
    points: Floats
    log_scale: float

    def __call__(self, *arguments: Argument) -> Vector:
        grid = np.exp(self.weights.logs([self.points[:, None], *arguments]) - self.log_scale)
        if not np.isfinite(grid).all():
            raise UndefinedError("pdf: the density is infinite or undefined at a point")
        return as_vector(np.broadcast_to(grid, (len(self.points), row_count(arguments))))


def _pilot(nodes: Sequence[Node]) -> list[Argument]:
    return list(Program(Model(nodes)).columns(_PILOT))


def _widest(model: Model, target: Node, points: Floats) -> tuple[_Weights, list[Node]]:
    """The density's terms for the best source, and the evidence that they hold."""
    root = model.root
    tied = components([root, *model.evidence])[0][1:]
    taken: set[Node] = set()
    met_singular = False
    candidates: list[tuple[bool, float, int, _Weights, list[Node]]] = []
    for _ in range(_MOST_TRIED):
        try:
            pieces = Pieces(root, target, taken)
        except NotExactError:
            break
        solved = {branch.operand for branch in pieces.branches}
        taken |= solved
        if pieces.is_singular(target, points).any():
            met_singular = True
            continue
        held = [] if solved.isdisjoint(walk(tied)) else tied
        with suppress(NotExactError):
            own = _Weights(on_branches(Model([], ()), root, pieces, target), target)
            logs = np.ravel(own.logs(_pilot([root, *own.given])))
            height = float(np.logaddexp.reduce(logs[np.isfinite(logs)]) - np.log(len(logs)))
            weights = _Weights(on_branches(Model([], held), root, pieces, target), target)
            candidates.append((bool(held), height, len(candidates), weights, held))
    if met_singular and not candidates:
        raise UndefinedError("pdf: the density may be infinite where a product is 0; ask beside it")
    if not candidates:
        raise UsageError(
            "no density is known, as the variable cannot be solved for any one of its continuous "
            "sources. X.cdf(x) and X.plot() estimate its law from draws"
        )
    return min(candidates)[3:]


@frozen
class WithDensities:
    """A sampling method, which also estimates densities."""

    method: Method

    def answer(self, model: Model, asks: Sequence[Ask], options: Options) -> Answer | Declined:
        question = asks[0].question
        if not isinstance(question, Density):
            return self.method.answer(model, asks, options)
        given, model = model, flattened(model.prepared(for_formulas))
        if model.root.form != SCALAR or not may_have_density(model.root):
            raise UsageError(
                "no density is known for this variable. If it is discrete, use X.pmf(x)"
            )
        if isinstance(self.method, Adaptive) and needs_a_search(given):
            return Declined(SharpEvidenceError("pdf: the evidence is too sharp for plain draws"))
        points = question.points.astype(float)
        weights, held = _widest(model, Input(()), points)
        # Evidence about the solved source is part of the terms, and its own mean divides them.
        tied = Model([], held)
        log_weight = build.total(tied.log_weights)
        log_scale = float(np.max(np.asarray(_pilot([log_weight])[0]))) if tied.log_weights else 0.0
        each = _AtPoints(weights, points, log_scale)
        terms = Op((*weights.given, Const(0)), ops.QUANTILE, VectorForm(len(points), SCALAR), each)
        weight = scaled_weight(log_weight, tied.events, log_scale)
        rest = [item for item in model.evidence if item not in held]
        means = [Ask(OfEach(MEAN, len(points)), (0,)), *[Ask(MEAN, (1,))] * bool(held)]
        found = self.method.answer(Model([terms, weight][: len(means)], rest), means, options)
        if isinstance(found, Declined) or not held:
            return found
        top, bottom = found.results
        scale = float(np.asarray(bottom.value).item())
        if not scale > 5 * float(np.asarray(bottom.stderr).item()):
            return Declined(
                SharpEvidenceError("pdf: the evidence is too rare or sharp for a sampled density")
            )
        value = np.asarray(top.value) / scale
        stderr = (top.stderr + value * bottom.stderr) / scale
        return found._replace(results=[top._replace(value=value, stderr=stderr)])
