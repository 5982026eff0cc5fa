"""The exact law of one random node, given a value for each of its inputs."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, NoReturn, TypeAlias

import numpy as np

from alea_py.arrays import Ints
from alea_py.errors import NotExactError
from alea_py.exact import pools
from alea_py.exact.chains import Chain
from alea_py.exact.computation import COPY, Computation, Outcomes
from alea_py.exact.factor import CaseOutcomes
from alea_py.exact.lower import Pool
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Input, Node, Source, fixed_law
from alea_py.graph.scopes import Bind, Loop, Mixture, Part, Repeat
from alea_py.laws.counting import CountLaw
from alea_py.laws.deck import DeckLaw
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Law, LawFamily
from alea_py.laws.rules import COUNT
from alea_py.laws.vector import VectorFamily
from alea_py.values.columns import (
    Argument,
    Column,
    Value,
    concatenate,
    filled,
    is_column,
    is_number_or_numeric,
    pick,
    to_values,
)
from alea_py.values.grouping import identity, total_by

Case: TypeAlias = Sequence[Argument]  # one row of each input
SolveBody: TypeAlias = Callable[[Computation, Model, Sequence[Argument], int], CaseOutcomes]


class Cases(NamedTuple):
    """Some rows of a node's inputs."""

    arguments: Sequence[Argument]
    rows: Ints

    def each(self) -> Iterator[Case]:
        return ([pick(own, row) for own in self.arguments] for row in self.rows[:, None])


def only_value(argument: Argument) -> Value:
    return to_values(argument)[0] if is_column(argument) else argument


def law_in(family: LawFamily, case: Case) -> Law:
    """Scalar parameters go in as plain numbers, which may be Fractions."""
    return family.law(*(case if isinstance(family, VectorFamily) else map(only_value, case)))


def _count(argument: Argument, owner: str, name: str) -> int:
    return int(COUNT.number(only_value(argument), owner, name))


def masses(law: Law, computation: Computation) -> Outcomes:
    computation.budget.met_a_tail |= isinstance(law, CountLaw) and law.support()[1] > 100
    values, weights, cut = law.masses(computation.depth, computation.dtype, computation.room)
    if not isinstance(law, FiniteLaw):
        computation.pay_rows(len(weights), 2 * COPY)
    computation.cut |= cut
    return Outcomes(values, weights)


