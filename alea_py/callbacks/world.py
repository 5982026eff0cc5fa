"""All that a function can reach, recorded so that it can be put back as it was.

The function runs on the user's own objects for as long as they are unchanged, so it can keep a log.
"""

from collections.abc import Hashable, Iterable, Iterator
from io import IOBase
from numbers import Number
from types import FunctionType, ModuleType, NoneType, SimpleNamespace
from typing import Any

import numpy as np

from alea_py.callbacks import records
from alea_py.callbacks.inspection import description, facts, is_library
from alea_py.callbacks.purity import is_generator
from alea_py.callbacks.records import LostError, Record

_ATOMS = frozenset({int, float, bool, str, bytes, NoneType, range, np.ufunc})


class Opaque:
    """An object that never changes, and is not looked into."""


class World:
    def __init__(self, root: Any) -> None:
        self.root = root
        self.opaque: list[Any] = []
        self.generators: list[object] = []
        self.iterators: list[object] = []
        self.names: dict[str, None] = {}  # that the user's code mentions, or that things go by
        self._records: dict[int, Record[Any]] = {}
        self._by_name: list[Record[Any]] = []
        self._seen: dict[int, object] = {}
        self._pending: list[tuple[object, bool]] = []  # each with whether a library holds it
        self._add([root], False)
        while self._pending:
            while self._pending:
                self._visit(*self._pending.pop())
            for record in self._by_name:  # more names may be known by now
                record.held = record.read()
                self._add(record.children(), False)
        self._mutable = [record for record in self._records.values() if record.mutable]

    def _add(self, values: Iterable[object], in_library: bool) -> None:
        found = []
        for value in values:
            if type(value) not in _ATOMS and id(value) not in self._seen:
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

    def _record(self, item: Any, in_library: bool) -> Record[Any] | None:
        if isinstance(item, FunctionType):
            known = facts(item)
            self.names |= dict.fromkeys([item.__module__] if known.library else known.names)
            record, *others = records.of_function(item)
            self._records |= {id(other.item): other for other in others}
            return record
        if isinstance(item, Opaque):
            self.opaque += [] if in_library else [item]
            return None
        if isinstance(item, Number):
            return None
        if isinstance(item, ModuleType):
            return None if is_library(item.__name__) else records.Module(item, self.names)
        if callable(item):
            self.names[str(getattr(item, "__name__", ""))] = None
        if isinstance(item, type):
            return None if is_library(item.__module__) else records.Class(item, self.names)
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

    def note_own_writes(self) -> bool:
        """Take what has changed for the function's own doing, and say whether there is any."""
        for record in self._mutable:
            record.written |= record.changes()
        return any(record.written for record in self._mutable)

    def as_it_was(self) -> "World":
        """This world, or if others have changed it, one with copies of what leads there."""
        stale = [record for record in self._mutable if record.changes() - record.written]
        if not stale:
            return self
        for record in stale:
            is_name = isinstance(record, records.Globals | records.Cell)
            if is_name and (late := record.changes() - record.written - set(record.held)):
                name = late.pop() if isinstance(record, records.Globals) else "a name"
                raise LostError(f"{name}, which was not yet defined,")
        holders: dict[int, list[Record[Any]]] = {}
        for record in self._records.values():
            for child in record.children():
                holders.setdefault(id(child), []).append(record)
        for record in stale:
            stale += holders.pop(id(record.item), [])
        return World(self._copied(stale, with_own_writes=True))

    def private_copy(self) -> Any:
        """The root as it was, on copies of all that can be copied."""
        copyable = [record for record in self._records.values() if record.can_copy]
        return self._copied(copyable, with_own_writes=False)

    def _copied(self, chosen: list[Record[Any]], with_own_writes: bool) -> Any:
        by_id = {id(record.item): record for record in chosen}
        copies: dict[int, object] = {}
        unfilled = []

        def restore(value: object) -> object:
            if id(value) in by_id and id(value) not in copies:
                copies[id(value)] = by_id[id(value)].blank(restore)
                unfilled.append(by_id[id(value)])
            return copies.get(id(value), value)

        root = restore(self.root)
        for record in unfilled:
            held = {key: restore(value) for key, value in record.held.items()}
            if with_own_writes and record.written:
                held |= {k: v for k, v in record.read().items() if k in record.written}
            record.fill(copies[id(record.item)], held)
        return root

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
