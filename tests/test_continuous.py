"""Densities, integrals and conjugate posteriors, against published answers, SciPy and mpmath.

A comparison with draws allows five standard errors: a false alarm once in 1.7 million.
"""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from alea_py import (
    AleaError,
    Bernoulli,
    Beta,
    Binomial,
    Categorical,
    Choice,
    Dirichlet,
    Exponential,
    Gamma,
    Geometric,
    LogNormal,
    Multinomial,
    Normal,
    Pareto,
    Poisson,
    Random,
    Triangular,
    Uniform,
    joint,
    log_evidence,
    loop,
    prob,
    repeat,
    take,
    where,
)


def z():
    return Normal(0, 1)


def u():
    return Uniform(0, 1)


def wait(rate=1):
    return Exponential(rate=rate)


def load():
    return Normal(3, 1) * Uniform(1, 2)


def seen(prior, law, value):
    return prior.observe(law(prior), value)


def met(prior, event):
    return prior.condition(event(prior))


def coin():
    return Bernoulli(0.5)


def zero_inflated(p):
    return Bernoulli(1 - p) * LogNormal(mu=0, sigma=1)


def left_part_given_the_break():
    first = u()
    return Uniform(0, first).mean_given(first)


def globe():
    return seen(u(), lambda p: Binomial(9, p), 6)


def strength_below_stress():
    return LogNormal(mu=math.log(300), sigma=0.1) < LogNormal(mu=math.log(100), sigma=0.2)


def of(x, f):
    return f(x)


PROBLEMS = [
    (lambda: (z() ** 2).pdf(1), 0.2419707245),
    (lambda: abs(z()).pdf(1), 0.4839414490),
    (lambda: np.exp(z()).pdf(1), 0.3989422804),
    (lambda: (z() * z()).pdf(1), 0.1340162410),
    (lambda: (Uniform(-1, 1) + Uniform(-1, 1)).pdf(0.5), 0.375),
    (lambda: (u() * u()).pdf(0.5), math.log(2)),
    (lambda: repeat(5, u()).max().pdf(0.5), 0.3125),
    (lambda: np.stack([wait(1), wait(2), wait(3)]).max().pdf(1), 0.5464702302),
    (lambda: load().pdf(5), 0.2001176114),
    (lambda: load().cdf(5), 0.6404132663),
    (lambda: (load() - Normal(4, 2)).pdf(1), 0.1458650382),
    (lambda: np.maximum(load() - Normal(4, 2), 0).mean(), 1.3250092893),
    (lambda: where(Bernoulli(0.3), z(), Normal(5, 1)).pdf(0), 0.1196837248),
    (lambda: Bernoulli(0.3).bind(lambda b: z() if b else Normal(5, 1)).pdf(0), 0.1196837248),
    (lambda: Categorical({z(): 0.3, Normal(5, 1): 0.7}).pdf(0), 0.1196837248),
    (lambda: prob(wait() + wait() > 30), 2.9008631203e-12),
    (lambda: seen(wait(), lambda first: first + wait(), 40).mean(), 20),
    (lambda: prob(strength_below_stress()), 4.4813809816e-7),
    (lambda: prob(repeat(10, z()).sum() > 5 * 10**0.5), 2.8665157188e-7),
    (lambda: Normal(Normal(1, 3), 2).variance(), 13),
    (lambda: left_part_given_the_break().variance(), 1 / 48),
    (lambda: seen(u(), lambda first: Uniform(0, first), 0.25).mean(), 0.5410106403),
    (lambda: seen(coin(), lambda m: where(m, Normal(3, 1), z()), 1).mean(), 0.1824255238),
    (lambda: seen(coin(), lambda m: abs(Normal(m, 1)), 1).mean(), 0.4834512543),
    (lambda: seen(coin(), lambda m: np.clip(Normal(m, 1), 0, 1), 0.3).mean(), 0.4501660027),
    (lambda: (1 - met(coin(), lambda m: Normal(m, 1) >= 8)).mean(), 4.858475693e-4),
    (lambda: seen(Choice([0.2, 0.8]), zero_inflated, 1.5).mean(), 0.32),
    (lambda: seen(Choice([0.2, 0.8]), zero_inflated, 0).mean(), 0.68),
    (lambda: Normal(5, Uniform(1, 2)).truncate(high=6).mean(), 4.3551938600),
    (lambda: globe().pdf(0.7), 2.66827932),
    (lambda: log_evidence(seen(u(), lambda p: Binomial(250, p), 140)), -math.log(251)),
    (lambda: seen(u(), lambda p: Binomial(10**6, p), 0).mean(), 1 / 1_000_002),
    (lambda: (u() + u()).entropy(), 0.5),
    (lambda: (u() + u() + u()).cdf(1.2), (1.2**3 - 3 * 0.2**3) / 6),
    (lambda: Poisson(Gamma(2, rate=1)).pmf(3), 0.125),
    (lambda: np.hypot(z(), z()).mean(), math.sqrt(math.pi / 2)),
    (lambda: of(u(), lambda x: x * (1 - x)).pdf(0.2), 2 / math.sqrt(0.2)),
    (lambda: of(u(), lambda x: x / (1 + x)).pdf(0.3), 1 / 0.49),
    (lambda: of(z(), lambda x: x + abs(x)).pdf(1), stats.norm.pdf(0.5) / 2),
    (lambda: (5 * u() % 2).pdf(0.3), 0.6),
    (lambda: np.arctan2(z(), z()).pdf(2), 1 / math.tau),
    (lambda: of(wait(), lambda rate: Poisson(3 * rate).mean_given(rate)).variance(), 9),
]


