"""Scoring the observed value of an expression that has several branches, or atoms."""

import itertools
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from attrs import frozen

from alea_py.arrays import Floats
from alea_py.errors import EvidenceError, NotExactError, UndefinedError
from alea_py.graph import build
from alea_py.graph.algebra import real_constant
from alea_py.graph.law_functions import LawFunction
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Input, Node, Op, Source, draw_of
from alea_py.graph.walks import substitute, walk
from alea_py.integrals.expectation import Expectation, branch_evidence, on_branches
from alea_py.integrals.floats import Formula, all_hold, as_floats
from alea_py.integrals.levels import values_of
from alea_py.integrals.ranges import range_of
from alea_py.integrals.shapes import may_have_density
from alea_py.integrals.solving import Branch, Pieces
from alea_py.laws.finite import FiniteLaw
from alea_py.passes.marginal import read_by_others
from alea_py.values import operations as ops
from alea_py.values.columns import Argument, row_count

_MOST_CASES = 4096


def _may_take(node: Node, value: float) -> bool:
    """Whether a node with separate values has this one."""
    with suppress(NotExactError):
        formula = Formula([node])
        sources = [leaf for leaf in formula.leaves if isinstance(leaf, Source)]
        lists = list(map(values_of, sources))
        if len(sources) == len(formula.leaves) and np.prod(list(map(len, lists))) <= _MOST_CASES:
            cases = np.array(list(itertools.product(*lists)), float).T
            with np.errstate(all="ignore"):
                (values,) = formula(dict(zip(sources, cases, strict=True)))
            return bool(np.isclose(values, value, 1e-14, 0).any())
    low, high = range_of(node)
    return bool(low <= value <= high) and value % 1 == 0


def _is_atom(pieces: Pieces, value: Node) -> bool:
    """There, a density counts for nothing."""
    number = real_constant(value)
    if number is None or not pieces.branches:
        return True
    return any(_may_take(atom.value, float(number)) for atom in pieces.atoms)


@frozen(eq=False)
class _Marginal:
    """The log chance or density of a value given the `inputs`, with its own draws summed out."""

    expectation: Expectation
    inputs: Sequence[Node]
    cost = 100

    def __call__(self, *arguments: Argument) -> Floats:
        given = dict(zip(self.inputs, map(as_floats, arguments), strict=True))
        try:
            found = self.expectation(given, row_count(arguments), np.inf)
        except NotExactError:
            raise UndefinedError(
                "observe: the density is infinite or undefined at the data"
            ) from None
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(found.values[0]) + found.log_scale)

    def switches(self, inputs: Sequence[Node]) -> list[Node]:
        return substitute(self.expectation.switches, dict(zip(self.inputs, inputs, strict=True)))


def _summed_out(node: Node, value: Node, is_atom: bool, shared: set[Node]) -> Node | None:
    """None unless the node's own draws can be summed out in closed form."""
    order = walk([node], shared.__contains__)
    parameters = {p for n in order if isinstance(n, Source) and n not in shared for p in n.inputs}

    def is_given(inner: Node) -> bool:
        is_opaque = inner.random and not isinstance(inner, Source)
        return inner.varies and (inner in shared or inner in parameters or is_opaque)

    given = list(filter(is_given, walk([node], is_given)))
    own = {n for n in walk([node], is_given) if n.random and not is_given(n)}
    if not own or not own.isdisjoint(walk(given)):
        return None
    swaps: dict[Node, Node] = {real: Input(()) for real in given}
    (inner,) = substitute([node], swaps)
    one = Model([Const(1.0)])
    if is_atom:
        models = [one.with_evidence([build.elementwise(ops.EQUAL, inner, value)])]
    else:
        pieces = Pieces(inner, value)
        stand_ins = {swaps[real] for real in given if may_have_density(real)}
        if not stand_ins.isdisjoint(walk(atom.value for atom in pieces.atoms)):
            return None  # what is shared has a density there
        models = on_branches(one, inner, pieces, value)
    expectation = Expectation(models, open_inputs=True)
    if expectation.dimensions:
        return None
    swaps = swaps or {Const(0.0): Input(())}
    return Op(tuple(swaps), ops.LIKELIHOOD, detail=_Marginal(expectation, list(swaps.values())))


