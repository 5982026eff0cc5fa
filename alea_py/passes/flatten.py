"""Making a small model one of scalar sources and operations, which can be solved and integrated."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats
from alea_py.graph import build
from alea_py.graph.closed import closed_law
from alea_py.graph.folding import folded
from alea_py.graph.forms import SCALAR, element_count
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Op, Source, constant_of, draw_of, fixed_law, is_op
from alea_py.graph.scopes import Bind, Loop, Mixture, Repeat, inside, run_count
from alea_py.graph.sources import few_values_of
from alea_py.graph.walks import rewrite, walk
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import LawFamily
from alea_py.laws.parametric import ParametricFamily
from alea_py.laws.truncation import TruncatedFamily
from alea_py.passes.loops import with_loops_unrolled
from alea_py.passes.marginal import read_by_others
from alea_py.passes.unroll import unrolled
from alea_py.values import operations as ops
from alea_py.values.columns import Argument, Value

_MOST_BRANCHES = 32
_MOST_SORTED = 4


def continuous_draws(order: Sequence[Node]) -> int:
    """About how many one run makes. A bind counts for none."""
    count = 0
    for node in order:
        if isinstance(node, Source):
            count += node.family.has_density * element_count(node.form)
        elif isinstance(node, Repeat | Loop):
            runs = run_count(node)
            count += continuous_draws(inside(node)) * (1000 if runs is None else runs)
    return count


def _values(selector: Node) -> Sequence[Value]:
    if isinstance(selector, Op) and selector.operation.boolean:
        return [False, True]
    if isinstance(law := fixed_law(selector), FiniteLaw):
        return list(law.distinct[0].tolist())
    if not isinstance(selector, Source) or selector.family.has_density:
        return []
    return few_values_of(selector.family, selector.inputs) or []


def _one_of(selector: Node, cases: Sequence[tuple[Value, Node]]) -> Node:
    result = cases[-1][1]
    for value, option in reversed(cases[:-1]):
        is_chosen = build.elementwise(ops.EQUAL, selector, Const(value))
        result = Op((is_chosen, option, result), ops.WHERE)
    return result


def _inlined(bind: Node, inputs: list[Node]) -> Node | None:
    if type(bind) is not Bind or not 0 < len(values := _values(inputs[0])) <= _MOST_BRANCHES:
        return None
    with suppress(Exception):  # the function may fail at a value that cannot occur
        bodies = bind.branches.bodies(values)
        orders = [walk(inputs), *(body.order for body in bodies)]
        are_plain = all(body.root.form == SCALAR and not body.evidence for body in bodies)
        if are_plain and any(map(continuous_draws, orders)):
            roots = [body.drawn_with(inputs[1:])[0] for body in bodies]
            return _one_of(inputs[0], list(zip(values, roots, strict=True)))
    return None


def with_binds_inlined(model: Model) -> Model:
    """One that picks among a few continuous models becomes a choice between them."""
    if Bind not in map(type, model.order):
        return model
    return model.with_nodes(rewrite(model.nodes, _inlined))


def _on_scalars(node: Node, inputs: list[Node]) -> Node | None:
    if isinstance(node, Mixture) and node.form == SCALAR and len(node.options) <= _MOST_BRANCHES:
        return _one_of(inputs[0], list(enumerate(node.with_inputs(inputs).options)))
    if is_op(node, ops.ONE_VALUE, ops.NO_VECTOR) and inputs[0].form == SCALAR:
        return inputs[0]
    if is_op(node, ops.INDEX) and is_op(inputs[0], ops.SORT):
        (vector,), rank = inputs[0].inputs, constant_of(inputs[1], int)
        if rank is not None and is_op(vector, ops.STACK) and len(vector.inputs) <= _MOST_SORTED:
            subsets = combinations(vector.inputs, rank % len(vector.inputs) + 1)
            return build.fold(ops.MINIMUM, [build.fold(ops.MAXIMUM, own) for own in subsets])
    if isinstance(node, Op) and node.operation.elementwise and node.form != SCALAR:
        # Its form may be known now.
        return build.elementwise(node.operation, *inputs, detail=node.detail)
    return _inlined(node, inputs)


def flattened(model: Model) -> Model:
    """As far as it can be. What is left of vectors and scopes stays as it was."""
    if all(node.form == SCALAR and not isinstance(node, Bind | Repeat) for node in model.order):
        return model
    for _ in range(2):  # a bind may hold a vector, or a vector a bind
        model = unrolled(with_loops_unrolled(model, lambda loop: bool(continuous_draws([loop]))))
        model = model.with_nodes(folded(rewrite(model.nodes, _on_scalars)))
    return model


class _LessLogMass(NamedTuple):
    """Of a family between two bounds. Its arguments are those, then the family's parameters."""

    family: LawFamily

    @np.errstate(all="ignore")
    def __call__(self, *arguments: Argument) -> Floats:
        low, high = (np.atleast_1d(np.asarray(bound, float)) for bound in arguments[:2])
        law = self.family.law(*arguments[2:])
        return -law.log_chance(*np.broadcast_arrays(low, high))

    def switches(self, inputs: Sequence[Node]) -> list[Node]:
        return []


def with_truncations_as_evidence(model: Model) -> Model:
    """One with random parameters becomes its base, kept within the bounds and weighted up."""
    evidence: list[Node] = []

    def as_base(node: Node, inputs: list[Node]) -> Node | None:
        if not isinstance(node, Source) or not isinstance(node.family, TruncatedFamily):
            return None
        if not node.family.continuous or node.form != SCALAR:
            return None
        low, high, *parameters = inputs
        base = node.family.base
        source = Source(tuple(parameters), base)
        for bound, test in ((low, ops.GREATER_EQUAL), (high, ops.LESS_EQUAL)):
            if constant_of(bound, float) not in (-np.inf, np.inf):
                evidence.append(build.elementwise(test, source, bound))
        evidence.append(Op(tuple(inputs), ops.LIKELIHOOD, detail=_LessLogMass(base)))
        return source

    if not any(isinstance(getattr(node, "family", None), TruncatedFamily) for node in model.order):
        return model
    model = model.with_nodes(rewrite(model.nodes, as_base))
    return model.with_evidence([*model.evidence, *evidence])


def collapsed(model: Model) -> Model:
    """Each part with a closed form, whose sources nothing else reads, becomes one source."""
    reads = model.read_counts()
    swaps: dict[Node, Node] = {}

    def is_done(node: Node) -> bool:
        if node.inputs and isinstance(law := closed_law(node), ContinuousLaw):
            is_private = not any(other.varies for other in read_by_others(node, reads))
            if is_private and (continuous_draws(walk([node])) > 1):
                swaps[node] = draw_of(law)
        return node in swaps

    walk(model.nodes, is_done)
    return model.swapped(swaps)


def _as_shift(node: Node, inputs: list[Node]) -> Node | None:
    if not isinstance(node, Source) or not isinstance(node.family, ParametricFamily):
        return None
    others = [parent.value for parent in inputs[1:] if isinstance(parent, Const)]
    if not node.family.kind.is_gaussian or len(others) < len(inputs) - 1:
        return None
    noise = node.family.law(0.0, *others)
    if noise.certain is not None:
        return inputs[0]
    return build.elementwise(ops.ADD, inputs[0], draw_of(noise))


def with_noise_added(model: Model) -> Model:
    """A Gaussian about a random mean becomes that mean plus noise, so sums show what is shared."""
    if not any(isinstance(n, Source) and n.inputs and n.family.continuous for n in model.order):
        return model
    return model.with_nodes(rewrite(model.nodes, _as_shift))
