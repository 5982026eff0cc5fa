"""Sums of log densities over data, each in one pass. A grid has a row for each datum."""

import math
from functools import partial
from typing import TypeGuard

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.core.jit import kernel
from alea_py.core.maths import HALF_LOG_TAU, exp, log

_TINY = 2.0**-1022
_LEAST_EXPONENT = -700.0  # that `exp` takes
_LEAST_LOG = -1e300  # in place of minus infinity, whose differences are NaN
_FEW_DATA = 16  # for which a kernel does not pay
_FACTORS = 64  # of a product, before its logarithm is taken


@partial(kernel, fastmath={"contract"})
def squared_residuals(data: Floats, means: Floats) -> Floats:
    total = np.zeros(means.shape[1])
    for row, datum in enumerate(data):
        own = means[row]
        for i in range(total.size):
            total[i] += (own[i] - datum) * (own[i] - datum)
    return total


@partial(kernel, fastmath={"contract"})
def poisson_deviations(counts: Floats, rates: Floats) -> Floats:
    """The log likelihood, less its value where each rate is its count."""
    total = np.zeros(rates.shape[1])
    for row, count in enumerate(counts):
        own = rates[row]
        if not count:
            total -= own
            continue
        for i in range(total.size):
            ratio = own[i] * (1 / count)
            total[i] += count * (log(max(ratio, _TINY)) + 1.0 - ratio) if ratio > _TINY else -np.inf
    return total


@partial(kernel, fastmath={"contract"})
def bernoulli_logs(outcomes: Floats, chances: Floats) -> Floats:
    total = np.zeros(chances.shape[1])
    for row, outcome in enumerate(outcomes):
        own, sign = chances[row], 2 * outcome - 1
        for i in range(total.size):
            chance = (1 - outcome) + sign * own[i]
            total[i] += log(max(chance, _TINY)) if chance > _TINY else -np.inf
    return total


@partial(kernel, fastmath={"contract"})
def logistic_logs(outcomes: Floats, logits: Floats) -> Floats:
    total, product = np.zeros(logits.shape[1]), np.ones(logits.shape[1])
    for row, outcome in enumerate(outcomes):
        own, sign = logits[row], 2 * outcome - 1
        for i in range(total.size):
            total[i] += min(sign * own[i], 0.0)
            product[i] *= 1.0 + exp(max(-abs(own[i]), _LEAST_EXPONENT))
        if row % _FACTORS == _FACTORS - 1 or row == len(outcomes) - 1:
            for i in range(total.size):
                total[i] -= log(product[i])
                product[i] = 1.0
    return total


@partial(kernel, fastmath={"contract"})
def gaussian_mixture_logs(
    data: Floats, means: Floats, spreads: Floats, log_weights: Floats
) -> Floats:
    """Each parameter has a row for each component."""
    count, size = means.shape
    heights = log_weights - np.log(spreads) - HALF_LOG_TAU
    precisions = math.sqrt(0.5) / spreads
    total, product, top, rest = np.zeros(size), np.ones(size), np.empty(size), np.empty(size)
    for row, datum in enumerate(data):
        for k in range(count):
            mean, precision, height = means[k], precisions[k], heights[k]
            if not k:
                for i in range(size):
                    top[i] = max(height[i] - ((datum - mean[i]) * precision[i]) ** 2, _LEAST_LOG)
                    rest[i] = 1.0
                continue
            for i in range(size):
                term = height[i] - ((datum - mean[i]) * precision[i]) ** 2
                ratio = exp(max(-abs(term - top[i]), _LEAST_EXPONENT))
                rest[i] = rest[i] * ratio + 1.0 if term > top[i] else rest[i] + ratio
                top[i] = max(top[i], term)
        for i in range(size):
            total[i] += top[i]
            product[i] *= rest[i]
        if row % _FACTORS == _FACTORS - 1 or row == len(data) - 1:
            for i in range(size):
                total[i] += log(product[i])
                product[i] = 1.0
    return total


def is_whole_grid(parameter: object, x: Array) -> TypeGuard[Floats]:
    """Whether x is a long column of data, and the parameter has a row of draws for each."""
    if not isinstance(parameter, np.ndarray) or parameter.ndim != 2 or not parameter.flags.carray:
        return False
    return x.shape == (len(parameter), 1) and len(x) > _FEW_DATA
