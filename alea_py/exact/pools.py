"""Exact laws of repeats and deals, without listing every sequence where order does not matter."""

from collections.abc import Iterator
from fractions import Fraction
from math import comb

import numpy as np

from alea_py.arrays import Array
from alea_py.errors import NotExactError
from alea_py.exact.computation import COPY, Computation, Outcomes, doubled, sum_by_convolution
from alea_py.exact.factor import Factor
from alea_py.values.arithmetic import is_float
from alea_py.values.columns import Vector, comparable, filled, is_numeric, magnitude, pick
from alea_py.values.grouping import group, total_by
from alea_py.values.operation import apply
from alea_py.values.operations import ADD, SUM


def distinct(outcomes: Outcomes) -> Outcomes:
    codes, first = group([outcomes.values], len(outcomes.weights))
    return Outcomes(pick(outcomes.values, first), total_by(codes, len(first), outcomes.weights))


def added(a: Outcomes, b: Outcomes, adding: object, computation: Computation) -> Outcomes:
    """The sum of two independent terms."""
    computation.pay_steps(2)
    if convolved := sum_by_convolution(a, b, computation):
        return convolved
    pair = Factor({"a": a.values}, a.weights)
    pair.join(Factor({"b": b.values}, b.weights), computation)
    pair.columns = {"sum": apply(ADD, list(pair.columns.values()), len(pair.weights), adding)}
    pair.stale = True
    pair.merge(computation, 0)
    return Outcomes(pair.columns["sum"], pair.weights)


def total(
    one: Outcomes, n: int, known: dict[int, Outcomes], adding: object, computation: Computation
) -> Outcomes:
    """The sum of n copies. `known` holds sums for other counts, and gains this one."""
    known.setdefault(0, Outcomes(filled(0, 1), computation.ones()))
    start = max(count for count in known if count <= n)
    if start < n:
        rest = doubled(one, n - start, lambda a, b: added(a, b, adding, computation))
        known[n] = added(known[start], rest, adding, computation)
    return known[n]


def sequences(faces: Outcomes, n: int, replace: bool, computation: Computation) -> Outcomes:
    """Every sequence of n faces. Without replacement, the weights are numbers of cards."""
    values, counts = faces
    chosen: Array = np.zeros((0, 1), np.int64)  # a face for each place and sequence
    weights = computation.ones()
    for j in range(n):
        computation.pay_steps(1)
        computation.pay_rows(len(weights) * len(counts) * (j + 1), 2 * COPY)
        left = np.tile(counts, (len(weights), 1))
        for earlier in () if replace else chosen:
            left[np.arange(len(weights)), earlier] -= 1
        rows, face = np.nonzero(left)
        weights = computation.in_range(weights[rows] * left[rows, face])
        chosen = np.vstack([chosen[:, rows], face])
    return Outcomes(Vector(pick(values, chosen.ravel()), n, len(weights)), weights)


def _binomial_steps(weights: Array, n: int, cap: int, computation: Computation) -> Iterator[Array]:
    """For each face in turn, the chance that t dice placed become t', which is held at `cap`."""
    rest = weights[::-1].cumsum()[::-1]
    missed = np.append(rest[1:], 0)
    one = computation.divided(np.stack([missed, weights]), rest)  # [shows it?, face]

    def combine(a: Array, b: Array) -> Array:
        computation.pay_steps(len(b), 2000)
        computation.pay_rows(a.size * len(b), COPY / 2)
        out: Array = np.zeros((len(a) + len(b) - 1, a.shape[1]), computation.dtype)
        for j, chances in enumerate(b):
            out[j : j + len(a)] += a * chances
        out[cap : cap + 1] += out[cap + 1 :].sum(0)
        return out[: cap + 1]

    computation.pay_rows(len(weights) * cap * cap, COPY)
    steps: Array = np.zeros((cap, cap + 1, len(weights)), computation.dtype)
    shown = doubled(one, n - cap + 1, combine)
    for t in reversed(range(cap)):
        steps[t, t:cap], steps[t, cap] = shown[: cap - t], shown[cap - t :].sum(0)
        shown = combine(shown, one)
    return iter(steps.transpose(2, 0, 1))


