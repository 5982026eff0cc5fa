"""A law's cdf or quantile function, applied to a variable."""

from typing import NamedTuple

import numpy as np

from alea_py.errors import NotExactError, UsageError
from alea_py.graph.batches import is_batch, unbatched
from alea_py.graph.evidence import Operand
from alea_py.graph.forms import SCALAR
from alea_py.graph.nodes import fixed_law
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Law, LawFamily
from alea_py.laws.rules import PROBABILITY
from alea_py.methods import exact
from alea_py.values.calls import without_nan
from alea_py.values.columns import Argument, Column, check_numbers, filled
from alea_py.values.operations import OF_LAW
from alea_py.variable.handle import Handle
from alea_py.variable.operators import elementwise


class LawFunction(NamedTuple):
    family: LawFamily  # its parameters follow the argument
    name: str  # "cdf", "sf" or "quantile"

    @property
    def python(self) -> bool:
        return self.family.python

    def __call__(self, *arguments: Argument) -> Column:
        law = self.family.law(*arguments[1:])
        x = check_numbers(filled(arguments[0], 1), self.name)
        if self.name == "quantile":
            x = PROBABILITY.column(x, "quantile", "q")
        with np.errstate(all="ignore"):
            values = getattr(law, self.name)(x if isinstance(law, FiniteLaw) else x * 1.0)
        return without_nan(np.asarray(values), self.name)


def _law(variable: Handle) -> Law | None:
    if variable._node.form != SCALAR:
        return None
    solver = exact.QUICK.solver(variable._model())
    root = solver.model.root
    try:
        return solver.law(root) or (solver.tables(root).fine if fixed_law(root) else None)
    except NotExactError:
        return None


def applied(variable: Handle, name: str, argument: Handle) -> Operand:
    node = variable._node
    if is_batch(node) and node.law and not variable._evidence:
        each = unbatched(node)
        parameters = map(Operand, each.inputs)
        return elementwise(OF_LAW, argument, *parameters, detail=LawFunction(each.family, name))
    if (law := _law(variable)) is None:
        raise UsageError(
            f"X.{name}(Y) of a variable Y needs X to be a law with fixed parameters. For the "
            "chance that one variable is below another, write prob(X <= Y)"
        )
    return elementwise(OF_LAW, argument, detail=LawFunction(law, name))
