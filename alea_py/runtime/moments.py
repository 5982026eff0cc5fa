"""Mergeable sums of powers, about a centre and in a scale that follow the data."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats
from alea_py.core.jit import kernel
from alea_py.errors import UndefinedError
from alea_py.runtime.weights import Weights, effective_size
from alea_py.values.columns import Column, check_numbers, recentred, to_floats

INFINITE = "the model gives infinite or overflowing values, which have no moments"
_NOTHING = np.empty(0)
_TILE = 512


def _power_sums(x: Floats, y: Floats, w: Floats, frame: Floats, sums: Floats) -> None:
    """Give `frame` each axis's (centre, scale), and sums[p, a, b] Σ w**(p+1) u**a v**b."""
    n = x.size
    for axis in range(2 if y.size else 1):
        z = y if axis else x
        total = weight = spread = 0.0
        if w.size:
            for i in range(n):
                total += w[i] * (z[i] - z[0])
                weight += w[i]
        else:
            for i in range(n):
                total += z[i] - z[0]
            weight = n
        centre = z[0] + total / weight
        for i in range(n):
            spread += abs(z[i] - centre)
        frame[axis, 0], frame[axis, 1] = centre, spread / n
    u, v, left, term = np.empty(_TILE), np.empty(_TILE), np.empty(_TILE), np.empty(_TILE)
    x_factor, y_factor = 1 / max(frame[0, 1], 1e-300), 1 / max(frame[1, 1], 1e-300)
    top = sums.shape[1]
    for start in range(0, n, _TILE):
        xs, ys, ws = x[start : start + _TILE], y[start : start + _TILE], w[start : start + _TILE]
        size = xs.size
        for i in range(size):
            u[i] = (xs[i] - frame[0, 0]) * x_factor
        for i in range(ys.size):
            v[i] = (ys[i] - frame[1, 0]) * y_factor
        for p in range(sums.shape[0]):
            for i in range(size):
                left[i] = 1.0
            for i in range(ws.size):
                left[i] = ws[i] * ws[i] if p else ws[i]
            for b in range(sums.shape[2]):
                for a in range(0, top - b, 5):
                    s0 = s1 = s2 = s3 = s4 = 0.0
                    source = term if a else left
                    for i in range(size):
                        t, square = source[i], u[i] * u[i]
                        s0, s1, s2 = s0 + t, s1 + t * u[i], s2 + t * square
                        s3, s4 = s3 + t * square * u[i], s4 + t * square * square
                    for k, s in enumerate((s0, s1, s2, s3, s4)):
                        if a + k < top - b:
                            sums[p, a + k, b] += s
                    for i in range(size if a + 5 < top - b else 0):
                        term[i] = source[i] * u[i] ** 5
                for i in range(ys.size):
                    left[i] *= v[i]


_power_sums = kernel(_power_sums, fastmath={"reassoc"})


@kernel
def _add_moved(total: Floats, sums: Floats, old: Floats, new: Floats, factor: float) -> None:
    """Add `sums`, moved from frame `old` to frame `new`, with weights times `factor`."""
    size = sums.shape[1]
    moves = np.zeros((2, size, size))  # the coefficients of (stretch·u + shift)**a
    for axis in range(2):
        scale = max(new[axis, 1], 1e-300)
        stretch, shift = old[axis, 1] / scale, (old[axis, 0] - new[axis, 0]) / scale
        moves[axis, 0, 0] = 1.0
        for a in range(1, size):
            for i in range(a):
                moves[axis, a, i] += shift * moves[axis, a - 1, i]
                moves[axis, a, i + 1] += stretch * moves[axis, a - 1, i]
    for p in range(sums.shape[0]):
        for b in range(sums.shape[2]):
            for a in range(size - b):
                for i in range(a + 1):
                    for j in range(b + 1):
                        total[p, a, b] += (
                            factor ** (p + 1) * moves[0, a, i] * moves[1, b, j] * sums[p, i, j]
                        )


def _shifted(frame: Floats, sums: Floats, offsets: Floats) -> tuple[Floats, Floats]:
    """With the offsets added. That rounds the centres, so the sums move to the rounded ones."""
    shifted, rounded, moved = frame.copy(), frame.copy(), np.zeros(sums.shape)
    shifted[:, 0] += offsets
    rounded[:, 0] = shifted[:, 0] - offsets
    shifted[:, 1] = rounded[:, 1] = np.maximum(frame[:, 1], np.abs(frame[:, 0] - rounded[:, 0]))
    _add_moved(moved, sums, frame, rounded, 1.0)
    return shifted, moved


class Moments(NamedTuple):
    draws: int
    log_scale: float
    frame: Floats  # the centre and the scale of each variable
    sums: Floats  # of powers in that frame; with weights, a second layer has them squared

    def merge(self, other: "Moments") -> "Moments":
        draws, top = self.draws + other.draws, max(self.log_scale, other.log_scale)
        if min(self.log_scale, other.log_scale) < top - 300 or top == -np.inf:
            return (self if self.log_scale == top else other)._replace(draws=draws)
        factors = [math.exp(part.log_scale - top) for part in (self, other)]
        a, b = factors[0] * self.sums[0, 0, 0], factors[1] * other.sums[0, 0, 0]
        frame = np.array(
            [
                (c + (d - c) * (b / (a + b)), max(s, t, abs(d - c)))
                for (c, s), (d, t) in zip(self.frame.tolist(), other.frame.tolist(), strict=True)
            ]
        )
        sums = np.zeros(self.sums.shape)
        for part, factor in zip((self, other), factors, strict=True):
            _add_moved(sums, part.sums, part.frame, frame, factor)
        return Moments(draws, top, frame, sums)

    @property
    def effective(self) -> float:
        return effective_size(self.sums[0, 0, 0], self.sums[-1, 0, 0])


class PowerSums(NamedTuple):
    """Summarises X**power, or X and Y, by the sums of their powers up to `order`."""

    purpose: str
    order: int
    power: int = 1

    def __call__(self, columns: Sequence[Column], weights: Weights) -> Moments:
        numbers = [check_numbers(column, self.purpose) for column in columns]
        offsets = [0, 0]
        for axis, column in enumerate(numbers if self.power == 1 and len(numbers[0]) else ()):
            numbers[axis], offsets[axis] = recentred(column, 0)
        x, *others = (np.ascontiguousarray(to_floats(n, self.purpose)) for n in numbers)
        if self.power > 1:
            with np.errstate(over="ignore"):
                x = x**self.power
        frame = np.zeros((2, 2))
        sums = np.zeros((1 + weights.weighted, self.order + 1, self.order + 1 if others else 1))
        if len(x):
            _power_sums(x, others[0] if others else _NOTHING, weights.shares, frame, sums)
        if not frame[0, 1] + frame[1, 1] < np.inf:
            raise UndefinedError(INFINITE)
        if any(offsets):
            frame, sums = _shifted(frame, sums, np.array(offsets, float))
        return Moments(weights.draws, weights.log_scale, frame, sums)
