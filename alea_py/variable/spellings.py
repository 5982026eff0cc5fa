"""The names that other libraries use, and what to write here instead."""

from collections.abc import Mapping, Sequence

import attrs

from alea_py.errors import UsageError
from alea_py.laws.parametric import ParametricFamily

_METHODS = {
    "std": "X.stddev()",
    "sd": "X.stddev()",
    "stdev": "X.stddev()",
    "var": "X.variance()",
    "ppf": "X.quantile(q)",
    "icdf": "X.quantile(q)",
    "percentile": "X.quantile(q)",
    "isf": "X.quantile(1 - q)",
    "rvs": "take(rng, X, n)",
    "draw": "take(rng, X, n)",
    "take": "take(rng, X, n)",
    "mode": "X.most_likely()",
    "given": "X.condition(E)",
    "filter": "X.condition(E)",
    "prob": "prob(E)",
    "clip": "np.clip(X, a, b)",
    "round": "round(X, n)",
    "expect": "X.map(f).mean()",
    "E": "X.mean()",
    "expectation": "X.mean()",
    "cov": "covariance(X, Y)",
    "corr": "correlation(X, Y)",
    "skew": "X.skewness()",
    "logpdf": "np.log(X.pdf(x))",
    "logpmf": "np.log(X.pmf(x))",
    "describe": "X.summary()",
    "hist": "X.plot(bins=n)",
    "copy": "X.clone()",
    "between": "(a <= X) & (X <= b)",
    "astype": "1 * X",
    **{name: f"np.{name}(X)" for name in ("abs", "exp", "log", "sqrt", "argmax", "argmin")},
}
# For each of our parameters, its other names.
_PARAMETERS = {
    "mu": ("mean", "loc", "m"),
    "sigma": ("sd", "std", "stddev", "stdev", "scale", "s"),
    "low": ("a", "min", "lower", "left"),
    "high": ("b", "max", "upper", "right"),
    "mode": ("c", "peak"),
    "rate": ("lam", "lambda_", "lmbda", "mu", "mean", "beta"),
    "scale": ("mean", "theta", "sigma"),
    "shape": ("a", "k", "alpha"),
    "loc": ("mu",),
    "df": ("nu", "k"),
    "n": ("trials",),
    "p": ("prob", "probs", "pvals"),
    "a": ("alpha",),
    "b": ("beta",),
    "weights": ("p", "probs", "probabilities"),
}
# Where another library's order, copied under our names, would be another law.
_EXAMPLES = {"Hypergeometric": "Hypergeometric(good=4, bad=48, draws=5) for the aces in five cards"}


class NoSuchNameError(UsageError, AttributeError):
    """A variable has no such method."""


def no_such_name(variable: object, name: str) -> AttributeError:
    if name in ("steps", "path"):
        return NoSuchNameError(f"only the result of a loop has .{name}")
    if advice := _METHODS.get(name):
        return NoSuchNameError(f"a random variable has no .{name}; write {advice}")
    # With these, Python itself suggests a name that is near.
    return AttributeError(f"a random variable has no attribute {name!r}", name=name, obj=variable)


def _brief(value: object) -> str:
    return text if len(text := repr(value)) <= 40 else "…"


def _for_choice(args: Sequence[object], kwargs: Mapping[str, object]) -> str:
    texts = list(map(_brief, args))
    for name in (*_PARAMETERS["weights"], "weights"):
        if name in kwargs and args:
            weights = _brief(kwargs[name])
            return f"for unequal chances write Categorical({texts[0]}, weights={weights})"
    listing = f"Choice([{', '.join(texts)}])"
    if len(args) == 2 and type(args[0]) is int and type(args[1]) is int:
        whole = f"Choice(range({args[0]}, {args[1] + 1}))"
        return f"write {whole} for every number from the one to the other, or {listing} for the two"
    return f"write {listing}" if len(args) > 1 and not kwargs else ""


def unnamed_call(family: ParametricFamily, args: Sequence[object]) -> UsageError:
    """Of a family, with parameters by position that it takes only by name."""
    joiner = " or " if family.alternatives else ", "
    names = joiner.join(f"{name}=" for name in family.keywords)
    as_given = family.code([*map(_brief, args), "1", "1"][: len(family.rules)])
    return UsageError(
        f"{family.name}: libraries disagree on these parameters, so give them by name: "
        f"{names}, as in {_EXAMPLES.get(family.name, as_given)}"
    )


def wrong_call(kind: type, args: Sequence[object], kwargs: Mapping[str, object]) -> UsageError:
    """Of a family, whose arguments are not those that it takes."""
    name, fields = kind.__name__, [field.name for field in attrs.fields(kind)]
    advice = _for_choice(args, kwargs) if name == "Choice" else ""
    free = [field for field in fields[len(args) :] if field not in kwargs]
    meant = {other: field for field in reversed(free) for other in _PARAMETERS.get(field, ())}
    renamed = {given: given if given in fields else meant.get(given, "") for given in kwargs}
    if "size" in kwargs:
        advice = "a variable is one draw. For many, write take(rng, X, n) or repeat(n, X)"
    elif name == "LogNormal" and "mean" in kwargs:
        advice = (
            "these are of its logarithm. For its own, write LogNormal.from_moments(mean, stddev)"
        )
    elif "sigma" in fields and kwargs.keys() & {"var", "variance"}:
        advice = "sigma is the square root of the variance"
    elif name == "Exponential" and "mean" in kwargs:
        advice = f"write Exponential(scale={_brief(kwargs['mean'])})"
    elif not advice and all(renamed.values()) and list(renamed.values()) != list(kwargs):
        texts = [*map(_brief, args), *(f"{renamed[k]}={_brief(v)}" for k, v in kwargs.items())]
        advice = f"write {name}({', '.join(texts)})"
    return UsageError(f"{name} takes {', '.join(fields)}" + f"; {advice}" * bool(advice))
