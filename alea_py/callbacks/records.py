"""For each kind of object: what it holds, whether that has changed, and a copy of it as it was."""

import copy
import pickle
from array import array
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from functools import lru_cache, partial
from inspect import ismemberdescriptor
from operator import attrgetter, is_
from types import CellType, FunctionType, MethodType, ModuleType, NoneType, SimpleNamespace
from typing import Any, Generic, TypeAlias, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from numpy import uint64

from alea_py.arrays import Array
from alea_py.callbacks.inspection import FunctionParts, code_description, facts, is_library, is_set
from alea_py.core.jit import kernel

T = TypeVar("T")
Held: TypeAlias = dict[Any, Any]
# A function, its argument, and the very object that it gives while nothing has changed.
Probe: TypeAlias = tuple[Callable[[Any], object], object, object]

ATOMS = frozenset({int, float, bool, str, bytes, NoneType, np.float64, np.int64, np.ufunc})
_ABSENT = object()
_READ_ANY_ATTRIBUTE = ("getattr", "attrgetter", "vars", "__dict__", "asdict", "astuple")
_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
_WHOLE = "whole"  # the one key of an object that is watched as a whole
_MOST_BYTES = 2**24  # of an array that is copied; a larger one is only checked
_MODULE_KEYS = ("__name__", "__package__")
_kept_arrays: WeakValueDictionary[Hashable, Array] = WeakValueDictionary()  # by their digests


class LostError(Exception):
    """An object has changed, and cannot be put back. The message names it."""


def _same(a: Collection[object], b: Collection[object]) -> bool:
    return len(a) == len(b) and all(map(is_, a, b))


class Record(Generic[T]):
    """`names` are those that the user's code mentions. `written` are keys that it changes."""

    mutable = True
    can_copy = True
    title = ""  # of a module or class

    def __init__(self, item: T, names: Collection[str] = ()) -> None:
        self.item = item
        self.names = names
        self.written: set[object] = set()
        self.held = self.read()

    def read(self) -> Held:
        return {}

    def children(self) -> Collection[object]:
        return self.held.values()

    @property
    def size(self) -> int:
        return len(self.held)

    def changes(self) -> set[object]:
        now, then = self.read(), self.held
        if _same(now, then) and _same(now.values(), then.values()):
            return set()
        return {key for key in now | then if now.get(key, _ABSENT) is not then.get(key, _ABSENT)}

    def probes(self) -> list[Probe]:
        """Quick tests, made while it is unchanged. After any change, one must fail or raise."""
        return [(lambda record: not record.changes(), self, True)]

    def kind(self) -> Hashable:
        return id(type(self.item))

    def blank(self, restore: "Copier") -> object:
        """A copy. If it may hold itself, it is left for `fill` to complete."""
        return copy.copy(self.item)

    def fill(self, blank: Any, held: Held) -> None:
        pass


class ModuleCopy(SimpleNamespace):
    """A real module would be pickled by its name."""


class Copier:
    """Gives objects as they were: it copies those that it has records of, and leaves the rest."""

    def __init__(self, records: dict[int, Record[Any]], with_own_writes: bool) -> None:
        self.records = records
        self.with_own_writes = with_own_writes
        self.copies: dict[int, object] = {}
        self._spaces: dict[int, ModuleCopy] = {}
        self._unfilled: list[Record[Any]] = []

    def __call__(self, value: object) -> Any:
        if id(value) in self.records and id(value) not in self.copies:
            self.copies[id(value)] = self.records[id(value)].blank(self)
            self._unfilled.append(self.records[id(value)])
        return self.copies.get(id(value), value)

    def space(self, original: dict[str, object]) -> ModuleCopy:
        """One for a module and all its functions."""
        if id(original) not in self._spaces:
            self._spaces[id(original)] = ModuleCopy(**_among(original, _MODULE_KEYS))
        return self._spaces[id(original)]

    def copy(self, root: object) -> Any:
        copied = self(root)
        for record in self._unfilled:
            held = {key: self(value) for key, value in record.held.items()}
            if self.with_own_writes and record.written:
                held |= {k: v for k, v in record.read().items() if k in record.written}
            record.fill(self.copies[id(record.item)], held)
        return copied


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

    def blank(self, restore: "Copier") -> object:
        return self.make(*map(restore, self.parts))


class Keyed(Record[dict[object, object]]):
    def read(self) -> Held:
        return dict(self.item)

    def fill(self, blank: dict[object, object], held: Held) -> None:
        blank.clear()
        blank.update(held)
        if getattr(self.item, "__dict__", None) is self.item:  # its keys are its attributes
            blank.__dict__ = blank  # type: ignore[assignment]


