"""Quasi-Monte Carlo. An estimate pools several scrambles, whose spread gives its error."""

import math
from collections.abc import Sequence

import numpy as np

from alea_py.arrays import Floats
from alea_py.backends.settings import backend
from alea_py.core.lanes import Lanes
from alea_py.core.random import Random, as_random, reserve
from alea_py.core.uniform import integers
from alea_py.errors import LimitError, NoQuantileError
from alea_py.methods.growth import DEFAULT_SAMPLES
from alea_py.methods.mc import plain_program, with_rare_parts_noted
from alea_py.methods.method import Query
from alea_py.methods.sampling import Sampling
from alea_py.methods.scheme import Scheme
from alea_py.methods.tails import TAIL_DRAWS, Look, bounded_roots
from alea_py.passes.scores import scored
from alea_py.passes.truncate import truncated
from alea_py.questions.question import Ask, Result
from alea_py.runtime.points import SobolPoints
from alea_py.runtime.program import Program
from alea_py.runtime.reducers import Summaries, SummariseEach, merge_in_pairs

SCRAMBLES = 16
# A scramble's error in a moment is mostly that of its furthest point, which is skewed. With this
# factor, intervals for a lognormal mean cover about 95% of the time; without it, under 90%.
_FOR_SKEW = 1.4
_MAX_POINTS = 2**30
MAX_DIMENSIONS = 21_201  # of SciPy's direction numbers


def scramble_seeds(rng: Random) -> list[int]:
    return list(reserve(rng, SCRAMBLES).draw(integers(0, 2**62), 0).tolist())


def _values_at_keys(part: Result, whole: Result) -> object:
    """A table of one scramble may lack some values."""
    if whole.keys is None or part.keys is None:
        return part.value
    found = dict(zip(part.keys.tolist(), np.asarray(part.value).tolist(), strict=True))
    return [found.get(key, 0.0) for key in whole.keys.tolist()]


def _with_error_from_spread(
    whole: Result, parts: list[Result], draws: int, levels: Floats, is_skewed: bool
) -> Result:
    values = np.array([_values_at_keys(part, whole) for part in parts])
    stderr = values.std(axis=0, ddof=1) / math.sqrt(len(parts))
    stderr *= _FOR_SKEW if is_skewed else 1
    if levels.size:
        # Each scramble has a point more or less below a quantile, which their spread understates.
        with np.errstate(all="ignore"):
            per_point = np.divide(whole.stderr, np.sqrt(levels * (1 - levels) * draws))
        stderr = np.fmax(stderr, per_point * (1 + math.sqrt(len(parts))) / 2)
    # Where the scrambles agree to the last bit, one point's worth of error may still hide.
    floor = np.divide(whole.stderr, math.sqrt(draws))
    stderr = np.where(stderr > 1e-6 * floor, stderr, floor)
    unseen = whole.probability & np.isin(np.asarray(whole.value), (0, 1))
    return whole._replace(stderr=np.where(unseen, whole.stderr, stderr)[()])


class _Scrambles(Scheme):
    name = "qmc"
    rate = 1.0
    scrambles = SCRAMBLES
    first_size = DEFAULT_SAMPLES

    def __init__(self, query: Query) -> None:
        self.model, rng = query.model, as_random(query.options.rng)
        model, self.branches = with_rare_parts_noted(query, truncated)
        self.program = Program(scored(model))
        if self.program.dimensions > MAX_DIMENSIONS:
            raise NoQuantileError(f"it has over {MAX_DIMENSIONS:,} sources")
        self.seeds = scramble_seeds(rng)
        self.parts: list[Summaries] = []  # one for each scramble
        self.each = 0  # the points so far in one

    def at_most(self, size: int) -> int:
        if self.each:
            return SCRAMBLES * self.each if size >= SCRAMBLES * self.each else 0
        return max(SCRAMBLES, 1 << (size.bit_length() - 1))

    def draw(self, reducer: SummariseEach, size: int) -> Summaries:
        # Sobol points are balanced only at powers of two, so each round doubles them.
        more = self.each or 1 << ((size - 1) // SCRAMBLES).bit_length()
        if self.each + more > _MAX_POINTS:
            raise LimitError(f'method="qmc" has at most {SCRAMBLES} scrambles of 2**30 points')
        points = SobolPoints(self.seeds, self.each, more)
        new = list(backend.get().reduce(self.program, reducer, points))
        self.parts = list(map(Summaries.merge, self.parts, new)) if self.parts else new
        self.each += more
        return merge_in_pairs(self.parts)

    def estimates(self, asks: Sequence[Ask], total: Summaries) -> list[Result]:
        if not all(part.effective for part in self.parts):
            return []
        results = []
        for place, (question, places) in enumerate(asks):
            summaries = [scramble.parts[place] for scramble in (total, *self.parts)]
            whole, *parts = [question.estimate(s, independent=False) for s in summaries]
            bounded = self.model.prepared(bounded_roots) if question.tail_order else set(places)
            is_skewed = not bounded.issuperset(places)
            levels = np.array(() if question.tail_order else question.tail_levels)
            results.append(_with_error_from_spread(whole, parts, total.draws, levels, is_skewed))
        return results

    def look(self) -> Look:
        return Look(self.model.prepared(plain_program), Lanes(self.seeds[0], 0, TAIL_DRAWS))


QUASI_MONTE_CARLO = Sampling("qmc", _Scrambles)
