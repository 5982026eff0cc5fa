"""Questions about the law itself: probabilities, densities, quantiles, tables and entropy."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from attrs import frozen

from alea_py.arrays import Array, Floats, Ints
from alea_py.core.jit import kernel
from alea_py.errors import LimitError, NotExactError, UsageError
from alea_py.exact.bounds import bounds
from alea_py.exact.solver import Solver
from alea_py.graph import build
from alea_py.graph.forms import length
from alea_py.graph.nodes import Const, Node, fixed_law
from alea_py.integrals.shapes import may_have_density
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Law
from alea_py.laws.vector import VectorLaw
from alea_py.quadrature.entropy import differential_entropy
from alea_py.quadrature.integrator import Integrator
from alea_py.quadrature.quantiles import quantiles
from alea_py.questions.question import AtLevels, Question, Result
from alea_py.runtime.reducers import Summariser
from alea_py.runtime.sample import Assessed, KeepDraws, Sample
from alea_py.runtime.tally import CountInCells, Tally, count_values
from alea_py.values import operations as ops
from alea_py.values.arithmetic import is_float
from alea_py.values.columns import (
    check_numbers,
    comparable,
    from_values,
    is_numeric,
    is_real,
    to_floats,
)
from alea_py.values.decimals import as_compared

Measure: TypeAlias = Callable[[Law, Array], Array | float]

_CHANCES: dict[str, Measure] = {
    "pmf": lambda law, x: law.density(x),
    "cdf": lambda law, x: law.cdf(x),
    "sf": lambda law, x: law.sf(x),
}
_SURE_ERRORS = 3.1  # between a share and 0 or 1, which takes about ten hits
_NO_PMF = "a continuous variable has no pmf: use X.pdf(x), or prob(X < x)"
_CONTINUOUS = (
    "this variable has too many values for a table, and may be continuous. "
    "Use X.summary() or X.plot(), or round it first: round(X, 1).table()"
)


def _exactly(solver: Solver, node: Node, measure: Measure, points: Array) -> Result:
    law = solver.law(node)
    if law is None:
        return Result(solver.tables(node).checked(lambda table: measure(table, points)))
    with np.errstate(all="ignore"):
        value = measure(law, points if is_numeric(points) else to_floats(points, "this law"))
    if np.isnan(value).any():
        raise NotExactError(f"the formulas of {law!r} fail at these parameters")
    return Result(value)


def _vector_law(node: Node) -> VectorLaw:
    if not isinstance(law := fixed_law(node), VectorLaw):
        raise NotExactError("it is not a vector law")
    return law


@np.errstate(all="ignore")
def _of_each_element(node: Node, measure: Measure, points: Array) -> Result:
    value = measure(_vector_law(node).marginals(), to_floats(points, "this law"))
    if np.isnan(value).any():
        raise NotExactError("the formulas fail at these parameters")
    return Result(np.broadcast_to(value, (length(node.form) or 1, len(points))))


@np.errstate(all="ignore")
def _of_whole_vectors(node: Node, rows: Sequence[Sequence[object]]) -> Result:
    law = _vector_law(node)
    values = from_values([value for row in rows for value in row])
    if {len(row) for row in rows} != {length(node.form)} or not is_numeric(values):
        raise NotExactError("these are not values of the law")
    return Result(np.exp(law.log_joint(values.reshape(len(rows), -1).T)))


def _real(points: Array) -> Floats:
    if points.ndim > 1 or not all(map(is_real, [] if is_numeric(points) else points.tolist())):
        raise NotExactError("its values are not numbers")
    return to_floats(points, "an integral")


def _is_continuous(solver: Solver, node: Node) -> bool:
    law = solver.law(node)
    return law is not None and law.continuous


@kernel
def _shares(weights: Floats, squares: Floats, starts: Ints, ends: Ints) -> Assessed:
    """The share of the weight in each run of values.

    A run is one value or reaches an end. Nothing is subtracted, so tiny shares keep their digits.
    """
    size = len(weights)
    below, above = np.zeros((size + 1, 2)), np.zeros((size + 1, 2))
    for i in range(size):
        j = size - 1 - i
        below[i + 1, 0], below[i + 1, 1] = below[i, 0] + weights[i], below[i, 1] + squares[i]
        above[j, 0], above[j, 1] = above[j + 1, 0] + weights[j], above[j + 1, 1] + squares[j]
    shares, errors = np.empty(len(starts)), np.empty(len(starts))
    is_trusted = np.empty(len(starts), np.bool_)
    for run in range(len(starts)):
        start, end = starts[run], ends[run]
        hits = hit_squares = 0.0
        if start == 0:
            hits, hit_squares = below[end, 0], below[end, 1]
        elif end == size:
            hits, hit_squares = above[start, 0], above[start, 1]
        elif end > start:
            hits, hit_squares = weights[start], squares[start]
        total = hits + (below[start, 0] + above[end, 0])
        p = hits / total
        spread = hit_squares * (1 - p) ** 2 + (below[start, 1] + above[end, 1]) * p * p
        # With no hit or no miss, the error is that of one draw.
        errors[run] = math.sqrt(spread) / total if 0 < p < 1 else below[size, 1] / total**2
        shares[run], is_trusted[run] = p, min(p, 1 - p) >= _SURE_ERRORS * errors[run]
    return shares, errors, is_trusted


def _runs(name: str, keys: Array, points: Array) -> tuple[Ints, Ints]:
    """For each point, the start and the end of the keys that count as hits."""
    if name == "pmf" and not (is_numeric(keys) and is_numeric(points)):
        places = {key: place for place, key in enumerate(keys.tolist())}
        starts = np.array([places.get(point, len(keys)) for point in points.tolist()], np.int64)
        return starts, np.minimum(starts + 1, len(keys))
    cuts = keys.searchsorted(points, "right")
    if name == "pmf":  # the last cell holds the rest, and is at infinity as a point may be
        starts = keys.searchsorted(points)
        return starts, np.minimum(starts + 1, cuts)
    if name == "cdf":
        return np.zeros(len(cuts), np.int64), cuts
    return cuts, np.full(len(cuts), len(keys))


@frozen(eq=False)
class Chances(Question[Tally]):
    """The pmf, cdf or sf at each of `points`, a flat array."""

    name: str
    points: Array

    def on_arrays(self, nodes: Sequence[Node]) -> Result:
        if self.name != "pmf":
            return _of_each_element(nodes[0], _CHANCES[self.name], self.points)
        if _vector_law(nodes[0]).has_density:
            raise UsageError(_NO_PMF)
        return _of_whole_vectors(nodes[0], self.points.tolist())

    def exact(self, solver: Solver, nodes: Sequence[Node]) -> Result:
        if self.name == "pmf" and _is_continuous(solver, nodes[0]):
            raise UsageError(_NO_PMF)
        return _exactly(solver, nodes[0], _CHANCES[self.name], self.points)

    def integrated(self, integrator: Integrator, nodes: Sequence[Node]) -> Result:
        return Result(*integrator.function(nodes[0], self.name, _real(self.points)))

    def summariser(self) -> CountInCells:
        return CountInCells(self.name, self.points, matching=self.name == "pmf")

    def estimate(self, summary: Tally, independent: bool) -> Result:
        values, points = as_compared(comparable(summary.values), self.points)
        keys, weights, squares = summary._replace(values=values).distinct()
        p, stderr, is_trusted = _shares(weights, squares, *_runs(self.name, keys, points))
        return Result(p, stderr, probability=True, trusted=is_trusted)

    def events(self, node: Node) -> list[Node]:
        test = ops.EQUAL if self.name == "pmf" else ops.GREATER
        return [build.elementwise(test, node, Const(x)) for x in self.points[:100].tolist()]


@frozen(eq=False)
class Density(Question[Tally]):
    points: Array

    def on_arrays(self, nodes: Sequence[Node]) -> Result:
        if self.points.ndim == 1 or not _vector_law(nodes[0]).continuous:
            return super().on_arrays(nodes)
        return _of_whole_vectors(nodes[0], self.points.tolist())

    def exact(self, solver: Solver, nodes: Sequence[Node]) -> Result:
        if not _is_continuous(solver, nodes[0]):
            raise NotExactError("no closed form is known for its density")
        return _exactly(solver, nodes[0], _CHANCES["pmf"], self.points)

    def integrated(self, integrator: Integrator, nodes: Sequence[Node]) -> Result:
        return Result(*integrator.function(nodes[0], "pdf", _real(self.points)))


class Quantiles(AtLevels[Sample]):
    def on_arrays(self, nodes: Sequence[Node]) -> Result:
        if not _vector_law(nodes[0]).continuous and np.isin(self.levels, (0, 1)).any():
            return super().on_arrays(nodes)
        return _of_each_element(nodes[0], lambda law, q: law.quantile(q), self.levels)

    def exact(self, solver: Solver, nodes: Sequence[Node]) -> Result:
        node, q = nodes[0], self.levels
        if solver.law(node):
            return _exactly(solver, node, lambda law, q: law.quantile(q), q)
        tables = solver.tables(node)
        check_numbers(tables.fine.values, "quantile")
        is_end = (q == 0) | (q == 1)
        if tables.whole or not is_end.any():
            return Result(tables.checked(lambda law: law.quantile(q)))
        low, high, tight = bounds(solver, node)
        ends = np.where(q == 0, float(low), float(high))
        is_reached = np.all((tables.fine.quantile(q) == ends)[is_end])
        if not is_reached and (not tight or solver.model.evidence):
            raise NotExactError("the least or greatest value lies too far out to list")
        inner = tables.checked(lambda law: law.quantile(np.where(is_end, 0.5, q)))
        return Result(np.where(is_end, ends, inner))

    def integrated(self, integrator: Integrator, nodes: Sequence[Node]) -> Result:
        if may_have_density(nodes[0]):
            return Result(*quantiles(integrator, nodes[0], self.levels))
        keys, (chances, errors) = integrator.table(nodes[0])
        below = chances.cumsum()
        if np.abs(below[:-1, None] - self.levels).min(initial=1) <= errors.sum():
            raise NotExactError("a level is too near a step of the cdf")
        return Result(keys[below[:-1].searchsorted(self.levels)], np.zeros(len(self.levels)))

    def summariser(self) -> Summariser:
        return KeepDraws(self.levels)

    def estimate(self, summary: Sample, independent: bool) -> Result:
        value, stderr, is_trusted = summary.quantiles(self.levels)
        return Result(value, stderr, caveat="too few draws lie beyond it", trusted=is_trusted)


def _mostly_distinct(tally: Tally) -> bool:
    return is_float(tally.values) and len(tally.values) > 0.5 * tally.effective > 100


class Tabulation(Question[Tally]):
    def exact(self, solver: Solver, nodes: Sequence[Node]) -> Result:
        if _is_continuous(solver, nodes[0]):
            raise UsageError(_CONTINUOUS)
        fine, coarse, *_ = solver.tables(nodes[0])
        keys, chances = fine.distinct[0], fine.probabilities
        keep = chances > 0
        if coarse is not None:  # the last entries of a cut tail are short of some of their mass
            keep &= np.abs(coarse.density(keys) - chances) <= 1e-12 * chances
            if chances[~keep].sum() > 1e-15:
                raise NotExactError("the table rests on a tail too far out to list")
        return Result(chances[keep], keys=keys[keep])

    def integrated(self, integrator: Integrator, nodes: Sequence[Node]) -> Result:
        keys, found = integrator.table(nodes[0])
        return Result(*found, keys=keys)

    def summariser(self) -> Summariser:
        return count_values

    def estimate(self, summary: Tally, independent: bool) -> Result:
        if _mostly_distinct(summary):
            raise UsageError(_CONTINUOUS)
        keys, weights, squares = summary.distinct()
        places = np.arange(len(keys))
        p, stderr, _ = _shares(weights, squares, places, places + 1)
        return Result(p, stderr, probability=True, keys=keys)


class Entropy(Tabulation):
    def on_arrays(self, nodes: Sequence[Node]) -> Result:
        return Result(_vector_law(nodes[0]).entropy())

    def exact(self, solver: Solver, nodes: Sequence[Node]) -> Result:
        return _exactly(solver, nodes[0], lambda law, _: law.entropy(), np.empty(0))

    def integrated(self, integrator: Integrator, nodes: Sequence[Node]) -> Result:
        if may_have_density(nodes[0]):
            return Result(*differential_entropy(integrator, nodes[0]))
        _, (chances, errors) = integrator.table(nodes[0])
        return Result(-chances @ np.log(chances), errors @ (1 - np.log(chances)))

    def estimate(self, summary: Tally, independent: bool) -> Result:
        return self._by_spacings(summary) if _mostly_distinct(summary) else self._by_counts(summary)

    def _by_spacings(self, summary: Tally) -> Result:
        n = summary.effective
        values = np.unique(to_floats(summary.values, "entropy"))
        if len(values) < summary.draws - 2 or n < summary.draws:
            raise UsageError(
                "entropy cannot be estimated under weights, or with both atoms and a density"
            )
        # Each gap between sorted draws is about Exponential(1) / (n·pdf).
        logs = np.log(np.diff(values) * n)
        return Result(logs.mean() + np.euler_gamma, math.sqrt(max(logs.var() - 1, 0.6) / n))

    def _by_counts(self, summary: Tally) -> Result:
        n = summary.effective
        law = FiniteLaw(summary.values, summary.sums.weights)
        p = law.probabilities[law.probabilities > 0]
        if p[p * n < 2.5].sum() > 0.01:
            raise LimitError(
                "entropy: too many values were seen only once or twice; raise `samples`"
            )
        value, free = law.entropy(), len(p) - 1
        spread = (p * (np.log(p) + value) ** 2).sum() / n + max(free, 1) / (2 * n * n)
        return Result(value + free / (2 * n), math.sqrt(spread))  # Miller and Madow's correction