@pytest.mark.parametrize(("ask", "answer"), PROBLEMS)
def test_problem(ask, answer):
    found = ask()
    assert found.samples == 0
    assert found == pytest.approx(answer, rel=1e-9, abs=0)


def test_a_bound_holds_beside_a_pole():
    found = np.sqrt(z() ** 2 + Normal(1, 1) ** 2).pdf(1)
    assert abs(found - stats.rice(1).pdf(1)) <= found.stderr < 1e-6


def test_a_bound_holds_at_a_pole_in_the_middle():
    found = (abs(z()) ** -0.4).mean(method="quadrature")
    assert abs(found - math.gamma(0.3) / (2**0.2 * math.pi**0.5)) <= found.stderr < 1e-6


def test_a_density_at_the_very_end_of_its_support():
    total = Gamma(3, rate=1) + Uniform(1, 2)
    found = total.pdf([1, 2], method="quadrature").tolist()
    assert found == pytest.approx([0, stats.gamma(3).cdf(1)], rel=1e-12, abs=0)


def test_waves_are_not_aliased():
    for k in (38, 45, 61, 90, 197):
        found = np.cos(k * z()).mean(method="quadrature")
        assert abs(found) <= found.stderr < 1e-9


def test_a_narrow_peak_is_not_stepped_over():
    x = z()
    written_out = 1 + np.exp(-1e6 * (x * x - 0.8 * x + 0.16))
    with pytest.raises(AleaError, match="narrow peak"):
        written_out.mean(method="quadrature")
    bump = 1 + np.tanh(1e7 * (x - 0.4)) - np.tanh(1e7 * (x - 0.401))
    found = np.exp(bump / 1e3).mean(1)
    truth = math.exp(1e-3) * (1 + math.expm1(2e-3) * np.diff(stats.norm.cdf([0.4, 0.401]))[0])
    assert abs(found - truth) < 5 * found.stderr + 1e-10


@pytest.mark.parametrize("method", ["auto", "mc"])
def test_the_density_of_a_product_at_zero(method):
    height = stats.norm.pdf(0) * math.log(2)
    for variable, point, truth in (
        (z() * Uniform(1, 2), 0, height),
        (z() * Uniform(1, 2) + 3, 3, height),
        (wait() / wait(), 0, 1),
    ):
        found = variable.pdf(point, 1, method=method)
        assert abs(found - truth) <= 5 * found.stderr < 0.02
    assert (z() * z()).pdf([0, 1])[0] == math.inf
    with pytest.raises(AleaError, match="may be infinite"):
        (z() * z()).pdf(0, 1, method="mc")


