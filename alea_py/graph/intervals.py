"""Events that say in which intervals one variable lies."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable
from itertools import cycle
from typing import NamedTuple, TypeAlias

from alea_py.graph.algebra import real_constant
from alea_py.graph.build import elementwise
from alea_py.graph.forms import SCALAR
from alea_py.graph.nodes import Node, Op, is_op
from alea_py.laws.law import Law
from alea_py.values.operations import ABSOLUTE, SUBTRACT

# A cut lies just below (-1) or just above (+1) a number. A set is the sorted cuts at which
# membership flips, starting outside.
Cut: TypeAlias = tuple[float, int]
Cuts: TypeAlias = list[Cut]
_BOTTOM = (-math.inf, -1)
_MAX_DEPTH = 4


class Region(NamedTuple):
    subject: Node
    cuts: Cuts


def combine(rule: Callable[[bool, bool], bool], *sets: Cuts) -> Cuts:
    """In one sweep. The rule is told whether a number is in any of the sets, and whether in all."""
    entered: dict[Cut, int] = defaultdict(int)
    for own in sets:
        for cut, change in zip(own, cycle((1, -1)), strict=False):
            entered[cut] += change
    cuts: Cuts = []
    inside = 0
    for cut in sorted(entered):
        inside += entered[cut]
        if rule(inside > 0, inside == len(sets)) != len(cuts) % 2:
            cuts.append(cut)
    return cuts


def negated(cuts: Cuts) -> Cuts:
    """The set of -x."""
    return [_BOTTOM] * (len(cuts) % 2) + [(-c, -side) for c, side in reversed(cuts)]


def _around(bound: float, below: bool, at: bool, above: bool) -> Cuts:
    """The set that holds all or none of the numbers below a bound, and likewise at and above."""
    flips = ((_BOTTOM, below), ((bound, -1), below != at), ((bound, 1), at != above))
    return [cut for cut, flip in flips if flip]


def _compared(a: Node, b: Node, holds_when: tuple[bool, ...]) -> Region:
    if real_constant(a) is not None:
        a, b, holds_when = b, a, holds_when[::-1]
    bound = real_constant(b)
    if bound is None:
        return Region(elementwise(SUBTRACT, a, b), _around(0, *holds_when))
    cuts = _around(bound, *holds_when)
    if is_op(a, ABSOLUTE) and bound > 0:
        half = combine(operator.and_, cuts, [(0, -1)])
        return Region(a.inputs[0], combine(operator.or_, half, negated(half)))
    return Region(a, cuts)


def region(event: Node, depth: int = 0) -> Region | None:
    """The variable that an event speaks of, and the set in which it must lie."""
    if type(event) is not Op or event.form != SCALAR or depth > _MAX_DEPTH:
        return None
    if holds_when := event.operation.holds_when:
        return _compared(event.inputs[0], event.inputs[1], holds_when)
    rule = event.operation.connective
    if rule is None or (first := region(event.inputs[0], depth + 1)) is None:
        return None
    if len(event.inputs) == 1:
        return Region(first.subject, combine(operator.xor, first.cuts, [_BOTTOM]))
    second = region(event.inputs[1], depth + 1)
    if second is None or second.subject is not first.subject:
        return None
    return Region(first.subject, combine(rule, first.cuts, second.cuts))


def _last_below(cut: Cut, law: Law) -> float:
    number, side = cut
    if law.continuous or abs(number) == math.inf:
        return float(number)
    return math.floor(number) if side > 0 else math.ceil(number) - 1


def pieces(cuts: Cuts, law: Law) -> list[tuple[float, float]]:
    """The set as intervals (low, high] that meet the support of a continuous or integer law."""
    ends = [_last_below(cut, law) for cut in [*cuts, (math.inf, 1)]]
    first, last = law.support()
    first -= 0 if law.continuous else 1
    pairs = zip(ends[::2], ends[1::2], strict=False)
    return [(low, high) for low, high in pairs if low < high and high > first and low < last]
