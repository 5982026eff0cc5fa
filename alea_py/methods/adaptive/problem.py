"""Evidence as a function of scores, and the cases of it that each deserve a search."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats
from alea_py.core.lanes import Lanes
from alea_py.graph import build
from alea_py.graph.batches import base_family, unbatched
from alea_py.graph.forms import SCALAR, element_count, length
from alea_py.graph.likelihood import Likelihood
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Input, Node, Op, Source, is_op
from alea_py.graph.sources import few_values_of
from alea_py.graph.walks import walk
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import LawFamily
from alea_py.methods.adaptive.target import Target
from alea_py.methods.rare import switches_in
from alea_py.passes.scores import Quantile
from alea_py.runtime.points import as_inputs
from alea_py.runtime.program import Program
from alea_py.values import operations as ops
from alea_py.values.columns import Column, Value, to_values

MOST_DIMENSIONS = 256
_FARTHEST_LINK = 650.0
_MOST_CASES, _MOST_PATTERNS, _FEW_VALUES = 12, 64, 8


class _StandardScore(ContinuousLaw):
    def from_scores(self, z: Floats) -> Floats:
        return z


STANDARD_SCORE = _StandardScore()  # for a source that is only ever searched


def _bounded_exp(x: Floats) -> Floats:
    return np.exp(np.clip(x, -_FARTHEST_LINK, _FARTHEST_LINK))


def _with_links_bounded(log_weight: Node) -> Node:
    """Under a vague prior, a scale that is written with `exp` would round to 0 or to infinity."""
    detail = getattr(log_weight, "detail", None)
    if not isinstance(detail, Likelihood) or not detail.family.continuous:
        return log_weight
    inputs = [
        Op(node.inputs, ops.CHECKED, node.form, _bounded_exp) if is_op(node, ops.EXP) else node
        for node in log_weight.inputs
    ]
    return log_weight.with_inputs(inputs)


class Problem(NamedTuple):
    """Evidence, as functions of the inputs. The weights are valid only where the events hold."""

    inputs: Sequence[Node]
    events: Sequence[Node]
    log_weights: Sequence[Node]

    @property
    def dimensions(self) -> int:
        return sum(element_count(node.form) for node in self.inputs)

    @property
    def is_hierarchy(self) -> bool:
        """Whether effects in it are drawn given their parameters and their data."""
        details = [node.detail for node in walk(self.log_weights) if is_op(node, ops.QUANTILE)]
        families = [base_family(own.family) for own in details if isinstance(own, Quantile)]
        return STANDARD_SCORE in families

    def axes(self, node: Node) -> range:
        """Those of one input."""
        start = sum(element_count(own.form) for own in self.inputs[: self.inputs.index(node)])
        return range(start, start + element_count(node.form))

    def target(self, margin: Node | None = None) -> Target:
        terms = [*map(_with_links_bounded, self.log_weights)]
        log_weight = build.fold(ops.ADD, terms or [Const(0.0)])
        return Target(self.inputs, self.events, log_weight, margin or Const(math.inf))

    def columns(self, nodes: list[Node], points: Floats) -> list[Column]:
        program = Program(Model(nodes, (), self.inputs))
        return program.columns(Lanes(0, 0, points.shape[1]), as_inputs(self.inputs, points))


def parts_of(vector: Node, nodes: Sequence[Node]) -> dict[Node, Node]:
    """For each node in turn, the next elements of a vector, in its form."""
    parts, start = {}, 0
    for node in nodes:
        size = length(node.form)
        part = build.index(vector, slice(start, start + size) if size else start)
        parts[node] = part if part.form == node.form else Op(part.inputs, ops.INDEX, node.form)
        start += size or 1
    return parts


def last_as_log_weight(vector: Node) -> Node:
    last = build.index(vector, element_count(vector.form) - 1)
    return Op((last,), ops.LIKELIHOOD, detail=np.positive)


def _values(family: LawFamily, parameters: Sequence[Node]) -> Sequence[Value]:
    """None at all, unless they are few."""
    if isinstance(family, FiniteLaw) and len(family.weights) <= _FEW_VALUES:
        return to_values(family.values) if isinstance(family.values, np.ndarray) else ()
    values = few_values_of(family, parameters) or ()
    return values if len(values) <= _FEW_VALUES else ()


def _choices(node: Node, detail: Quantile) -> list[list[Node]]:
    """For each scalar in a small discrete source, the events that it has each of its values."""
    law = unbatched(Source(node.inputs[1:], detail.family))
    if not (values := _values(law.family, law.inputs)):
        return []
    parts = build.parts(node) if length(node.form) else [node]
    return [[build.elementwise(ops.EQUAL, part, Const(v)) for v in values] for part in parts]


def cases_of(problem: Problem, columns: Callable[[list[Node]], list[Column]]) -> list[Node]:
    """The values of each small discrete source, and the sides of each switch.

    One that explains the data best in the end may look hopeless on the way, so each gets a search.
    In a posterior, so does each pattern of those values, if there are few.
    """
    order = walk([*problem.events, *problem.log_weights])
    is_listed: dict[Node, bool] = {}  # it rests on small discrete sources alone
    choices: list[list[Node]] = []
    for node in order:
        is_listed[node] = type(node) is not Input and all(is_listed[n] for n in node.inputs)
        detail = getattr(node, "detail", None)
        if isinstance(detail, Quantile) and element_count(node.form) <= _MOST_CASES:
            listed = _choices(node, detail)
            is_listed[node] = bool(listed)
            choices += listed
    cases = [case for own in choices for case in own]
    patterns: list[Node] = []
    if problem.log_weights and len(choices) > 1 and math.prod(map(len, choices)) <= _MOST_PATTERNS:
        cases, patterns = [], [build.fold(ops.AND, own) for own in itertools.product(*choices)]
    for switch in switches_in(order):
        if switch.form == SCALAR and not is_listed[switch]:
            cases += [switch, build.elementwise(ops.NOT, switch)]
    if len(cases) <= _MOST_CASES:
        return patterns + cases
    found = columns([build.elementwise(ops.WITHOUT_FAULTS, case) for case in cases])
    shares = np.mean(np.array(found) > 0, axis=1)
    rarest = shares.argsort(kind="stable")[:_MOST_CASES]
    return patterns + [cases[place] for place in rarest if shares[place] < 0.15]
