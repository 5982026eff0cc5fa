"""Interval arithmetic: bounds on a node's values, given bounds on those of its sources."""

import itertools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats, Numbers
from alea_py.graph.algebra import real_constant
from alea_py.graph.nodes import Const, Node, Op, Source, constant_of, fixed_law
from alea_py.graph.scopes import Mixture, Repeat
from alea_py.graph.walks import walk
from alea_py.integrals.shapes import curve_of, ufunc_of
from alea_py.laws.batch import BatchFamily, BatchLaw
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.law import LawFamily
from alea_py.laws.parametric import ParametricFamily
from alea_py.laws.truncation import TruncatedFamily
from alea_py.values import operations as ops
from alea_py.values.columns import ConstantVector, is_numeric
from alea_py.values.curves import Curve
from alea_py.values.lookups import Lookup
from alea_py.values.operation import Operation


class Range(NamedTuple):
    """A vector has the range of its elements."""

    low: Numbers
    high: Numbers


ANYTHING = Range(-math.inf, math.inf)
_SMALLEST_CHANCE = np.array(1e-300)


def _hull(*values: Numbers) -> Range:
    return Range(reduce(np.fmin, values), reduce(np.fmax, values))


def _without_nan(a: Range) -> Range:
    """NaN bounds nothing."""
    return Range(np.fmax(a.low, -np.inf), np.fmin(a.high, np.inf))


def _either(*parts: Range) -> Range:
    return _hull(*(end for part in parts for end in part))


def _product(a: Range, b: Range) -> Range:
    return _hull(*(np.where(np.equal(x, 0) | np.equal(y, 0), 0.0, x * y) for x in a for y in b))


def _quotient(a: Range, b: Range) -> Range:
    """Not a product with the reciprocal, as 49 * (1 / 49) falls short of 1."""
    spans_zero = np.less(b.low, 0) & np.greater(b.high, 0)
    # The sign of a zero says from which side it is neared.
    low = np.where(spans_zero | np.equal(b.low, 0), 0.0, b.low)
    high = np.where(spans_zero | np.equal(b.high, 0), -0.0, b.high)
    corners = itertools.product(a, (low, high))
    return _hull(*(np.where(np.equal(x, 0) | np.isinf(y), 0.0, x / y) for x, y in corners))


def _floor_as_written(x: Numbers) -> Numbers:
    """0.3 / 0.1 is just under 3 in floats."""
    return np.where(np.isclose(x, np.rint(x), 1e-15, 0), np.rint(x), np.floor(x))


def _passes(a: Range, point: float, period: float) -> Floats:
    return np.asarray(np.floor((a.high - point) / period) >= np.ceil((a.low - point) / period))


def _along(function: Callable[[Numbers], Numbers], curve: Curve, a: Range) -> Range:
    a = Range(*(np.clip(end, *curve.domain) for end in a))
    low, high = _hull(function(a.low), function(a.high))
    if curve.period == math.pi:
        has_pole = _passes(a, math.pi / 2, math.pi)
        return Range(np.where(has_pole, -np.inf, low), np.where(has_pole, np.inf, high))
    if curve.period:
        peak = 0 if curve.even else math.pi / 2
        low = np.where(_passes(a, peak + math.pi, math.tau), -1, low)
        return Range(low, np.where(_passes(a, peak, math.tau), 1, high))
    # Each side of 0 is monotone, and may end in a pole.
    sides = [function(np.clip(zero, a.low, a.high)) for zero in (-0.0, 0.0)]
    spans_zero = np.less(a.low, 0) & np.greater_equal(a.high, 0)
    return _hull(low, high, *sides, np.where(spans_zero, function(np.array(-0.0)), low))


def _monotone(function: Callable[..., Numbers]) -> Callable[..., Range]:
    return lambda *parts: Range(*(function(*ends) for ends in zip(*parts, strict=True)))


def _power(a: Range, b: Range) -> Range:
    low, high = _hull(*(np.power(np.maximum(x, 0.0), y) for x in a for y in b))
    is_signed = np.less(a.low, 0)
    return Range(np.where(is_signed, -np.inf, low), np.where(is_signed, np.inf, high))


_RULES: dict[Operation, Callable[..., Range]] = {
    ops.ADD: _monotone(operator.add),
    ops.SUBTRACT: lambda a, b: Range(a.low - b.high, a.high - b.low),
    ops.NEGATIVE: lambda a: Range(-a.high, -a.low),
    ops.MULTIPLY: _product,
    ops.SCALE: _product,
    ops.DIVIDE: _quotient,
    ops.FLOOR_DIVIDE: lambda a, b: _monotone(_floor_as_written)(_quotient(a, b)),
    ops.REMAINDER: lambda a, b: _hull(0.0, *b),
    ops.POWER: _power,
    ops.WHERE: lambda event, a, b: _either(a, b),
    ops.MAXIMUM: _monotone(np.maximum),
    ops.MINIMUM: _monotone(np.minimum),
    **dict.fromkeys([ops.STACK, ops.CONCATENATE], _either),
    **dict.fromkeys(
        [ops.POSITIVE, ops.INDEX, ops.SORT, ops.MIN, ops.MAX, ops.AT_PLACES, ops.AS_VECTOR],
        lambda a, *keys: a,
    ),
}
_RISING = ("floor", "ceil", "trunc", "rint", "sign", "logaddexp")


