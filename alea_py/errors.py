"""The library's own errors and warnings."""

import inspect
import traceback
import warnings
from itertools import takewhile


class AleaError(Exception):
    """Base of every error that alea_py raises on its own account."""


class AleaWarning(UserWarning):
    """Base of every warning that alea_py gives."""


def warn(message: str) -> None:
    """Give an AleaWarning that points at the caller's own line."""
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    inside = takewhile(
        lambda frame: frame.f_globals.get("__name__", "").startswith("alea_py."), frames
    )
    warnings.warn(message, AleaWarning, len(list(inside)) + 1)


class ParameterError(AleaError, ValueError):
    """An argument has a value that its rule forbids."""


class UsageError(AleaError, TypeError):
    """An object is used in a way that has no meaning."""


class EvidenceError(AleaError, ValueError):
    """Evidence is impossible, ambiguous, or too rare to sample."""


class UndefinedError(AleaError, ValueError):
    """The model yields NaN."""


class DivisionError(AleaError, ZeroDivisionError):
    """The model divides by zero."""


class LimitError(AleaError, ValueError):
    """The work passes a stated limit."""


class NotExactError(AleaError, ValueError):
    """No exact answer is known, or none is affordable."""


class TooCostlyError(NotExactError):
    """An exact answer would pass the budget."""


class NoQuantileError(UsageError):
    """The model is not a function of a fixed number of uniforms."""


class DeviceError(AleaError, RuntimeError):
    """The work cannot run on the device that was asked for."""


class MissingExtraError(AleaError, ImportError):
    """An optional dependency is not installed."""

    @classmethod
    def of(cls, feature: str, extra: str, package: str) -> "MissingExtraError":
        return cls(
            f"{feature} needs {package}: run `pip install {package}`, "
            f'or `pip install ".[{extra}]"` in the alea_py checkout'
        )
