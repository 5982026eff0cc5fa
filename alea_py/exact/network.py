"""Models whose sources each have few values and rest on few others: Bayesian networks.

Each source has a dense table of chances, which later queries use again. Any other model is left
to `Elimination`, and so is one with a fault in a row that may never occur.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple, TypeGuard
from weakref import WeakKeyDictionary

import numpy as np

from alea_py.arrays import Ints
from alea_py.errors import AleaError, EvidenceError, NotExactError
from alea_py.exact.computation import QUICK_BUDGET, Budget
from alea_py.exact.contraction import Potential, marginal
from alea_py.graph.forms import SCALAR, element_count
from alea_py.graph.model import Model, is_log_weight
from alea_py.graph.nodes import Const, Node, Op, Source, draw_of
from alea_py.graph.walks import walk
from alea_py.laws.finite import FiniteLaw
from alea_py.values.arithmetic import float_errors
from alea_py.values.columns import Argument, Column, filled, pick, settled, to_floats
from alea_py.values.logic import truth

IMPOSSIBLE = "the condition is impossible: no outcome of the model meets it"
_MOST_VALUES, _MOST_CELLS = 256, 2**14  # of a source; of a table that is worked out cell by cell
_MOST_PARENTS = 14
_IS_SOURCE, _AGE = attrgetter("random"), attrgetter("serial")
_UNSUITED = "it is not a network of small tables"


class _Variable(NamedTuple):
    """A source's values, and their chances for each combination of its parents' values."""

    values: Column
    chances: Potential
    parents: Sequence[Node] = ()


_variables: WeakKeyDictionary[Node, _Variable] = WeakKeyDictionary()


@lru_cache(maxsize=64)
def _combinations(shape: tuple[int, ...]) -> Sequence[Ints]:
    return list(np.indices(shape).reshape(len(shape), math.prod(shape)))


class _Expression(NamedTuple):
    """Some nodes, as far down as the nearest sources."""

    roots: Sequence[Node]
    order: list[Node]
    sources: list[Node]

    @property
    def scope(self) -> tuple[int, ...]:
        return tuple([source.serial for source in self.sources])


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
        return _Expression(roots, order, [node for node in order if node.random])

    def _on_grid(self, expression: _Expression) -> tuple[tuple[int, ...], list[Argument]]:
        """The roots for each combination of the sources' values, and the shape of that grid."""
        domains = [self.variables[source].values for source in expression.sources]
        shape = tuple(map(len, domains))
        if (size := math.prod(shape)) > _MOST_CELLS or len(shape) > _MOST_PARENTS:
            raise NotExactError(_UNSUITED)
        columns = map(pick, domains, _combinations(shape)) if len(shape) > 1 else domains
        values: dict[Node, Argument] = dict(zip(expression.sources, columns, strict=True))
        for node in expression.order:
            if type(node) is Const:
                values[node] = node.value
            elif type(node) is Op:
                values[node] = self._column(node, [values[n] for n in node.inputs], size)
        return shape, [settled(values[root]) for root in expression.roots]

    def _column(self, node: Op, arguments: list[Argument], size: int) -> Column:
        if node.python or size * element_count(node.form) > _MOST_VALUES * _MOST_CELLS:
            raise NotExactError(_UNSUITED)
        column = node.run(arguments, size)
        operation = node.operation
        may_round = operation.on_fractions or operation.reduction or operation.scan
        is_whole = type(column) is np.ndarray and column.dtype.kind in "bi"
        if may_round and not is_whole and not self.is_lowered:
            raise NotExactError(_UNSUITED)
        return column

    def _variable(self, source: Source, parameters: _Expression | None) -> _Variable:
        if parameters is None:
            values, weights, is_cut = source.family.law().masses(np.inf, np.float64, _MOST_VALUES)
            if is_cut or not weights.all():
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

    def _likelihood(self, item: _Expression) -> Potential:
        shape, (found,) = self._on_grid(item)
        column = filled(found, math.prod(shape))
        if not is_log_weight(item.roots[0]):
            flags = truth(column, "condition")
            return Potential(item.scope, flags.reshape(shape).astype(float), 1.0)
        logs = to_floats(column, "observe")
        logs = logs - logs.max()
        if logs[logs > -np.inf].min() < -600:
            raise NotExactError(_UNSUITED)
        return Potential.of(item.scope, np.exp(logs).reshape(shape))

    def law(self, model: Model, budget: Budget) -> FiniteLaw:
        root, *evidence = expressions = [self._expression([node]) for node in model.nodes]
        self._add_with_ancestors([source for own in expressions for source in own.sources])
        _, (values,) = self._on_grid(root)
        potentials = [variable.chances for variable in self.variables.values()]
        potentials += map(self._likelihood, evidence)
        sizes = {source.serial: len(own.values) for source, own in self.variables.items()}
        weights = marginal(potentials, sizes, root.scope, budget).ravel()
        rows = weights.nonzero()[0]
        return FiniteLaw(pick(filled(values, len(weights)), rows), weights.take(rows))


def _has_few_values(node: Node) -> TypeGuard[Source]:
    if type(node) is not Source or node.form != SCALAR or node.family.python:
        return False
    return node.family.value_count() <= _MOST_VALUES


def network_law(model: Model, budget: Budget, is_lowered: bool) -> FiniteLaw | None:
    """The law of the model's one root, if it is such a model."""
    try:
        with float_errors():
            law = _Network(is_lowered).law(model, budget)
    except (AleaError, ArithmeticError, LookupError, TypeError, ValueError):
        return None
    if not len(law.weights):
        raise EvidenceError(IMPOSSIBLE)
    return law


def collapsed(model: Model) -> Model | None:
    """One draw of the root's law, found before any pass, as those would cost far more."""
    if len(model.roots) > 1 or (root := model.root).form != SCALAR or model.observations:
        return None
    if not model.evidence and not (type(root) is Op and root.operation.boolean):
        return None  # it may have a closed form
    law = network_law(model, Budget(QUICK_BUDGET), is_lowered=False)
    return Model([draw_of(law)]) if law else None
