"""What every question has, and what comes of it."""

from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from alea_py.arrays import Array, Floats, Numbers
from alea_py.errors import NotExactError
from alea_py.exact.solver import Solver
from alea_py.graph.nodes import Node
from alea_py.laws.numbers import Number
from alea_py.quadrature.integrator import Integrator
from alea_py.runtime.reducers import Summariser, Summary

S = TypeVar("S", bound=Summary)

ALL_ALIKE = "every draw was the same"


class Result(NamedTuple):
    value: Number | Array
    stderr: Numbers = 0.0
    probability: bool = False
    caveat: str = ""  # why the standard error is infinite, if it is
    trusted: bool = True  # enough draws stand behind the standard error for `tol` to stop on it
    keys: Array | None = None  # for a table, its values


class Question(Generic[S]):
    """Asked of one node, or of two."""

    @property
    def feels_tails(self) -> bool:
        return False

    def on_arrays(self, nodes: Sequence[Node]) -> Result:
        """Exactly, by formulas on whole arrays. The nodes have no evidence, and may be vectors."""
        raise NotExactError("no formula on arrays is known")

    def exact(self, solver: Solver, nodes: Sequence[Node]) -> Result:
        raise NotImplementedError

    def integrated(self, integrator: Integrator, nodes: Sequence[Node]) -> Result:
        """Its `stderr` is a bound on the error."""
        raise NotExactError("this question is not integrated")

    def summariser(self) -> Summariser[S]:
        raise NotImplementedError

    def estimate(self, summary: S, independent: bool) -> Result:
        """`independent` says whether the points were, as random draws are."""
        raise NotImplementedError

    def tail_index_needed(self, summary: S) -> Floats | None:
        """If the summary hints at a heavy tail, the least index at which the error bar is valid.

        It has an entry for each element, which is 0 where there is no such hint.
        """
        return None


class Ask(NamedTuple):
    """A question, and the places of the model's roots that it is about."""

    question: Question[Any]
    places: tuple[int, ...]
