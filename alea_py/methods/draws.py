"""Equally weighted draws of a model, for `take` and `sample`."""

import math
from contextlib import suppress
from functools import partial

import numpy as np

from alea_py.backends.settings import backend
from alea_py.callbacks.function import OneQuery
from alea_py.core.lanes import Lanes
from alea_py.core.random import Random, reserve
from alea_py.core.read_ahead import ReadAhead, ValuesAhead
from alea_py.errors import EvidenceError, LimitError, NoQuantileError
from alea_py.graph.model import Model, is_log_weight
from alea_py.methods.adaptive.method import weighting
from alea_py.methods.adaptive.need import needs_a_search
from alea_py.methods.growth import DEFAULT_SAMPLES, WANTED_EFFECTIVE
from alea_py.methods.mc import plain_program
from alea_py.methods.rare import with_rare_values_boosted
from alea_py.methods.resampling import resampler
from alea_py.passes.common import for_any_method
from alea_py.runtime.conditions import with_rejection, with_tables
from alea_py.runtime.program import Program
from alea_py.values.columns import Arrays, Column, Value, pick, to_arrays, to_values

_FEW = 2048  # draws that are worth reading ahead
_MOST_AHEAD = 2**16  # elements
_REJECTED_FROM = math.log(1e-4)  # a condition that is likelier is met by rejection, which is exact
_SEARCHED_CHUNK = 2**12


def _from_search(model: Model, key: int) -> Program | None:
    try:
        weighed = weighting(model, key)
    except (EvidenceError, LimitError, NoQuantileError):
        return None
    has_weights = any(map(is_log_weight, weighed.evidence))
    if not weighed.base or (not has_weights and weighed.base.log_mass > _REJECTED_FROM):
        return None
    program = Program(weighed.drawable(weighed.model.roots))
    return resampler(program, key, _SEARCHED_CHUNK, round(WANTED_EFFECTIVE * weighed.doubt**2))


class _Programs:
    """The program whose draws need no weights. Under sharp evidence it depends on the key."""

    def __init__(self, model: Model) -> None:
        self.model = model
        with OneQuery():
            self.plain = model.prepared(plain_program)
            self._is_searched = needs_a_search(model)
        self._latest: tuple[int, Program] | None = None

    def _unweighted(self, key: int) -> Program:
        if self._is_searched and (program := _from_search(self.model, key)):
            return program
        if not self.plain.weighted:
            return self.plain
        model = with_tables(self.model.prepared(for_any_method))
        model = with_rare_values_boosted(model, DEFAULT_SAMPLES, of_roots=False)
        return resampler(Program(with_rejection(model)), key)

    def for_key(self, key: int) -> Program:
        if not self.plain.weighted and not self._is_searched:
            return self.plain
        latest = self._latest
        if latest is None or latest[0] != key:
            latest = self._latest = key, self._unweighted(key)
        return latest[1]

    def ahead(self, growth: int, most: int, lanes: Lanes, served: int) -> Column:
        """The lanes' draws, and on to `growth` times as many as were served, if that is safe."""
        with OneQuery():
            program = self.for_key(lanes.key)
            if program.load.python:  # a user's function may be slow, and a sampler may have effects
                growth = 0 if program.load.custom else 2
            size = min(served * growth, most, _MOST_AHEAD // program.load.width)
            if size > lanes.size:
                with suppress(Exception):  # the fault may lie in a draw that was not asked for
                    return program.draws(Lanes(lanes.key, lanes.start, size))
            return program.draws(lanes)


def value_reader(model: Model) -> ValuesAhead[Value]:
    ahead = partial(model.prepared(_Programs).ahead, 64, _FEW)
    return ValuesAhead(lambda lanes, served: to_values(ahead(lanes, served)))


class Taker:
    def __init__(self, model: Model) -> None:
        self._programs = model.prepared(_Programs)
        self._ahead = ReadAhead(partial(self._programs.ahead, 4, _MOST_AHEAD))
        load = self._programs.plain.load
        self._few = 0 if load.custom else min(_FEW, 8 * _FEW // load.width)

    def take(self, rng: Random, n: int) -> Arrays:
        chosen = backend.get()
        if 0 < n <= self._few and chosen.local:
            column, offset = self._ahead.find(rng._key, rng._advance(n), n)
            if type(column) is np.ndarray:
                return column[offset : offset + n].copy()
            return to_arrays(pick(column, np.arange(offset, offset + n)))
        lanes = reserve(rng, n)
        with OneQuery():
            program = self._programs.for_key(lanes.key)
            if not n:  # one draw shows the type
                return to_arrays(pick(program.draws(Lanes(0, 0, 1)), np.arange(0)))
            return chosen.take(program, lanes)
