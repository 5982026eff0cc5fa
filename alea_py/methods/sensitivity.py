"""Sobol indices, by running a model again with one input at a time from a second set of points.

The estimators are Saltelli's (2010) for first-order indices, and Jansen's (1999) for total ones.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats
from alea_py.backends.settings import reduced
from alea_py.core.jit import kernel
from alea_py.core.lanes import Lanes
from alea_py.core.random import as_random
from alea_py.errors import LimitError, ParameterError, UndefinedError, UsageError, warn
from alea_py.graph.model import Model
from alea_py.graph.nodes import Input, Node, Op, is_op
from alea_py.graph.scopes import Mixture
from alea_py.graph.walks import rebuilt, substitute, walk
from alea_py.methods.growth import DOUBT_WORK, TOLERANCE_WORK, goal
from alea_py.methods.method import Answer, Options
from alea_py.methods.qmc import MAX_DIMENSIONS, SCRAMBLES, scramble_seeds
from alea_py.methods.rare import ENOUGH_HITS, RareBranch, fewest_hits, in_roots, plainly
from alea_py.methods.sampling import with_doubts_noted
from alea_py.passes.common import for_any_method
from alea_py.passes.scores import has_coordinates, opened, quantile_at_input
from alea_py.passes.unroll import unrolled
from alea_py.questions.moments import VARIANCE
from alea_py.questions.question import ALL_ALIKE, Ask, Result
from alea_py.results.estimate import Quality
from alea_py.runtime.conditions import resolved
from alea_py.runtime.moments import INFINITE
from alea_py.runtime.points import SobolPoints
from alea_py.runtime.program import Program
from alea_py.runtime.replay import replayed
from alea_py.values.columns import Column, to_floats
from alea_py.values.operations import INDEX, JOINT, STACK

_DEFAULT_POINTS = 2**14
_FOR_SKEW = 1.1  # the scrambles' sums of squares are skewed, so their spread falls a little short


def _is_a_draw(node: Node) -> bool:
    return node.random and type(node) is not Mixture


def _sources_of_each(
    model: Model, groups: Sequence[Sequence[Node]], names: Sequence[object]
) -> list[set[Node]]:
    """The draws under each input. The result must read them through that input alone."""
    found = [set(filter(_is_a_draw, walk(group))) for group in groups]
    owners: dict[Node, object] = {}
    for name, group, sources in zip(names, groups, found, strict=True):
        for source in sources:
            if owners.setdefault(source, name) != name:
                raise UsageError(
                    f"sensitivity: {owners[source]!r} and {name!r} share a source, so they are not "
                    "independent. Pass such inputs together, as one joint: {'both': joint(A, B)}"
                )
        read = set(walk([model.root], set(group).__contains__))
        if sources and read.isdisjoint(group):
            raise UsageError(f"sensitivity: the result does not depend on {name!r}")
        if not sources.isdisjoint(read.difference(group)):
            raise UsageError(
                f"sensitivity: the result also reads a source of {name!r} by another way. Pass "
                "that source as the input, or all that rests on it as one joint"
            )
    return found


def _as_function(root: Node) -> tuple[dict[Node, Op], Node]:
    """Each draw as a function of new inputs, and the root in terms of those."""
    swaps: dict[Node, Op] = {}
    for node in filter(_is_a_draw, walk([root])):
        if has_coordinates(node) and not node.family.python:
            swaps[node] = quantile_at_input(node, of_scores=False)
        else:
            swaps[node] = replayed(node)
    return swaps, substitute([root], swaps)[0]


def _crossed(root: Node, groups: Sequence[Sequence[Node]]) -> Model:
    """The root on first inputs, on second ones, and on the first with a group's second ones.

    Only what is downstream of a group is worked out again for it.
    """
    twins = {node: Input((), node.form) for group in groups for node in group}
    owners = {node: frozenset([place]) for place, group in enumerate(groups) for node in group}
    second: dict[Node, Node] = dict(twins)
    crossed: list[dict[Node, Node]] = [{node: twins[node] for node in group} for group in groups]
    for node in walk([root]):
        if node not in twins:
            owners[node] = frozenset().union(*(owners[parent] for parent in node.inputs))
            second[node] = rebuilt(node, [second[parent] for parent in node.inputs])
            for place in owners[node]:
                inputs = [crossed[place].get(parent, parent) for parent in node.inputs]
                is_own = len(owners[node]) == 1
                crossed[place][node] = second[node] if is_own else rebuilt(node, inputs)
    roots = [root, second[root], *(own.get(root, root) for own in crossed)]
    return Model(roots, (), [*twins, *twins.values()])


class _Sums(NamedTuple):
    """For each scramble, in the last axis: what `_add_up` gives for each input."""

    draws: int
    centre: float  # of the values, so that nothing cancels
    sums: Floats

    def merge(self, other: "_Sums") -> "_Sums":
        shift, size = other.centre - self.centre, other.draws // SCRAMBLES
        sums = self.sums + other.sums
        sums[:, 0] += shift * size
        sums[:, 1] += shift * (2 * other.sums[:, 0] + shift * size)
        sums[:, 2] += shift * other.sums[:, 4]
        return _Sums(self.draws + other.draws, self.centre, sums)


@partial(kernel, fastmath={"reassoc"})
def _add_up(first: Floats, second: Floats, crossed: Floats, centre: float, sums: Floats) -> None:
    """The sums of the values, their squares, both numerators, and the input's changes."""
    size = len(first) // sums.shape[1]
    for scramble in range(sums.shape[1]):
        rows = slice(scramble * size, (scramble + 1) * size)
        a, b, c = first[rows], second[rows], crossed[rows]
        total = squares = products = changes = steps = 0.0
        for i in range(size):
            x, y, step = a[i] - centre, b[i] - centre, c[i] - a[i]
            total += (x + y) / 2
            squares += (x * x + y * y) / 2
            products += y * step
            changes += step * step / 2
            steps += step
        sums[:, scramble] = total, squares, products, changes, steps


