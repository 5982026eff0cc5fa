"""The weights of a block of draws."""

from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats, Ints

NO_SHARES: Floats = np.empty(0)


def effective_size(total: float, total_of_squares: float) -> float:
    """How many equally weighted draws are worth as much as those with these sums of weights."""
    return float(total * total / total_of_squares) if total else 0.0


class Weights(NamedTuple):
    """Shares of exp(`log_scale`), if the draws are weighted. `rows` count, if not all do."""

    draws: int
    rows: Ints | None = None
    shares: Floats = NO_SHARES
    log_scale: float = 0.0

    @classmethod
    def from_logs(cls, draws: int, logs: Floats) -> "Weights":
        top = float(logs.max(initial=-np.inf))
        rows = None
        # A weight of exp(-50) times the largest can change no float sum.
        if not logs.min(initial=np.inf) > top - 50:
            rows = (logs > top - 50).nonzero()[0]
            logs = logs.take(rows)
        shares = np.subtract(logs, top)
        return cls(draws, rows, np.exp(shares, out=shares), top)

    @property
    def weighted(self) -> bool:
        return self.shares is not NO_SHARES
