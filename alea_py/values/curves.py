"""The functions of one number that can be undone, piece by piece.

They go by their ufuncs' names, as importing scipy.special would double the time to start.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy

Span: TypeAlias = tuple[float, float]
ALL: Span = (-math.inf, math.inf)
_UP: Span = (0.0, math.inf)
_UNIT: Span = (-1.0, 1.0)


class Curve(NamedTuple):
    """It is monotone on its domain, or if it is `even`, on each side of 0."""

    # From y: the x that gives it, on the positive side, and dx/dy up to its sign.
    inverse: Callable[[Any], tuple[Any, Any]]
    domain: Span = ALL
    image: Span = ALL
    even: bool = False
    turns_at_zero: bool = False  # it has a kink, a pole, a peak or its steepest part there
    period: float = 0.0  # it repeats, and `inverse` gives one x of each half or whole period


def _logarithm(base: float) -> Curve:
    return Curve(lambda y: (base**y, math.log(base) * base**y), _UP)


def exponential(base: float) -> Curve:
    return Curve(lambda y: (np.log(y) / math.log(base), 1 / (y * math.log(base))), image=_UP)


def _signed_root(y: Any, p: float) -> Any:
    return np.copysign(np.abs(y) ** (1 / p), y)


def power(p: float) -> Curve:
    def slope(y: Any) -> Any:
        return np.abs(y) ** (1 / p - 1) / p

    if p % 2 == 1:
        return Curve(lambda y: (_signed_root(y, p), slope(y)), turns_at_zero=True)
    is_even = p % 2 == 0
    return Curve(lambda y: (y ** (1 / p), slope(y)), ALL if is_even else _UP, _UP, is_even, True)


def _normal_density(z: Any) -> Any:
    return np.exp(-z * z / 2) / math.sqrt(math.tau)


def _of_ndtr(y: Any) -> tuple[Any, Any]:
    z = scipy.special.ndtri(y)
    return z, 1 / _normal_density(z)


def _of_erf(y: Any) -> tuple[Any, Any]:
    x = scipy.special.erfinv(y)
    return x, math.sqrt(math.pi) / 2 * np.exp(x * x)


def _of_logit(y: Any) -> tuple[Any, Any]:
    return scipy.special.expit(y), scipy.special.expit(y) * scipy.special.expit(-y)


def _over_circle(y: Any) -> Any:
    return 1 / np.sqrt((1 - y) * (1 + y))


_QUARTER: Span = (-math.pi / 2, math.pi / 2)
CURVES = {
    "exp": exponential(math.e),
    "exp2": exponential(2),
    "expm1": Curve(lambda y: (np.log1p(y), 1 / (1 + y)), image=(-1, math.inf)),
    "log": Curve(lambda y: (np.exp(y), np.exp(y)), _UP),
    "log2": _logarithm(2),
    "log10": _logarithm(10),
    "log1p": Curve(lambda y: (np.expm1(y), np.exp(y)), (-1, math.inf)),
    "sqrt": Curve(lambda y: (y * y, 2 * y), _UP, _UP),
    "cbrt": Curve(lambda y: (y * y * y, 3 * y * y), turns_at_zero=True),
    "square": power(2),
    "absolute": Curve(lambda y: (y, 1), image=_UP, even=True, turns_at_zero=True),
    "fabs": Curve(lambda y: (y, 1), image=_UP, even=True, turns_at_zero=True),
    "sin": Curve(lambda y: (np.arcsin(y), _over_circle(y)), image=_UNIT, period=math.tau),
    "cos": Curve(lambda y: (np.arccos(y), _over_circle(y)), ALL, _UNIT, True, period=math.tau),
    "tan": Curve(lambda y: (np.arctan(y), 1 / (1 + y * y)), period=math.pi),
    "arcsin": Curve(lambda y: (np.sin(y), np.cos(y)), _UNIT, _QUARTER),
    "arccos": Curve(lambda y: (np.cos(y), np.sin(y)), _UNIT, (0, math.pi)),
    "arctan": Curve(lambda y: (np.tan(y), np.cos(y) ** -2), ALL, _QUARTER, turns_at_zero=True),
    "sinh": Curve(lambda y: (np.arcsinh(y), 1 / np.sqrt(1 + y * y))),
    "cosh": Curve(
        lambda y: (np.arccosh(y), 1 / np.sqrt((y - 1) * (y + 1))), ALL, (1, math.inf), True, True
    ),
    "tanh": Curve(lambda y: (np.arctanh(y), _over_circle(y) ** 2), ALL, _UNIT, False, True),
    "arcsinh": Curve(lambda y: (np.sinh(y), np.cosh(y))),
    "arctanh": Curve(lambda y: (np.tanh(y), np.cosh(y) ** -2), _UNIT),
    "expit": Curve(lambda y: (scipy.special.logit(y), 1 / (y * (1 - y))), ALL, (0, 1), False, True),
    "logit": Curve(_of_logit, (0, 1)),
    "ndtr": Curve(_of_ndtr, ALL, (0, 1), turns_at_zero=True),
    "ndtri": Curve(lambda y: (scipy.special.ndtr(y), _normal_density(y)), (0, 1)),
    "erf": Curve(_of_erf, ALL, _UNIT, turns_at_zero=True),
}
