"""What copies share is never guessed. Each refusal's spellings are run here too."""

from fractions import Fraction

import numpy as np
import pytest
from checks import assert_exact_and_sampled, die, near
from scipy import integrate, special, stats

from alea_py import *


def posterior_mean(likelihood, low, high):
    mass = integrate.quad(likelihood, low, high, epsabs=0)[0]
    return integrate.quad(lambda x: x * likelihood(x), low, high, epsabs=0)[0] / mass


def discrete_mean(values, likelihood):
    return np.average(values, weights=[likelihood(value) for value in values])


@pytest.mark.parametrize("flip", [Bernoulli, lambda c: c.bind(Bernoulli)])
def test_a_doubtful_coin(flip):
    c = Choice([0.5, 0.75])
    with pytest.raises(AleaError, match=r"given=p\).*given=\(\)"):
        repeat(3, flip(c))
    for given, fair in ((c, Fraction(8, 35)), ((c,), Fraction(8, 35)), ((), Fraction(1, 2))):
        after = c.condition(repeat(3, flip(c), given=given).sum() == 3)
        assert prob(after == 0.5, method="rational").fraction == fair
        assert near(prob(after == 0.5, 1, method="mc"), fair)


def test_a_loan_book():
    z = Normal(0, 1)
    default = 0.2**0.5 * z + 0.8**0.5 * Normal(0, 1) < -2.3263478740408408
    with pytest.raises(AleaError, match="several draws"):
        repeat(1000, default)
    capital = repeat(1000, default, given=z).sum().quantile(0.999, 1, samples=50_000)
    assert near(capital, 147) and capital > 120


def test_one_source_needs_no_given():
    mixture = Choice([Normal(0, 1), Choice([Poisson(2), 4])])
    best = repeat(4, die()).sort()[1:].sum()
    steps = loop(0, lambda s: s + die(), steps=2)
    for one in (die(), np.exp(Normal(0, 0.1)), best, mixture, steps, deal(range(5), 2).sum()):
        variance = one.variance(1, samples=10**6)
        assert repeat(3, one).sum().variance(2) == pytest.approx(3 * variance, rel=0.05)
    rate = Choice([1, 2])
    for several in (Choice([Poisson(rate), 0]), repeat(rate, die()), Poisson(rate).truncate(1)):
        with pytest.raises(AleaError, match="several draws"):
            repeat(3, several)


def test_given_may_be_derived_a_joint_or_a_component():
    a, b = die(), die()
    assert_exact_and_sampled(repeat(2, a * 2 + b, given=a * 2).sum() ** 2, 441 + 18 * 35 / 12)
    assert repeat(2, a + b + die(), given=joint(a, b)).sum().variance() == pytest.approx(350 / 12)
    x, y = repeat(2, Choice([a, 0]), given=a)
    assert_exact_and_sampled(x * y, 91 / 24)
    assert covariance(a + b, (a + b).clone(given=a)) == pytest.approx(35 / 12)
    assert covariance(a + b, (a + b).clone(given=())) == 0
    with pytest.raises(AleaError, match="Add it to given="):
        (a * 2 + a + b).clone(given=a * 2)
    assert covariance(a + b, (a * 2 + a + b).clone(given=(a * 2, a))) == pytest.approx(35 / 4)
    with pytest.raises(AleaError, match="takes a variable"):
        repeat(2, a, given=0.5)


def test_evidence_on_what_is_shared_counts_once():
    c = Choice([0.5, 0.75])
    for after in (c.observe(Bernoulli(c), [1, 1, 1]), c.condition(Binomial(3, c) == 3)):
        for flip, given in (
            (Bernoulli(after), after),
            (Bernoulli(after), c),
            (Bernoulli(c), after),
        ):
            assert_exact_and_sampled(
                repeat(2, flip, given=given).prod(), (8 / 4 + 27 * 9 / 16) / 35
            )
    high = die().condition(lambda k: k > 4)
    assert_exact_and_sampled(repeat(2, high * c, given=c).prod(), 5.5**2 * (0.25 + 0.5625) / 2)