class Listed(Record[list[object] | set[object] | deque[object]]):
    def read(self) -> Held:
        return {_WHOLE: tuple(self.item)}

    @property
    def size(self) -> int:
        return len(self.item)

    def has_only_grown(self) -> bool:
        return all(map(is_, self.item, self.held[_WHOLE]))

    def changes(self) -> set[object]:
        return set() if _same(self.item, self.held[_WHOLE]) else {_WHOLE}

    def fill(self, blank: list[object] | set[object], held: Held) -> None:
        blank.clear()
        (blank.update if isinstance(blank, set) else blank.extend)(held[_WHOLE])


@kernel
def _checksum(words: Array) -> int:
    total = uint64(0)
    for i in range(words.size):
        mixed = words[i] ^ uint64(i) * uint64(0x9E3779B97F4A7C15)
        for _ in range(2):
            mixed = (mixed ^ mixed >> uint64(32)) * uint64(0xD1B54A32D192ED03)
        total += mixed ^ mixed >> uint64(29)
    return int(total >> uint64(1))


class Numbers(Record[Array]):
    def __init__(self, item: Array) -> None:
        super().__init__(item)
        self.digest = self._digest()
        self.can_copy = item.nbytes <= _MOST_BYTES
        self.kept = _kept_arrays.get(self.digest)
        if self.kept is None and self.can_copy:
            self.kept = _kept_arrays[self.digest] = item.copy()

    def _digest(self) -> Hashable:
        item = self.item
        is_long = item.size > 2**15 and item.dtype in (np.float64, np.int64)
        bits = _checksum(np.ravel(item).view(np.uint64)) if is_long else hash(item.tobytes())
        return super().kind(), item.shape, item.dtype, bits

    @property
    def size(self) -> int:
        return self.item.size // 16

    def changes(self) -> set[object]:
        return set() if self._digest() == self.digest else {_WHOLE}

    def kind(self) -> Hashable:
        return self.digest

    def blank(self, restore: "Copier") -> object:
        if self.kept is None:
            raise LostError(f"an array of {self.item.size:,} values")
        return self.kept.copy()


class Frame(Record[Any]):
    """A Series or DataFrame, or a buffer of numbers."""

    def __init__(self, item: Any) -> None:
        super().__init__(item)
        self.kept = copy.deepcopy(item)

    @property
    def size(self) -> int:
        return len(self.item)

    def changes(self) -> set[object]:
        if isinstance(self.item, bytearray | array):
            return set() if self.kept == self.item else {_WHOLE}
        is_same = self.kept.equals(self.item) and repr(self.kept.attrs) == repr(self.item.attrs)
        return set() if is_same else {_WHOLE}

    def kind(self) -> Hashable:
        return id(self.item), pickle.dumps(self.kept)

    def blank(self, restore: "Copier") -> object:
        return copy.deepcopy(self.kept)


class Cell(Record[CellType]):
    def read(self) -> Held:
        return {_WHOLE: self.item.cell_contents} if is_set(self.item) else {}

    def probes(self) -> list[Probe]:
        if not self.held:
            return super().probes()
        return [(attrgetter("cell_contents"), self.item, self.held[_WHOLE])]

    def blank(self, restore: "Copier") -> object:
        return CellType()

    def fill(self, blank: CellType, held: Held) -> None:
        if held:
            blank.cell_contents = held[_WHOLE]


def _among(space: Mapping[str, object], names: Iterable[str]) -> Held:
    return {name: space[name] for name in names if name in space}


def _in_use(space: Mapping[str, object], names: Collection[str]) -> Held:
    if not any(name in names for name in _READ_ANY_ATTRIBUTE):
        return _among(space, names)
    return {k: v for k, v in space.items() if type(v) in ATOMS} | _among(space, names)


class Namespace(Record[T]):
    def __init__(self, item: T, names: Collection[str], space: dict[str, object]) -> None:
        self.space = space
        self.title = str(space.get("__name__"))
        super().__init__(item, names)


class Globals(Namespace[FunctionParts]):
    """Those of one function."""

    def read(self) -> Held:
        return _among(self.space, self.names)

    def probes(self) -> list[Probe]:
        absent = [(self.space.__contains__, n, False) for n in self.names if n not in self.held]
        return [*absent, *((self.space.__getitem__, *pair) for pair in self.held.items())]

    def blank(self, restore: "Copier") -> object:
        return self.item._replace(globals=vars(restore.space(self.space)))

    def fill(self, blank: FunctionParts, held: Held) -> None:
        blank.globals.update(held)


class Module(Namespace[ModuleType | ModuleCopy]):
    def read(self) -> Held:
        return _in_use(self.space, self.names)

    def blank(self, restore: "Copier") -> object:
        return restore.space(self.space)

    def fill(self, blank: ModuleCopy, held: Held) -> None:
        vars(blank).update(held)


def attributes_of(item: object) -> Held:
    """Those in its dictionary and in its slots."""
    state: Any = object.__getstate__(item)
    return (state[0] or {}) | state[1] if isinstance(state, tuple) else state or {}


