"""The table of operations. The CPU, exact engine, GPU, inversion and printing all read it."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from alea_py.arrays import Flags
from alea_py.values import decimals, layouts, logic, vectors
from alea_py.values.arithmetic import (
    Numeric,
    UfuncCall,
    bounded_power,
    bounded_product,
    negation_fits,
    power_fits,
    product_fits,
    quotient_fits,
    rounded,
    scaled,
    sum_fits,
)
from alea_py.values.calls import Function
from alea_py.values.columns import Argument, Column
from alea_py.values.operation import (
    TABLE,
    Inverse,
    Notation,
    Operation,
    Reduction,
    ScalarSource,
    Style,
)
from alea_py.values.powers import power

_infix = partial(Notation, Style.INFIX)
_prefix = partial(Notation, Style.PREFIX, precedence=7)
_function = partial(Notation, Style.FUNCTION)
_method = partial(Notation, Style.METHOD)
_flagging = partial(UfuncCall, flags_nan=True)


def _past_int64(expression: str) -> str:
    return f"abs({expression}) >= 9.2e18"


def _by_zero(a: Numeric, b: Numeric) -> Flags | bool:
    return b == 0


def _numeric(
    call: UfuncCall,
    source: ScalarSource | None = None,
    notation: Notation | None = None,
    *,
    signs: tuple[int, ...] = (),
    inverses: tuple[Inverse, ...] = (),
    whole: bool = False,
) -> Operation:
    name = call.ufunc.__name__
    return Operation(
        name,
        call.__call__,
        notation or _function(f"np.{name}"),
        call.ufunc,
        source,
        elementwise=True,
        signs=signs,
        inverses=inverses,
        on_fractions=call.on_fractions,
        whole=whole,
        on_grids=call.on_grids,
    )


# Arithmetic.
ADD = _numeric(
    _flagging(np.add, operator.add, sum_fits, on_fractions=decimals.add),
    ScalarSource("{0} + {1}", "number", overflows=_past_int64("float({0}) + float({1})")),
    _infix("+", 5),
    signs=(1, 1),
    inverses=(lambda y, b: (y - b, 1), lambda y, a: (y - a, 1)),
)
SUBTRACT = _numeric(
    _flagging(np.subtract, operator.sub, sum_fits, on_fractions=decimals.subtract),
    ScalarSource("{0} - {1}", "number", overflows=_past_int64("float({0}) - float({1})")),
    _infix("-", 5),
    signs=(1, -1),
    inverses=(lambda y, b: (b + y, 1), lambda y, a: (a - y, 1)),
)
MULTIPLY = _numeric(
    _flagging(np.multiply, bounded_product, product_fits, on_fractions=decimals.multiply),
    ScalarSource("{0} * {1}", "number", overflows=_past_int64("float({0}) * float({1})")),
    _infix("*", 6),
    inverses=(lambda y, b: (y / b, 1 / b), lambda y, a: (y / a, 1 / a)),
)
DIVIDE = _numeric(
    _flagging(np.divide, operator.truediv, quotient_fits, _by_zero, on_fractions=decimals.divide),
    ScalarSource("{0} / {1}", fails="{1} == 0"),
    _infix("/", 6),
    inverses=(lambda y, b: (y * b, b), lambda y, a: (a / y, a / y / y)),
)
FLOOR_DIVIDE = _numeric(
    _flagging(
        np.floor_divide,
        operator.floordiv,
        negation_fits,
        _by_zero,
        on_fractions=decimals.floor_divide,
    ),
    ScalarSource("{0} // {1}", "number", fails="{1} == 0"),
    _infix("//", 6),
)
REMAINDER = _numeric(
    _flagging(np.remainder, operator.mod, None, _by_zero, on_fractions=decimals.remainder),
    ScalarSource("{0} % {1}", "number", fails="{1} == 0"),
    _infix("%", 6),
)
POWER = _numeric(
    _flagging(
        np.power,
        bounded_power,
        power_fits,
        lambda a, b: (a == 0) & (b < 0),
        on_fractions=decimals.power,
        quicker=power,
    ),
    ScalarSource(
        "{0} * {0} if {1} == 2 else {0} ** {1}",
        "number",
        fails="({0} == 0) & ({1} < 0)",
        overflows=f"({{1}} < 0) | ({_past_int64('abs(float({0})) ** float({1})')})",
    ),
    _infix("**", 8),
)
SQUARE = _numeric(
    _flagging(
        np.square, lambda x: bounded_product(x, x), product_fits, on_fractions=decimals.multiply
    ),
    ScalarSource("{0} * {0}", "number", overflows="abs({0}) > 3037000499"),
)
NEGATIVE = _numeric(
    _flagging(np.negative, operator.neg, negation_fits),
    ScalarSource("-{0}", "number", overflows=_past_int64("float({0})")),
    _prefix("-"),
    signs=(-1,),
    inverses=(lambda y: (-y, 1),),
)
POSITIVE = _numeric(
    _flagging(np.positive, operator.pos),
    ScalarSource("{0}", "number"),
    _prefix("+"),
    signs=(1,),
)
ABSOLUTE = _numeric(
    _flagging(np.absolute, abs, negation_fits),
    ScalarSource("abs({0})", "number", overflows=_past_int64("float({0})")),
    _function("abs"),
)
MAXIMUM = _numeric(
    _flagging(np.maximum, max, keeps_booleans=True),
    ScalarSource("{0} if {0} > {1} else {1}", "operand"),
)
MINIMUM = _numeric(
    _flagging(np.minimum, min, keeps_booleans=True),
    ScalarSource("{0} if {0} < {1} else {1}", "operand"),
)
EXP = _numeric(
    _flagging(np.exp),
    ScalarSource("math.exp({0})"),
    inverses=(lambda y: (np.log(y), 1 / y),),
)
LOG = _numeric(
    _flagging(np.log),
    ScalarSource("math.log({0})"),
    inverses=(lambda y: (np.exp(y), np.exp(y)),),
)
ROUND = Operation(
    "round",
    rounded,
    _function("round"),
    scalar_source=ScalarSource("rounding.rint({0})", "i", fails=_past_int64("{0}")),
    elementwise=True,
)
SCALE = Operation(
    "scale",
    scaled,
    _function("scale"),
    scalar_source=ScalarSource("rounding.rint({0} * {1})"),
    elementwise=True,
)

# Other ufuncs of which something is known.
_numeric(
    UfuncCall(np.left_shift, lambda x, n: x * bounded_power(2, n), lambda a, b: False), whole=True
)
_numeric(UfuncCall(np.right_shift, operator.rshift, lambda a, n: bool(np.min(n) >= 0)), whole=True)
_numeric(UfuncCall(np.lcm, math.lcm, product_fits), whole=True)
_numeric(UfuncCall(np.gcd, math.gcd, negation_fits), whole=True)
_numeric(UfuncCall(np.fmod, divides_by_zero=_by_zero))
_numeric(UfuncCall(np.sign), ScalarSource("({0} > 0) * 1 - ({0} < 0) * 1", "number"), whole=True)
_numeric(UfuncCall(np.exp2), ScalarSource("2.0 ** {0}"))
_numeric(UfuncCall(np.cbrt), ScalarSource("math.copysign(abs({0}) ** (1 / 3), {0})"))
_numeric(
    UfuncCall(np.logaddexp), ScalarSource("max({0}, {1}) + math.log1p(math.exp(-abs({0} - {1})))")
)
_ufunc: np.ufunc
for _ufunc in (np.sqrt, np.log1p, np.expm1):
    _numeric(_flagging(_ufunc), ScalarSource(f"math.{_ufunc.__name__}({{0}})"))
for _ufunc in (np.floor, np.ceil, np.trunc):
    _source = ScalarSource(f"rounding.{_ufunc.__name__}({{0}})", "number", on_integers="{0}")
    _numeric(_flagging(_ufunc), _source, whole=True)
_numeric(_flagging(np.rint), ScalarSource("rounding.rint({0})"), whole=True)
for _name in ("log2", "log10", "fabs", "sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _numeric(UfuncCall(getattr(np, _name)), ScalarSource(f"math.{_name}({{0}})"))
for _name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _numeric(UfuncCall(getattr(np, f"arc{_name}")), ScalarSource(f"math.a{_name}({{0}})"))
for _ufunc, _name in ((np.arctan2, "atan2"), (np.hypot, "hypot"), (np.copysign, "copysign")):
    _numeric(UfuncCall(_ufunc), ScalarSource(f"math.{_name}({{0}}, {{1}})"))

# scipy.special's go by name, as importing it would double the time to start.
SPECIAL_SOURCES = {
    "erf": ScalarSource("math.erf({0})"),
    "erfc": ScalarSource("math.erfc({0})"),
    "gamma": ScalarSource("math.gamma({0})"),
    "gammaln": ScalarSource("math.lgamma({0})"),
    "expit": ScalarSource("1.0 / (1.0 + math.exp(-{0}))"),
    "logit": ScalarSource("math.log({0} / (1.0 - {0}))"),
    "ndtr": ScalarSource("0.5 * math.erfc(-{0} * 0.7071067811865476)"),
    "ndtri": ScalarSource("cuda.libdevice.normcdfinv({0})"),
}


def _comparison(ufunc: np.ufunc, symbol: str, compare: Function) -> Operation:
    call = _flagging(ufunc, compare, compares=True, keeps_booleans=True)
    return Operation(
        ufunc.__name__,
        call.__call__,
        _infix(symbol, 1),
        ufunc,
        ScalarSource(f"{{0}} {symbol} {{1}}", "b"),
        elementwise=True,
        boolean=True,
        holds_when=(bool(compare(0, 1)), bool(compare(0, 0)), bool(compare(1, 0))),
        on_grids=call.on_grids,
    )


LESS = _comparison(np.less, "<", operator.lt)
LESS_EQUAL = _comparison(np.less_equal, "<=", operator.le)
GREATER = _comparison(np.greater, ">", operator.gt)
GREATER_EQUAL = _comparison(np.greater_equal, ">=", operator.ge)
EQUAL = _comparison(np.equal, "==", operator.eq)
NOT_EQUAL = _comparison(np.not_equal, "!=", operator.ne)


def _connective(
    ufunc: np.ufunc, notation: Notation, rule: Callable[..., bool], source: str
) -> Operation:
    return Operation(
        ufunc.__name__,
        partial(logic.connect, ufunc, notation.text),
        notation,
        ufunc,
        ScalarSource(source, "b"),
        elementwise=True,
        guards=ufunc in (np.logical_and, np.logical_or),
        boolean=True,
        connective=rule,
    )


AND = _connective(np.logical_and, _infix("&", 4), operator.and_, "{0} and {1}")
OR = _connective(np.logical_or, _infix("|", 2), operator.or_, "{0} or {1}")
XOR = _connective(np.logical_xor, _infix("^", 3), operator.xor, "{0} != {1}")
NOT = _connective(np.logical_not, _prefix("~"), operator.not_, "not {0}")
WHERE = Operation("where", logic.where, _function("where"), elementwise=True, guards=True)
WITHOUT_FAULTS = Operation(
    "without faults", logic.without_faults, Notation(Style.UNSEEN), elementwise=True, guards=True
)
ISIN = Operation("isin", logic.isin, _method("isin"), elementwise=True, boolean=True)
# A variable of 0s and 1s as an event.
EVENT = Operation(
    "event",
    partial(logic.truth, purpose="prob"),
    Notation(Style.UNSEEN),
    elementwise=True,
    boolean=True,
)


def _reduction(name: str, step: Operation, empty: object) -> Operation:
    reduction = Reduction(step, empty)
    run = partial(vectors.reduce, reduction, name)
    return Operation(name, run, _method(name), boolean=step.boolean, reduction=reduction)


# Vectors and joints.
SUM = _reduction("sum", ADD, 0)
PROD = _reduction("prod", MULTIPLY, 1)
MIN = _reduction("min", MINIMUM, None)
MAX = _reduction("max", MAXIMUM, None)
ANY = _reduction("any", OR, False)
ALL = _reduction("all", AND, True)
SORT = Operation("sort", vectors.sort, _method("sort"))
CUMSUM = Operation("cumsum", partial(vectors.scan, ADD, "cumsum"), _method("cumsum"), scan=ADD)
CUMPROD = Operation(
    "cumprod", partial(vectors.scan, MULTIPLY, "cumprod"), _method("cumprod"), scan=MULTIPLY
)
ARGMIN = Operation("argmin", partial(vectors.locate, "argmin"), _function("np.argmin"), whole=True)
ARGMAX = Operation("argmax", partial(vectors.locate, "argmax"), _function("np.argmax"), whole=True)
LENGTH = Operation("length", vectors.lengths, _function("len"), whole=True)
CONCATENATE = Operation("concatenate", vectors.end_to_end, _function("np.concatenate"))
# The same index of each element, as in v[:, 0].
INDEX_EACH = Operation("index each", vectors.index_each, _method("__getitem__"))
JOINT = Operation("joint", vectors.record, _function("joint"))
STACK = Operation("stack", vectors.stack, _function("np.stack"))
INDEX = Operation("index", vectors.index, _method("__getitem__"))
AT_PLACES = Operation("at places", vectors.at_places, _method("__getitem__"))
TRANSFORM = Operation("transform", vectors.transform, _infix("@", 6))
AS_VECTOR = Operation("vector", vectors.as_vector, Notation(Style.UNSEEN))
ONE_VALUE = Operation("one value", vectors.one_value, Notation(Style.UNSEEN))
NO_VECTOR = Operation("no vector", vectors.no_vector, Notation(Style.UNSEEN))
# Its other operands are drawn only so that their errors show.
FIRST = Operation("first", lambda value, *others: value, Notation(Style.UNSEEN))


class ColumnFunction(Protocol):
    """The detail of an operation that brings its own code."""

    def __call__(self, *arguments: Argument) -> Column: ...


def _call_detail(*arguments: Argument, detail: ColumnFunction) -> Column:
    return detail(*arguments)


def _call_ufunc(*arguments: Argument, detail: np.ufunc) -> Column:
    return UfuncCall(detail)(*arguments)


OTHER_UFUNC = Operation("ufunc", _call_ufunc, _function("np"), elementwise=True)
INTERP = Operation("interp", vectors.interpolated, _function("np.interp"), elementwise=True)
LOOKUP = Operation("lookup", _call_detail, _method("__getitem__"), elementwise=True)
LOOKUP_ROW = Operation("lookup of a row", _call_detail, _method("__getitem__"))
UNPACK = Operation("unpack", layouts.unpacked, Notation(Style.UNSEEN))
OF_LAW = Operation("function of a law", _call_detail, _method("cdf"), elementwise=True)
MEAN_GIVEN = Operation("conditional mean", _call_detail, _function("mean_given"), elementwise=True)
AT_SCORE = Operation("at a score", _call_detail, _function("correlate"), elementwise=True)
REPLAY = Operation("replay", _call_detail, _function("replay"))
CHECKED = Operation("checked", _call_detail, Notation(Style.UNSEEN), elementwise=True)
MAP = Operation("map", _call_detail, _method("map"))
LIKELIHOOD = Operation("likelihood", _call_detail, _function("log weight"), takes_parameters=True)
QUANTILE = Operation("quantile", _call_detail, _function("quantile"), takes_parameters=True)

_BY_UFUNC = {operation.ufunc: operation for operation in TABLE.values() if operation.ufunc}
_BY_UFUNC |= {np.bitwise_and: AND, np.bitwise_or: OR, np.bitwise_xor: XOR, np.invert: NOT}


def for_ufunc(ufunc: np.ufunc) -> tuple[Operation, np.ufunc | None]:
    """The operation that calls a ufunc, and its detail."""
    return (_BY_UFUNC[ufunc], None) if ufunc in _BY_UFUNC else (OTHER_UFUNC, ufunc)
