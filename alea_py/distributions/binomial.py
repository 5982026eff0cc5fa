"""The binomial law.

From n·min(p, 1 - p) = 10 up, draws use BTRS (Hörmann, 1993, doi:10.1080/00949659308811496), in
the paper's symbols. Its hat is not valid below that, where the cdf is inverted instead.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import int64

from alea_py.arrays import Array, Floats, Numbers
from alea_py.core.driver import UNSURE, Sampler
from alea_py.core.hat import QUICK_TERMS, Hat, is_squeezed, log_height, propose
from alea_py.core.inversion import inversion
from alea_py.core.jit import kernel, scalar
from alea_py.core.lanes import Recipe
from alea_py.core.maths import exp, factorial_gap, floor, log, log1p, unit
from alea_py.core.philox import Word
from alea_py.laws.counting import CountLaw
from alea_py.laws.moments import rising
from alea_py.laws.numbers import Number
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import COUNT, PROBABILITY
from alea_py.laws.special import beta_tail, log_binomial
from alea_py.variable.family import Family, Parameter, family, parameter

BTRS_FROM = 10.0
_WIDE_FROM = 150.0  # where a series nearly always settles the test


class Constants(NamedTuple):
    """Those of the rarer outcome's count, which is n less the draw if `flip`."""

    hat: Hat
    m: float  # the mode
    rest: float  # n - m
    r: float  # p / (1 - p)
    n: int
    flip: bool
    large: bool  # BTRS is valid


@scalar
def btrs_setup(n: int, p: float) -> Constants:
    flip = p > 0.5
    p = 1.0 - p if flip else p
    mean = n * p
    s = math.sqrt(max(mean * (1.0 - p), 4.0))  # the floor only keeps inverted draws' lanes finite
    b = 1.15 + 2.53 * s
    a = -0.0873 + 0.0248 * b + 0.01 * p
    m = floor(mean + p)
    hat = Hat(a, b, mean - m + 0.5, 0.92 - 4.2 / b, (2.83 + 5.1 / b) * s)
    return Constants(hat, m, float(n - int64(m)), p / (1.0 - p), n, flip, mean >= BTRS_FROM)


@scalar
def log_pmf_ratio(d: float, m: float, rest: float, r: float) -> float:
    """H = ln(pmf(m + d) / pmf(m))."""
    growth = d * log(r * (rest - d + 1.0) / (m + d + 1.0))
    return growth - factorial_gap(m, d) - factorial_gap(rest, -d)


@scalar
def _side(count: float, d: float) -> tuple[float, float]:
    """ln((count + d)! / count!) - d ln(count + 1), and its error at most, for |d| <= count / 2."""
    step = 1.0 / (count + 1.0)
    x, size = d * step, count + d + 0.5
    square = x * x
    series = x - square * (1 / 2 - x * (1 / 3 - x * (1 / 4)))  # of ln(1 + x)
    return size * series - d, abs(x) * (0.4 * size * square * square + step * (1 / 6))


@scalar
def rough_log_pmf_ratio(d: float, m: float, rest: float, r: float) -> tuple[float, float]:
    """H, and a bound on its error, for |d| <= m / 2."""
    (ahead, first_error), (behind, second_error) = _side(m, d), _side(rest, -d)
    slope = log(r * (rest + 1.0) / (m + 1.0))
    return d * slope - ahead - behind, first_error + second_error + 1e-14 * (1.0 + abs(d))


@scalar
def value_at(d: float, c: Constants) -> int64:
    # The proposal is an offset from the mode, so that a large n keeps its low bits.
    mode, sign = (c.n - int64(c.m), -1.0) if c.flip else (int64(c.m), 1.0)
    return mode + int64(sign * d if abs(d) < 2.0**61 else 0.0)


@scalar
def _squeeze(x: Word, y: Word, c: Constants, table: Array) -> tuple[int64, bool]:
    d, margin = propose(x, c.hat)
    return value_at(d, c), is_squeezed(y, margin, c.hat) & c.large


@scalar
def _test(x: Word, y: Word, c: Constants, table: Array) -> tuple[int64, bool]:
    d, margin = propose(x, c.hat)
    under = log_height(y, margin, c.hat) <= log_pmf_ratio(d, c.m, c.rest, c.r)
    return value_at(d, c), under & (d >= -c.m) & (d <= c.rest) & c.large


@scalar
def _quick_test(x: Word, y: Word, c: Constants, table: Array) -> tuple[int64, int]:
    d, margin = propose(x, c.hat)
    reach = floor(min(0.4 * c.m, 3.0 * c.hat.b))  # at most about 8 deviations
    near = min(max(d, -reach), reach)  # further out, H is lower still
    ratio, error = rough_log_pmf_ratio(near, c.m, c.rest, c.r)
    height = log_height(y, margin, c.hat)
    is_under = (height < ratio - error) & (near == d)
    return value_at(d, c), 1 if is_under else 0 if height > ratio + error else UNSURE


@scalar
def _next_mass(mass: float, k: int, n: int, r: float) -> float:
    return mass * (r * (n - k) / (k + 1))