def test_a_body_that_draws_nothing():
    d = die()
    for build in (
        lambda: loop(0, lambda s: s + d, steps=10),
        lambda: loop(0, lambda s: s + d, until=lambda s: Bernoulli(0.5)),
        lambda: loop(0, lambda s: s + 1, until=lambda s: s >= d),
        lambda: repeat(10, lambda: d * 2),
        lambda: repeat(10, lambda: d.map(str)),
    ):
        with pytest.raises(AleaError, match=r"die\.clone\(\).*given=die"):
            build()
    assert loop(0, lambda s: s + d.clone(), steps=10).variance() == pytest.approx(350 / 12)
    assert loop(0, lambda s: s + d, steps=10, given=d).variance() == pytest.approx(3500 / 12)
    assert loop(0, lambda s: s + Bernoulli(0.5), until=lambda s: s >= d).steps.mean() == 7
    assert loop(d, lambda s: repeat(2, lambda: s).sum(), steps=2).mean() == 14
    c = Choice([0.5, 0.75])
    flip = Bernoulli(c)
    assert prob(loop(0, lambda s: s + flip.clone(given=c), steps=3, given=c) == 3) == 35 / 128
    other = die()
    with pytest.raises(AleaError, match="must cover"):
        loop(0, lambda s: s + d + other, steps=2, given=d)
    with pytest.raises(AleaError, match="must cover"):
        repeat(2, lambda: d + die(), given=())


def test_randomised_response():
    u = Uniform(0, 1)
    answer, data = Bernoulli(where(Bernoulli(u), 0.9, 0.05)), [1] * 20 + [0] * 80
    with pytest.raises(AleaError, match="given=X"):
        u.observe(answer, data)
    mean = u.observe(answer, data, given=u).mean(1)
    assert round(mean, 10) == 0.1833910081 and mean.stderr < 0.001


def test_a_latent_term_in_a_parameter():
    m, w = Normal(0, 10), Normal(0, 3)
    y, data = Normal(m + w, 1), [-3, 0, 3, 6, 1, 2]
    with pytest.raises(AleaError, match=r"given=\(X, W\)"):
        m.observe(y, data)
    assert near(m.observe(y, data, given=m).stddev(1), (1 / 100 + 6 / 10) ** -0.5)
    assert near(m.observe(y, data, given=(m, w)).stddev(1), (1 / 100 + 1 / (9 + 1 / 6)) ** -0.5)
    with pytest.raises(AleaError, match="must cover"):
        m.observe(y, data, given=w)


def test_parameters_that_are_plainly_shared():
    mu, sigma, ys = Normal(0, 1), Uniform(1, 1.001), [1, 2]
    assert round(mu.observe(Normal(mu, sigma), ys).mean(1), 10) == 0.9996667223
    assert near(mu.observe(mu + Normal(0, 1), ys).mean(1), 1)
    y = Normal(mu, 1)
    assert near(y.observe(y, ys).variance(1), 4 / 3)
    y = mu + Normal(0, 1)
    assert near(y.observe(y, ys, given=mu).variance(1), 4 / 3)
    for doubtful in (
        Normal(mu, Choice([1, 2])),
        Normal(Normal(mu, 1), 1),
        Poisson(LogNormal(mu=mu, sigma=1)),
        y + Normal(0, 1),
        mu * 2,
        Choice([mu, 0]),
    ):
        with pytest.raises(AleaError, match="observe: "):
            mu.observe(doubtful, ys)


def test_mixtures_are_new_in_each_observation():
    r = Choice([0.1, 3])
    count = Categorical([(0, 0.3), (Poisson(r), 0.7)])
    assert r.observe(count, [0] * 10).mean() == pytest.approx(0.1001023963)
    w = Uniform(0, 1)
    inflated = Categorical([(0, w), (Poisson(3), 1 - w)])
    truth = posterior_mean(lambda w: (w + (1 - w) * np.exp(-3)) ** 2 * (1 - w), 0, 1)
    assert near(w.observe(inflated, [0, 0, 2]).mean(1), truth)


