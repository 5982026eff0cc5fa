"""Hörmann's transformed rejection with a squeeze, which the binomial and Poisson laws share."""

from typing import NamedTuple

from alea_py.core.jit import scalar
from alea_py.core.maths import floor, log, unit
from alea_py.core.philox import Word

QUICK_TERMS = 22  # of a cdf that is inverted without branches, where the mean is too low for a hat


class Hat(NamedTuple):
    """In the symbols of his papers. `shift` is their c, less the mode."""

    a: float
    b: float
    shift: float
    v_r: float  # the height of the squeeze
    alpha: float


@scalar
def propose(word: Word, hat: Hat) -> tuple[float, float]:
    """An offset from the mode, and how far its uniform lies from the nearer end."""
    u = unit(word) - 0.5
    margin = 0.5 - abs(u)
    return floor((2.0 * hat.a / margin + hat.b) * u + hat.shift), margin


@scalar
def is_squeezed(word: Word, margin: float, hat: Hat) -> bool:
    return (margin >= 0.07) & (unit(word) <= hat.v_r)


@scalar
def log_height(word: Word, margin: float, hat: Hat) -> float:
    """Of a point drawn evenly under the hat, at the proposal."""
    square = margin * margin
    return log(unit(word) * hat.alpha * square / (hat.a + hat.b * square))
