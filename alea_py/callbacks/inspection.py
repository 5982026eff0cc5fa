"""What can be learnt about a user's code without running it."""

import builtins
import dis
import re
import sys
import sysconfig
from collections import Counter
from collections.abc import Callable, Hashable
from functools import lru_cache
from numbers import Number
from pathlib import Path
from types import CellType, CodeType, FrameType, FunctionType
from typing import NamedTuple

import numpy as np

from alea_py.results.estimate import Estimate
from alea_py.results.text import expression_at_hand, is_calling

_SIMPLE_STEP = re.compile(
    r"RESUME|NOP|COPY_FREE_VARS|PUSH_NULL|PRECALL|CALL|CALL_KW|KW_NAMES|RETURN_VALUE|COMPARE_OP"
    r"|UNARY_NEGATIVE|UNARY_NOT|RETURN_CONST|LOAD_(CONST|SMALL_INT|DEREF|GLOBAL|FAST\w*)"
    r"|STORE_FAST\w*|COPY|SWAP|POP_TOP|TO_BOOL|NOT_TAKEN|JUMP_FORWARD|POP_JUMP_(FORWARD_)?IF_(TRUE|FALSE)"
    r"|JUMP_IF_(TRUE|FALSE)_OR_POP"
)
_ARITHMETIC = {"+", "-", "*", "/", "//", "%", "&", "|", "^"}
_READ_NAMES_IN_TEXT = {"eval", "exec", "globals", "query"}
_LIBRARY_FOLDERS = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(Path(np.__file__).parent.parent),
    str(Path(__file__).parent.parent / "_")[:-1],
    "<frozen ",
)


class Facts(NamedTuple):
    globals: tuple[str, ...]
    names: tuple[str, ...]  # globals, attributes, and strings that may name one
    stored: tuple[str, ...]  # the globals and attributes that it assigns to
    imports: tuple[str, ...]
    simple: bool  # it has arithmetic, comparisons, calls and branches, and nothing else
    library: bool  # it is installed, and not the user's own


def _is_simple(step: dis.Instruction) -> bool:
    if step.opname == "BINARY_OP":
        return step.argrepr in _ARITHMETIC
    if step.opname == "LOAD_COMMON_CONSTANT":
        return step.argrepr in ("-1", "True", "False", "None")
    if step.opname.endswith("_CONST") and type(step.argval) is tuple:
        return all(type(item) is str for item in step.argval)  # the names of keyword arguments
    if step.opname.endswith("_CONST"):
        return step.argval is None or type(step.argval) in (int, float, bool)
    return bool(_SIMPLE_STEP.fullmatch(step.opname))


@lru_cache(maxsize=1024)
def _facts(code: CodeType, file: str) -> Facts:
    steps = list(dis.get_instructions(code))

    def named_by(*opnames: str) -> list[str]:
        return [step.argval for step in steps if step.opname in opnames]

    globals_ = named_by("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL")
    stored, imports = named_by("STORE_GLOBAL", "STORE_ATTR"), named_by("IMPORT_NAME")
    texts = [const for const in code.co_consts if type(const) is str]
    names = [*code.co_names, *texts]
    if not _READ_NAMES_IN_TEXT.isdisjoint(code.co_names):
        globals_ += re.findall(r"\w+", " ".join(texts))
    for inner in (_facts(const, file) for const in code.co_consts if isinstance(const, CodeType)):
        globals_ += inner.globals
        names += inner.names
        stored += inner.stored
        imports += inner.imports
    return Facts(
        tuple(dict.fromkeys(globals_)),
        tuple(dict.fromkeys(names)),
        tuple(stored),
        tuple(imports),
        all(map(_is_simple, steps)),
        file.startswith(_LIBRARY_FOLDERS),
    )


def facts(function: FunctionType) -> Facts:
    return _facts(function.__code__, function.__code__.co_filename)


