"""A mixture of many laws of one family as one draw, whose parameters are looked up."""

import numpy as np

from alea_py.graph import build
from alea_py.graph.forms import SCALAR
from alea_py.graph.model import Model
from alea_py.graph.nodes import Node, Source, fixed_law
from alea_py.graph.scopes import Mixture
from alea_py.laws.parametric import Parametric
from alea_py.values.lookups import Axis, Lookup
from alea_py.values.operations import LOOKUP

_FEW = 16  # components, which are taken one by one


def _as_one_draw(mixture: Mixture) -> Node | None:
    laws = [law for law in map(fixed_law, mixture.options) if isinstance(law, Parametric)]
    if len(laws) < len(mixture.options) or len(set(map(type, laws))) > 1 or not laws[0].continuous:
        return None
    tables = np.array([law.parameters for law in laws]).T
    lookups = [Lookup(table.copy(), (Axis(len(laws)),), 1) for table in tables]
    parameters = [build.elementwise(LOOKUP, mixture.inputs[0], detail=own) for own in lookups]
    return Source(tuple(parameters), laws[0].family)


def with_components_merged(model: Model) -> Model:
    """It has the same law, but other draws."""
    mixtures = [n for n in model.order if type(n) is Mixture and len(n.inputs) > _FEW + 1]
    reads = model.read_counts() if mixtures else {}
    swaps: dict[Node, Node] = {}
    for mixture in mixtures:
        is_private = all(reads[option] == 1 for option in mixture.inputs[1:])
        if is_private and mixture.form == SCALAR and (merged := _as_one_draw(mixture)):
            swaps[mixture] = merged
    return model.swapped(swaps)
