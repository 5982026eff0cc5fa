"""Scalar mathematics for samplers, free of branches and library calls so that it vectorises."""

import math
from typing import NamedTuple

import numpy as np
from numpy import float64, uint64

from alea_py.core.jit import scalar
from alea_py.core.philox import Word

_ONE = uint64(0x3FF0000000000000)
_ROOT_HALF = uint64(0x3FE6A09E667F3BCD)
_TWO_TO_52 = uint64(0x4330000000000000)
_MANTISSA = uint64(2**52 - 1)
_LN2 = math.log(2)
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # the first has 32 bits
_E10, _E11, _E12, _E13, _E15, _E17, _E19, _E21 = (
    1 / math.factorial(k) for k in (10, 11, 12, 13, 15, 17, 19, 21)
)
HALF_LOG_TAU = 0.5 * math.log(math.tau)


class Placement(NamedTuple):
    """The constants of a sampler that moves and stretches a standard draw."""

    loc: float
    scale: float


@scalar
def placement_setup(loc: float, scale: float) -> Placement:
    return Placement(loc, scale)


@scalar
def as_float(bits: Word) -> float:
    return uint64(bits).view(float64)


@scalar
def as_bits(x: float) -> Word:
    return float64(x).view(uint64)


@scalar
def floor(x: float) -> float:
    """As a float, which a GPU does under another name."""
    return float64(np.floor(x))


@scalar
def unit(word: Word) -> float:
    """The top 52 bits of a word as the middle of one of 2**52 equal cells of (0, 1)."""
    return as_float((word >> uint64(12)) | _ONE) - (1.0 - 2.0**-53)


@scalar
def log(x: float) -> float:
    """The logarithm of a positive normal float, within two units in the last place."""
    # x = 2**k (1 + f) with 1 + f in [√½, √2), and ln(1 + f) = 2 artanh(f / (2 + f)).
    bits = as_bits(x) + (_ONE - _ROOT_HALF)
    k = as_float((bits >> uint64(52)) | _TWO_TO_52) - (2.0**52 + 1023.0)
    f = as_float((bits & _MANTISSA) + _ROOT_HALF) - 1.0
    s = f / (2.0 + f)
    z = s * s
    w = z * z
    odd = 2 / 3 + w * (2 / 7 + w * (2 / 11 + w * (2 / 15 + w * (2 / 19))))
    even = 2 / 5 + w * (2 / 9 + w * (2 / 13 + w * (2 / 17 + w * (2 / 21))))
    return k * _LN2 + (f - s * (f - (z * odd + w * even)))


@scalar
def log1p(x: float) -> float:
    u = 1.0 + x
    return log(u) + (x - (u - 1.0)) / u


@scalar
def exp(x: float) -> float:
    """For x from -700 to 700, within two units in the last place."""
    # x = k ln 2 + r, and the sum that rounds k leaves it in the low bits.
    shifted = x * (1 / _LN2) + (1.5 * 2.0**52 + 1023.0)
    k = shifted - (1.5 * 2.0**52 + 1023.0)
    r = (x - k * _LN2_HIGH) - k * _LN2_LOW
    s = r * r
    even = 1 / 2 + s * (1 / 24 + s * (1 / 720 + s * (1 / 40320 + s * (_E10 + s * _E12))))
    odd = 1 / 6 + s * (1 / 120 + s * (1 / 5040 + s * (1 / 362880 + s * (_E11 + s * _E13))))
    return (1.0 + (r + s * (even + r * odd))) * as_float(as_bits(shifted) << uint64(52))


@scalar
def sine(x: float) -> float:
    """For x from -π/2 to π/2, within a few units in the last place."""
    z = x * x
    w = z * z
    plus = 1 / 120 + w * (1 / 362880 + w * (_E13 + w * (_E17 + w * _E21)))
    minus = 1 / 6 + w * (1 / 5040 + w * (_E11 + w * (_E15 + w * _E19)))
    return x + x * z * (z * plus - minus)


_CORRECTIONS = tuple(
    math.log(math.factorial(j)) - (j + 0.5) * math.log(j + 1) + (j + 1) - HALF_LOG_TAU
    for j in range(10)
)
_F0, _F1, _F2, _F3, _F4, _F5, _F6, _F7, _F8, _F9 = _CORRECTIONS


@scalar
def stirling_series(z: float) -> float:
    """ln Γ(z) less Stirling's formula, for z above 10."""
    r = 1.0 / z
    s = r * r
    tail = 1 / 1680 - s * (1 / 1188 - s * (691 / 360360))
    return r * (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * tail)))


@scalar
def stirling_correction(j: float) -> float:
    """Hörmann's f(j) = ln j! - (j + ½) ln(j + 1) + (j + 1) - ½ ln 2π, for a whole j."""
    # Selects, unlike a table, need no gather.
    f = stirling_series(j + 1.0)
    f = _F9 if j < 10.0 else f
    f = _F8 if j < 9.0 else f
    f = _F7 if j < 8.0 else f
    f = _F6 if j < 7.0 else f
    f = _F5 if j < 6.0 else f
    f = _F4 if j < 5.0 else f
    f = _F3 if j < 4.0 else f
    f = _F2 if j < 3.0 else f
    f = _F1 if j < 2.0 else f
    return _F0 if j < 1.0 else f


@scalar
def factorial_gap(m: float, d: float) -> float:
    """ln((m + d)! / m!) - d ln(m + d + 1).

    Callers gather the missing terms into one logarithm, so nothing large cancels.
    """
    corrections = stirling_correction(m + d) - stirling_correction(m)
    return (m + 0.5) * log1p(d / (m + 1.0)) - d + corrections
