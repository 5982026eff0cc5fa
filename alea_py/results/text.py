"""Text that suits where it goes."""

import dis
import sys
from functools import lru_cache
from types import CodeType, FrameType

_IN_ASCII = str.maketrans({"█": "#", "±": "+/-", "…": "..."})
_CSV_WRITERS = ("writerow", "writerows", "write_csv_rows")  # the last is that of pandas


def printable(text: str) -> str:
    """With stand-ins for what the standard output cannot encode."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if text.encode(encoding, "replace").decode(encoding) == text:
        return text
    return text.translate(_IN_ASCII).encode(encoding, "backslashreplace").decode(encoding)


@lru_cache(maxsize=64)
def _is_csv_call(code: CodeType, offset: int) -> bool:
    steps = [step for step in dis.get_instructions(code) if step.offset <= offset]
    starts = [
        step.positions and (step.positions.lineno, step.positions.col_offset) for step in steps
    ]
    pairs = zip(steps, starts, strict=True)
    return any(step.argval in _CSV_WRITERS and start == starts[-1] for step, start in pairs)


def is_writing_csv(caller: FrameType) -> bool:
    """`csv` takes the `str` of a number, as `print` does, and only the caller tells them apart."""
    code = caller.f_code
    return not set(_CSV_WRITERS).isdisjoint(code.co_names) and _is_csv_call(code, caller.f_lasti)
