"""Drawing the Gaussian effects of a hierarchy about where the data put them.

In plain scores, an effect that the data pin down must move whenever its mean or spread does, which
bends the posterior. So each is drawn as if it had been measured once, with a weight to undo that.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats
from alea_py.graph import build
from alea_py.graph.batches import is_batch, unbatched
from alea_py.graph.build import Expression, node_of
from alea_py.graph.forms import SCALAR, length
from alea_py.graph.likelihood import log_density_ratio
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Source, is_op
from alea_py.graph.walks import random_nodes, walk
from alea_py.laws.batch import BatchFamily
from alea_py.laws.parametric import Parametric
from alea_py.laws.vector import as_grid
from alea_py.passes.hierarchy import gaussian_family
from alea_py.values import operations as ops
from alea_py.values.columns import Column, ConstantVector


class Measurement(NamedTuple):
    """What the data say of each element of an effect, as a Gaussian factor."""

    precision: Floats
    pull: Floats  # the precision times the measured value


def effects_in(model: Model) -> list[Source]:
    """The Gaussian sources under the weights whose spread is random, and that have no offspring."""
    order = walk(model.log_weights)
    parents = set(walk(n for node in order if isinstance(node, Source) for n in node.inputs))
    gaussians = [n for n in order if isinstance(n, Source) and gaussian_family(n.family)]
    return [n for n in gaussians if n.inputs and n.inputs[1].varies and n not in parents]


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
            kind = law.family.family if isinstance(law.family, Parametric) else law.family
            own = (
                list(map(Const, law.family.parameters))
                if isinstance(law.family, Parametric)
                else law.inputs
            )
            if (
                gaussian_family(kind)
                and not any(p.varies for p in own)
                and score not in walk([spread])
            ):
                size = np.maximum(np.abs(Expression(spread)), 1e-100)
                parameters = tuple(node_of(Expression(p) * size) for p in own)
                effect = Source(parameters, BatchFamily(kind, length(score.form)), score.form)
                swaps[score] = node_of(Expression(effect) / size)
    return model.swapped(swaps)


def measured(values: Column, means: Column, spreads: Column) -> Measurement:
    """From draws of the posterior, by what they add to the prior's precision."""
    x, mean, spread = (
        np.atleast_2d(np.asarray(as_grid(c), float)) for c in (values, means, spreads)
    )
    of_prior = np.median(spread**-2, axis=1)
    precision = np.nan_to_num(np.maximum(1 / x.var(1) - of_prior, 0), posinf=0)
    pull = x.mean(1) * precision + (x.mean(1) - mean.mean(1)) * of_prior
    return Measurement(precision, np.where(precision > 0, pull, 0.0))


def centred(model: Model, measurements: Sequence[Measurement]) -> Model:
    """It has the same law and the same evidence."""
    swaps: dict[Node, Node] = {}
    weights = []
    for effect, measurement in zip(effects_in(model), measurements, strict=True):
        constants = [
            Const(own.item())
            if effect.form == SCALAR
            else build.constant_vector(ConstantVector(own))
            for own in measurement
        ]
        mean, spread, precision, pull = map(Expression, [*effect.inputs, *constants])
        shrinkage = 1 / (1 + precision * spread * spread)
        parameters = (mean + pull * spread * spread) * shrinkage, spread * np.sqrt(shrinkage)
        swaps[effect] = drawn = effect.with_inputs(list(map(node_of, parameters)))
        weights.append(log_density_ratio(drawn, effect.inputs, drawn.inputs))
    return model.with_evidence([*model.evidence, *weights]).swapped(swaps)
