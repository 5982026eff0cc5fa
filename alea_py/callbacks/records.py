"""For each kind of object: what it holds, whether that has changed, and a copy of it as it was."""

import copy
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from functools import lru_cache, partial
from inspect import ismemberdescriptor
from operator import is_
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, Generic, TypeAlias, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from alea_py.arrays import Array
from alea_py.callbacks.inspection import (
    FunctionParts,
    code_description,
    facts,
    is_library,
    is_set,
)

T = TypeVar("T")
Held: TypeAlias = dict[Any, Any]
Restore: TypeAlias = Callable[[Any], Any]  # gives an object as it was

_ABSENT = object()
_WHOLE = "whole"  # the one key of an object that is watched as a whole
_MOST_BYTES = 2**24  # of an array that is copied; a larger one is only checked
_MODULE_KEYS = ("__builtins__", "__name__", "__package__", "__spec__")
_kept_arrays: WeakValueDictionary[Hashable, Array] = WeakValueDictionary()  # by their digests


class LostError(Exception):
    """An object has changed, and cannot be put back. The message names it."""


def _same(a: Collection[object], b: Collection[object]) -> bool:
    return len(a) == len(b) and all(map(is_, a, b))


class Record(Generic[T]):
    """`names` are those that the user's code mentions. `written` are keys that it changes."""

    mutable = True
    can_copy = True

    def __init__(self, item: T, names: Collection[str] = ()) -> None:
        self.item = item
        self.names = names
        self.written: set[object] = set()
        self.held = self.read()

    def read(self) -> Held:
        return {}

    def children(self) -> Collection[object]:
        return self.held.values()

    def changes(self) -> set[object]:
        now, then = self.read(), self.held
        if _same(now, then) and _same(now.values(), then.values()):
            return set()
        return {key for key in now | then if now.get(key, _ABSENT) is not then.get(key, _ABSENT)}

    def kind(self) -> Hashable:
        return id(type(self.item))

    def blank(self, restore: Restore) -> object:
        """A copy. If it may hold itself, it is left for `fill` to complete."""
        raise LostError(repr(self.item))

    def fill(self, blank: Any, held: Held) -> None:
        pass


class Fixed(Record[T]):
    """An object that cannot change, though its `parts` can."""

    mutable = False

    def __init__(self, item: T, parts: Iterable[object], make: Callable[..., object]) -> None:
        super().__init__(item)
        self.parts = tuple(parts)
        self.make = make

    def children(self) -> Collection[object]:
        return self.parts

    def kind(self) -> Hashable:
        if isinstance(self.item, FunctionType):
            return code_description(self.item)
        return super().kind(), getattr(self.item, "__name__", "")

    def blank(self, restore: Restore) -> object:
        return self.make(*map(restore, self.parts))


class Keyed(Record[dict[object, object]]):
    def read(self) -> Held:
        return dict(self.item)

    def blank(self, restore: Restore) -> object:
        return copy.copy(self.item)

    def fill(self, blank: dict[object, object], held: Held) -> None:
        blank.clear()
        blank.update(held)


class Listed(Record[list[object] | set[object] | deque[object]]):
    def read(self) -> Held:
        return {_WHOLE: tuple(self.item)}

    def changes(self) -> set[object]:
        return set() if _same(self.item, self.held[_WHOLE]) else {_WHOLE}

    def blank(self, restore: Restore) -> object:
        return copy.copy(self.item)

    def fill(self, blank: list[object] | set[object], held: Held) -> None:
        blank.clear()
        (blank.update if isinstance(blank, set) else blank.extend)(held[_WHOLE])


class Numbers(Record[Array]):
    def __init__(self, item: Array) -> None:
        super().__init__(item)
        self.digest = self._digest()
        self.can_copy = item.nbytes <= _MOST_BYTES
        self.kept = _kept_arrays.get(self.digest)
        if self.kept is None and self.can_copy:
            self.kept = _kept_arrays[self.digest] = item.copy()

    def _digest(self) -> Hashable:
        return super().kind(), self.item.shape, self.item.dtype, hash(self.item.tobytes())

    def changes(self) -> set[object]:
        return set() if self._digest() == self.digest else {_WHOLE}

    def kind(self) -> Hashable:
        return self.digest

    def blank(self, restore: Restore) -> object:
        if self.kept is None:
            raise LostError(f"an array of {self.item.size:,} values")
        return self.kept.copy()


class Frame(Record[Any]):
    """A Series or DataFrame."""

    def __init__(self, item: Any) -> None:
        super().__init__(item)
        self.kept = item.copy()

    def changes(self) -> set[object]:
        return set() if self.kept.equals(self.item) else {_WHOLE}

    def kind(self) -> Hashable:
        return id(self.item), self.kept.to_csv()

    def blank(self, restore: Restore) -> object:
        return self.kept.copy()


class Cell(Record[CellType]):
    def read(self) -> Held:
        return {_WHOLE: self.item.cell_contents} if is_set(self.item) else {}

    def blank(self, restore: Restore) -> object:
        return CellType()

    def fill(self, blank: CellType, held: Held) -> None:
        if held:
            blank.cell_contents = held[_WHOLE]


def _among(space: Mapping[str, object], names: Iterable[str]) -> Held:
    return {name: space[name] for name in names if name in space}


