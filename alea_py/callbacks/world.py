"""All that a function can reach, recorded so that it can be put back as it was.

The function runs on the user's own objects for as long as they are unchanged, so it can keep a log.
"""

from collections.abc import Collection, Hashable, Iterator, Sequence
from io import IOBase
from numbers import Number
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from alea_py.callbacks import records
from alea_py.callbacks.inspection import description, facts, imported, is_library
from alea_py.callbacks.purity import is_generator
from alea_py.callbacks.records import ATOMS, Copier, LostError, Module, Namespace, Record


class Opaque:
    """An object that never changes, and is not looked into."""


class World:
    """`fixed` are objects that come to the function by other ways, so that no copy would serve."""

    def __init__(self, root: Any, fixed: Sequence[object] = ()) -> None:
        self.root = root
        self.fixed = list(fixed)
        self.opaque: list[Any] = []
        self.generators: list[object] = []
        self.iterators: list[object] = []
        self.names: dict[str, None] = {}  # that the user's code mentions, or that things go by
        self._stored: set[str] = set()  # that it assigns to
        self._records: dict[int, Record[Any]] = {}
        self._by_name: list[Record[Any]] = []
        self._seen: dict[int, object] = {}
        self._pending: list[tuple[object, bool]] = []  # each with whether a library holds it
        self._probes: list[records.Probe] | None = None  # made by a check that finds no change
        self._add([root, *fixed], False)
        while self._pending:
            while self._pending:
                self._visit(*self._pending.pop())
            for record in self._by_name:  # more names may be known by now
                record.held = record.read()
                self._add(record.children(), False)
        self._watched = [record for record in self._records.values() if record.mutable]

    def _add(self, values: Collection[object], in_library: bool) -> None:
        found = []
        for value in () if ATOMS.issuperset(map(type, values)) else values:
            is_flat = type(value) is tuple and ATOMS.issuperset(map(type, value))
            if not is_flat and type(value) not in ATOMS and id(value) not in self._seen:
                self._seen[id(value)] = value
                found.append((value, in_library))
        self._pending += reversed(found)

    def _visit(self, item: Any, in_library: bool) -> None:
        record = self._records.get(id(item)) or self._record(item, in_library)
        if record is None:
            return
        self._records[id(item)] = record
        if record.names is self.names:
            self._by_name.append(record)
            return
        if isinstance(item, FunctionType):
            in_library = facts(item).library
        self._add(record.children(), in_library or type(record) is records.LibraryInstance)

    def _of_function(self, function: FunctionType) -> Record[Any]:
        known = facts(function)
        if known.library:
            self.names[function.__module__] = None
            fixed = list(getattr(function, "registry", {}).values())  # of `singledispatch`
        else:
            self.names |= dict.fromkeys(known.names)
            self._stored.update(known.stored)
            fixed = imported(function)
        self.fixed += fixed
        self._add(fixed, False)
        record, *others = records.of_function(function)
        self._records |= {id(other.item): other for other in others}
        return record

    def _record(self, item: Any, in_library: bool) -> Record[Any] | None:
        if isinstance(item, FunctionType):
            return self._of_function(item)
        if isinstance(item, Opaque):
            self.opaque += [] if in_library else [item]
            return None
        if isinstance(item, Number):
            return None
        if isinstance(item, ModuleType | records.ModuleCopy):
            return None if is_library(item.__name__) else Module(item, self.names, vars(item))
        if callable(item):
            self.names[str(getattr(item, "__name__", ""))] = None
        if isinstance(item, type) and is_library(item.__module__):
            return None
        if isinstance(item, type | records.Methods):
            return records.Class(item, self.names)
        return records.of_holder(item) or self._of_instance(item, in_library)

    def _of_instance(self, item: object, in_library: bool) -> Record[Any] | None:
        if is_generator(item):
            self.generators.append(item)
            return None
        if isinstance(item, Iterator) and not isinstance(item, IOBase) and not in_library:
            self.iterators.append(item)
        module = type(item).__module__
        if type(item) is SimpleNamespace or not is_library(module):
            return records.Instance(item, self.names)
        if in_library or module.startswith("alea_py.") or isinstance(item, IOBase):
            return None
        return records.LibraryInstance(item)

    def is_untouched(self) -> bool:
        """At a glance, that nothing has changed. If not, a full check is due."""
        if self._probes is None:
            return False
        try:
            for function, argument, expected in self._probes:
                if function(argument) is not expected:
                    break
            else:
                return True
        except Exception:  # a name has gone, or its new value cannot be compared
            pass
        self._probes = None
        return False

    def note_own_writes(self) -> bool:
        """Take what has changed for the function's own doing, and say whether there is any."""
        if self.is_untouched():
            return False
        for record in self._watched:
            record.written |= record.changes()
        return self.has_own_writes

    @property
    def has_own_writes(self) -> bool:
        return any(record.written for record in self._watched)

    def as_it_was(self) -> "World":
        """This world, or if others have changed it, one with copies of what leads there."""
        if self.is_untouched():
            return self
        try:
            return self._restored()
        except LostError:  # perhaps the same code has kept its log for another variable
            for record in self._watched:
                is_log = isinstance(record, records.Listed) and record.has_only_grown()
                is_own = is_log and "append" in self.names
                record.written |= record.changes() if is_own else record.changes() & self._stored
            return self._restored()

    def _restored(self) -> "World":
        changed = [record for record in self._watched if record.changes() - record.written]
        if not changed:
            if not self.has_own_writes:
                self._probes = [probe for record in self._watched for probe in record.probes()]
            return self
        for record in changed:
            is_name = isinstance(record, records.Globals | records.Cell)
            if is_name and (late := record.changes() - record.written - set(record.held)):
                name = late.pop() if isinstance(record, records.Globals) else "a name"
                raise LostError(f"{name}, which was not yet defined,")
        stale = self._leading_to(changed)
        for item in self.fixed:
            if id(item) in stale:
                raise LostError(f"{item!r:.60}, or something that it reads,")
        return World(Copier(stale, with_own_writes=True).copy(self.root), self.fixed)

    def _leading_to(self, changed: list[Record[Any]]) -> dict[int, Record[Any]]:
        holders: dict[int, list[Record[Any]]] = {}
        for record in self._records.values():
            for child in record.children():
                holders.setdefault(id(child), []).append(record)
            # A name that one function sets and another reads must stay in one namespace.
            if isinstance(record, Namespace) and not self._stored.isdisjoint(record.held):
                holders.setdefault(id(record.space), []).append(record)
        found = list(changed)
        for record in found:
            found += holders.pop(id(record.item), [])
            if isinstance(record, Namespace) and not self._stored.isdisjoint(record.held):
                found += holders.pop(id(record.space), [])
        return {id(record.item): record for record in found}

    def _copier(self) -> Copier:
        copyable = {key: record for key, record in self._records.items() if record.can_copy}
        return Copier(copyable, with_own_writes=False)

    def private_copy(self) -> Any:
        """The root as it was, on copies of all that can be copied."""
        return self._copier().copy(self.root)

    def detached(self) -> "World":
        """The world of a private copy. Nobody else can change that, so it need not be watched."""
        copier = self._copier()
        world = World(copier.copy(self.root), self.fixed)
        ours = set(map(id, copier.copies.values()))
        world._watched = [record for record in world._watched if id(record.item) not in ours]
        return world

    @property
    def size(self) -> int:
        """Roughly, the values that each check has to read."""
        return sum(record.size for record in self._watched)

    def modules_written(self) -> list[object]:
        modules = (record for record in self._by_name if isinstance(record, Module))
        return [record.item for record in modules if not self._stored.isdisjoint(record.held)]

    def settings(self) -> dict[str, Hashable]:
        """The plain values in modules and classes, by name."""
        return {
            f"{record.title}.{key}": description(value)
            for record in self._records.values()
            for key, value in (record.held.items() if record.title else ())
            if type(value) in (int, float, bool, str) and key not in self._stored
        }

    def description(self) -> Hashable:
        """Equal for functions with the same code that see equal things."""
        numbers = {key: (number,) for number, key in enumerate(self._records)}
        return tuple(
            (
                record.kind(),
                tuple(map(description, record.held)),
                tuple(numbers.get(id(child)) or description(child) for child in record.children()),
            )
            for record in self._records.values()
        )
