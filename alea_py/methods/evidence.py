"""The log probability, or log density, of a model's evidence."""

import math
from collections.abc import Sequence

import numpy as np

from alea_py.arrays import Floats
from alea_py.core.lanes import Lanes
from alea_py.core.random import Seed, as_random
from alea_py.errors import (
    AleaError,
    EvidenceError,
    LimitError,
    NoQuantileError,
    NotExactError,
    UsageError,
)
from alea_py.graph import build
from alea_py.graph.likelihood import Likelihood, scaled_weight
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Observation, Op, draw_of, fixed_law
from alea_py.graph.walks import components
from alea_py.integrals.ranges import range_of
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.truncation import Truncation
from alea_py.laws.vector import VectorLaw
from alea_py.methods.adaptive.method import Adaptive, key_of, searchable
from alea_py.methods.adaptive.need import needs_a_search
from alea_py.methods.adaptive.weighting import Weighting
from alea_py.methods.choice import METHODS, Keywords, checked_options, first_answer
from alea_py.methods.density import WithDensities
from alea_py.methods.exact import Exact
from alea_py.methods.growth import WANTED_EFFECTIVE
from alea_py.methods.mc import MONTE_CARLO
from alea_py.methods.method import Answer, Method, Options
from alea_py.methods.quadrature import Quadrature
from alea_py.passes.common import with_plain_loops
from alea_py.passes.conjugate import Update, updates, with_conjugates_updated
from alea_py.passes.gaussian import gaussian_update
from alea_py.passes.hierarchy import with_effects_integrated
from alea_py.passes.observe import weighted
from alea_py.passes.truncate import log_chance_of
from alea_py.questions.law import Chances
from alea_py.questions.moments import MEAN
from alea_py.questions.question import Ask, Result
from alea_py.results.estimate import Quality
from alea_py.runtime.program import Program
from alea_py.values import operations as ops
from alea_py.values.columns import ConstantVector

_PILOT = Lanes(0, 0, 1024)
_JUMP, _MOST_JUMPS = 600.0, 40  # in logs, until the odds fit a float
_MOST_POINTS = 256
_MOST_DOUBT = 0.1  # past this relative error, too few draws carry the weight to trust it


def _greatest(log_weights: Sequence[Node]) -> list[float]:
    """About how large each gets. That is taken out of it, so that the rest fits a float."""
    try:
        columns = Program(Model(log_weights)).columns(_PILOT) if log_weights else []
    except AleaError:  # one failed where an event guards it
        return [0.0] * len(log_weights)
    tops = [float(np.max(np.asarray(column))) for column in columns]
    return [top if math.isfinite(top) else 0.0 for top in tops]


def _of_update(update: Update) -> float:
    """At any one value, the evidence is the prior times the likelihood over the posterior."""
    prior, posterior = fixed_law(update.prior), update.posterior
    assert prior is not None
    if isinstance(prior, VectorLaw) and isinstance(posterior, VectorLaw):
        point = posterior.marginals().quantile(np.array([0.5])).reshape(-1, 1)
        point /= point.sum()
        ratio, value = prior.log_joint(point) - posterior.log_joint(point), point.ravel()
        fixed = build.constant_vector(ConstantVector(value))
    else:
        point = posterior.quantile(np.array([0.5]))
        ratio, fixed = prior.log_density(point) - posterior.log_density(point), Const(point.item())
    scored = Model([], list(map(_as_weight, update.items))).swapped({update.prior: fixed})
    logs = Program(Model(scored.evidence)).columns(Lanes(0, 0, 1))
    return sum(np.asarray(own).item() for own in [*logs, ratio])


def _as_weight(item: Node) -> Node:
    """The condition that a count has some value is the same evidence as observing it."""
    if isinstance(item, Op) and item.operation is ops.EQUAL:
        count, value = item.inputs
        detail = Likelihood(count.family, None)  # type: ignore[attr-defined]
        return Op((value, *count.inputs), ops.LIKELIHOOD, detail=detail)
    return item


def _by_odds(method: Exact, model: Model, options: Options) -> Answer:
    """If the evidence counts only when a fair coin shows heads, it is the odds on heads."""
    if not method.rational and (known := log_chance_of(model.evidence)) not in (None, -math.inf):
        return Answer([Result(known or 0.0)], Quality())
    heads = draw_of(FiniteLaw(np.array([False, True])))
    tails = build.elementwise(ops.NOT, heads)
    events = [build.elementwise(ops.OR, tails, event) for event in model.events]
    tops = _greatest(model.log_weights)
    scaled = [build.total([w, Const(-top)]) for w, top in zip(model.log_weights, tops, strict=True)]
    jump = 0.0
    for _ in range(_MOST_JUMPS):
        logs = [*scaled, Const(-jump)]
        on_heads = [build.elementwise(ops.WHERE, heads, w, Const(0.0)) for w in logs]
        weights = [Op((w,), ops.LIKELIHOOD, detail=np.positive) for w in on_heads]
        sides = Ask(Chances("pmf", np.array([0, 1])), (0,))
        found = first_answer([method], Model([heads], [*events, *weights]), [sides], options)
        against, on = np.asarray(found.results[0].value, float).tolist()
        if min(against, on) > 1e-290:
            return Answer([Result(math.log(on / against) + jump + sum(tops))], Quality())
        jump += _JUMP if on > against else -_JUMP
    raise EvidenceError("log_evidence: the evidence is impossible, or too unlikely to measure")