class NodeLaw:
    """Finds the outcomes of one node, case by case."""

    def __init__(self, computation: Computation, solve: SolveBody) -> None:
        self.computation = computation
        self.solve = solve
        self._faces: Outcomes | None = None  # kept between cases that differ only in a count
        self._sums: dict[int, Outcomes] = {}

    def outcomes(self, node: Node, case: Case) -> Outcomes:
        return _HANDLERS[type(node)](self, node, case)

    def in_each(self, node: Node, cases: Cases) -> tuple[Outcomes, Ints]:
        """The outcomes of the cases end to end, and how many each has."""
        if type(node) is Source and self._has_one_table(node, cases):
            law = node.family.law(*(pick(own, cases.rows) for own in cases.arguments))
            values, table = law.masses_by_draw()
            owners, places = table.T.nonzero()
            if table.any(0).all():  # else some weights add up to more than a float can hold
                return Outcomes(values[places], table[places, owners]), np.bincount(owners)
        parts, chances = zip(*[self.outcomes(node, case) for case in cases.each()], strict=True)
        if len(parts) > 1:
            chances = tuple(map(self.computation.normalised, chances))
        sizes = np.array(list(map(len, chances)))
        return Outcomes(concatenate(parts), np.concatenate(chances)), sizes

    def _has_one_table(self, node: Source, cases: Cases) -> bool:
        """Whether its inputs are weights in floats, so that one law lists all the cases."""
        if len(cases.rows) == 1 or self.computation.dtype is not np.float64:
            return False
        is_listed = node.family.value_count() == len(node.inputs)
        return is_listed and all(map(is_number_or_numeric, cases.arguments))

    def _input(self, node: Input, case: Case) -> NoReturn:
        raise NotExactError("a loop's state has no law outside the loop")

    def _source(self, node: Source, case: Case) -> Outcomes:
        law = node.law or law_in(node.family, case)
        if isinstance(law, DeckLaw):
            return pools.sequences(self._cards(law), law.k, False, self.computation)
        return masses(law, self.computation)

    def _bind(self, node: Bind, case: Case) -> Outcomes:
        self.computation.pay_steps(1)
        (body,) = node.branches.bodies([only_value(case[0])])
        if isinstance(node, Mixture):
            return self._solve_once(body, case[1:])
        known = self.computation.bodies
        key = body, *(identity(only_value(argument)) for argument in case[1:])
        if key not in known:
            self.computation.budget.allow_for(body)
            known[key] = self._solve_once(body, case[1:])
        return known[key]

    def _loop(self, node: Loop, case: Case) -> Outcomes:
        start = Outcomes(filled(case[0], 1), self.computation.ones())
        most = None if case[1] is None else _count(case[1], "loop", "steps")
        chain = self.chain(node, start, most, case[2:])
        return chain.long_run() if node.is_endless else chain.outcomes(Part.STEPS in node.read)

    def _repeat(self, node: Repeat, case: Case) -> Outcomes:
        n = _count(case[0], "repeat", "n")
        faces = self._element(node.body, case[1:])
        if node.total:
            return pools.total(faces, n, self._sums, node.adding, self.computation)
        return pools.sequences(faces, n, True, self.computation)

    def _pool(self, node: Pool, case: Case) -> Outcomes:
        view = node.view
        if isinstance(view.origin, DeckLaw):
            n = view.origin.k
            faces = self._cards(view.origin)
        else:
            n = _count(case[0], "repeat", "n")
            faces = self._element(view.origin, case[1:])
        if view.face:
            mapped = self.solve(self.computation, view.face, [faces.values], len(faces.weights))
            faces = Outcomes(mapped.values, faces.weights[mapped.cases])
        ranks = range(n)
        for window in view.windows or ():
            ranks = ranks[window]
        wanted = None if view.windows is None else ranks
        replace = not isinstance(view.origin, DeckLaw)
        return pools.ranked(faces, n, wanted, view.total, replace, self.computation)

    def _element(self, body: Model, shared: Case) -> Outcomes:
        if shared or self._faces is None:
            self._faces = self._solve_once(body, shared)
            self._sums = {}
        return self._faces

    def _cards(self, deck: DeckLaw) -> Outcomes:
        self.computation.pay_rows(len(deck.items), COPY)
        if deck.counts is None:
            return Outcomes(np.asarray(deck.items), self.computation.ones(deck.size))
        return Outcomes(np.asarray(deck.items), deck.counts.astype(self.computation.dtype))

    def _solve_once(self, body: Model, shared: Case) -> Outcomes:
        root = body.root
        if not body.evidence and isinstance(root, Const):
            return Outcomes(filled(root.value, 1), self.computation.ones())
        if not body.evidence and fixed_law(root):
            return self.outcomes(root, [])
        _, values, weights = self.solve(self.computation, body, shared, 1)
        return Outcomes(values, weights)

    def chain(self, loop: Loop, start: Outcomes, most: int | None, shared: Case) -> Chain:
        computation = self.computation

        def run(body: Model, states: Column, passes: int) -> CaseOutcomes:
            computation.pay_steps(4)
            size = len(states)
            cases, values, weights = self.solve(computation, body, [states, passes, *shared], size)
            totals = total_by(cases, size, weights)
            return CaseOutcomes(cases, values, computation.divided(weights, totals[cases]))

        return Chain(loop, start, most, run, computation)


_HANDLERS: dict[type[Node], Callable[..., Outcomes]] = {
    Input: NodeLaw._input,
    Source: NodeLaw._source,
    Bind: NodeLaw._bind,
    Mixture: NodeLaw._bind,
    Loop: NodeLaw._loop,
    Repeat: NodeLaw._repeat,
    Pool: NodeLaw._pool,
}