def _sums_of(columns: list[Column], lanes: Lanes) -> _Sums:
    first, second, *crossed = (np.ascontiguousarray(to_floats(c, "sensitivity")) for c in columns)
    if not math.isfinite(centre := float(first.mean())):
        raise UndefinedError(INFINITE)
    sums = np.empty((len(crossed), 5, SCRAMBLES))
    for column, own in zip(crossed, sums, strict=True):
        _add_up(first, second, column, centre, own)
    if not np.isfinite(sums).all():
        raise UndefinedError(INFINITE)
    return _Sums(lanes.size, centre, sums)


def _indices(total: _Sums) -> Result:
    """First-order indices in one row, and total ones in another."""
    mean, square, product, change, step = total.sums.transpose(1, 0, 2) * SCRAMBLES / total.draws
    centre = mean.mean()
    variances = square - 2 * centre * mean + centre * centre
    if not (variance := variances.mean()) > 1e-28 * total.centre**2:
        zeros = np.zeros((2, len(mean)))
        return Result(zeros, zeros + np.inf, caveat=ALL_ALIKE, trusted=False)
    parts = np.array([product - centre * step, change])
    indices = parts.mean(2) / variance
    residuals = (parts - indices[..., None] * variances) / variance
    stderr = residuals.std(2, ddof=1) / math.sqrt(SCRAMBLES)
    shares = np.square(variances - variance) / max(np.square(variances - variance).sum(), 1e-300)
    # One scramble that holds most of a large error has met a value that the others have not.
    is_lopsided = shares[0].max() > 0.7 and variances[0].std() > 0.2 * variance
    return Result(indices, _FOR_SKEW * stderr, trusted=not is_lopsided)


def _prepared(
    model: Model, names: Sequence[object], options: Options
) -> tuple[Model, list[RareBranch]]:
    """Its roots are the result, then the inputs."""
    model = opened(model.prepared(for_any_method))
    if any(is_op(root, INDEX) for root in model.roots[1:]):  # an element must be a draw of its own
        model = unrolled(model)
    if (model := resolved(model)).evidence:
        raise UsageError(
            "sensitivity: observations leave the inputs dependent, so they have no Sobol indices. "
            "Let draws stand for an input's posterior: Choice(take(rng, X, 10**5))"
        )
    result = Model(model.roots[:1])
    sources = _sources_of_each(result, list(map(_with_fields, model.roots[1:])), names)
    swaps, root = _as_function(result.root)
    groups = [[own.inputs[0] for node, own in swaps.items() if node in group] for group in sources]
    listed = set().union(*sources)
    noise = [own.inputs[0] for node, own in swaps.items() if node not in listed]
    branches = in_roots(result, [Ask(VARIANCE, (0,))], options, plainly(result), _DEFAULT_POINTS)
    return _crossed(root, [*groups, noise] if noise else groups), branches


def _with_fields(node: Node) -> list[Node]:
    return walk([node], lambda node: not is_op(node, JOINT, STACK))


def _first_size(runs: int, is_slow: bool, options: Options) -> int:
    """The points of one scramble, each of which takes some runs of the model."""
    most = options.samples // (runs * SCRAMBLES) if options.capped else _DEFAULT_POINTS // SCRAMBLES
    if most < 2:
        raise ParameterError(
            f"sensitivity: these inputs need samples={2 * runs * SCRAMBLES} or more"
        )
    if options.tol or options.rtol:
        most = min(most, 8 if is_slow else _DEFAULT_POINTS // SCRAMBLES // 2)
    return 1 << (most.bit_length() - 1)


def _is_enough(found: Result, hits: float, work: int, is_last: bool, options: Options) -> bool:
    is_sound = np.all(found.trusted) and hits >= ENOUGH_HITS
    if not is_sound and not options.capped and 2 * work < DOUBT_WORK:
        return False
    if np.all(found.stderr <= options.tolerance(found.value)):
        return True
    if is_last:
        warn(f"{goal(options)} was not reached within samples={options.samples:,}")
    elif not options.capped and work > TOLERANCE_WORK / 16:
        raise LimitError(
            f"sensitivity: {goal(options)} is past the budget. An index may be 0, so use tol="
        )
    return is_last or found.caveat == ALL_ALIKE


def sobol_indices(model: Model, names: Sequence[object], options: Options) -> Answer:
    """One result, with a column for each input, and a last one for any other sources."""
    crossed, branches = _prepared(model, names, options)
    program, runs = Program(crossed), len(crossed.roots)
    if program.dimensions > MAX_DIMENSIONS:
        raise LimitError(f"sensitivity: the model has over {MAX_DIMENSIONS // 2:,} sources")
    more = _first_size(runs, program.plan.slow, options)
    seeds = scramble_seeds(as_random(options.rng))
    total = None
    while True:
        done = total.draws // SCRAMBLES if total else 0
        points = SobolPoints(seeds, done, more).in_chunks(program)
        new = reduced(program, _sums_of, points)
        total = total.merge(new) if total else new
        found, more = _indices(total), done + more
        hits = fewest_hits(branches, total.draws)
        is_last = options.capped and 2 * total.draws * runs > options.samples
        if _is_enough(found, hits, total.draws * program.load.cost, is_last, options):
            break
    found = with_doubts_noted(found, hits)
    if found.caveat == ALL_ALIKE:
        raise UsageError(
            "sensitivity: the result was the same in every run, so it has no variance to share out"
        )
    return Answer([found], Quality("qmc", total.draws * runs, total.draws, SCRAMBLES))