def test_a_median_at_zero_is_integrated():
    for variable in (z() * u(), np.maximum(z(), 0)):
        found = variable.median(method="quadrature")
        assert abs(found) <= found.stderr < 1e-9


def test_impossible_data_raise():
    with pytest.raises(AleaError, match="impossible"):
        seen(u(), lambda p: Binomial(10, p), 11).mean(1)


def test_a_step_in_one_source_moves_the_boundary_for_another():
    above, positive = stats.norm.sf(0.4), stats.norm.sf(0.5)
    for first, second in ((z(), z()), (z(), z())[::-1]):
        assert prob(first * (second > 0.5) > 0.4) == pytest.approx(above * positive, rel=1e-11)
        either = positive * above + (1 - positive) * stats.norm.sf(0.2)
        assert prob(where(second > 0.5, first, 2 * first) > 0.4) == pytest.approx(either, rel=1e-11)
    steps = stats.norm.sf([0.4, -0.6, -1.6]).mean()
    assert prob(z() + np.floor(Uniform(0, 3)) > 0.4) == pytest.approx(steps, rel=1e-11)


def test_the_median_of_a_sum_with_a_truncated_term():
    assert (z().truncate(-1, 1) + Beta(2, 2)).median() == pytest.approx(0.5, abs=1e-9)


def test_a_source_is_not_solved_for_in_terms_of_its_own_effect():
    rate = Gamma(2.5, rate=1)
    x = np.tanh(wait(rate)) - (rate + np.maximum(rate, 0.5))
    found = x.pdf(-3, 1, method="mc")
    assert abs(found - np.diff(x.cdf([-3.01, -2.99]))[0] / 0.02) < 5 * found.stderr + 1e-4


def test_spellings_agree():
    a, b = wait(1), wait(2)
    both, greater = prob((a < 1) & (b < 1)), prob(np.maximum(a, b) < 1)
    for found in (both, greater):
        assert found == pytest.approx(math.expm1(-1) * math.expm1(-2), rel=1e-12)
    for total in (sum(wait() for _ in range(30)), repeat(30, wait()).sum()):
        assert total.sf(90) == pytest.approx(stats.gamma(30).sf(90), rel=1e-12)
        assert total.sf(90).exact


def test_a_summary_takes_each_entry_from_the_best_method():
    summary = (load() + load()).summary(1)
    assert (summary["mean"][0].method, summary["50%"][0].method) == ("exact", "mc")
    assert load().summary()["50%"][0].method == "quadrature"


def test_quadrature_declines_and_leaves_rng_alone():
    rng = Random(1)
    for model in (load() + load(), z() / z(), u().map(lambda x: float(f"{x:.3f}"))):
        with pytest.raises(AleaError, match="cannot vouch"):
            abs(model).mean(rng, method="quadrature")
    load().cdf(5, rng)
    assert rng.random() == Random(1).random()


def test_a_larger_model_has_a_sampled_density():
    found = sum(u() for _ in range(12)).pdf([4, 6], 1)
    assert np.all(np.abs(found - stats.irwinhall(12).pdf([4, 6])) < 5 * found.stderr)
    assert 0 < found.stderr.max() < 0.002
    with pytest.raises(AleaError, match="cannot be solved"):
        z().map(lambda x: float(f"{x:.9f}")).pdf(0)


def test_a_bounded_variable_is_never_heavy_tailed():
    assert np.minimum(Pareto(1, scale=1), 1e4).mean(1, method="mc").stderr < math.inf


