"""The two ways that code here is compiled: as scalar mathematics, and as a CPU kernel.

Numba's private names are used here alone. pyproject.toml caps Numba at a version that was tested.
"""

import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.codegen import get_host_cpu_features
from numba.core.runtime import rtsys
from numba.extending import overload, register_jitable

F = TypeVar("F", bound=Callable[..., object])

COMPILING = "alea_py is compiling for first use. That takes a few seconds, and is then kept."
SCALAR_FUNCTIONS: list[Callable[..., object]] = []


def _stamp() -> str:
    """Of the source and the processor. Numba's own index tells those apart, but not in a race."""
    root = Path(__file__).parent.parent
    files = [*root.glob("core/*.py"), *root.glob("distributions/*.py"), root / "values/decimals.py"]
    source = b"".join(file.read_bytes() for file in sorted(files))
    processor = f"{numba.config.CPU_NAME} {numba.config.CPU_FEATURES} {get_host_cpu_features()}"
    return f"{zlib.crc32(source + processor.encode()):08x}"


_STAMP = _stamp()


@cache
def _say_that_it_compiles() -> None:
    if "ipykernel" in sys.modules:
        print(COMPILING, file=sys.stderr, flush=True)


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba's disk cache, less the import of the whole compiler, which loading does not need."""

    def load_overload(self, signature: object, context: object) -> object:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            loaded = self._load_overload(signature, context)
        if loaded is None:
            _say_that_it_compiles()
        return loaded


def scalar(function: F) -> F:
    """Mark a function that Python, CPU kernels and GPU kernels can all call."""
    SCALAR_FUNCTIONS.append(function)
    options = {"forceinline": True, "error_model": "numpy", "_nrt": False}
    overload(function, jit_options=options, strict=False, target="cpu")(lambda *args: function)
    return function


def part_of_kernel(**options: object) -> Callable[[F], F]:
    """Mark a function that only CPU kernels in its own file call."""
    return cast(Callable[[F], F], register_jitable(error_model="numpy", **options))


def kernel(function: F, variant: str = "", **options: object) -> F:
    """Compile on first use, free of the GIL, and keep the result on disk.

    Call each kernel with one signature only: processes that save different signatures under one
    name can mix up Numba's cache files.
    """
    # Numba names cache files after the function and misses edits to callees in other files.
    function.__qualname__ = f"{function.__name__}_{variant}_{_STAMP}"
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # neither the install nor the user's cache folder is writable
        compiled._cache = _QuickCache(function)
    return cast(F, compiled)
