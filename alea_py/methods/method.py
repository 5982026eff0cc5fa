"""What a method is given, and what it gives back."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from alea_py.arrays import Floats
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
    rtol: float | None = None

    def tolerance(self, value: object) -> Floats:
        """The standard error that will do. Given both `tol` and `rtol`, either is enough."""
        if not self.tol and not self.rtol:
            return np.array(np.inf)
        relative = (self.rtol or 0.0) * np.abs(np.asarray(value, float))
        return np.asarray(np.maximum(self.tol or 0.0, relative))


class Query(NamedTuple):
    model: Model
    asks: Sequence[Ask]
    options: Options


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
