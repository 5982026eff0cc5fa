"""What every backend does, and the splitting into tasks that most of them share."""

from collections.abc import Callable, Iterable, Iterator
from operator import methodcaller
from typing import Protocol, TypeVar

from alea_py.backends.progress import with_progress
from alea_py.core.lanes import Lanes
from alea_py.runtime.points import Points, RandomPoints
from alea_py.runtime.program import Program
from alea_py.runtime.reducers import M, Reducer
from alea_py.values.columns import Arrays, concatenate, to_arrays

T = TypeVar("T")
Task = TypeVar("Task")


class Backend(Protocol):
    progress: bool | None
    local: bool  # it works in this process's memory

    def take(self, program: Program, lanes: Lanes) -> Arrays: ...

    def reduce(self, program: Program, reducer: Reducer[M], points: Points) -> Iterator[M]:
        """The result of each task that the points are split into, in order."""


class Workers:
    """A backend that splits the points into tasks. Subclasses say how tasks are run."""

    count: int
    progress: bool | None = None
    local = False
    task_cost: int  # the work in a task that is long enough to be efficient

    def map(self, job: Callable[[Task], T], tasks: Iterable[Task], python: bool) -> Iterator[T]:
        """The results in order, with a bounded number of tasks in flight."""
        raise NotImplementedError

    def each_task(self, job: Callable[..., T], program: Program, points: Points) -> Iterator[T]:
        """The job's results on parts of the points."""
        wanted = min(points.size / (4 * self.count), self.task_cost / program.load.cost)
        # Slow tasks are as short as may be, so that progress shows.
        size, tasks = points.tasks(0 if program.plan.slow and self.local else wanted)
        results = self.map(job, tasks, program.load.python)
        return with_progress(results, size, points.size, self.progress)

    def reduce(self, program: Program, reducer: Reducer[M], points: Points) -> Iterator[M]:
        return self.each_task(methodcaller("reduce", program, reducer), program, points)

    def take(self, program: Program, lanes: Lanes) -> Arrays:
        points = RandomPoints(lanes, 16 if program.plan.slow else program.block)
        parts = self.each_task(methodcaller("draws", program), program, points)
        return to_arrays(concatenate(list(parts)))
