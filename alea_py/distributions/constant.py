"""A value that is not random."""

from typing import TypeVar

from alea_py.graph.evidence import Operand
from alea_py.graph.nodes import Const
from alea_py.variable.family import Family, family
from alea_py.variable.handle import Handle, operand

T = TypeVar("T")


@family()
class Constant(Family[T]):
    """Always `value`.

    >>> Constant(3).variance()
    0.0
    """

    value: T

    def _build(self) -> Operand:
        value: object = self.value
        if type(value) is list and not any(isinstance(item, Handle) for item in value):
            return Operand(Const(value))  # the list itself, where an operator would see a vector
        return operand(value)
