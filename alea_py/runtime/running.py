"""What the runners of scopes share: block sizes, a view of a body's plan, and cancellation."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import NamedTuple, TypeAlias

from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node
from alea_py.graph.walks import walk
from alea_py.runtime.steps import Job, Steps

BLOCK = 2**18  # long enough that threads seldom wait for the GIL between steps
EFFICIENT = 4096  # fewer lanes than this are mostly overhead


class Load(NamedTuple):
    """Rough measures of one draw."""

    cost: int = 1  # its time, where one vector step costs 1
    width: int = 1  # the elements in its longest vector
    passes: int = 0  # the most that one of its loops may make
    python: bool = False  # it calls the user's code
    slow: bool = False  # once for each draw
    custom: bool = False  # it calls a sampler of the user's
    rejects: bool = False  # it draws until a condition holds, so its cost is not known


class Runnable(Steps):
    """What the runners of scopes see of a `Plan`, which they cannot import."""

    load: Load
    order: list[Node]
    slots: dict[Node, int]
    typed: set[Node]  # whose values keep their own types

    def job(self, node: Node) -> Job:
        raise NotImplementedError

    def part(self, roots: Sequence[Node], is_given: Callable[[Node], bool]) -> Steps:
        """The steps from the nodes that are given to some others, with the same draws."""
        order = walk(roots, is_given)
        given = list(filter(is_given, order))
        jobs = {n: self.job(n) for n in order if type(n) is not Const and not is_given(n)}
        return Steps(Model(roots, (), given), order, jobs)


Plans: TypeAlias = Callable[[Model], Runnable]


class _Worker(threading.local):
    cancelled: threading.Event | None = None  # set in threads whose caller may give up
    elements = 0  # that repeats have drawn so far
    most_elements = math.inf  # while a single run of a loop is drawn


worker = _Worker()


def check_cancelled() -> None:
    if worker.cancelled and worker.cancelled.is_set():
        raise CancelledError