def _of_values(values: np.ndarray) -> Range:
    if not is_numeric(values) or not values.size:
        return ANYTHING
    return Range(float(values.min()), float(values.max()))


def _of_operation(node: Op, parts: list[Range]) -> Range:
    operation, ufunc = node.operation, ufunc_of(node)
    if operation.boolean:
        return Range(0.0, 1.0)
    if ufunc and (found := curve_of(node)):
        curve, operand = found

        def function(x: Numbers) -> Numbers:
            pairs = zip(node.inputs, parts, strict=True)
            return np.asarray(ufunc(*(x if n is operand else part.low for n, part in pairs)))

        return _along(function, curve, parts[node.inputs.index(operand)])
    if ufunc and ufunc.__name__ in _RISING:
        return _monotone(ufunc)(*parts)
    if operation is ops.ROUND:
        digits = constant_of(node.inputs[-1], int) if len(parts) > 1 else 0
        return ANYTHING if digits is None else Range(*(np.round(end, digits) for end in parts[0]))
    if operation in (ops.SUM, ops.CUMSUM):
        size = getattr(node.inputs[0].form, "length", None)
        fewest = 0 if size is None else 1 if operation is ops.CUMSUM else size
        return _product(parts[0], Range(fewest, math.inf if size is None else size))
    if isinstance(node.detail, Lookup):
        return _of_values(node.detail.values)
    if operation is ops.INTERP and isinstance(node.detail, tuple):
        return _of_values(node.detail[1])
    return _RULES[operation](*parts) if operation in _RULES else ANYTHING


def _of_family(family: LawFamily, parts: Sequence[Range]) -> Range:
    if isinstance(family, BatchFamily):
        return _of_family(family.base, parts)
    if isinstance(family, TruncatedFamily):
        low, high = _of_family(family.base, parts[2:])
        return Range(np.maximum(low, parts[0].low), np.minimum(high, parts[1].high))
    if not isinstance(family, ParametricFamily):
        return ANYTHING
    rules = family.rules.values()
    allowed = [
        [np.maximum(end, rule.low) for end in part] for part, rule in zip(parts, rules, strict=True)
    ]
    supports = [family.kind(*corner).support() for corner in itertools.product(*allowed)]
    return _without_nan(_hull(*itertools.chain(*supports)))


def _of_source(node: Source, parts: list[Range]) -> Range:
    if isinstance(law := node.law, BatchLaw):
        values = [_of_values(np.asarray(getattr(p, "values", p))) for p in law.parameters]
        return _of_family(law.family, values)
    if law is None:
        return _of_family(node.family, parts)
    low, high = law.support()
    return Range(float(low), float(high))


def _of_node(node: Node, parts: list[Range]) -> Range:
    if isinstance(node, Op):
        return _of_operation(node, parts)
    if isinstance(node, Source):
        return _of_source(node, parts)
    if isinstance(node, Const):
        if isinstance(node.value, ConstantVector):
            return _of_values(node.value.values)
        if (value := real_constant(node)) is not None and abs(value) <= 1e308:
            return Range(float(value), float(value))
    if isinstance(node, Mixture):
        known = dict(zip(node.inputs, parts, strict=True))
        return _either(*(known.get(option) or range_of(option) for option in node.options))
    if isinstance(node, Repeat):
        each = range_of(node.body.root, dict(zip(node.body.inputs, parts[1:], strict=True)))
        return _product(each, parts[0]) if node.total else each
    return ANYTHING


@np.errstate(all="ignore")
def range_of(root: Node, known: Mapping[Node, Range] | None = None) -> Range:
    """It is tight for sums and monotone maps of independent terms."""
    found = dict(known or {})
    for node in walk([root], found.__contains__):
        if node not in found:
            found[node] = _without_nan(_of_node(node, [found[parent] for parent in node.inputs]))
    return found[root]


@np.errstate(all="ignore")
def reach_of(root: Node) -> Range:
    """As `range_of`, less the tails that are too unlikely for a float."""
    known = {}
    for node in walk([root]):
        if isinstance(law := fixed_law(node), ContinuousLaw):
            ends = law.quantile(_SMALLEST_CHANCE), law.upper_quantile(_SMALLEST_CHANCE)
            known[node] = Range(*(float(np.squeeze(end)) for end in ends))
    return range_of(root, known)
