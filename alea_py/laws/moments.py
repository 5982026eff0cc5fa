"""Algebra on raw moments, given as the list of E[X**k] for k = 0, 1, ..."""

import math
import operator
from functools import reduce
from typing import TypeAlias

import numpy as np

from alea_py.arrays import Array
from alea_py.laws.numbers import Convert, Number
from alea_py.values.columns import recentred

RawMoments: TypeAlias = list[Number]


def product(factors: list[Number]) -> Number:
    return reduce(operator.mul, factors, 1)


def rising(x: Number, k: int, step: int = 1) -> Number:
    """x (x + step) ... (x + (k - 1) step)."""
    return product([x + j * step for j in range(k)])


def from_factorial_moments(falling: list[Number]) -> RawMoments:
    """From E[X (X - 1) ... (X - k + 1)], by Stirling numbers of the second kind."""
    stirling = [1]
    raw = [falling[0]]
    for _ in falling[1:]:
        pairs = zip([0, *stirling], [*stirling, 0], strict=True)
        stirling = [a + j * b for j, (a, b) in enumerate(pairs)]
        raw.append(sum(s * moment for s, moment in zip(stirling, falling, strict=False)))
    return raw


def from_cumulants(cumulants: list[Number]) -> RawMoments:
    raw = [cumulants[0] ** 0]
    for k in range(len(cumulants)):
        raw.append(sum(math.comb(k, j) * cumulants[j] * raw[k - j] for j in range(k + 1)))
    return raw


def moments_of_constant(x: Number, order: int, number: Convert) -> RawMoments:
    return [number(1), *(x**k for k in range(1, order + 1))]


def moments_of_sum(a: RawMoments, b: RawMoments) -> RawMoments:
    """For two independent terms."""
    moments = []
    for k in range(len(a)):
        total = a[0] * 0
        for j in range(k + 1):
            if a[j] and b[k - j]:  # skipping zeros keeps an infinite moment from turning into NaN
                total += math.comb(k, j) * a[j] * b[k - j]
        moments.append(total)
    return moments


def moments_of_affine(moments: RawMoments, scale: Number, shift: Number) -> RawMoments:
    """For shift + scale·X."""
    one, orders = moments[0], range(1, len(moments))
    scaled = [one, *(scale**k * moments[k] for k in orders)]
    return moments_of_sum(scaled, [one, *(shift**k for k in orders)]) if shift else scaled


def moments_of_points(x: Array, weights: Array, order: int, number: Convert) -> RawMoments:
    """For weighted floats, summed about their middle so that nothing cancels."""
    x, offset = recentred(x, int(weights.argmax()))
    x, weights = x.astype(np.longdouble), weights.astype(np.longdouble)
    total = weights.sum()
    middle = x[np.abs(x - (weights * x).sum() / total).argmin()]
    central = [number(1)]
    terms, gaps = weights, x - middle
    for _ in range(order):
        terms = terms * gaps
        central.append(number(terms.sum()) / number(total))
    return moments_of_affine(central, number(1), number(middle) + offset)
