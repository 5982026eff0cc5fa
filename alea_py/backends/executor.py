"""Sampling on a `concurrent.futures.Executor` or a Dask client."""

import inspect
import math
import pickle
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from queue import Empty, SimpleQueue
from typing import Any

import cloudpickle

from alea_py.backends.backend import T, Task, Workers
from alea_py.backends.threads import usable_cores
from alea_py.callbacks.function import OneQuery, by_value
from alea_py.errors import UsageError

_KEPT_JOBS = 8
_RECOUNT_SECONDS = 0.5
_EXPECTED_THREADS = 8
_jobs: dict[str, Callable[[object], object]] = {}  # in a worker: the jobs that it was sent lately
_dumps: Callable[[object], bytes] = cloudpickle.dumps  # it carries lambdas, and a script's classes


def _work(name: str, shipment: bytes | None, task: object) -> bytes | None:
    """The pickled pair (result, error), or None if this worker has yet to be sent the job."""
    job = _jobs.get(name)
    if job is None and shipment is None:
        return None
    try:
        if job is None:
            job = _jobs[name] = pickle.loads(shipment or b"")
            for old in list(_jobs)[:-_KEPT_JOBS]:
                _jobs.pop(old, None)
        with OneQuery():
            return _dumps((job(task), None))
    except Exception as error:
        return _dumps((None, _Failure(error)))


class _Failure:
    """It unpickles as the error. Python would call an `__init__` with arguments that do not fit."""

    def __init__(self, error: Exception) -> None:
        self.error = error

    def __reduce__(self) -> str | tuple[object, ...]:
        kind = type(self.error)
        if kind.__reduce__ is not Exception.__reduce__ or not inspect.isfunction(kind.__init__):
            return self.error.__reduce__()
        return _without_init, (kind, self.error.args), vars(self.error)


def _without_init(kind: type[Exception], args: tuple[object, ...]) -> Exception:
    return kind.__new__(kind, *args)


def _by_value(job: object) -> bytes | None:
    """With all that its functions read. None if that holds a lock, a connection or the like."""
    token = by_value.set(True)
    try:
        return _dumps(job)
    except (TypeError, AttributeError, RecursionError, pickle.PicklingError):
        return None
    finally:
        by_value.reset(token)


class Remote(Workers):
    """Each task runs on one thread, so workers use no more cores than they were given."""

    task_cost = 2**30

    def __init__(self, executor: Any) -> None:
        self.executor = executor
        self.is_dask = hasattr(executor, "nthreads")
        self._count: int = getattr(executor, "_max_workers", usable_cores())
        self._counted_at = -math.inf
        if not self.is_dask and not isinstance(executor, Executor):
            raise UsageError(
                "using: executor must be a concurrent.futures.Executor or a "
                f"dask.distributed.Client, got {type(executor).__name__}"
            )

    @property
    def count(self) -> int:  # type: ignore[override]
        """A cluster may grow or shrink at any time, and may start with no workers."""
        if self.is_dask and time.monotonic() > self._counted_at + _RECOUNT_SECONDS:
            self._count = sum(self.executor.nthreads().values()) or _EXPECTED_THREADS
            self._counted_at = time.monotonic()
        return self._count

    def map(self, job: Callable[[Task], T], tasks: Iterable[Task], python: bool) -> Iterator[T]:
        try:
            shipment = _by_value(job) or _dumps(job)
        except (TypeError, AttributeError, RecursionError, pickle.PicklingError) as error:
            raise UsageError(f"the model cannot be sent to the workers: {error}") from error
        name = uuid.uuid4().hex
        flight: dict[Future[bytes | None], tuple[int, Task]] = {}
        ready: dict[int, T] = {}
        numbered = enumerate(tasks)
        finished: SimpleQueue[Future[bytes | None]] = SimpleQueue()
        options = {"pure": False} if self.is_dask else {}
        wanted = 0

        def send(number: int, task: Task, with_job: bool) -> None:
            future = self.executor.submit(
                _work, name, shipment if with_job else None, task, **options
            )
            flight[future] = number, task
            future.add_done_callback(finished.put)

        try:
            while True:
                count = self.count
                while len(flight) + len(ready) < 3 * count and (item := next(numbered, None)):
                    send(*item, with_job=item[0] < count)
                if not flight:
                    return
                try:
                    future = finished.get(timeout=_RECOUNT_SECONDS)
                except Empty:
                    continue
                number, task = flight.pop(future)
                if (reply := future.result()) is None:
                    send(number, task, with_job=True)
                    continue
                ready[number], failure = pickle.loads(reply)
                if failure is not None:
                    raise failure
                while wanted in ready:
                    yield ready.pop(wanted)
                    wanted += 1
        finally:
            for future in flight:
                future.cancel()
