"""Real problems with published answers. Each check is 4 standard errors: 6e-5 false alarms."""

import math

import numpy as np
import pytest
from scipy import stats

from alea_py import (
    Exponential,
    Gamma,
    LogNormal,
    MultivariateNormal,
    Normal,
    Poisson,
    StudentT,
    Uniform,
    correlation,
    from_scipy,
    joint,
    prob,
    repeat,
)


def check(estimate, answer, precision=0.01):
    """The answer is inside the error bar, and the bar is small enough to mean something."""
    assert abs(estimate - answer) <= 4 * estimate.stderr + 1e-5 * abs(answer) * (
        not estimate.samples
    )
    assert estimate.stderr <= precision * abs(answer)


def test_world_cup():
    a, b = Gamma(1.4, rate=1), Gamma(1.4, rate=1)
    a, b = a.observe(Poisson(a), 4), b.observe(Poisson(b), 2)
    check(prob(a > b, 1), 0.7614489917)
    check(prob(Poisson(a) > Poisson(b), 2), 0.5709954)


def test_eight_schools():
    mu, tau = Normal(0, 5), abs(5 * StudentT(1))
    thetas = [Normal(mu, tau) for _ in range(8)]
    model = joint(mu, tau, thetas[0])
    effects, errors = [28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]
    for theta, effect, error in zip(thetas, effects, errors, strict=True):
        model = model.observe(Normal(theta, error), effect)
    for estimate, answer in zip(model.mean(3), [4.396821, 3.597705, 6.211884], strict=True):
        check(estimate, answer)


def test_mass_calibration():
    mass = Normal(1e5, 0.05) + Normal(1.234, 0.02)
    buoyancy = (Uniform(1.1, 1.3) - 1.2) * (1 / Uniform(7000, 9000) - 1 / Uniform(7950, 8050))
    excess = mass * (1 + buoyancy) - 1e5
    check(excess.mean(4), 1.2340)
    check(excess.stddev(5), 0.0754797)
    for end, answer in zip(excess.interval(0.95, 6), [1.084433, 1.383567], strict=True):
        check(end, answer)


def test_impedance():
    sds = np.array([3.2e-3, 9.5e-6, 7.5e-4])
    correlations = np.array([[1, -0.36, 0.86], [-0.36, 1, -0.65], [0.86, -0.65, 1]])
    volts, amps, phase = MultivariateNormal(
        [4.999, 0.019661, 1.04446], np.outer(sds, sds) * correlations
    )
    resistance, reactance = volts / amps * np.cos(phase), volts / amps * np.sin(phase)
    check(resistance.mean(7), 127.73204)
    check(resistance.stddev(8), 0.069979)
    check(reactance.mean(9), 219.84661)
    check(reactance.stddev(10), 0.295717)
    check(correlation(resistance, reactance, 11), -0.59148)


def test_beam():
    strength = LogNormal.from_moments(3e6, 3e5)
    check(prob(strength <= Normal(750, 50) / (math.pi * 1e-4), 12, samples=10**6), 0.0291981946)


def test_flood():
    flow = from_scipy(stats.gumbel_r(1013, 558)).condition(lambda q: q > 0)
    friction = Normal(30, 7.5).condition(lambda k: k > 0)
    down, up = Uniform(49, 51), Uniform(54, 56)
    overflow = (flow / (300 * friction * np.sqrt((up - down) / 5000))) ** 0.6 + down - 58.5
    check(prob(overflow > 0, 13, samples=2 * 10**6), 6.40402e-4, precision=0.05)


@pytest.mark.parametrize("method", ["auto", "qmc"])
def test_ishigami(method):
    x, y, z = (Uniform(-math.pi, math.pi) for _ in range(3))
    f = np.sin(x) + 7 * np.sin(y) ** 2 + 0.1 * z**4 * np.sin(x)
    check(f.mean(14, method=method), 3.5)
    check(f.variance(15, method=method), 13.8445879407)


def test_claims():
    paid = repeat(Poisson(16), np.maximum(Exponential(scale=200) - 100, 0)).sum()
    check(paid.mean(16), 1940.898111)
    check(paid.stddev(17), 881.112504)
    check(paid.quantile(0.99, 18), 4408.3617)
    check(paid.condition(paid > 4408.3617).mean(19, samples=5000), 4883.0061)


@pytest.mark.parametrize("method", ["auto", "qmc"])
def test_asian_call(method):
    motion = repeat(10, Normal(0, math.sqrt(0.1))).cumsum()
    log_prices = math.log(100) + 0.01 * np.arange(1, 11) / 10 + 0.2 * motion
    payoff = math.exp(-0.06) * np.maximum(np.exp(log_prices.sum() / 10) - 100, 0)
    check(payoff.mean(20, method=method), 5.3425606635)


def test_rare_failure():
    failure = Normal(78064, 11710) * Normal(0.0104, 0.00156) < 146.14
    unseen = prob(failure, 21, method="mc")  # a hit has chance 1.4%
    assert unseen == 0
    assert unseen.interval()[1] == pytest.approx(3e-5, rel=0.01)
    assert str(unseen).startswith("< 3e-05")
    low, high = prob(failure, 22, samples=10**8).interval(0.9999)
    assert 0 < low < 1.4532947e-7 < high < 1e-6