@pytest.mark.parametrize(
    ("prior", "law", "data", "shown"),
    [
        (u(), Bernoulli, [1, 1, 0], "Beta(3, 2)"),
        (u(), lambda p: Binomial(9, p), 6, "Beta(7, 4)"),
        (Beta(2, 2), Geometric, [1, 4], "Beta(4, 5)"),
        (Gamma(2, rate=1), Poisson, [0, 3, 5], "Gamma(10, rate=4)"),
        (wait(), lambda r: Exponential(rate=r), [0.5, 2.5], "Gamma(3, rate=4)"),
        (z(), lambda m: Normal(m, 1), [1, 2, 5], "Normal(2, 0.5)"),
    ],
)
def test_a_conjugate_posterior_is_that_law(prior, law, data, shown):
    posterior, expected = seen(prior, law, data), eval(shown)
    levels = [0.01, 0.5, 0.99]
    assert posterior.quantile(levels).tolist() == pytest.approx(expected.quantile(levels).tolist())
    assert repr(posterior).startswith(shown.split("(")[0] + "(")
    assert len(set(take(1, posterior, 200_000))) == 200_000


def test_regression_on_a_known_sigma():
    x, y = np.arange(4.0), np.array([0.9, 3.2, 4.8, 7.1])
    design = np.column_stack([np.ones(4), x])
    a, b = Normal(0, 2), Normal(0, 2)
    posterior = joint(a, b).observe(Normal(a + b * x, 1), y)
    mean = np.linalg.solve(design.T @ design + np.eye(2) / 4, design.T @ y)
    assert posterior.mean() == pytest.approx(tuple(mean), rel=1e-12)
    marginal = stats.multivariate_normal(np.zeros(4), 4 * design @ design.T + np.eye(4))
    assert log_evidence(posterior) == pytest.approx(marginal.logpdf(y), rel=1e-12)


def mixed(density, values):
    return math.log(np.mean([np.prod(density(value)) for value in values]))


@pytest.mark.parametrize(
    ("make", "answer"),
    [
        (z, 0),
        (lambda: met(z(), lambda x: x > 5), stats.norm.logsf(5)),
        (lambda: met(u(), lambda p: Binomial(250, p) == 140), -math.log(251)),
        (lambda: seen(z(), lambda m: 2 * Normal(m, 1), 1), stats.norm(0, 8**0.5).logpdf(1)),
        (lambda: seen(z(), lambda m: abs(m + z()), 1), stats.halfnorm(0, 2**0.5).logpdf(1)),
        (lambda: seen(Dirichlet([1, 1, 1]), lambda p: Multinomial(4, p), [1, 1, 2]), -math.log(15)),
        (
            lambda: seen(Choice([0, 1]), lambda m: Normal(m, 2), [1, 2]),
            mixed(lambda m: stats.norm(m, 2).pdf([1, 2]), [0, 1]),
        ),
        (
            lambda: seen(Choice([1, 4]), Poisson, [2, 0, 5]),
            mixed(lambda rate: stats.poisson(rate).pmf([2, 0, 5]), [1, 4]),
        ),
        (
            lambda: seen(Choice([0.2, 0.6]), lambda p: Binomial(7, p), [2, 5]),
            mixed(lambda p: stats.binom(7, p).pmf([2, 5]), [0.2, 0.6]),
        ),
        (lambda: seen(Choice([0.5]), Bernoulli, [0, 1] * 2000), 4000 * math.log(0.5)),
    ],
)
def test_log_evidence_has_every_constant(make, answer):
    found = log_evidence(make())
    assert found.samples == 0
    assert found == pytest.approx(answer, rel=1e-11)


def test_sampled_and_impossible_evidence():
    model = seen(u(), lambda p: Binomial(250, p * p), 140)
    exact = math.log(mpmath.binomial(250, 140) * mpmath.beta(140.5, 111) / 2)
    found = log_evidence(model, 1, method="mc")
    assert abs(found - exact) < 5 * found.stderr < 0.1
    assert abs(log_evidence(model) - exact) < 1e-11
    with pytest.raises(AleaError, match="impossible"):
        log_evidence(met(Choice([1, 2]), lambda x: x > 3))
    with pytest.raises(AleaError, match="too rare"):
        log_evidence(met(z(), lambda x: x > 5), 1, method="mc")


