"""A mixture of Student's t laws on scores, which has a density, draws, and a move that keeps it.

Points are the columns of an array. Each is worked out alone, so no bit depends on its block.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Flags, Floats, Ints
from alea_py.core.batches import BatchStream
from alea_py.core.jit import kernel
from alea_py.core.lanes import Lanes
from alea_py.core.normal import normal
from alea_py.core.uniform import UNIT
from alea_py.laws.vector import sum_down

_STANDARD = normal(0.0, 1.0)
_MOST_FACTORS = 500  # uniforms, whose product then fits a float


@partial(kernel, fastmath={"reassoc", "contract"})
def _squared_distances(points: Floats, means: Floats, whiteners: Floats) -> Floats:
    dimensions, size = points.shape
    squares, offset = np.empty((len(means), size)), np.empty(dimensions)
    for i in range(size):
        for k in range(len(means)):
            total = 0.0
            for a in range(dimensions):
                offset[a] = points[a, i] - means[k, a]
            for a in range(dimensions):
                whitened = 0.0
                for b in range(a + 1):
                    whitened += whiteners[k, a, b] * offset[b]
                total += whitened * whitened
            squares[k, i] = total
    return squares


@partial(kernel, fastmath={"reassoc", "contract"})
def _blended(
    points: Floats, kept: Floats, noise: Floats, chosen: Ints, means: Floats, roots: Floats
) -> Floats:
    """Each point's mean, plus what is `kept` of its offset from that, plus coloured noise."""
    dimensions, size = points.shape
    moved, own = np.empty_like(points), np.empty(dimensions)
    for i in range(size):
        k = chosen[i]
        for a in range(dimensions):
            own[a] = noise[a, i]
        for a in range(dimensions):
            coloured = 0.0
            for b in range(a + 1):
                coloured += roots[k, a, b] * own[b]
            moved[a, i] = means[k, a] + kept[i] * (points[a, i] - means[k, a]) + coloured
    return moved


def normal_scores(lanes: Lanes, dimensions: int) -> Floats:
    return BatchStream(lanes, 0, dimensions).draw(_STANDARD)


def _chi_squared(lanes: Lanes, freedom: int) -> Floats:
    uniforms = BatchStream(lanes, 1, freedom // 2).draw(UNIT)
    starts = np.arange(0, freedom // 2, _MOST_FACTORS)
    products = [uniforms[start : start + _MOST_FACTORS].prod(0) for start in starts]
    squares: Floats = -2 * sum_down(np.log(products))
    return squares + np.square(lanes.draw(_STANDARD, 2)) if freedom % 2 else squares


def _choice(shares: Floats, u: Floats) -> Ints:
    """There is a row of shares for each component."""
    return np.asarray((u > shares.cumsum(0)[:-1]).sum(0))


class Heights(NamedTuple):
    """A mixture at some points. The last two have a row for each component."""

    logs: Floats
    responsibilities: Floats
    squared_distances: Floats

    def replaced(self, flags: Flags, other: "Heights") -> "Heights":
        return Heights(*(np.where(flags, new, old) for new, old in zip(other, self, strict=True)))


class TMixture:
    """Each component's scale matrix is its lower triangular root times the transpose of that."""

    def __init__(self, shares: Floats, means: Floats, roots: Floats) -> None:
        self.shares = shares / shares.sum()
        self.means = np.ascontiguousarray(means)
        self.roots = np.ascontiguousarray(roots)
        self.dimensions = d = means.shape[1]
        # With fewer, draws in many dimensions would seldom have the right length.
        self.freedom = max(6, d)
        self._whiteners = np.ascontiguousarray(np.linalg.inv(roots), float)
        log_gammas = math.lgamma((self.freedom + d) / 2) - math.lgamma(self.freedom / 2)
        log_volumes = np.log(roots.diagonal(0, 1, 2)).sum(1) + d / 2 * math.log(
            self.freedom * math.pi
        )
        self._log_heights = np.log(self.shares) + log_gammas - log_volumes

    @classmethod
    def standard(cls, dimensions: int, spread: float = 1.0) -> "TMixture":
        return cls(np.ones(1), np.zeros((1, dimensions)), spread * np.eye(dimensions)[None])

    @classmethod
    def of(cls, parts: Sequence[tuple[float, "TMixture"]]) -> "TMixture":
        """Of mixtures, each with its share."""
        return cls(
            np.concatenate([share * part.shares for share, part in parts]),
            np.concatenate([part.means for _, part in parts]),
            np.concatenate([part.roots for _, part in parts]),
        )

    def extended(self, dimensions: int) -> "TMixture":
        """With further coordinates, which are much as in the prior."""
        own = self.dimensions
        roots = np.tile(np.eye(dimensions), (len(self.shares), 1, 1))
        roots[:, :own, :own] = self.roots
        return TMixture(self.shares, np.pad(self.means, ((0, 0), (0, dimensions - own))), roots)

    def density(self, points: Floats) -> Heights:
        squares = _squared_distances(points, self.means, self._whiteners)
        logs = np.log(1 + squares / self.freedom)
        logs *= -(self.freedom + self.dimensions) / 2
        logs += self._log_heights[:, None]
        if len(logs) == 1:
            return Heights(logs[0], np.ones(logs.shape), squares)
        top = logs.max(0)
        terms = np.exp(logs - top)
        total = sum_down(terms)
        return Heights(top + np.log(total), terms / total, squares)

    def draw(self, lanes: Lanes) -> Floats:
        chosen = _choice(self.shares[:, None], lanes.draw(UNIT, 3))
        noise = normal_scores(lanes, self.dimensions)
        noise *= np.sqrt(self.freedom / _chi_squared(lanes, self.freedom))
        return _blended(noise, np.zeros(lanes.size), noise, chosen, self.means, self.roots)

    def nudged(self, points: Floats, density: Heights, step: float, lanes: Lanes) -> Floats:
        """A move within a component that is reversible for the mixture. A step of 1 is the most.

        It draws the component and its hidden scale given the point, and then takes a step of
        Crank and Nicolson's scheme (Cotter and others, 2013, doi:10.1214/13-STS421).
        """
        chosen = _choice(density.responsibilities, lanes.draw(UNIT, 3))
        squares = density.squared_distances[chosen, np.arange(lanes.size)]
        variances = (self.freedom + squares) / _chi_squared(lanes, self.freedom + self.dimensions)
        noise = normal_scores(lanes, self.dimensions)
        noise *= step * np.sqrt(variances)
        kept = np.full(lanes.size, math.sqrt(1 - step * step))
        return _blended(points, kept, noise, chosen, self.means, self.roots)