def _integrated(method: Quadrature, model: Model, options: Options) -> Answer:
    if options.capped and not method.asked_for:
        raise NotExactError("draws were asked for")
    integrator = method.integrator(Model(model.evidence))  # as roots, no pass uses any of it up
    found = integrator.normaliser((*integrator.model.evidence, *integrator.model.roots))
    assert found.log_scale is not None
    value = found.log_scale.item() + math.log(found.values.item())
    bound = (found.errors / found.values).item() + 1e-15 * abs(value)
    return Answer([Result(value, bound)], Quality("quadrature"))


def _searched(model: Model, options: Options) -> Answer | None:
    try:
        weighed = Weighting(searchable(model), model.evidence, key_of(options.rng))
    except (EvidenceError, LimitError, NoQuantileError):
        return None
    if not weighed.base or weighed.others:
        return None
    draws = options.samples if options.capped else weighed.draws_for(WANTED_EFFECTIVE)
    has_tolerance = options.tol or options.rtol
    options = options if has_tolerance else options._replace(samples=draws, capped=True)
    found = _mean_weight(MONTE_CARLO, Model([], weighed.applied([])[1]), options)
    results = [own._replace(stderr=weighed.doubt * own.stderr) for own in found.results]
    return Answer(results, found.quality._replace(method="adaptive"))


def _sampled(method: Method, model: Model, options: Options) -> Answer:
    inner = method.method if isinstance(method, WithDensities) else method
    is_searched = isinstance(inner, Adaptive) and (inner.forced or needs_a_search(model))
    return (is_searched and _searched(model, options)) or _mean_weight(method, model, options)


def _mean_weight(method: Method, model: Model, options: Options) -> Answer:
    total = build.total([Const(0.0), *model.log_weights])
    (log_scale,) = _greatest([total])
    weight = scaled_weight(total, model.events, log_scale)
    # An error in the logarithm is a relative one in the weight.
    relative = max(options.tol or 0, (options.rtol or 0) * max(1, abs(log_scale))) or None
    options = options._replace(tol=None, rtol=relative)
    found = first_answer([method], Model([weight]), [Ask(MEAN, (0,))], options)
    mean, stderr = (np.asarray(own, float).item() for own in found.results[0][:2])
    if not stderr < _MOST_DOUBT * mean:
        raise EvidenceError(
            "log_evidence: the evidence is too rare or too sharp for these draws; raise `samples`"
        )
    return Answer([Result(math.log(mean) + log_scale, stderr / mean)], found.quality)


def _of_part(methods: Sequence[Method], model: Model, options: Options) -> Answer:
    reasons: list[AleaError] = []
    for method in methods:
        try:
            if isinstance(method, Exact):
                return _by_odds(method, model, options)
            if isinstance(method, Quadrature):
                return _integrated(method, model, options)
            return _sampled(method, model, options)
        except (NotExactError, EvidenceError) as reason:
            reasons.append(reason)
    raise next((r for r in reasons if isinstance(r, EvidenceError)), reasons[0])


def density_by_evidence(model: Model, points: Floats, rng: Seed, keywords: Keywords) -> Answer:
    """A posterior density is the evidence with the value observed too, over the evidence alone."""
    if len(points) > _MOST_POINTS:
        raise LimitError(
            f"pdf: each point of this posterior takes a search, so give at most {_MOST_POINTS}"
        )
    rng = as_random(rng)
    whole = log_evidence(model, rng, keywords)
    low, high = range_of(model.root)
    values, errors = np.zeros((2, len(points)))
    for place in np.flatnonzero((points > low) & (points < high)):
        seen = Observation((model.root, Const(float(points[place]))))
        (found,) = log_evidence(model.with_evidence([seen, *model.evidence]), rng, keywords).results
        values[place] = np.exp(np.asarray(found.value) - whole.results[0].value)
        errors[place] = values[place] * np.hypot(found.stderr, whole.results[0].stderr)
    return Answer([Result(values, errors)], whole.quality)


def log_evidence(model: Model, rng: Seed, keywords: Keywords) -> Answer:
    name, options = checked_options(rng, **keywords)
    model = weighted(with_plain_loops(model), with_constants=True)
    model = Model([], model.evidence)
    for item in model.log_weights:
        if isinstance(getattr(getattr(item, "detail", None), "family", None), Truncation):
            raise UsageError("log_evidence: the mass of your own truncated law is not known")
    total = sum(map(_of_update, updates(model)))
    model, of_gaussians = gaussian_update(with_conjugates_updated(model))
    model = with_effects_integrated(model)
    # One stream serves all the parts, so that their errors are independent.
    options = options._replace(rng=as_random(options.rng))
    parts = [
        _of_part(METHODS[name], Model([], own), options)
        for own in (components(model.evidence) if model.evidence else [])
    ]
    values, errors = np.array([part.results[0][:2] for part in parts], float).reshape(-1, 2).T
    qualities = [Quality(), *(part.quality for part in parts)]
    worst = max(qualities, key=lambda quality: (quality.samples, quality.method == "quadrature"))
    error = np.linalg.norm(errors, 2 if worst.samples else 1) if parts else 0.0
    return Answer([Result(total + of_gaussians + values.sum(), float(error))], worst)
