"""What can be learnt about a user's function without calling it."""

import builtins
import dis
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from inspect import getattr_static, ismemberdescriptor
from numbers import Number
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from alea_py.errors import UsageError

_SIMPLE_STEP = re.compile(
    r"RESUME|NOP|COPY_FREE_VARS|PUSH_NULL|PRECALL|CALL|CALL_KW|KW_NAMES|RETURN_VALUE|COMPARE_OP"
    r"|UNARY_NEGATIVE|UNARY_NOT|RETURN_CONST|LOAD_(CONST|SMALL_INT|DEREF|GLOBAL|FAST\w*)"
    r"|STORE_FAST\w*|COPY|SWAP|POP_TOP|TO_BOOL|NOT_TAKEN|JUMP_FORWARD|POP_JUMP_(FORWARD_)?IF_(TRUE|FALSE)"
    r"|JUMP_IF_(TRUE|FALSE)_OR_POP"
)
_ARITHMETIC = {"+", "-", "*", "/", "//", "%", "&", "|", "^"}
_RANDOM_NAME = re.compile(r"rand|rng|sample|take|choice|rvs|secrets|uuid", re.IGNORECASE)
_MODULE_KEYS = ("__builtins__", "__name__", "__package__", "__spec__")


class _Facts(NamedTuple):
    globals: tuple[str, ...]
    names: tuple[str, ...]  # globals and attributes
    rebinds: bool  # it assigns to a name outside itself
    simple: bool  # it has arithmetic, comparisons, calls and branches, and nothing else


@lru_cache(maxsize=1024)
def _facts(code: CodeType) -> _Facts:
    steps = list(dis.get_instructions(code))
    inner = [_facts(const) for const in code.co_consts if isinstance(const, CodeType)]
    loaded = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    return _Facts(
        tuple(dict.fromkeys([*loaded, *(name for facts in inner for name in facts.globals)])),
        tuple(dict.fromkeys([*code.co_names, *(name for facts in inner for name in facts.names)])),
        any(facts.rebinds for facts in inner)
        or any(
            step.opname == "STORE_GLOBAL"
            or (step.opname == "STORE_DEREF" and step.argval in code.co_freevars)
            for step in steps
        ),
        all(
            step.argrepr in _ARITHMETIC
            if step.opname == "BINARY_OP"
            else _SIMPLE_STEP.fullmatch(step.opname)
            for step in steps
        ),
    )


def _is_set(cell: CellType) -> bool:
    return cell != CellType()  # against an empty cell, contents are not compared


def references(function: FunctionType) -> list[Any]:
    """The values that a function reads from outside itself."""
    found = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    found += [cell.cell_contents for cell in function.__closure__ or () if _is_set(cell)]
    spaces = function.__globals__, vars(builtins)
    for name in _facts(function.__code__).globals:
        found += [space[name] for space in spaces if name in space][:1]
    return found


