"""What sets one sampling method apart from another."""

from collections.abc import Sequence
from typing import Protocol

from alea_py.methods.rare import RareBranch
from alea_py.methods.tails import Look
from alea_py.questions.question import Ask, Result
from alea_py.results.estimate import Quality
from alea_py.runtime.program import Program
from alea_py.runtime.reducers import Summaries, SummariseEach
from alea_py.runtime.weights import USUAL_DEPTH


class Scheme(Protocol):
    """How one query places its points, and judges their error."""

    name: str
    program: Program
    first_size: int
    branches: list[RareBranch]  # rare ones, which it leaves to luck
    rate: float = 0.5  # the error falls as draws**-rate
    depth: float = USUAL_DEPTH  # below the largest log weight, to which draws count
    scrambles: int = 0  # whose spread gives the error, if the points are not independent

    def at_most(self, size: int) -> int:
        """The most points that it can add without passing `size`."""
        return size

    def draw(self, reducer: SummariseEach, size: int) -> Summaries:
        """Add about `size` points, and give the summaries of all so far."""

    def estimates(self, asks: Sequence[Ask], total: Summaries) -> list[Result]:
        """None at all while the points say nothing."""

    def look(self) -> Look:
        """Plain draws of the model, for the check on tails."""

    def quality(self, total: Summaries) -> Quality:
        return Quality(self.name, total.draws, total.effective, self.scrambles)
