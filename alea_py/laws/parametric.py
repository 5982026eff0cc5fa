"""Laws with named, numeric parameters, and the families that they form."""

from collections.abc import Sequence
from contextvars import ContextVar
from fractions import Fraction
from itertools import repeat
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from alea_py.arrays import Array, Flags, Ints
from alea_py.core.driver import Sampler
from alea_py.core.lanes import Recipe
from alea_py.errors import ParameterError
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.law import Law, LawFamily, at_rows
from alea_py.laws.no_spread import WithoutSpread
from alea_py.laws.numbers import Convert
from alea_py.laws.rules import Rule
from alea_py.values.arithmetic import is_float
from alea_py.values.columns import Argument, Value

# Set while a law is made that will not be drawn from.
only_scoring = ContextVar("only_scoring", default=False)


class Parametric(Law):
    """Its attributes are the parameters that its public class declares.

    Each is a number, or for `draw` and `log_density` an array with one entry a draw.
    """

    family: ClassVar["ParametricFamily"]
    sampler: ClassVar[Sampler | None] = None  # if one always serves, on the parameters as given
    # If it has a place or a scale: its draw from a standard one, z, rounded as its sampler does.
    from_standard: ClassVar[str] = ""
    constraint: ClassVar[str] = ""  # what `holds` checks, in words
    constrains_draws_only: ClassVar[bool] = False  # a density needs no such limit
    is_gaussian: ClassVar[bool] = False  # its parameters are then a mean and a deviation
    # For Student's law: the normal law, and the chi-squared one that divides its variance.
    mixed_from: ClassVar[tuple[type["Parametric"], type["Parametric"]] | None] = None
    is_binary: ClassVar[bool] = False  # its parameter is then the chance of a 1
    originals: Sequence[object] = ()  # the parameters as given, Fractions included

    def __init__(self, *parameters: object) -> None:
        self.parameters: tuple[Any, ...] = parameters
        self.__dict__.update(zip(self.family.rules, parameters))  # noqa: B905  (strict is slow)

    if TYPE_CHECKING:
        # Floats, arrays, Decimals, Fractions and the GPU's symbols all run the same formulas.
        def __getattr__(self, parameter: str) -> float: ...

    def holds(self) -> Flags | bool:
        return True

    @property
    def fixed(self) -> bool:
        return all(map(isinstance, self.parameters, repeat((int, float))))

    def at(self, rows: Ints) -> Self:
        return self if self.fixed else type(self)(*[at_rows(p, rows) for p in self.parameters])

    def recipe(self, few: bool = False) -> Recipe | None:
        return Recipe(self.sampler, self.parameters) if self.sampler else super().recipe(few)

    def grid_shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes((1,), *map(np.shape, self.parameters))

    def converted(self, number: Convert) -> Self:
        return type(self)(*map(number, self.originals or self.parameters))

    def __repr__(self) -> str:
        parameters = self.originals or self.parameters
        return self.family.code([str(p).removesuffix(".0") for p in parameters])


class ParametricFamily(LawFamily):
    """`keywords` must be given by name. Of the `alternatives`, one is given and the rest are 1."""

    name = ""

    def __init__(
        self,
        kind: type[Parametric],
        rules: dict[str, Rule],
        keywords: Sequence[str],
        alternatives: Sequence[str],
        defaults: dict[str, str],
    ) -> None:
        self.kind = kind
        self.rules = rules
        self.keywords = keywords
        self.alternatives = alternatives
        self.defaults = defaults  # as they print
        self.continuous = kind.continuous
        self.name = kind.__name__.removesuffix("Law")

    def __reduce__(self) -> tuple[object, ...]:
        return getattr, (self.kind, "family")

    def __repr__(self) -> str:
        return self.name

    def law(self, *parameters: Argument) -> Law:
        rules = self.rules
        if for_densities := only_scoring.get():
            rules = {name: rule.for_a_density() for name, rule in rules.items()}
        values = tuple(map(Rule.checked, rules.values(), parameters, repeat(self.name), rules))
        if for_densities:
            values = tuple(
                v.clip(max=1e300) if type(v) is np.ndarray and is_float(v) else v for v in values
            )
        floats = [float(value) if type(value) is Fraction else value for value in values]
        return self.of_checked(floats, values, for_densities)

    def of_checked(
        self, values: Sequence[object], originals: Sequence[object], for_densities: bool = False
    ) -> Law:
        """The law of parameters that each obey their own rule."""
        law = self.kind(*values)
        law.originals = originals
        is_constrained = law.constraint and not (for_densities and law.constrains_draws_only)
        if is_constrained and (holds := law.holds()) is not True and not np.all(holds):
            row = np.argmin(holds)
            shown = [
                np.broadcast_to(np.asarray(value), np.shape(holds)).flat[row] for value in originals
            ]
            got = ", ".join(map("{}={}".format, self.rules, shown))
            raise ParameterError(f"{self.name}: {law.constraint}, got {got}")
        if isinstance(law, ContinuousLaw):
            no_spread = law.has_no_spread()
            if no_spread is not False and np.any(no_spread):
                return WithoutSpread(law, no_spread)
        return law

    def code(self, arguments: list[str]) -> str:
        texts = dict(zip(self.rules, arguments, strict=True))
        unused = [name for name in self.alternatives if texts[name] == "1"]
        if unused:
            del texts[unused[-1]]
        if all(texts[name] == text for name, text in self.defaults.items()):
            texts = {name: text for name, text in texts.items() if name not in self.defaults}
        shown = [
            f"{name}={text}" if name in self.keywords else text for name, text in texts.items()
        ]
        return f"{self.name}({', '.join(shown)})"

    def denominator(self) -> int | None:
        return self.kind().denominator()

    def few_values(self, *parameters: object) -> Sequence[Value] | None:
        return self.kind().few_values(*parameters)

    def value_count(self) -> float:
        return 2 if self.kind.is_binary else np.inf

    def likelihood_cost(self, data: Array) -> int:
        is_summarised = self.kind.log_likelihood is not Law.log_likelihood
        return 1 if is_summarised else 8 * len(np.unique(data))

    def data(self, values: Sequence[object]) -> Array:
        return self.kind().data(values)
