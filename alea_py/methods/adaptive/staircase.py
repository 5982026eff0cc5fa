"""Draws of any continuous law, tilted by a staircase that stands in for a likelihood.

Under the law, its cdf is uniform. So the tilted law is drawn exactly from the cdf at the edges of
the steps, whatever the family and its parameters.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from alea_py.arrays import Floats, Ints
from alea_py.core.jit import kernel
from alea_py.laws.law import Law, LawFamily, sum_down
from alea_py.laws.vector import as_grid, as_vector
from alea_py.methods.adaptive.conditional import stacked_grid
from alea_py.values.columns import Argument, Vector

_BLOCK = 2**17  # edges at which the cdf is found together
_NEAR_ONE = 1 - 1e-6  # past which the rest of a cdf has too few digits
_CDF_COST = 30  # in vector steps


class Stairs(NamedTuple):
    """A row for each element of an effect. The first and last steps have no outer edge."""

    edges: Floats
    heights: Floats


@kernel
def _projected(groups: Ints, at_zero: Floats, at_one: Floats, size: int) -> tuple[Floats, Floats]:
    offsets, squares = np.zeros((2, size, at_zero.shape[1]))
    for row, group in enumerate(groups):
        for i in range(at_zero.shape[1]):
            slope = at_one[row, i] - at_zero[row, i]
            offsets[group, i] += slope * at_zero[row, i]
            squares[group, i] += slope * slope
    slopes = np.sqrt(np.maximum(squares, 1e-300))
    return offsets / slopes, slopes


def levels_of(
    groups: Ints, ends: Sequence[Argument], size: int, draws: int
) -> tuple[Floats, Floats]:
    """The offset and slope that make an effect's value into the level that its data see.

    A predictor is linear in the effect, and its `ends` are where that is 0 and 1. Each of its rows
    reads the element that `groups` names. A level is the predictor along the way that it moves.
    """
    at_zero, at_one = (stacked_grid([end], [len(groups)], draws) for end in ends)
    return _projected(groups, at_zero, at_one, size)


@kernel
def _tilted(
    signed_tails: Floats, members: Ints, below: Floats, above: Floats, heights: Floats
) -> tuple[Floats, Floats]:
    """From tails of the tilted law to those of the law itself, and the ratio of their densities.

    An upper tail is negative. Each draw has a row of the law's two tails at its edges.
    """
    found, ratios = np.empty((2, len(members)))
    count = heights.shape[1]
    near, far, ends = np.zeros((3, count + 1))
    near[count] = far[0] = 1.0
    for i, member in enumerate(members):
        way = -1 if signed_tails[i] < 0 else 1
        steps = heights[member, ::way]
        near[1:count] = (below if way > 0 else above)[i, ::way]
        far[1:count] = (above if way > 0 else below)[i, ::way]
        for k in range(count):
            mass = near[k + 1] - near[k] if near[k + 1] < 0.5 else far[k] - far[k + 1]
            ends[k + 1] = ends[k] + max(mass, 0.0) * steps[k]
        wanted = abs(signed_tails[i]) * ends[count]
        k = 0
        while ends[k + 1] <= wanted:
            k += 1
        before = near[k] + (wanted - ends[k]) / steps[k]
        after = far[k + 1] + (ends[k + 1] - wanted) / steps[k]
        found[i] = way * (before if before < 0.5 else -after)
        ratios[i] = ends[count] / steps[k]
    return found, ratios


def _both_tails(law: Law, rows: Ints, edges: Floats) -> tuple[Floats, Floats]:
    """At a row of edges for each of the law's `rows`."""
    owners, x = rows.repeat(edges.shape[1]), edges.ravel().clip(-1e100, 1e100)
    below = law.at(owners).cdf(x)
    above = 1 - below
    if len(far := np.flatnonzero(below > _NEAR_ONE)):
        above[far] = law.at(owners[far]).sf(x[far])
    return below.reshape(edges.shape), above.reshape(edges.shape)


class Staircase:
    """It takes scores, a predictor's ends and the law's parameters.

    It gives the law's own scores at the tilted draws, and last the log weight that undoes the tilt.
    """

    def __init__(self, family: LawFamily, groups: Ints, stairs: Stairs) -> None:
        self.family = family
        self.groups = groups
        self.stairs = stairs
        self.python = family.python
        self.cost = _CDF_COST * stairs.edges.size + len(groups)

    @np.errstate(all="ignore")
    def __call__(self, *arguments: Argument) -> Vector:
        scores = np.atleast_2d(np.asarray(as_grid(arguments[0])))
        size, draws = scores.shape
        offsets, slopes = map(np.ravel, levels_of(self.groups, arguments[1:3], size, draws))
        law = self.family.law(*(stacked_grid([p], [size], draws).ravel() for p in arguments[3:]))
        tails = np.copysign(scipy.special.ndtr(-np.abs(scores)).clip(1e-250), -scores).ravel()
        ratios = np.empty(len(tails))
        step = _BLOCK // self.stairs.edges.shape[1]
        for start in range(0, len(tails), step):
            rows = np.arange(start, min(start + step, len(tails)))
            members = rows // draws
            edges = (self.stairs.edges[members] - offsets[rows, None]) / slopes[rows, None]
            below, above = _both_tails(law, rows, edges)
            tails[rows], ratios[rows] = _tilted(
                tails[rows], members, below, above, self.stairs.heights
            )
        found = np.copysign(scipy.special.ndtri(np.abs(tails).clip(1e-300)), -tails)
        log_weight = sum_down(np.log(ratios).reshape(size, draws))
        return as_vector(np.vstack([found.reshape(size, draws), log_weight]))
