"""Components for the tails of a posterior's few shared parameters, such as a hierarchy's spread.

The shape of all else changes with those. So a fit to the bulk misses their tails, and no trial
shows that, as no draw lands there. Particles are driven out there, level by level.
"""

import copy
import math
from collections.abc import Iterator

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
_SETTLED = 0.3  # the effective share of fresh draws
_MOST_LEVELS, _MOST_RENEWALS, _MOST_MOVES = 10, 3, 4


def _shared(problem: Problem, search: Search) -> list[Node]:
    """The scalar inputs of which the data say most."""
    scalars = [node for node in problem.inputs if node.form == SCALAR]
    spreads = {node: search.points[problem.axes(node).start].std() for node in scalars}
    informed = [node for node in scalars if spreads[node] < _INFORMED]
    return sorted(informed, key=spreads.__getitem__)[:_MOST_SHARED]


def _settled_log_mass(party: Search) -> float:
    """Particles lag behind a tail. So they move on until fresh draws of their fit weigh evenly."""
    even = np.ones(party.size)
    for renewals in range(_MOST_RENEWALS + 1):
        if renewals:
            party.move()
        party.refit(even)
        proposal = party.proposal()
        points = proposal.draw(party.effort.lanes(party.size))
        logs = party.log_heights(points, party.effort.values(party.target, points))
        logs -= proposal.density(points).logs
        if effective_count(np.exp(logs - logs.max())) > _SETTLED * party.size:
            break
    return log_mean_exp(logs)


def _along(target: Target, search: Search, log_mass: float) -> Iterator[tuple[float, TMixture]]:
    """For each level of the target's margin, a share and a fit."""
    party = copy.copy(search)
    party.level, party.most_moves = -math.inf, _MOST_MOVES
    party.points = search.points[:, ::2].copy()
    party.size = party.points.shape[1]
    party.aim_at(target)
    for _ in range(_MOST_LEVELS):
        party.climb(party.log_mass + math.log(_KEPT), _KEPT)
        beyond = math.exp(min(_settled_log_mass(party) - log_mass, 0.0))
        yield max(beyond, _NEGLIGIBLE) ** (1 / 3), party.mixture
        if beyond < _NEGLIGIBLE:
            return


def outposts(problem: Problem, search: Search, log_mass: float) -> TMixture | None:
    """From particles that have arrived at the posterior, whose integral has this logarithm."""
    parts: list[tuple[float, TMixture]] = []
    for score in map(Expression, _shared(problem, search)):
        for way in (score, -score):
            parts += _along(problem.target(way.node), search, log_mass)
    return TMixture.of(parts) if parts else None
