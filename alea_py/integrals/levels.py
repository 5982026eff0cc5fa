"""An integral as nested ones, a source at a time, each split wherever its integrand breaks."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from alea_py.errors import NotExactError
from alea_py.graph.build import Expression
from alea_py.graph.evidence import signatures
from alea_py.graph.forms import SCALAR
from alea_py.graph.nodes import Const, Input, Node, Source
from alea_py.graph.sources import few_values_of
from alea_py.graph.walks import walk
from alea_py.integrals.breaks import centres, corners, switches
from alea_py.integrals.floats import Formula
from alea_py.integrals.ranges import reach_of
from alea_py.integrals.respelling import swapped
from alea_py.integrals.shapes import dependents, is_step, smoothly_under
from alea_py.integrals.solving import MOST_PIECES, roots, whole_numbers
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.parametric import ParametricFamily
from alea_py.values.columns import is_real
from alea_py.values.operations import ROUND

MOST_SOURCES = 3  # continuous ones
_MOST_LEVELS = 12
_MOST_VALUES = 2**16


class Way(Enum):
    SUMMED = auto()  # over the values of a discrete source
    BY_CHANCES = auto()  # the integrand is constant between its cuts
    NUMERICALLY = auto()


class Level(NamedTuple):
    source: Source
    way: Way
    parameters: Formula
    cuts: Formula  # values of the source; for a discrete one, all that it has
    unsolved: list[Node]  # switches whose zeros have to be searched for


def _distinct(nodes: Sequence[Node]) -> list[Node]:
    if len(nodes) < 2:
        return list(nodes)
    numbers = signatures(nodes)
    found = list({numbers[node]: node for node in nodes}.values())
    if len(found) > 2 * MOST_PIECES:
        raise NotExactError("the integrand has too many pieces")
    return found


def _by_steps(switch: Node, source: Node) -> list[Node]:
    """The switch at each value of its steps in the source, which have switches of their own."""
    moving = dependents([switch], {source})
    steps = [n for n in walk([switch], lambda n: n.random) if is_step(n) and n in moving]
    if not steps:
        return [switch]
    step = steps[-1]
    if step.operation is ROUND and len(step.inputs) > 1:
        raise NotExactError("it has too many pieces")
    values = [False, True] if step.operation.boolean else whole_numbers(*map(float, reach_of(step)))
    cases: list[Node] = []
    for value in values:
        cases += _by_steps(swapped(switch, step, Const(value)), source)
        if len(cases) > 2 * MOST_PIECES:
            raise NotExactError("the integrand has too many pieces")
    return cases


def values_of(source: Source) -> Sequence[float]:
    values = few_values_of(source.family, source.inputs)
    if values is None or len(values) > _MOST_VALUES or not is_real(values[0]):
        raise NotExactError(f"{source.family.name} has too many values to sum over")
    return values


def _integrable(source: Node) -> Source:
    if not isinstance(source, Source) or source.form != SCALAR or source.family.python:
        raise NotExactError("it has a vector, a scope or a distribution of your own")
    family = source.family
    if family.has_density and not isinstance(family, ContinuousLaw | ParametricFamily):
        raise NotExactError(f"a varying or mixed truncation of {family.name} is not integrated")
    return source


class _Nesting:
    """It goes from the innermost source outwards. Taking one out leaves switches on the others."""

    def __init__(self, nodes: Sequence[Node], sources: list[Source], open_inputs: bool) -> None:
        self.continuous: set[Node] = {source for source in sources if source.family.continuous}
        if open_inputs:
            self.continuous |= {node for node in walk(nodes) if isinstance(node, Input)}

    def moving(self, nodes: Sequence[Node]) -> set[Node]:
        return dependents(nodes, self.continuous)

    def levels(
        self, left: list[Source], breaks: list[Node], smooth: set[Node]
    ) -> tuple[list[Level], list[Node]]:
        """The levels, outermost first, and the switches that are left on the inputs."""
        if not left:
            return [], breaks
        parameters = set(walk(parent for source in left for parent in source.inputs))
        innermost = [source for source in left if source not in parameters]
        # A discrete source goes outside if it can, where its values need no switches of their own.
        is_tied = self.moving(left)
        innermost.sort(
            key=lambda s: (s not in is_tied, s in self.continuous, s in smooth, -s.serial)
        )
        failure = NotExactError("the integrand cannot be split for any one source")
        for source in innermost:
            others = [other for other in left if other is not source]
            try:
                level, outer_breaks = self._take_out(source, others, breaks, smooth)
                reads = [*source.inputs, *(level.cuts.roots if source in self.continuous else ())]
                outer, rest = self.levels(others, outer_breaks, smooth | smoothly_under(reads))
            except NotExactError as reason:
                failure = reason
            else:
                return [*outer, level], rest
        raise failure

    def _take_out(
        self, source: Source, others: list[Source], breaks: list[Node], smooth: set[Node]
    ) -> tuple[Level, list[Node]]:
        reading = dependents(breaks, {source})
        own = [switch for switch in breaks if switch in reading]
        outer = [switch for switch in breaks if switch not in reading]
        parameters = Formula(source.inputs)
        rest = self.continuous & set(walk([*own, *source.inputs])) - {source}
        if not source.family.continuous:
            values = list(map(Const, values_of(source))) if rest or not source.law else []
            outer += [swapped(switch, source, value) for switch in own if rest for value in values]
            outer += switches(source.inputs, self.moving(source.inputs))
            return Level(source, Way.SUMMED, parameters, Formula(values), []), _distinct(outer)
        if rest:  # what is left for the others differs on each side of a step in this source
            cases = _distinct([case for switch in own for case in _by_steps(switch, source)])
            reading = dependents(cases, {source})
            own = [case for case in cases if case in reading]
            outer += [case for case in cases if case not in reading]
        solved = {switch: roots(switch, Expression(Const(0.0)), source) for switch in own}
        unsolved = [switch for switch, found in solved.items() if found is None]
        if unsolved and not rest.isdisjoint(walk([*unsolved, *source.inputs])):
            raise NotExactError("a boundary in the model cannot be solved for any of its sources")
        way = Way.NUMERICALLY if source in smooth else Way.BY_CHANCES
        ends = corners(source.family, source.inputs)
        cuts = _distinct([cut for found in solved.values() for cut in found or ()])
        if rest:
            marks = [*ends, *centres(source.family, source.inputs)]
            for place, switch in enumerate(own):
                later = [cut for other in own[place + 1 :] for cut in solved[other] or ()]
                outer += [swapped(switch, source, point) for point in [*marks, *later]]
            outer += switches([*cuts, *source.inputs], self.moving([*cuts, *source.inputs]))
        if way is Way.NUMERICALLY:
            cuts += ends
        is_moving = self.moving(outer)
        outer = _distinct([switch for switch in outer if switch in is_moving])
        return Level(source, way, parameters, Formula(cuts), unsolved), outer


def nested(
    nodes: Sequence[Node], smooth: Sequence[Node], open_inputs: bool = False
) -> tuple[list[Level], list[Node]]:
    """The levels of an integral of the nodes, of which only the `smooth` are more than events.

    With `open_inputs` it also gives the switches that the integral has, as a function of those.
    """
    sources = [_integrable(n) for n in walk(nodes) if n.random and not isinstance(n, Input)]
    if len(sources) > _MOST_LEVELS:
        raise NotExactError("it has too many sources")
    if sum(source.family.continuous for source in sources) > MOST_SOURCES:
        raise NotExactError(f"it has more than {MOST_SOURCES} continuous sources")
    nesting = _Nesting(nodes, sources, open_inputs)
    breaks = _distinct(switches(nodes, nesting.moving(nodes)))
    return nesting.levels(sources, breaks, smoothly_under(smooth))
