"""Effects of any family that the data pin down, drawn from laws that do not move.

In plain scores, each would have to move whenever its parameters do, which bends the posterior. So
it is drawn with usual values of those, and a weight undoes that.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from alea_py.arrays import Flags, Floats
from alea_py.graph import build
from alea_py.graph.batches import is_elementwise_law, unbatched
from alea_py.graph.forms import SCALAR, element_count
from alea_py.graph.likelihood import log_density_ratio
from alea_py.graph.model import Model, is_log_weight
from alea_py.graph.nodes import Const, Node, Source, is_continuous
from alea_py.graph.walks import walk
from alea_py.laws.parametric import ParametricFamily
from alea_py.methods.adaptive.conditional import stacked_grid
from alea_py.values.columns import Column, ConstantVector
from alea_py.values.operations import WHERE

_MOST_VARIANCE = 0.3  # of an effect's score under its usual law, where the prior's is 1


class Pin(NamedTuple):
    """For each element of an effect."""

    is_pinned: Flags
    parameters: list[Floats]


def effects_in(evidence: Sequence[Node], taken: Sequence[Node]) -> list[Source]:
    """The sources under the weights that have random parameters, and a density."""
    sources = filter(is_continuous, walk(filter(is_log_weight, evidence)))
    plain = [n for n in sources if n.inputs and n not in taken and is_elementwise_law(n)]
    return [node for node in plain if isinstance(unbatched(node).family, ParametricFamily)]


@np.errstate(all="ignore")
def pin_of(effect: Source, columns: Sequence[Column]) -> Pin:
    """From draws of the posterior: of the effect, and then of each of its parameters."""
    lengths, size = [element_count(effect.form)], len(columns[0])
    values, *grids = (stacked_grid([column], lengths, size) for column in columns)
    usual = [np.median(grid, axis=1) for grid in grids]
    family = unbatched(effect).family
    assert isinstance(family, ParametricFamily)
    law = family.kind(*(own[:, None] for own in usual))
    scores = scipy.special.ndtri(law.cdf(values).clip(1e-15, 1 - 1e-15))
    others = family.kind(*(own[:, None] * 1.01 + 0.01 for own in usual)).support()
    has_fixed_support = all(map(np.array_equal, law.support(), others))
    return Pin((scores.var(1) < _MOST_VARIANCE) & has_fixed_support, usual)


def _constant(effect: Source, values: Flags | Floats) -> Node:
    if effect.form == SCALAR:
        return Const(values.item())
    return build.constant_vector(ConstantVector(values))


def pinned(model: Model, effects: Sequence[Source], pins: Sequence[Pin]) -> Model:
    """It has the same law and the same evidence."""
    swaps: dict[Node, Node] = {}
    weights = []
    for effect, (is_pinned, usual) in zip(effects, pins, strict=True):
        if is_pinned.any():
            mask = _constant(effect, is_pinned)
            pairs = zip(usual, effect.inputs, strict=True)
            used = [build.elementwise(WHERE, mask, _constant(effect, a), b) for a, b in pairs]
            swaps[effect] = drawn = effect.with_inputs(used)
            weights.append(log_density_ratio(drawn, effect.inputs, used))
    return model.with_evidence([*model.evidence, *weights]).swapped(swaps)
