"""What the laws of whole vectors share. They work on grids, with a row for each element."""

from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from typing import ClassVar, TypeAlias, TypeVar

import numpy as np

from alea_py.arrays import Array, Floats, Numbers
from alea_py.errors import ParameterError, UsageError
from alea_py.laws.law import Derived, Law, LawFamily
from alea_py.laws.rules import Rule
from alea_py.values.columns import Argument, ConstantVector, Vector, is_column, settled

T = TypeVar("T")
Labels: TypeAlias = tuple[Hashable, ...] | None
SUM_TOLERANCE = 1e-6  # of shares that add up to 1, which float32 meets


def as_grid(parameter: Argument) -> Argument:
    """A parameter in a shape that broadcasts to (elements, draws)."""
    if isinstance(parameter, ConstantVector):
        return parameter.values[:, None]
    if isinstance(parameter, Vector):
        return np.asarray(settled(parameter.flat)).reshape(parameter.length, parameter.rows)
    return parameter


def as_vector(grid: Array) -> Vector:
    return Vector(grid.ravel(), len(grid), grid.shape[1])


def sums_of_others(grid: Floats) -> Floats:
    """For each element, without a subtraction that would lose the small ones."""
    none = np.zeros_like(grid[:1])
    before = np.concatenate([none, grid[:-1].cumsum(0)])
    after = np.concatenate([grid[:0:-1].cumsum(0)[::-1], none])
    return np.asarray(before + after)


def where_in(place: int, labels: Labels) -> str:
    return f"at position {place}" + (f" (label {labels[place]!r:.40})" if labels else "")


def by_element(
    check: Callable[[slice], T], length: int, labels: Labels | Callable[[], Labels]
) -> T:
    """`check` of all the elements. If that fails, the error names the first that is at fault."""
    try:
        return check(slice(None))
    except (ParameterError, UsageError) as error:
        failure = error
    low, high = 0, length
    while low < high:
        middle = (low + high + 1) // 2
        try:
            check(slice(low, middle))
        except (ParameterError, UsageError) as error:
            if middle == low + 1:
                names = labels() if callable(labels) else labels
                raise type(error)(f"{error} {where_in(low, names)}") from None
            high = middle
        else:
            low = middle
    raise failure


class VectorFamily(LawFamily):
    """Its draws are vectors of `length` elements, or of a random number if that is None."""

    length: int | None
    labels: Labels = None

    def element_data(self, values: Array) -> Array:
        """Observed elements as the law wants them."""
        raise NotImplementedError

    def data(self, values: Sequence[object]) -> Array:
        """A grid, with a column for each observed vector."""
        columns = []
        for value in values:
            assert isinstance(value, ConstantVector)
            columns.append(self._checked(value.values))
        return np.stack(columns, axis=1)

    def _checked(self, values: Array) -> Array:
        return by_element(lambda part: self.element_data(values[part]), len(values), self.labels)

    def likelihood_cost(self, data: Array) -> int:
        return 8 * data.size


class SharesFamily(VectorFamily):
    """Its last parameter has an element for each of its own, and any other is one number."""

    rules: ClassVar[dict[str, Rule]]
    length: int

    def __init__(self, length: int, labels: Labels) -> None:
        self.length = length
        self.labels = labels

    def __repr__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        return type(self).__name__.removesuffix("Family")

    def code(self, arguments: list[str]) -> str:
        return f"{self.name}({', '.join(arguments)})"

    def checked_shares(self, parameter: Argument) -> Floats:
        *_, (name, rule) = self.rules.items()
        grid = np.asarray(as_grid(parameter))
        return by_element(
            lambda part: rule.column(grid[part], self.name, name), self.length, self.labels
        )


class VectorLaw(Derived, Law):
    def __init__(self, family: VectorFamily, parameters: Sequence[Argument]) -> None:
        super().__init__(family)
        self.family = family
        self.parameters = parameters

    def __repr__(self) -> str:
        return self.family.code([repr(p).removesuffix(".0") for p in self.parameters])

    @property
    def fixed(self) -> bool:
        return not any(map(is_column, self.parameters))

    def likelihood_cost(self, data: Array) -> int:
        return self.family.likelihood_cost(data)

    def marginal(self, place: int) -> Law:
        """The law of one element, where the parameters are fixed."""
        raise NotImplementedError

    def marginals(self) -> Law:
        """Those of all the elements, as one law whose parameters are grids."""
        raise NotImplementedError

    def covariance(self, a: Floats, b: Floats) -> float:
        """Of the sums of the elements with these two sets of weights. A batch needs none."""
        raise NotImplementedError

    def log_joint(self, x: Array) -> Floats:
        """The log density or mass of each column of a grid."""
        raise NotImplementedError

    def fraction_at(self, x: Array) -> Fraction:
        """The chance of one vector, where the parameters are fixed."""
        self.unknown("chance in fractions")

    def log_likelihood(self, data: Array) -> Numbers:
        return sum(self.log_joint(column[:, None]) for column in data.T)


def covariance_of_shares(shares: Floats, a: Floats, b: Floats) -> float:
    """Of a[K] and b[K], where K takes each place with its share."""
    return float(shares @ ((a - shares @ a) * (b - shares @ b)))
