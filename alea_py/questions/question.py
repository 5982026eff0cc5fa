"""What every question has, and what comes of it."""

from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from attrs import frozen

from alea_py.arrays import Array, Flags, Floats, Numbers
from alea_py.errors import NotExactError
from alea_py.exact.solver import Solver
from alea_py.graph.forms import Atom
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
    trusted: bool | Flags = True  # enough draws stand behind the standard error
    keys: Array | None = None  # for a table, its values

    def voided(self, where: bool | Flags, caveat: str) -> "Result":
        """With no error bar where the flags say, if that changes anything."""
        if not np.any(where & np.isfinite(self.stderr)):
            return self
        return self._replace(stderr=np.where(where, np.inf, self.stderr)[()], caveat=caveat)


class Question(Generic[S]):
    """Asked of one node, or of two."""

    @property
    def tail_order(self) -> int:
        """The power of a draw that moves the answer, or 0 if a far one is like any other."""
        return 0

    @property
    def tail_levels(self) -> Sequence[float]:
        """The levels of the quantiles that it is about."""
        return ()

    def events(self, node: Node) -> list[Node]:
        """Those whose chances it asks for."""
        return []

    def of_scalars(self, node: Node, most: int) -> list[tuple[Node, "Question[Any]"]]:
        """The same, as questions about single values. There are none if they would be too many."""
        return [(node, self)] if isinstance(node.form, Atom) else []

    def on_arrays(self, nodes: Sequence[Node]) -> Result:
        """Exactly, by formulas on whole arrays. The nodes have no evidence, and may be vectors."""
        raise NotExactError("no formula on arrays is known")

    def exact(self, solver: Solver, nodes: Sequence[Node]) -> Result:
        raise NotImplementedError

    def integrated(self, integrator: Integrator, nodes: Sequence[Node]) -> Result:
        """Its `stderr` is a bound on the error."""
        raise NotExactError("this question is not integrated")

    def summariser(self) -> Summariser:
        raise NotImplementedError

    def estimate(self, summary: S, independent: bool) -> Result:
        """`independent` says whether the points were, as random draws are."""
        raise NotImplementedError

    def tail_index_needed(self, summary: S) -> Floats | None:
        """If the summary hints at a heavy tail, the least index at which the error bar is valid.

        It has an entry for each element, which is 0 where there is no such hint.
        """
        return None


@frozen(eq=False)
class AtLevels(Question[S]):
    levels: Floats

    @property
    def tail_levels(self) -> Sequence[float]:
        return list(self.levels.tolist())


class Ask(NamedTuple):
    """A question, and the places of the model's roots that it is about."""

    question: Question[Any]
    places: tuple[int, ...]


def tail_order(asks: Sequence[Ask]) -> int:
    return max([ask.question.tail_order for ask in asks])
