"""The one way in which nodes are run: as a list of steps, on one block of draws at a time."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from alea_py.arrays import Ints
from alea_py.core.lanes import Lanes
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node
from alea_py.values.columns import Argument, Column, filled, pick
from alea_py.values.logic import truth

Action: TypeAlias = Callable[[list[Argument], Lanes], Column]
Job: TypeAlias = tuple[Action, Sequence[Node]]  # how a node is made, and from what
Jobs: TypeAlias = dict[Node, Job]
Values: TypeAlias = dict[Node, Argument]
# A node, its action, what that reads, and which of those nothing reads later.
# With no action, it keeps the rows in which the node, an event, holds, and reads all that is live.
Step: TypeAlias = tuple[Node, Action | None, Sequence[Node], list[Node]]


def _schedule(model: Model, order: Sequence[Node], jobs: Jobs) -> list[Step]:
    """It uses up the jobs."""
    steps: list[Step] = []
    events = list(model.evidence[::-1])
    wanted = set(model.nodes)
    for node in order:
        # A plain source is drawn only when it is first read, so that few columns are live.
        if node in jobs and (node.inputs or node in wanted):
            for due in (*jobs[node][1], node):
                if due in jobs:
                    action, reads = jobs.pop(due)
                    steps.append((due, action, reads, []))
        while events and events[-1] not in jobs:
            event = events.pop()
            steps.append((event, None, [event], []))
    return steps


class Steps:
    """The model's evidence is events, and rows that fail one are dropped."""

    def __init__(self, model: Model, order: Sequence[Node], jobs: Jobs) -> None:
        self.model = model
        self.constants: Values = {n: n.value for n in order if type(n) is Const}
        self.steps = _schedule(model, order, jobs)
        self.live = self._free_after_last_reads()

    def _free_after_last_reads(self) -> int:
        """Fill in what each step frees, and give the most columns that are live at once."""
        constants = self.constants
        needed = set(self.model.roots).difference(constants)
        most = 1
        for place, (node, action, reads, frees) in reversed(list(enumerate(self.steps))):
            if not action:
                self.steps[place] = node, None, [node, *needed], frees
            for read in reads:
                if read not in needed and read not in constants:
                    needed.add(read)
                    frees.append(read)
            if action:
                needed.discard(node)
            if len(needed) > most:
                most = len(needed)
        return most

    def start(self, given: Sequence[Argument]) -> Values:
        values = dict(self.constants)
        if self.model.inputs:
            values.update(zip(self.model.inputs, given, strict=True))
        return values

    def run_accepted(
        self, lanes: Lanes, given: Sequence[Argument] = ()
    ) -> tuple[Ints | None, list[Column]]:
        """The rows in which the events hold, and the roots there. Later steps skip the rest."""
        values = self.start(given)
        kept = advance(self.steps, values, lanes)
        size = lanes.size if kept is None else len(kept)
        if kept is not None and not size:
            return kept, [np.empty(0) for _ in self.model.roots]
        return kept, [filled(values[root], size) for root in self.model.roots]

    def run(self, lanes: Lanes, given: Sequence[Argument] = ()) -> list[Column]:
        return self.run_accepted(lanes, given)[1]


def advance(steps: Sequence[Step], values: Values, lanes: Lanes) -> Ints | None:
    """Add to the values. Gives the rows that are left, if there is an event among the steps."""
    kept = None
    value_of = values.__getitem__
    for node, action, reads, frees in steps:
        arguments = [*map(value_of, reads)]
        for read in frees:
            del values[read]
        if action:
            values[node] = action(arguments, lanes)
            continue
        rows = truth(filled(arguments[0], lanes.size), "condition").nonzero()[0]
        kept = rows if kept is None else kept[rows]
        if not len(rows):
            break
        lanes = lanes.pick(rows)
        for other in reads[1:]:
            values[other] = pick(values[other], rows)
    return kept
