"""The default backend: threads of this process, whose kernels do not hold the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import chain, islice

import numpy as np

from alea_py.arrays import Array
from alea_py.backends.backend import T, Task, Workers
from alea_py.core.batches import LONG
from alea_py.core.lanes import Lanes, Stream
from alea_py.laws.finite import FiniteLaw
from alea_py.runtime import running
from alea_py.runtime.points import RandomPoints
from alea_py.runtime.program import Program
from alea_py.values.columns import (
    Arrays,
    Column,
    Vector,
    concatenate,
    from_array,
    is_numeric,
    to_arrays,
)

_SHARED_FROM = 2**17  # fewer draws from one sampler are done before a thread wakes
_PILOT = 256


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, "alea_py")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of the threads


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Gathering:
    """Draws go straight into one array, so long as they have the type and shape of the `first`.

    Any others are set aside, and joined with the rest at the end.
    """

    def __init__(self, program: Program, lanes: Lanes, first: Column) -> None:
        self.program = program
        self.lanes = lanes
        self.set_aside: dict[int, Column] = {}
        self.kind: type | None = None  # of the columns that may go into the array
        self.out: Array = np.empty(0)
        is_grid = isinstance(first, Vector) and first.fixed and is_numeric(first.flat)
        if is_grid or isinstance(first, np.ndarray):
            like = np.asarray(to_arrays(first))
            by_rows = like.ndim > 1 and like.shape[-1] > LONG  # as blocks are
            self.out = np.empty((lanes.size, *like.shape[1:]), like.dtype, "C" if by_rows else "F")
            self.kind = type(first)
        else:
            np.empty((lanes.size, program.load.width))  # fails now if the result cannot fit
        self._store(0, first)

    def draw(self, points: RandomPoints) -> None:
        part = points.lanes
        start = part.start - self.lanes.start
        if recipe := self.program.recipe:
            part.draw(recipe, 0, self.out[start : start + part.size])
        elif batch := self.program.batch:
            batch.follow_recipes(Stream(part, 0), self.out[start : start + part.size].T)
        else:
            for offset, (column,) in self.program.blocks(part):
                self._store(start + offset, column)

    def _store(self, start: int, column: Column) -> None:
        out = self.out[start : start + len(column)]
        own = to_arrays(column) if type(column) is self.kind else None
        if isinstance(own, np.ndarray) and own.dtype == out.dtype and own.shape == out.shape:
            out[:] = own
        else:
            self.set_aside[start] = column

    def result(self) -> Arrays:
        if not self.set_aside:
            return self.out
        pieces = []
        done = 0
        for start, column in sorted(self.set_aside.items()):
            pieces += [from_array(self.out[done:start]), column]
            done = start + len(column)
        return to_arrays(concatenate([*pieces, from_array(self.out[done:])]))


class Threads(Workers):
    local = True
    task_cost = 2**24

    def __init__(self, count: int) -> None:
        self.count = count

    def map(self, job: Callable[[Task], T], tasks: Iterable[Task], python: bool) -> Iterator[T]:
        tasks = iter(tasks)
        head = list(islice(tasks, 2))
        # The user's code gains nothing from threads, and may not be safe in them.
        if python or self.count == 1 or len(head) == 1:
            yield from map(job, chain(head, tasks))
            return
        cancelled = threading.Event()

        def work(task: Task) -> T:
            running.worker.cancelled = cancelled
            running.check_cancelled()
            return job(task)

        flight: deque[Future[T]] = deque()
        try:
            for task in chain(head, tasks):
                flight.append(_pool(self.count).submit(work, task))
                if len(flight) > 4 * self.count:
                    yield flight.popleft().result()
            while flight:
                yield flight.popleft().result()
        finally:
            cancelled.set()

    def take(self, program: Program, lanes: Lanes) -> Arrays:
        recipe = program.recipe
        if _is_one_task(program, lanes.size):
            return to_arrays(program.draws(lanes))
        first = _first_draws(program, lanes)
        rest = lanes.part(len(first), lanes.size)
        gathering = Gathering(program, lanes, first)
        # One task a thread, where that is short: each hand-over costs tens of microseconds.
        share = -(-rest.size // (32 if program.plan.slow else self.count))
        unit = max(_SHARED_FROM // 2, min(share, 2**22)) if recipe else min(share, program.block)
        if program.batch:  # it needs no blocks
            unit = max(1, min(share, 2**22 // program.batch.length))
        for _ in self.each_task(gathering.draw, program, RandomPoints(rest, unit)):
            pass
        return gathering.result()


def _is_one_task(program: Program, size: int) -> bool:
    if isinstance(program.law, FiniteLaw) and not is_numeric(program.law.values):
        return True  # objects hold the GIL
    return size < _SHARED_FROM if program.recipe else size <= max(1, program.block // 2)


def _first_draws(program: Program, lanes: Lanes) -> Column:
    """They show the type of the result. There are none where that is known."""
    if program.recipe:
        return np.empty(0, program.recipe.sampler.dtype)
    if batch := program.batch:
        return Vector(np.empty(0, batch.recipes[0].sampler.dtype), batch.length, 0)
    return program.draws(lanes.part(0, max(1, min(lanes.size // 2, _PILOT, program.block // 16))))
