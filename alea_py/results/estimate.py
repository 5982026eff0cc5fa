"""Numbers that say how good they are."""

import math
import operator
import sys
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import repeat
from numbers import Number, Real
from operator import itemgetter
from typing import Any, NamedTuple, NoReturn, Self, TypeAlias, TypeVar, cast

import numpy as np

from alea_py.arrays import Array, Floats, Numbers
from alea_py.errors import ParameterError, UsageError
from alea_py.results.text import is_calling, printable

Arithmetic: TypeAlias = Callable[[Any, Any], Any]
_Number = TypeVar("_Number", float, Floats)

OF_A_VECTOR = (
    "V.mean() is each element's expectation; for their average, a variable, write np.mean(V)"
)
_RANKS = {"rational": 0, "exact": 1, "quadrature": 2}  # sampled answers come after these
_REALS = (float, int, Real, np.bool_)  # the first two are far quicker to test for
_ARRAY_LIKE = (np.ndarray, np.generic, list, tuple, range, Number)
_CSV_WRITERS = ("writerow", "writerows", "write_csv_rows")  # the last is that of pandas


class Quality(NamedTuple):
    """How an answer was found."""

    method: str = "exact"  # or "rational", "quadrature", "mc", "qmc", "adaptive"
    samples: int = 0
    effective: float = math.inf  # the number of equally weighted draws that are worth as much
    scrambles: int = 0  # under "qmc", the independent repeats behind the standard error
    probability: bool = False
    caveat: str = ""  # why the standard error is infinite


def _bounds(
    value: Floats, stderr: Numbers, quality: Quality, level: float
) -> tuple[Floats, Floats]:
    import scipy.special

    if not 0 < level < 1:
        raise ParameterError(f"interval: level must be between 0 and 1, got {level!r}")
    if not quality.samples:
        return value - stderr, value + stderr
    freedom = quality.scrambles - 1 if quality.scrambles else max(1.0, quality.effective - 1)
    reach = scipy.special.stdtrit(min(freedom, 1e12), (1 + level) / 2) * stderr
    if not quality.probability:
        return value - reach, value + reach
    with np.errstate(all="ignore"):
        # Wilson's interval, which stays true when hits are few; with none, a one-sided bound.
        pull = np.where(value * (1 - value) > 0, reach**2 / (value * (1 - value)), 0)
        middle, half = (value + pull / 2) / (1 + pull), np.hypot(reach, pull / 2) / (1 + pull)
    unseen = -math.expm1(math.log1p(-level) / quality.effective)
    low = np.where(value == 1, 1 - unseen, np.where(value == 0, 0, middle - half))
    return low, np.where(value == 0, unseen, np.where(value == 1, 1, middle + half))


def _error_of(answer: object, value: Numbers) -> Numbers:
    """A chance with no hit has a one-sided bound, which a standard error has to reach too."""
    if not isinstance(answer, _Assessed) or answer.stderr is None:
        return 0.0
    if not answer._quality.probability:
        return answer.stderr
    return answer.stderr * (1 + 0.5 * ((value == 0) | (value == 1)))


def _fraction_of(value: object) -> Fraction | None:
    if isinstance(value, int | Fraction):
        return Fraction(value)
    return value.fraction if isinstance(value, Estimate) else None


def _roughness(quality: Quality) -> tuple[int, float]:
    return _RANKS.get(quality.method, len(_RANKS)), -(quality.scrambles or quality.effective)


def _rougher(a: object, b: object) -> Quality:
    first, *others = [own._quality for own in (a, b) if isinstance(own, _Assessed)]
    worst, caveat = first, first.caveat
    if others and others[0] is not first:
        worst = max(first, others[0], key=_roughness)
        caveat = caveat or others[0].caveat
    if worst.probability or worst.caveat != caveat:
        return worst._replace(probability=False, caveat=caveat)
    return worst


def _slopes(operation: Arithmetic, x: _Number, y: _Number) -> tuple[Numbers, Numbers]:
    """The errors add in size, which bounds that of the result whatever draws the two share."""
    if operation is operator.mul:
        return abs(y), abs(x)
    if operation is operator.truediv:
        return abs(1 / y), abs(x / y / y)
    return 1.0, 1.0


def _can_carry_errors(operand: object, array: Array) -> bool:
    """A mask, a unit or an imaginary part would be lost, and so would errors that are not known."""
    if isinstance(operand, Estimates):
        return operand.stderr is not None
    if isinstance(operand, list | tuple) and Estimate in map(type, operand):
        return all(own.exact for own in operand if type(own) is Estimate)
    return type(array) is np.ndarray and array.dtype.kind in "biufO"


