"""Numbers that say how good they are."""

import math
import operator
import sys
from collections.abc import Callable, Iterator
from fractions import Fraction
from numbers import Real
from operator import itemgetter
from typing import Any, NamedTuple, NoReturn, Self, cast

import numpy as np

from alea_py.arrays import Array, Floats, Numbers
from alea_py.errors import ParameterError, UsageError
from alea_py.results.text import is_calling, printable

OF_A_VECTOR = (
    "V.mean() is each element's expectation; for their average, a variable, write np.mean(V)"
)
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


def _error_of(answer: object) -> Numbers:
    """A chance with no hit has a one-sided bound, which a standard error has to reach too."""
    if not isinstance(answer, Estimate | Estimates) or answer.stderr is None:
        return 0.0
    is_a_bound = answer._quality.probability and np.isin(np.asarray(answer), (0, 1))
    return np.where(is_a_bound, 1.5, 1) * answer.stderr


def _fraction_of(value: object) -> Fraction | None:
    if isinstance(value, int | Fraction):
        return Fraction(value)
    return value.fraction if isinstance(value, Estimate) else None


def _rougher(a: object, b: object) -> Quality:
    qualities = [own._quality for own in (a, b) if isinstance(own, _Assessed)]
    rank = {"rational": 0, "exact": 1, "quadrature": 2}
    worst = max(qualities, key=lambda q: (rank.get(q.method, 3), -(q.scrambles or q.effective)))
    caveat = next((quality.caveat for quality in qualities if quality.caveat), "")
    return worst._replace(probability=False, caveat=caveat)


def _worked_out(operation: Callable[[Any, Any], Any], a: object, b: object) -> Any:
    """The errors add in size, which bounds that of the result whatever draws the two share."""
    has_arrays = isinstance(a, Estimates) or isinstance(b, Estimates)
    kinds = (Real, np.ndarray, list) if has_arrays else (Real,)
    if not isinstance(a, kinds) or not isinstance(b, kinds):
        return NotImplemented
    x, y = (np.asarray(own, float) if has_arrays else float(own) for own in (a, b))  # type: ignore[arg-type]
    value = operation(x, y)
    if any(isinstance(own, Estimates) and own.stderr is None for own in (a, b)):
        return value
    with np.errstate(all="ignore"):
        slopes = {operator.mul: (y, x), operator.truediv: (np.divide(1, y), np.divide(value, y))}
        pairs = zip(slopes.get(operation, (1, 1)), map(_error_of, (a, b)), strict=True)
        stderr = sum(
            np.where((slope == 0) | (error == 0), 0, np.abs(slope) * error)
            for slope, error in pairs
        )
    quality = _rougher(a, b)
    fractions = [] if has_arrays else [own for own in map(_fraction_of, (a, b)) if own is not None]
    fraction = operation(*fractions) if len(fractions) == 2 else None
    if quality.method == "rational" and fraction is None:
        quality = quality._replace(method="exact")
    is_from_one = operation is operator.sub and not isinstance(a, _Assessed) and np.all(x == 1)
    if is_from_one and isinstance(b, Estimate):
        quality, stderr = b._quality, b.stderr  # one less a chance is a chance
    if has_arrays:
        return Estimates(value, stderr, quality)
    return Estimate(
        value if fraction is None else float(fraction), float(stderr), quality, fraction
    )


def _forward(operation: Callable[[Any, Any], Any]) -> Any:
    return lambda self, other: _worked_out(operation, self, other)


def _backward(operation: Callable[[Any, Any], Any]) -> Any:
    return lambda self, other: _worked_out(operation, other, self)


def _comparison(test: Callable[[float, Any], bool]) -> Callable[[Any, float], bool]:
    return lambda self, other: self._compared(test, other)


class _Assessed:
    _quality: Quality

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
        self = super().__new__(cls, value)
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
        return (self[i] for i in range(len(self)))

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
