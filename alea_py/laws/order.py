"""The laws of order statistics of independent draws."""

from collections.abc import Sequence

import numpy as np
import scipy

from alea_py.arrays import Array, Flags, Floats, Ints
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.counting import least_integer
from alea_py.laws.special import beta_tail


def _log_power(p: Floats, rest: Floats, n: float) -> Floats:
    """n ln p, where rest = 1 - p."""
    return np.where(p < 0.5, scipy.special.xlogy(n, p), scipy.special.xlog1py(n, -rest))


class OrderLaw(ContinuousLaw):
    """Of the draw that has `below` of its copies under it, and `above` over it."""

    name = "an order statistic"

    def __init__(self, base: ContinuousLaw, below: int, above: int) -> None:
        self.base = base
        self.a = below + 1.0
        self.b = above + 1.0

    def support(self) -> tuple[float, float]:
        return self.base.support()

    def kinks(self) -> list[float]:
        return self.base.kinks()

    def log_density(self, x: Floats) -> Floats:
        lower, upper = self.base.cdf(x), self.base.sf(x)
        logs = _log_power(lower, upper, self.a - 1) + _log_power(upper, lower, self.b - 1)
        return np.asarray(logs - scipy.special.betaln(self.a, self.b) + self.base.log_density(x))

    def _tail(self, x: Floats, upper: bool) -> Floats:
        lower = self.base.cdf(x)
        mirrored = beta_tail(self.b, self.a, self.base.sf(x), not upper)
        return np.where(lower < 0.5, beta_tail(self.a, self.b, lower, upper), mirrored)

    def cdf(self, x: Floats) -> Floats:
        return self._tail(x, upper=False)

    def sf(self, x: Floats) -> Floats:
        return self._tail(x, upper=True)

    def _point(self, lower: Floats, upper: Floats) -> Floats:
        return np.where(lower < 0.5, self.base.quantile(lower), self.base.upper_quantile(upper))

    def quantile(self, q: Floats) -> Floats:
        lower = scipy.special.betaincinv(self.a, self.b, q)
        return self._point(lower, scipy.special.betainccinv(self.b, self.a, q))

    def upper_quantile(self, s: Floats) -> Floats:
        lower = scipy.special.betainccinv(self.a, self.b, s)
        return self._point(lower, scipy.special.betaincinv(self.b, self.a, s))


def _in_order(x: Array) -> Ints:
    """Between floats and integers that are in the same order. It is its own inverse."""
    bits = np.ascontiguousarray(x).view(np.int64)
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)


class LargestLaw(ContinuousLaw):
    """Of the largest of independent draws of these laws."""

    name = "a maximum"

    def __init__(self, laws: Sequence[ContinuousLaw]) -> None:
        self.laws = laws

    def support(self) -> tuple[float, float]:
        low, high = map(max, zip(*(law.support() for law in self.laws), strict=True))
        return low, high

    def kinks(self) -> list[float]:
        return [x for law in self.laws for x in (*law.support(), *law.kinks())]

    def _log_cdfs(self, x: Floats) -> Floats:
        tails = [(law.cdf(x), law.sf(x)) for law in self.laws]
        return np.array([np.where(sf < 0.5, np.log1p(-sf), np.log(cdf)) for cdf, sf in tails])

    def log_density(self, x: Floats) -> Floats:
        logs = self._log_cdfs(x)
        terms = [
            law.log_density(x) + np.delete(logs, j, 0).sum(0) for j, law in enumerate(self.laws)
        ]
        return np.asarray(np.logaddexp.reduce(terms))

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(np.exp(self._log_cdfs(x).sum(0)))

    def sf(self, x: Floats) -> Floats:
        return np.asarray(0.0 - np.expm1(self._log_cdfs(x).sum(0)))

    def _point(self, log_cdf: Floats) -> Floats:
        def bound(logs: Floats) -> Floats:
            ends = [
                np.where(logs < -1, law.quantile(np.exp(logs)), law.upper_quantile(-np.expm1(logs)))
                for law in self.laws
            ]
            return np.asarray(np.max(ends, axis=0))

        def is_enough(places: Ints) -> Flags:
            return np.asarray(self._log_cdfs(_in_order(places).view(float)).sum(0) >= log_cdf)

        low, high = bound(log_cdf), bound(log_cdf / len(self.laws))
        least = least_integer(is_enough, _in_order(low), _in_order(high))
        return _in_order(least).view(float).reshape(low.shape)

    def quantile(self, q: Floats) -> Floats:
        return self._point(np.log(q))

    def upper_quantile(self, s: Floats) -> Floats:
        return self._point(np.log1p(-s))