def snapshot(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function with its outer names bound as they are now.

    Models call functions long after they are made, when a loop variable has moved on.
    """
    if type(function) is not FunctionType or (facts := _facts(function.__code__)).rebinds:
        return function
    space = function.__globals__
    if all(name in space or hasattr(builtins, name) for name in facts.globals):
        space = {name: space[name] for name in (*facts.globals, *_MODULE_KEYS) if name in space}
    cells = tuple(
        CellType(cell.cell_contents) if _is_set(cell) else cell
        for cell in function.__closure__ or ()
    )
    bound = FunctionType(function.__code__, space, function.__name__, function.__defaults__, cells)
    bound.__kwdefaults__, bound.__qualname__ = function.__kwdefaults__, function.__qualname__
    return bound


def is_formula(function: Any, allowed: Callable[[Any], bool] | None) -> bool:
    """Whether the function does only arithmetic, on numbers and `allowed` objects."""
    if type(function) is not FunctionType or not _facts(function.__code__).simple:
        return False
    if not all(map(_is_plain_constant, function.__code__.co_consts)):
        return False
    return all(
        type(value) in (int, float)
        or any(value is f for f in (abs, max, min))
        or (allowed and allowed(value))
        for value in references(function)
    )


def _is_plain_constant(value: Any) -> bool:
    # Tuples of strings are the names of keyword arguments.
    names = type(value) is tuple and all(type(item) is str for item in value)
    return names or value is None or type(value) in (int, float, bool)


def reachable(function: Any, opaque: type) -> Iterator[Any]:
    """Objects that a call may reach through closures, globals, containers and attributes.

    Instances of `opaque` are given but not entered, nor is other modules' code.
    """
    stack, seen, names, home = [function], {id(function): function}, dict[str, None](), None
    holders: list[Any] = []
    while stack:
        yield (item := stack.pop())
        inside: list[Any] = []
        if isinstance(item, FunctionType):
            home = home or item.__module__
            if item.__module__ == home:
                names |= dict.fromkeys(_facts(item.__code__).names)
                inside = references(item)
        elif isinstance(item, MethodType):
            inside = [item.__func__, item.__self__]
        elif isinstance(item, partial):
            inside = [item.func, *item.args, *item.keywords.values()]
        elif isinstance(item, list | tuple | dict):
            values = item.values() if isinstance(item, dict) else item
            inside = [value for value in values if not isinstance(value, int | float | str)]
        elif not isinstance(item, opaque | Number | str):
            holders.append(item)
            inside = [getattr(item, name, None) for name in ("__self__", "__wrapped__")]
            inside += [vars(type(item)).get("__call__")]
        if not stack and not any(id(value) not in seen for value in inside):
            inside = [_attribute(holder, name) for holder in holders for name in names]
        for value in reversed(inside):
            if id(value) not in seen:
                seen[id(value)] = value
                stack.append(value)


def _attribute(holder: Any, name: str) -> Any:
    value = getattr_static(holder, name, None)  # runs no property
    return getattr(holder, name, None) if ismemberdescriptor(value) else value


def may_be_random(function: Any, opaque: type) -> bool:
    """Whether anything within the function's reach has to do with random numbers."""
    for item in reachable(function, opaque):
        if isinstance(item, FunctionType):
            words = (item.__module__ or "", *_facts(item.__code__).names)
        else:
            words = (item.__name__ if isinstance(item, ModuleType) else type(item).__module__,)
        if any(map(_RANDOM_NAME.search, words)):
            return True
    return False


class UserFunction:
    """A user's function, bound to the values that its outer names have now."""

    def __init__(self, function: Callable[..., Any], owner: str) -> None:
        if not callable(function):
            raise UsageError(f"{owner} needs a function, got {function!r:.60}")
        self.original = function
        self.bound = snapshot(function)
        self.name: str = getattr(function, "__name__", type(function).__name__)

    def __getstate__(self) -> dict[str, object]:
        state = {name: value for name, value in vars(self).items() if name != "_memo"}
        if isinstance(self.original, FunctionType) and isinstance(self.bound, FunctionType):
            # Plain pickle finds a function by name, so it needs the original.
            now, then = references(self.original), references(self.bound)
            unchanged = list(map(id, now)) == list(map(id, then))
            state["original"] = state["bound"] = self.original if unchanged else self.bound
        return state


def check_pure(function: UserFunction, rows: Sequence[tuple[object, ...]], opaque: type) -> None:
    """Repeat calls to catch hidden randomness, if any is within the function's reach."""
    for values in rows if may_be_random(function.bound, opaque) else ():
        results = []
        with suppress(Exception):  # the real call reports it
            results = [function.bound(*values) for _ in range(12)]
        if len({text for text in map(repr, results) if " at 0x" not in text}) > 1:
            raise UsageError(
                f"map: {function.name} gave different results for the same value, so it draws "
                "randomness of its own. Use Closure(lambda rng: ...) or X.bind(f) for that"
            )


def description(value: object, depth: int = 0) -> Hashable:
    """A value that is equal for equal constants, and for functions that do the same."""
    if isinstance(value, UserFunction):
        return description(value.bound)
    if type(value) is int:
        return hex(value)  # repr refuses very long integers
    if value is None or isinstance(value, Number) or type(value) in (str, bytes, slice, range):
        return repr(value)
    if type(value) is tuple:
        return tuple(description(item, depth) for item in value)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, description(value.co_consts, depth)
    if isinstance(value, FunctionType) and depth < 2:
        return description(value.__code__), description(tuple(references(value)), depth + 1)
    return id(value)
