"""A law's cdf, quantile function or the like, as an operation."""

from typing import NamedTuple

import numpy as np

from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import LawFamily
from alea_py.laws.rules import PROBABILITY
from alea_py.values.calls import without_nan
from alea_py.values.columns import Argument, Column, check_numbers, filled


class LawFunction(NamedTuple):
    family: LawFamily  # its parameters follow the argument
    name: str  # "cdf", "sf", "density" or "quantile"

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
