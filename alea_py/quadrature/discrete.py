"""Handing the discrete parts of a model to the exact engine."""

import numpy as np

from alea_py.errors import NotExactError
from alea_py.exact.computation import Budget
from alea_py.exact.lower import lowered
from alea_py.exact.tables import tabulate
from alea_py.graph import build
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Source, draw_of
from alea_py.graph.walks import components, walk
from alea_py.integrals.shapes import dependents
from alea_py.laws.finite import FiniteLaw
from alea_py.values.columns import Record, is_numeric
from alea_py.values.lookups import Axis, Lookup
from alea_py.values.operations import LOOKUP

_MOST_ROWS = 4096


def _as_one_source(nodes: list[Node], evidence: list[Node], budget: Budget) -> dict[Node, Node]:
    tables = tabulate(lowered(Model([build.joint([Const(0), *nodes])], evidence)), budget)
    values, weights = tables.fine.values, tables.fine.weights.astype(float)
    assert isinstance(values, Record)
    columns = [field.astype(float) for field in values.fields[1:] if is_numeric(field)]
    if len(columns) < len(nodes) or len(weights) > _MOST_ROWS or not tables.deep:
        raise NotExactError("a discrete part has too many values, or values that are not numbers")
    if len(nodes) == 1:
        return {nodes[0]: draw_of(FiniteLaw(columns[0], weights))}
    row = draw_of(FiniteLaw(np.arange(len(weights)), weights))
    lookups = [Lookup(column, (Axis(len(column)),), 1) for column in columns]
    values_at_row = [build.elementwise(LOOKUP, row, detail=lookup) for lookup in lookups]
    return dict(zip(nodes, values_at_row, strict=True))


def with_discrete_parts_tabulated(model: Model, budget: Budget) -> Model:
    """What rests on no continuous source becomes a table, and its evidence is used up."""
    continuous = {n for n in model.order if isinstance(n, Source) and n.family.has_density}
    if not continuous:
        raise NotExactError("it has no continuous source")
    moving = dependents(model.nodes, continuous)
    evidence = [item for item in model.evidence if item in moving]
    settled = {item: None for item in model.evidence if item not in moving}
    read = walk([*model.roots, *evidence], lambda node: node not in moving)
    frontier = {node: None for node in read if node not in moving and node.varies}
    swaps: dict[Node, Node] = {}
    for group in components(list(frontier | settled)):
        nodes = [node for node in group if node in frontier]
        swaps |= _as_one_source(nodes, [node for node in group if node in settled], budget)
    return model.with_evidence(evidence).swapped(swaps)
