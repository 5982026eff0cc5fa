"""What a variable holds, and how plain values join in."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from fractions import Fraction
from functools import partial
from itertools import starmap, zip_longest
from typing import Any, Protocol, Self, TypeAlias, cast

import numpy as np

from alea_py.arrays import Array
from alea_py.callbacks.world import Opaque
from alea_py.errors import ParameterError, UsageError
from alea_py.graph import build
from alea_py.graph.evidence import Operand, combined, items
from alea_py.graph.forms import VectorForm, labels_of
from alea_py.graph.labels import labels
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node
from alea_py.laws.vector import Labels, where_in
from alea_py.values.calls import without_nan
from alea_py.values.columns import (
    Column,
    ConstantVector,
    Faulty,
    Value,
    concatenate,
    from_values,
    in_own_types,
    is_missing,
    plain,
)

SIMPLE = frozenset({int, float, bool, str})


class Handle(Opaque):
    """State lives in the instance's dictionary, which frozen and slotted subclasses also have.

    What is named `_cached_` there is not pickled.
    """

    _node: Node
    _evidence: Node | None = None
    _cached_model: Model | None = None
    _cached_name: object = None  # of the field or element that it is

    def _model(self) -> Model:
        model = self._cached_model
        if model is None:
            model = self.__dict__["_cached_model"] = Model([self._node], items(self._evidence))
        return model

    def __copy__(self) -> Self:
        return self  # one object is one draw

    def __deepcopy__(self, memo: object) -> Self:
        return self


class ArrayLike(Protocol):
    def __array__(self) -> Array: ...


Scalar: TypeAlias = float | Fraction | np.number | Handle
Parameter: TypeAlias = Scalar | Sequence[Scalar] | Mapping[Any, Scalar] | ArrayLike


def is_sequence(value: Value) -> bool:
    """Whether a value is a list, a range, an array or the like, but not a tuple or a string."""
    if type(value) in SIMPLE or isinstance(value, Handle):
        return False
    return isinstance(value, list | range) or (hasattr(value, "__array__") and np.ndim(value) > 0)


def is_collection(value: Value) -> bool:
    """Whether a value is a vector where only a number or a vector can stand."""
    return is_sequence(value) or isinstance(value, tuple | Mapping)


def listed(values: Value, owner: str, name: str) -> list[Value]:
    """The items of any ordered collection, as plain Python values."""
    if isinstance(values, Handle) and owner in ("Choice", "Categorical"):
        raise UsageError(
            f"{owner} needs its values listed, and got a variable. For a row of chances write "
            "Categorical(range(k), weights=row). For rows of any kind, write "
            f"s.bind(lambda k: {owner}(table[k]))"
        )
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


def _items(values: Value, owner: str) -> list[Value]:
    """Of an array or the like. `tolist` would turn some times into integers."""
    check_unmasked(values, owner)
    if getattr(values, "ndim", 1) > 1:
        return [tuple(_items(inner, owner)) for inner in np.asarray(values)]
    is_numeric = getattr(getattr(values, "dtype", None), "kind", "M") in "biufUO"
    found: list[Value] = values.tolist() if is_numeric else list(values)
    return found


def constant(value: object) -> Const:
    if type(value) not in SIMPLE or value != value:
        value = plain(value[()] if isinstance(value, np.ndarray) else value)
        if is_missing(value):
            raise ParameterError(f"a value in a model must not be NaN or missing, got {value!r}")
    return Const(value)


def operand(value: Value) -> Operand:
    """A list or an array is a vector, and a tuple or dict that holds a variable is a joint."""
    if isinstance(value, Handle):
        return Operand(value._node, value._evidence)
    if type(value) is Operand:
        return value
    if is_sequence(value) and len(value):
        return vector(value, "a vector")
    if isinstance(value, tuple) and any(map(holds_variable, value)):
        return joined(value)
    if isinstance(value, dict) and any(map(holds_variable, value.values())):
        return joined(value.values(), tuple(value))
    return Operand(constant(value))


def refuse_missing(values: Array, names: Callable[[], Sequence[Labels]], what: str) -> None:
    """`names` gives the labels of each axis in turn, as far as they are known."""
    if isinstance(marked := without_nan(values.ravel(), what), Faulty):
        places = map(int, np.unravel_index(marked.bad.argmax(), values.shape))
        where = ", then ".join(starmap(where_in, zip_longest(places, names())))
        raise ParameterError(f"{what} must not hold NaN or a missing value, got one {where}")


def as_array(value: Value, what: str) -> Array:
    if isinstance(value, Mapping):
        return from_values(list(value.values()))
    if isinstance(value, list | tuple | range):
        return from_values(value)
    check_unmasked(value, what)
    array = np.array(value)  # a copy, as the user's may change
    if array.dtype.kind in "mM" and array.ndim == 1:
        return from_values(list(value))  # pandas has times of its own
    return in_own_types(array)


def vector(value: Value, what: str) -> Operand:
    """A list, an array, a Series, a DataFrame or a dict as a vector. Plain values make one node."""
    if not len(value):
        raise ParameterError(f"{what} must not be empty")
    array = as_array(value, what)
    names = [tuple(value.index), labels(value)] if hasattr(value, "columns") else [labels(value)]
    if array.dtype == object and any(is_sequence(v) or has_variable_part(v) for v in array.flat):
        rows = [row for _, row in value.iterrows()] if len(names) > 1 else list(array)
        return stacked(rows, names[0])
    refuse_missing(array, lambda: names, what)
    return Operand(build.constant_vector(ConstantVector(array), *names))


def _stack(names: Labels, *nodes: Node) -> Node:
    if isinstance(nodes[0].form, VectorForm):
        nodes = tuple(build.aligned(nodes, "np.stack"))
    node = build.stack(nodes, names)
    values = [element.value for element in nodes if isinstance(element, Const)]
    if len(values) < len(nodes) or len({element.form for element in nodes}) > 1:
        return node
    if not isinstance(values[0], ConstantVector):
        return Const(ConstantVector(from_values(values)), node.form)
    entries = concatenate([row.values.ravel() for row in values])
    shape = len(values), *values[0].values.shape
    return Const(ConstantVector(np.asarray(entries).reshape(shape)), node.form)


def stacked(elements: Iterable[object], names: Labels = None) -> Operand:
    return combine(partial(_stack, names), elements)


def joined(fields: Iterable[object], names: tuple[str, ...] | None = None) -> Operand:
    return combine(lambda *nodes: build.joint(nodes, names), fields)


def labelled_variables(variables: Value, owner: str) -> tuple[Labels, list[Value]]:
    """The items of a dict, a Series, a sequence, a joint or a vector, and any labels."""
    if isinstance(variables, Handle):
        names, items = labels_of(variables._node.form), list(cast(Iterable[Value], variables))
    elif names := labels(variables):
        items = [item for _, item in variables.items()]
    else:
        items = [] if isinstance(variables, Mapping) else listed(variables, owner, "the variables")
    if not items:
        raise ParameterError(f"{owner} needs one variable at least")
    return names, items


def holds_variable(value: object) -> bool:
    if type(value) is tuple or type(value) is list:
        return any(map(holds_variable, value))
    return isinstance(value, Handle)


def has_variable_part(value: object) -> bool:
    """As `holds_variable`, and for the values of a dict too."""
    return holds_variable(list(value.values()) if type(value) is dict else value)


def has_variable(column: Column) -> bool:
    if not isinstance(column, np.ndarray) or column.dtype != object:
        return False
    return any(issubclass(kind, Handle) for kind in set(map(type, column.tolist())))


def nodes_and_evidence(values: Iterable[Value]) -> tuple[tuple[Node, ...], Node | None]:
    """The node of each value, and the evidence of whatever is built from them all."""
    nodes: list[Node] = []
    evidence: list[Node | None] = []
    node: Node
    for value in values:
        if type(value) in SIMPLE:
            node, own = constant(value), None
        elif isinstance(value, Handle):  # `operand` would add a tenth to the cost of an operator
            node, own = value._node, value._evidence
        else:
            node, own = operand(value)
        nodes.append(node)
        evidence.append(own)
    return tuple(nodes), combined(zip(nodes, evidence, strict=True)) if any(evidence) else None


def combine(make: Callable[..., Node], values: Iterable[object]) -> Operand:
    """A node made from these values, with their evidence."""
    nodes, evidence = nodes_and_evidence(values)
    return Operand(make(*nodes), evidence)