@frozen(eq=False)
class _OnBranch:
    """A node of a branch where the branch's own guards and density allow it, else `otherwise`."""

    formula: Formula  # of the value, the guards and the log weights
    inputs: Sequence[Node]
    guard_count: int
    gives_weight: bool

    def __call__(self, *arguments: Argument) -> Floats:
        size = row_count(arguments)
        with np.errstate(all="ignore"):
            x, *rest = self.formula(dict(zip(self.inputs, map(as_floats, arguments), strict=True)))
            holds = all_hold([np.ones(size), *rest[: self.guard_count]]) == 1
            weight = np.where(holds, sum(rest[self.guard_count :]), -np.inf)
        if np.any(weight == np.inf):
            raise UndefinedError("observe: the density is infinite at the data")
        weight = np.where(np.isnan(weight), -np.inf, weight)
        return weight if self.gives_weight else np.where(weight > -np.inf, x, np.nan)


def _on_branch(branch: Branch, unpinned: dict[Node, Node]) -> tuple[Node, Node]:
    """The solved value, which is NaN where there is none, and its log weight."""
    evidence = branch_evidence(branch)
    nodes = substitute([branch.value.node, *evidence], {branch.operand: branch.value.node})
    given = Formula(nodes).leaves
    inputs = [Input(()) for _ in given]
    formula = Formula(substitute(nodes, dict(zip(given, inputs, strict=True))))
    reads = tuple(unpinned.get(node, node) for node in given) or (Const(0.0),)
    value, weight = (
        _OnBranch(formula, inputs or [Input(())], len(Model([], evidence).events), own)
        for own in (False, True)
    )
    return Op(reads, ops.QUANTILE, detail=value), Op(reads, ops.QUANTILE, detail=weight)


def _pinned(pieces: Pieces, pins: dict[Node, Node]) -> list[Node]:
    """A fair draw picks a branch, on which its source is solved for. Others are drawn as usual."""
    count = len(pieces.branches)
    choice = draw_of(FiniteLaw(np.arange(count)))
    unpinned = {b.operand: b.operand.with_inputs(b.operand.inputs) for b in pieces.branches}
    values = dict(unpinned)
    total: Node = Const(-np.inf)
    for place, branch in enumerate(pieces.branches):
        value, own = _on_branch(branch, unpinned)
        is_chosen = build.elementwise(ops.EQUAL, choice, Const(place))
        is_possible = build.elementwise(ops.GREATER, own, Const(-np.inf))
        is_pinned = build.elementwise(ops.AND, is_chosen, is_possible)
        source = branch.operand
        values[source] = build.elementwise(ops.WHERE, is_pinned, value, values[source])
        total = build.elementwise(ops.WHERE, is_chosen, own, total)
    if len(unpinned) == 1 and not pieces.atoms:
        values = {s: substitute([v], {unpinned[s]: _stand_in(s)})[0] for s, v in values.items()}
    pins |= values
    return [Op((total, Const(float(np.log(count)))), ops.LIKELIHOOD, detail=np.add)]


def _stand_in(source: Node) -> Node:
    """A valid value for draws that have no weight, so that no continuous source is left."""
    assert isinstance(source, Source)
    quantile = LawFunction(source.family, "quantile")
    return Op((Const(0.5), *source.inputs), ops.OF_LAW, detail=quantile)


def scored_in_pieces(
    node: Node, value: Node, reads: Counter[Node], pins: dict[Node, Node]
) -> list[Node]:
    """The evidence that the node took the value. `pins` gains the nodes whose values that fixes."""
    try:
        pieces = Pieces(node, value, pins)
    except NotExactError as reason:
        raise EvidenceError(
            f"observe: the variable has no known density, as {reason}. Add noise, as in "
            "Normal(Y, 0.1), or condition on a band such as abs(Y - value) < 0.01"
        ) from None
    is_atom = _is_atom(pieces, value)
    with suppress(NotExactError):
        if weight := _summed_out(node, value, is_atom, read_by_others(node, reads)):
            pins[node] = value
            return [weight]
    if is_atom:
        return [build.elementwise(ops.EQUAL, node, value)]
    evidence = _pinned(pieces, pins)
    pins[node] = value
    return evidence
