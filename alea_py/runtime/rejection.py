"""Drawing under a condition, by rejection."""

import numpy as np

from alea_py.arrays import Ints
from alea_py.core.lanes import BLOCK_ELEMENTS, Lanes
from alea_py.errors import EvidenceError
from alea_py.graph.scopes import Rejection
from alea_py.runtime.running import BLOCK, EFFICIENT, Load, Plans, check_cancelled
from alea_py.values.columns import Argument, Column, assemble, pick
from alea_py.values.grouping import group

# Rejection's limits, in candidates times the cost of one: with no hit, and for one block.
NO_HIT_WORK, BLOCK_WORK = 2**28, 2**34


def _check_budget(load: Load, pending: int, tries: int, hits: int) -> None:
    tries_to_come = pending * tries / (hits + 1)
    if tries * load.cost > NO_HIT_WORK and (not hits or tries_to_come * load.cost > BLOCK_WORK):
        raise EvidenceError(
            f"the condition held in {hits:,} of {tries:,} tries: it is impossible, or too rare to "
            "sample. For a continuous value that was seen exactly, use X.observe(Y, value), where "
            "Y is a family, a mixture such as Choice([Normal(mu, 1), Normal(0, 9)]), or a sum or "
            "product with a continuous one"
        )


def _candidates_each(load: Load, pending: int, tries: int, hits: int) -> int:
    """Enough to fill a block, but few beside what a hit takes, as those after it are wasted."""
    room = max(1, min(BLOCK, BLOCK_ELEMENTS // 2 // load.width))
    worthwhile = max(tries // (4 * hits + 4), 0 if load.python else EFFICIENT // pending)
    return max(1, min(worthwhile, room // pending))


def draw_accepted(
    plans: Plans, node: Rejection, slot: int, inputs: list[Argument], lanes: Lanes
) -> Column:
    """Each draw is its own first candidate that passes, however many are tried at a time."""
    plan, size = plans(node.body), lanes.size
    pending: Ints = np.arange(size)
    parts = []
    attempt = tries = hits = 0
    while len(pending):
        check_cancelled()
        _check_budget(plan.load, len(pending), tries, hits)
        candidates = _candidates_each(plan.load, len(pending), tries, hits)
        passed, (values,) = plan.run_accepted(lanes.enter_range(slot, attempt, candidates))
        assert passed is not None, "a rejection has events"
        attempt += candidates
        tries += candidates * len(pending)
        hits += len(passed)
        if not len(passed):
            continue
        if candidates > 1:
            passed %= len(pending)
            _, first = group([passed], len(passed))
            passed, values = passed[first], pick(values, first)
        parts.append((pending[passed], values))
        waiting = np.ones(len(pending), bool)
        waiting[passed] = False
        rest = waiting.nonzero()[0]
        pending, lanes = pending[rest], lanes.pick(rest)
    return assemble(parts, size)
