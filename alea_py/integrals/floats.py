"""Evaluating a scalar graph on arrays of floats that broadcast.

An event is 0 or 1. Whatever would be an error in a draw is NaN, unless a guard rules it out.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import TypeAlias

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.errors import AleaError, NotExactError
from alea_py.graph.algebra import real_constant
from alea_py.graph.forms import VectorForm
from alea_py.graph.likelihood import Likelihood
from alea_py.graph.nodes import Const, Node, Op, Source
from alea_py.graph.walks import walk
from alea_py.integrals.shapes import ufunc_of
from alea_py.laws.law import Law, LawFamily
from alea_py.laws.parametric import ParametricFamily
from alea_py.laws.rules import Rule
from alea_py.values import operations as ops
from alea_py.values.columns import Argument, is_column, is_numeric, to_floats
from alea_py.values.operation import Operation

Values: TypeAlias = dict[Node, Floats]


def as_floats(argument: Argument) -> Floats:
    if is_column(argument) and not is_numeric(argument):
        return to_floats(argument, "a density")
    return np.asarray(argument, float)


def _unchecked_law(family: LawFamily, parameters: Sequence[Floats]) -> tuple[Law, Floats]:
    """The law, and 0 where its parameters are valid, else NaN. Only a parametric one broadcasts."""
    if not isinstance(family, ParametricFamily):
        values = [p.item() if p.ndim == 0 else p for p in parameters]
        return family.law(*values), np.zeros(())
    pairs = list(zip(map(Rule.for_a_density, family.rules.values()), parameters, strict=True))
    is_valid = np.asarray(True)
    for rule, value in pairs:
        is_valid = is_valid & (value >= rule.low) & (value <= rule.high)
        is_valid = is_valid & (value % 1 == 0) if rule.whole else is_valid
    law = family.kind(*(_typed(value, rule.whole) for rule, value in pairs))
    return law, np.where(is_valid & (law.constrains_draws_only or law.holds()), 0.0, np.nan)


def law_in_rows(source: Source, parameters: Sequence[Floats], size: int) -> tuple[Law, Floats]:
    """As `_unchecked_law`, with an entry of any varying parameter for each of `size` rows."""
    if source.law:
        return source.law, np.zeros(())
    columns = [np.broadcast_to(p, size) if p.ndim else p for p in parameters]
    return _unchecked_law(source.family, columns)


def _typed(value: Floats, whole: bool) -> float | Array:
    array = np.nan_to_num(value).astype(np.int64) if whole else value
    return array.item() if array.ndim == 0 else array


def on_flat_arrays(function: Callable[..., object], arguments: Sequence[Floats]) -> Floats:
    """For code that wants columns of one length, and constants."""
    shape = np.broadcast_shapes(*(argument.shape for argument in arguments), (1,))
    flat = [np.broadcast_to(a, shape).ravel() if a.ndim else a.item() for a in arguments]
    flat[0] = first = np.broadcast_to(arguments[0], shape).ravel()
    try:
        result = function(*flat)
    except AleaError as error:
        raise NotExactError(str(error)) from None
    if not is_numeric(result):
        raise NotExactError("the model fails, or has values that are not numbers")
    return np.broadcast_to(result, first.shape).astype(float).reshape(shape)


def _log_weight(node: Op, value: Floats, *parameters: Floats) -> Floats:
    detail = node.detail
    assert callable(detail)
    if not isinstance(detail, Likelihood):
        return on_flat_arrays(detail, [value, *parameters])

    def score(value: Floats, *parameters: Floats | float) -> Floats:
        law, faults = _unchecked_law(detail.family, list(map(np.asarray, parameters)))
        return np.asarray(detail.score(law, value) + faults)

    if isinstance(detail.family, ParametricFamily) or not parameters:
        return score(np.atleast_1d(value), *parameters)
    return on_flat_arrays(score, [value, *parameters])


def _checked(event: Floats) -> Floats:
    return np.where((event == 0) | (event == 1), event, np.nan)


def _both(a: Floats, b: Floats) -> Floats:
    return np.where((a == 0) | (b == 0), 0.0, _checked(a) * _checked(b))


def _chosen(event: Floats, a: Floats, b: Floats) -> Floats:
    return np.where(event == 1, a, np.where(event == 0, b, np.nan))


def _divided(a: Floats, b: Floats) -> Floats:
    return np.asarray(a / (b if b.all() else np.where(b == 0, np.nan, b)))


_RULES: dict[Operation, Callable[..., Floats]] = {
    ops.AND: _both,
    ops.OR: lambda a, b: 1 - _both(1 - a, 1 - b),
    ops.XOR: lambda a, b: np.abs(_checked(a) - _checked(b)),
    ops.NOT: lambda a: 1 - _checked(a),
    ops.EVENT: _checked,
    ops.WHERE: _chosen,
    ops.DIVIDE: _divided,
}


def _operate(node: Op, arguments: list[Floats]) -> Floats:
    operation = node.operation
    if rule := _RULES.get(operation):
        return rule(*arguments)
    if operation is ops.LIKELIHOOD:
        return _log_weight(node, *arguments)
    if operation is ops.ROUND and len(arguments) == 1:
        return np.rint(arguments[0])
    if operation is ops.LOOKUP:
        assert callable(node.detail)
        return on_flat_arrays(node.detail, [argument.astype(np.int64) for argument in arguments])
    if (ufunc := ufunc_of(node)) is None:
        return on_flat_arrays(lambda *flat: node.run(flat, len(flat[0])), arguments)
    result: Floats = ufunc(*arguments)
    if not operation.holds_when:
        return result
    return np.where(np.isnan(arguments[0]) | np.isnan(arguments[1]), np.nan, result)


class Formula:
    """Some nodes, as functions of the sources and inputs under them."""

    def __init__(self, roots: Iterable[Node]) -> None:
        self.roots = list(roots)
        order = walk(self.roots, lambda node: node.random)
        self.leaves = [node for node in order if node.random]
        self._steps = [node for node in order if isinstance(node, Op)]
        self._constants: Values = {}
        for node in order:
            if isinstance(node, Const):
                if real_constant(node) is None:
                    raise NotExactError("it has values that are not numbers")
                self._constants[node] = np.asarray(float(node.value))

    def __call__(self, given: Values) -> list[Floats]:
        values = given | self._constants
        for node in self._steps:
            values[node] = np.asarray(_operate(node, [values[parent] for parent in node.inputs]))
        return [values[root] for root in self.roots]


@np.errstate(all="ignore")
def spread_of_values(root: Node, count: int) -> Floats:
    """Some of a node's values, from low to high: quantiles of a rough sample with no evidence."""
    size = 64
    values: Values = {}
    sources = [node for node in walk([root]) if isinstance(node, Source)]
    if any(isinstance(source.form, VectorForm) for source in sources):
        raise NotExactError("it has a source that is a vector")
    for place, source in enumerate(sources):
        levels = (np.arange(size) * (1 + 26 * place) % size + 0.5) / size
        law, _ = law_in_rows(source, Formula(source.inputs)(values), size)
        values[source] = as_floats(law.from_uniforms(levels))
    found = np.broadcast_to(Formula([root])(values)[0], size)
    found = np.sort(found[np.isfinite(found)])
    if not len(found):
        raise NotExactError("its values are undefined")
    return np.asarray(found[np.linspace(0, len(found) - 1, count).astype(int)])


def all_hold(events: Sequence[Floats]) -> Floats:
    return reduce(_both, events[1:], _checked(events[0]))
