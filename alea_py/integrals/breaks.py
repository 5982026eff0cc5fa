"""Where an integrand may jump, bend or peak. Each place is where some node, a *switch*, is 0."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from alea_py.errors import NotExactError
from alea_py.graph.build import Expression, elementwise, node_of
from alea_py.graph.law_functions import LawFunction
from alea_py.graph.likelihood import Likelihood
from alea_py.graph.nodes import Const, Input, Node, Op
from alea_py.graph.walks import walk
from alea_py.integrals.ranges import reach_of
from alea_py.integrals.shapes import curve_of, difference, may_have_density, ufunc_of
from alea_py.integrals.solving import whole_numbers
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.law import LawFamily
from alea_py.laws.mixture import MixtureFamily, MixtureLaw
from alea_py.laws.parametric import ParametricFamily
from alea_py.laws.truncation import TruncatedFamily
from alea_py.values import operations as ops
from alea_py.values.columns import is_numeric

_SMOOTH = (ops.ADD, ops.SUBTRACT, ops.MULTIPLY, ops.NEGATIVE, ops.POSITIVE, ops.WHERE, ops.EVENT)
_SMOOTH_UFUNCS = ("logaddexp", "erfc", "erfinv", "log_ndtr", "log_expit", "arccosh")
_LEVELLING = ("exp", "exp2", "expm1", "tanh", "arctan", "expit", "ndtr", "erf")
_STEEP = 5000  # the width of the range of its argument
_MOST_DATA = 16


def _finite(points: Iterable[object]) -> list[Node]:
    return [node_of(p) for p in points if isinstance(p, Expression) or math.isfinite(p)]  # type: ignore[arg-type]


def corners(family: LawFamily, parameters: Sequence[Node]) -> list[Node]:
    """The ends of a law's support, and the kinks in its density."""
    if isinstance(family, ParametricFamily) and family.continuous:
        law = family.kind(*map(Expression, parameters))
        assert isinstance(law, ContinuousLaw)
        return _finite([*law.support(), *law.kinks()])
    if isinstance(family, ContinuousLaw):
        return _finite(map(float, [*family.support(), *family.kinks()]))
    if isinstance(family, TruncatedFamily):
        return [*parameters[:2], *corners(family.base, parameters[2:])]
    return [point for part in _parts(family, parameters) for point in corners(*part)]


def _parts(family: LawFamily, parameters: Sequence[Node]) -> list[tuple[LawFamily, list[Node]]]:
    if isinstance(family, MixtureLaw):
        return [(law, []) for law in family.components.values()]
    if isinstance(family, MixtureFamily):
        rest = iter(parameters)
        return [(part, list(islice(rest, count))) for part, count in family.parts][1:]
    if family.has_density:
        raise NotExactError(f"the shape of {family.name} is not known")
    return []


def centres(family: LawFamily, parameters: Sequence[Node]) -> list[Node]:
    """Points in the bulk of a law, however narrow it is."""
    if isinstance(family, ContinuousLaw):
        return [Const(float(np.squeeze(family.quantile(np.array([0.5])))))]
    if isinstance(family, TruncatedFamily):
        return centres(family.base, parameters[2:])
    if not isinstance(family, ParametricFamily) or not family.continuous:
        return [point for part in _parts(family, parameters) for point in centres(*part)]
    if "loc" in family.rules:
        return [parameters[list(family.rules).index("loc")]]
    with suppress(TypeError, ValueError, NotExactError):
        mean = family.kind(*map(Expression, parameters)).mean_and_variance()[0]
        if isinstance(mean, Expression):
            return [mean.node]
    return [parameters[-1]]  # its scale


def _of_likelihood(detail: Likelihood, value: Node, parameters: Sequence[Node]) -> Iterator[Node]:
    family, data = detail.family, detail.data
    if not family.has_density:
        return
    ends, middles = corners(family, parameters), centres(family, parameters)
    if data is None:
        yield from (difference(value, point) for point in [*ends, *middles])
        return
    if not is_numeric(data):
        raise NotExactError("the data are not all numbers")
    if not isinstance(family, ParametricFamily | TruncatedFamily):
        # A narrow component could hide a peak at each value.
        if len(values := np.unique(data)) > _MOST_DATA:
            raise NotExactError("a mixture with so many data may have too many peaks")
        yield from (difference(point, x) for point in [*ends, *middles] for x in values.tolist())
        return
    yield from (difference(end, x) for end in ends for x in {float(data.min()), float(data.max())})
    yield from (difference(middle, float(data.mean())) for middle in middles)


