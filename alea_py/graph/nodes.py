"""The kinds of node that hold no model of their own. A node never changes once it is made."""

from collections.abc import Sequence
from itertools import count
from typing import Self, TypeGuard, TypeVar

from alea_py.arrays import Array
from alea_py.graph.forms import SCALAR, Form
from alea_py.laws.law import Law, LawFamily
from alea_py.values.columns import Argument, Column, Value
from alea_py.values.operation import Operation, apply

T = TypeVar("T")

next_serial = count().__next__


class Node:
    """`serial` orders nodes by age. `newest` is the serial of the latest random ancestor, or -1."""

    __slots__ = ("__weakref__", "form", "height", "inputs", "newest", "serial")
    random = True  # it adds randomness of its own

    def __init__(self, inputs: tuple["Node", ...], form: Form = SCALAR) -> None:
        self.inputs = inputs
        self.form = form
        self.serial = serial = next_serial()
        newest, height = -1, 0
        for node in inputs:
            if node.newest > newest:
                newest = node.newest
            if node.height > height:
                height = node.height
        self.newest: int = serial if self.random else newest
        self.height: int = height + 1

    def settings(self) -> tuple[object, ...]:
        """The arguments that made it, after the inputs."""
        return (self.form,)

    def with_inputs(self, inputs: Sequence["Node"]) -> Self:
        """A new node of the same kind; if it is random, it draws afresh."""
        return type(self)(tuple(inputs), *self.settings())  # type: ignore[arg-type]

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.inputs, *self.settings())

    @property
    def varies(self) -> bool:
        return self.newest >= 0


class Const(Node):
    __slots__ = ("value",)
    random = False

    def __init__(self, value: Value, form: Form = SCALAR) -> None:
        self.value = value
        Node.__init__(self, (), form)

    def with_inputs(self, inputs: Sequence[Node]) -> Self:
        return self

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Const, (self.value, self.form)


class Op(Node):
    """An operation on its inputs. `detail` is its fixed argument, such as the function of a map."""

    __slots__ = ("detail", "operation")
    random = False

    def __init__(
        self,
        inputs: tuple[Node, ...],
        operation: Operation,
        form: Form = SCALAR,
        detail: object = None,
    ) -> None:
        self.operation = operation
        self.detail = detail
        Node.__init__(self, inputs, form)

    def settings(self) -> tuple[object, ...]:
        return self.operation, self.form, self.detail

    def run(self, arguments: Sequence[Argument], size: int) -> Column:
        return apply(self.operation, arguments, size, self.detail)

    @property
    def python(self) -> bool:
        """Whether it calls the user's code."""
        return bool(getattr(self.detail, "python", False))


class Source(Node):
    """A draw from `family`, whose parameters are the inputs. With none, it has a fixed `law`."""

    __slots__ = ("family", "law")

    def __init__(self, inputs: tuple[Node, ...], family: LawFamily, form: Form = SCALAR) -> None:
        self.family = family
        self.law = family if not inputs and isinstance(family, Law) else None
        Node.__init__(self, inputs, form)

    def settings(self) -> tuple[object, ...]:
        return self.family, self.form


class Input(Node):
    """Stands in a model for a value that is given to it."""

    __slots__ = ()


class Evidence(Node):
    """The union of its inputs: events, observations and other evidence."""

    __slots__ = ()
    random = False


class Observation(Node):
    """Its first input took the value of its second.

    With `data` there is one input, a source, and fresh draws of its law gave the data.
    """

    __slots__ = ("data",)
    random = False

    def __init__(self, inputs: tuple[Node, ...], data: Array | None = None) -> None:
        self.data = data
        Node.__init__(self, inputs)

    def settings(self) -> tuple[object, ...]:
        return (self.data,)


def draw_of(law: Law, form: Form = SCALAR) -> Source:
    return Source((), law, form)


def is_op(node: Node, *operations: Operation) -> TypeGuard[Op]:
    return type(node) is Op and node.operation in operations


def is_continuous(node: Node) -> TypeGuard[Source]:
    return type(node) is Source and node.family.continuous


def fixed_law(node: Node) -> Law | None:
    return node.law if type(node) is Source else None


def constant_of(node: Node, kind: type[T]) -> T | None:
    """The node's value, if it is a constant of this type."""
    return node.value if type(node) is Const and isinstance(node.value, kind) else None
