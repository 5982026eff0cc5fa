"""Draws from a weighted model, by resampling a pool that depends on the seed alone."""

import math
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats
from alea_py.backends.settings import reduced
from alea_py.core.lanes import Lanes
from alea_py.core.random import POOL_SLOT
from alea_py.core.uniform import UNIT
from alea_py.graph.model import Model
from alea_py.graph.nodes import draw_of
from alea_py.laws.finite import FiniteLaw
from alea_py.methods.growth import LEAST_EFFECTIVE, WANTED_EFFECTIVE, WEIGHT_WORK, too_few_effective
from alea_py.runtime.points import RandomPoints
from alea_py.runtime.program import Program
from alea_py.runtime.running import BLOCK
from alea_py.runtime.weights import effective_count
from alea_py.values.columns import Column, concatenate, pick, to_floats

POOL_EFFECTIVE = 100_000
_EASY_WORK = WEIGHT_WORK // 32  # past this, a smaller pool will do


class Pool(NamedTuple):
    """Weighted draws. One under a quarter of the top weight is kept by chance, at that weight."""

    values: Column
    log_weights: Floats
    log_uniforms: Floats  # they decide those chances

    def thinned(self) -> "Pool":
        top = self.log_weights.max(initial=-np.inf)
        rows = (self.log_weights > self.log_uniforms + top - math.log(4)).nonzero()[0]
        return Pool(pick(self.values, rows), self.log_weights[rows], self.log_uniforms[rows])

    def merge(self, other: "Pool") -> "Pool":
        values = concatenate([self.values, other.values])
        return Pool(values, *map(np.append, self[1:], other[1:])).thinned()

    @property
    def weights(self) -> Floats:
        top = self.log_weights.max(initial=-np.inf)
        return np.asarray(np.maximum(np.exp(self.log_weights - top), 0.25))


def _collect(columns: list[Column], lanes: Lanes) -> Pool:
    values, logs = columns
    uniforms = lanes.part(0, len(logs)).enter(POOL_SLOT, 0).draw(UNIT, 0)
    return Pool(values, to_floats(logs, "a weight"), np.log(uniforms)).thinned()


def _wanted_effective(work: int) -> int:
    if work < _EASY_WORK:
        return POOL_EFFECTIVE
    return WANTED_EFFECTIVE if work < WEIGHT_WORK else LEAST_EFFECTIVE


def resampler(program: Program, key: int, chunk: int = BLOCK, least: int = 0) -> Program:
    """An unweighted program that picks from the pool of this key."""
    pool: Pool | None = None
    drawn = 0
    while True:
        lanes = Lanes(key, drawn, max(chunk, drawn)).enter(POOL_SLOT, 0)
        new = reduced(program, _collect, RandomPoints(lanes, chunk))
        pool = pool.merge(new) if pool else new
        drawn += lanes.size
        weights = pool.weights
        effective = effective_count(weights)
        work = drawn * program.load.cost
        if effective >= max(least, _wanted_effective(work)):
            return Program(Model([draw_of(FiniteLaw(pool.values, weights))]))
        if work >= WEIGHT_WORK and drawn > 200 * least:
            raise too_few_effective(effective, drawn)
