"""Small whole powers of floats, by products. `pow` is many times slower, and no more accurate."""

import numpy as np
from numba.extending import intrinsic

from alea_py.arrays import Array, Floats
from alea_py.core.jit import kernel

_EXPONENTS = range(3, 9)
_TILE = 512


@intrinsic
def _fused(context, a, b, c):  # type: ignore[no-untyped-def]
    """a·b + c, rounded once. Python has it only from 3.13."""
    return a(a, b, c), lambda context, builder, signature, operands: builder.fma(*operands)


@kernel
def _by_products(bases: Floats, exponent: int) -> Floats:
    """Each product's rounding error is carried along, and put back at the end."""
    powers, errors = np.empty_like(bases), np.empty(_TILE)
    for start in range(0, len(bases), _TILE):
        x, y = bases[start : start + _TILE], powers[start : start + _TILE]
        for i in range(len(x)):
            y[i], errors[i] = x[i], 0.0
        for _ in range(exponent - 1):
            for i in range(len(x)):
                product = x[i] * y[i]
                errors[i] = errors[i] * x[i] + _fused(x[i], y[i], -product)
                y[i] = product
        for i in range(len(x)):
            y[i] = y[i] + errors[i] if 1e-290 < abs(y[i]) < 1e290 else y[i]
    return powers


def power(base: Array | float, exponent: Array | float) -> Array:
    is_small = not isinstance(exponent, np.ndarray) and exponent in _EXPONENTS
    if not is_small or not isinstance(base, np.ndarray) or base.dtype != np.float64:
        return np.asarray(np.power(base, exponent))
    flat = np.require(base, requirements=("C", "W")).ravel()
    return _by_products(flat, int(exponent)).reshape(base.shape)