def _of_arrays(operation: Arithmetic, a: object, b: object) -> Any:
    if not isinstance(a, _ARRAY_LIKE) or not isinstance(b, _ARRAY_LIKE):
        return NotImplemented
    x, y = (np.array(own, copy=None, subok=not isinstance(own, Estimates)) for own in (a, b))
    if not _can_carry_errors(a, x) or not _can_carry_errors(b, y):
        return operation(x, y)
    x, y = x.astype(float, copy=False), y.astype(float, copy=False)
    value = operation(x, y)
    with np.errstate(all="ignore"):
        pairs = zip(_slopes(operation, x, y), (_error_of(a, x), _error_of(b, y)), strict=True)
        terms = [np.where((slope == 0) | (error == 0), 0, slope * error) for slope, error in pairs]
    quality = _rougher(a, b)
    if quality.method == "rational":
        quality = quality._replace(method="exact")
    return Estimates(value, terms[0] + terms[1], quality)


def _worked_out(operation: Arithmetic, a: object, b: object) -> Any:
    if isinstance(a, _FOR_NUMPY) or isinstance(b, _FOR_NUMPY):
        return _of_arrays(operation, a, b)
    if not isinstance(a, _REALS) or not isinstance(b, _REALS):
        return NotImplemented
    x, y = float(a), float(b)
    value = operation(x, y)
    x_slope, y_slope = _slopes(operation, x, y)
    x_error, y_error = _error_of(a, x), _error_of(b, y)
    stderr = x_slope * x_error if x_slope and x_error else 0.0
    stderr += y_slope * y_error if y_slope and y_error else 0.0
    quality, fraction = _rougher(a, b), None
    if quality.method == "rational":
        fractions = _fraction_of(a), _fraction_of(b)
        if None in fractions:
            quality = quality._replace(method="exact")
        else:
            fraction = operation(*fractions)
            value = float(fraction)
    is_from_one = operation is operator.sub and x == 1 and not isinstance(a, Estimate)
    if is_from_one and isinstance(b, Estimate):
        quality, stderr = b._quality, b.stderr  # one less a chance is a chance
    return Estimate(value, float(stderr), quality, fraction)


def _forward(operation: Arithmetic) -> Any:
    return lambda self, other: _worked_out(operation, self, other)


def _backward(operation: Arithmetic) -> Any:
    return lambda self, other: _worked_out(operation, other, self)


def _comparison(test: Callable[[float, Any], bool]) -> Callable[[Any, float], bool]:
    return lambda self, other: self._compared(test, other)


class _Assessed:
    __slots__ = ()
    _quality: Quality
    stderr: Numbers | None

    __add__, __radd__ = _forward(operator.add), _backward(operator.add)
    __sub__, __rsub__ = _forward(operator.sub), _backward(operator.sub)
    __mul__, __rmul__ = _forward(operator.mul), _backward(operator.mul)
    __truediv__, __rtruediv__ = _forward(operator.truediv), _backward(operator.truediv)

    def __neg__(self) -> Any:
        return self * -1

    @property
    def method(self) -> str:
        """ "exact", "rational", "quadrature", "mc", "qmc" or "adaptive"."""
        return self._quality.method

    @property
    def exact(self) -> bool:
        return self.method in ("exact", "rational")

    @property
    def samples(self) -> int:
        """The number of draws behind the answer; 0 if it is exact or integrated."""
        return self._quality.samples


class Estimate(_Assessed, float):
    """A float with `.exact`, `.stderr`, `.samples`, `.method`, `.fraction` and `.interval()`.

    It keeps its error under + - * /, and other arithmetic gives plain floats.
    """

    __slots__ = ("_quality", "fraction", "stderr")
    __array_priority__ = -1.0  # so NumPy's scalars, but not its arrays, use our operators
    stderr: float
    fraction: Fraction | None

    def __new__(
        cls,
        value: float,
        stderr: float = 0.0,
        quality: Quality | None = None,
        fraction: Fraction | None = None,
    ) -> Self:
        if quality is None:  # as when `statistics.mean` converts its result to our type
            return cast(Self, float(value))
        self = float.__new__(cls, value)
        self.stderr = float(stderr)
        self._quality = quality
        self.fraction = fraction
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return Estimate, (float(self), self.stderr, self._quality, self.fraction)

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """A confidence interval for the true answer."""
        low, high = _bounds(np.asarray(self), self.stderr, self._quality, level)
        return float(low), float(high)

    def _compared(self, test: Callable[[float, Any], bool], other: object) -> bool:
        """With no hit, the draws give only a bound, and say nothing of numbers within it."""
        is_a_bound = self._quality.probability and self.samples and float(self) in (0, 1)
        if is_a_bound and isinstance(other, Real) and not isinstance(other, Estimate):
            low, high = self.interval()
            if low < float(other) < high:
                raise UsageError(
                    f"the draws cannot tell on which side of {other} this chance lies: {self}. "
                    "Leave out `samples` and `method`, or give more samples"
                )
        return test(self, other)

    __lt__, __le__ = _comparison(float.__lt__), _comparison(float.__le__)
    __gt__, __ge__ = _comparison(float.__gt__), _comparison(float.__ge__)

    def __str__(self) -> str:
        # `csv` takes the `str` of a number, as `print` does, and only the caller tells them apart.
        return repr(float(self) if is_calling(sys._getframe(1), *_CSV_WRITERS) else self)

    def __repr__(self) -> str:
        return printable(self._text())

    def _text(self) -> str:
        value, stderr = float(self), self.stderr
        if self.exact or not stderr:
            return repr(float(f"{value:.15g}"))  # the last digit or two are rounding
        if not self.samples:  # the digits that its bound leaves in no doubt
            return repr(float(f"{round(value, -math.ceil(math.log10(2 * stderr))) + 0.0:.15g}"))
        if not math.isfinite(stderr):
            return f"{value:.4g} ± inf ({self._quality.caveat})"
        if self._quality.probability and value in (0, 1):
            bound = (
                f"> 1 - {1 - self.interval()[0]:.2g}" if value else f"< {self.interval()[1]:.2g}"
            )
            return f"{bound} (95% bound: no {'miss' if value else 'hit'} in {self.samples:,} draws)"
        # One digit of the error, or two where the first is a 1.
        place = math.floor(math.log10(stderr / 2))
        size = math.floor(math.log10(max(abs(value), stderr)))
        if -5 < size < 12 and place < 6:
            return f"{value:.{max(0, -place)}f} ± {stderr:.{max(0, -place)}f}"
        return f"{value:.{max(0, size - place)}e} ± {stderr:.1e}"


