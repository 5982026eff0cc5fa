"""Where text goes: what the output can encode, and what the caller is in the middle of."""

import dis
import sys
from functools import lru_cache
from itertools import compress
from types import CodeType, FrameType

_IN_ASCII = str.maketrans({"█": "#", "±": "+/-", "…": "..."})


def printable(text: str) -> str:
    """With stand-ins for what the standard output cannot encode."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if text.encode(encoding, "replace").decode(encoding) == text:
        return text
    return text.translate(_IN_ASCII).encode(encoding, "backslashreplace").decode(encoding)


@lru_cache(maxsize=64)
def _expression_at(code: CodeType, offset: int) -> list[dis.Instruction]:
    steps = [step for step in dis.get_instructions(code) if step.offset <= offset]
    starts = [
        step.positions and (step.positions.lineno, step.positions.col_offset) for step in steps
    ]
    return list(compress(steps, [start == starts[-1] for start in starts]))


def expression_at_hand(frame: FrameType) -> list[dis.Instruction]:
    """The steps so far that start where the current one does: of a call, those of its callee."""
    return _expression_at(frame.f_code, frame.f_lasti)


def is_calling(frame: FrameType, *names: str) -> bool:
    """Whether the frame is in a call of a function with one of these names."""
    found = set(names).intersection(frame.f_code.co_names)
    return bool(found) and any(step.argval in found for step in expression_at_hand(frame))
