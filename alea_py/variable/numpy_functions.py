"""NumPy's functions on variables. Each acts on the value, and gives a variable."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce

import numpy as np

from alea_py.core.random import whole_number
from alea_py.errors import ParameterError, UsageError
from alea_py.graph import build
from alea_py.graph.evidence import Operand
from alea_py.graph.forms import SCALAR, UNKNOWN, Atom, Form, VectorForm, labels_of, length
from alea_py.graph.labels import in_order, labels
from alea_py.graph.nodes import Node, Op
from alea_py.laws.numbers import as_fraction
from alea_py.laws.rules import PROBABILITY, REAL, Rule
from alea_py.values import operations as ops
from alea_py.values.columns import Value, from_values, plain
from alea_py.values.operation import Operation
from alea_py.variable.handle import (
    Handle,
    combine,
    holds_variable,
    is_collection,
    listed,
    operand,
    stacked,
    vector,
)
from alea_py.variable.indexing import indexed
from alea_py.variable.operators import along, as_a_vector, elementwise, holds_events, matrix_product

_QUERIES = {
    "mean": "X.mean()",
    "average": "X.mean()",
    "var": "X.variance()",
    "std": "X.stddev()",
    "median": "X.quantile(0.5)",
    "quantile": "X.quantile(q)",
    "percentile": "X.quantile(q / 100)",
}
_OF_A_PAIR = {"cov": "covariance(X, Y)", "corrcoef": "correlation(X, Y)"}
_PERCENT = Rule("a number from 0 to 100", 0, 100)


def _needs_an_array(name: str) -> UsageError:
    advice = (_QUERIES | _OF_A_PAIR).get(name, f"X.map(np.{name}) to apply it to each value")
    return UsageError(
        f"np.{name} needs an array, and this is a random variable. Write {advice}. For draws "
        "write take(rng, X, n), or x, y = take(rng, joint(X, Y), n) for two that belong together"
    )


def _count(vector: Operand) -> object:
    size = length(vector.node.form)
    return Operand(Op((vector.node,), ops.LENGTH), vector.evidence) if size is None else size


def _mean(vector: Operand) -> Operand:
    return elementwise(ops.DIVIDE, along(ops.SUM, vector), _count(vector))


def _average(vector: Operand, weights: object = None) -> Operand:
    if weights is None:
        return _mean(vector)
    total = along(ops.SUM, as_a_vector(weights, "np.average"))
    return elementwise(ops.DIVIDE, matrix_product(vector, weights), total)


def _variance(vector: Operand, ddof: int = 0) -> Operand:
    ddof = whole_number(ddof, "np.var", "ddof")
    count = _count(vector)
    if isinstance(count, int) and count <= ddof:
        raise ParameterError(f"np.var: ddof must be less than the {count} elements, got {ddof}")
    freedom = (
        count - ddof
        if isinstance(count, int)
        else elementwise(ops.MAXIMUM, elementwise(ops.SUBTRACT, count, ddof), 0)
    )
    squares = elementwise(ops.SQUARE, elementwise(ops.SUBTRACT, vector, _mean(vector)))
    return elementwise(ops.DIVIDE, along(ops.SUM, squares), freedom)


def _deviation(vector: Operand, ddof: int = 0) -> Operand:
    return elementwise(ops.for_ufunc(np.sqrt)[0], _variance(vector, ddof))


def _between(vector: Operand, below: object, above: object, share: object) -> Operand:
    low, high = indexed(vector, below), indexed(vector, above)
    step = elementwise(ops.MULTIPLY, elementwise(ops.SUBTRACT, high, low), share)
    return elementwise(ops.ADD, low, step)


def _at_place(vector: Operand, place: Value) -> Operand:
    """On the line through the elements, at a position that need not be whole."""
    if isinstance(place, Operand):
        floor, ceil = (ops.for_ufunc(ufunc)[0] for ufunc in (np.floor, np.ceil))
        below, above = (elementwise(ops.ROUND, elementwise(end, place)) for end in (floor, ceil))
        return _between(vector, below, above, elementwise(ops.SUBTRACT, place, below))
    if not place % 1:
        return elementwise(ops.MULTIPLY, indexed(vector, int(place)), 1.0)
    return _between(vector, math.floor(place), math.ceil(place), float(place % 1))


def _quantile(rule: Rule, vector: Operand, q: object, method: str = "linear") -> Operand:
    if method != "linear":
        raise UsageError(f'np.quantile of a variable has only method="linear", got {method!r}')
    in_order, count = along(ops.SORT, vector), _count(vector)

    def at_level(level: object) -> Operand:
        share = as_fraction(rule.number(level, "np.quantile", "q")) / int(rule.high)
        if isinstance(count, int):
            return _at_place(in_order, share * (count - 1))
        place = elementwise(ops.MULTIPLY, elementwise(ops.SUBTRACT, count, 1), float(share))
        return _at_place(in_order, place)

    if is_collection(q):
        return stacked(map(at_level, listed(q, "np.quantile", "q")))
    return at_level(q)


def _difference(vector: Operand, n: int = 1) -> Operand:
    step = ops.NOT_EQUAL if holds_events(vector.node) else ops.SUBTRACT  # as in NumPy
    for _ in range(whole_number(n, "np.diff", "n")):
        ends = [indexed(vector, window).node for window in (slice(1, None), slice(-1))]
        unlabelled = build.relabelled(ends[1], None)
        vector = Operand(build.elementwise(step, ends[0], unlabelled), vector.evidence)
    return vector


def _located(operation: Operation, vector: Operand) -> Operand:
    return Operand(Op((vector.node,), operation), vector.evidence)


_DOWN_A_TABLE = ("sum", "prod", "mean", "min", "max", "any", "all", "cumsum", "cumprod")
# Each takes a vector first.
_ALONG: dict[str, Callable[..., Operand]] = {
    "mean": _mean,
    "average": _average,
    "var": _variance,
    "std": _deviation,
    "median": lambda vector: _quantile(PROBABILITY, vector, 0.5),
    "quantile": partial(_quantile, PROBABILITY),
    "percentile": partial(_quantile, _PERCENT),
    "diff": _difference,
    "argmin": partial(_located, ops.ARGMIN),
    "argmax": partial(_located, ops.ARGMAX),
    "cumprod": partial(along, ops.CUMPROD),
}
# These act as the methods of the same name do.
_METHODS = {
    "sum": ops.SUM,
    "prod": ops.PROD,
    "min": ops.MIN,
    "amin": ops.MIN,
    "max": ops.MAX,
    "amax": ops.MAX,
    "any": ops.ANY,
    "all": ops.ALL,
    "sort": ops.SORT,
    "cumsum": ops.CUMSUM,
}


def _along(name: str, options: dict[str, object]) -> Operand:
    value, axis = options.pop("a"), options.pop("axis", None)
    form = operand(value).node.form
    is_table = isinstance(form, VectorForm) and not isinstance(form.element, Atom)
    if is_table and (axis != 0 or name not in _DOWN_A_TABLE):
        raise UsageError(
            f"np.{name} of a table: give axis=0 to add up its rows, or apply it to "
            f"each row, as in np.stack([np.{name}(row) for row in X]), or to a column X[:, 0]"
        )
    if axis not in (None, 0, -1):
        raise ParameterError(f"np.{name}: a vector has one axis, got axis={axis!r}")
    if name in _METHODS:
        return _called(name, partial(along, _METHODS[name], value), options)
    if form == SCALAR and (name in _QUERIES or name.startswith("arg")):
        raise _needs_an_array(name)
    return _called(name, partial(_ALONG[name], as_a_vector(value, f"np.{name}")), options)


def _stack(arrays: object, axis: int = 0) -> Operand:
    if isinstance(arrays, Handle):
        result = as_a_vector(arrays, "np.stack")
    else:
        result = stacked(listed(arrays, "np.stack", "its argument"), labels(arrays))
    form = result.node.form
    if axis != 0 and not (axis == -1 and isinstance(form, VectorForm) and form.element == SCALAR):
        raise UsageError(f"np.stack of variables has only axis=0, got {axis!r}")
    return result


def _end_to_end(*nodes: Node) -> Node:
    forms: list[Form] = [node.form for node in nodes]
    lengths = [length(form) for form in forms]
    elements = {form.element if isinstance(form, VectorForm) else UNKNOWN for form in forms}
    names = [labels_of(form) for form in forms]
    form = VectorForm(
        None if None in lengths else sum(filter(None, lengths)),
        elements.pop() if len(elements) == 1 else UNKNOWN,
        tuple(label for own in names for label in own or ()) if all(names) else None,
    )
    return Op(nodes, ops.CONCATENATE, form)


def _concatenate(arrays: object, axis: int = 0) -> Operand:
    if axis != 0:
        raise UsageError(f"np.concatenate of variables has only axis=0, got {axis!r}")
    parts = [
        part
        for part in listed(arrays, "np.concatenate", "its argument")
        if isinstance(part, Handle) or not is_collection(part) or len(part)
    ]
    return combine(_end_to_end, [as_a_vector(part, "np.concatenate") for part in parts])


def _clip(
    a: object, a_min: object = None, a_max: object = None, *, min: object = None, max: object = None
) -> Operand:
    low = a_min if min is None else min
    high = a_max if max is None else max
    if low is not None:
        a = elementwise(ops.MAXIMUM, a, low)
    return operand(a) if high is None else elementwise(ops.MINIMUM, a, high)


def rounded(a: object, decimals: int | None = None) -> Operand:
    return elementwise(ops.ROUND, a, *([] if decimals is None else [decimals]))


def numpy_rounded(a: object, decimals: int | None = None) -> Operand:
    """NumPy scales first, so its ties are those of decimals, and Python's those of floats."""
    if type(decimals := plain(decimals)) is not int or not 0 < decimals <= 15:
        return rounded(a, decimals)
    scaled = elementwise(ops.MULTIPLY, a, 10.0**decimals)
    return elementwise(ops.DIVIDE, elementwise(ops.for_ufunc(np.rint)[0], scaled), 10.0**decimals)


