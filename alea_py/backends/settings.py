"""`using`: the choice of backend."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

from alea_py.backends.backend import Backend, Workers
from alea_py.backends.threads import Threads, usable_cores
from alea_py.core.random import whole_number
from alea_py.errors import ParameterError
from alea_py.runtime.points import Points, RandomPoints
from alea_py.runtime.program import Program
from alea_py.runtime.reducers import M, Reducer, merge_in_pairs

MAX_THREADS = 1024
backend: ContextVar[Backend] = ContextVar("backend", default=Threads(usable_cores()))  # noqa: B039


def can_weigh() -> bool:
    """Whether the backend in use runs models with weights. A GPU does not."""
    return isinstance(backend.get(), Workers)


def reduced(program: Program, reducer: Reducer[M], points: Points) -> M:
    """By the backend in use."""
    chosen = backend.get()
    if chosen.local and type(points) is RandomPoints and points.lanes.size <= points.chunk:
        return reducer(program.columns(points.lanes), points.lanes)
    return merge_in_pairs(chosen.reduce(program, reducer, points))


@contextmanager
def using(
    *,
    threads: int | None = None,
    executor: object = None,
    device: Literal["cpu", "cuda"] | None = None,
    progress: bool | None = None,
) -> Iterator[None]:
    """Choose where sampling runs. It changes no result, beyond a GPU's rounding.

    Give at most one of `threads`, `executor` (a `concurrent.futures.Executor` or a Dask client)
    and `device="cuda"`. `progress` forces the bar for long work on or off.

    >>> from alea_py import Normal, take
    >>> with using(threads=1):
    ...     one = take(5, Normal(0, 1), 200_000)
    >>> bool((one == take(5, Normal(0, 1), 200_000)).all())
    True
    """
    if device not in (None, "cpu", "cuda"):
        raise ParameterError(f'using: device must be "cpu" or "cuda", got {device!r}')
    if (threads is not None) + (executor is not None) + (device == "cuda") > 1:
        raise ParameterError('using: give only one of threads, executor and device="cuda"')
    outer = backend.get()
    chosen = copy.copy(outer)
    if executor is not None:
        from alea_py.backends.executor import Remote

        chosen = Remote(executor)
    elif device == "cuda":
        from alea_py.backends.cuda.backend import Cuda

        chosen = Cuda()
    elif threads is not None or device == "cpu":
        count = usable_cores() if threads is None else whole_number(threads, "using", "threads", 1)
        chosen = Threads(min(count, MAX_THREADS))
    chosen.progress = outer.progress if progress is None else progress
    token = backend.set(chosen)
    try:
        yield
    finally:
        backend.reset(token)
