"""Exact moments: through sums and independent products where possible, else from a table."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal, localcontext
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Array
from alea_py.errors import NotExactError, TooCostlyError
from alea_py.exact.chains import Chain
from alea_py.exact.computation import STEP, Computation, Outcomes
from alea_py.exact.elimination import solve_body
from alea_py.exact.loops import (
    field_read,
    fields_of,
    has_plain_fields,
    is_running_total,
    keeping_only,
    steering_fields,
    with_fields,
)
from alea_py.exact.outcomes import NodeLaw
from alea_py.exact.polynomials import Expansion
from alea_py.exact.solver import Solver
from alea_py.graph import build
from alea_py.graph.algebra import linear_form, product_form
from alea_py.graph.folding import folded
from alea_py.graph.forms import SCALAR, RecordForm
from alea_py.graph.intervals import pieces, region
from alea_py.graph.model import Model
from alea_py.graph.nodes import (
    Const,
    Node,
    Op,
    Source,
    constant_of,
    draw_of,
    fixed_law,
    is_continuous,
    is_op,
)
from alea_py.graph.scopes import Loop, Part, Repeat, loop_part
from alea_py.graph.walks import components, substitute, walk
from alea_py.integrals.ranges import range_of
from alea_py.laws.counting import CountLaw
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.moments import (
    RawMoments,
    from_factorial_moments,
    moments_of_affine,
    moments_of_constant,
    moments_of_sum,
)
from alea_py.laws.numbers import Number, as_decimal, as_fraction
from alea_py.laws.parametric import ParametricFamily
from alea_py.laws.rules import COUNT
from alea_py.passes.decimals import WHOLE, grid_of_root
from alea_py.values.columns import Column, Record, check_numbers, kind_of, recentred, to_values
from alea_py.values.operations import AND, INDEX

_MAX_ORDER = 128
_MAX_DEPTH = 100
MOST_DIGITS = 2800  # enough for any floats to cancel in
_LOST = Decimal("1e-30")  # a variance below this share of the mean square needs them


class Covariances(NamedTuple):
    xx: Number
    xy: Number
    yy: Number


class MomentSolver:
    def __init__(self, solver: Solver, depth: int = 0) -> None:
        self.solver = solver
        self.number = solver.number
        self.depth = depth  # of the calls of `moments` in progress

    def moments(self, node: Node, order: int) -> RawMoments:
        found = None
        if type(fixed_law(node)) is FiniteLaw and self.solver.model.nodes == (node,):
            return self._from_table(node, order)
        if not self.solver.model.evidence and order <= _MAX_ORDER and self.depth < _MAX_DEPTH:
            self.depth += 1
            try:
                found = self._of_sum(node, order)
            except NotExactError:
                if self.depth > 1:  # only the whole gets a second try, as a table
                    raise
            finally:
                self.depth -= 1
        return found or self._without_formulas(node, order)

    def _without_formulas(self, node: Node, order: int) -> RawMoments:
        try:
            return self._from_table(node, order)
        except NotExactError as reason:
            if self.depth or self.solver.model.evidence or isinstance(reason, TooCostlyError):
                raise
            expansion = self._expansion()
            own = expansion.polynomial(node)
            if isinstance(node, Op) and list(own.terms) == [frozenset({(node, 1)})]:
                raise  # it is no polynomial
            return [expansion.mean(own**k) for k in range(order + 1)]

    def _expansion(self) -> Expansion:
        def mean_of(node: Node, power: int) -> Number:
            self.solver.budget.spend(STEP, "more steps")
            return MomentSolver(self.solver, 1).moments(node, power)[power]

        return Expansion(self.number, mean_of, check_parameters)

    def _from_table(self, node: Node, order: int) -> RawMoments:
        tables = self.solver.tables(node)
        values = tables.fine.values
        if order == 1 and kind_of(values) == "b" and not self.solver.rational:
            return [self.number(1), self.number(tables.checked(FiniteLaw.chance_of_true))]
        self.solver.budget.spend(order * len(values), "moments of order {}", order)
        if tables.coarse is not None:
            tables.checked(lambda law: _absolute_moment(law, order))
        return tables.fine.moments(order, self.number)

    def _independent(self, nodes: Sequence[Node]) -> bool:
        if self.depth > 1:
            self.solver.budget.spend(STEP / 4 * len(walk(nodes)), "more steps")
        return len(components(nodes)) == len(nodes)

    def _of_sum(self, node: Node, order: int) -> RawMoments | None:
        coefficients, constant = linear_form(node, self.number)
        if node in coefficients:
            return self._of_term(node, order)
        if order > 1 and len(coefficients) > 1 and not self._independent(list(coefficients)):
            return None
        moments = moments_of_constant(constant, order, self.number)
        for term, coefficient in coefficients.items():
            self.solver.budget.spend(STEP, "more steps")
            own = self._of_term(term, order) or self._without_formulas(term, order)
            moments = moments_of_sum(moments, moments_of_affine(own, coefficient, 0))
        return moments

    def _of_term(self, node: Node, order: int) -> RawMoments | None:
        handler = _HANDLERS.get(type(node))
        return handler(self, node, order) if handler else None

    def _of_source(self, node: Source, order: int) -> RawMoments | None:
        if node.law is None or node.form != SCALAR:
            return None
        try:
            return node.law.moments(order, self.number)
        except NotExactError:
            return None

    def _of_operation(self, node: Op, order: int) -> RawMoments | None:
        if (found := region(node)) and (law := self.solver.law(found.subject)):
            with np.errstate(all="ignore"):
                chances = [
                    law.between(np.array([low]), np.array([high])).item()
                    for low, high in pieces(found.cuts, law)
                ]
            return [self.number(1), *[self.number(min(sum(chances), 1))] * order]
        if not self.solver.rational or node.operation is INDEX:
            law = self.solver.closed_law(node)
            if law and (moments := self._of_source(draw_of(law), order)):
                return moments
        if (part := loop_part(node)) and part[1] is Part.STEPS:
            return self._of_passes(part[0], order)
        if node.operation is INDEX:
            return self._of_running_total(node) if order == 1 else None
        factors = product_form(node)
        if is_op(node, AND) and all(map(region, node.inputs)):
            factors = dict.fromkeys(node.inputs, 1)
        if node in factors or not self._independent(list(factors)):
            return None
        moments = [self.number(1)] * (order + 1)
        for factor, exponent in factors.items():
            own = self.moments(factor, order * exponent)[::exponent]
            if not any(own[1:]) and self._is_zero(factor):  # even against an infinite moment
                return moments_of_constant(self.number(0), order, self.number)
            moments = [a * b for a, b in zip(moments, own, strict=True)]
        return moments

    def _is_zero(self, node: Node) -> bool:
        with suppress(NotExactError):
            return not self.moments(node, 2)[2]
        return False

    def _of_repeat(self, node: Repeat, order: int) -> RawMoments | None:
        """A sum of N terms has the generating function Σ E[C(N, j)] (M - 1)**j."""
        count, *shared = node.inputs
        if shared or not node.total:
            return None
        self._check_count(count)
        inner = self.solver.of_body(node.body)
        term = MomentSolver(inner, self.depth).moments(inner.model.root, order)
        excess = [self.number(0), *term[1:]]
        choose = self.moments(count, order)  # E[C(N, j) N**k] for each k, with j rising
        power = moments = moments_of_constant(self.number(0), order, self.number)
        for j in range(1, order + 1):
            choose = [(b - (j - 1) * a) / j for a, b in itertools.pairwise(choose)]
            power = moments_of_sum(power, excess)
            if choose[0]:
                pairs = zip(moments, power, strict=True)
                moments = [m + choose[0] * p if p else m for m, p in pairs]
        return moments

    def _check_count(self, count: Node) -> None:
        law = self.solver.law(count)
        if isinstance(count, Const) or (isinstance(law, CountLaw) and law.support()[0] >= 0):
            return
        for value in self.solver.tables(count).fine.distinct[0].tolist():
            COUNT.checked(value, "repeat", "n")

    @contextmanager
    def _chain(self, loop: Loop, kept: set[int] | None) -> Iterator[Chain]:
        """Of a loop that shares nothing, with only the `kept` fields of its state."""
        loop = loop if kept is None else keeping_only(loop, kept)
        start, most = loop.inputs
        assert isinstance(most, Const)
        first = self.solver.tables(start)
        if first.coarse is not None:
            raise NotExactError("the loop has too many first states")
        dtype = object if self.solver.rational else np.longdouble
        computation = Computation(self.solver.budget, dtype, 690)
        with computation.watching():
            states, weights, _ = first.fine.masses(0, dtype, 0)
            law = NodeLaw(computation, solve_body)
            yield law.chain(loop, Outcomes(states, weights), most.value, [])

    def _of_running_total(self, node: Op) -> RawMoments | None:
        """Its mean is what each state adds on average, times the passes that start from it."""
        final = node if loop_part(node) else node.inputs[0]
        if not (part := loop_part(final)) or part[1] is not Part.STATE:
            return None
        loop, field = part[0], field_read(node, final)
        if field is None or not _is_plain(loop) or not has_plain_fields(loop):
            return None
        if loop.is_timed or not is_running_total(loop, field):
            return None
        state, following = loop.step.inputs[0], fields_of(loop.step.root)[field]
        total = [n for n in loop.step.order if field_read(n, state) == field]
        (gain,) = substitute([following], dict.fromkeys(total, Const(0)))
        kept = steering_fields(loop, [gain])
        if field in kept:
            return None
        with self._chain(loop, kept) as chain:
            passes = chain.departures().tolist()
        mean = self.moments(fields_of(loop.inputs[0])[field], 1)[1]
        for values, count in zip(to_values(chain.states, hashable=True), passes, strict=True):
            if count:
                fields = values if isinstance(state.form, RecordForm) else [values]
                known = with_fields(state, list(map(Const, fields)))
                mean += self.number(count) * self._mean_of(loop.step, gain, {state: known})
        return [self.number(1), mean]

    def _mean_of(self, body: Model, node: Node, swaps: dict[Node, Node]) -> Number:
        self.solver.budget.spend(STEP * len(body.order), "more steps")
        root, *events = folded(substitute([node, *body.evidence], swaps))
        inner = self.solver.of_body(Model([root], events))
        return MomentSolver(inner).moments(inner.model.root, 1)[1]

    def _of_passes(self, loop: Loop, order: int) -> RawMoments | None:
        if not _is_plain(loop) or constant_of(loop.inputs[1], int) is not None:
            return None
        kept = steering_fields(loop, []) if has_plain_fields(loop) else None
        with self._chain(loop, kept) as chain:
            rising = chain.rising_moments(order)
        # The rising moments of V are the falling moments of -V, up to sign; passes are V - 1.
        falling = [self.number(m) * (-1) ** k for k, m in enumerate([1, *rising])]
        return moments_of_affine(from_factorial_moments(falling), self.number(-1), self.number(-1))

    def covariances(self, x: Node, y: Node) -> Covariances:
        if not self.solver.model.evidence:
            known = self.solver.coefficients
            for node in {x, y} - known.keys():
                known[node] = linear_form(node, self.number).coefficients
            a, b = known[x], known[y]
            if self._independent(list(a | b)):
                return self._covariances_of_sums(a, b)
        return self._covariances_without_formulas(x, y)

    def _covariances_without_formulas(self, x: Node, y: Node) -> Covariances:
        if not self.solver.model.evidence and any(map(is_continuous, walk([x, y]))):
            expansion = self._expansion()
            a, b = (own - expansion.mean(own) for own in map(expansion.polynomial, (x, y)))
            return Covariances(*map(expansion.mean, (a * a, a * b, b * b)))
        tables = self.solver.tables(build.joint([x, y]))
        return tables.checked(self._covariances_in_table, lambda found: [found.xx, found.yy])

    def _variance(self, node: Node) -> Number:
        _, mean, square = self.moments(node, 2)
        variance = square - mean * mean
        if isinstance(variance, Decimal) and variance < as_decimal(square) * _LOST:
            with localcontext(prec=MOST_DIGITS):
                _, mean, square = self.moments(node, 2)
                variance = square - mean * mean
                if as_decimal(variance) < as_decimal(square).scaleb(30 - MOST_DIGITS):
                    return self.number(0)
        return variance

    def _covariances_of_sums(self, a: dict[Node, Number], b: dict[Node, Number]) -> Covariances:
        variances = self.solver.variances
        for term in [term for term in a | b if term not in variances]:
            variances[term] = self._variance(term)

        def covariance(p: dict[Node, Number], q: dict[Node, Number]) -> Number:
            return sum((p[t] * q[t] * variances[t] for t in p if t in q), self.number(0))

        return Covariances(covariance(a, a), covariance(a, b), covariance(b, b))

    def _covariances_in_table(self, law: FiniteLaw) -> Covariances:
        def precise(column: Column) -> Array:
            numbers = check_numbers(column, "a covariance")
            if self.solver.rational:
                return np.array(list(map(as_fraction, numbers.tolist())), object)
            return recentred(numbers, likeliest)[0].astype(np.longdouble)

        def mean(values: Array) -> Number:
            average: Number = (values * weights).sum() / weights.sum()
            return average

        assert isinstance(law.values, Record)
        likeliest = int(law.weights.argmax())
        weights = precise(law.weights)
        x, y = (values - values[likeliest] for values in map(precise, law.values.fields))
        x, y = x - mean(x), y - mean(y)
        return Covariances(*(self.number(mean(product)) for product in (x * x, x * y, y * y)))


def check_parameters(source: Source) -> None:
    """A formula would give a number even where a draw fails."""
    assert isinstance(source.family, ParametricFamily)
    ranges = list(map(range_of, source.inputs))
    rules = source.family.rules.values()
    for rule, (low, high), node in zip(rules, ranges, source.inputs, strict=True):
        least = min(rule.low, 0 if rule.low > -1e300 else -math.inf)
        is_inside = low >= least and (high <= rule.high or rule.high > 1)
        is_whole = not rule.whole or grid_of_root(Model([node])) == WHOLE
        if not is_inside or not is_whole:
            raise NotExactError(f"a parameter of {source.family.name} may be out of its range")
    is_ordered = source.family.kind.constraint and "low" in source.family.rules
    if is_ordered and any(a.high > b.low for a, b in itertools.pairwise(ranges)):
        raise NotExactError(f"the parameters of {source.family.name} may be out of order")


def _is_plain(loop: Loop) -> bool:
    """Whether one chain describes it."""
    return len(loop.inputs) == 2 and isinstance(loop.inputs[1], Const) and not loop.is_endless


def _absolute_moment(law: FiniteLaw, order: int) -> Number:
    sizes = abs(check_numbers(law.values, "a moment") * 1)
    return FiniteLaw(sizes, law.weights).moments(order, as_decimal)[-1]


_HANDLERS: dict[type[Node], Callable[..., RawMoments | None]] = {
    Source: MomentSolver._of_source,
    Op: MomentSolver._of_operation,
    Repeat: MomentSolver._of_repeat,
}