def _select(condlist: object, choicelist: object, default: object = 0) -> Operand:
    events = listed(condlist, "np.select", "condlist")
    choices = listed(choicelist, "np.select", "choicelist")
    if len(events) != len(choices):
        raise ParameterError(f"np.select: got {len(events)} events and {len(choices)} choices")
    cases = reversed(list(zip(events, choices, strict=True)))
    return reduce(lambda rest, case: elementwise(ops.WHERE, *case, rest), cases, operand(default))


def _numbers(values: object, name: str) -> np.ndarray:
    return REAL.column(from_values(listed(values, "np.interp", name)), "np.interp", name)


def _interp(x: object, xp: object, fp: Value, left: object = None, right: object = None) -> Operand:
    knots = _numbers(xp, "xp")
    if not len(knots) or np.any(np.diff(knots) < 0):
        raise ParameterError("np.interp: xp must be in increasing order")
    if len(fp) != len(knots):
        raise ParameterError(f"np.interp: xp has {len(knots)} values, and fp {len(fp)}")
    if isinstance(fp, Handle) or holds_variable(fp):
        place = elementwise(ops.INTERP, x, detail=(knots, np.arange(len(knots), dtype=float)))
        heights = as_a_vector(fp, "np.interp")
        _, in_step = build.aligned([vector(xp, "xp").node, heights.node], "np.interp")
        result = _at_place(Operand(build.relabelled(in_step, None), heights.evidence), place)
    else:
        fp = in_order(fp, names, "np.interp") if (names := labels(xp)) and labels(fp) else fp
        result = elementwise(ops.INTERP, x, detail=(knots, _numbers(fp, "fp")))
    for outside, knot, value in ((ops.LESS, knots[0], left), (ops.GREATER, knots[-1], right)):
        if value is not None:
            result = elementwise(ops.WHERE, elementwise(outside, x, knot), value, result)
    return result


_OTHERS: dict[str, Callable[..., Operand]] = {
    "stack": _stack,
    "concatenate": _concatenate,
    "where": lambda condition, x, y: elementwise(ops.WHERE, condition, x, y),
    "clip": _clip,
    "round": numpy_rounded,
    "select": _select,
    "interp": _interp,
    "dot": matrix_product,
}


def _called(
    name: str,
    function: Callable[..., Operand],
    options: Mapping[str, object],
    args: Sequence[object] = (),
) -> Operand:
    try:
        inspect.signature(function).bind(*args, **options)
    except TypeError as error:
        raise UsageError(f"np.{name} of a variable: {error}") from None
    return function(*args, **options)


def numpy_function(
    function: Callable[..., object], args: Sequence[object], kwargs: Mapping[str, object]
) -> Operand:
    name = function.__name__
    if name in _OTHERS:
        return _called(name, _OTHERS[name], kwargs, args)
    if name not in _ALONG and name not in _METHODS:
        raise _needs_an_array(f"{function.__module__}.{name}".removeprefix("numpy."))
    return _along(name, dict(inspect.signature(function).bind(*args, **kwargs).arguments))
