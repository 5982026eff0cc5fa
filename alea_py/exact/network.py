"""Models whose sources each have few values and rest on few others: Bayesian networks.

Each source has a dense table of chances, which later queries use again. A few independent sources
need none, as every outcome can have a row. Any other model is left to `Elimination`, and so is one
with a fault in a row that may never occur.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from itertools import repeat
from operator import attrgetter
from typing import NamedTuple, TypeGuard
from weakref import WeakKeyDictionary

import numpy as np

from alea_py.arrays import Array, Floats, Ints
from alea_py.errors import AleaError, EvidenceError, NotExactError
from alea_py.exact.computation import QUICK_BUDGET, Budget
from alea_py.exact.contraction import LEAST, Potential, marginal
from alea_py.graph.forms import SCALAR, element_count
from alea_py.graph.model import Model, is_log_weight
from alea_py.graph.nodes import Const, Node, Observation, Op, Source
from alea_py.graph.walks import walk
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Law
from alea_py.values.arithmetic import float_errors
from alea_py.values.columns import Argument, Column, filled, kind_of, pick, settled, to_floats
from alea_py.values.logic import truth
from alea_py.values.operation import apply
from alea_py.values.operations import ISIN

IMPOSSIBLE = "the condition is impossible: no outcome of the model meets it"
_MOST_VALUES, _MOST_CELLS = 256, 2**14  # of a source; of a table that is worked out cell by cell
_MOST_ENTRIES = _MOST_VALUES * _MOST_CELLS
_MOST_PARENTS = 14
_MOST_OUTCOMES = 512  # of a model that is listed
_IS_SOURCE, _AGE = attrgetter("random"), attrgetter("serial")
_UNSUITED = "it is not a network of small tables"


class _Variable(NamedTuple):
    """A source's values, and their chances for each combination of its parents' values."""

    values: Column
    chances: Potential
    parents: Sequence[Node] = ()


class _Expression(NamedTuple):
    """Some nodes, as far down as the nearest sources."""

    roots: Sequence[Node]
    order: list[Node]
    sources: list[Node]

    @property
    def scope(self) -> tuple[int, ...]:
        return tuple(map(_AGE, self.sources))


_variables: WeakKeyDictionary[Node, _Variable] = WeakKeyDictionary()


@lru_cache(maxsize=64)
def _combinations(shape: tuple[int, ...]) -> Sequence[Ints]:
    return list(np.indices(shape).reshape(len(shape), math.prod(shape)))


def _operate(node: Op, arguments: list[Argument], size: int, is_lowered: bool) -> Column:
    operation = node.operation
    is_large = node.form is not SCALAR and size * element_count(node.form) > _MOST_ENTRIES
    if is_large or (node.detail is not None and node.python):
        raise NotExactError(_UNSUITED)
    column = apply(operation, arguments, size, node.detail)
    is_arithmetic = operation.on_fractions or operation.reduction or operation.scan
    may_round = not is_lowered and (is_arithmetic or operation is ISIN)
    if may_round and kind_of(column if is_arithmetic else arguments[0]) not in "bi":
        raise NotExactError(_UNSUITED)  # it might differ if it were done as written
    return column


def _evaluate(
    nodes: _Expression, values: dict[Node, Argument], size: int, is_lowered: bool
) -> list[Argument]:
    """The values of the roots, given those of the sources."""
    try:
        for node in nodes.order:
            if type(node) is Const:
                values[node] = node.value
            elif type(node) is Op:
                values[node] = _operate(node, [*map(values.get, node.inputs)], size, is_lowered)
        return [settled(values[root]) for root in nodes.roots]
    except Exception:  # a value's own operator may raise anything, in a row that never occurs
        raise NotExactError(_UNSUITED) from None


def _likelihood(item: Node, value: Argument, size: int) -> Array:
    """Of an item of evidence, in each row."""
    column = filled(value, size)
    if not is_log_weight(item):
        return truth(column, "condition")
    logs = to_floats(column, "observe")
    logs = logs - logs.max()
    if logs[logs > -np.inf].min() < -600:
        raise NotExactError(_UNSUITED)
    return np.asarray(np.exp(logs))


def _possible(values: Argument, weights: Floats) -> FiniteLaw:
    column, (rows,) = filled(values, len(weights)), weights.nonzero()
    if len(rows) == len(weights):
        return FiniteLaw(column, weights)
    return FiniteLaw(pick(column, rows), weights[rows])


class _Network:
    """Unless it `is_lowered`, its arithmetic on floats is not yet done as written."""

    def __init__(self, is_lowered: bool) -> None:
        self.is_lowered = is_lowered
        self.variables: dict[Node, _Variable] = {}
        self._seen: set[Node] = set()
        self._steps = 0

    def _expression(self, roots: Sequence[Node]) -> _Expression:
        order = walk(roots, _IS_SOURCE)
        self._seen.update(order)
        self._steps += len(order)
        if self._steps > 8 * len(self._seen):  # many tables share a long expression
            raise NotExactError(_UNSUITED)
        return _Expression(roots, order, list(filter(_IS_SOURCE, order)))

    def _on_grid(self, expression: _Expression) -> tuple[tuple[int, ...], list[Argument]]:
        """The roots for each combination of the sources' values, and the shape of that grid."""
        domains = [self.variables[source].values for source in expression.sources]
        shape = tuple(map(len, domains))
        if (size := math.prod(shape)) > _MOST_CELLS or len(shape) > _MOST_PARENTS:
            raise NotExactError(_UNSUITED)
        columns = map(pick, domains, _combinations(shape)) if len(shape) > 1 else domains
        values: dict[Node, Argument] = dict(zip(expression.sources, columns, strict=True))
        return shape, _evaluate(expression, values, size, self.is_lowered)

    def _variable(self, source: Source, parameters: _Expression | None) -> _Variable:
        if parameters is None:
            values, weights, is_cut = source.family.law().masses(np.inf, np.float64, _MOST_VALUES)
            if is_cut or np.count_nonzero(weights) < len(weights):
                raise NotExactError(_UNSUITED)
            with np.errstate(under="raise"):  # a chance that is lost would pass for impossible
                return _Variable(values, Potential.scaled((source.serial,), weights))
        shape, arguments = self._on_grid(parameters)
        with np.errstate(under="raise"):
            values, rows = source.family.law(*arguments).masses_by_draw()
        scope = (source.serial, *parameters.scope)
        chances = Potential.of(scope, rows.reshape(len(rows), *shape))
        return _Variable(values, chances, parameters.sources)

    def _add_with_ancestors(self, waiting: list[Node]) -> None:
        new: dict[Source, _Expression | None] = {}
        while waiting:
            source = waiting.pop()
            if source in self.variables or source in new:
                continue
            if not _has_few_values(source):
                raise NotExactError(_UNSUITED)
            if known := _variables.get(source):
                self.variables[source] = known
                waiting += known.parents
            elif source.law:
                new[source] = None
            else:
                new[source] = parameters = self._expression(source.inputs)
                waiting += parameters.sources
        if len(self.variables) + len(new) < 2:
            raise NotExactError(_UNSUITED)
        for source in sorted(new, key=_AGE):
            self.variables[source] = _variables[source] = self._variable(source, new[source])

    def _potential(self, item: _Expression) -> Potential:
        shape, (found,) = self._on_grid(item)
        entries = _likelihood(item.roots[0], found, math.prod(shape))
        return Potential.of(item.scope, entries.reshape(shape).astype(float))

    @float_errors()
    def law(self, model: Model, budget: Budget) -> FiniteLaw:
        root, *evidence = expressions = [self._expression([node]) for node in model.nodes]
        self._add_with_ancestors([source for own in expressions for source in own.sources])
        _, (values,) = self._on_grid(root)
        potentials = [variable.chances for variable in self.variables.values()]
        potentials += map(self._potential, evidence)
        sizes = {source.serial: len(own.values) for source, own in self.variables.items()}
        return _possible(values, marginal(potentials, sizes, root.scope, budget).ravel())


