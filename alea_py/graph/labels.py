"""Labelled inputs, which meet by label and never by position."""

from collections.abc import Hashable, Mapping, Sequence

from alea_py.errors import ParameterError
from alea_py.values.columns import Value


def labels(value: Value) -> tuple[Hashable, ...] | None:
    """The keys of a dict, the index of a Series, or the columns of a DataFrame."""
    if isinstance(value, Mapping):
        return tuple(value)
    return tuple(value.keys().tolist()) if hasattr(type(value), "iloc") else None


def places(own: Sequence[Hashable], wanted: Sequence[Hashable], owner: str) -> list[int]:
    """Where each wanted label is among `own`."""
    if tuple(own) == tuple(wanted):
        return list(range(len(own)))
    found = {label: place for place, label in enumerate(own)}
    if set(own) != set(wanted) or not len(found) == len(own) == len(wanted):
        raise ParameterError(
            f"{owner}: the labels must be the same, and each stand once; got {list(wanted)!r:.80} "
            f"and {list(own)!r:.80}. To match by position, pass a list or an array"
        )
    return [found[label] for label in wanted]


def in_order(value: Value, wanted: Sequence[Hashable], owner: str) -> list[Value]:
    """The items of a labelled input, in the order of these labels."""
    items = [item for _, item in value.items()]
    return [items[place] for place in places(labels(value) or (), wanted, owner)]
