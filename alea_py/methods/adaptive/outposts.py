"""Components for the tails of a posterior's few shared parameters, such as a hierarchy's spread.

The shape of all else changes with those. So a fit to the bulk misses their tails, and no trial
shows that, as no draw lands there. Particles are driven out there, level by level.
"""

import copy
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from alea_py.graph.build import Expression
from alea_py.graph.forms import SCALAR
from alea_py.graph.nodes import Node
from alea_py.methods.adaptive.mixture import TMixture
from alea_py.methods.adaptive.problem import Problem
from alea_py.methods.adaptive.search import Search
from alea_py.methods.adaptive.target import Target
from alea_py.runtime.weights import effective_count, log_mean_exp

_MOST_SHARED = 4
_INFORMED = 0.8  # the deviation of a score that the data speak of, at most
_KEPT = 0.15  # of the particles, at each level
_NEGLIGIBLE = 1.5e-3  # of the mass, beyond a level
_SETTLED, _HARDLY_BENT = 0.3, 0.42  # effective shares of fresh draws: at a level; in the bulk
_UNSETTLED, _WEIGHTY = 1 / 3, 4e-3  # of the best such share; of the mass
_MOST_LEVELS, _MOST_RENEWALS, _MOST_MOVES = 10, 3, 4


class Bulk(NamedTuple):
    """What a fit to the whole posterior has found."""

    log_mass: float
    efficiency: float

    @property
    def is_hardly_bent(self) -> bool:
        return self.efficiency > _HARDLY_BENT


class Outpost(NamedTuple):
    mixture: TMixture
    mass: float  # the share of the posterior that lies beyond its level
    efficiency: float


def _shared(problem: Problem, search: Search) -> list[Node]:
    """The scalar inputs of which the data say most."""
    scalars = [node for node in problem.inputs if node.form == SCALAR]
    spreads = {node: search.points[problem.axes(node).start].std() for node in scalars}
    informed = [node for node in scalars if spreads[node] < _INFORMED]
    return sorted(informed, key=spreads.__getitem__)[:_MOST_SHARED]


def _settled(party: Search, bulk: Bulk) -> Outpost:
    """Particles lag behind a tail. So they move on until fresh draws of their fit weigh evenly."""
    for renewals in range(_MOST_RENEWALS + 1):
        if renewals:
            party.move()
        party.refit(np.ones(party.size))
        logs = party.fresh_log_weights()
        efficiency = effective_count(np.exp(logs - logs.max())) / party.size
        if efficiency > _SETTLED or bulk.is_hardly_bent:
            break
    return Outpost(
        party.mixture, math.exp(min(log_mean_exp(logs) - bulk.log_mass, 0.0)), efficiency
    )


def _along(target: Target, search: Search, bulk: Bulk) -> Iterator[Outpost]:
    """One for each level of the target's margin."""
    party = copy.copy(search)
    party.level, party.most_moves = -math.inf, _MOST_MOVES
    party.points = search.points[:, ::2].copy()
    party.size = party.points.shape[1]
    party.aim_at(target)
    for _ in range(_MOST_LEVELS):
        party.climb(party.log_mass + math.log(_KEPT), _KEPT)
        yield (outpost := _settled(party, bulk))
        if outpost.mass < _NEGLIGIBLE:
            return


def outposts_of(problem: Problem, search: Search, bulk: Bulk) -> list[Outpost]:
    """From particles that have arrived at the posterior."""
    found: list[Outpost] = []
    for score in map(Expression, _shared(problem, search)):
        for way in (score, -score):
            found += _along(problem.target(way.node), search, bulk)
    return found


def mixture_of(outposts: Sequence[Outpost]) -> TMixture:
    """The far ones get more than their mass, so that their draws weigh little."""
    return TMixture.of([(math.cbrt(max(own.mass, _NEGLIGIBLE)), own.mixture) for own in outposts])


def have_settled(outposts: Sequence[Outpost]) -> bool:
    """False if one that holds some mass fits far worse than the best."""
    least = _UNSETTLED * max(own.efficiency for own in outposts)
    return all(own.efficiency > least for own in outposts if own.mass > _WEIGHTY)