def is_library(module_name: str) -> bool:
    if module_name.partition(".")[0] in sys.stdlib_module_names:
        return True
    file = getattr(sys.modules.get(module_name), "__file__", None) or ""
    return module_name != "__main__" and file.startswith(_LIBRARY_FOLDERS)


def imported(function: FunctionType) -> list[object]:
    """The modules that it imports in its body, of those that are loaded."""
    package = function.__globals__.get("__package__")
    names = [name or package for name in facts(function).imports]
    names += [f"{package}.{name}" for name in names]
    return [sys.modules[name] for name in names if name in sys.modules]


class FunctionParts(NamedTuple):
    """All that a function reads from outside itself."""

    defaults: tuple[object, ...] | None
    keyword_defaults: dict[str, object] | None
    cells: tuple[CellType, ...] | None
    globals: dict[str, object]

    @classmethod
    def of(cls, f: FunctionType) -> "FunctionParts":
        return cls(f.__defaults__, f.__kwdefaults__, f.__closure__, f.__globals__)

    def with_code_of(self, f: FunctionType) -> FunctionType:
        made = FunctionType(f.__code__, self.globals, f.__name__, self.defaults, self.cells)
        made.__kwdefaults__ = self.keyword_defaults
        made.__qualname__ = f.__qualname__
        return made


def is_set(cell: CellType) -> bool:
    return cell != CellType()  # against an empty cell, contents are not compared


def _references(function: FunctionType) -> list[object]:
    defaults, keyword_defaults, cells, space = FunctionParts.of(function)
    found = [*(defaults or ()), *(keyword_defaults or {}).values()]
    found += [cell.cell_contents if is_set(cell) else None for cell in cells or ()]
    return found + [space.get(name, vars(builtins).get(name)) for name in facts(function).globals]


def is_formula(function: object, allowed: Callable[[object], bool] | None) -> bool:
    """Whether the function does only arithmetic, on numbers and `allowed` objects."""
    if type(function) is not FunctionType or not facts(function).simple:
        return False
    return all(
        type(value) in (int, float, Estimate)
        or any(value is f for f in (abs, max, min))
        or (allowed and allowed(value))
        for value in _references(function)
    )


def description(value: object) -> Hashable:
    """A value that is equal for equal constants, and for functions with the same code."""
    if type(value) is int:
        return hex(value)  # repr refuses very long integers
    if isinstance(value, float):
        return value.hex()
    if value is None or isinstance(value, Number) or type(value) in (str, bytes, slice, range):
        return repr(value)
    if type(value) is tuple:
        return tuple(map(description, value))
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, description(value.co_consts)
    return id(value)


def code_description(function: FunctionType) -> Hashable:
    return description(function.__code__)


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def is_subscript(frame: FrameType) -> bool:
    """Whether the frame is working out `a[b]`."""
    name = dis.opname[frame.f_code.co_code[frame.f_lasti]]
    return name == "BINARY_SUBSCR" or (name == "BINARY_OP" and is_looking_up(frame))


def subscripts_a_plain_dict(frame: FrameType) -> bool:
    """Whether the `a` of its `a[b]` is the name of one."""
    known = {**frame.f_globals, **frame.f_locals}
    *steps, _ = expression_at_hand(frame)
    return bool(steps) and type(known.get(str(steps[-1].argval))) is dict


def is_looking_up(frame: FrameType) -> bool:
    """Whether the frame is searching a dict or a set, and not filling one."""
    *steps, last = expression_at_hand(frame)
    if last.opname in ("CONTAINS_OP", "BINARY_SUBSCR") or last.argrepr == "[]":
        return True
    return "CALL" in last.opname and any(step.argval == "get" for step in steps)


def is_collecting(frame: FrameType) -> bool:
    """Whether the frame is making a set or a Counter of some iterable."""
    return frame.f_code is Counter.update.__code__ or is_calling(frame, "set", "frozenset")
