"""What a variable holds, and how plain values join in."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Set
from fractions import Fraction
from typing import Self, TypeAlias

import numpy as np

from alea_py.callbacks.world import Opaque
from alea_py.errors import ParameterError, UsageError
from alea_py.graph import build
from alea_py.graph.evidence import Operand, combined, items
from alea_py.graph.forms import VectorForm
from alea_py.graph.labels import labels
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node
from alea_py.values.columns import Column, Value, is_missing, plain

_SIMPLE = frozenset({int, float, bool, str})


class Handle(Opaque):
    """State lives in the instance's dictionary, which frozen and slotted subclasses also have.

    What is named `_cached_` there is not pickled.
    """

    _node: Node
    _evidence: Node | None = None
    _cached_model: Model | None = None

    def _model(self) -> Model:
        model = self._cached_model
        if model is None:
            model = self.__dict__["_cached_model"] = Model([self._node], items(self._evidence))
        return model

    def __copy__(self) -> Self:
        return self  # one object is one draw

    def __deepcopy__(self, memo: object) -> Self:
        return self


Parameter: TypeAlias = float | Fraction | np.number | Handle


def is_sequence(value: Value) -> bool:
    """Whether a value is a list, a range, an array or the like, but not a tuple or a string."""
    return isinstance(value, list | range) or (hasattr(value, "__array__") and np.ndim(value) > 0)


def listed(values: Value, owner: str, name: str) -> list[Value]:
    """The items of any ordered collection, as plain Python values."""
    if isinstance(values, Handle | Mapping) or not hasattr(values, "__iter__"):
        raise UsageError(
            f"{owner}: {name} must be a list or other collection, got {type(values).__name__}"
        )
    if isinstance(values, set | frozenset):
        try:  # a set's own order changes from one process to the next
            return sorted(values, key=lambda item: sorted(item) if isinstance(item, Set) else item)
        except TypeError:
            raise UsageError(f"{owner}: this set has no fixed order; pass a list") from None
    return _items(values, owner) if hasattr(values, "__array__") else list(values)


def check_unmasked(values: object, owner: str) -> None:
    if isinstance(values, np.ndarray) and hasattr(values, "mask") and values.mask.any():
        raise ParameterError(f"{owner}: some values are masked; drop them with .compressed()")


def _items(values: Value, owner: str, row: Callable[[list[Value]], object] = tuple) -> list[Value]:
    """Of an array or the like. `tolist` would turn some times into integers."""
    check_unmasked(values, owner)
    if getattr(values, "ndim", 1) > 1:
        return [row(_items(inner, owner, row)) for inner in np.asarray(values)]
    is_numeric = getattr(getattr(values, "dtype", None), "kind", "M") in "biufUO"
    found: list[Value] = values.tolist() if is_numeric else list(values)
    return found


def constant(value: object) -> Const:
    if type(value) not in _SIMPLE:
        value = plain(value[()] if isinstance(value, np.ndarray) else value)
    if type(value) is not int and is_missing(value):
        raise ParameterError(f"a value in a model must not be NaN or missing, got {value!r}")
    return Const(value)


def operand(value: Value) -> Operand:
    """A list or an array is a vector, and a tuple or dict that holds a variable is a joint."""
    if type(value) in _SIMPLE:
        return Operand(constant(value))
    if isinstance(value, Handle):
        return Operand(value._node, value._evidence)
    if type(value) is Operand:
        return value
    if is_sequence(value) and len(value):
        if hasattr(value, "columns") and labels(value):
            return stacked([row for _, row in value.iterrows()], tuple(value.index))
        elements = value if isinstance(value, list | range) else _items(value, "a vector", list)
        return stacked(elements, labels(value))
    if isinstance(value, tuple) and any(map(holds_variable, value)):
        return joined(value)
    if isinstance(value, dict) and any(map(holds_variable, value.values())):
        return joined(value.values(), tuple(value))
    return Operand(constant(value))


def stacked(elements: Iterable[object], names: tuple[Hashable, ...] | None = None) -> Operand:
    def make(*nodes: Node) -> Node:
        is_table = isinstance(nodes[0].form, VectorForm)
        return build.stack(build.aligned(nodes, "np.stack") if is_table else nodes, names)

    return combine(make, elements)


def joined(fields: Iterable[object], names: tuple[str, ...] | None = None) -> Operand:
    return combine(lambda *nodes: build.joint(nodes, names), fields)


def holds_variable(value: object) -> bool:
    if type(value) is tuple or type(value) is list:
        return any(map(holds_variable, value))
    return isinstance(value, Handle)


def has_variable(column: Column) -> bool:
    if not isinstance(column, np.ndarray) or column.dtype != object:
        return False
    return any(issubclass(kind, Handle) for kind in set(map(type, column.tolist())))


def combine(make: Callable[..., Node], values: Iterable[object]) -> Operand:
    """A node made from these values, with their evidence."""
    operands = [operand(value) for value in values]
    evidence = combined(operands) if any(part.evidence for part in operands) else None
    return Operand(make(*[part.node for part in operands]), evidence)
