"""The exact laws of a model's nodes: in closed form where there is one, else as a table."""

import copy
import math
from collections.abc import Sequence

from alea_py.exact.computation import ALLOWANCE, LONG_RUN_BUDGET, Budget
from alea_py.exact.elimination import check_discrete
from alea_py.exact.loops import without_unread_fields
from alea_py.exact.lower import lowered
from alea_py.exact.network import listed_law
from alea_py.exact.tables import Tables, tabulate
from alea_py.graph.closed import closed_law, is_plainly_discrete
from alea_py.graph.model import Model
from alea_py.graph.nodes import Node, Source, fixed_law
from alea_py.graph.scopes import Loop
from alea_py.graph.walks import components
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Law
from alea_py.laws.numbers import Convert, Number, as_decimal, as_fraction

_PER_LISTED_VALUE = 60


def allowance(order: Sequence[Node]) -> float:
    """What a query may spend beyond its method's budget: more for a model that is itself large."""
    units: float = ALLOWANCE * len(order)
    for node in order:
        if type(node) is Source and isinstance(node.law, FiniteLaw):
            units += _PER_LISTED_VALUE * len(node.law.weights)
        elif type(node) is Loop and node.is_endless:  # to sample its law is to work it out first
            units += LONG_RUN_BUDGET
    return units


class _Prepared:
    """What the queries on one model share."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.allowance = allowance(self.model.order)
        self.is_discrete = all(map(is_plainly_discrete, model.order))
        self.tables: dict[tuple[float, bool], Tables] = {}  # of a lone root, by the kind of query


def _lowered(model: Model) -> _Prepared:
    return _Prepared(lowered(model))


class Solver:
    """Serves one query. Its numbers are Fractions if it is `rational`, and otherwise Decimals."""

    def __init__(
        self,
        model: Model,
        units: float,
        rational: bool,
        most_calls: float = math.inf,
        lowers: bool = True,
    ) -> None:
        self._prepared = model.prepared(_lowered if lowers else _Prepared)
        self._units = units
        self.model = self._prepared.model
        self.budget = Budget(units + self._prepared.allowance, most_calls)
        self.rational = rational
        self.number: Convert = as_fraction if rational else as_decimal
        # Without evidence. The entries of a covariance matrix share them.
        self.coefficients: dict[Node, dict[Node, Number]] = {}
        self.variances: dict[Node, Number] = {}

    def of_body(self, body: Model) -> "Solver":
        """A solver that spends from the same budget."""
        inner = Solver(body, self._units, self.rational)
        inner.budget = self.budget
        return inner

    def apart(self, nodes: Sequence[Node]) -> list["Solver"]:
        """For each node, a solver with only the evidence that is tied to it."""
        if not self.model.evidence:
            return [self] * len(nodes)
        items = set(self.model.evidence)
        groups = components(list(dict.fromkeys([*self.model.evidence, *nodes])))
        wanted = set(nodes)
        # Evidence that is tied to none of them must still be possible.
        loose = [item for group in groups if wanted.isdisjoint(group) for item in group]
        solvers: dict[Node, Solver] = {}
        for group in groups:
            own = copy.copy(self)
            own.model = self.model.with_evidence([*loose, *filter(items.__contains__, group)])
            solvers |= dict.fromkeys(group, own)
        return [solvers[node] for node in nodes]

    def tables(self, node: Node) -> Tables:
        if self.model.roots != (node,):
            return self._tabulated(Model([node], self.model.evidence))
        kept, key = self._prepared.tables, (self._units, self.rational)
        if key not in kept:
            kept[key] = self._tabulated(self.model)
        return kept[key]

    def _tabulated(self, model: Model) -> Tables:
        if Loop in map(type, model.order):
            return tabulate(without_unread_fields(model), self.budget, self.rational)
        check_discrete(model.order)
        if len(model.order) > 1 and not self.rational and (law := listed_law(model, True)):
            return Tables(law)
        return tabulate(model, self.budget, self.rational)

    def closed_law(self, node: Node) -> Law | None:
        return fixed_law(node) if self._prepared.is_discrete else closed_law(node)

    def law(self, node: Node) -> Law | None:
        """The node's law in closed form, if that is known and would beat a table."""
        if self.model.evidence or self.rational:
            return None
        law = self.closed_law(node)
        return law if law and law.has_formulas else None
