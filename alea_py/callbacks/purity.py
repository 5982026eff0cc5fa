"""Noticing that a function has taken randomness of its own."""

import os
import random
import re
import sys
from collections.abc import Callable, Collection, Sequence
from types import FrameType
from typing import Any

import numpy as np

from alea_py.callbacks.inspection import module_of

_MAKES_A_GENERATOR = re.compile(
    r"default_rng|RandomState|SeedSequence|PCG64\w*|Philox|MT19937|SFC64|(System)?Random"
    r"|urandom|getrandom|secrets|uuid4?"
)
_HINTS_AT_RANDOMNESS = re.compile(r"rand|rng|sample|choice|rvs|time|secrets|uuid")


def may_be_random(names: Collection[str]) -> bool:
    """Whether to repeat a few calls, as a library or compiled code may hide its generator."""
    return any(map(_HINTS_AT_RANDOMNESS.search, names))


def is_generator(item: object) -> bool:
    if isinstance(item, random.Random):
        return True
    # Naming np.random would import it.
    is_numpys = type(item).__module__.startswith("numpy.random")
    return is_numpys and not isinstance(item, np.random.SeedSequence) and not callable(item)


def _flat(state: Any) -> object:
    if isinstance(state, dict):
        return list(map(_flat, state.values()))
    return state.tobytes() if isinstance(state, np.ndarray) else state


def _state(generator: Any) -> object:
    if isinstance(generator, random.Random):
        return None if isinstance(generator, random.SystemRandom) else generator.getstate()
    if hasattr(generator, "get_state"):
        return _flat(generator.get_state(legacy=False))
    return _flat(getattr(generator, "bit_generator", generator).state)


def states(generators: Sequence[object]) -> list[object]:
    """Those of these generators, and of Python's and NumPy's global ones."""
    found = [random.getstate(), *map(_state, generators)]
    return [*found, _state(np.random)] if "numpy.random" in sys.modules else found


def may_ask_the_system(names: Collection[str], generators: Sequence[object]) -> bool:
    """Whether code may take fresh entropy, which moves no state. If so it is watched closely."""
    is_system = any(isinstance(generator, random.SystemRandom) for generator in generators)
    return is_system or any(map(_MAKES_A_GENERATOR.fullmatch, names))


def _call_once(
    call: Callable[[], object], generators: Sequence[object], closely: bool
) -> tuple[object, bool]:
    asked = []

    def watch(frame: FrameType, event: str, function: object) -> None:
        if event == "c_call" and not module_of(frame).startswith("alea_py."):
            is_seeding = module_of(frame) == "random" and frame.f_code.co_name == "seed"
            if function is os.urandom or (is_seeding and frame.f_locals["a"] is None):
                asked.append(function)

    before = states(generators)
    closely = closely and sys.getprofile() is None
    try:
        if closely:
            sys.setprofile(watch)
        result = call()
    finally:
        if closely:
            sys.setprofile(None)
    return result, bool(asked) or states(generators) != before


def watched(
    call: Callable[[], object], generators: Sequence[object], closely: bool
) -> tuple[object, bool]:
    """The result, and whether the call takes randomness.

    Another thread, or an import, may have done so just then, but hardly four times running.
    """
    for _ in range(4):
        result, took = _call_once(call, generators, closely)
        if not took:
            break
    return result, took
