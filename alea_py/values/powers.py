"""Small whole powers of floats, by products. `pow` is many times slower, and no more accurate."""

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.core.jit import kernel, part_of_kernel

_EXPONENTS = range(3, 9)
_TILE = 512


@part_of_kernel()
def _halves(x: float) -> tuple[float, float]:
    """Each has at most 26 bits, so that products of them are exact (Dekker, 1971)."""
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


@kernel
def _by_products(bases: Floats, exponent: int) -> Floats:
    """Each product's rounding error is carried along, and put back at the end."""
    powers, errors = bases.copy(), np.empty(_TILE)
    for start in range(0, len(bases), _TILE):
        x, y = bases[start : start + _TILE], powers[start : start + _TILE]
        errors[:] = 0.0
        for _ in range(exponent - 1):
            for i in range(len(x)):
                (a, b), (c, d) = _halves(x[i]), _halves(y[i])
                y[i] *= x[i]
                errors[i] = errors[i] * x[i] + (((a * c - y[i]) + a * d + b * c) + b * d)
        for i in range(len(x)):
            y[i] = y[i] + errors[i] if 1e-290 < abs(y[i]) < 1e290 else y[i]
    return powers


def power(base: Array | float, exponent: Array | float) -> Array:
    is_small = not isinstance(exponent, np.ndarray) and exponent in _EXPONENTS
    if not is_small or not isinstance(base, np.ndarray) or base.dtype != np.float64:
        return np.asarray(np.power(base, exponent))
    flat = np.require(base, requirements=("C", "W")).ravel()
    return _by_products(flat, int(exponent)).reshape(base.shape)
