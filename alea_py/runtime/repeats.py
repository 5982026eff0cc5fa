"""Drawing a repeat. Element t is drawn for all the rows that have one together."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from alea_py.arrays import Ints
from alea_py.core.lanes import Lanes
from alea_py.errors import LimitError
from alea_py.graph.scopes import Repeat
from alea_py.laws.rules import checked_counts
from alea_py.runtime.running import BLOCK, EFFICIENT, Plans, Runnable, check_cancelled, worker
from alea_py.values.columns import (
    Argument,
    Column,
    Vector,
    assemble,
    concatenate,
    filled,
    pick,
    settled,
    starts,
    window,
)
from alea_py.values.operation import apply
from alea_py.values.operations import ADD, SUM

MAX_SUMMED = 2**32
Piece: TypeAlias = tuple[Ints, Ints | int, Column]  # some elements' rows, places in them and values


class _Stage(NamedTuple):
    """The first `rows` rows all have elements up to `end`."""

    end: int
    rows: int


class _Batch(NamedTuple):
    """Some elements, from `first` on, of the first `rows` rows: one element after another."""

    first: int
    elements: int
    rows: int
    values: Column


def _longest_first(lengths: Ints) -> tuple[Ints, list[_Stage]]:
    longest = lengths.max()
    order = np.argsort((longest - lengths).astype(np.min_scalar_type(longest)), kind="stable")
    falling = lengths[order]
    rows = np.flatnonzero(np.diff(falling, append=-1))[::-1] + 1
    return order, list(map(_Stage, falling[rows - 1].tolist(), rows.tolist()))


def _batches(
    plan: Runnable, slot: int, shared: list[Argument], lanes: Lanes, stages: list[_Stage]
) -> Iterator[_Batch]:
    first = 0
    for end, rows in stages:
        active = lanes.part(0, rows)
        given = [window(column, 0, rows) for column in shared]
        # A few rows draw many elements at a time, or each step would be mostly overhead.
        most = 1 if rows >= EFFICIENT else max(1, BLOCK // rows // plan.load.width)
        while first < end:
            check_cancelled()
            count = min(most, end - first)
            tiled = given
            if count > 1:
                tiled = [pick(column, np.tile(np.arange(rows), count)) for column in given]
            worker.elements += count * rows
            (values,) = plan.run(active.enter_range(slot, first, count), tiled)
            yield _Batch(first, count, rows, values)
            first += count


def _with_batch(totals: Column, batch: _Batch, adding: object) -> Column:
    if batch.elements == 1:
        return apply(ADD, (totals, batch.values), batch.rows, adding)
    terms = Vector(batch.values, batch.elements, batch.rows)
    if batch.first:
        terms = Vector(concatenate([totals, batch.values]), batch.elements + 1, batch.rows)
    return apply(SUM, [terms], batch.rows, adding)


def _totals(batches: Iterator[_Batch], order: Ints | None, size: int, adding: object) -> Column:
    totals = filled(0, size)
    finished = []
    for batch in batches:
        if order is not None and batch.rows < len(totals):
            done = batch.rows, len(totals)
            finished.append((order[slice(*done)], window(totals, *done)))
            totals = window(totals, 0, batch.rows)
        totals = _with_batch(totals, batch, adding)
    if order is None:
        return totals
    return assemble([*finished, (order[: len(totals)], totals)], size)


def ragged(pieces: Iterable[Piece], lengths: Ints) -> Vector:
    offsets = starts(lengths)
    parts = [((offsets[rows] + places).ravel(), values) for rows, places, values in pieces]
    flat = assemble(parts, int(lengths.sum())) if parts else filled(0, 0)
    return Vector(flat, lengths, len(lengths))


def draw_repeat(
    plans: Plans, node: Repeat, slot: int, inputs: list[Argument], lanes: Lanes
) -> Column:
    plan, size, shared = plans(node.body), lanes.size, inputs[1:]
    lengths = checked_counts(settled(inputs[0]), "repeat", "n")
    if (longest := int(np.max(lengths))) > MAX_SUMMED:
        raise LimitError(f"repeat: n is {longest:,}, and the limit for sampling is 2**32")
    if worker.elements + float(np.sum(lengths)) > worker.most_elements:
        raise LimitError(
            "loop: one run would draw over 2**28 elements in its repeats, as when a population "
            "explodes. Stop it sooner, as in until=lambda s: (s == 0) | (s > 1000)"
        )
    if not node.total:
        lanes.check_room(float(np.mean(lengths)) * size * plan.load.width)
    order, stages = None, [_Stage(longest, size)]
    if not isinstance(lengths, int):
        order, stages = _longest_first(lengths)
        shared, lanes = [pick(column, order) for column in shared], lanes.pick(order)
    batches = _batches(plan, slot, shared, lanes, stages)
    if node.total:
        return _totals(batches, order, size, node.adding)
    if order is None:
        flat = concatenate([batch.values for batch in batches] or [filled(0, 0)])
        return Vector(flat, longest, size)
    pieces = ((order[:n], first + np.arange(k)[:, None], values) for first, k, n, values in batches)
    return ragged(pieces, np.asarray(lengths))
