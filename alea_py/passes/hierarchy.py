"""The conjugate update of Gaussian effects whose own mean and spread are random.

An effect that is seen once through Gaussian noise is integrated out of the evidence, and is then
drawn given its datum. What is left to search or integrate is the few shared parameters.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alea_py.graph import build
from alea_py.graph.build import Expression, node_of
from alea_py.graph.forms import length
from alea_py.graph.likelihood import Likelihood
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Op, Source
from alea_py.laws.batch import BatchFamily
from alea_py.laws.law import LawFamily
from alea_py.laws.parametric import ParametricFamily
from alea_py.passes.scores import as_batch
from alea_py.values import operations as ops
from alea_py.values.columns import Argument, Column, ConstantVector, filled


def gaussian_family(family: LawFamily) -> ParametricFamily | None:
    family = family.base if isinstance(family, BatchFamily) else family
    is_gaussian = isinstance(family, ParametricFamily) and family.kind.is_gaussian
    return family if is_gaussian else None  # type: ignore[return-value]


def _updated(item: Node, reads: Counter[Node]) -> tuple[Node, Node, Node] | None:
    """The effect that an item observes, the effect given the item, and the item without it."""
    detail = getattr(item, "detail", None)
    if not isinstance(detail, Likelihood) or not (family := gaussian_family(detail.family)):
        return None
    value, effect, noise = item.inputs
    size = length(effect.form)
    if reads[effect] > 1 or (detail.data is not None and detail.data.size != (size or 1)):
        return None
    prior = as_batch(effect, list(effect.inputs)) or effect
    if not isinstance(prior, Source) or not gaussian_family(prior.family) or not prior.inputs:
        return None
    if size != getattr(detail.family, "length", None):
        return None
    datum = value
    if (data := detail.data) is not None:
        datum = build.constant_vector(ConstantVector(data.ravel())) if size else Const(data.item())
    y, s, mean, spread = map(Expression, (datum, noise, *prior.inputs))
    s, spread = (
        Expression(build.elementwise(ops.CHECKED, own.node, detail=_Deviation(family)))
        for own in (s, spread)
    )
    total = np.sqrt(np.square(s) + np.square(spread))
    pull = spread / total
    parameters = mean + np.square(pull) * (y - mean), pull * s
    given = Source(tuple(map(node_of, parameters)), prior.family, effect.form)
    return effect, given, Op((value, mean.node, total.node), ops.LIKELIHOOD, detail=detail)


class _Deviation(NamedTuple):
    """Its square would hide a negative one."""

    family: ParametricFamily

    def __call__(self, *arguments: Argument) -> Column:
        *_, (name, rule) = self.family.rules.items()
        return rule.column(filled(arguments[0], 1), self.family.name, name)

    def switches(self, inputs: Sequence[Node]) -> list[Node]:
        return []


def with_effects_integrated(model: Model) -> Model:
    if not model.log_weights:
        return model
    reads = Model([], model.evidence).read_counts()
    swaps: dict[Node, Node] = {}
    for item in model.log_weights:
        if found := _updated(item, reads):
            effect, given, marginal = found
            swaps |= {effect: given, item: marginal}
    return model.swapped(swaps)
