"""Carrying lambdas and local functions through the standard `pickle`."""

import io
import pickle
import sys
from collections.abc import Sequence
from typing import NamedTuple

from alea_py.callbacks.world import Opaque


def _is_found_by_name(kind: type) -> bool:
    return getattr(sys.modules.get(kind.__module__), kind.__qualname__, None) is kind


def _keeps_its_identity(value: object) -> bool:
    """Whether the rest of the model may hold the same object, and must still after loading."""
    if isinstance(value, type):
        return _is_found_by_name(value)
    if isinstance(value, Opaque):
        return True
    kind = type(value)
    if kind.__eq__ is not object.__eq__ or kind.__module__ == "builtins" or callable(value):
        return False
    attributes = getattr(value, "__dict__", {})
    return _is_found_by_name(kind) and not any(map(callable, attributes.values()))


class _Loader(pickle.Unpickler):
    outside: Sequence[object]

    def persistent_load(self, place: int) -> object:
        return self.outside[place]


def _loaded(data: bytes, outside: Sequence[object]) -> object:
    loader = _Loader(io.BytesIO(data))
    loader.outside = outside
    return loader.load()


class Portable(NamedTuple):
    """It unpickles as the function. cloudpickle takes the code, and the caller the variables."""

    function: object

    def __reduce__(self) -> tuple[object, ...]:
        import cloudpickle

        outside: list[object] = []

        class Dumper(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, value: object) -> int | None:
                if not _keeps_its_identity(value):
                    return None
                outside.append(value)
                return len(outside) - 1

        stream = io.BytesIO()
        Dumper(stream).dump(self.function)
        return _loaded, (stream.getvalue(), outside)
