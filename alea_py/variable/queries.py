"""The questions that a variable answers."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Unpack

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.callbacks.function import OneQuery
from alea_py.core.random import Seed, whole_number
from alea_py.errors import NotExactError, ParameterError, UsageError
from alea_py.graph import build
from alea_py.graph.evidence import items
from alea_py.graph.forms import SCALAR, Atom, VectorForm, labels_of, length
from alea_py.graph.labels import in_order, labels
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, is_op
from alea_py.graph.scopes import DEFAULT_LOOP_LIMIT, Part, loop_part
from alea_py.laws.law import Law
from alea_py.laws.numbers import as_fraction
from alea_py.laws.rules import LEVEL
from alea_py.methods.choice import Keywords, answer, best_answers, checked_options
from alea_py.methods.density import SharpEvidenceError
from alea_py.methods.evidence import density_by_evidence
from alea_py.passes.decimals import grid_of_root
from alea_py.questions import law, moments
from alea_py.questions.each import OfEach
from alea_py.questions.question import Ask, Question
from alea_py.questions.shortfall import Shortfall
from alea_py.results.estimate import Estimate
from alea_py.results.tables import Summary, Table
from alea_py.values.calls import without_nan
from alea_py.values.columns import Faulty, Value, check_numbers, from_values, is_numeric
from alea_py.values.decimals import each_meant_by
from alea_py.values.operations import MINIMUM, STACK
from alea_py.variable import locating
from alea_py.variable.answers import Shape, as_estimates, as_numbers, as_table, in_form
from alea_py.variable.handle import Handle, check_unmasked, is_sequence, listed
from alea_py.variable.probing import with_parts
from alea_py.variable.showing import exact_law

_SUMMARY_LEVELS = (0.025, 0.25, 0.5, 0.75, 0.975)


def _is_one_array(node: Node) -> bool:
    form = node.form
    is_long = isinstance(form, VectorForm) and form.element == SCALAR and (form.length or 0) > 1
    return is_long and not is_op(node, STACK)


def leaves(node: Node, keeps_arrays: bool = False) -> list[Node]:
    """The components of a joint or vector: scalars, or whole vectors of them."""
    if isinstance(node.form, Atom) or (keeps_arrays and _is_one_array(node)):
        return [node]
    if isinstance(node.form, VectorForm) and not node.form.length:
        raise UsageError(
            "this needs a vector of fixed length; take .sum(), .max() or an element first, "
            "or some, as in np.stack([v[0], v[1]])"
        )
    return [leaf for part in build.parts(node) for leaf in leaves(part, keeps_arrays)]


def names_of_pair(node: Node) -> Sequence[object] | None:
    """None unless it is a joint or vector of two single values."""
    if length(node.form) != 2 or len(leaves(node)) != 2:
        return None
    return labels_of(node.form) or ("first", "second")


def _asks(model: Model, question: Question[Any]) -> list[Ask]:
    sizes = enumerate(length(root.form) for root in model.roots)
    return [Ask(OfEach(question, size) if size else question, (place,)) for place, size in sizes]


def component_labels(node: Node) -> list[object]:
    if isinstance(node.form, Atom):
        return [""]
    if _is_one_array(node):
        return list(labels_of(node.form) or range(length(node.form) or 0))
    parts = build.parts(node)
    names: Sequence[object] = labels_of(node.form) or range(len(parts))
    return [
        name if inner == "" else f"{name}[{inner}]"
        for name, part in zip(names, parts, strict=True)
        for inner in component_labels(part)
    ]


def _flat(x: Value, name: str) -> tuple[Array, Shape]:
    check_unmasked(x, name)
    if hasattr(x, "dtype") and (array := np.asarray(x)).dtype.kind in "if":
        dtype = np.int64 if array.dtype.kind == "i" else np.float64
        return array.ravel().astype(dtype, copy=False), array.shape
    if not is_sequence(x) and (type(x) is not tuple or name == "pmf"):
        return from_values([x]), ()
    values = listed(x, name, "x")
    if values and all(map(is_sequence, values)) and name != "pmf":
        return _flat(np.array(values), name)
    return from_values(values), (len(values),)


def _points(x: object, name: str) -> tuple[Array, Shape]:
    """An argument as a flat array, and the shape of the answer."""
    if type(x) is float and x == x:
        return np.array([x]), ()
    if isinstance(x, Handle):
        raise UsageError(
            f"{name} takes plain values; for a variable write prob(X <= Y) or prob(X == Y)"
        )
    points, shape = _flat(x, name)
    if name != "pmf":
        try:
            check_numbers(points, name)
        except UsageError:
            wrong = f"{name} takes a number or an array of numbers, got {x!r:.60}"
            raise UsageError(wrong) from None
    if isinstance(without_nan(points, name), Faulty):
        raise ParameterError(f"{name}: the argument holds NaN or a missing value")
    return points.astype(np.int64) if points.dtype.kind == "b" else points, shape


def _levels(q: object, name: str) -> tuple[Floats, Shape]:
    levels, shape = _points(q, name)
    if levels.size and not 0 <= levels.min() <= levels.max() <= 1:
        raise ParameterError(f"{name}: a level must be from 0 to 1, got {q!r:.60}")
    return levels.astype(float, copy=False), shape


def _upper_levels(level: object) -> tuple[Floats, Shape]:
    levels, shape = _levels(level, "expected_shortfall")
    if not levels.size or not 0.5 <= levels.min() <= levels.max() < 1:
        raise ParameterError(
            f"expected_shortfall: the level must be from 0.5 to under 1, got {level!r:.60}. It is "
            "of the upper tail; for the lowest 5%, write -(-X).expected_shortfall(0.95)"
        )
    return levels, shape


class Queries(Handle):
    """Each query takes `rng=None, *, samples=100_000, tol=None, rtol=None, method="auto"`.

    On a vector it answers for each element with an array, and on a joint with a tuple or dict.
    """

    _cached_components: Model | None = None
    _cached_with_parts: Node | None = None

    def _with_parts(self) -> Node:
        node = self._cached_with_parts
        if node is None:
            node = self.__dict__["_cached_with_parts"] = with_parts(self._node)
        return node

    def _components(self) -> Model:
        node = self._with_parts()
        if isinstance(node.form, Atom):
            return self._model()
        model = self._cached_components
        if model is None:
            model = Model(leaves(node, keeps_arrays=True), items(self._evidence))
            self.__dict__["_cached_components"] = model
        return model

    def _up_to(self, points: Array) -> "Queries":
        """A loop's steps, cut off just past the points, as runs may have no bound."""
        part = loop_part(self._node)
        if not part or part[1] is not Part.STEPS or not is_numeric(points):
            return self
        if not (last := points.max(initial=0)) < DEFAULT_LOOP_LIMIT:
            return self
        cut = object.__new__(Queries)
        node = build.elementwise(MINIMUM, self._node, Const(int(last) + 1))
        vars(cut).update(_node=node, _evidence=self._evidence)
        return cut

    # What these two give depends on the variable's form and on the shape of the argument.
    def _each(
        self, question: Question[Any], rng: Seed, options: Keywords, shape: Shape = ()
    ) -> Any:
        if isinstance(form := self._with_parts().form, Atom):
            return self._whole(question, rng, options, shape)
        model = self._components()
        results, quality = answer(model, _asks(model, question), rng, options)
        counts = [length(root.form) or 1 for root in model.roots]
        return in_form(form, zip(results, counts, strict=True), quality, shape)

    def _whole(self, question: Question[Any], rng: Seed, options: Keywords, shape: Shape) -> Any:
        return as_numbers(*answer(self._model(), [Ask(question, (0,))], rng, options), shape)

    def _chances(self, name: str, points: Array) -> law.Chances:
        """Where the values are as written, 3 * 0.1 is taken to ask about 0.3."""
        is_derived = bool(self._node.inputs) and points.dtype.kind == "f"
        grid = self._model().prepared(grid_of_root) if is_derived else None
        if grid and grid.refined:
            points = each_meant_by(np.array(points))
        return law.Chances(name, points)

    def _applied(self, name: str, argument: Handle) -> Handle:
        raise NotImplementedError

    def _tail(self, name: str, x: object, rng: Seed, options: Keywords) -> Any:
        if isinstance(x, Handle):
            return self._applied(name, x)
        points, shape = _points(x, name)
        return self._up_to(points)._each(self._chances(name, points), rng, options, shape)

    def _statistic(self, statistic: moments.Statistic, rng: Seed, options: Keywords) -> Estimate:
        estimate: Estimate = self._each(statistic, rng, options)
        return estimate

    def mean(self, rng: Seed = None, **options: Unpack[Keywords]) -> Estimate:
        """The expected value."""
        return self._statistic(moments.MEAN, rng, options)

    def variance(self, rng: Seed = None, **options: Unpack[Keywords]) -> Estimate:
        """The mean squared distance from the mean."""
        return self._statistic(moments.VARIANCE, rng, options)

    def stddev(self, rng: Seed = None, **options: Unpack[Keywords]) -> Estimate:
        """The standard deviation."""
        return self._statistic(moments.STDDEV, rng, options)

    def moment(self, k: int, rng: Seed = None, **options: Unpack[Keywords]) -> Estimate:
        """The raw moment E[X**k]."""
        return self._statistic(moments.raw_moment(whole_number(k, "moment", "k", 1)), rng, options)

    def skewness(self, rng: Seed = None, **options: Unpack[Keywords]) -> Estimate:
        """The third standardised moment."""
        return self._statistic(moments.SKEWNESS, rng, options)

    def kurtosis(self, rng: Seed = None, **options: Unpack[Keywords]) -> Estimate:
        """The excess kurtosis, which is 0 for a normal law."""
        return self._statistic(moments.KURTOSIS, rng, options)

    def entropy(self, rng: Seed = None, **options: Unpack[Keywords]) -> Estimate:
        """The entropy in nats; for a joint or vector, that of the whole."""
        estimate: Estimate = self._whole(law.Entropy(), rng, options, ())
        return estimate

    def pmf(self, x: object, rng: Seed = None, **options: Unpack[Keywords]) -> Any:
        """P(X == x). A list or array gives an array; a tuple is one value, as of a joint."""
        if (names := labels_of(self._node.form)) and labels(x):
            x = tuple(in_order(x, names, "pmf"))
        points, shape = _points(x, "pmf")
        if not isinstance(self._node.form, Atom) and set(map(type, points.tolist())) - {tuple}:
            raise UsageError("pmf: a value of a joint or vector is a tuple, as in X.pmf((1, 2))")
        return self._up_to(points)._whole(self._chances("pmf", points), rng, options, shape)

    def pdf(self, x: object, rng: Seed = None, **options: Unpack[Keywords]) -> Any:
        """The density at x, where one is known. For a vector, x is a point or rows of them."""
        if (names := labels_of(self._node.form)) and labels(x):
            x = np.transpose(in_order(x, names, "pdf"))
        points, shape = _points(x, "pdf")
        if size := length(self._node.form):
            if shape[-1:] != (size,):
                raise ParameterError(f"pdf: a point has {size} coordinates, got shape {shape}")
            points, shape = points.reshape(-1, size), shape[:-1]
        with suppress(SharpEvidenceError):
            return self._whole(law.Density(points), rng, options, shape)
        with OneQuery():
            found = density_by_evidence(self._model(), points * 1.0, rng, options)
            return as_numbers(*found, shape)

    def cdf(self, x: object, rng: Seed = None, **options: Unpack[Keywords]) -> Any:
        """P(X <= x). Of a variable, it is this function applied to the variable."""
        return self._tail("cdf", x, rng, options)

    def sf(self, x: object, rng: Seed = None, **options: Unpack[Keywords]) -> Any:
        """P(X > x), accurate in the upper tail."""
        return self._tail("sf", x, rng, options)

    def quantile(self, q: object, rng: Seed = None, **options: Unpack[Keywords]) -> Any:
        """The least x with cdf(x) >= q. Of a variable, it is this function applied to it."""
        if isinstance(q, Handle):
            return self._applied("quantile", q)
        levels, shape = _levels(q, "quantile")
        return self._each(law.Quantiles(levels), rng, options, shape)

    def expected_shortfall(
        self, level: object, rng: Seed = None, **options: Unpack[Keywords]
    ) -> Any:
        """The mean of the quantiles above `level`: the mean of the worst 1% of losses, for 0.99."""
        levels, shape = _upper_levels(level)
        return self._each(Shortfall(levels), rng, options, shape)

    def median(self, rng: Seed = None, **options: Unpack[Keywords]) -> Any:
        """The quantile at a half."""
        return self.quantile(0.5, rng, **options)

    def most_likely(self, rng: Seed = None, **options: Unpack[Keywords]) -> Any:
        """The mode: the value with the greatest probability, or density. Of a tie, the least."""
        name, _ = checked_options(rng, **options)
        known = exact_law(self) if name in ("auto", "exact") else None
        if isinstance(known, Law) and not known.continuous:
            return locating.mode_of_count(known)
        if isinstance(known, Table):
            return locating.mode_of_table(known)
        if not known and locating.is_discrete(self._model()):
            return locating.mode_of_table(self.table(rng, **options))
        method: Keywords = {"method": "exact" if known else "quadrature"}
        pdf, quantile = partial(self.pdf, **method), partial(self.quantile, **method)
        # Rough quantiles serve to place the search, and draws give them sooner.
        rough = quantile if known or self._evidence else partial(self.quantile, rng=0, method="mc")
        try:
            return locating.mode_of_density(pdf, quantile, rough, self.support() if known else ())
        except NotExactError as reason:
            with suppress(UsageError):  # a function may turn out to have few values
                return locating.mode_of_table(self.table(rng, **options))
            raise NotExactError(
                "most_likely needs a density that is exact or can be integrated. X.median() "
                "serves any model, and X.table() one with few values"
            ) from reason

    def support(self) -> tuple[float, float]:
        """Two numbers that bound it: tight for sums and monotone maps of separate terms."""
        return locating.support(self._model())

    def interval(
        self,
        level: float = 0.95,
        rng: Seed = None,
        *,
        shortest: bool = False,
        **options: Unpack[Keywords],
    ) -> Any:
        """The quantiles that leave (1 - level) / 2 out on each side, or the `shortest` range."""
        share = as_fraction(LEVEL.checked(level, "interval", "level"))
        is_one = isinstance(self._with_parts().form, Atom)
        if shortest:
            if not is_one:
                raise UsageError("a shortest interval is for one number; ask it of each element")
            method, _ = checked_options(rng, **options)
            if isinstance(known := exact_law(self, method), Table):
                return locating.shortest_in_table(known, float(share))
            quantile = partial(self.quantile, rng=rng, **options)
            return locating.shortest_by_quantiles(quantile, float(share), known is not None)
        tail = (1 - share) / 2
        ends = self.quantile([float(tail), float(1 - tail)], rng, **options)
        return tuple(ends) if is_one else ends

    def table(self, rng: Seed = None, **options: Unpack[Keywords]) -> Table:
        """The law of a discrete variable, as a mapping from value to probability."""
        found = answer(self._model(), [Ask(law.Tabulation(), (0,))], rng, options)
        return as_table(found, self._node.form)

    def summary(
        self,
        rng: Seed = None,
        *,
        quantiles: object = _SUMMARY_LEVELS,
        shortfalls: object = (),
        **options: Unpack[Keywords],
    ) -> Summary:
        """The mean, deviation, quantiles and shortfalls. Those that need draws share one pass."""
        model = self._components()
        questions: dict[Question[Any], list[str]] = {
            moments.MEAN: ["mean"],
            moments.STDDEV: ["stddev"],
        }
        if (levels := _levels(quantiles, "summary")[0]).size:
            questions[law.Quantiles(levels)] = [f"{100 * q:.12g}%" for q in levels.tolist()]
        if _levels(shortfalls, "summary")[0].size:
            levels, _ = _upper_levels(shortfalls)
            questions[Shortfall(levels)] = [f"shortfall {100 * q:.12g}%" for q in levels.tolist()]
        answers = best_answers(model, [_asks(model, own) for own in questions], rng, options)
        names = component_labels(self._with_parts())
        columns: dict[str, list[Estimate]] = {}
        for headings, found in zip(questions.values(), answers, strict=True):
            grid = as_estimates(*found, (len(names), len(headings)))
            columns |= {heading: list(grid[:, place]) for place, heading in enumerate(headings)}
        return Summary(columns, names)