@pytest.mark.parametrize(
    ("variable", "mode"),
    [
        (globe(), 2 / 3),
        (z(), 0),
        (wait(), 0),
        (LogNormal(mu=0, sigma=3), math.exp(-9)),
        (Triangular(0, 0.3, 1), 0.3),
        (u() + u(), 1),
        (wait() / wait(), 0),
        (seen(Uniform(0, 10), lambda end: Uniform(0, end), [1.0, 2.0, 4.0]), 4),
        (Categorical({z(): 0.7, Normal(50, 0.1): 0.3}), 50),
        (np.maximum(z(), 0), 0),
    ],
)
def test_the_mode_of_a_density(variable, mode):
    found = variable.most_likely()
    assert abs(found - mode) <= found.stderr <= 1e-6 * max(mode, 1)


def test_other_modes():
    assert Choice("abb").most_likely() == "b"
    assert Choice([3, 1, 2]).most_likely() == 1
    assert Poisson(1e9 + 0.5).most_likely() == 10**9
    with pytest.raises(AleaError, match="flat"):
        u().most_likely()
    with pytest.raises(AleaError, match="cannot tell"):
        Choice(range(6)).most_likely(1, method="mc")


def test_shortest_intervals():
    assert globe().interval(0.89, shortest=True) == pytest.approx((0.420766, 0.861980), abs=6e-7)
    assert wait().interval(shortest=True) == pytest.approx((0, math.log(20)))
    assert Poisson(3.5).interval(0.9, shortest=True) == (1, 6)
    law = stats.gamma(3)
    tail = optimize.brentq(lambda p: np.diff(law.pdf(law.ppf([p, p + 0.9])))[0], 1e-9, 0.05)
    for method, errors in (("exact", 1), ("quadrature", 1), ("mc", 5)):
        ends = Gamma(3, rate=1).interval(0.9, 1, shortest=True, method=method)
        for end, truth in zip(ends, law.ppf([tail, tail + 0.9]), strict=True):
            assert abs(end - truth) < errors * end.stderr < 0.5


def test_support_and_median():
    assert (u() + 2 * Uniform(1, 3)).support() == (2, 7)
    assert (Choice([1, 5]) - Choice([1, 2])).support() == (-1, 4)
    assert met(u(), lambda x: x > 0.5).support() == (0.5, 1)
    assert np.exp(z()).support() == (0, math.inf)
    assert (wait() / 2).median() == pytest.approx(math.log(2) / 2)
    walk = loop(0, lambda x: x + z(), steps=3)
    assert walk.support() == (-math.inf, math.inf)


def test_the_quantiles_at_no_levels():
    assert (z() * Uniform(1, 2)).quantile([]).shape == (0,)


def test_the_law_of_total_variance():
    a = Choice(range(1, 7))
    total = a + a.clone()
    assert total.mean_given(a).variance() == pytest.approx(35 / 12)
    assert (total - total.mean_given(a)).variance() == pytest.approx(35 / 12)
    x = z()
    y = x + Normal(0, 2)
    draws = take(1, joint(y, x.mean_given(y)), 5)
    assert draws[1] == pytest.approx(draws[0] / 5, rel=1e-9)
    with pytest.raises(AleaError, match="atoms"):
        x.mean_given(np.maximum(y, 0))


def test_a_conditional_mean_checks_the_parameters():
    u = Uniform(0.5, 1.5)
    for y in (Binomial(3, u), Binomial(3, u) ** 2, Binomial(u, 0.5), Normal(u, 1 - u)):
        with pytest.raises(ValueError, match="must be"):
            y.mean_given(u)
    count, chance = joint(Binomial(3, u), u).condition(u < 1)
    assert count.mean_given(chance).mean() == pytest.approx(stats.binom.mean(3, 0.75))


