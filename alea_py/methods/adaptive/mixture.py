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
from alea_py.core.gamma import gamma
from alea_py.core.jit import kernel, part_of_kernel
from alea_py.core.lanes import Lanes
from alea_py.core.maths import exp, log
from alea_py.core.normal import normal
from alea_py.core.uniform import UNIT

_STANDARD = normal(0.0, 1.0)
_COMPONENT, _SCALE, VERDICT, PASSES, _FIRST_SCORE = range(5)  # slots
_FEW_DIMENSIONS = 12  # for which a call each costs less than to set up a batch
_TILE = 64  # points that are worked on together


@part_of_kernel(fastmath={"contract"})
def _row_times(row: Floats, count: int, tile: Floats, out: Floats) -> None:
    """The first `count` entries of a matrix's row, times as many rows of the tile."""
    out[:] = 0.0
    for b in range(0, count - 3, 4):
        p, q, r, s = row[b], row[b + 1], row[b + 2], row[b + 3]
        for i in range(_TILE):
            out[i] += p * tile[b, i] + q * tile[b + 1, i] + r * tile[b + 2, i] + s * tile[b + 3, i]
    for b in range(count - count % 4, count):
        for i in range(_TILE):
            out[i] += row[b] * tile[b, i]


@partial(kernel, fastmath={"contract"})
def _heights(
    points: Floats, means: Floats, whiteners: Floats, log_peaks: Floats, freedom: float
) -> tuple[Floats, Floats, Floats]:
    (dimensions, size), count = points.shape, len(means)
    logs, shares, squares = np.empty(size), np.empty((count, size)), np.empty((count, size))
    tile, terms = np.zeros((dimensions, _TILE)), np.empty((count, _TILE))
    whitened, total, top = np.empty(_TILE), np.empty(_TILE), np.empty(_TILE)
    for start in range(0, size, _TILE):
        width = min(_TILE, size - start)
        top[:] = -np.inf
        for k in range(count):
            total[:] = 0.0
            for a in range(dimensions):
                own, mean = points[a, start : start + width], means[k, a]
                for i in range(width):
                    tile[a, i] = own[i] - mean
                _row_times(whiteners[k, a], a + 1, tile, whitened)
                for i in range(_TILE):
                    total[i] += whitened[i] * whitened[i]
            for i in range(_TILE):
                terms[k, i] = log_peaks[k] - (freedom + dimensions) / 2 * log(
                    1 + total[i] / freedom
                )
                top[i] = max(top[i], terms[k, i])
            for i in range(width):
                squares[k, start + i] = total[i]
        total[:] = 0.0
        for k in range(count):
            for i in range(_TILE):
                terms[k, i] = exp(max(terms[k, i] - top[i], -300.0))
                total[i] += terms[k, i]
        for k in range(count):
            for i in range(width):
                shares[k, start + i] = terms[k, i] / total[i]
        for i in range(width):
            logs[start + i] = top[i] + log(total[i])
    return logs, shares, squares


@partial(kernel, fastmath={"contract"})
def _blended(
    points: Floats, kept: float, noise: Floats, chosen: Ints, means: Floats, roots: Floats
) -> Floats:
    """Each point's mean, plus what is `kept` of its offset from that, plus coloured noise."""
    moved, tile, coloured = np.empty_like(points), np.zeros((len(points), _TILE)), np.empty(_TILE)
    for k in range(len(means)):
        members = np.flatnonzero(chosen == k)
        for start in range(0, len(members), _TILE):
            own = members[start : start + _TILE]
            for a in range(len(points)):
                for i, member in enumerate(own):
                    tile[a, i] = noise[a, member]
                _row_times(roots[k, a], a + 1, tile, coloured)
                for i, member in enumerate(own):
                    offset = points[a, member] - means[k, a]
                    moved[a, member] = means[k, a] + kept * offset + coloured[i]
    return moved


def normal_scores(lanes: Lanes, dimensions: int) -> Floats:
    if dimensions > _FEW_DIMENSIONS:
        return BatchStream(lanes, _FIRST_SCORE, dimensions).draw(_STANDARD)
    scores = np.empty((dimensions, lanes.size))
    for slot, row in enumerate(scores, _FIRST_SCORE):
        lanes.draw(_STANDARD, slot, row)
    return scores


def _chi_squared(lanes: Lanes, freedom: int) -> Floats:
    return lanes.draw(gamma(freedom / 2, 2.0), _SCALE)


@kernel
def _choice(shares: Floats, u: Floats) -> Ints:
    """There is a row of shares for each component, with one entry or one for each point."""
    chosen, below = np.zeros(len(u), np.int64), np.zeros(len(u))
    for row in shares[:-1]:
        below += row
        chosen += u > below
    return chosen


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
        parts = self.means, self._whiteners, self._log_heights, float(self.freedom)
        return Heights(*_heights(points, *parts))

    def draw(self, lanes: Lanes) -> Floats:
        chosen = _choice(self.shares.reshape(-1, 1), lanes.draw(UNIT, _COMPONENT))
        noise = normal_scores(lanes, self.dimensions)
        noise *= np.sqrt(self.freedom / _chi_squared(lanes, self.freedom))
        return _blended(noise, 0.0, noise, chosen, self.means, self.roots)

    def nudged(self, points: Floats, density: Heights, step: float, lanes: Lanes) -> Floats:
        """A move within a component that is reversible for the mixture. A step of 1 is the most.

        It draws the component and its hidden scale given the point, and then takes a step of
        Crank and Nicolson's scheme (Cotter and others, 2013).
        """
        chosen = _choice(density.responsibilities, lanes.draw(UNIT, _COMPONENT))
        squares = density.squared_distances[chosen, np.arange(lanes.size)]
        variances = (self.freedom + squares) / _chi_squared(lanes, self.freedom + self.dimensions)
        noise = normal_scores(lanes, self.dimensions)
        noise *= step * np.sqrt(variances)
        kept = math.sqrt(1 - step * step)
        return _blended(points, kept, noise, chosen, self.means, self.roots)
