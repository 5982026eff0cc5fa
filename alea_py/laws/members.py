"""The marginal laws of a batch whose family wants an entry of each parameter for each value."""

import numpy as np

from alea_py.arrays import Floats, Numbers
from alea_py.laws.law import Law
from alea_py.values.columns import is_numeric

_BLOCK = 1024  # members at a time, as each may be an integral


class Members(Law):
    """`law` has an entry for each member. A function of points gives a row for each member."""

    def __init__(self, law: Law, length: int) -> None:
        self.law_of_all = law
        self.length = length

    def _at_points(self, name: str, points: Floats) -> Floats:
        law = self.law_of_all.at(np.arange(self.length).repeat(len(points)))
        values = getattr(law, name)(np.tile(points, self.length))
        if not is_numeric(values):
            self.unknown("numbers as values")
        return values.reshape(self.length, len(points))

    def cdf(self, x: Floats) -> Floats:
        return self._at_points("cdf", x)

    def sf(self, x: Floats) -> Floats:
        return self._at_points("sf", x)

    def quantile(self, q: Floats) -> Floats:
        if np.isin(q, (0, 1)).any():
            self.unknown("ends for a whole batch")
        return self._at_points("quantile", q)

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        parts = []
        for start in range(0, self.length, _BLOCK):
            rows = np.arange(start, min(start + _BLOCK, self.length))
            moments = self.law_of_all.at(rows).mean_and_variance()
            parts.append([np.broadcast_to(moment, len(rows)) for moment in moments])
        means, variances = np.concatenate(parts, axis=1)
        return means, variances
