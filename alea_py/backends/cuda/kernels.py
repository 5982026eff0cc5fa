"""The CUDA driver of samplers, and the kernels that wrap a translated model."""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, TypeAlias

import numpy as np
from numba import config, cuda
from numpy import float64, int64

from alea_py.arrays import Array
from alea_py.backends.cuda.translate import Translation
from alea_py.core.driver import MAX_ATTEMPTS, Sampler, attempt_words
from alea_py.core.jit import SCALAR_FUNCTIONS, F
from alea_py.core.maths import floor
from alea_py.core.philox import Word, child_key, narrow_word
from alea_py.values import decimals

Kernel: TypeAlias = Any  # Numba's dispatchers have no types
Parameters: TypeAlias = tuple[float, ...]

THREADS = 4 if config.ENABLE_CUDASIM else 256  # the simulator runs each as a Python thread
DRAWS_EACH = 32  # for a thread of a lone sampler, at most

_device: Callable[[F], F]
if config.ENABLE_CUDASIM:
    _device, _rounding = cuda.jit(device=True), np
else:
    from numba.cuda.extending import overload, register_jitable

    _device, _rounding = cuda.jit(device=True, forceinline=True), cuda.libdevice
    overload(floor)(lambda x: lambda x: cuda.libdevice.floor(x))
    for _function in set(SCALAR_FUNCTIONS) - {floor}:
        register_jitable(forceinline=True)(_function)


@_device
def _copied(table: Array, shared: Array) -> Array:
    """Shared memory serves a warp's scattered reads faster than the cache does."""
    for place in range(cuda.threadIdx.x, table.size, THREADS):
        shared[place] = table[place]
    cuda.syncthreads()
    return shared


@cache
def _stages(sampler: Sampler) -> tuple[Kernel, Kernel]:
    """The first stage alone, and one whole attempt, on the words that the CPU's driver gives."""
    bits, stages = sampler.bits, len(sampler.stages)
    first, second, third = sampler.three_stages()

    @_device
    def words(key: int, index: int, slot: int, number: int) -> tuple[Word, Word]:
        a, b = attempt_words(key, index, slot, number, bits)
        if bits < 128 and number == 0:
            a = narrow_word(key, index, slot, bits)
        return a, b

    def begin(key: int, index: int, slot: int, c: object, table: Array) -> tuple[float, bool]:
        a, b = words(key, index, slot, 0)
        return first(a, b, c, table)

    def attempt(
        key: int, index: int, slot: int, number: int, c: object, table: Array
    ) -> tuple[float, bool]:
        a, b = words(key, index, slot, number)
        value, done = first(a, b, c, table)
        if stages > 1 and not done:
            value, done = second(a, b, c, table)
        if stages > 2 and not done:
            value, done = third(a, b, c, table)
        return value, done or number + 1 == MAX_ATTEMPTS

    return _device(begin), _device(attempt)


@cache
def _draw(sampler: Sampler) -> Kernel:
    setup, is_narrow = sampler.setup, sampler.bits < 128
    begin, attempt = _stages(sampler)

    def draw(key: int, index: int, slot: int, parameters: Parameters, table: Array) -> object:
        c, number = setup(*parameters), 0
        if is_narrow:  # outside the loop, neighbouring draws can share their first block
            value, done = begin(key, index, slot, c, table)
            if done:
                return value
        while True:
            value, done = attempt(key, index, slot, number, c, table)
            if done:
                return value
            number += 1

    return _device(draw)


