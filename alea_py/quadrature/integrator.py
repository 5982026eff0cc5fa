"""The laws of a small model's nodes, as ratios of integrals."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.errors import NotExactError
from alea_py.exact.computation import Budget
from alea_py.graph.build import elementwise
from alea_py.graph.forms import SCALAR
from alea_py.graph.law_functions import LawFunction
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Input, Node, Op, Source, fixed_law
from alea_py.graph.scopes import Bind
from alea_py.graph.walks import components, random_nodes, walk
from alea_py.integrals.expectation import Expectation, on_branches
from alea_py.integrals.floats import Values, spread_of_values
from alea_py.integrals.integral import Sums
from alea_py.integrals.ranges import reach_of
from alea_py.integrals.shapes import may_have_density
from alea_py.integrals.solving import Pieces
from alea_py.laws.continuous import ContinuousLaw
from alea_py.passes.flatten import (
    collapsed,
    continuous_draws,
    flattened,
    with_truncations_as_evidence,
)
from alea_py.quadrature.discrete import with_discrete_parts_tabulated
from alea_py.values import operations as ops

_MOST_DRAWS = 24  # continuous ones, in all the independent parts
_MOST_NODES = 1000
_MOST_VALUES = 2048  # in a table
_ROUGHEST = 1e-6  # the relative bound that rounding may leave, as beside a pole
_ONE = Const(1.0)
_COMPARISONS = {"cdf": ops.LESS_EQUAL, "sf": ops.GREATER, "pmf": ops.EQUAL}
_POINTS = (1e5, 3e5, 3e6, 2e7)  # for one answer, by the number of dimensions


class Bounded(NamedTuple):
    values: Floats
    errors: Floats


def _check_no_mass_is_lost(truncations: Model) -> None:
    found = Integrator(truncations, 1).normaliser(tuple(truncations.evidence))
    if not abs(found.in_scale(np.zeros(1))[0].item() - 1) < 1e-10:
        raise NotExactError("a truncation has too little mass for some values of its parameters")


def prepared(model: Model, budget: Budget) -> Model:
    if len(model.order) > _MOST_NODES:
        raise NotExactError("it is too large")
    if not (count := continuous_draws(model.order)) and Bind not in map(type, model.order):
        raise NotExactError("it has no continuous source")
    if count > 1:
        model = collapsed(model)
    if continuous_draws(model.order) > _MOST_DRAWS:
        raise NotExactError("it has too many continuous sources")
    if (flat := flattened(model)) is not model:
        if len(flat.order) > 2 * _MOST_NODES:
            raise NotExactError("it is too large")
        model = collapsed(flat)
    count, model = len(model.evidence), with_truncations_as_evidence(model)
    if of_truncations := model.evidence[count:]:
        _check_no_mass_is_lost(with_discrete_parts_tabulated(Model([_ONE], of_truncations), budget))
    return with_discrete_parts_tabulated(model, budget)


@np.errstate(all="ignore")
def _best_left_unsolved(node: Node) -> set[Node]:
    """The sources with quick quantiles, if another has a slow one and a density with no pole."""
    laws = {n: law for n in walk([node]) if isinstance(law := fixed_law(n), ContinuousLaw)}
    slow = {n for n, law in laws.items() if law.has_slow_quantile}
    if not slow or any(law.is_flat for law in laws.values()):
        return set()
    at_ends = [laws[n].log_density(np.array(laws[n].support()).clip(-1e300, 1e300)) for n in slow]
    return laws.keys() - slow if np.max(at_ends) < np.inf else set()


class Integrator:
    """Of a prepared model. `effort` multiplies the points that an answer may take."""

    def __init__(self, model: Model, effort: float) -> None:
        self.model = model
        self.effort = effort
        self.point = Input(())
        self._normalisers: dict[tuple[Node, ...], Sums] = {}
        self._solved: dict[Node, Pieces] = {}
        self._functions: dict[tuple[Node, str], Expectation] = {}

    def run(self, expectation: Expectation, inputs: Values, size: int) -> Sums:
        return expectation(inputs, size, _POINTS[expectation.dimensions] * self.effort)

    def normaliser(self, evidence: tuple[Node, ...]) -> Sums:
        if evidence not in self._normalisers:
            found = self.run(Expectation([Model([_ONE], evidence)]), {}, 1)
            if not found.values.item() > 1e6 * found.errors.item():
                raise NotExactError(
                    "the evidence is impossible, or too unlikely for floating point"
                )
            self._normalisers[evidence] = found
        return self._normalisers[evidence]

    @cached_property
    def parts_of_evidence(self) -> list[tuple[Node, ...]]:
        return list(map(tuple, components(self.model.evidence)))

    def evidence_about(self, nodes: Sequence[Node]) -> list[tuple[Node, ...]]:
        sources = random_nodes(nodes)
        return [part for part in self.parts_of_evidence if not sources.isdisjoint(walk(part))]

    def _given_evidence(self, nodes: Sequence[Node], roots: Sequence[Node]) -> Model:
        return Model(roots, [item for part in self.evidence_about(nodes) for item in part])

    @np.errstate(all="ignore")
    def ratio(
        self,
        expectation: Expectation,
        nodes: Sequence[Node],
        inputs: Values,
        size: int,
        strict: bool = True,
    ) -> Bounded:
        """An expectation that holds the evidence about the nodes, over that of the evidence."""
        about = self.evidence_about(nodes)
        # The other evidence cancels, if it is possible.
        normalisers = {part: self.normaliser(part) for part in self.parts_of_evidence}
        found = self.run(expectation, inputs, size)
        log_scale, doubt = found.log_scale, 0.0
        for own in map(normalisers.__getitem__, about):
            log_scale = log_scale - own.log_scale - math.log(own.values.item())  # type: ignore[operator]
            doubt += own.errors.item() / own.values.item() + 4e-16 * np.abs(own.log_scale).item()  # type: ignore[arg-type]
        scale = np.exp(log_scale)  # type: ignore[arg-type]
        values, errors = found.values * scale, (found.errors + doubt * found.sizes) * scale
        is_rough = strict and np.any(errors > _ROUGHEST * found.sizes * scale + 1e-300)
        if is_rough or not np.isfinite(errors).all():
            raise NotExactError("rounding leaves too few digits of the integral")
        return Bounded(values, errors)

    def means(self, integrands: Sequence[Node]) -> Bounded:
        expectation = Expectation([self._given_evidence(integrands, integrands)])
        found = self.ratio(expectation, integrands, {}, 1)
        return Bounded(found.values[:, 0], found.errors[:, 0])

    def _chance(self, node: Node, name: str) -> Node:
        is_count = isinstance(node, Source) and node.inputs and not node.family.has_density
        if isinstance(node, Source) and is_count and node not in walk(self.model.evidence):
            function = LawFunction(node.family, "density" if name == "pmf" else name)
            return Op((self.point, *node.inputs), ops.OF_LAW, detail=function)
        return elementwise(_COMPARISONS[name], node, self.point)

    def models(self, node: Node, name: str) -> list[Model]:
        """Those whose integrals add up to the "pdf", "cdf", "sf" or "pmf" at `point`."""
        if name != "pdf":
            return [self._given_evidence([node], [self._chance(node, name)])]
        pieces = self._pieces(node)
        if not pieces.branches:
            raise NotExactError("it has no density")
        return on_branches(self._given_evidence([node], [_ONE]), node, pieces, self.point)

    def table(self, node: Node) -> tuple[Array, Bounded]:
        """Of a node whose values are a few whole numbers."""
        if node.form != SCALAR or may_have_density(node):
            raise NotExactError("it is not one discrete value")
        low, high = map(float, reach_of(node))
        if high == math.inf and low > -math.inf:  # a count: go on until its tail is negligible
            ends = low + 2.0 ** np.arange(4, 12)
            high = np.append(ends[self.function(node, "sf", ends).values < 1e-17], math.inf)[0]
        if not high - low <= _MOST_VALUES:
            raise NotExactError("it has too many values")
        keys = np.arange(math.floor(low), math.ceil(high) + 1)
        chances, errors = self.function(node, "pmf", keys.astype(float))
        if abs(chances.sum() - 1) > 1e-9:
            raise NotExactError("its values are not all whole numbers")
        is_event, kept = isinstance(node, Op) and node.operation.boolean, chances > 0
        keys = keys.astype(bool if is_event else np.int64)
        return keys[kept], Bounded(chances[kept], errors[kept])

    def function(self, node: Node, name: str, points: Floats, strict: bool = True) -> Bounded:
        if name != "pdf":
            return self._at(node, name, points, strict)
        singular = self._pieces(node).is_singular(self.point, points)
        values, errors = np.empty((2, len(points)))
        values[~singular], errors[~singular] = self._at(node, name, points[~singular], strict)
        if singular.any():
            values[singular], errors[singular] = self._limit(node, points[singular], strict)
        return Bounded(values, errors)

    def _limit(self, node: Node, points: Floats, strict: bool) -> Bounded:
        """That of the density, from the side on which it is greater."""
        spread = np.ptp(spread_of_values(node, 5)[1:-1]) or 1.0

        def beside(shares: list[float], strict: bool) -> Bounded:
            nudges = np.outer(shares, np.maximum(spread, 1e4 * np.abs(points)))
            both = np.concatenate([points - nudges, points + nudges], axis=None)
            found = self._at(node, "pdf", both, strict)
            return Bounded(*(own.reshape(2, 2, -1).max(0) for own in found))

        with suppress(NotExactError):
            (nearer, near), errors = beside([1e-18, 1e-15], strict)
            change = np.abs(nearer - near)
            if not strict or np.all(change <= _ROUGHEST * nearer + 1e-12 / spread):
                return Bounded(nearer, errors[0] + change)
        (nearer, near), _ = beside([1e-8, 1e-5], strict=False)
        if not np.all(nearer > 1.2 * near):
            raise NotExactError("the density has no plain limit at a point")
        return Bounded(np.full(len(points), np.inf), np.zeros(len(points)))

    def _pieces(self, node: Node) -> Pieces:
        if node not in self._solved:
            self._solved[node] = Pieces(node, self.point)
            if quick := _best_left_unsolved(node):
                with suppress(NotExactError):
                    self._solved[node] = Pieces(node, self.point, quick)
        return self._solved[node]

    def _at(self, node: Node, name: str, points: Floats, strict: bool) -> Bounded:
        if (node, name) not in self._functions:
            self._functions[node, name] = Expectation(self.models(node, name))
        if not len(points):
            return Bounded(points, points)
        expectation = self._functions[node, name]
        found = self.ratio(expectation, [node], {self.point: points}, len(points), strict)
        values = found.values[0] if name == "pdf" else found.values[0].clip(0, 1)
        return Bounded(values, found.errors[0])