class Estimates(_Assessed, np.ndarray):
    """An array of answers. An element is an Estimate, and + - * / keep the errors."""

    stderr: Floats | None
    fraction: Array | None

    def __new__(
        cls, values: Array, stderr: Numbers, quality: Quality, fraction: Array | None = None
    ) -> Self:
        self = np.asarray(values, float).view(cls)
        if quality.samples or quality.method == "quadrature":
            self.stderr = np.broadcast_to(stderr, self.shape)
        else:  # the same, for a tenth of the time
            self.stderr = np.ndarray(self.shape, float, bytes(8), 0, (0,) * self.ndim)
        self._quality = quality
        self.fraction = fraction
        self.flags.writeable = False
        return self

    def plot(self, *args: object, **keywords: object) -> NoReturn:
        raise UsageError(f"these are answers, and only a variable has a plot. {OF_A_VECTOR}")

    def __array_finalize__(self, _: object) -> None:
        self.stderr = None  # NumPy rearranged the values, so the errors no longer line up

    def _rearranged(self, rearrange: Callable[[Array], Any]) -> Any:
        value = rearrange(np.asarray(self))
        if self.stderr is None:
            return value
        fraction = None if self.fraction is None else rearrange(self.fraction)
        kind = Estimates if np.ndim(value) else Estimate
        return kind(value, rearrange(self.stderr), self._quality, fraction)

    def __deepcopy__(self, memo: object = None) -> Any:
        return self._rearranged(np.array)

    __copy__ = __deepcopy__

    def copy(self, order: Any = "C") -> Any:
        """A plain array, as it may be written to."""
        return np.array(self, order=order)

    def transpose(self, *axes: Any) -> Any:
        return self._rearranged(lambda array: array.transpose(*axes))

    def reshape(self, *shape: Any, **options: Any) -> Any:
        return self._rearranged(lambda array: array.reshape(*shape, **options))

    @property
    def T(self) -> Any:
        return self.transpose()

    def __array_wrap__(
        self, array: Array, context: object = None, return_scalar: bool = False
    ) -> Any:
        return np.asarray(array)[()]

    def __getitem__(self, key: Any) -> Any:
        return self._rearranged(itemgetter(key))

    def __iter__(self) -> "Iterator[Any]":
        if self.ndim != 1 or self.stderr is None:
            return (self[i] for i in range(len(self)))
        fractions = repeat(None) if self.fraction is None else self.fraction
        return map(Estimate, self.tolist(), self.stderr.tolist(), repeat(self._quality), fractions)

    def __reduce__(self) -> str | tuple[object, ...]:
        if self.stderr is None:
            return np.asarray(self).__reduce__()
        return Estimates, (np.asarray(self), self.stderr, self._quality, self.fraction)

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        if self.stderr is None:
            raise UsageError(
                "NumPy has rearranged these answers; ask the original for its interval"
            )
        return _bounds(np.asarray(self), self.stderr, self._quality, level)

    def __repr__(self) -> str:
        if self.stderr is None or not self.samples:
            return np.array2string(np.asarray(self), separator=", ")
        places = np.arange(self.size).reshape(self.shape)
        show: Any = {"int": lambda i: repr(self[np.unravel_index(i, self.shape)])}
        return np.array2string(places, separator=", ", formatter=show)

    __str__ = __repr__


_FOR_NUMPY = (Estimates, np.complexfloating, np.timedelta64)
