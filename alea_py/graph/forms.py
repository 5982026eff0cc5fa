"""Forms: what is known of a node's values before any is drawn."""

from collections.abc import Hashable
from typing import Final, NamedTuple, TypeAlias, TypeGuard


class Atom(str):
    """The form of a value that has no known parts."""

    __slots__ = ()


class VectorForm(NamedTuple):
    length: int | None  # None where it is random
    element: "Form"
    labels: tuple[Hashable, ...] | None = None


class RecordForm(NamedTuple):
    fields: tuple["Form", ...]
    names: tuple[str, ...] | None


Form: TypeAlias = Atom | VectorForm | RecordForm

SCALAR: Final = Atom("scalar")
UNKNOWN: Final = Atom("unknown")  # it may turn out to be a vector or a joint


def length(form: Form) -> int | None:
    """The number of elements or fields, if it is known."""
    if isinstance(form, RecordForm):
        return len(form.fields)
    return form.length if isinstance(form, VectorForm) else None


def element_count(form: Form) -> int:
    """The scalars in a vector, as far as its lengths are known."""
    return (form.length or 1) * element_count(form.element) if isinstance(form, VectorForm) else 1


def is_flat_vector(form: Form) -> TypeGuard[VectorForm]:
    return isinstance(form, VectorForm) and isinstance(form.element, Atom)


def labels_of(form: Form) -> tuple[Hashable, ...] | None:
    return form.labels if isinstance(form, VectorForm) else field_names(form)


def field_names(form: Form) -> tuple[str, ...] | None:
    return form.names if isinstance(form, RecordForm) else None
