"""The model as a function of its inputs: each source is its quantile function at one uniform."""

import numpy as np
from attrs import frozen

from alea_py.arrays import Floats
from alea_py.errors import NoQuantileError, NotExactError
from alea_py.graph.forms import SCALAR
from alea_py.graph.model import Model
from alea_py.graph.nodes import Input, Node, Op, Source
from alea_py.graph.scopes import Mixture
from alea_py.graph.walks import walk
from alea_py.laws.law import LawFamily
from alea_py.passes.common import for_any_method
from alea_py.passes.truncate import truncated
from alea_py.passes.unroll import unrolled
from alea_py.values.columns import Argument, Column
from alea_py.values.operations import QUANTILE


@frozen(eq=False)
class _Quantile:
    family: LawFamily

    @property
    def python(self) -> bool:
        return self.family.python

    def __call__(self, u: Floats, *parameters: Argument) -> Column:
        law = self.family.law(*parameters)
        try:
            with np.errstate(all="ignore"):
                return law.from_uniforms(u)
        except NotExactError:
            raise NoQuantileError(f"{law.name} has no quantile function") from None


def scored(model: Model) -> Model:
    """A model with no source. It has the same law if its inputs are independent uniforms."""
    model = truncated(unrolled(model.prepared(for_any_method)))
    coordinates: list[Node] = []
    swaps: dict[Node, Node] = {}
    for node in walk(model.nodes):
        if not node.random or type(node) is Mixture:
            continue
        if type(node) is not Source or node.form != SCALAR:
            raise NoQuantileError(
                "a loop, bind, deal or random-length repeat needs a varying number of uniforms"
            )
        coordinates.append(Input(()))
        swaps[node] = Op((coordinates[-1], *node.inputs), QUANTILE, detail=_Quantile(node.family))
    return Model(model.roots, model.evidence, coordinates).swapped(swaps)
