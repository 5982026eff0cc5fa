"""Scopes: nodes that run a model of their own, their body, on fresh randomness each time."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Protocol

from alea_py.errors import LimitError
from alea_py.graph.build import aligned
from alea_py.graph.forms import SCALAR, UNKNOWN, Form, RecordForm, VectorForm
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Input, Node, constant_of, is_op
from alea_py.graph.walks import walk
from alea_py.values.columns import Value
from alea_py.values.operations import INDEX, WHERE

DEFAULT_LOOP_LIMIT = 100_000


class Repeat(Node):
    """A vector of independent runs of `body`, or their `total`.

    Inputs: the count, then what the body shares. `adding` is the detail of a total's additions.
    """

    __slots__ = ("adding", "body", "total")

    def __init__(
        self, inputs: tuple[Node, ...], body: Model, total: bool = False, adding: object = None
    ) -> None:
        self.body = body
        self.adding = adding
        self.total = total
        vector = VectorForm(constant_of(inputs[0], int), body.root.form)
        Node.__init__(self, inputs, body.root.form if total else vector)

    def settings(self) -> tuple[object, ...]:
        return self.body, self.total, self.adding


class Part(IntEnum):
    """The fields of a loop's value."""

    STATE = 0  # the last
    STEPS = 1
    PATH = 2


class Loop(Node):
    """Inputs: the start, the most passes, then what is shared. It gives the parts that are `read`.

    Each body takes the state, the passes so far, then the shared values.
    """

    __slots__ = ("limit", "read", "state", "step", "until")

    def __init__(
        self,
        inputs: tuple[Node, ...],
        step: Model,
        until: Model | None,
        limit: int | None,
        state: Form,
        read: frozenset[Part] = frozenset(Part),
    ) -> None:
        self.step = step
        self.until = until
        self.limit = limit
        self.state = state
        self.read = read
        passes = None if until else constant_of(inputs[1], int)
        path = VectorForm(None if passes is None else passes + 1, state)
        Node.__init__(self, inputs, RecordForm((state, SCALAR, path), None))

    def settings(self) -> tuple[object, ...]:
        return self.step, self.until, self.limit, self.state, self.read

    def changed(self, inputs: tuple[Node, ...], step: Model, until: Model | None = None) -> "Loop":
        return Loop(inputs, step, until or self.until, self.limit, self.state, self.read)

    @property
    def is_endless(self) -> bool:
        """With nothing to stop it, its state has the chain's long-run law."""
        most = self.inputs[1]
        return self.until is None and isinstance(most, Const) and most.value is None

    @property
    def is_timed(self) -> bool:
        """Whether what a pass does depends on its number."""
        return self.step.inputs[1] in self.step.order


def loop_part(node: Node) -> tuple[Loop, Part] | None:
    if not is_op(node, INDEX) or not isinstance(loop := node.inputs[0], Loop):
        return None
    return loop, Part(constant_of(node.inputs[1], int) or 0)


def unfinished(share: float, limit: int | None) -> LimitError:
    when = "never stop" if limit is None else f"had not stopped after {limit:,} passes"
    return LimitError(f"loop: {100 * share:.3g}% of runs {when}. Check `until`, or raise `limit`")


class Branches(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def seems_discrete(self) -> bool: ...
    def bodies(self, values: Sequence[Value]) -> list[Model]: ...


class Bind(Node):
    """A draw of the body that `branches` has for the first input. The other inputs are shared."""

    __slots__ = ("branches",)

    def __init__(self, inputs: tuple[Node, ...], branches: Branches, form: Form = UNKNOWN) -> None:
        self.branches = branches
        Node.__init__(self, inputs, form)

    def settings(self) -> tuple[object, ...]:
        return self.branches, self.form


class _Options:
    """Each is the number of a shared input, or a node that does not vary."""

    name = "Choice"
    seems_discrete = False

    def __init__(self, options: Sequence[int | Node], shared: Sequence[Node]) -> None:
        self.options = options
        self.inputs = tuple(Input((), node.form) for node in shared)

    def body(self, number: int) -> Model:
        option = self.options[number]
        return Model([self.inputs[option] if isinstance(option, int) else option], (), self.inputs)

    def bodies(self, values: Sequence[Value]) -> list[Model]:
        return list(map(self.body, values))


class Mixture(Bind):
    """The option whose number the first input gives. The other inputs are the options that vary.

    Where the first is a vector, it chooses in each element.
    """

    __slots__ = ()
    branches: _Options

    @classmethod
    def of(cls, selector: Node, *options: Node) -> "Mixture":
        if all(isinstance(option.form, VectorForm) for option in options):
            options = tuple(aligned(options, "a mixture"))
        varying = dict.fromkeys(option for option in options if option.varies)
        places = {option: place for place, option in enumerate(varying)}
        branches = _Options([places.get(option, option) for option in options], list(varying))
        form, *others = {option.form for option in options}
        form = UNKNOWN if others else form
        is_batch = isinstance(selector.form, VectorForm)
        return cls((selector, *varying), branches, selector.form if is_batch else form)

    @property
    def options(self) -> list[Node]:
        listed = self.branches.options
        return [self.inputs[1 + option] if isinstance(option, int) else option for option in listed]


class Rejection(Node):
    """A draw of `body`, made again until its events hold."""

    __slots__ = ("body",)

    def __init__(self, inputs: tuple[Node, ...], body: Model) -> None:
        self.body = body
        Node.__init__(self, inputs, body.root.form)

    def settings(self) -> tuple[object, ...]:
        return (self.body,)


def is_choice(node: Node) -> bool:
    return type(node) is Mixture or is_op(node, WHERE)


def run_count(scope: Repeat | Loop) -> int | None:
    """How often its body runs, at most, if that is known."""
    return constant_of(scope.inputs[isinstance(scope, Loop)], int)


def inside(node: Node) -> list[Node]:
    """The nodes of a scope's bodies, where those are known beforehand."""
    if isinstance(node, Loop):
        return walk([*node.step.nodes, *(node.until.nodes if node.until else ())])
    return walk(node.body.nodes) if isinstance(node, Repeat | Rejection) else []