def test_a_continuous_mixture_is_observed_by_its_density():
    mu, ys = Choice([0, 2]), np.array([1.5, 2.5, -9, 2])

    def truth(ys, shift=0):
        def likelihood(m):
            return np.prod(stats.norm.pdf(ys, m) + stats.norm.pdf(ys, m * shift, 9))

        return discrete_mean([0, 2], likelihood)

    y = Choice([Normal(mu, 1), Normal(0, 9)])
    assert_exact_and_sampled(mu.observe(y, ys), truth(ys))
    assert_exact_and_sampled(mu.observe(y, 1.5), truth([1.5]))
    assert_exact_and_sampled(
        mu.observe(mu + Choice([Normal(0, 1), Normal(0, 9)]), ys), truth(ys, 1)
    )
    b = Bernoulli(0.5)
    y = where(b, Normal(mu, 1), Normal(0, 9))
    assert_exact_and_sampled(mu.observe(y, ys, given=mu), truth(ys))
    inlier = stats.norm.pdf(1.5, [0, 2]).mean()
    assert_exact_and_sampled(b.observe(y, 1.5), inlier / (inlier + stats.norm.pdf(1.5, 0, 9)))


def test_an_atom_outweighs_a_density():
    p = Choice([0.2, 0.6])
    rain = Categorical([(0, p), (Exponential(rate=p), 1 - p)])
    truth = discrete_mean([0.2, 0.6], lambda p: p**2 * (1 - p) * stats.expon.pdf(1.5, 0, 1 / p))
    assert_exact_and_sampled(p.observe(rain, [0, 1.5, 0.0]), truth)


def test_a_censored_count():
    r = Choice([2, 4])
    assert_exact_and_sampled(r.observe(np.minimum(Poisson(r), 5), [3, 3, 5]) == 4, 0.8920448964)


def test_a_condition_is_no_truncation():
    r, data = Choice([0.2, 1, 2]), [1] * 8 + [2]
    k = Poisson(r).condition(lambda k: k > 0)
    for build in (
        lambda: r.observe(k, data),
        lambda: r.observe(k, data, given=r),
        lambda: r.observe(k, 1),
        lambda: repeat(3, k),
        lambda: repeat(3, k, given=r),
        lambda: repeat(3, k, given=()),
        lambda: repeat(3, lambda: Poisson(r).condition(lambda k: k > 0)),
    ):
        with pytest.raises(AleaError, match=r"truncate\(1\)"):
            build()
    assert_exact_and_sampled(r.observe(Poisson(r).truncate(1), data), 0.2709496249)
    mu, noise = Choice([0, 1]), Normal(0, 1).condition(lambda z: z > 0)
    truth = special.expit(stats.norm.logpdf([1, 0.5]).sum() - stats.norm.logpdf([2, 1.5]).sum())
    assert_exact_and_sampled(mu.observe(mu + noise, [2, 1.5]), truth)


def test_one_draw_is_observed_once():
    u, a, b = Uniform(0, 1), die(), die()
    flip = Bernoulli(u)
    for make in (lambda: flip, lambda: a, lambda: a + b, lambda: u * 2):
        with pytest.raises(AleaError, match="pass a list"):
            u.observe(make(), 1).observe(Bernoulli(u), 0).observe(make(), 1)
    assert near(u.observe(flip, [1, 1]).mean(1), 3 / 4)
    assert near(u.observe(flip, [1]).observe(flip, [1]).mean(1), 3 / 4)


def test_one_observation_written_twice_counts_once():
    u = Uniform(0, 1)
    flip = Bernoulli(u)
    assert near((u.observe(flip, 1) + u.observe(flip, 1)).mean(1), 4 / 3)


def test_a_rare_atom_is_not_taken_for_the_density():
    k = Categorical({3: 1e-12, 0: 1})
    assert k.observe(Choice([k * 1, Normal(0, 1)]), [3], given=k).mean(1) == 3


def test_the_order_of_observations_does_not_matter():
    a, b, c = Normal(0, 1), Normal(0, 1), Normal(0, 1)
    assert a.observe(a + b, 1).observe(b, 0.25).mean() == 0.75
    assert a.observe(b, 0.25).observe(a + b, 1).mean() == 0.75
    assert a.observe(a + b + c, 1).observe(b + c, 0.5).observe(2 * c, 3).mean() == 0.5


def test_rows_of_a_joint_are_not_read_as_columns():
    mu = Normal(0, 1)
    a, b = Normal(mu, 1), Normal(2 * mu, 1)
    with pytest.raises(AleaError, match=r"observe\(A, xs\)\.observe\(B, ys\)"):
        mu.observe(joint(a, b), [(1, 2), (3, 4)])
    assert near(mu.observe(a, [1, 3]).observe(b, [2, 4]).mean(1), 16 / 11)
    assert near(mu.observe(joint(a, b), ([1, 3], [2, 4])).mean(1), 16 / 11)
