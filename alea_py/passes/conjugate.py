"""Conjugate updates: a prior and its data become one source, whose law is the posterior."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Array
from alea_py.graph.algebra import real_constant
from alea_py.graph.batches import base_family
from alea_py.graph.likelihood import Likelihood
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Op, Source, constant_of, draw_of, fixed_law, is_op
from alea_py.laws.law import Law, LawFamily
from alea_py.laws.parametric import ParametricFamily
from alea_py.laws.relations import CONJUGATES, Sighting, widened
from alea_py.laws.vector import SharesFamily
from alea_py.values import operations as ops
from alea_py.values.columns import ConstantVector, is_numeric


class Update(NamedTuple):
    """What was absorbed: from these, the evidence's own probability can be found."""

    prior: Node
    posterior: Law
    items: list[Node]


def _plain(node: Node) -> Array | float | None:
    if isinstance(node, Const) and isinstance(node.value, ConstantVector):
        values = node.value.values
        return values[:, None] if is_numeric(values) else None
    value = real_constant(node)
    return None if value is None else float(value)


def _as_multiple(node: Node) -> tuple[Node, Array | float]:
    if is_op(node, ops.MULTIPLY):
        for source, factor in (node.inputs, node.inputs[::-1]):
            if (number := _plain(factor)) is not None:
                return source, number
    return node, 1.0


def _whole_vector(parameters: Sequence[Node]) -> Node | None:
    """The vector whose elements they are, in order."""
    for place, parameter in enumerate(parameters):
        if not is_op(parameter, ops.INDEX) or constant_of(parameter.inputs[1], int) != place:
            return None
    vector, *others = {parameter.inputs[0] for parameter in parameters}
    return None if others or getattr(vector.form, "length", 0) != len(parameters) else vector


def _sighting(
    family: LawFamily, data: Array, parameters: Sequence[Node]
) -> tuple[Node, type, Sighting] | None:
    family = base_family(family)
    if not isinstance(family, ParametricFamily | SharesFamily):
        vector, values = _whole_vector(parameters), getattr(family, "values", None)
        if vector is None or values is None:
            return None
        return vector, type(family), Sighting(data, "", 1.0, {"values": values})
    given = dict(zip(family.rules, parameters, strict=True))
    others = {name: number for name, node in given.items() if (number := _plain(node)) is not None}
    if len(others) != len(given) - 1 or not is_numeric(data):
        return None
    (name,) = given.keys() - others.keys()
    prior, factor = _as_multiple(given[name])
    kind = family.kind if isinstance(family, ParametricFamily) else type(family)
    return prior, kind, Sighting(data, name, factor, others)


def _as_data(item: Node, reads: dict[Node, int]) -> tuple[LawFamily, Array, Sequence[Node]] | None:
    """A log weight, or the condition that a count which nothing else reads has some value."""
    if isinstance(item, Op) and isinstance(detail := item.detail, Likelihood):
        parameters = item.inputs[1:]
        if parameters and detail.data is not None:
            return detail.family, detail.data, parameters
    if is_op(item, ops.EQUAL) and isinstance(count := item.inputs[0], Source) and count.inputs:
        value = real_constant(item.inputs[1])
        if reads[count] == 1 and value is not None and value >= 0 and value % 1 == 0:
            return count.family, np.array([float(value)]), count.inputs
    return None


def updates(model: Model) -> list[Update]:
    reads = model.read_counts()
    found: dict[Node, Update] = {}
    for item in model.evidence:
        data = _as_data(item, reads)
        if not data or not (seen := _sighting(*data)) or not (law := fixed_law(seen[0])):
            continue
        prior, kind, sighting = seen
        known = found.get(prior, Update(prior, widened(law), []))
        update = CONJUGATES.get((type(known.posterior), kind))
        if posterior := update and update(known.posterior, sighting):
            found[prior] = Update(prior, posterior, [*known.items, item])
    return list(found.values())


def with_conjugates_updated(model: Model) -> Model:
    if not model.evidence or not (found := updates(model)):
        return model
    absorbed = {item for update in found for item in update.items}
    swaps: dict[Node, Node] = {u.prior: draw_of(u.posterior, u.prior.form) for u in found}
    return model.with_evidence([e for e in model.evidence if e not in absorbed]).swapped(swaps)