class Instance(Record[object]):
    """Of a class of the user's. It may be large, so only the attributes in use are watched."""

    def __init__(self, item: object, names: Collection[str]) -> None:
        self._methods = methods_of(type(item))
        super().__init__(item, names)

    def read(self) -> Held:
        return _in_use(attributes_of(self.item), self.names)

    def children(self) -> Collection[object]:
        return [*self.held.values(), self._methods]

    def blank(self, restore: "Copier") -> object:
        restore(self._methods)
        if type(self.item) is SimpleNamespace:
            return SimpleNamespace()
        if not is_plain(self.item):
            raise LostError(f"an object of class {type(self.item).__name__}")
        return object.__new__(type(self.item))

    def fill(self, blank: object, held: Held) -> None:
        watched = self.read()
        others = {k: v for k, v in attributes_of(self.item).items() if k not in watched}
        for name, value in (others | held).items():
            if ismemberdescriptor(getattr(type(blank), name, None)):
                object.__setattr__(blank, name, value)
            else:
                vars(blank)[name] = value


class LibraryInstance(Instance):
    """What it reads is not known. A new attribute is taken for a cache."""

    def __init__(self, item: object) -> None:
        found = attributes_of(item)
        if not is_plain(item):  # it cannot be copied, so only a function inside can matter
            found = {name: value for name, value in found.items() if type(value) is FunctionType}
        super().__init__(item, list(found))
        self.can_copy = False


def is_plain(item: object) -> bool:
    return type(item).__new__ is object.__new__ and not hasattr(type(item), "__del__")


class Methods:
    """A class as its instances use it, which is without its constructors."""

    def __init__(self, kind: type) -> None:
        self.kind = kind


methods_of: Callable[[type], Methods] = lru_cache(maxsize=256)(Methods)


class Class(Record[type | Methods]):
    can_copy = False

    def __init__(self, item: type | Methods, names: Collection[str]) -> None:
        self.cls = item.kind if isinstance(item, Methods) else item
        self.title = self.cls.__qualname__
        self._own = [kind for kind in self.cls.__mro__ if not is_library(kind.__module__)]
        self._skipped = _CONSTRUCTORS if isinstance(item, Methods) else ()
        super().__init__(item, names)

    def read(self) -> Held:
        found = {}
        for kind in self._own:
            for name, value in vars(kind).items():
                # Operators call these, and no code need name them.
                is_special = type(value) is FunctionType and name.startswith("__")
                is_special &= name != "__annotate_func__"  # it holds the class's whole namespace
                if name in self.names or (is_special and name not in self._skipped):
                    found[name if kind is self.cls else f"{kind.__name__}.{name}"] = value
        return found

    def probes(self) -> list[Probe]:
        found: list[Probe] = []
        for space in map(vars, self._own):
            found.append((space.__eq__, dict(space), True))
            # To be equal is to be the same for functions, but not for 1 and True.
            for name in filter(space.__contains__, self.names):
                if type(space[name]) is not FunctionType:
                    found.append((space.__getitem__, name, space[name]))
        return found

    def kind(self) -> Hashable:
        return id(self.cls)

    def blank(self, restore: "Copier") -> object:
        raise LostError(f"the class {self.cls.__name__}, or something that its methods read,")


def of_function(function: FunctionType) -> list[Record[Any]]:
    """Records of the function, and of its globals if it is the user's."""
    parts, known = FunctionParts.of(function), facts(function)
    cells = parts.cells or ()
    if known.library:  # it may wrap one of the user's
        wrapped = [cell for cell in cells if is_set(cell) and callable(cell.cell_contents)]
        return [Fixed(function, wrapped, partial(_with_cells, function, wrapped))]
    held = parts.defaults, parts.keyword_defaults, parts.cells, parts, vars(function) or None

    def make(defaults: Any, keywords: Any, cells: Any, outer: FunctionParts, own: Held) -> object:
        made = FunctionParts(defaults, keywords, cells, outer.globals).with_code_of(function)
        made.__dict__ = vars(function) if own is None else own
        return made

    return [Fixed(function, held, make), Globals(parts, known.globals, parts.globals)]


def _with_cells(function: FunctionType, old: list[CellType], *new: CellType) -> FunctionType:
    swaps = dict(zip(map(id, old), new, strict=True))
    parts = FunctionParts.of(function)
    cells = tuple(swaps.get(id(cell), cell) for cell in parts.cells or ())
    made = parts._replace(cells=cells).with_code_of(function)
    made.__dict__ = vars(function)
    return made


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
        cached = Fixed(item, [item.__wrapped__], lru_cache(**item.cache_parameters()))
        cached.can_copy = False  # a copy would start cold, and could not be pickled
        return cached
    is_pandas = kind.__module__.startswith("pandas") and hasattr(kind, "iloc")
    if is_pandas or isinstance(item, bytearray | array):
        return Frame(item)
    return None
