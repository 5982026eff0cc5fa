"""Exact tables, and the checks that a cut tail or an underflow has not changed an answer."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from alea_py.errors import EvidenceError, NotExactError, TooCostlyError
from alea_py.exact.computation import Budget, Computation
from alea_py.exact.elimination import Elimination, NoRowsError
from alea_py.exact.network import IMPOSSIBLE, network_law
from alea_py.graph.model import Model
from alea_py.graph.nodes import fixed_law
from alea_py.laws.finite import FiniteLaw
from alea_py.values.columns import pick

T = TypeVar("T")

# An infinite support is cut at two depths, and an answer counts only if both give it.
_DEEP, _SHALLOW = (690, 560), (90, 60)
_WIDE_RANGE = -float(np.log(np.finfo(np.longdouble).tiny))
_MARGIN = 50  # what is lost must be this far, in nats, below the evidence


class Tables(NamedTuple):
    fine: FiniteLaw
    coarse: FiniteLaw | None = None  # with tails cut sooner, if any were cut
    deep: bool = True  # what is cut lies at the end of the floats
    whole: bool = True  # no value is missing

    def checked(
        self, measure: Callable[[FiniteLaw], T], witness: Callable[[T], object] = lambda x: x
    ) -> T:
        """The measure of the law, if `witness` of it is the same for both cuts."""
        result = measure(self.fine)
        if self.coarse is not None:
            a, b = (np.asarray(witness(x), float) for x in (result, measure(self.coarse)))
            with np.errstate(invalid="ignore"):
                agree = np.abs(a - b) <= 1e-12 * np.abs(a) + 1e-230 * self.deep
            if not agree.all() or not (self.deep or a.all()):
                raise NotExactError("the answer rests on a tail too far out to list")
        return result


Solve: TypeAlias = Callable[[Computation], T]


class Solutions(NamedTuple, Generic[T]):
    fine: T
    coarse: T | None
    deep: bool
    whole: bool


def _attempt(solve: Solve[T], computation: Computation) -> T | None:
    """The result, or None if too much mass was lost."""
    try:
        with computation.watching():
            result = solve(computation)
    except NoRowsError:
        if computation.lost:
            return None
        raise EvidenceError(IMPOSSIBLE) from None
    reach = _WIDE_RANGE if computation.dtype is np.longdouble else _DEEP[0]
    if computation.cut:
        reach = computation.depth
    return None if computation.log_evidence < _MARGIN - reach else result


def _at(
    solve: Solve[T], budget: Budget, dtype: type, depths: tuple[float, float]
) -> Solutions[T] | None:
    fine = _attempt(solve, computation := Computation(budget, dtype, depths[0]))
    if fine is None:
        return None
    coarse = None
    if computation.cut:
        coarse = _attempt(solve, Computation(budget, dtype, depths[1]))
        if coarse is None:
            return None
    return Solutions(fine, coarse, depths != _SHALLOW, not computation.lost)


def at_two_depths(solve: Solve[T], budget: Budget, rational: bool = False) -> Solutions[T]:
    """Try floats, then sooner cuts if that costs too much, or wider floats if it loses too much."""
    before = budget.left
    try:
        found = _at(solve, budget, object if rational else np.float64, _DEEP)
    except TooCostlyError:
        if rational or not budget.met_a_tail:
            raise
        budget.left = before / 2
        found = _at(solve, budget, np.float64, _SHALLOW)
    else:
        for depth in (min(2000, _WIDE_RANGE - 20), _WIDE_RANGE - 20):
            found = found or _at(solve, budget, np.longdouble, (depth, depth - 130))
    if found is None:
        raise NotExactError("the evidence is impossible, or too unlikely for floating point")
    return found


def tabulate(model: Model, budget: Budget, rational: bool = False) -> Tables:
    """The law of the model's one root."""
    if not rational and not model.evidence and type(law := fixed_law(model.root)) is FiniteLaw:
        return Tables(law)
    if not rational and (law := network_law(model, budget, is_lowered=True)):
        return Tables(law)

    def solve(computation: Computation) -> FiniteLaw:
        (values,), weights = Elimination(computation, model).run()
        if not computation.underflow:
            return FiniteLaw(values, weights)
        rows = np.flatnonzero(weights)
        return FiniteLaw(pick(values, rows), weights[rows])

    return Tables(*at_two_depths(solve, budget, rational))
