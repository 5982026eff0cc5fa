"""What a search aims at: log weights and a margin, as functions of the scores."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np

from alea_py.arrays import Floats
from alea_py.backends.backend import Workers
from alea_py.backends.settings import backend
from alea_py.core.lanes import Lanes
from alea_py.core.maths import HALF_LOG_TAU
from alea_py.graph.model import Model
from alea_py.graph.nodes import Input, Node
from alea_py.laws.law import sum_down
from alea_py.runtime.points import as_inputs
from alea_py.runtime.program import Program
from alea_py.runtime.running import Load

T = TypeVar("T")
R = TypeVar("R")
_BLOCK_ELEMENTS = 2**17  # so that a likelihood over draws and data stays in the cache
_SHARED_WORK = 2**21  # less is not worth handing to a backend
_OVERFLOWED = -1e290  # a log weight that is flat only because a parameter is at the floats' end
_UNSEEN_FROM = 5.5  # a score that plain draws would hardly ever have


def log_prior(points: Floats) -> Floats:
    return -0.5 * sum_down(points * points) - len(points) * HALF_LOG_TAU


class Target:
    """Its values are a log weight and a margin. Both are -inf where one of the `events` fails."""

    def __init__(
        self, inputs: Sequence[Node], events: Sequence[Node], log_weight: Node, margin: Node
    ) -> None:
        self.inputs = inputs
        row = Input(())
        self.program = Program(Model([row, log_weight, margin], events, [row, *inputs]))
        self.load = self.program.load
        self.unseen_from = _UNSEEN_FROM

    def __call__(self, points: Floats) -> Floats:
        """A model has no mass where it is undefined, if that is too far out for a plain draw."""
        values = np.full((2, points.shape[1]), -np.inf)
        block = max(64, _BLOCK_ELEMENTS // self.load.width)
        waiting = [(start, start + block) for start in range(0, points.shape[1], block)]
        while waiting:
            start, end = waiting.pop()
            part = points[:, start:end]
            size = part.shape[1]
            given = [np.arange(start, start + size), *as_inputs(self.inputs, part)]
            try:
                rows, log_weights, margins, *_ = self.program.columns(Lanes(0, 0, size), given)
            except (ArithmeticError, ValueError):
                if size > 1:
                    waiting += [(start, start + size // 2), (start + size // 2, start + size)]
                elif np.abs(part).max() < self.unseen_from:
                    raise
                continue
            places = np.asarray(rows, np.int64)
            values[0, places], values[1, places] = log_weights, margins
        values[:, values[0] < _OVERFLOWED] = -np.inf
        return values


def shared_out(
    job: Callable[[T], R], split: Callable[[int], Iterable[T]], size: int, load: Load
) -> list[R]:
    """The job's results on parts of some points, by the backend's workers if that is worth it."""
    workers = backend.get()
    if not isinstance(workers, Workers) or not (load.slow or load.cost * size >= _SHARED_WORK):
        return list(map(job, split(size)))
    # The parts do not depend on the workers, as a sum over data may round by the size of its block.
    return list(workers.map(job, split(-(-size // (16 if load.slow else 4))), load.python))
