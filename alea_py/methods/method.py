"""What a method is given, and what it gives back."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from alea_py.core.random import Seed
from alea_py.errors import AleaError
from alea_py.graph.model import Model
from alea_py.questions.question import Ask, Result
from alea_py.results.estimate import Quality


class Options(NamedTuple):
    rng: Seed
    samples: int
    tol: float | None
    capped: bool = False  # the user gave `samples`


class Answer(NamedTuple):
    results: list[Result]  # one for each ask
    quality: Quality


class Declined(NamedTuple):
    """If every method declines, the last reason that is `telling` is raised."""

    reason: AleaError
    telling: bool = True  # it says more than an earlier method's would


class Method(Protocol):
    def answer(self, model: Model, asks: Sequence[Ask], options: Options) -> Answer | Declined:
        """Answer all the asks in one way. It raises only for a fault that no method could mend."""
