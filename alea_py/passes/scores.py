"""The model as a function of its inputs: each source is its quantile function at one uniform."""

import numpy as np
from attrs import frozen

from alea_py.errors import NoQuantileError, NotExactError
from alea_py.graph.batches import is_vector_law
from alea_py.graph.forms import SCALAR, length
from alea_py.graph.model import Model
from alea_py.graph.nodes import Input, Node, Op, Source
from alea_py.graph.scopes import Mixture
from alea_py.graph.walks import walk
from alea_py.laws.law import LawFamily
from alea_py.laws.vector import as_grid
from alea_py.passes.common import for_any_method
from alea_py.passes.loops import with_loops_unrolled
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

    def __call__(self, u: Argument, *parameters: Argument) -> Column:
        law = self.family.law(*parameters)
        try:
            with np.errstate(all="ignore"):
                return law.from_uniforms(np.asarray(as_grid(u)))
        except NotExactError:
            raise NoQuantileError(f"{law.name} has no quantile function") from None


def scored(model: Model) -> Model:
    """A model with no source. It has the same law if its inputs are independent uniforms.

    The input of a vector law is a vector of them.
    """
    model = truncated(unrolled(with_loops_unrolled(model.prepared(for_any_method)), batches=False))
    coordinates: list[Node] = []
    swaps: dict[Node, Node] = {}
    for node in walk(model.nodes):
        if not node.random or type(node) is Mixture:
            continue
        is_fixed = node.form == SCALAR or (is_vector_law(node) and length(node.form))
        if type(node) is not Source or not is_fixed:
            raise NoQuantileError(
                "a bind, a deal, or a loop or repeat of random length needs a varying number of "
                "uniforms"
            )
        coordinates.append(Input((), node.form))
        swaps[node] = Op(
            (coordinates[-1], *node.inputs), QUANTILE, node.form, _Quantile(node.family)
        )
    return Model(model.roots, model.evidence, coordinates).swapped(swaps)