@scalar
def _invert(x: Word, y: Word, c: Constants, table: Array) -> tuple[int64, bool]:
    if c.large:
        return int64(0), False
    u = unit(x)
    mass = math.exp(-float(c.n) * log1p(c.r))
    k = 0
    while u > mass > 0.0:
        u -= mass
        mass = _next_mass(mass, k, c.n, c.r)
        k += 1
    return int64(c.n - k if c.flip else k), mass > 0.0


@scalar
def _quick_invert(x: Word, y: Word, c: Constants, table: Array) -> tuple[int64, int]:
    left, mass = unit(x), exp(max(-float(c.n) * log1p(c.r), -99.0))
    k = 0
    for j in range(QUICK_TERMS):
        left -= mass
        k += left > 0.0
        mass *= c.r * (float(c.n) - j) * (1 / (j + 1))
    return int64(c.n - k if c.flip else k), 0 if c.large else UNSURE if k == QUICK_TERMS else 1


@kernel
def _small_weights(n: int, p: float) -> Floats:
    """Relative masses of the rarer outcome's count. From 64 up they are below 2**-90."""
    weights = np.empty(min(n, 63) + 1)
    r = min(p, 1.0 - p) / max(p, 1.0 - p)
    mass = 1.0
    for k in range(weights.size):
        weights[weights.size - 1 - k if p > 0.5 else k] = mass
        mass = _next_mass(mass, k, n, r)
    return weights


_BTRS = Sampler("btrs", np.int64, 128, btrs_setup, (_squeeze, _test))
_WIDE = Sampler("wide_btrs", np.int64, 128, btrs_setup, (_squeeze, _test), shortcut=_quick_test)
_LOW = Sampler(
    "low_binomial", np.int64, 128, btrs_setup, (_squeeze, _invert), shortcut=_quick_invert
)
_EITHER = Sampler(
    "binomial", np.int64, 128, btrs_setup, (_squeeze, _test, _invert), shortcut=_quick_invert
)


class BinomialLaw(Parametric, CountLaw):
    tables_pay = True
    _guided: Recipe | None = None

    def recipe(self, few: bool = False) -> Recipe:
        n, p = self.parameters
        if type(n) is not int or type(p) is not float:
            return Recipe(_LOW if type(n) is int and n < 2 * BTRS_FROM else _EITHER, (n, p))
        if (rarer := n * min(p, 1 - p)) >= BTRS_FROM:
            return Recipe(_WIDE if rarer >= _WIDE_FROM else _BTRS, (n, p))
        if (recipe := self._guided) is None:
            recipe = inversion(max(0, n - 63) if p > 0.5 else 0, _small_weights(n, p), few)
            self._guided = None if few else recipe
        return recipe

    def support(self) -> tuple[float, float]:
        return self.n * (self.p == 1), self.n * (self.p > 0)

    def mode(self) -> int:
        top, bottom = self.p.as_integer_ratio()
        return int((self.n + 1) * top // bottom)

    def few_values(self, *parameters: object) -> range | None:
        n = parameters[0] if parameters else self.n
        return range(n + 1) if isinstance(n, int) else None

    def ratio(self, k: Array) -> Array:
        n = self.n if isinstance(self.n, np.ndarray) else int(self.n)
        return np.asarray((n - k) * self.p / ((k + 1) * (1 - self.p)))

    def factorial_moment(self, k: int) -> Number:
        return rising(self.n, k, -1) * self.p**k

    def with_spread_of(self, variance: float) -> tuple[Numbers, ...]:
        least = variance / np.maximum(self.n, 1)
        return self.n, np.minimum(np.maximum(self.p, least), 1 - least)

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        return self.n * self.p, self.n * self.p * (1 - self.p)

    def log_mass(self, k: Array) -> Floats:
        return log_binomial(k, self.n - k, self.p, 1 - self.p)

    def log_likelihood(self, data: Array) -> Numbers:
        successes, failures = float(data.sum()), self.n * len(data) - float(data.sum())
        has_one_n = type(self.n) is int and self.n <= 2**50
        if not has_one_n or min(successes, failures) <= 0 or data.max() > self.n:
            return super().log_likelihood(data)
        best = successes / (successes + failures)
        of_successes = successes * (np.log(self.p) - np.log(best))
        of_failures = (self.n - data).sum() * (np.log1p(-self.p) - np.log1p(-best))
        at_best = type(self)(self.n, best).log_density(data).sum()
        return np.asarray(of_successes + of_failures + at_best)

    def lower_tail(self, k: Array) -> Floats:
        return beta_tail(k + 1, self.n - k, self.p, upper=True)

    def upper_tail(self, k: Array) -> Floats:
        return beta_tail(k + 1, self.n - k, self.p, upper=False)


@family(BinomialLaw)
class Binomial(Family[int]):
    """The successes in n trials: P(k) = C(n, k) p**k (1 - p)**(n - k), for n up to 2**62.

    >>> Binomial(1000, 0.4).variance()
    240.0
    """

    n: Parameter = parameter(COUNT)
    p: Parameter = parameter(PROBABILITY)
