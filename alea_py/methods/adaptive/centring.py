"""Drawing the Gaussian effects of a hierarchy about where the data put them.

In plain scores, effects that the data pin down must move whenever their spread does, which bends
the posterior, and so must the intercepts and slopes that trade against them. So all are drawn
together, as if the log likelihood were quadratic in them, with a weight to undo that.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats
from alea_py.graph.batches import batch_of, is_batch, unbatched
from alea_py.graph.build import Expression, node_of
from alea_py.graph.forms import SCALAR, VectorForm, element_count
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Op, Source, is_op
from alea_py.graph.walks import random_nodes, walk
from alea_py.laws.parametric import Parametric, ParametricFamily
from alea_py.methods.adaptive.conditional import Conditional, stacked_grid
from alea_py.methods.adaptive.problem import last_as_log_weight, parts_of
from alea_py.methods.adaptive.search import Effort
from alea_py.methods.adaptive.target import Target
from alea_py.passes.hierarchy import gaussian_family
from alea_py.values import operations as ops
from alea_py.values.columns import Column

_PROBED = 128  # draws at which the log likelihood is compared with a quadratic
_USUAL_MISFIT, _MOST_MISFIT = 1.5, 8.0  # of its slope, in deviations
_LEAST_COUPLING = 0.02


class Measurement(NamedTuple):
    """What the data say of the elements of the Gaussian sources, as a Gaussian factor."""

    precision: Floats
    pull: Floats  # the precision times the measured values


class Gaussian(NamedTuple):
    source: Source
    family: ParametricFamily
    mean: Node
    spread: Node

    @property
    def size(self) -> int:
        return element_count(self.source.form)


def _as_gaussian(node: Node) -> Gaussian | None:
    if not isinstance(node, Source):
        return None
    law = unbatched(node)
    family, parameters = law.family, law.inputs
    if isinstance(law.law, Parametric):
        family, parameters = law.law.family, tuple(map(Const, law.law.parameters))
    kind = gaussian_family(family)
    return Gaussian(node, kind, parameters[0], parameters[1]) if kind else None


def gaussians_in(model: Model) -> list[Gaussian]:
    """Those under the weights that have no offspring, if the spread of any is random.

    The longest come first, as their elements seldom meet, which keeps the precision's root sparse.
    """
    order = walk(model.log_weights)
    parents = set(walk(n for node in order if isinstance(node, Source) for n in node.inputs))
    found = [own for node in order if node not in parents and (own := _as_gaussian(node))]
    if not any(own.spread.varies for own in found):
        return []
    return sorted(found, key=lambda own: -own.size)


def with_effects_scaled(model: Model) -> Model:
    """An effect that is written as a spread times a score becomes a source with that spread."""
    order = walk(model.log_weights)
    swaps: dict[Node, Node] = {}
    for product in order if len(random_nodes(order)) > 1 else ():
        for spread, score in (
            (product.inputs, product.inputs[::-1]) if is_op(product, ops.MULTIPLY) else ()
        ):
            score = score.inputs[0] if is_op(score, ops.AT_PLACES) else score
            if spread.form != SCALAR or not spread.varies or not is_batch(score) or score in swaps:
                continue
            own = _as_gaussian(score)
            if own and not score.inputs and score not in walk([spread]):
                size = np.maximum(np.abs(Expression(spread)), 1e-100)
                parameters = [node_of(Expression(p) * size) for p in (own.mean, own.spread)]
                effect = batch_of(own.family, parameters, score.form)
                swaps[score] = node_of(Expression(effect) / size)
    return model.swapped(swaps)


def _slopes(target: Target, points: Floats, steps: Floats, effort: Effort) -> Floats:
    """Of the log weight, along each of the first few axes."""
    slopes = np.empty((len(steps), points.shape[1]))
    for axis, step in enumerate(steps):
        moved = np.tile(points, 2)
        moved[axis] += np.repeat([step, -step], points.shape[1])
        ahead, behind = effort.values(target, moved)[0].reshape(2, -1)
        slopes[axis] = (ahead - behind) / (2 * step)
    return slopes


def _quadratic(target: Target, points: Floats, d: int, effort: Effort) -> tuple[Floats, Floats]:
    """Minus the log weight's Hessian at the mean of the points, and its slopes at each of them."""
    steps = points[:d].std(1) / 10
    around = points.mean(1, keepdims=True) + np.eye(len(points), d + 1) * np.append(steps, 0)
    slopes = _slopes(target, np.hstack([around, points]), steps, effort)
    hessian = (slopes[:, [d]] - slopes[:, :d]) / steps
    return np.nan_to_num((hessian + hessian.T) / 2, posinf=0, neginf=0), slopes[:, d + 1 :]


@np.errstate(all="ignore")
def measured(
    gaussians: Sequence[Gaussian],
    columns: Sequence[Column],
    target: Target,
    others: Floats,
    effort: Effort,
) -> Measurement:
    """From draws of the posterior: the values of the sources, then their means, then their spreads.

    `target` takes those values, and then the `others`, which are the scores of all else.
    """
    lengths, count = [own.size for own in gaussians], len(gaussians)
    x, mean, spread = (
        stacked_grid(columns[start : start + count], lengths, others.shape[1])
        for start in (0, count, 2 * count)
    )
    is_effect = np.repeat([own.spread.varies for own in gaussians], lengths)
    of_prior = np.median(spread**-2, axis=1)
    probed = np.vstack([x, others])[:, :: max(1, x.shape[1] // _PROBED)]
    precision, slopes = _quadratic(target, probed, len(x), effort)
    scales = np.sqrt(precision.diagonal() + of_prior)
    pulls = slopes + precision @ probed[: len(x)]
    misfits = np.abs(pulls - pulls.mean(1, keepdims=True)) / scales[:, None]
    couplings = np.abs(precision) / np.outer(scales, scales)
    is_kept = (misfits.std(1) < _USUAL_MISFIT) & (misfits.max(1) < _MOST_MISFIT)
    is_kept &= is_effect | (couplings[is_effect].max(0) > _LEAST_COUPLING)
    is_kept &= precision.diagonal() > 0
    precision = np.where(np.outer(is_kept, is_kept) & (couplings > 1e-7), precision, 0.0)
    if np.linalg.eigvalsh(np.nan_to_num(precision / np.outer(scales, scales))).min() < -0.05:
        precision, is_kept = 0 * precision, is_kept & False
    pull = (slopes + precision @ probed[: len(x)]).mean(1)
    # Any other effect is measured alone, by its spread, which allows for several modes.
    alone = np.nan_to_num(np.maximum(1 / x.var(1) - of_prior, 0), posinf=0) * (is_effect & ~is_kept)
    pull_alone = x.mean(1) * alone + (x.mean(1) - mean.mean(1)) * of_prior
    pull = np.where(is_kept, pull, np.where(alone > 0, pull_alone, 0.0))
    return Measurement(precision + np.diag(alone), pull)


def centred(model: Model, measurement: Measurement) -> Model:
    """It has the same law and the same evidence."""
    sources, (family, *_), means, spreads = zip(*(gaussians := gaussians_in(model)), strict=True)
    d = len(measurement.pull)
    scores = batch_of(family, [Const(0.0), Const(1.0)], VectorForm(d, SCALAR))
    detail = Conditional([own.size for own in gaussians], *measurement)
    vector = Op((scores, *means, *spreads), ops.QUANTILE, VectorForm(d + 1, SCALAR), detail)
    weighed = model.with_evidence([*model.evidence, last_as_log_weight(vector)])
    return weighed.swapped(parts_of(vector, sources))
