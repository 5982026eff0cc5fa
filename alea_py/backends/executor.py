"""Sampling on a `concurrent.futures.Executor` or a Dask client."""

import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from typing import Any

import cloudpickle

from alea_py.backends.backend import T, Task, Workers
from alea_py.backends.threads import usable_cores
from alea_py.errors import UsageError

_KEPT_JOBS = 8
_jobs: dict[str, Callable[[object], object]] = {}  # in a worker: the jobs that it was sent lately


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
        return _pickled((job(task), None))
    except Exception as error:
        return _pickled((None, error))


def _pickled(value: object) -> bytes:
    """cloudpickle carries even lambdas, and classes that a script defines."""
    data: bytes = cloudpickle.dumps(value)
    return data


class Remote(Workers):
    """Each task runs on one thread, so workers use no more cores than they were given."""

    task_cost = 2**28

    def __init__(self, executor: Any) -> None:
        if isinstance(executor, Executor):
            self.executor = executor
            self.count = getattr(executor, "_max_workers", usable_cores())
        elif hasattr(executor, "get_executor"):
            self.executor = executor.get_executor(pure=False)
            self.count = max(1, sum(executor.nthreads().values()))
        else:
            raise UsageError(
                "using: executor must be a concurrent.futures.Executor or a "
                f"dask.distributed.Client, got {type(executor).__name__}"
            )

    def map(self, job: Callable[[Task], T], tasks: Iterable[Task], python: bool) -> Iterator[T]:
        try:
            shipment = _pickled(job)
        except (TypeError, pickle.PicklingError) as error:
            raise UsageError(f"the model cannot be sent to the workers: {error}") from error
        name = uuid.uuid4().hex
        flight: dict[Future[bytes | None], tuple[int, Task]] = {}
        ready: dict[int, T] = {}
        numbered = enumerate(tasks)
        wanted = 0

        def send(number: int, task: Task, with_job: bool) -> None:
            future = self.executor.submit(_work, name, shipment if with_job else None, task)
            flight[future] = number, task

        try:
            while True:
                while len(flight) + len(ready) < 3 * self.count and (item := next(numbered, None)):
                    send(*item, with_job=item[0] < self.count)
                if not flight:
                    return
                for future in wait(flight, return_when=FIRST_COMPLETED).done:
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
