"""The Bernoulli law. Sixteen bits decide a draw, and more are read only on a tie."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np
import scipy
from numpy import int64, uint64

from alea_py.arrays import Array, Floats, Numbers
from alea_py.core.driver import Sampler
from alea_py.core.jit import scalar
from alea_py.core.lanes import Recipe
from alea_py.core.likelihoods import bernoulli_logs, is_whole_grid
from alea_py.core.maths import unit
from alea_py.core.philox import Word
from alea_py.laws.counting import CountLaw
from alea_py.laws.law import Law, Masses
from alea_py.laws.moments import RawMoments, from_factorial_moments
from alea_py.laws.numbers import Convert, Number, as_fraction
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import PROBABILITY
from alea_py.variable.family import Family, Parameter, family, parameter

_MOST_TRIALS = 2**15  # whose table takes some tens of milliseconds


class _Threshold(NamedTuple):
    """p times 2**16."""

    whole: Word
    fraction: float


@scalar
def _setup(p: float) -> _Threshold:
    whole = np.int32(p * 65536.0)
    return _Threshold(uint64(whole), p * 65536.0 - whole)


@scalar
def _compare(word: Word, spare: Word, p: _Threshold, table: Array) -> tuple[int64, bool]:
    return int64(word < p.whole), word != p.whole


@scalar
def _break_tie(word: Word, more: Word, p: _Threshold, table: Array) -> tuple[int64, bool]:
    return int64(unit(more) < p.fraction), True


_SAMPLER = Sampler("bernoulli", np.int64, 16, _setup, (_compare, _break_tie))


class _SuccessesLaw(Law):
    """The number of successes in independent trials that each have a chance of their own."""

    def __init__(self, chances: Array) -> None:
        self.chances = chances

    def __repr__(self) -> str:
        return f"a sum of {len(self.chances)} trials"

    def support(self) -> tuple[int, int]:
        return int(np.sum(self.chances == 1)), int(np.sum(self.chances > 0))

    def moments(self, order: int, number: Convert) -> RawMoments:
        falling = [number(1), *[number(0)] * order]
        for p in map(number, self.chances.tolist()):
            for k in range(order, 0, -1):
                falling[k] += k * p * falling[k - 1]
        return from_factorial_moments(falling)

    @np.errstate(under="ignore")
    def masses(self, depth: float, dtype: type, limit: int) -> Masses:
        count = len(self.chances)
        if dtype is object and count**2 > limit:
            self.too_wide(count + 1, math.isqrt(limit))
        # The trials are laid out in a square, whose columns are all added up at once.
        side = math.isqrt(count) + 1
        trials: Array = np.zeros(side * side, dtype)
        trials[:count] = list(map(as_fraction, self.chances)) if dtype is object else self.chances
        columns: Array = np.zeros((side + 1, side), dtype)
        columns[0] = 1
        for p in trials.reshape(side, side):
            hits = columns[:-1] * p
            columns *= 1 - p
            columns[1:] += hits
        weights = reduce(np.convolve, columns.T)
        (values,) = np.nonzero(weights > (0 if dtype is object else np.exp(dtype(-depth))))
        low, high = self.support()
        return Masses(values, weights[values], len(values) <= high - low)


class BernoulliLaw(Parametric, CountLaw):
    is_binary = True

    def recipe(self, few: bool = False) -> Recipe:
        return Recipe(_SAMPLER, (self.p,))

    def support(self) -> tuple[float, float]:
        return 1 * (self.p == 1), 1 * (self.p > 0)

    def mode(self) -> int:
        return int(self.p > 0.5)

    def ratio(self, k: Array) -> Array:
        return np.full(k.shape, self.p / (1 - self.p))

    def few_values(self, *parameters: object) -> range:
        return range(2)

    def masses(self, depth: float, dtype: type, limit: int) -> Masses:
        p = as_fraction(self.originals[0]) if dtype is object else self.p
        if p in (0, 1):
            return Masses(np.array([int(p)]), np.ones(1, dtype))
        return Masses(np.arange(2), np.array([1 - p, p], dtype))

    def masses_by_draw(self) -> tuple[Array, Floats]:
        return np.arange(2), np.array([1 - self.p, self.p]).reshape(2, -1)

    def of_members(self, count: int) -> Law | None:
        return _SuccessesLaw(np.ravel(self.p)) if count <= _MOST_TRIALS else None

    def factorial_moment(self, k: int) -> Number:
        return self.p if k == 1 else 0

    def with_spread_of(self, variance: float) -> tuple[Numbers, ...]:
        return (np.minimum(np.maximum(self.p, variance), 1 - variance),)

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        return self.p, self.p * (1 - self.p)

    def log_mass(self, k: Array) -> Floats:
        return np.asarray(np.where(k == 1, np.log(self.p), np.log1p(-self.p)))

    def density(self, x: Floats) -> Floats:
        return np.where(x == 1, self.p, np.where(x == 0, 1 - self.p, 0.0))

    def log_likelihood(self, data: Array) -> Numbers:
        values = data.tolist()
        ones, zeros = values.count(1), values.count(0)
        total = ones * np.log(self.p) if ones else 0.0
        total = total + zeros * np.log1p(-self.p) if zeros else total
        return total if ones + zeros == len(values) else -np.inf

    def log_density_of_all(self, x: Array, shape: tuple[int, ...]) -> Floats:
        if not is_whole_grid(self.p, x) or not (x * x == x).all():
            return super().log_density_of_all(x, shape)
        return bernoulli_logs(x.flatten().astype(float), self.p)

    def from_scores(self, z: Floats) -> Array:
        return np.asarray(-z < scipy.special.ndtri(self.p), np.int64)

    def lower_tail(self, k: Array) -> Floats:
        return np.asarray(1 - self.p)

    def upper_tail(self, k: Array) -> Floats:
        return np.asarray(self.p)


@family(BernoulliLaw)
class Bernoulli(Family[int]):
    """1 with probability p, else 0. It is also an event.

    >>> Bernoulli(0.9).variance()
    0.09
    """

    p: Parameter = parameter(PROBABILITY)
