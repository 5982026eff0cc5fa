"""Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011, doi:10.1145/2063384.2063405).

The 128-bit counter has three fields, so that no two uses can overlap: a 64-bit index, the 32-bit
slot of a source variable and a 32-bit attempt. Nested scopes change the key and keep the index.
"""

from typing import TypeAlias

import numpy as np
from numpy import uint64

from alea_py.arrays import Ints
from alea_py.core.jit import kernel, scalar

Word: TypeAlias = uint64
Whole: TypeAlias = int | np.integer
_State: TypeAlias = tuple[Word, Word, Word, Word, Word, Word]  # the counter, then the key

# The attempt that is reserved for deriving keys.
SCOPE = 0xFFFFFFFF

LOW, HALF = uint64(0xFFFFFFFF), uint64(32)
_M0, _M1 = uint64(0xD2511F53), uint64(0xCD9E8D57)
_W0, _W1 = uint64(0x9E3779B9), uint64(0xBB67AE85)


@scalar
def _round(x: _State) -> _State:
    # Words live in the low half of a uint64, which lets LLVM use widening vector multiplies.
    x0, x1, x2, x3, k0, k1 = x
    p0, p1 = (x0 & LOW) * _M0, (x2 & LOW) * _M1
    return (p1 >> HALF) ^ x1 ^ k0, p1, (p0 >> HALF) ^ x3 ^ k1, p0, k0 + _W0, k1 + _W1


@scalar
def block(key: Whole, index: Whole, slot: Whole, attempt: Whole) -> tuple[Word, Word]:
    """The 128 bits at one counter, as two 64-bit words."""
    k, i = uint64(key), uint64(index)
    x = (i, i >> HALF, uint64(slot), uint64(attempt), k & LOW, k >> HALF)
    x = _round(_round(_round(_round(_round(x)))))
    x = _round(_round(_round(_round(_round(x)))))
    return (x[0] & LOW) | (x[1] << HALF), (x[2] & LOW) | (x[3] << HALF)


@scalar
def narrow_word(key: Whole, index: Whole, slot: Whole, bits: int) -> Word:
    """The first 16 or 64 bits of a draw. Neighbouring draws share a block."""
    i = uint64(index)
    a, b = block(key, i >> uint64(3 if bits == 16 else 1), slot, 0)
    if bits == 64:
        return b if i & uint64(1) else a
    word = b if i & uint64(4) else a
    return (word >> ((i & uint64(3)) << uint64(4))) & uint64(0xFFFF)


@scalar
def child_key(key: Whole, slot: Whole, step: Whole) -> Word:
    """The key of pass `step` through the scope in `slot`."""
    return block(key, step, slot, SCOPE)[0]


@kernel
def derive(key: int, slot: int, step: int) -> int:
    """`child_key` for Python, which holds keys as signed integers."""
    return int(np.int64(child_key(key, slot, step)))


@kernel
def derive_many(key: int, keys: Ints, slot: int, steps: Ints, out: Ints) -> None:
    """`child_key` for each step, under `keys`, or under `key` where those are empty."""
    if keys.size:
        for j in range(out.size):
            out[j] = child_key(keys[j], slot, steps[j])
    else:
        for j in range(out.size):
            out[j] = child_key(key, slot, steps[j])
