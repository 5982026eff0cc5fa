"""Special functions that keep their accuracy for large parameters."""

import math
from collections.abc import Callable
from decimal import Decimal, getcontext
from functools import lru_cache

import numpy as np
import scipy

from alea_py.arrays import Floats, Numbers
from alea_py.core.maths import HALF_LOG_TAU, stirling_series

_NEARLY_NORMAL = 1e13  # from about 1e16, SciPy's beta functions crawl or give NaN
_STIRLING = ((1, 12), (-1, 360), (1, 1260), (-1, 1680), (1, 1188), (-691, 360360), (1, 156))
_SHIFT = 40
_stirling_series: Callable[..., Numbers] = stirling_series  # it serves arrays too


def stirling_error(n: Numbers) -> Floats:
    """ln n! - (n + ½) ln n + n - ½ ln 2π."""
    direct = scipy.special.gammaln(n + 1) - (n + 0.5) * np.log(n) + n - HALF_LOG_TAU
    return np.where(n > 10, _stirling_series(np.maximum(n, 10.0)), direct)


def _deviance(x: Numbers, mean: Numbers) -> Floats:
    """x ln(x / mean) + mean - x, by a series where that cancels."""
    v = (x - mean) / (x + mean)
    series = v * v * v * np.polyval(1 / np.arange(19, 2, -2), v * v)
    ratio = np.where(np.isfinite(x / mean), np.log(x / mean), np.log(x) - np.log(mean))
    return np.where(np.abs(v) < 0.1, (x - mean) * v + 2 * x * series, x * ratio + mean - x)


def log_poisson(k: Numbers, rate: Numbers) -> Floats:
    """The Poisson log pmf at any real k >= 0, in the saddle-point form of Loader (2000)."""
    k, rate = np.asarray(k, float), np.asarray(rate, float)
    inner = -stirling_error(k) - _deviance(k, rate) - 0.5 * np.log(k) - HALF_LOG_TAU
    return np.where(k == 0, -rate, inner)


def log_binomial(k: Numbers, rest: Numbers, p: Numbers, q: Numbers) -> Floats:
    """The log chance of k successes and `rest` failures, where q = 1 - p."""
    k, rest = np.asarray(k, float), np.asarray(rest, float)
    n = k + rest
    inner = log_poisson(k, n * p) + log_poisson(rest, n * q) - log_poisson(n, n)
    log_p, log_q = (np.where(a < 0.5, np.log(a), np.log1p(-b)) for a, b in ((p, q), (q, p)))
    edge = np.where(k == 0, n * log_q, n * log_p)
    return np.where(n == 0, 0.0, np.where((k == 0) | (rest == 0), edge, inner))


def beta_tail(a: Numbers, b: Numbers, x: Numbers, upper: bool) -> Floats:
    """The regularised incomplete beta function, or its complement."""
    library = scipy.special.betaincc if upper else scipy.special.betainc
    if not (huge := np.minimum(a, b) > _NEARLY_NORMAL).any():
        return np.asarray(library(a, b, x), np.float64)
    # Temme's expansion, whose next term is of the order of 1 / min(a, b).
    a, b = np.asarray(a, float), np.asarray(b, float)
    root = np.sqrt(2 * (_deviance(a, (a + b) * x) + _deviance(b, (a + b) * (1 - x))))
    skew = (b - a) / np.sqrt(a + b) / (3 * np.sqrt(a) * np.sqrt(b))
    z = np.sign(x * b - (1 - x) * a) * root + skew
    nearly_normal = scipy.special.ndtr(-z if upper else z)
    return np.where(huge, nearly_normal, library(np.where(huge, 1, a), b, x))


def lower_gamma(a: Numbers, x: Numbers) -> Floats:
    """The regularised lower incomplete gamma function."""
    # Past a = 1e5, SciPy's gammainc cuts its series short in the lower tail. Beta(a, N)·N tends to
    # the same law, and betainc is right there.
    a, x = np.broadcast_arrays(np.asarray(a, float), x)
    result = np.array(scipy.special.gammainc(a, x))
    far = (a > 1e5) & (x < a - 4 * np.sqrt(a)) & (a < 1e30)
    result[far] = beta_tail(a[far], 2.0**200, x[far] / 2.0**200, upper=False)
    return result


def lower_gamma_inverse(a: Numbers, q: Numbers) -> Floats:
    a, q = np.broadcast_arrays(np.asarray(a, float), q)
    result = np.array(scipy.special.gammaincinv(a, q))
    far = (a > 1e5) & (q < 1e-4) & (a <= _NEARLY_NORMAL)
    result[far] = scipy.special.betaincinv(a[far], 2.0**200, q[far]) * 2.0**200
    cube_root = 1 - 1 / (9 * a) + scipy.special.ndtri(q) / (3 * np.sqrt(a))  # Wilson and Hilferty
    return np.where(a > _NEARLY_NORMAL, a * np.maximum(cube_root, 0) ** 3, result)


def upper_gamma(a: Numbers, x: Numbers) -> Floats:
    below = x < a - 4 * np.sqrt(a)
    return np.where(below, 1 - lower_gamma(a, np.where(below, x, 0)), scipy.special.gammaincc(a, x))


@lru_cache(maxsize=64)
def _stirling_gamma(z: Decimal, digits: int) -> Decimal:
    """Γ(z) over a constant, in a context of so many digits. Logarithms of Decimals are slow."""
    series = sum(top / (bottom * z ** (2 * k + 1)) for k, (top, bottom) in enumerate(_STIRLING))
    return ((z - Decimal("0.5")) * z.ln() - z + series).exp()


def decimal_factorial(x: Decimal) -> Decimal:
    """Γ(1 + x) to 25 digits, with an error so smooth that it cancels in central moments."""
    start, digits = Decimal(_SHIFT + 1), getcontext().prec
    shifted = _stirling_gamma(start + x, digits) / _stirling_gamma(start, digits)
    return shifted * math.factorial(_SHIFT) / math.prod([x + j for j in range(1, _SHIFT + 1)])


def digamma_error(a: float) -> float:
    """ln a - ψ(a), which cancels for large a."""
    if a < 100:
        return math.log(a) - float(scipy.special.digamma(a))
    s = 1 / a / a
    return 0.5 / a + s * (1 / 12 - s * (1 / 120 - s / 252))
