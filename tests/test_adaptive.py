"""The adaptive sampler, and the promise that an interval holds the truth.

Single estimates are held to 5 standard errors. With the counts of coverage, whose bounds are stated
where they stand, a change of seed raises a false alarm about once in 500 runs.
"""

import math
import multiprocessing
import signal
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import searched
from checks import near
from scipy import integrate, special, stats
from searched import z

from alea_py import *
from alea_py.backends import progress
from alea_py.methods.adaptive import fit, weighting

X = np.linspace(-1, 1, 70)
SLOW = {"a hundred parameters"}


@pytest.mark.parametrize("name", sorted(searched.PROBLEMS.keys() - SLOW))
def test_problem(name):
    """With default settings, and with the method forced."""
    for method in ("auto", "adaptive"):
        found = searched.estimates(name, 1, method=method)
        for estimate, truth in zip(found, searched.truths(name), strict=True):
            assert abs(estimate - truth) <= 5 * estimate.stderr + 1e-6 * abs(truth) < math.inf
    assert found[0].method == "adaptive"
    if name in searched.RARE_EVENTS:
        assert found[0].stderr < 0.05 * found[0]


@pytest.mark.parametrize("name", ["regression", "unequal modes", "rare hypothesis", "RP28", "RP14"])
def test_intervals_cover(name):
    """A true 95% has fewer than 32 of 40 once in 7,000 times."""
    truth = searched.truths(name)[0]
    intervals = [searched.estimates(name, s, method="adaptive")[0].interval() for s in range(40)]
    assert sum(low <= truth <= high for low, high in intervals) >= 32


def test_a_posterior_is_worth_four_thousand_draws():
    a = searched.regression()[0]
    assert a.mean(1).stderr < 1.1 * a.stddev(1) / 4000**0.5
    assert a.mean(1).method == "adaptive"


def test_a_fit_is_shared_by_queries_and_by_what_is_built_on_it(monkeypatch):
    fits = []
    fitted = weighting.fitted
    monkeypatch.setattr(weighting, "fitted", lambda *own: fits.append(1) or fitted(*own))
    posterior, rng = searched.regression(), Random(3)
    a, b, s = posterior
    first = posterior.mean(3)
    posterior.summary(rng), correlation(a, b, rng), take(rng, posterior, 9)
    assert near(Normal(a + 100 * b, s).mean(rng), 25.204464 + 61.9798)
    assert len(fits) == 1
    a.mean(), b.mean()
    assert len(fits) == 2
    assert first == searched.regression().mean(3)  # and what is kept changes no bit


def test_draws_are_equally_weighted_and_depend_on_their_index_alone():
    m, rng = searched.conflict(), Random(2)
    draws = take(2, m, 3000)
    assert stats.kstest(draws, stats.norm(1500 / 51, 51**-0.5).cdf).pvalue > 1e-6
    assert [m.sample(rng), *take(rng, searched.conflict(), 4)] == draws[:5].tolist()


def test_the_inputs_given_a_failure():
    x, y = z(), z()
    failed = joint(x, y).condition(np.hypot(x, y) > 7)
    across, up = take(1, failed, 2000)
    assert stats.kstest((across**2 + up**2 - 49) / 2, stats.expon.cdf).pvalue > 1e-6
    assert stats.kstest(np.arctan2(up, across), stats.uniform(-np.pi, 2 * np.pi).cdf).pvalue > 1e-6
    assert near(log_evidence(failed, 1, method="adaptive"), -24.5)


def test_threads_and_processes_give_the_same_bits():
    def answers():
        slow = lift(math.hypot)(z(), z()) > 5
        found = (*searched.change_point().mean(1), prob(slow, 1, method="adaptive", rtol=0.1))
        found += searched.other_effects("Gumbel, loosely measured").mean(1)
        return [(float(own), own.stderr) for own in found], take(1, searched.conflict(), 3).tolist()

    with using(threads=1):
        alone = answers()
    with using(threads=3):
        assert answers() == alone
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(2, context) as pool, using(executor=pool):
        assert answers() == alone


