"""The weights of a block of draws."""

import math
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats, Ints

NO_SHARES: Floats = np.empty(0)
USUAL_DEPTH = 50.0  # a weight of exp(-50) times the largest can change no sum of them all


def effective_size(total: float, total_of_squares: float) -> float:
    """How many equally weighted draws are worth as much as those with these sums of weights."""
    return float(total * total / total_of_squares) if total else 0.0


def common_scale(first: float, second: float) -> tuple[float, float, float]:
    """The greater of two log scales, and the factor that takes the weights of each to it."""
    top = max(first, second)
    a, b = (1.0 if own == top else math.exp(own - top) for own in (first, second))
    return top, a, b


def effective_count(weights: Floats) -> float:
    return effective_size(float(weights.sum()), float(np.square(weights).sum()))


def log_mean_exp(logs: Floats) -> float:
    top = float(logs.max())
    return top + math.log(np.exp(logs - top).mean()) if math.isfinite(top) else top


class Weights(NamedTuple):
    """Shares of exp(`log_scale`), if the draws are weighted. `rows` count, if not all do."""

    draws: int
    rows: Ints | None = None
    shares: Floats = NO_SHARES
    log_scale: float = 0.0

    @classmethod
    def from_logs(cls, draws: int, logs: Floats, depth: float = USUAL_DEPTH) -> "Weights":
        top = float(logs.max(initial=-np.inf))
        rows = None
        if top - depth == top:  # logs so vast have lost their differences, and would all look alike
            return cls(draws, np.empty(0, np.int64), np.empty(0), -math.inf)
        if not logs.min(initial=np.inf) > top - depth:
            rows = (logs > top - depth).nonzero()[0]
            logs = logs.take(rows)
        shares = np.subtract(logs, top)
        return cls(draws, rows, np.exp(shares, out=shares), top)

    @property
    def weighted(self) -> bool:
        return self.shares is not NO_SHARES
