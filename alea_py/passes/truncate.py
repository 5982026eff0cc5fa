"""Swapping a law that is conditioned on an interval for its truncation."""

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from alea_py.errors import EvidenceError, NotExactError
from alea_py.graph.algebra import linear_form
from alea_py.graph.build import elementwise
from alea_py.graph.closed import closed_law
from alea_py.graph.intervals import Cuts, Region, combine, negated, pieces, region
from alea_py.graph.model import Model
from alea_py.graph.nodes import Node, draw_of, fixed_law, is_continuous
from alea_py.laws.continuous import ContinuousLaw, TruncatedLaw
from alea_py.laws.counting import CountLaw
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Law
from alea_py.laws.parametric import Parametric
from alea_py.passes.marginal import read_by_others
from alea_py.values.operations import WHERE

_MAX_HEIGHT = 64  # taller events are not searched, which keeps long chains linear
_FEW_VALUES = 65  # a table serves as well


def _about_a_source(found: Region) -> Region:
    """Restate a set for an affine map of a continuous source as a set for the source."""
    coefficients, shift = linear_form(found.subject, float)
    if len(coefficients) != 1:
        return found
    ((source, coefficient),) = coefficients.items()
    if not is_continuous(source) or not (scale := float(coefficient)):
        return found
    moved = [((c - float(shift)) / abs(scale), side) for c, side in found.cuts]
    return Region(source, moved if scale > 0 else negated(moved))


def _law_to_truncate(subject: Node, model: Model) -> Law | None:
    """The subject's law, if it is a family, or a sum whose terms nothing else reads."""
    if subject.random:
        law = fixed_law(subject)
        is_wide = isinstance(law, CountLaw) and law.value_count() > _FEW_VALUES
        return law if is_wide or is_continuous(subject) else None
    reads = model.prepared(Model.read_counts)
    if subject not in reads or any(node.varies for node in read_by_others(subject, reads)):
        return None
    law = closed_law(subject)
    return law if isinstance(law, Parametric) and law.continuous else None


def _narrowed(law: Law, cuts: Cuts, wanted: Callable[[Law], bool]) -> Node | None:
    """A node with the law given the set, unless it is not `wanted`."""
    if not (intervals := pieces(cuts, law)):
        raise EvidenceError(f"the condition is impossible: {law!r} has no mass in its range")
    if len(intervals) > (2 if law.continuous else 1):
        return None
    parts = [law.truncated(*interval) for interval in intervals]
    if not all(map(wanted, parts)):
        return None
    if len(parts) == 1:
        return draw_of(parts[0])
    logs = np.array([part.log_mass for part in parts if isinstance(part, TruncatedLaw)])
    side = draw_of(FiniteLaw(np.array([True, False]), np.exp(logs - logs.max())))
    return elementwise(WHERE, side, *map(draw_of, parts))


def _sets(evidence: Sequence[Node]) -> tuple[dict[Node, Cuts], dict[Node, list[Node]]]:
    """For each node that events confine: where it must lie, and those events."""
    sets: dict[Node, list[Cuts]] = {}
    events_about: dict[Node, list[Node]] = {}
    for item in evidence:
        if item.height <= _MAX_HEIGHT and (found := region(item)):
            subject, cuts = found if found.subject.random else _about_a_source(found)
            sets.setdefault(subject, []).append(cuts)
            events_about.setdefault(subject, []).append(item)
    return {subject: combine(operator.and_, *own) for subject, own in sets.items()}, events_about


@np.errstate(all="ignore")
def log_chance_of(evidence: Sequence[Node]) -> float | None:
    """If it only confines one continuous law. The chance may be too small for a float."""
    sets, events_about = _sets(evidence)
    if list(map(len, events_about.values())) != [len(evidence)]:
        return None
    ((subject, cuts),) = sets.items()
    if not isinstance(law := closed_law(subject), ContinuousLaw) or not (ends := pieces(cuts, law)):
        return None
    return float(np.logaddexp.reduce(law.log_chance(*np.array(ends).T)))


def truncated(model: Model, wanted: Callable[[Law], bool] = lambda law: True) -> Model:
    if not model.evidence:
        return model
    sets, events_about = _sets(model.evidence)
    swaps: dict[Node, Node] = {}
    for subject, cuts in sets.items():
        with suppress(NotExactError):
            law = _law_to_truncate(subject, model)
            if law and (narrow := _narrowed(law, cuts, wanted)):
                swaps[subject] = narrow
    if not swaps:
        return model
    absorbed = {event for subject in swaps for event in events_about[subject]}
    return model.with_evidence([e for e in model.evidence if e not in absorbed]).swapped(swaps)
