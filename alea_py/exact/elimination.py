"""Variable elimination: build the joint table node by node, and forget what is no longer needed."""

import math
from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from alea_py.arrays import Array, Ints
from alea_py.errors import NotExactError, TooCostlyError
from alea_py.exact.computation import CALL, COPY, MERGE, Computation, Outcomes, sum_by_convolution
from alea_py.exact.factor import CaseOutcomes, Factor
from alea_py.exact.history import Computed, HistoryLaw
from alea_py.exact.lower import lowered
from alea_py.exact.outcomes import Cases, NodeLaw, law_in, masses
from alea_py.graph.forms import element_count
from alea_py.graph.likelihood import Likelihood
from alea_py.graph.model import Model, is_log_weight
from alea_py.graph.nodes import Const, Node, Op, is_continuous, is_op
from alea_py.graph.scopes import Bind
from alea_py.graph.typed import typed_nodes
from alea_py.graph.walks import users_of, walk
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.vector import VectorLaw
from alea_py.values.columns import (
    Argument,
    Column,
    Vector,
    filled,
    is_number_or_numeric,
    is_numeric,
    keeping_types,
    pick,
    promoted,
    ranges,
    settled,
    starts,
    to_floats,
    types_kept,
)
from alea_py.values.grouping import group
from alea_py.values.logic import truth
from alea_py.values.operations import ADD, INDEX, SUBTRACT

_MAX_NESTING = 64
_FEW_CONDITIONS = 32
_CASE = "case"  # the key of a column that numbers a body's cases


class NoRowsError(Exception):
    """Evidence has ruled out every row."""


def check_discrete(order: Sequence[Node]) -> None:
    for source in filter(is_continuous, order):
        raise NotExactError(f"{source.family.name} is continuous, and no closed form is known")