def _hypergeometric_steps(
    counts: Array, n: int, cap: int, computation: Computation
) -> Iterator[Array]:
    rest, earlier = int(counts.sum()), 0
    for count in map(int, counts):
        step: Array = np.zeros((cap, cap + 1), computation.dtype)
        for t in range(max(0, n - rest), min(cap, earlier + 1)):
            hands = comb(rest, n - t)
            possible = range(max(0, n - t - (rest - count)), min(count, n - t) + 1)
            computation.pay_steps(len(possible), 600 + 20 * n)
            for c in possible:
                ways = comb(count, c) * comb(rest - count, n - t - c)
                if computation.dtype is object:
                    step[t, min(t + c, cap)] += Fraction(ways, hands)
                else:
                    step[t, min(t + c, cap)] += ways / hands
                    computation.underflow |= 0 < ways << 1000 < hands
        rest, earlier = rest - count, earlier + count
        yield step


def _in_order(faces: Outcomes, must: bool) -> Outcomes:
    values, weights = faces
    try:
        order = np.argsort(comparable(values), kind="stable")
    except TypeError:
        if must:
            raise NotExactError("the values have no order") from None
        return faces
    return Outcomes(pick(values, order), weights[order])


def ranked(
    faces: Outcomes,
    n: int,
    window: range | None,
    summed: bool,
    replace: bool,
    computation: Computation,
) -> Outcomes:
    """The values at the ranks in `window` (all, if None), or their sum.

    Faces are handed out in order. The state is how many of the n are placed, and what the window
    holds so far; once the window is full, the rest do not matter.
    """
    values, weights = _in_order(distinct(faces), must=window is not None)
    window = range(n) if window is None else window
    if not window:
        empty = filled(0, 1) if summed else Vector(pick(values, np.arange(0)), 0, 1)
        return Outcomes(empty, computation.ones())
    places = np.array(window)
    if n - min(window) < max(window) + 1:  # the window fills sooner from the top
        places = n - 1 - places
        values, weights = pick(values, np.arange(len(weights))[::-1]), weights[::-1]
    make_steps = _binomial_steps if replace else _hypergeometric_steps
    steps = make_steps(weights, n, int(places.max()) + 1, computation)
    if not places.any():  # an extreme is the first face to show
        missed, shown = np.array(list(steps))[:, 0].T
        mass = shown * np.append(1, missed[:-1].cumprod())
        (held,) = mass.nonzero()
        mass = mass[held]
    elif summed and is_numeric(values) and (is_float(values) or magnitude(values) * n < 2**62):
        return distinct(Outcomes(*_hand_out(steps, places, values, computation)))
    else:
        held, mass = _hand_out(steps, places, None, computation)
    hands = Vector(pick(values, held.ravel()), len(places), len(mass))
    return distinct(Outcomes(apply(SUM, [hands], len(mass)) if summed else hands, mass))


def _hand_out(
    steps: Iterator[Array], places: Array, summands: Array | None, computation: Computation
) -> tuple[Array, Array]:
    """What the window may hold, with its mass: a sum of `summands`, or a face in each place."""
    cap = int(places.max()) + 1
    covered = np.searchsorted(np.sort(places), np.arange(cap + 1))  # places among the first t
    placed: Array = np.zeros(1, np.int64)
    held: Array = np.zeros((len(places), 1) if summands is None else 1, np.int64)
    mass = computation.ones()
    width = len(places) if summands is None else 1
    full_held, full_mass = [], []
    for face, step in enumerate(steps):
        computation.pay_steps(3)
        computation.pay_rows(len(mass) * (cap + 1) * width, 4 * COPY)
        moves = step[placed] * mass[:, None]
        rows, now = np.nonzero(moves)
        if summands is None:  # a face's number is the count of faces that ended before it
            held = held[:, rows] + (now <= places[:, None])
        else:
            held = held[rows] + summands[face] * (covered[now] - covered[placed[rows]])
        codes, first = group([now, *np.atleast_2d(held)], len(now))
        placed, held = now[first], held[..., first]
        mass = total_by(codes, len(first), moves[rows, now])
        full = placed == cap
        full_held.append(held[..., full])
        full_mass.append(mass[full])
        placed, held, mass = placed[~full], held[..., ~full], mass[~full]
    return np.concatenate(full_held, axis=-1), np.concatenate(full_mass)
