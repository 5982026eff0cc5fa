"""Mergeable sums of powers, about a centre and in a scale that follow the data."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from alea_py.arrays import Floats, Numbers
from alea_py.core.jit import kernel, part_of_kernel
from alea_py.errors import UndefinedError
from alea_py.runtime.weights import Weights, common_scale, effective_size
from alea_py.values.arithmetic import is_float
from alea_py.values.columns import (
    EXACT_IN_FLOAT,
    Column,
    Vector,
    check_numbers,
    is_numeric,
    magnitude,
    recentred,
    to_floats,
)

INFINITE = "the model gives infinite or overflowing values, which have no moments"
_NOTHING = np.empty(0)
_TILE = 512
_NEGLIGIBLE = math.exp(-300)  # a factor of the weights whose square would soon underflow
Entries: TypeAlias = Sequence[Sequence[Numbers]]


@part_of_kernel(fastmath={"reassoc"})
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


@partial(kernel, fastmath={"reassoc"})
def _power_sums_of_each(xs: Floats, y: Floats, w: Floats, frames: Floats, sums: Floats) -> bool:
    """False if a value is infinite."""
    for element in range(len(xs)):
        _power_sums(xs[element], y, w, frames[element], sums[element])
        if not (frames[element, 0, 1] < math.inf and frames[element, 1, 1] < math.inf):
            return False
    return True


@kernel
def _add_moved(total: Floats, sums: Floats, old: Floats, new: Floats, factor: float) -> None:
    """Add `sums`, moved from the `old` frames to the `new`, with weights times `factor`."""
    elements, layers, size, columns = sums.shape
    for e in range(elements):
        moves = np.zeros((2, size, size))  # the coefficients of (stretch·u + shift)**a
        moves[:, 0, 0] = 1.0
        for axis in range(2 if columns > 1 else 1):
            scale = max(new[e, axis, 1], 1e-300)
            stretch, shift = old[e, axis, 1] / scale, (old[e, axis, 0] - new[e, axis, 0]) / scale
            for a in range(1, size):
                for i in range(a):
                    moves[axis, a, i] += shift * moves[axis, a - 1, i]
                    moves[axis, a, i + 1] += stretch * moves[axis, a - 1, i]
        for p, b in np.ndindex(layers, columns):
            weight = factor * factor if p else factor
            for a in range(size - b):
                for i, j in np.ndindex(a + 1, b + 1):
                    total[e, p, a, b] += weight * moves[0, a, i] * moves[1, b, j] * sums[e, p, i, j]


@kernel
def _common_frames(first: Floats, second: Floats, share: float) -> Floats:
    """`share` is that of the second in the total weight."""
    frames = np.empty_like(first)
    for element in range(len(first)):
        for axis in range(2):
            (c, s), (d, t) = first[element, axis], second[element, axis]
            frames[element, axis, 0] = c + (d - c) * share
            frames[element, axis, 1] = max(s, t, abs(d - c))
    return frames


def _shifted(frames: Floats, sums: Floats, offsets: Floats) -> tuple[Floats, Floats]:
    """With the offsets added. That rounds the centres, so the sums move to the rounded ones."""
    shifted, rounded, moved = frames.copy(), frames.copy(), np.zeros(sums.shape)
    shifted[..., 0] += offsets
    rounded[..., 0] = shifted[..., 0] - offsets
    gaps = np.abs(frames[..., 0] - rounded[..., 0])
    shifted[..., 1] = rounded[..., 1] = np.maximum(frames[..., 1], gaps)
    _add_moved(moved, sums, frames, rounded, 1.0)
    return shifted, moved


def as_rows(column: Column) -> Floats:
    """A row for each element of a vector, or the one row of a scalar."""
    flat, length = (column.flat, column.length) if isinstance(column, Vector) else (column, 1)
    return to_floats(flat, "a moment").reshape(length, len(column))


class Moments(NamedTuple):
    """The first axis of each array runs over the elements of a vector. A scalar has one."""

    draws: int
    log_scale: float
    frames: Floats  # the centre and the scale of each variable
    sums: Floats  # of powers in that frame; with weights, a second layer has them squared

    def merge(self, other: "Moments") -> "Moments":
        draws = self.draws + other.draws
        top, *factors = common_scale(self.log_scale, other.log_scale)
        if min(factors) < _NEGLIGIBLE or top == -np.inf:
            return (self if self.log_scale == top else other)._replace(draws=draws)
        a, b = factors[0] * self.sums.item(0), factors[1] * other.sums.item(0)
        frames = _common_frames(self.frames, other.frames, b / (a + b))
        sums = np.zeros(self.sums.shape)
        for part, factor in zip((self, other), factors, strict=True):
            _add_moved(sums, part.sums, part.frames, frames, factor)
        return Moments(draws, top, frames, sums)

    @property
    def effective(self) -> float:
        return effective_size(self.sums.item(0), self.sums.item(0, -1, 0, 0))

    def entries(self) -> tuple[Entries, list[Entries]]:
        """The frames and the sums. An entry is a float, or for a vector an array of them."""
        if len(self.sums) == 1:
            return self.frames.tolist()[0], self.sums.tolist()[0]
        frames, sums = np.moveaxis(self.frames, 0, -1), np.moveaxis(self.sums, 0, -1)
        return list(frames), list(sums)


class PowerSums(NamedTuple):
    """Summarises X**power, or X and Y, by the sums of their powers up to `order`."""

    purpose: str
    order: int
    power: int = 1
    of_elements: bool = False  # X is a vector, and each has sums of its own

    def __call__(self, columns: Sequence[Column], weights: Weights) -> Moments:
        first = columns[0]
        if len(columns) == 1 and type(first) is np.ndarray and is_float(first):
            return self._of_rows(np.ascontiguousarray(first, float)[None], None, weights)
        if not self.of_elements or not isinstance(first, Vector):
            return self._of_scalars(columns, weights)
        flat = first.flat
        if is_numeric(flat) and (is_float(flat) or magnitude(flat) <= EXACT_IN_FLOAT):
            grid = np.ascontiguousarray(flat, float).reshape(first.length, first.rows)
            return self._of_rows(grid, None, weights)
        parts = [self._of_scalars([first.element(j)], weights) for j in range(first.length)]
        frames = np.concatenate([part.frames for part in parts])
        return parts[0]._replace(frames=frames, sums=np.concatenate([part.sums for part in parts]))

    def _of_scalars(self, columns: Sequence[Column], weights: Weights) -> Moments:
        numbers = [check_numbers(column, self.purpose) for column in columns]
        offsets = [0, 0]
        for axis, column in enumerate(numbers if self.power == 1 and len(numbers[0]) else ()):
            numbers[axis], offsets[axis] = recentred(column, 0)
        x, *others = (np.ascontiguousarray(to_floats(n, self.purpose)) for n in numbers)
        found = self._of_rows(x[None], others[0] if others else None, weights)
        if not any(offsets):
            return found
        frames, sums = _shifted(found.frames, found.sums, np.array(offsets, float))
        return found._replace(frames=frames, sums=sums)

    def _of_rows(self, xs: Floats, y: Floats | None, weights: Weights) -> Moments:
        if self.power > 1:
            with np.errstate(over="ignore"):
                xs = xs**self.power
        frames = np.zeros((len(xs), 2, 2))
        powers = self.order + 1
        sums = np.zeros((len(xs), 1 + weights.weighted, powers, 1 if y is None else powers))
        others = _NOTHING if y is None else y
        if xs.size and not _power_sums_of_each(xs, others, weights.shares, frames, sums):
            raise UndefinedError(INFINITE)
        return Moments(weights.draws, weights.log_scale, frames, sums)
