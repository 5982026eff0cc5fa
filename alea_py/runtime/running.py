"""What the runners of scopes share: block sizes, a view of a body's plan, and cancellation."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import NamedTuple, Protocol, TypeAlias

from alea_py.arrays import Ints
from alea_py.core.lanes import Lanes
from alea_py.graph.model import Model
from alea_py.graph.nodes import Node
from alea_py.runtime.steps import Job, Step, Steps, Values
from alea_py.values.columns import Argument, Column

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


class Runnable(Protocol):
    """A `Plan`, which the runners that it calls cannot import."""

    load: Load
    model: Model
    order: list[Node]
    steps: list[Step]
    slots: dict[Node, int]
    typed: set[Node]  # whose values keep their own types

    def job(self, node: Node) -> Job: ...
    def part(self, roots: Sequence[Node], is_given: Callable[[Node], bool]) -> Steps: ...
    def start(self, given: Sequence[Argument]) -> Values: ...
    def run(self, lanes: Lanes, given: Sequence[Argument] = ()) -> list[Column]: ...
    def run_accepted(
        self, lanes: Lanes, given: Sequence[Argument] = ()
    ) -> tuple[Ints | None, list[Column]]: ...


Plans: TypeAlias = Callable[[Model], Runnable]


class _Worker(threading.local):
    cancelled: threading.Event | None = None  # set in threads whose caller may give up
    elements = 0  # that repeats have drawn so far
    most_elements = math.inf  # while a single run of a loop is drawn


worker = _Worker()


def check_cancelled() -> None:
    if worker.cancelled and worker.cancelled.is_set():
        raise CancelledError
