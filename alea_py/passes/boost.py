"""Drawing the rare values of discrete sources more often, with a weight that makes up for it."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from attrs import frozen

from alea_py.arrays import Floats
from alea_py.graph import build
from alea_py.graph.batches import base_family, parameters_of
from alea_py.graph.build import Expression, node_of
from alea_py.graph.folding import folded
from alea_py.graph.forms import SCALAR, VectorForm, element_count
from alea_py.graph.likelihood import log_density_ratio
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Op, Source, draw_of
from alea_py.graph.scopes import Loop, Repeat, inside, run_count
from alea_py.graph.walks import rebuilt, walk
from alea_py.laws.batch import BatchFamily, BatchLaw
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.parametric import Parametric, ParametricFamily
from alea_py.passes.chains import rare_chains
from alea_py.passes.loops import with_loops_unrolled
from alea_py.passes.unroll import unrolled
from alea_py.values import operations as ops
from alea_py.values.columns import Argument, Column, is_numeric, pick

_MOST_SHARE, _TOTAL_SHARE = 0.1, 0.3  # of the draws: for one source, and for all
_MOST_VALUES = 64  # past this, a table's rare values are its tails, unless they carry its variance
Means: TypeAlias = Callable[[list[Node]], list[Floats]]  # of some nodes, by a pilot


def rarity(draws: float) -> float:
    """The chance below which a value is not to be left to luck."""
    return min(0.01, 100 / draws)


def _chances(law: FiniteLaw) -> Floats:
    return np.asarray(law.weights / law.weights.sum(), float)


def _wanted_weights(law: FiniteLaw, rare: float) -> Floats | None:
    """How to share out the extra draws among the values, unless none needs any."""
    size = len(law.weights)
    if size <= _MOST_VALUES:
        chances = _chances(law)
        is_rare = (chances > 0) & (chances < min(rare, _MOST_SHARE / size))
        return is_rare / is_rare.sum() if is_rare.any() else None
    if not is_numeric(law.values) or not np.isfinite(law.values).all() or law.is_run_of_integers:
        return None
    chances = _chances(law)
    with np.errstate(all="ignore"):
        squares = np.square(law.values - chances @ law.values)
        shares = chances * squares / (chances @ squares)
        return shares if shares @ squares / (chances @ squares) > 1 / rare else None


def _as_count(node: Source) -> tuple[ParametricFamily, list[Node]] | None:
    """Its family and parameters, if its rare values can be made commoner."""
    family = node.law.family if isinstance(node.law, Parametric) else base_family(node.family)
    if not isinstance(family, ParametricFamily) or "with_spread_of" not in vars(family.kind):
        return None
    return family, parameters_of(node)


def _variance(family: ParametricFamily, parameters: Sequence[Node]) -> Node:
    """Of a count that is nearly certain, it is the chance of any other value."""
    return node_of(family.kind(*map(Expression, parameters)).mean_and_variance()[1])


def may_have_rare_values(node: Node) -> bool:
    return not node.family.continuous if type(node) is Source else type(node) in (Repeat, Loop)


def rare_chance(node: Node, rare: float, variances: Mapping[Node, Floats] | None = None) -> float:
    """That of a source's rare values, or 0 if it has none. `variances` are of random counts."""
    if not isinstance(node, Source) or node.family.continuous:
        return 0.0
    if isinstance(law := node.law, FiniteLaw):
        wanted = _wanted_weights(law, rare)
        return 0.0 if wanted is None else float(_chances(law)[wanted > 0].min())
    if not _as_count(node):
        return 0.0
    if law:
        each = law.marginals() if isinstance(law, BatchLaw) else law
        chances = np.asarray(each.mean_and_variance()[1])
    else:
        chances = (variances or {}).get(node, np.zeros(()))
    least = float(np.min(chances, where=chances > 0, initial=np.inf))
    return least if least < rare else 0.0


@frozen(eq=False)
class _AtRows:
    values: Column

    def __call__(self, *arguments: Argument) -> Column:
        return pick(self.values, np.asarray(arguments[0]))


def _of_table(node: Source, law: FiniteLaw, rare: float, share: float) -> tuple[Node, Node]:
    chances, wanted = _chances(law), _wanted_weights(law, rare)
    assert wanted is not None
    boosted = (1 - share) * chances + share * wanted
    rows = np.flatnonzero(chances)
    row = draw_of(FiniteLaw(rows, boosted[rows]))
    logs = np.log(np.where(chances, chances, 1) / np.where(chances, boosted, 1))
    value = Op((row,), ops.QUANTILE, node.form, _AtRows(law.values))
    return value, Op((row,), ops.LIKELIHOOD, detail=_AtRows(logs))


def _widened(node: Source, variance: float, is_tilted: Node) -> tuple[Source, list[Node]]:
    """A count that has at least this variance where the event holds, and its own parameters."""
    count = _as_count(node)
    assert count is not None
    family, parameters = count
    has_spread = build.elementwise(ops.GREATER, _variance(family, parameters), Const(0))
    applies = build.elementwise(ops.AND, has_spread, is_tilted)
    wider = family.kind(*map(Expression, parameters)).with_spread_of(variance)  # type: ignore[operator]
    changed = [
        own if new.node is own else build.elementwise(ops.WHERE, applies, new.node, own)
        for own, new in zip(parameters, wider, strict=True)
    ]
    changed = [own if own.varies else folded([own])[0] for own in changed]
    whole = BatchFamily(family, node.form.length) if isinstance(node.form, VectorForm) else family
    return Source(tuple(changed), whole, node.form), parameters