@cache
def lone_sampler(sampler: Sampler) -> Kernel:
    """A kernel for a model that is one sampler.

    A warp waits for its slowest thread, so the draws that the first stage leaves are put off.
    """
    setup, built_in = sampler.setup, 0 if sampler.table is None else sampler.table.size
    begin, attempt = _stages(sampler)

    def fill(key: int, start: int, out: Array, parameters: Parameters, table: Array) -> None:
        if built_in:
            table = _copied(table, cuda.shared.array(built_in, float64))
        c = setup(*parameters)
        pending = 0  # has a bit for each of the thread's draws
        first_pair, step = (start >> 1) + cuda.grid(1), cuda.gridsize(1)
        pair, bit = first_pair, 1
        while pair << 1 < start + out.size:
            row = (pair << 1) - start
            even, even_done = begin(key, pair << 1, 0, c, table)
            odd, odd_done = begin(key, (pair << 1) | 1, 0, c, table)
            if row >= 0:
                out[row] = even
                pending |= 0 if even_done else bit
            if row + 1 < out.size:
                out[row + 1] = odd
                pending |= 0 if odd_done else bit << 1
            pair, bit = pair + step, bit << 2
        number = 0
        while pending:
            place = cuda.ffs(pending) - 1
            index = ((first_pair + (place >> 1) * step) << 1) | (place & 1)
            value, done = attempt(key, index, 0, number, c, table)
            number += 1
            if done:
                out[index - start] = value
                pending, number = pending & (pending - 1), 0

    return cuda.jit(fill)


@_device
def _store_totals(totals: tuple[float, ...], sums: Array) -> None:
    """Add up each total over the block's threads, in a fixed order."""
    shared, me = cuda.shared.array(THREADS, float64), cuda.threadIdx.x
    for place in range(len(totals)):
        shared[me] = totals[place]
        half = THREADS // 2
        while half:
            cuda.syncthreads()
            if me < half:
                shared[me] += shared[me + half]
            half //= 2
        if me == 0:
            sums[cuda.blockIdx.x, place] = shared[0]
        cuda.syncthreads()


# Each thread makes two neighbouring draws at a time, which share their Philox blocks.
_TEMPLATE = """
@device
def draw(key, index, member, {tables}):
{body}

@cuda.jit
def kernel(key, start, size, fault, {arguments}, {tables}):
    {before}
    pairs = ((start + size + 1) >> 1) - (start >> 1)
    cell = cuda.grid(1)
    while cell < pairs * {members}:
        member = cell // pairs if {members} > 1 else 0
        pair = (start >> 1) + cell - member * pairs
        even = draw(key, pair << 1, member, {tables})
        odd = draw(key, (pair << 1) | 1, member, {tables})
{even}
{odd}
        cell += cuda.gridsize(1)
    {after}
"""
_USE = """\
        row = (pair << 1) + {odd} - start
        if 0 <= row < size:
            if {name}[0]:
                cuda.atomic.min(fault, 0, row)
            {use}"""
_NAMES: dict[str, object] = {
    "cuda": cuda,
    "device": _device,
    "math": math,
    "rounding": _rounding,
    "child_key": child_key,
    "copied": _copied,
    "store_totals": _store_totals,
    "float64": float64,
    "int64": int64,
    **{f"decimal_{name}": value for name, value in vars(decimals).items()},
}


@lru_cache(maxsize=64)
def _compiled(source: str, samplers: tuple[Sampler, ...]) -> Kernel:
    names = _NAMES | {f"s{number}": _draw(sampler) for number, sampler in enumerate(samplers)}
    exec(source, names)
    return names["kernel"]


def _kernel(
    model: Translation, arguments: str, use: str, before: str = "", after: str = ""
) -> Kernel:
    uses = {
        name: _USE.format(name=name, odd=odd, use=use.replace("@", name))
        for odd, name in enumerate(("even", "odd"))
    }
    copies = [
        f"{name} = copied({name}, cuda.shared.array({size}, float64))"
        for name, size in model.built_in.items()
    ]
    source = _TEMPLATE.format(
        tables=model.arguments,
        body="\n".join(model.lines),
        members=max(1, *model.lengths),
        arguments=arguments,
        before="\n    ".join([*copies, before]),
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
    before = [f"c{p}, f{p} = frames[{p}, 0], frames[{p}, 1]" for p in places]
    before += [f"{total} = 0.0" for total in totals]
    use = [f"u{p} = (float64(@[{p + 1}]) - c{p}) * f{p}" for p in places]
    use += [
        f"{total} += " + " * ".join([f"u{i}"] * a + [f"u{j}"] * b)
        for total, (i, a, j, b) in zip(totals, terms, strict=True)
    ]
    after = f"store_totals(({', '.join(totals)},), sums)"
    return _kernel(model, "frames, sums", "; ".join(use), "; ".join(before), after)