def _at_whole_numbers(node: Node, offset: float = 0.0) -> list[Node]:
    low, high = map(float, reach_of(node))
    return [difference(node, k + offset) for k in whole_numbers(low - offset, high - offset)]


def _is_steep(curve: Node, x: Node) -> bool:
    """Whether a curve that levels off could do all its changing between two points of a rule."""
    order = walk([x], lambda node: node.random)
    if (curve.inputs[0] is x and len(curve.inputs) > 1) or any(isinstance(n, Input) for n in order):
        return False
    low, high = reach_of(x)
    if high - low < _STEEP:
        return False
    reads = Counter(parent for node in order if not node.random for parent in set(node.inputs))
    if any(count > 1 and may_have_density(node) for node, count in reads.items()):
        raise NotExactError("a steep function in it may have a narrow peak that cannot be located")
    return True


def has_waves(roots: Iterable[Node]) -> bool:
    curves = (curve_of(node) for node in walk(roots))
    return any(found and found[0].period for found in curves)


def _of_operation(node: Op) -> Iterable[Node]:
    operation, ufunc = node.operation, ufunc_of(node)
    a, b = node.inputs[0], node.inputs[-1]
    name = ufunc.__name__ if ufunc else ""
    if found := curve_of(node):
        curve, x = found
        if name == "tan":
            return _at_whole_numbers(elementwise(ops.DIVIDE, x, Const(math.pi)), 0.5)
        points = {*filter(math.isfinite, curve.domain), *[0.0] * curve.turns_at_zero}
        if (name in _LEVELLING or operation is ops.POWER) and _is_steep(node, x):
            points.add(0.0)
        return [difference(x, point) for point in points]
    if operation.holds_when or operation in (ops.MAXIMUM, ops.MINIMUM):
        return [difference(a, b)]
    if operation in _SMOOTH or operation.connective or name in _SMOOTH_UFUNCS:
        return []
    if operation is ops.DIVIDE:
        return [b]
    if operation is ops.POWER or name == "sign":
        return [a]
    if name in ("hypot", "arctan2", "copysign"):
        return [a, b]
    if name in ("floor", "ceil", "trunc"):
        return _at_whole_numbers(a)
    if name == "rint" or (operation is ops.ROUND and len(node.inputs) == 1):
        return _at_whole_numbers(a, 0.5)
    if operation in (ops.FLOOR_DIVIDE, ops.REMAINDER):
        return _at_whole_numbers(elementwise(ops.DIVIDE, a, b))
    if operation is ops.INTERP and isinstance(node.detail, tuple):
        return [difference(a, knot) for knot in node.detail[0].tolist()]
    if isinstance(node.detail, Likelihood):
        return _of_likelihood(node.detail, a, node.inputs[1:])
    if isinstance(node.detail, LawFunction):
        family, parameters = node.detail.family, node.inputs[1:]
        if node.detail.name == "quantile" and family.continuous:
            return [a, difference(a, 1)]
        if family.continuous:
            marks = [*corners(family, parameters), *centres(family, parameters)]
            return [difference(a, mark) for mark in marks]
        if isinstance(a, Input):
            return []
    if switches_of := getattr(node.detail, "switches", None):
        return list(switches_of(node.inputs))
    # A rule that has converged may still have stepped over a narrow peak.
    what = "a function of yours" if node.python else operation.name
    raise NotExactError(f"nothing is known of the shape of {what}")


def switches(roots: Iterable[Node], moving: set[Node]) -> list[Node]:
    """Those of the operations under the roots that are `moving`."""
    order = walk(roots, lambda node: node.random)
    operations = [node for node in order if isinstance(node, Op) and node in moving]
    return [switch for node in operations for switch in _of_operation(node)]
