"""A table for each member of a batch of narrow counts, all made at once."""

import numpy as np

from alea_py.arrays import Floats, Ints
from alea_py.core.inversion import inversions
from alea_py.core.jit import kernel
from alea_py.core.lanes import Recipe
from alea_py.laws.counting import SAMPLER_DEPTH, CountLaw
from alea_py.laws.parametric import Parametric
from alea_py.values.columns import ranges, starts

_MOST_VALUES = 2**20  # in all the tables


@kernel
def _from_ratios(ratios: Floats, firsts: Ints, widths: Ints, middles: Ints) -> Floats:
    weights = np.ones(len(ratios))
    for member in range(len(firsts)):
        middle = firsts[member] + middles[member]
        for k in range(middle + 1, firsts[member] + widths[member]):
            weights[k] = weights[k - 1] * ratios[k - 1]
        for k in range(middle - 1, firsts[member] - 1, -1):
            weights[k] = weights[k + 1] / ratios[k]
    return weights


@np.errstate(all="ignore")
def member_tables(law: CountLaw, length: int) -> Recipe | None:
    """None if some member is too wide. The law's parameters are the same for all draws."""
    assert isinstance(law, Parametric)

    def each(values: object) -> Floats:
        return np.broadcast_to(np.asarray(values), (length, 1)).ravel()

    mean, variance = map(each, law.mean_and_variance())
    least, most = map(each, law.support())
    reach = 10 * np.sqrt(variance) + 35  # enough for a tail like a Poisson law's
    low = np.maximum(least, np.floor(mean - reach))
    high = np.minimum(most, np.ceil(mean + reach))
    if not (high - low + 1).sum() <= _MOST_VALUES or high.max() > 2**40:
        return None
    lows, widths = low.astype(np.int64), (high - low + 1).astype(np.int64)
    firsts = starts(widths)
    flat = type(law)(*(each(parameter).repeat(widths) for parameter in law.parameters))
    middles = (np.rint(mean).clip(low, high) - low).astype(np.int64)
    weights = _from_ratios(flat.ratio(ranges(lows, widths)), firsts, widths, middles)
    cut = np.concatenate([weights[firsts][low > least], weights[firsts + widths - 1][high < most]])
    if not np.all(cut < np.exp(-SAMPLER_DEPTH)):
        return None
    return inversions(lows, weights, widths)