def _unusual_chance(node: Node, variances: Mapping[Node, Floats]) -> float:
    """That of a small source's least likely values, if those are well under an even share."""
    if not isinstance(node, Source) or node.form != SCALAR:
        return 0.0
    if isinstance(law := node.law, FiniteLaw):
        size = len(law.weights)
        least = float(_chances(law).min()) if size <= 16 else 1.0
        return least if least < 0.6 / size else 0.0
    if node in variances and not variances[node].any():
        return 1e-3  # the pilot did not show the parameters at which it varies
    return rare_chance(node, 0.2, variances)


def _evened(node: Source, is_tilted: Node) -> tuple[Node, Node]:
    """A draw whose values are about as likely where the event holds; and ln(own chance / that)."""
    if not isinstance(law := node.law, FiniteLaw):
        value, parameters = _widened(node, 0.5, is_tilted)
        tilted, _ = _widened(node, 0.5, Const(True))
        return value, log_density_ratio(value, parameters, tilted.inputs)
    chances, rows = _chances(law), np.arange(len(law.weights))
    row = build.elementwise(
        ops.WHERE, is_tilted, draw_of(FiniteLaw(rows)), draw_of(FiniteLaw(rows, chances))
    )
    ratio = Op((row,), ops.QUANTILE, detail=_AtRows(np.log(chances * len(rows))))
    return Op((row,), ops.QUANTILE, node.form, _AtRows(law.values)), ratio


@frozen
class _OfMixture:
    """From each source's log ratio, the log weight where a share of the draws are tilted."""

    share: float

    @np.errstate(all="ignore")
    def __call__(self, *arguments: Argument) -> Floats:
        total = sum(map(np.asarray, arguments))
        return np.asarray(-np.logaddexp(math.log1p(-self.share), math.log(self.share) - total))


def _of_chain(chain: Sequence[Node], share: float) -> tuple[dict[Node, Node], Node]:
    is_tilted = draw_of(FiniteLaw(np.array([False, True]), np.array([1 - share, share])))
    found = {node: _evened(node, is_tilted) for node in chain if isinstance(node, Source)}
    ratios = tuple(ratio for _, ratio in found.values())
    weight = Op(ratios, ops.LIKELIHOOD, detail=_OfMixture(share))
    return {node: value for node, (value, _) in found.items()}, weight


def _hides_rare_values(scope: Node, rare: float) -> bool:
    if not isinstance(scope, Repeat | Loop) or not (runs := run_count(scope)):
        return False
    each = rare / runs
    order = inside(scope)
    if rare_chains(order, {n: chance for n in order if (chance := _unusual_chance(n, {}))}, each):
        return True
    return any(rare_chance(node, each) or _hides_rare_values(node, each) for node in order)


def boosted(model: Model, rare: float, means: Means, of_roots: bool = True) -> Model:
    """It has the same law and the same evidence. Without `of_roots`, only the evidence counts."""

    def counted(model: Model) -> list[Node]:
        return model.order if of_roots else walk(model.evidence)

    if not any(map(may_have_rare_values, model.order)):
        return model
    if hiding := {n for n in counted(model) if _hides_rare_values(n, rare)}:
        kept = {n for n in model.order if isinstance(n, Repeat) and n not in hiding}
        model = with_loops_unrolled(model, hiding.__contains__)
        model = unrolled(
            model, lambda n, inputs: rebuilt(n, inputs) if n in kept else None, batches=False
        )
    order = counted(model)
    drawn = [node for node in order if isinstance(node, Source)]
    counts = {node: law for node in drawn if not node.law and (law := _as_count(node))}
    found = means([_variance(*law) for law in counts.values()]) if counts else []
    variances: dict[Node, Floats] = dict(zip(counts, found, strict=True))
    unusual = {node: chance for node in order if (chance := _unusual_chance(node, variances))}
    chains = rare_chains(order, unusual, rare)
    linked = {node for chain in chains for node in chain}
    sources = [n for n in drawn if n not in linked and rare_chance(n, rare, variances)]
    if not sources and not chains:
        return model
    count = len(chains) + sum(element_count(node.form) for node in sources)
    share = min(_MOST_SHARE, _TOTAL_SHARE / count)
    swaps: dict[Node, Node] = {}
    weights = []
    for chain in chains:
        values, weight = _of_chain(chain, 2 * share)
        swaps |= values
        weights.append(weight)
    for node in sources:
        if isinstance(node.law, FiniteLaw):
            swaps[node], weight = _of_table(node, node.law, rare, share)
        else:
            value, parameters = _widened(node, share, Const(True))
            swaps[node], weight = value, log_density_ratio(value, parameters, value.inputs)
        weights.append(weight)
    return model.with_evidence([*model.evidence, *weights]).swapped(swaps)
