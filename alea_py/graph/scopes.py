"""Scopes: nodes that run a model of their own, their body, on fresh randomness each time."""

from typing import Protocol

from alea_py.errors import LimitError
from alea_py.graph.forms import SCALAR, UNKNOWN, Form, RecordForm, VectorForm
from alea_py.graph.model import Model
from alea_py.graph.nodes import Node, constant_of
from alea_py.values.columns import Value


class Repeat(Node):
    """A vector of independent runs of `body`, or their `total`.

    Inputs: the count, then what the body shares.
    """

    __slots__ = ("body", "total")

    def __init__(self, inputs: tuple[Node, ...], body: Model, total: bool = False) -> None:
        self.body = body
        self.total = total
        vector = VectorForm(constant_of(inputs[0], int), body.root.form)
        Node.__init__(self, inputs, body.root.form if total else vector)

    def settings(self) -> tuple[object, ...]:
        return self.body, self.total


class Loop(Node):
    """The pair (final state, passes). Inputs: the start, the most passes, then what is shared.

    Each body takes the state, then the shared values.
    """

    __slots__ = ("limit", "state", "step", "until")

    def __init__(
        self,
        inputs: tuple[Node, ...],
        step: Model,
        until: Model | None,
        limit: int | None,
        state: Form,
    ) -> None:
        self.step = step
        self.until = until
        self.limit = limit
        self.state = state
        Node.__init__(self, inputs, RecordForm((state, SCALAR), None))

    def settings(self) -> tuple[object, ...]:
        return self.step, self.until, self.limit, self.state


def unfinished(share: float, limit: int | None) -> LimitError:
    when = "never stop" if limit is None else f"had not stopped after {limit:,} passes"
    return LimitError(f"loop: {100 * share:.3g}% of runs {when}. Check `until`, or raise `limit`")


class Branches(Protocol):
    name: str

    def body(self, value: Value) -> Model: ...


class Bind(Node):
    """A draw of the body that `branches` has for the first input. The other inputs are shared."""

    __slots__ = ("branches",)

    def __init__(self, inputs: tuple[Node, ...], branches: Branches) -> None:
        self.branches = branches
        Node.__init__(self, inputs, UNKNOWN)

    def settings(self) -> tuple[object, ...]:
        return (self.branches,)


class Rejection(Node):
    """A draw of `body`, made again until its events hold."""

    __slots__ = ("body",)

    def __init__(self, inputs: tuple[Node, ...], body: Model) -> None:
        self.body = body
        Node.__init__(self, inputs, body.root.form)

    def settings(self) -> tuple[object, ...]:
        return (self.body,)
