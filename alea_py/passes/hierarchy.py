"""The conjugate update of effects whose own parameters are random.

An effect that is seen once, through Gaussian noise or as the chance behind a count, is integrated
out of the evidence, and is then drawn given its datum. What is left to search or integrate is the
few shared parameters.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from alea_py.graph import build
from alea_py.graph.batches import base_family
from alea_py.graph.build import Expression, node_of
from alea_py.graph.forms import length
from alea_py.graph.likelihood import Likelihood
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Op, Source
from alea_py.laws.batch import BatchFamily
from alea_py.laws.law import LawFamily
from alea_py.laws.parametric import ParametricFamily
from alea_py.laws.relations import COMPOUNDS
from alea_py.passes.gaussian import plain_numbers
from alea_py.passes.scores import as_batch
from alea_py.values import operations as ops
from alea_py.values.columns import Argument, Column, ConstantVector, filled

# The effect that an item observes, the effect given the item, and the item without it.
_Update: TypeAlias = tuple[Node, Node, Node]


def gaussian_family(family: LawFamily) -> ParametricFamily | None:
    family = family.base if isinstance(family, BatchFamily) else family
    is_gaussian = isinstance(family, ParametricFamily) and family.kind.is_gaussian
    return family if is_gaussian else None  # type: ignore[return-value]


class _SeenOnce(NamedTuple):
    prior: Source
    datum: Node


def _seen_once(
    item: Node, detail: Likelihood, effect: Node, reads: Counter[Node]
) -> _SeenOnce | None:
    """Of an effect with random parameters, for each element of which the item has one datum."""
    size, data = length(effect.form), detail.data
    if reads[effect] > 1 or (data is not None and data.size != (size or 1)):
        return None
    prior = as_batch(effect, list(effect.inputs)) or effect
    if not isinstance(prior, Source) or not prior.inputs:
        return None
    if size != getattr(detail.family, "length", None):
        return None
    if data is None:
        return _SeenOnce(prior, item.inputs[0])
    datum = build.constant_vector(ConstantVector(data.ravel())) if size else Const(data.item())
    return _SeenOnce(prior, datum)


def _kind(family: LawFamily) -> type | None:
    family = base_family(family)
    return family.kind if isinstance(family, ParametricFamily) else None


def _checked(parameter: Node, family: LawFamily, place: int) -> Expression:
    detail = _Parameter(base_family(family), place)
    return Expression(build.elementwise(ops.CHECKED, parameter, detail=detail))


def _of_count(item: Node, detail: Likelihood, reads: Counter[Node]) -> _Update | None:
    effect = item.inputs[-1]
    if len(item.inputs) != 3 or not (seen := _seen_once(item, detail, effect, reads)):
        return None
    prior, trials = seen.prior, item.inputs[1]
    compound = COMPOUNDS.get((_kind(prior.family), _kind(detail.family)))
    k, n = plain_numbers(seen.datum), plain_numbers(trials)
    if not compound or k is None or n is None or not np.all((k >= 0) & (k <= n) & (k % 1 == 0)):
        return None
    parameters = [_checked(own, prior.family, place) for place, own in enumerate(prior.inputs)]
    logs, given = compound(Expression(seen.datum), _checked(trials, detail.family, 0), *parameters)
    total = Op((logs.node,), ops.SUM) if length(effect.form) else logs.node
    updated = Source(tuple(map(node_of, given)), prior.family, effect.form)
    return effect, updated, Op((total,), ops.LIKELIHOOD, detail=np.positive)


def _of_measurement(item: Node, detail: Likelihood, reads: Counter[Node]) -> _Update | None:
    value, effect, noise = item.inputs
    seen = _seen_once(item, detail, effect, reads)
    if not seen or not gaussian_family(seen.prior.family):
        return None
    prior = seen.prior
    y, mean = Expression(seen.datum), Expression(prior.inputs[0])
    s, spread = (_checked(own, prior.family, 1) for own in (noise, prior.inputs[1]))
    total = np.sqrt(np.square(s) + np.square(spread))
    pull = spread / total
    parameters = mean + np.square(pull) * (y - mean), pull * s
    given = Source(tuple(map(node_of, parameters)), prior.family, effect.form)
    return effect, given, Op((value, mean.node, total.node), ops.LIKELIHOOD, detail=detail)


class _Parameter(NamedTuple):
    """A formula would hide one that is out of its range."""

    family: LawFamily
    place: int

    def __call__(self, *arguments: Argument) -> Column:
        assert isinstance(self.family, ParametricFamily)
        name, rule = list(self.family.rules.items())[self.place]
        return rule.column(filled(arguments[0], 1), self.family.name, name)

    def switches(self, inputs: Sequence[Node]) -> list[Node]:
        return []


def with_effects_integrated(model: Model) -> Model:
    if not model.log_weights:
        return model
    reads = Model([], model.evidence).read_counts()
    swaps: dict[Node, Node] = {}
    for item in model.log_weights:
        if not isinstance(detail := getattr(item, "detail", None), Likelihood):
            continue
        update = _of_measurement if gaussian_family(detail.family) else _of_count
        if found := update(item, detail, reads):
            effect, given, marginal = found
            swaps |= {effect: given, item: marginal}
    return model.swapped(swaps)
