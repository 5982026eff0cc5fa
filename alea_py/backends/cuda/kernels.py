"""The CUDA driver of samplers, and the kernels that wrap a translated model."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, TypeAlias

import numpy as np
from numba import config, cuda
from numpy import float64, int64, uint64

from alea_py.arrays import Array
from alea_py.backends.cuda.translate import Translation
from alea_py.core.driver import MAX_ATTEMPTS, Sampler, attempt_words
from alea_py.core.jit import SCALAR_FUNCTIONS
from alea_py.core.maths import floor
from alea_py.core.philox import child_key, narrow_word
from alea_py.values import decimals

Kernel: TypeAlias = Any  # Numba's dispatchers have no types

THREADS = 4 if config.ENABLE_CUDASIM else 256  # the simulator runs each as a Python thread

if config.ENABLE_CUDASIM:
    _device, _rounding = cuda.jit(device=True), np
else:
    from numba.cuda.extending import overload, register_jitable

    _device, _rounding = cuda.jit(device=True, forceinline=True), cuda.libdevice
    overload(floor)(lambda x: lambda x: cuda.libdevice.floor(x))
    for _function in set(SCALAR_FUNCTIONS) - {floor}:
        register_jitable(forceinline=True)(_function)


@cache
def _attempt(sampler: Sampler) -> Kernel:
    """One attempt at a draw, on the same words as the CPU driver gives it."""
    bits, stages = sampler.bits, len(sampler.stages)
    first, second, third = sampler.three_stages()

    def attempt(
        key: int, index: int, slot: int, number: int, c: object, table: Array
    ) -> tuple[float, bool]:
        if bits < 128 and number == 0:
            a = narrow_word(key, index, slot, bits)
            value, done = first(a, uint64(0), c, table)
            b = uint64(0) if done else attempt_words(key, index, slot, 0, bits)[1]
        else:
            a, b = attempt_words(key, index, slot, number, bits)
            value, done = first(a, b, c, table)
        if stages > 1 and not done:
            value, done = second(a, b, c, table)
        if stages > 2 and not done:
            value, done = third(a, b, c, table)
        return value, done

    return _device(attempt)


@cache
def _draw(sampler: Sampler) -> Kernel:
    setup, attempt, narrow = sampler.setup, _attempt(sampler), sampler.bits < 128

    def draw(
        key: int, index: int, slot: int, parameters: tuple[float, ...], table: Array
    ) -> object:
        c, number = setup(*parameters), 0
        if narrow:  # outside the loop, neighbouring draws can share their first block
            value, done = attempt(key, index, slot, 0, c, table)
            if done:
                return value
            number = 1
        while True:
            value, done = attempt(key, index, slot, number, c, table)
            number += 1
            if done or number == MAX_ATTEMPTS:
                return value

    return _device(draw)


@cache
def lone_sampler(sampler: Sampler) -> Kernel:
    """A kernel for one rejection sampler. A thread does not wait for its warp's retries."""
    setup, attempt = sampler.setup, _attempt(sampler)

    def fill(key: int, start: int, out: Array, parameters: tuple[float, ...], table: Array) -> None:
        c, row, number = setup(*parameters), cuda.grid(1), 0
        while row < out.size:
            value, done = attempt(key, start + row, 0, number, c, table)
            number += 1
            if done or number == MAX_ATTEMPTS:
                out[row] = value
                row, number = row + cuda.gridsize(1), 0

    return cuda.jit(fill)


# Each thread makes two neighbouring draws at a time, which share their Philox blocks.
_TEMPLATE = """
@device
def draw(key, index, member, {tables}):
{body}

@cuda.jit
def kernel(key, start, size, fault, {arguments}, {tables}):
    {before}
    pairs = ((start + size + 1) >> 1) - (start >> 1)
    for cell in range(cuda.grid(1), pairs * {members}, cuda.gridsize(1)):
        member = cell // pairs if {members} > 1 else 0
        pair = (start >> 1) + cell - member * pairs
        even = draw(key, pair << 1, member, {tables})
        odd = draw(key, (pair << 1) | 1, member, {tables})
{even}
{odd}
    {after}
"""
_USE = """\
        row = (pair << 1) + {odd} - start
        if 0 <= row < size:
            if {name}[0]:
                cuda.atomic.min(fault, 0, row)
            {use}"""
_REDUCE = """\
shared, me = cuda.shared.array({threads}, float64), cuda.threadIdx.x
    totals = ({totals},)
    for place in range({count}):
        shared[me] = totals[place]
        half = {threads} // 2
        while half:
            cuda.syncthreads()
            if me < half:
                shared[me] += shared[me + half]
            half //= 2
        if me == 0:
            sums[cuda.blockIdx.x, place] = shared[0]
        cuda.syncthreads()"""


@lru_cache(maxsize=64)
def _compiled(source: str, samplers: tuple[Sampler, ...]) -> Kernel:
    names: dict[str, object] = {
        f"s{number}": _draw(sampler) for number, sampler in enumerate(samplers)
    }
    names |= {
        "cuda": cuda,
        "device": _device,
        "math": math,
        "rounding": _rounding,
        "child_key": child_key,
    }
    names |= {"float64": float64, "int64": int64}
    names |= {f"decimal_{name}": value for name, value in vars(decimals).items()}
    exec(source, names)
    return names["kernel"]


def _kernel(
    model: Translation, arguments: str, use: str, before: str = "", after: str = ""
) -> Kernel:
    uses = {
        name: _USE.format(name=name, odd=odd, use=use.replace("@", name))
        for odd, name in enumerate(("even", "odd"))
    }
    source = _TEMPLATE.format(
        tables=model.arguments,
        body="\n".join(model.lines),
        members=max(1, *model.lengths),
        arguments=arguments,
        before=before,
        after=after,
        **uses,
    )
    return _compiled(source, tuple(model.samplers))


def storing(model: Translation) -> Kernel:
    """kernel(key, start, size, fault, *outputs, *tables)."""
    cells = [f"row, min(member, {size - 1})" if size else "row" for size in model.lengths]
    return _kernel(
        model,
        ", ".join(f"o{place}" for place in range(len(cells))),
        "; ".join(f"o{place}[{cell}] = @[{place + 1}]" for place, cell in enumerate(cells)),
    )


def summing(model: Translation, terms: Sequence[tuple[int, int, int, int]]) -> Kernel:
    """kernel(key, start, size, fault, frames, sums, *tables).

    For each term (i, a, j, b), each block adds up u[i]**a · u[j]**b, where u[i] is output i less
    frames[i, 0], times frames[i, 1].
    """
    places, totals = range(len(model.outputs)), [f"a{number}" for number in range(len(terms))]
    before = [f"c{p}, f{p} = frames[{p}, 0], frames[{p}, 1]" for p in places] + [
        " = ".join([*totals, "0.0"])
    ]
    use = [f"u{p} = (float64(@[{p + 1}]) - c{p}) * f{p}" for p in places]
    use += [
        f"{total} += " + " * ".join([f"u{i}"] * a + [f"u{j}"] * b)
        for total, (i, a, j, b) in zip(totals, terms, strict=True)
    ]
    after = _REDUCE.format(threads=THREADS, totals=", ".join(totals), count=len(terms))
    return _kernel(model, "frames, sums", "; ".join(use), "; ".join(before), after)