class Globals(Record[FunctionParts]):
    """Those of one function."""

    def read(self) -> Held:
        return _among(self.item.globals, self.names)

    def blank(self, restore: Restore) -> object:
        return self.item._replace(globals=_among(self.item.globals, _MODULE_KEYS))

    def fill(self, blank: FunctionParts, held: Held) -> None:
        blank.globals.update(held)


def _attributes(item: object) -> Held:
    state: Any = object.__getstate__(item)
    return (state[0] or {}) | state[1] if isinstance(state, tuple) else state or {}


class Instance(Record[object]):
    """Of a class of the user's. It may be large, so only the attributes in use are watched."""

    def read(self) -> Held:
        return _among(_attributes(self.item), self.names)

    def children(self) -> Collection[object]:
        return [*self.held.values(), type(self.item)]

    def blank(self, restore: Restore) -> object:
        restore(type(self.item))
        is_namespace = type(self.item) is SimpleNamespace
        if not is_namespace and not is_plain(self.item):
            raise LostError(f"an object of class {type(self.item).__name__}")
        return SimpleNamespace() if is_namespace else object.__new__(type(self.item))

    def fill(self, blank: object, held: Held) -> None:
        watched = self.read()
        others = {k: v for k, v in _attributes(self.item).items() if k not in watched}
        for name, value in (others | held).items():
            if ismemberdescriptor(getattr(type(blank), name, None)):
                object.__setattr__(blank, name, value)
            else:
                vars(blank)[name] = value


class LibraryInstance(Instance):
    """What it reads is not known. A new attribute is taken for a cache."""

    def __init__(self, item: object) -> None:
        found = _attributes(item)
        if not is_plain(item):  # it cannot be copied, so only a function inside can matter
            found = {name: value for name, value in found.items() if type(value) is FunctionType}
        super().__init__(item, list(found))
        self.can_copy = False


def is_plain(item: object) -> bool:
    return type(item).__new__ is object.__new__ and not hasattr(type(item), "__del__")


class Module(Record[ModuleType]):
    def read(self) -> Held:
        return _among(vars(self.item), self.names)

    def blank(self, restore: Restore) -> object:
        return SimpleNamespace()  # a module would be pickled by its name

    def fill(self, blank: SimpleNamespace, held: Held) -> None:
        vars(blank).update(held)


class Class(Record[type]):
    can_copy = False

    def read(self) -> Held:
        found = {}
        for kind in (kind for kind in self.item.__mro__ if not is_library(kind.__module__)):
            for name, value in vars(kind).items():
                # Operators call these, and no code need name them.
                is_special = name.startswith("__") and type(value) is FunctionType
                if is_special or name in self.names:
                    found[kind.__name__, name] = value
        return found

    def kind(self) -> Hashable:
        return self.item

    def blank(self, restore: Restore) -> object:
        raise LostError(f"the class {self.item.__name__}, or something that its methods read,")


def of_function(function: FunctionType) -> list[Record[Any]]:
    """Records of the function, and of its globals if it is the user's."""
    parts, known = FunctionParts.of(function), facts(function)
    cells = parts.cells or ()
    if known.library:  # it may wrap one of the user's
        wrapped = [cell for cell in cells if is_set(cell) and callable(cell.cell_contents)]
        return [Fixed(function, wrapped, partial(_with_cells, function, wrapped))]
    held = parts.defaults, parts.keyword_defaults, parts.cells, parts

    def make(defaults: Any, keywords: Any, cells: Any, outer: FunctionParts) -> FunctionType:
        return FunctionParts(defaults, keywords, cells, outer.globals).with_code_of(function)

    return [Fixed(function, held, make), Globals(parts, known.globals)]


def _with_cells(function: FunctionType, old: list[CellType], *new: CellType) -> FunctionType:
    swaps = dict(zip(map(id, old), new, strict=True))
    parts = FunctionParts.of(function)
    cells = tuple(swaps.get(id(cell), cell) for cell in parts.cells or ())
    return parts._replace(cells=cells).with_code_of(function)


def of_holder(item: Any) -> Record[Any] | None:
    """The record of a container, or of a wrapper of a function."""
    if isinstance(item, tuple):
        return Fixed(item, item, lambda *parts: tuple.__new__(type(item), parts))
    if isinstance(item, CellType):
        return Cell(item)
    if isinstance(item, dict):
        return Keyed(item)
    if isinstance(item, list | set | deque):
        return Listed(item)
    if isinstance(item, np.ndarray):
        return Numbers(item) if item.flags.writeable else None
    if isinstance(item, MethodType):
        return Fixed(item, (item.__func__, item.__self__), MethodType)
    if isinstance(item, partial):
        parts = item.func, item.args, tuple(item.keywords.items())
        return Fixed(item, parts, lambda f, args, pairs: partial(f, *args, **dict(pairs)))
    if isinstance(item, property):
        return Fixed(item, [item.fget], property)
    if isinstance(item, staticmethod | classmethod):
        return Fixed(item, [item.__func__], type(item))
    kind = type(item)
    if kind.__module__ == "builtins" and hasattr(item, "__self__"):
        return Fixed(item, [item.__self__], lambda owner: getattr(owner, item.__name__))
    if kind.__module__ == "functools" and hasattr(item, "cache_parameters"):
        return Fixed(item, [item.__wrapped__], lru_cache(**item.cache_parameters()))
    if kind.__module__.startswith("pandas") and hasattr(kind, "iloc"):
        return Frame(item)
    return None
