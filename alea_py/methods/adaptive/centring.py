"""Drawing the Gaussian effects of a hierarchy about where the data put them.

In plain scores, effects that the data pin down must move whenever their spread does, which bends
the posterior, and so must the intercepts and slopes that trade against them. So all are drawn
together, as if the log likelihood were quadratic in them, with a weight to undo that.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alea_py.graph.batches import batch_of, is_batch, is_elementwise_law, parameters_of, unbatched
from alea_py.graph.build import Expression, node_of
from alea_py.graph.forms import SCALAR, VectorForm, element_count
from alea_py.graph.model import Model, is_log_weight
from alea_py.graph.nodes import Const, Node, Op, Source, is_continuous, is_op
from alea_py.graph.walks import random_nodes, walk
from alea_py.laws.parametric import Parametric, ParametricFamily
from alea_py.methods.adaptive.conditional import Conditional
from alea_py.methods.adaptive.measuring import Measurement
from alea_py.methods.adaptive.problem import STANDARD_SCORE, last_as_log_weight, parts_of
from alea_py.passes.hierarchy import gaussian_family
from alea_py.passes.regression import noise_of
from alea_py.values import operations as ops


class Gaussian(NamedTuple):
    source: Source
    family: ParametricFamily
    mean: Node
    spread: Node


def as_gaussian(node: Node) -> Gaussian | None:
    if not isinstance(node, Source):
        return None
    law = unbatched(node)
    family = gaussian_family(law.law.family if isinstance(law.law, Parametric) else law.family)
    if family is None:
        return None
    mean, spread = parameters_of(law)
    return Gaussian(node, family, mean, spread)


class Hierarchy(NamedTuple):
    """The continuous sources under a model's weights that have no offspring."""

    gaussians: Sequence[Gaussian]
    others: Sequence[Node]
    noise: Node  # the one deviation of all the data, or else 1

    @property
    def leaves(self) -> list[Node]:
        return [*(own.source for own in self.gaussians), *self.others]

    @property
    def lengths(self) -> list[int]:
        return [element_count(leaf.form) for leaf in self.leaves]

    @property
    def means(self) -> list[Node]:
        return [own.mean for own in self.gaussians]

    @property
    def spreads(self) -> list[Node]:
        return [own.spread for own in self.gaussians]


def leaves_of(order: Sequence[Node]) -> list[Source]:
    """The continuous sources that no other source's law depends on."""
    parents = set(walk(n for node in order if isinstance(node, Source) for n in node.inputs))
    return [node for node in order if is_continuous(node) and node not in parents]


def _shared_noise(log_weights: Sequence[Node]) -> Node:
    noise, *others = {noise_of(item) for item in log_weights} or {None}
    is_plain = noise and not others and all(n.form == SCALAR for n in walk([noise]))
    return noise if noise and is_plain else Const(1.0)


def hierarchy_in(evidence: Sequence[Node]) -> Hierarchy | None:
    """None unless the spread of some Gaussian leaf is random."""
    log_weights = list(filter(is_log_weight, evidence))
    noise = _shared_noise(log_weights)
    under_noise = random_nodes([noise])
    leaves = [node for node in leaves_of(walk(log_weights)) if node not in under_noise]
    gaussians = list(filter(None, map(as_gaussian, leaves)))
    if not any(own.spread.varies for own in gaussians):
        return None
    # The elements of the longest seldom meet, so to put it first keeps the precision's root sparse.
    gaussians.sort(key=lambda own: -element_count(own.source.form))
    others = [n for n in leaves if not as_gaussian(n) and is_elementwise_law(n)]
    return Hierarchy(gaussians, others, noise)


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
            law = unbatched(score)
            names = law.family.rules if isinstance(law.family, ParametricFamily) else {}
            is_placed = gaussian_family(law.family) or "loc" in names
            if is_placed and not score.inputs and score not in walk([spread]):
                size = np.maximum(np.abs(Expression(spread)), 1e-100)
                *shapes, centre, width = law.inputs
                placement = [node_of(Expression(own) * size) for own in (centre, width)]
                effect = batch_of(law.family, [*shapes, *placement], score.form)
                swaps[score] = node_of(Expression(effect) / size)
    return model.swapped(swaps)


def with_effects_gaussian(model: Model) -> Model:
    """An effect of Student's law with a random scale is a Gaussian one with a scale of its own."""
    swaps: dict[Node, Node] = {}
    for node in filter(is_continuous, walk(model.log_weights)):
        law = unbatched(node)
        parts = law.family.kind.mixed_from if isinstance(law.family, ParametricFamily) else None
        if parts and law.inputs[2].varies:
            df, loc, scale = law.inputs
            squares = Expression(batch_of(parts[1].family, [df], node.form))
            spread = Expression(scale) * np.sqrt(Expression(df) / (squares + 1e-100))
            swaps[node] = batch_of(parts[0].family, [loc, node_of(spread)], node.form)
    return model.swapped(swaps)


def with_levels_parted(model: Model) -> Model:
    """An effect about another becomes that plus an effect about 0, so that both are leaves."""
    swaps: dict[Node, Node] = {}
    over_effects: set[Node] = set()
    for node in walk(model.log_weights):
        own = as_gaussian(node) if node.inputs else None
        if own and own.mean in over_effects:
            offset = batch_of(own.family, [Const(0.0), own.spread], node.form)
            swaps[node] = Op((own.mean, offset), ops.ADD, node.form)
        if (own and own.spread.varies) or not over_effects.isdisjoint(node.inputs):
            over_effects.add(node)
    return model.swapped(swaps)


def centred(model: Model, hierarchy: Hierarchy, measurement: Measurement) -> Model:
    """It has the same law and the same evidence."""
    d = len(measurement.pull)
    scores = batch_of(STANDARD_SCORE, [], VectorForm(d, SCALAR))
    inputs = scores, *hierarchy.means, *hierarchy.others, *hierarchy.spreads, hierarchy.noise
    detail = Conditional(hierarchy.lengths, *measurement)
    vector = Op(inputs, ops.QUANTILE, VectorForm(d + 1, SCALAR), detail)
    weighed = model.with_evidence([*model.evidence, last_as_log_weight(vector)])
    return weighed.swapped(parts_of(vector, [own.source for own in hierarchy.gaussians]))
