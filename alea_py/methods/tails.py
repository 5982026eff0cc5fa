"""Spotting a tail so heavy that a standard error means nothing."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from alea_py.arrays import Floats
from alea_py.core.lanes import Lanes
from alea_py.core.uniform import UNIT
from alea_py.errors import warn
from alea_py.questions.question import Ask, Result
from alea_py.runtime.program import Program
from alea_py.runtime.reducers import Summaries
from alea_py.values.columns import to_floats

HEAVY = "heavy tail: the error bar is not valid"
TAIL_DRAWS = 2**17
_TAIL_WORK = 2**24


def _is_heavy(x: Floats, needed: float) -> bool:
    """Whether the draws suggest that E|X|**needed is infinite, by Hill's (1975) tail index."""
    sizes = np.abs(x - np.median(x))
    sizes = np.sort(sizes[sizes > 0])[::-1]
    k = min(2 * math.isqrt(len(x)), len(sizes) // 10)
    if k < 16:
        return False

    def index(top: int) -> float:
        return 1 / max(float(np.log(sizes[:top] / sizes[top]).mean()), 1e-9)

    # The far end must agree, or a light tail with a shoulder would count.
    return index(k) < needed * (1 + 1 / math.sqrt(k)) and index(max(8, k // 16)) < 1.4 * needed


class Look:
    """The first of some lanes, drawn again so that the tail itself can be seen."""

    def __init__(self, program: Program, lanes: Lanes) -> None:
        self.program = program
        self.lanes = lanes
        self._drawn: dict[int, list[Floats]] = {}

    def is_heavy(self, places: Sequence[int], needed: float) -> bool:
        short = min(self.lanes.size, TAIL_DRAWS)
        # A longer look has to agree, where one is cheap.
        long = max(short, min(8 * TAIL_DRAWS, _TAIL_WORK // self.program.load.cost))
        return all(
            any(_is_heavy(self._draws(size)[place], needed) for place in places)
            for size in (short, long)
        )

    def _draws(self, size: int) -> list[Floats]:
        """Equally weighted ones."""
        if size not in self._drawn:
            lanes = Lanes(self.lanes.key, self.lanes.start, size)
            columns = [to_floats(column, "a moment") for column in self.program.columns(lanes)]
            if self.program.weighted:
                logs = columns.pop()
                kept = np.log(lanes.enter(0, 0).draw(UNIT, 1)) < logs - logs.max()
                columns = [column[kept] for column in columns]
            self._drawn[size] = columns
        return self._drawn[size]


def with_tails_checked(
    asks: Sequence[Ask], total: Summaries, results: list[Result], new_look: Callable[[], Look]
) -> list[Result]:
    look = None
    checked = []
    for (question, places), summary, result in zip(asks, total.parts, results, strict=True):
        if not result.caveat and (needed := question.tail_index_needed(summary)):
            look = look or new_look()
            if look.is_heavy(places, needed):
                warn(f"{HEAVY}, and the moment may not exist; quantiles are safe")
                result = result._replace(stderr=math.inf, caveat=HEAVY)
        checked.append(result)
    return checked
