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

    def _task_size(self, program: Program, points: Points) -> int:
        if program.plan.slow and self.local:  # the least, so that progress shows
            return points.task_size(0)
        efficient = self.task_cost / program.load.cost
        return points.task_size(min(points.size / (4 * self.count), efficient))

    def reduce(self, program: Program, reducer: Reducer[M], points: Points) -> Iterator[M]:
        size = self._task_size(program, points)
        job = methodcaller("reduce", program, reducer)
        results = self.map(job, points.split(size), program.load.python)
        return with_progress(results, size, points.size, self.progress)

    def each_part(
        self, job: Callable[[Lanes], T], program: Program, lanes: Lanes, unit: int
    ) -> Iterator[T]:
        """The job's results on parts of the lanes, each of some whole units."""
        size = self._task_size(program, RandomPoints(lanes, unit))
        results = self.map(job, lanes.split(size), program.load.python)
        return with_progress(results, size, lanes.size, self.progress)

    def take(self, program: Program, lanes: Lanes) -> Arrays:
        unit = 16 if program.plan.slow else program.block
        return to_arrays(concatenate(list(self.each_part(program.draws, program, lanes, unit))))