# Each source comes with its cdf in mpmath, and each map with the x at which it is at most y.
SOURCES = st.one_of(
    st.tuples(st.sampled_from([-1, 0, 2]), st.sampled_from([1e-3, 1, 4])).map(
        lambda p: (lambda: Normal(*p), lambda x: mpmath.ncdf(x, *p))
    ),
    st.just((lambda: Uniform(-1, 2), lambda x: min(max((x + 1) / 3, 0), 1))),
    st.just((wait, lambda x: -mpmath.expm1(-max(x, 0)))),
)
MAPS = st.sampled_from(
    [
        (lambda x: x, lambda cdf, y: cdf(y)),
        (abs, lambda cdf, y: cdf(y) - cdf(-y) if y > 0 else 0),
        (lambda x: x * x, lambda cdf, y: cdf(y**0.5) - cdf(-(y**0.5)) if y > 0 else 0),
        (lambda x: x * (x - 2), lambda cdf, y: cdf(1 + (1 + y) ** 0.5) - cdf(1 - (1 + y) ** 0.5)),
        (np.exp, lambda cdf, y: cdf(mpmath.log(y)) if y > 0 else 0),
        (lambda x: np.clip(x, 0, 1), lambda cdf, y: 0 if y < 0 else 1 if y >= 1 else cdf(y)),
    ]
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(SOURCES, MAPS, st.sampled_from([0.3, 1.01, 2.5, 6]))
def test_the_bound_holds_against_mpmath(source, mapping, y):
    """Of f(X) + U: the cdf is an integral of that of f(X), and the density is a difference."""
    (make, cdf), (f, cdf_of_f) = source, mapping
    total = f(make()) + u()
    # The peaks, kinks and ends of any f(X), with room on each side of the narrow ones.
    marks = [c + d for c in (-1, 0, 1, 2, 3, 4, 1 / math.e, math.e**2) for d in (-0.05, 0, 0.05)]
    with mpmath.workdps(25):
        y = mpmath.mpf(y)
        cuts = sorted([y - 1, y, *(mark for mark in marks if y - 1 < mark < y)])
        below = mpmath.quad(lambda t: cdf_of_f(cdf, t), cuts)
        density = cdf_of_f(cdf, y) - cdf_of_f(cdf, y - 1)
    for query, truth in ((total.cdf, below), (total.pdf, density)):
        found = query(float(y), method="quadrature")
        assert abs(found - truth) <= found.stderr + 1e-20
        assert found.stderr <= 1e-9 * found + 1e-300


STEPS = st.sampled_from(
    [
        lambda a, b: a + b,
        lambda a, b: a * b,
        lambda a, b: np.maximum(a, b),
        lambda a, b: abs(a) - b,
        lambda a, b: where(a > 0.5, b, a),
        lambda a, b: np.clip(a, 0, 1) * 2 + b,
        lambda a, b: np.minimum(a, 1),
        lambda a, b: a / (1 + b * b),
    ]
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(SOURCES, SOURCES, STEPS, STEPS, st.booleans())
def test_integrals_agree_with_draws_and_each_other(one, other, first, second, shares):
    a, b = one[0](), other[0]()
    x = second(first(a, b), a if shares else Choice([0.5, 2]))
    draws = take(1, x, 40_000)
    low, high = np.quantile(draws, [0.55, 0.6]) + np.array([1e-7, 2e-7])
    try:
        chances = x.cdf([low, high], method="quadrature")
        mean = x.mean(method="quadrature")
    except AleaError:
        reject()  # it may decline, but Hypothesis fails the test if it often does
    for chance, point in zip(chances, (low, high), strict=True):
        assert stats.binomtest(int(np.sum(draws <= point)), len(draws), chance).pvalue > 1e-7
    assert abs(mean - draws.mean()) <= 6 * stats.sem(draws) + 1e-3
    if len(np.unique(inner := draws[(draws > low) & (draws <= high)])) < max(len(inner), 1):
        return  # an atom lies between
    edges = np.linspace(low, high, 201)
    try:
        heights = x.pdf((edges[1:] + edges[:-1]) / 2, method="quadrature")
    except AleaError:
        return
    assert np.mean(heights) * (high - low) == pytest.approx(chances[1] - chances[0], rel=0.03)


def test_a_vector_source_is_left_to_the_draws():
    shares = Dirichlet([1, 2, 3])
    found = (np.sqrt(shares[0]) * Uniform(0, 3) + shares[1]).variance(1)
    assert found.method == "mc"
