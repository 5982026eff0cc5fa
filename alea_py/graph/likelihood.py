"""The log weights that stand for observations."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Array, Floats, Numbers
from alea_py.errors import ParameterError, UndefinedError
from alea_py.graph import build
from alea_py.graph.nodes import Const, Node, Op, Source
from alea_py.laws.batch import BatchFamily
from alea_py.laws.law import Law, LawFamily, sum_down
from alea_py.laws.parametric import only_scoring
from alea_py.laws.vector import VectorLaw, as_grid
from alea_py.values.columns import Argument, row_count
from alea_py.values.operations import LIKELIHOOD, WHERE


class Likelihood(NamedTuple):
    """The log density of `data`, or else of its first argument. The others are parameters."""

    family: LawFamily
    data: Array | None

    @property
    def cost(self) -> int:
        return 1 if self.data is None else self.family.likelihood_cost(self.data)

    def score(self, law: Law, value: Argument) -> Numbers:
        if self.data is not None:
            return law.log_likelihood(self.data)
        at = law.log_joint if isinstance(law, VectorLaw) else law.log_density
        return at(np.asarray(as_grid(value)))

    def _law(self, parameters: Sequence[Argument]) -> Law:
        """A vague prior may pass a sampler's limits, and those do not bind a density."""
        with suppress(ParameterError):
            return self.family.law(*parameters)
        token = only_scoring.set(True)
        try:
            return self.family.law(*parameters)
        finally:
            only_scoring.reset(token)

    def __call__(self, *arguments: Argument) -> Floats:
        with np.errstate(all="ignore"):
            law = self._law(arguments[1:])
            weight = np.asarray(self.score(law, arguments[0]))
        if not weight.max() < np.inf:
            raise UndefinedError(
                f"observe: the density of {law.name} is infinite or undefined at the data"
            )
        size = row_count(arguments)
        return weight if weight.shape == (size,) else np.full(size, weight)

    def of_members(self, inputs: Sequence[Node]) -> list[Node]:
        """For a batch with random parameters, a log weight for each member; else none."""
        if not isinstance(self.family, BatchFamily):
            return []
        weights: list[Node] = []
        for place in range(self.family.length or 0):
            own = Likelihood(self.family.base, None if self.data is None else self.data[place])
            weights.append(Op(tuple(build.elements_at(inputs, place)), LIKELIHOOD, detail=own))
        return weights


def log_density(source: Node, value: Node, data: Array | None = None) -> Node:
    """The log density of a source's law at the data, or else at the value."""
    assert isinstance(source, Source)
    return Op((value, *source.inputs), LIKELIHOOD, detail=Likelihood(source.family, data))


class _LogRatio(NamedTuple):
    """Its arguments are a value, the parameters wanted, and those that it was drawn with."""

    likelihood: Likelihood

    def __call__(self, *arguments: Argument) -> Floats:
        value, *parameters = arguments
        half = len(parameters) // 2
        wanted, used = parameters[:half], parameters[half:]
        return self.likelihood(value, *wanted) - self.likelihood(value, *used)


def log_density_ratio(drawn: Source, wanted: Sequence[Node], used: Sequence[Node]) -> Node:
    """The log weight that takes a draw from the law of some parameters to that of others."""
    detail = _LogRatio(Likelihood(drawn.family, None))
    return Op((drawn, *wanted, *used), LIKELIHOOD, detail=detail)


def scaled_weight(log_weight: Node, events: Sequence[Node], log_scale: float) -> Node:
    """exp(log_weight - log_scale) where the events hold, else 0."""
    weight: Node = np.exp(build.Expression(log_weight) - log_scale).node
    for event in reversed(events):
        weight = build.elementwise(WHERE, event, weight, Const(0.0))
    return weight


class LogJacobian(NamedTuple):
    """Of a change of variables that stretches each of some `elements` by its slope."""

    elements: int

    def __call__(self, *arguments: Argument) -> Floats:
        logs = np.log(np.abs(np.asarray(as_grid(arguments[0]))))
        return sum_down(logs) if logs.ndim > 1 else np.asarray(self.elements * logs)

    def switches(self, inputs: Sequence[Node]) -> list[Node]:
        return list(inputs)


def log_jacobian(slope: Node, elements: int = 1) -> Node:
    return Op((slope,), LIKELIHOOD, detail=LogJacobian(elements))
