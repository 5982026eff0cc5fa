"""Drawing from the long-run law of a chain, which is worked out exactly."""

from collections.abc import Hashable

import numpy as np

from alea_py.core.lanes import Lanes, Stream
from alea_py.errors import LimitError, NotExactError
from alea_py.exact.computation import LONG_RUN_BUDGET, Budget, Computation
from alea_py.exact.elimination import solve_body
from alea_py.exact.outcomes import Case, NodeLaw, only_value
from alea_py.graph.scopes import Loop
from alea_py.laws.finite import FiniteLaw
from alea_py.runtime.running import check_cancelled
from alea_py.values.columns import Argument, Column, assemble, pick, settled
from alea_py.values.grouping import group, identity, split

_MOST_CASES = 4096


def _law(node: Loop, case: Case) -> FiniteLaw:
    known: dict[Hashable, FiniteLaw] = node.step.kept("long-run laws")
    key = identity(tuple(map(only_value, case)))
    if key not in known:
        if len(known) == _MOST_CASES:
            raise LimitError(
                f"stationary: what the step reads from outside has over {_MOST_CASES:,} values, "
                "and each needs a chain of its own. Round it, or use loop(start, step, steps=n)"
            )
        computation = Computation(Budget(LONG_RUN_BUDGET), np.longdouble, 690)
        try:
            with computation.watching():
                values, weights = NodeLaw(computation, solve_body).outcomes(node, case)
        except NotExactError as reason:
            raise LimitError(
                "stationary needs a chain with finitely many states, and discrete draws. For a "
                'large one, ask with method="exact". Else bound the state, as in '
                "np.minimum(s, 100), write Bernoulli(p) for Uniform(0, 1) < p, or use "
                f"loop(start, step, steps=n). ({reason})"
            ) from None
        known[key] = FiniteLaw(values, weights.astype(float))
    return known[key]


def draw_long_run(node: Loop, slot: int, inputs: list[Argument], lanes: Lanes) -> Column:
    codes, first = group(map(settled, inputs), lanes.size)
    parts = []
    for row, rows in zip(first[:, None], split(codes, len(first)), strict=True):
        check_cancelled()
        law = _law(node, [pick(column, row) for column in inputs])
        parts.append((rows, law.draw(Stream(lanes.pick(rows), slot))))
    return assemble(parts, lanes.size)
