"""The model as a function of its inputs: each source is its quantile function at one coordinate."""

from collections.abc import Sequence
from typing import TypeGuard

import numpy as np
from attrs import frozen

from alea_py.errors import NoQuantileError, NotExactError
from alea_py.graph.batches import base_family, is_vector_law
from alea_py.graph.forms import SCALAR, length
from alea_py.graph.model import Model
from alea_py.graph.nodes import Input, Node, Op, Source
from alea_py.graph.scopes import Bind, Loop, Mixture, Repeat
from alea_py.graph.walks import walk
from alea_py.laws.batch import BatchFamily
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.counting import CountLaw
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import LawFamily
from alea_py.laws.parametric import ParametricFamily
from alea_py.laws.vector import as_grid
from alea_py.passes.flatten import with_binds_inlined
from alea_py.passes.loops import with_loops_unrolled
from alea_py.passes.truncate import truncated
from alea_py.passes.unroll import unrolled
from alea_py.values.columns import Argument, Column
from alea_py.values.operations import QUANTILE

_MOST_NESTED = 4


@frozen(eq=False)
class Quantile:
    family: LawFamily
    of_scores: bool  # its coordinate is a standard normal score, not a uniform

    @property
    def python(self) -> bool:
        return self.family.python

    @property
    def is_coarse(self) -> bool:
        """Whether its scores go through uniforms, which do not reach far into the upper tail."""
        family = base_family(self.family)
        return not isinstance(family, ParametricFamily | ContinuousLaw | CountLaw | FiniteLaw)

    def __call__(self, u: Argument, *parameters: Argument) -> Column:
        law = self.family.law(*parameters)
        function = law.from_scores if self.of_scores else law.from_uniforms
        try:
            with np.errstate(all="ignore"):
                return function(np.asarray(as_grid(u)))
        except NotExactError:
            raise NoQuantileError(f"{law.name} has no quantile function") from None


def as_batch(node: Node, inputs: list[Node]) -> Node | None:
    """A repeat of one law needs no unrolling."""
    if type(node) is not Repeat or node.total or node.body.evidence or not length(node.form):
        return None
    law = node.body.root
    shared = dict(zip(node.body.inputs, inputs[1:], strict=True))
    if type(law) is not Source or law.form != SCALAR:
        return None
    if any(parameter.varies and parameter not in shared for parameter in law.inputs):
        return None
    parameters = [shared.get(parameter, parameter) for parameter in law.inputs]
    if any(parameter.form != SCALAR for parameter in parameters):
        return None
    return Source(tuple(parameters), BatchFamily(law.family, length(node.form)), node.form)


def opened(model: Model) -> Model:
    """With its repeats and loops of fixed length, and its small binds, written out."""
    if not any(isinstance(node, Repeat | Loop) or type(node) is Bind for node in model.order):
        return model
    for _ in range(_MOST_NESTED):
        before = model.nodes
        model = unrolled(with_loops_unrolled(with_binds_inlined(model)), as_batch, batches=False)
        if model.nodes == before:
            break
    return model


def has_coordinates(node: Node) -> TypeGuard[Source]:
    is_fixed = node.form == SCALAR or (is_vector_law(node) and bool(length(node.form)))
    return type(node) is Source and is_fixed


def quantile_at_input(node: Source, of_scores: bool) -> Op:
    inputs = Input((), node.form), *node.inputs
    return Op(inputs, QUANTILE, node.form, Quantile(node.family, of_scores))


def coordinates(nodes: Sequence[Node], of_scores: bool) -> dict[Node, Op]:
    """For each source under the nodes, its quantile function at a new input.

    The input of a vector law is a vector.
    """
    found: dict[Node, Op] = {}
    for node in walk(nodes):
        if not node.random or type(node) in (Mixture, Input):
            continue
        if not has_coordinates(node):
            raise NoQuantileError(
                "a bind, a deal, or a loop or repeat of random length needs a varying number of "
                "uniforms"
            )
        found[node] = quantile_at_input(node, of_scores)
    return found


def scored(model: Model) -> Model:
    """A model with no source. It has the same law if its inputs are independent uniforms."""
    model = truncated(opened(model))
    swaps = coordinates(model.nodes, of_scores=False)
    inputs = [node.inputs[0] for node in swaps.values()]
    return Model(model.roots, model.evidence, inputs).swapped(swaps)
