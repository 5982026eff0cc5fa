"""The multinomial law. A binomial draw parts each count between two halves of its categories."""

import itertools
import math
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property

import numpy as np
import scipy

from alea_py.arrays import Array, Floats, Ints
from alea_py.core.batches import BatchStream
from alea_py.distributions.binomial import BinomialLaw
from alea_py.errors import ParameterError
from alea_py.graph.evidence import Operand
from alea_py.laws.law import Draws, Masses, sum_down
from alea_py.laws.numbers import as_fraction
from alea_py.laws.rules import COUNT, PROBABILITY
from alea_py.laws.special import log_poisson
from alea_py.laws.vector import (
    SUM_TOLERANCE,
    SharesFamily,
    VectorLaw,
    as_grid,
    as_vector,
    covariance_of_shares,
)
from alea_py.values.columns import Argument, Vector, objects
from alea_py.variable.family import Family, Parameter, family
from alea_py.variable.parameters import shares_source


class MultinomialFamily(SharesFamily):
    rules = {"n": COUNT, "p": PROBABILITY}

    def denominator(self) -> int:
        return 1

    def element_data(self, values: Array) -> Array:
        return COUNT.column(values, "observe", "each count")

    def law(self, *parameters: Argument) -> "MultinomialLaw":
        return MultinomialLaw(self, parameters)


class MultinomialLaw(VectorLaw):
    def __init__(self, family: MultinomialFamily, parameters: tuple[Argument, ...]) -> None:
        super().__init__(family, parameters)
        self.n: Ints = np.asarray(COUNT.checked(parameters[0], "Multinomial", "n"))
        p = family.checked_shares(parameters[1])
        total = sum_down(p)
        if (gap := np.abs(total - 1)).max() > SUM_TOLERANCE:
            raise ParameterError(f"Multinomial: p must add up to 1, got {total[gap.argmax()]}")
        self.p: Floats = p / total

    @cached_property
    def _left_shares(self) -> list[Floats]:
        """For each level of pairs, from the top: the share of a pair that its first half has."""
        levels, chances = [], self.p
        while (count := len(chances)) > 1:
            left, right = chances[: count - 1 : 2], chances[1::2]
            both = left + right
            levels.append(left / np.where(both > 0, both, 1))
            chances = np.concatenate([both, chances[2 * len(both) :]])
        return levels[::-1]

    def _parted(self, rows: int, binomial: Callable[[int, BinomialLaw], Array]) -> Vector:
        counts: Array = self.n.reshape(1, -1)
        for level, shares in enumerate(self._left_shares):
            pairs = len(shares)
            left = binomial(level, BinomialLaw(counts[:pairs], shares))
            finer = np.empty((len(counts) + pairs, rows), np.int64)
            finer[: 2 * pairs : 2] = left
            np.subtract(counts[:pairs], left, out=finer[1 : 2 * pairs : 2])
            finer[2 * pairs :] = counts[pairs:]
            counts = finer
        return as_vector(counts if self._left_shares else np.full((1, rows), counts))

    def draw(self, draws: Draws) -> Vector:
        draws.lanes.check_room(len(self.p) * draws.lanes.size)

        def binomial(level: int, law: BinomialLaw) -> Array:
            lanes = draws.inner(level).lanes
            return BatchStream(lanes, 0, len(self._left_shares[level]))(law.recipe())

        return self._parted(draws.lanes.size, binomial)

    def from_uniforms(self, u: Floats) -> Vector:
        starts = [0, *itertools.accumulate(map(len, self._left_shares))]
        return self._parted(
            u.shape[1], lambda level, law: law.quantile(u[starts[level] : starts[level + 1]])
        )

    def marginals(self) -> BinomialLaw:
        return BinomialLaw(int(self.n), self.p)

    def marginal(self, place: int) -> BinomialLaw:
        law = BinomialLaw(int(self.n), self.p[place].item())
        law.originals = int(self.n), self._fractions[place]
        return law

    @cached_property
    def _fractions(self) -> list[Fraction]:
        given = list(map(as_fraction, np.ravel(as_grid(self.parameters[1])).tolist()))  # type: ignore[call-overload]
        total = sum(given)
        return [chance / total for chance in given]

    def covariance(self, a: Floats, b: Floats) -> float:
        return int(self.n) * covariance_of_shares(self.p.ravel(), a, b)

    def log_joint(self, x: Array) -> Floats:
        """As independent Poisson counts given their sum, so that nothing large cancels."""
        n = self.n.astype(float)
        logs = sum_down(log_poisson(x, n * self.p)) - log_poisson(n, n)
        is_possible = ((x >= 0) & (x % 1 == 0)).all(0) & (x.sum(0) == self.n)
        return np.where(is_possible, logs, -np.inf)

    def masses(self, depth: float, dtype: type, limit: int) -> Masses:
        n, size = self.n.item(), len(self.p)
        count = float(scipy.special.comb(n + size - 1, size - 1))
        if count * size > limit / 8:
            self.too_wide(count, limit // size // 8)
        # Each outcome is a way to put size - 1 bars among n stars.
        bars = np.array(list(itertools.combinations(range(n + size - 1), size - 1)), np.int64)
        counts = np.diff(bars, prepend=-1, append=n + size - 1).T - 1
        counts = counts[:, ~counts[self.p.ravel() == 0].any(0)]
        if dtype is object:
            return Masses(as_vector(counts), objects(list(map(self.fraction_at, counts.T))))
        with np.errstate(all="ignore"):
            logs = self.log_joint(counts)
        return Masses(as_vector(counts), np.exp(logs.astype(dtype)))

    def fraction_at(self, x: Array) -> Fraction:
        if x.sum() != self.n:
            return Fraction(0)
        terms = zip(self._fractions, x.tolist(), strict=True)
        chance = math.prod(p**k / math.factorial(k) for p, k in terms)
        return Fraction(math.factorial(self.n.item()) * chance)


@family()
class Multinomial(Family[tuple[int, ...]]):
    """How many of `n` trials fall in each category, whose probabilities `p` add up to 1.

    >>> Multinomial(4, [0.5, 0.25, 0.25]).pmf((2, 1, 1))
    0.1875
    """

    n: Parameter
    p: Parameter

    def _build(self) -> Operand:
        return shares_source(MultinomialFamily, {"n": self.n, "p": self.p})