def _has_few_values(node: Node) -> TypeGuard[Source]:
    if type(node) is not Source or node.form != SCALAR or node.family.python:
        return False
    return node.family.value_count() <= _MOST_VALUES


def _few_sources(order: Sequence[Node]) -> dict[Node, Law]:
    """They must have fixed laws, and few outcomes together."""
    laws: dict[Node, Law] = {}
    outcomes = 1.0
    for node in filter(_IS_SOURCE, order):
        if type(node) is not Source or not node.law or node.law.python or node.form != SCALAR:
            raise NotExactError(_UNSUITED)
        laws[node] = node.law
        outcomes *= node.law.value_count()
    if not laws or outcomes > _MOST_OUTCOMES or outcomes * len(order) > _MOST_ENTRIES:
        raise NotExactError(_UNSUITED)
    return laws


@np.errstate(all="raise")  # a chance that is lost would pass for impossible
def _every_outcome(model: Model, is_lowered: bool) -> FiniteLaw:
    order = walk(model.nodes, _IS_SOURCE)  # a large network is not walked for nothing
    laws = _few_sources(order)
    tables = [law.masses(np.inf, np.float64, _MOST_OUTCOMES) for law in laws.values()]
    grid = _combinations(tuple([len(table.weights) for table in tables]))
    values: dict[Node, Argument] = {}
    factors = []
    for source, (own, weights, is_cut), rows in zip(laws, tables, grid, strict=True):
        if is_cut or weights.item(weights.argmin()) < LEAST:
            raise NotExactError(_UNSUITED)
        values[source] = pick(own, rows)
        factors.append(weights[rows])
    size = len(grid[0])
    root, *items = _evaluate(_Expression(model.nodes, order, list(laws)), values, size, is_lowered)
    factors += map(_likelihood, model.evidence, items, repeat(size))
    weights = reduce(np.multiply, factors)
    if weights.item(weights.argmax()) > 1 / LEAST:  # their sum may overflow
        raise NotExactError(_UNSUITED)
    return _possible(root, weights)


def _attempt(solve: Callable[[], FiniteLaw]) -> FiniteLaw | None:
    try:
        law = solve()
    except (AleaError, FloatingPointError):  # `Elimination` raises it again, if it can occur
        return None
    if not len(law.weights):
        raise EvidenceError(IMPOSSIBLE)
    return law


def listed_law(model: Model, is_lowered: bool) -> FiniteLaw | None:
    """The law of the model's one root, if it has few enough outcomes to list them all."""
    return _attempt(lambda: _every_outcome(model, is_lowered))


def network_law(model: Model, budget: Budget, is_lowered: bool) -> FiniteLaw | None:
    """The law of the model's one root, if the model is a network."""
    return _attempt(lambda: _Network(is_lowered).law(model, budget))


def collapsed(model: Model) -> FiniteLaw | None:
    """The law of the one root, found before any pass, as those would cost far more."""
    root = model.roots[0]
    if len(model.roots) > 1 or root.form != SCALAR or Observation in map(type, model.evidence):
        return None
    if not model.evidence and not (type(root) is Op and root.operation.boolean):
        return None  # it may have a closed form
    return listed_law(model, False) or network_law(model, Budget(QUICK_BUDGET), False)