def test_a_search_shows_progress_and_can_be_interrupted(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", -1)
    advance, steps = progress.Progress.advance, []

    def interrupting(self, draws):
        advance(self, draws)
        steps.append(draws)
        if len(steps) == 4:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(progress.Progress, "advance", interrupting)
    posterior, rng = searched.regression(), Random(1)
    with using(progress=True), pytest.raises(KeyboardInterrupt):
        posterior.mean(rng)
    assert "draws" in capsys.readouterr().err
    assert posterior.mean(rng) == searched.regression().mean(1)


def sum_of(count):
    return sum(Uniform(-1, 1) * 0 + z() for _ in range(count))


def walk_under_a_user_function():
    return loop(0, lambda s: lift(math.fsum)(joint(s, z())), steps=4)


@pytest.mark.parametrize(
    ("ask", "truth"),
    [
        (lambda: prob(np.sinh(sum_of(4)) < math.sinh(-24), 1), stats.norm.cdf(-12)),
        (lambda: 1 - float(prob(np.sinh(sum_of(4)) < math.sinh(10), 1)), stats.norm.sf(5)),
        (lambda: np.sinh(sum_of(4)).sf([0, math.sinh(11)], 1)[1], stats.norm.sf(5.5)),
        (lambda: prob(walk_under_a_user_function() > 10, 1), stats.norm.sf(5)),
        (
            lambda: prob(abs(repeat(30, Uniform(0, 1) * 0 + z(), given=()).sum()) > 30, 1),
            2 * stats.norm.sf(30**0.5),
        ),
        (
            lambda: prob(
                (Normal(0, [1, 100, 0.01] * 4) > [5, 510, 0.049] * 4).any(), 1, method="adaptive"
            ),
            4 * stats.norm.sf([5, 5.1, 4.9]).sum(),
        ),
        (
            lambda: prob(Poisson(Gamma(2, rate=1)) > 80, 1, method="adaptive"),
            stats.nbinom.sf(80, 2, 0.5),
        ),
        (lambda: prob(z().map(lambda x: str(x > 5)) == "True", 1), stats.norm.sf(5)),
        (
            lambda: prob(Choice([0, 1]).bind(lambda k: Normal(k, 1)) > 6, 1, method="adaptive"),
            stats.norm.sf([6, 5]).mean(),
        ),
        (
            lambda: prob(searched.conflict() > 1500 / 51 + 5 / 51**0.5, 1, method="adaptive"),
            stats.norm.sf(5),
        ),
    ],
)
def test_rare_events_in_many_spellings(ask, truth):
    assert ask() == pytest.approx(truth, rel=0.12)


def test_a_model_that_has_no_scores_gets_plain_draws():
    total = repeat(Poisson(3), Uniform(0, 1)).sum()
    for method in ("auto", "adaptive"):
        found = prob(total > 30, 1, method=method)
        assert (found.method, repr(found)[:7]) == ("mc", "< 3e-05")
    with pytest.raises(ValueError, match="adaptive sampler could not help"):
        total.observe(Normal(total, 1e-9), 1.3).mean(1)


def test_an_impossible_event_is_a_bound_and_impossible_data_raise():
    x = sum(np.sin(z()) * np.cos(z()) for _ in range(3))
    assert prob(x * x - x * x > 1e-3, 1) == prob(x > 4, 1) == 0
    with pytest.raises(ValueError, match="impossible"):
        x.observe(Uniform(x, x + 1), [0, 2]).mean(1)


def test_a_bad_parameter_is_not_hidden_by_the_search():
    spread, mean = Normal(1, 1), z()
    data = np.linspace(-1, 1, 99)
    with pytest.raises(ValueError, match="sigma must be"):
        joint(mean, spread).observe(Normal(mean, spread), data).mean(1, method="adaptive")
    spread = Normal(9, 1)  # it is negative only where no draw would go
    assert (
        joint(mean, spread).observe(Normal(mean, spread), data / 99).mean(1, method="adaptive")[1]
        < 0.01
    )


@pytest.mark.parametrize(
    ("make", "truth"),
    [
        (lambda: Normal(np.zeros(20), 1).max() > 5.5, 20 * stats.norm.sf(5.5)),
        (lambda: Normal(np.zeros(40), 1).map(max) > 5.5, 40 * stats.norm.sf(5.5)),
        (lambda: repeat(14, Pareto(2, scale=1)).sum() > 1e5, 14 / (1e5 - 26) ** 2),
    ],
)
def test_each_of_many_inputs_may_be_the_cause(make, truth):
    found = prob(make(), 1, method="adaptive")
    assert near(found, truth) and found.stderr < 0.05 * truth


COUNTS, TIMES = [1, 2, 2, 3, 5, 4, 7, 9, 12, 15], np.array([3.0, 5, 8, 9, 12, 14])
MANY_ZEROS = [0, 4, 0, 2] * 9


@pytest.mark.parametrize(
    ("prior", "theirs", "law", "data", "log_likelihood"),
    [
        (
            Normal(0, 9),
            stats.norm(0, 9),
            lambda b: Poisson(np.exp(b * np.arange(10))),
            COUNTS,
            lambda b: stats.poisson.logpmf(COUNTS, np.exp(b * np.arange(10))),
        ),
        (
            Exponential(scale=1),
            stats.expon(),
            lambda k: Weibull(k, scale=9),
            TIMES,
            lambda k: stats.weibull_min.logpdf(TIMES, k, 0, 9),
        ),
        (
            Exponential(scale=1),
            stats.expon(),
            lambda k: np.minimum(Weibull(k, scale=9), 14),
            TIMES,
            lambda k: np.append(stats.weibull_min.logpdf(TIMES[:-1], k, 0, 9), -((14 / 9) ** k)),
        ),
        (Exponential(scale=1), stats.expon(), StudentT, TIMES, lambda k: stats.t.logpdf(TIMES, k)),
        (
            Exponential(scale=1),
            stats.expon(),
            lambda k: Pareto(k, scale=1),
            TIMES,
            lambda k: stats.pareto.logpdf(TIMES, k),
        ),
        (
            Gamma(1e-3, rate=1e-3),
            stats.gamma(1e-3, 0, 1e3),
            lambda t: Normal(0, t**-0.5),
            TIMES / 9,
            lambda t: stats.norm.logpdf(TIMES / 9, 0, t**-0.5),
        ),
        (
            Exponential(scale=1),
            stats.expon(),
            lambda k: Bernoulli(0.5) * Poisson(k),
            MANY_ZEROS,
            lambda k: 9 * np.log([0.5 + 0.5 * np.exp(-k)] * 2 + [*stats.poisson.pmf([4, 2], k)]),
        ),
        (
            Normal(0, 9),
            stats.norm(0, 9),
            lambda k: Normal(k.map(lambda k: np.sort(k * TIMES**0.5)), 1),
            TIMES,
            lambda k: stats.norm.logpdf(TIMES, k * TIMES**0.5),
        ),
    ],
)
def test_textbook_priors_and_spellings(prior, theirs, law, data, log_likelihood):
    grid = (np.arange(1500) + 0.5) / 150
    logs = np.array([np.sum(log_likelihood(own)) for own in grid]) + theirs.logpdf(grid)
    truth = special.softmax(logs) @ grid
    given = prior if data is MANY_ZEROS else None  # its law rests on two draws
    found = prior.observe(law(prior), data, given=given).mean(1, samples=20_000)
    assert abs(found - truth) < 5 * found.stderr + 1e-4


def test_effects_may_be_written_as_a_spread_times_a_score():
    groups = np.arange(150) % 12
    data = 10 + 2 * searched.GROUPS[groups] + np.sin(np.arange(150))
    mu, tau, s = Normal(0, 50), HalfNormal(10), HalfNormal(10)
    means = mu + tau * Normal(np.zeros(12), 1)[groups], Normal(mu + np.zeros(12), tau)[groups]
    one, other = (tau.observe(Normal(mean, s), data).mean(1) for mean in means)
    assert near(one - other, 0) and one.stderr < 0.02


def test_the_density_of_a_searched_posterior():
    m, points = searched.conflict(), [29.3, 29.5]
    assert all(
        map(near, m.pdf(points, 1, samples=4000), stats.norm(1500 / 51, 51**-0.5).pdf(points))
    )
    s = searched.regression()[2]
    slope = (s.cdf(18.4, 1, tol=1e-3) - s.cdf(18.2, 1, tol=1e-3)) / 0.2
    assert near(s.pdf(18.3, 1) - slope, 0) and s.pdf(-1, 1) == 0


def test_rtol():
    x = np.exp(np.sin(z()))
    found = x.mean(1, rtol=1e-3, method="mc")
    assert 0.7e-3 < found.stderr / found <= 1e-3
    rare = prob(searched.rp28(), 1, rtol=0.01, method="adaptive")
    assert rare.stderr <= 0.01 * rare
    with pytest.raises(ValueError, match="may be 0"):
        np.sin(z()).mean(1, rtol=0.01, method="mc")
    assert np.sin(z()).mean(1, rtol=0.01, tol=0.01, method="mc").stderr <= 0.01
    with pytest.raises(ValueError, match="rtol must be"):
        x.mean(rtol=0)


def noise(terms=10):
    return sum(np.sin(z()) for _ in range(terms))


def pareto():
    return from_scipy(stats.pareto(1.5))


def catastrophe():
    return Bernoulli(1e-5) * LogNormal(mu=16, sigma=0.5) + Normal(100, 10)


def unending():
    return loop(0, lambda s: s + Uniform(-1, 2), until=lambda s: s > 2) * 0


def hidden_cause(extra=lambda: 0):
    cause = Bernoulli(1e-6)
    return cause.observe(Normal(Normal(0, 0.3) + 8 * cause + extra(), 1), 8)


def far_cause():
    cause = z() > 4.75
    return cause.observe(Normal(np.sinh(Normal(0, 1e-4)) + 8 * cause, 1), 5)


_ODDS = stats.norm.sf(4.75) * stats.norm.pdf(3) / stats.norm.cdf(4.75) / stats.norm.pdf(5)
_OUTLIERS = np.append(np.linspace(0, 1, 999_999), 1e6)
RARE_BRANCHES = {
    "where": (lambda: where(Bernoulli(1e-5), 1e7, Normal(100, 10)) + noise(), 199.999),
    "product": (lambda: np.minimum(catastrophe() + noise(), 1e9), 200.6928239),
    "beside a loop": (lambda: np.minimum(catastrophe() + unending(), 1e9), 200.6928239),
    "table": (lambda: Categorical({0: 1 - 2e-6, 1e6: 1e-6, 3e6: 1e-6}) + noise(), 4),
    "mixture": (lambda: Categorical({z(): 1 - 1e-6, Normal(1e6, 9): 1e-6}) + noise(), 1),
    "data": (lambda: Choice(_OUTLIERS) + noise(), _OUTLIERS.mean()),
    "count": (lambda: repeat(Poisson(1e-6), Uniform(0, 2e6)).sum() + noise(), 1),
    "random chance": (lambda: 1e6 * Bernoulli(Uniform(0, 2e-6)) + noise(), 1),
    "nearly certain": (lambda: 1e6 * (Binomial(3, 1 - 1e-6) - 3) + noise(), -3),
    "batch": (lambda: (1e6 * Bernoulli([0.5, 1e-6, 0] * 9) * ([0, 1, 1] * 9)).sum() + noise(), 9),
    "in a repeat": (lambda: repeat(9, lambda: 1e6 * Bernoulli(1e-6) + np.sin(z())).sum(), 9),
    "in a loop": (lambda: loop(0, lambda s: s + 1e6 * Bernoulli(1e-6) + np.sin(z()), steps=9), 9),
    "layer": (lambda: np.clip(pareto() - 1e3, 0, 1e4) + noise() / 1e3, 0.0441763014),
    "bounded": (lambda: np.minimum(pareto(), 1000) + noise(), 2.9367544468),
    "comparison": (
        lambda: 1e5 * (z() * 1.0 + np.sin(z()) * 0 > 4) + noise(),
        1e5 * stats.norm.sf(4),
    ),
    "event tree": (
        lambda: 1e8 * Bernoulli(0.01) * Bernoulli(0.01) * Bernoulli(0.01) + noise(),
        100,
    ),
    "nested": (
        lambda: where(Bernoulli(0.002), where(Bernoulli(0.002), 2.5e7, 0), 0) + noise(),
        100,
    ),
    "two gates": (lambda: 1e7 * Bernoulli(Bernoulli(0.002) * 0.005) + noise(), 100),
    "tables": (
        lambda: 1e8 * math.prod(Categorical({0: 99, 1: 1}) for _ in range(3)) + noise(),
        100,
    ),
    "a tree in a repeat": (
        lambda: repeat(4, lambda: 1e8 * (Bernoulli(0.002) & Bernoulli(0.002)) + np.sin(z())).sum(),
        1600,
    ),
    "lookup": (
        lambda: Constant([0] * 10 + [1e5] * 999)[Poisson(Gamma(100, scale=0.02))] + noise(),
        1e5 * stats.nbinom.sf(9, 100, 1 / 1.02),
    ),
    "hidden cause": (lambda: hidden_cause(unending), 0.9999998221),
}


@pytest.mark.parametrize("method", ["auto", "mc"])
@pytest.mark.parametrize("name", RARE_BRANCHES)
def test_a_rare_branch_is_not_left_to_luck(name, method):
    make, truth = RARE_BRANCHES[name]
    found = np.minimum(make(), 1e30).mean(1, method=method)  # not a sum that could be taken apart
    assert abs(found - truth) < 5 * found.stderr + 1e-9
    assert found.stderr < 0.2 * abs(truth)


def test_a_summary_and_qmc_heed_a_rare_branch():
    assert near(np.minimum(catastrophe() + noise(), 1e9).summary(1)["mean"][0], 200.6928239)
    assert near((catastrophe() + noise()).mean(1, method="qmc"), 200.6928239)


def test_a_branch_that_is_out_of_reach_voids_the_error_bar():
    x = 1e9 * (z() > 6) + noise(4)
    assert near(x.mean(1), 1e9 * stats.norm.sf(6))
    for options in ({"samples": 10_000}, {"method": "mc"}, {"method": "qmc", "samples": 4096}):
        assert "rare branch" in repr(x.mean(1, **options))


def test_a_guard_that_cannot_matter_costs_no_draws():
    x = Normal(100, 10) + noise()
    for guarded in (where(x > 0, np.log(x), 0), np.maximum(x, 0)):
        found = guarded.mean(1)
        assert (found.method, found.samples, found.stderr < 1) == ("mc", 100_000, True)


def test_a_rare_cause_of_the_data():
    assert near(prob(hidden_cause(lambda: 1e-9 * noise()), 1), 0.9999998221)
    for method in ("adaptive", "mc"):
        assert near(prob(far_cause(), 1, method=method), _ODDS / (1 + _ODDS))


def test_a_weighted_quantile_never_has_an_error_of_zero():
    x = z()
    posterior = x.observe(searched._vast_t(x, 1), 5)
    for seed in range(10):
        for end, truth in zip(
            posterior.interval(0.99, seed, method="mc", samples=100_000),
            (0.6786136, 4.3213864),
            strict=True,
        ):
            assert end.stderr > 0 and abs(end - truth) <= 5 * end.stderr


def test_qmc_covers_a_skewed_law():
    """A true 94% has fewer than 265 of 300 once in 8,000 times. Without care it is about 80%."""
    x, truth = LogNormal(mu=0, sigma=1), math.exp(stats.norm.ppf(0.9))
    found = [x.quantile(0.9, seed, method="qmc", samples=1024) for seed in range(300)]
    assert sum(low <= truth <= high for low, high in (own.interval() for own in found)) >= 265


def test_a_bound_does_not_pass_for_a_number():
    none = prob(z() > 9, 1, method="mc")
    assert none < 1e-3 and 0 <= none <= 1 and sorted([0.5, none]) == [0, 0.5]
    for compare in (lambda: none < 1e-6, lambda: none >= 1e-6, lambda: 1e-6 > none):  # noqa: SIM300
        with pytest.raises(TypeError, match="cannot tell"):
            compare()


def test_the_evidence_of_a_condition_too_rare_for_a_float():
    assert log_evidence(z().condition(lambda x: x > 50)) == pytest.approx(special.log_ndtr(-50))


def test_gaussian_effects_are_integrated_out():
    """The eight schools of Rubin (1981)."""
    seen, errors = [28, 8, -3, 7, -1, 1, 18, 12], np.array([15, 10, 16, 11, 9, 11, 10, 18])
    spread = HalfNormal(5)
    effects = Normal(np.zeros(8), spread)
    posterior = effects[0].observe(Normal(effects, errors), seen)

    def density(t):
        return stats.halfnorm.pdf(t, 0, 5) * stats.norm.pdf(seen, 0, np.hypot(t, errors)).prod()

    mass = integrate.quad(density, 0, 60, epsabs=0)[0]
    first = integrate.quad(lambda t: density(t) * 28 * t * t / (t * t + 225), 0, 60, epsabs=0)[0]
    assert near(posterior.mean(1), first / mass)
    assert near(log_evidence(posterior, 1), math.log(mass))
    signed = Normal(np.zeros(8), z())
    with pytest.raises(ValueError, match="sigma must be"):
        signed[0].observe(Normal(signed, errors), seen).mean(1)


@pytest.mark.parametrize(
    ("law", "theirs", "data"),
    [
        (
            lambda t: Normal(np.exp(t * X), 0.5),
            lambda t: stats.norm(np.exp(t * X), 0.5).logpdf,
            np.exp(np.linspace(-1, 1, 70) ** 3),
        ),
        (
            lambda t: Normal(3 - t * X / 2 + t, 0.5 + t * t),
            lambda t: stats.norm(3 - t * X / 2 + t, 0.5 + t * t).logpdf,
            np.linspace(4, 3, 70) ** 1.1,
        ),
        (
            lambda t: Poisson(np.exp(t * X + 1)),
            lambda t: stats.poisson(np.exp(t * X + 1)).logpmf,
            np.arange(70) // 9,
        ),
        (
            lambda t: Bernoulli(special.ndtr(t * X)),
            lambda t: stats.bernoulli(special.ndtr(t * X)).logpmf,
            np.arange(70) % 9 < np.arange(70) / 9,
        ),
        (
            lambda t: Bernoulli(1 / (1 + np.exp(-t * X))),
            lambda t: stats.bernoulli(special.expit(t * X)).logpmf,
            np.arange(70) % 9 < np.arange(70) / 9,
        ),
        (
            lambda t: Choice([Normal(t, 1), Normal(-1, 2), Normal(2 * t, 0.5)]),
            lambda t: (
                lambda y: np.log(stats.norm([t, -1, 2 * t], [1, 2, 0.5]).pdf(y[:, None]).mean(1))
            ),
            np.linspace(-2, 3, 70),
        ),
        (
            lambda t: Choice([Cauchy(t, 1), Normal(-1, 2)]),
            lambda t: lambda y: np.log((stats.cauchy(t).pdf(y) + stats.norm(-1, 2).pdf(y)) / 2),
            np.linspace(-2, 3, 70),
        ),
    ],
)
def test_each_quick_likelihood_has_the_right_evidence(law, theirs, data):
    t, grid = z(), np.linspace(-4, 4, 401)
    logs = [theirs(own)(data).sum() + stats.norm.logpdf(own) for own in grid]
    found = log_evidence(t.observe(law(t), data), 1, method="adaptive")
    assert near(found, special.logsumexp(logs) + math.log(0.02)) and found.stderr < 0.02


@pytest.mark.parametrize("root", [np.sqrt, lift(math.sqrt)])
def test_a_rare_event_may_be_undefined_much_further_out(root):
    """The root's argument is negative with a chance of 1e-11."""
    noise = Normal(np.zeros(4), 0.1).cumsum()[-1]
    found = prob(root(Normal(10, 1.5)) + np.sinh(noise) > 4.6, 1, method="adaptive")

    def given(x):
        return stats.norm.pdf(x, 10, 1.5) * stats.norm.sf(np.arcsinh(4.6 - x**0.5) / 0.2)

    assert near(found, integrate.quad(given, 0, 30)[0]) and found.stderr < 0.05 * found


def test_a_function_that_fails_only_in_a_search_leaves_the_plain_answer():
    """Its argument is negative with a chance of 3e-7, which is too much to leave out."""
    model = lift(lambda x, y: math.sqrt(x) + y)(Normal(10, 2), Normal(np.zeros(4), 0.1).max())
    assert prob(model > 5.5, 1).method == "mc"


def test_a_thin_part_of_an_event_is_not_leapt_over():
    """A slab that wide draws never hit holds half of the chance."""

    def margin(x, y):
        return np.minimum(100 * abs(x - 1) - 6e-5, 5 - (x - y) / 2**0.5)

    fails = lift(margin, vectorized=True)(z(), z()) < 0
    truth = stats.norm.sf(5) + 1.2e-6 * stats.norm.pdf(1)
    assert near(prob(fails, 1, method="adaptive"), truth)


def test_an_impossible_way_does_not_hide_the_others():
    found = prob((np.sin(z()) > 2) | (z() > 6), 1, method="adaptive")
    assert found == pytest.approx(stats.norm.sf(6), rel=0.12)


@pytest.mark.parametrize("kind", searched.MIXED_MODELS)
def test_the_spread_of_a_mixed_model_is_not_short_of_its_tail(kind):
    """Over 12 seeds, as one hides a bias of an error or so. One false alarm in 300 runs."""
    (truth,) = searched.truths(f"mixed model, {kind}")
    runs = [searched.mixed_model(kind).mean(seed) for seed in range(12)]
    assert abs(np.mean([float(run - truth) / run.stderr for run in runs])) < 1.1


@pytest.mark.parametrize(
    "name", ["effects, uniform", "effects, under a root", "three trials each", "a noisy walk"]
)
def test_no_hierarchy_is_short_of_its_tail(name):
    """The bound is 3.8 deviations of the mean of 12 scores: one false alarm in 1,000 runs."""
    runs = [searched.estimates(name, seed) for seed in range(12)]
    for own, truth in zip(zip(*runs, strict=True), searched.truths(name), strict=True):
        assert abs(np.mean([float(run - truth) / run.stderr for run in own])) < 1.1


def test_a_posterior_in_doubt_is_still_worth_4000_draws():
    """Its error bars are doubled. With no more draws, they were 1.5 times this bound."""
    spread = searched.other_effects("under a root")[1]
    assert spread.mean(1).stderr < float(spread.stddev(1)) / math.sqrt(4000)


def test_a_plateau_of_a_vague_prior_is_not_taken_for_the_posterior():
    """One search in six ended there. A true error is past 5 once in 50,000 runs."""
    for seed in range(16):
        assert all(map(near, searched.estimates("saturation", seed), searched.truths("saturation")))


def test_each_value_in_a_short_discrete_vector_gets_a_search():
    """Left to luck, the unlikely patterns made the weights too uneven."""
    for seed in range(2):
        found = searched.selection(5).mean(seed, method="adaptive")
        assert all(map(near, found, searched.of_selection(5))) and found.method == "adaptive"


def test_likelihoods_too_small_to_compare_are_no_even_weights():
    rate = Uniform(1, 2)
    with pytest.raises(ValueError, match="effective"):
        rate.observe(Normal(np.sin(rate), 1), 1e20).mean(1, method="mc")


def test_a_wide_regression_needs_no_annealing():
    """Its particles lag, and a fit to them alone leaves few draws effective."""
    assert searched.linear_model("sixty predictors")[1].mean(1).samples < 12_000


NONE = np.zeros(5)
LOOSE_EFFECTS = {
    "groups with no data": lambda t: Gumbel(np.zeros(7), t)[np.array([0, 0, 2, 2, 5])],
    "one for all": lambda t: Gamma(2, scale=t) * np.arange(5) / 3,
    "a divisor": lambda t: 1 / Gamma(3 + NONE, rate=t + 1),
    "stacked with its divisor": lambda t: np.stack([t, *(Gumbel(0, t) for _ in range(4))]) / t,
    "subtracted": lambda t: 3 - Exponential(scale=t + NONE) / 2,
    "a moving support": lambda t: Pareto(2 + t + NONE, scale=t),
    "truncated": lambda t: Normal(NONE, t).truncate(0, 6),
    "two levels": lambda t: Weibull(3, scale=Pareto(3 + NONE[:3], scale=t)[np.arange(5) // 2]),
}


@pytest.mark.parametrize("name", LOOSE_EFFECTS)
def test_tilted_effects_keep_the_posterior_and_the_evidence(name):
    """The data are so loose that plain weights can serve as the oracle."""
    t = HalfNormal(3)
    effects = LOOSE_EFFECTS[name](t)
    posterior = joint(t, effects[1]).observe(Normal(effects, 1.5), [1.2, 3.1, 0.4, 2.2, 5])
    found, plain = (
        [*posterior.mean(1, method=method), log_evidence(posterior, 1, method=method)]
        for method in ("adaptive", "mc")
    )
    for own, other in zip(found, plain, strict=True):
        assert abs(own - other) < 5 * math.hypot(own.stderr, other.stderr) < 0.3


def test_a_posterior_that_the_outposts_cannot_follow_has_wider_error_bars(monkeypatch):
    def stderr():
        return searched.other_effects("under a root")[1].mean(1, samples=20_000).stderr

    doubled = stderr()
    monkeypatch.setattr(fit, "_DOUBT", 1.0)
    assert doubled == 2 * stderr()


@pytest.mark.parametrize("groups", [3, 400])
def test_chances_behind_counts_are_integrated_out(groups):
    """Four hundred are far more than a search could hold."""
    made = np.random.RandomState(1)
    trials = made.randint(1, 60, groups)
    counts = made.binomial(trials, made.beta(3, 12, groups))
    a, b = Uniform(0.5, 6), Uniform(1, 25)
    chances = Beta(a + np.zeros(groups), b)
    posterior = joint(a, chances[0]).observe(Binomial(trials, chances), counts)
    a, b = np.meshgrid(0.5 + (np.arange(110) + 0.5) / 20, 1 + (np.arange(120) + 0.5) / 5)
    logs = sum(stats.betabinom.logpmf(k, n, a, b) for k, n in zip(counts, trials, strict=True))
    weights = special.softmax(logs)
    truths = (weights * a).sum(), (weights * (a + counts[0]) / (a + b + trials[0])).sum()
    for found, truth in zip(posterior.mean(1, samples=20_000), truths, strict=True):
        assert near(found, truth) and found.stderr < 0.02
    evidence = log_evidence(posterior, 1, samples=20_000)
    assert near(evidence, special.logsumexp(logs) - math.log(logs.size))


def test_a_vast_concentration_leaves_a_binomial_count():
    size = Choice([1e3, 1e18])
    is_vast = (size > 1e9).observe(Binomial(40, Beta(0.3 * size, 0.7 * size)), 20)
    vast, other = stats.binom.pmf(20, 40, 0.3), stats.betabinom.pmf(20, 40, 300, 700)
    assert prob(is_vast) == pytest.approx(vast / (vast + other), rel=1e-9)


def test_a_chance_that_is_integrated_out_keeps_its_checks():
    a = Normal(1, 2)
    with pytest.raises(ValueError, match="Beta: a must"):
        a.observe(Binomial([5, 6], Beta(a + np.zeros(2), 2)), [1, 2]).mean(1)
    b = Uniform(1, 2)
    with pytest.raises(ValueError, match="impossible"):
        b.observe(Binomial([5, 6], Beta(b + np.zeros(2), 2)), [1, 7]).mean(1, samples=1000)
