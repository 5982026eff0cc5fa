"""Gaussian sources given their means and spreads, and a Gaussian stand-in for the data.

Each draw has a precision matrix of its own, whose root is found only where it is not zero.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from alea_py.arrays import Flags, Floats
from alea_py.core.jit import kernel
from alea_py.core.maths import log
from alea_py.laws.vector import as_grid, as_vector
from alea_py.values.columns import Argument, Vector
from alea_py.values.vectors import matrix_product

_TILE = 32  # draws that are worked on together


@partial(kernel, fastmath={"contract"})
def _drawn(
    scores: Floats, means: Floats, spreads: Floats, precision: Floats, pulls: Floats, used: Flags
) -> Floats:
    """The values, and last the log weight. The number of draws is a multiple of the tile."""
    d, size = scores.shape
    out = np.empty((d + 1, size))
    root = np.empty((d, d, _TILE))  # Cholesky's, with the inverse of its diagonal
    offsets, logs, total = np.empty((d, _TILE)), np.empty(_TILE), np.empty(_TILE)
    for start in range(0, size, _TILE):
        logs[:] = 0.0
        for a in range(d):
            own, spread = offsets[a], spreads[a, start : start + _TILE]
            own[:] = pulls[a, start : start + _TILE]
            for b in range(a + 1):
                if not used[a, b]:
                    continue
                total[:] = precision[a, b]
                for c in range(b):
                    for i in range(_TILE if used[a, c] and used[b, c] else 0):
                        total[i] -= root[a, c, i] * root[b, c, i]
                for i in range(_TILE if b < a else 0):
                    root[a, b, i] = total[i] * root[b, b, i]
                    own[i] -= root[a, b, i] * offsets[b, i]
            for i in range(_TILE):
                shrinkage = 1 / (1 + max(total[i], 0.0) * spread[i] * spread[i])
                root[a, a, i] = spread[i] * np.sqrt(shrinkage)
                own[i] *= root[a, a, i]
                logs[i] += log(shrinkage) / 2
        for a in range(d - 1, -1, -1):
            own, score = offsets[a], scores[a, start : start + _TILE]
            for b in range(a + 1, d):
                for i in range(_TILE if used[b, a] else 0):
                    own[i] -= root[b, a, i] * offsets[b, i]
            for i in range(_TILE):
                own[i] = (own[i] + score[i]) * root[a, a, i]
                out[a, start + i] = means[a, start + i] + own[i]
                logs[i] += (score[i] ** 2 - (own[i] / spreads[a, start + i]) ** 2) / 2
        out[d, start : start + _TILE] = logs
    return out


def stacked_grid(columns: Sequence[Argument], lengths: Sequence[int], size: int) -> Floats:
    """A row for each element of each column. There may be lengths to spare."""
    pairs = zip(columns, lengths, strict=False)
    grids = [np.broadcast_to(np.asarray(as_grid(c), float), (rows, size)) for c, rows in pairs]
    return np.ascontiguousarray(np.concatenate(grids))


class Conditional:
    """The data count as exp(pull · x - x · precision · x / 2). The weight undoes that exactly.

    The precision's further columns are for other sources, whose values move the pull. It takes the
    scores, the mean of each Gaussian source, the values of the others, the spreads, and last the
    data's deviation. The precision and the pull fall with the square of that.
    """

    def __init__(
        self, lengths: Sequence[int], precision: Floats, pull: Floats, noise: float
    ) -> None:
        self.lengths, self.precision, self.pull = lengths, precision, pull
        self.noise = noise
        self.used = np.tril(precision[:, : len(pull)] != 0) | np.eye(len(pull), dtype=bool)
        for place, column in enumerate(self.used.T):  # the root has entries where these meet
            self.used[place:, place:] |= np.tril(np.outer(column[place:], column[place:]))
        self.cost = int(np.square(self.used.sum(0)).sum() // 4 + 10 * len(pull))

    def __call__(self, *arguments: Argument) -> Vector:
        scores, count = np.asarray(as_grid(arguments[0])), len(self.lengths)
        d, size = scores.shape
        means = stacked_grid(arguments[1 : 1 + count], self.lengths, size)
        spreads = stacked_grid(arguments[1 + count : -1], self.lengths, size).clip(1e-100, 1e100)
        unit = (stacked_grid(arguments[-1:], [1], size) / self.noise).clip(1e-30, 1e30)
        pulls = self.pull[:, None] - matrix_product(self.precision, means)
        grids = np.ones((4, d, -(-size // _TILE) * _TILE))
        for grid, own in zip(
            grids, (scores, means[:d] / unit, spreads / unit, pulls / unit), strict=True
        ):
            grid[:, :size] = own
        found = _drawn(grids[0], grids[1], grids[2], self.precision, grids[3], self.used)
        found[:d, :size] *= unit
        return as_vector(found[:, :size])