class Elimination:
    """One pass over a graph. Nodes that are independent so far sit in separate factors."""

    def __init__(self, computation: Computation, model: Model) -> None:
        self.computation = computation
        self.roots = model.roots
        # Oldest first, so that a condition on a parameter comes before what is drawn with it.
        self.evidence = sorted(model.evidence, key=attrgetter("newest"))
        self.order = walk([*self.evidence, *self.roots])
        self.users = users_of(self.order)
        self.reads_left = {node: len(users) for node, users in self.users.items()}
        for node in model.nodes:
            self.reads_left[node] += 1
        self.weights = set(model.log_weights)  # imposed, and never held as columns
        # Many conditions on one variable would all be columns at once, so each waits for its turn.
        has_many = len(self.evidence) > _FEW_CONDITIONS
        self.held_back = set(self.evidence) if has_many else self.weights
        self.constants = {node: node.value for node in self.order if type(node) is Const}
        self.done: set[object] = set(self.constants)
        self.factor_of: dict[object, Factor] = {}
        self.typed = typed_nodes(self.order)
        self.traced: dict[Node, int] = {}
        self.traced_factors: list[Factor] = []

    def run(self, given: Factor | None = None) -> tuple[list[Column], Array]:
        """The roots' columns and the rows' weights. `given` binds a body's inputs and its cases."""
        if given:
            self.factor_of = dict.fromkeys(given.columns, given)
            self.done.update(given.columns)
        self._eliminate()
        factor, arguments = self._gather(self.roots, final=True, given=given is not None)
        columns = [settled(filled(argument, len(factor.weights))) for argument in arguments]
        if self.typed and not given:
            columns = list(map(promoted, columns))
        return [*columns, factor.columns[_CASE]] if given else columns, factor.weights

    def trace(self) -> HistoryLaw:
        """A law that draws the roots jointly, found without holding them in one table."""
        self.traced = {root: place for place, root in enumerate(self.roots)}
        for root in self.roots:
            self.reads_left[root] -= 1
        self._eliminate()
        ends = [factor for factor in self.traced_factors if factor.history is not None]
        for factor in ends:
            factor.columns, factor.stale = {}, True
            factor.merge(self.computation, 0)
        return HistoryLaw(len(self.roots), [factor.history or [] for factor in ends])

    def _eliminate(self) -> None:
        check_discrete(self.order)
        self.computation.pay_steps(len(self.order))
        waiting = self.evidence[::-1]
        for node in self.order:
            if node not in self.done and node not in self.weights:
                self._compute_with_followers(node)
            while waiting and self._is_ready(waiting[-1]):
                self._impose(waiting.pop())

    def _is_ready(self, item: Node) -> bool:
        return self.done.issuperset(item.inputs) if item in self.weights else item in self.done

    def _compute_with_followers(self, first: Node) -> None:
        """Operations run as soon as they can, since that frees their inputs."""
        stack = [first]
        while stack:
            node = stack.pop()
            if node in self.done:
                continue
            self._compute(node)
            self.done.add(node)
            for user in self.users[node]:
                is_operation = not user.random and user not in self.held_back
                if is_operation and self.done.issuperset(user.inputs):
                    stack.append(user)

    def _gather(
        self, nodes: Sequence[Node], final: bool = False, given: bool = False
    ) -> tuple[Factor, list[Argument]]:
        """The one factor that holds all of `nodes`, and their values."""
        constants = self.constants
        factors = [self.factor_of[node] for node in nodes if node not in constants]
        if given:
            factors.append(self.factor_of[_CASE])
        factor, *others = dict.fromkeys(factors) or [Factor({}, self.computation.ones(), 1)]
        if final or others:
            for part in (factor, *others):
                part.merge(self.computation)
            self.computation.pay_rows(math.prod(len(f.weights) for f in (factor, *others)), 0)
        for other in others:
            factor.join(other, self.computation)
            self.factor_of |= dict.fromkeys(other.columns, factor)
        return factor, [constants[n] if n in constants else factor.columns[n] for n in nodes]

    def _release(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            self.reads_left[node] -= 1
            if not self.reads_left[node] and node not in self.constants:
                factor = self.factor_of.pop(node)
                del factor.columns[node]
                factor.stale = True

    def _compute(self, node: Node) -> None:
        if node in self.typed and not keeping_types.get():
            with types_kept():
                return self._compute(node)
        if isinstance(node, Op):
            factor, column = self._convolve(node) or self._operate(node)
        elif node.inputs:
            factor, column = self._branch(node)
        else:
            column, weights = NodeLaw(self.computation, solve_body).outcomes(node, [])
            factor = Factor({}, *self.computation.rescaled(weights, weights.sum()))
        if self.traced:
            if factor.history is None:
                factor.history = []
                self.traced_factors.append(factor)
            if node in self.traced:
                factor.history.append(Computed(self.traced[node], column))
        if self.reads_left[node]:
            factor.columns[node] = column
            self.factor_of[node] = factor
        return None

    def _operate(self, node: Op) -> tuple[Factor, Column]:
        computation = self.computation
        factor, arguments = self._gather(node.inputs)
        size = len(factor.weights)
        # To pick an element costs the same however long the vector is.
        is_element = node.operation is INDEX and type(arguments[0]) is Vector
        if node.python or not (is_element or all(map(is_number_or_numeric, arguments))):
            computation.pay_steps(size, MERGE * factor.width)
            objects = any(type(a) is np.ndarray and a.dtype == object for a in arguments)
            if node.python or (objects and size > 256):
                calls = len(group(arguments, size)[1])
                computation.pay_steps(calls if size > 256 else 0, CALL)
                computation.pay_calls(node.detail, calls if node.python else 0)
        entries = size * element_count(node.form)
        computation.budget.spend(entries * COPY, "a table of {} entries", entries)
        column = node.run(arguments, size)
        self._release(node.inputs)
        return factor, column

    def _convolve(self, node: Op) -> tuple[Factor, Column] | None:
        """A sum or difference of two terms that are alone in their factors, and read only here."""
        if not is_op(node, ADD, SUBTRACT) or self.traced:
            return None
        left, right = node.inputs
        if left in self.constants or right in self.constants:
            return None
        a, b = self.factor_of[left], self.factor_of[right]
        if a is b or len(a.weights) * len(b.weights) < 256 or len(a.columns) + len(b.columns) > 2:
            return None
        term = b.columns[right]
        if self.reads_left[left] > 1 or self.reads_left[right] > 1 or not is_numeric(term):
            return None
        if node.operation is SUBTRACT:
            term = node.run((0, term), len(term))
        first, second = Outcomes(a.columns[left], a.weights), Outcomes(term, b.weights)
        if (total := sum_by_convolution(first, second, self.computation)) is None:
            return None
        self._release(node.inputs)
        return Factor({}, total.weights), total.values

    def _cases(self, nodes: Sequence[Node]) -> tuple[Factor, Ints, Cases]:
        """The factor of `nodes`, each row's case, and the distinct cases."""
        factor, arguments = self._gather(nodes, final=True)
        codes, first = group(map(settled, arguments), len(factor.weights))
        self.computation.pay_steps(len(first))
        return factor, codes, Cases(arguments, first)

    def _branch(self, node: Node) -> tuple[Factor, Column]:
        """Split each row by the outcomes of a random node."""
        computation = self.computation
        factor, codes, cases = self._cases(node.inputs)
        if type(node) is Bind:
            computation.pay_calls(node.branches, len(cases.rows))
        (values, chances), sizes = NodeLaw(computation, solve_body).in_each(node, cases)
        self._release(node.inputs)
        counts = sizes[codes]
        computation.pay_rows(int(counts.sum()) * (factor.width + 1) / 2, 2 * COPY)
        rows = np.arange(len(codes)).repeat(counts)
        chosen = ranges(starts(sizes)[codes], counts)
        weights = factor.weights[rows] * chances[chosen]
        weights, factor.total = computation.rescaled(weights, weights.sum())
        factor.take(rows, weights)
        return factor, pick(values, chosen)

    def _impose(self, item: Node) -> None:
        computation = self.computation
        if isinstance(item, Op) and is_log_weight(item):
            rational = computation.dtype is object
            factor, likelihood = self._chances(item) if rational else self._likelihood(item)
            self._release(item.inputs)
        else:
            factor, (flags,) = self._gather([item])
            likelihood = truth(filled(flags, len(factor.weights)), "condition")
            self._release([item])
        rows = np.flatnonzero(likelihood)
        computation.pay_rows(len(rows), COPY * factor.width)
        weights = factor.weights[rows]
        if likelihood.dtype != bool:
            weights = weights * likelihood[rows]
        if not (total := weights.sum()):
            raise NoRowsError
        if computation.lost:
            before = computation.dtype(factor.total)
            computation.log_evidence += float(np.log(total) - np.log(before))
        weights, factor.total = computation.rescaled(weights, total)
        factor.take(rows, weights)

    def _likelihood(self, item: Op) -> tuple[Factor, Array]:
        factor, arguments = self._gather(item.inputs)
        self.computation.pay_rows(len(factor.weights) * element_count(item.inputs[0].form), 50)
        logs = to_floats(item.run(arguments, len(factor.weights)), "observe")
        if (top := logs.max()) == -np.inf:
            raise NoRowsError
        if self.computation.lost:  # a row that is gone might have fitted these data far better
            self.computation.log_evidence += min(top, 0)
        return factor, np.exp((logs - top).astype(self.computation.dtype))

    def _chances(self, item: Op) -> tuple[Factor, Array]:
        """The likelihood in fractions."""
        detail = item.detail
        if not isinstance(detail, Likelihood) or detail.data is None or detail.family.has_density:
            raise NotExactError("a density has no rational value")
        factor, codes, cases = self._cases(item.inputs[1:])
        chances = []
        for case in cases.each():
            law = law_in(detail.family, case)
            if isinstance(law, VectorLaw):
                self.computation.pay_steps(detail.data.size)
                chances.append(math.prod(map(law.fraction_at, detail.data.T)))
            else:
                table = FiniteLaw(*masses(law, self.computation))
                chances.append(math.prod(table.density(detail.data).tolist()))
        return factor, np.array(chances, object)[codes]


def solve_body(
    computation: Computation, body: Model, given: Sequence[Argument], size: int
) -> CaseOutcomes:
    """Run a body on `size` cases. An input with one row is the same in all of them."""
    if computation.nesting == _MAX_NESTING:
        raise TooCostlyError(f"an exact answer needs scopes nested over {_MAX_NESTING} deep")
    inner = Elimination(computation, body.prepared(lowered))
    columns: dict[object, Column] = {_CASE: np.arange(size)}
    for node, argument in zip(body.inputs, given, strict=True):
        if node in inner.users:
            column = filled(argument, size)
            columns[node] = (
                column if len(column) == size else pick(column, np.zeros(size, np.int64))
            )
    computation.nesting += 1
    (values, cases), weights = inner.run(Factor(columns, computation.ones(size)))
    computation.nesting -= 1
    return CaseOutcomes(np.asarray(cases), values, weights)
