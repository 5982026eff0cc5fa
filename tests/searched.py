"""Posteriors and rare events with known answers, for the adaptive sampler's tests and benchmarks.

Each problem gives a query, which takes the usual options, and the true values. Those that are not
published come from closed forms, or from grids and SciPy's rules.
"""

import math
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy import integrate, special, stats

from alea_py import *


def column(file, name):
    return np.genfromtxt(Path(__file__).parent / "data" / file, delimiter=",", names=True)[name]


SCORE, IQ = column("kidiq.csv", "kid_score")[:350], column("kidiq.csv", "mom_iq")[:350]
COAL, MIXED = column("coal.csv", "disasters"), column("mixture.csv", "y")
_made = np.random.RandomState(1)  # its stream never changes
GROUPS = 2 + _made.normal(0, 1, 30) + _made.normal(0, 0.3, 30)
DESIGN = np.column_stack([np.ones(500), _made.normal(0, 1, (500, 2)) @ [[1, 0.6], [0, 0.8]]])
OUTCOMES = (_made.uniform(size=500) < special.expit(DESIGN @ [-0.5, 1, 2])) * 1
COUNTS = _made.poisson(np.exp(_made.normal(2, 0.7, 20)))
WIDE = _made.standard_t(4, 100)
SCHOOL, CLASS = np.arange(120) % 12, np.arange(120) // 15
DOSE, FUNDS = _made.normal(0, 1, 120), _made.normal(0, 1, 12)[SCHOOL]
MARKS = 10 + 2 * _made.normal(0, 1, 12)[SCHOOL] * (1 + DOSE) + _made.normal(0, 2, 8)[CLASS]


def z():
    return Normal(0, 1)


def regression(copies=1):
    a, b, s = Normal(0, 50), Normal(0, 2), Exponential(scale=20)
    return joint(a, b, s).observe(Normal(a + b * np.tile(IQ, copies), s), np.tile(SCORE, copies))


def change_point(copies=1):
    k, a, b = Choice(range(1, 111)), Exponential(rate=1), Exponential(rate=1)
    rates = where(np.tile(np.arange(111), copies) < k, a, b)
    return joint(k, a, b).observe(Poisson(rates), np.tile(COAL, copies))


def mixture(ordered=True, data=MIXED):
    m1, m2, s1, s2, w = Normal(0, 2), Normal(0, 2), HalfNormal(2), HalfNormal(2), Beta(5, 5)
    law = Categorical([Normal(m1, s1), Normal(m2, s2)], weights=[w, 1 - w])
    if ordered:
        return joint(m1, m2, s1, s2, w).observe(law, data).condition(m1 < m2)
    return (m1 < m2).observe(law, data)


def _vast_t(loc, scale):
    """A normal law that no conjugate rule takes."""
    return StudentT(1e12, loc=loc, scale=scale)


def conflict(copies=1, noise=_vast_t):
    m = z()
    return m.observe(noise(m, 1), np.tile(30 + np.linspace(-1, 1, 50), copies))


def thirty_groups(copies=1, noise=Normal):
    m, t = Normal(0, 5), Exponential(rate=1)
    effects = repeat(30 * copies, Normal(m, t), given=(m, t))
    return joint(m, t, effects[0]).observe(noise(effects, 0.3), np.tile(GROUPS, copies))


def logistic(copies=1):
    beta = Normal(np.zeros(3), 3)
    chances = special.expit(np.tile(DESIGN, (copies, 1)) @ beta)
    return beta.observe(Bernoulli(chances), np.tile(OUTCOMES, copies))


def on_grid(log_density, values, *axes):
    """The means of some functions under a density, by the midpoint rule."""
    points = np.meshgrid(*axes, indexing="ij", sparse=True)
    logs = log_density(*points)
    weights = np.exp(logs - logs.max())
    return [float((weights * value).sum() / weights.sum()) for value in values(*points)]


def of_groups():
    def log_density(m, t):
        return sum(stats.norm.logpdf(y, m, np.hypot(t, 0.3)) for y in GROUPS) - m * m / 50 - t

    def values(m, t):
        return m, t, m + t * t / (t * t + 0.09) * (GROUPS[0] - m)

    return on_grid(log_density, values, np.linspace(0, 4, 200), np.linspace(0.2, 3, 200))


def of_logistic():
    def log_density(a, b, c):
        scores = (
            (a + b * x + c * y) * (2 * k - 1) for (_, x, y), k in zip(DESIGN, OUTCOMES, strict=True)
        )
        return sum(map(special.log_expit, scores)) - (a * a + b * b + c * c) / 18

    axes = (np.linspace(c - r, c + r, 25) for c, r in ((-0.5, 1), (1, 1.2), (2.1, 1.6)))
    return on_grid(log_density, lambda *beta: beta, *axes)


def unequal_modes():
    """A narrow mode at -2 and a wide one at 3, in two dimensions."""
    x, y = Normal(0, 3), Normal(0, 3)
    distance = where(x < 0, np.hypot(x + 2, y) / 0.03, np.hypot(x - 3, y - 1) / 0.1)
    return (x < 0).observe(Normal(distance, 1), 0)


def of_unequal_modes():
    narrow, wide = (
        s * s * stats.norm.pdf(centre, 0, math.hypot(3, s)).prod()
        for centre, s in (([-2, 0], 0.03), ([3, 1], 0.1))
    )
    return [narrow / (narrow + wide)]


def funnel():
    """Nine effects that the data pin near 0, whatever their spread."""
    v = Normal(0, 3)
    effects = Normal(np.zeros(9), np.exp(v / 2))
    return v.observe(_vast_t(effects, 0.3), np.linspace(-0.6, 0.6, 9))


def of_funnel():
    def log_density(v):
        spread = np.sqrt(np.exp(v) + 0.09)
        return sum(stats.norm.logpdf(y, 0, spread) for y in np.linspace(-0.6, 0.6, 9)) - v * v / 18

    return on_grid(log_density, lambda v: [v], np.linspace(-25, 10, 2000))


def ridge():
    x, y = z(), z()
    return joint(x, y).observe(Normal(y - x * x + 0.3 * x, 0.03), -1)


def of_ridge():
    def log_density(x):
        return -x * x / 2 - (x * x - 0.3 * x - 1) ** 2 / 2 / 1.0009

    return on_grid(
        log_density, lambda x: [x, (x * x - 0.3 * x - 1) / 1.0009], np.linspace(-6, 6, 999)
    )


def boundary():
    """Uniform data, so that the likelihood is greatest at the edge of its support."""
    low, high = Normal(0, 3), Normal(5, 3)
    return joint(low, high).condition(low < high).observe(Uniform(low, high), np.linspace(1, 4, 60))


def of_boundary():
    def log_density(low, high):
        return -60 * np.log(high - low) - low * low / 18 - (high - 5) ** 2 / 18

    gaps = (np.arange(1500) + 0.5) / 1000
    return on_grid(log_density, lambda *ends: ends, 1 - gaps, 4 + gaps)


def rare_hypothesis():
    """A shift of unknown size, with a prior chance of one in a million."""
    shifted, size = Bernoulli(1e-6), Normal(0, 30)
    return shifted.observe(Normal(shifted * size, 1), np.full(16, 1.55), given=(shifted, size))


def of_rare_hypothesis():
    odds = 1e-6 * stats.norm.pdf(1.55, 0, math.hypot(30, 0.25)) / stats.norm.pdf(1.55, 0, 0.25)
    return [odds / (odds + 1 - 1e-6)]


def count_hierarchy():
    m, t = Normal(0, 3), HalfNormal(1)
    return joint(m, t).observe(Poisson(np.exp(Normal(m + np.zeros(20), t))), COUNTS)


def of_count_hierarchy():
    effect = np.linspace(-4, 7, 600)

    def log_density(m, t):
        prior = stats.norm.pdf(effect, m[..., None], t[..., None])
        each = prior @ stats.poisson.pmf(COUNTS, np.exp(effect)[:, None])
        return np.log(each).sum(-1) - m * m / 18 - t * t / 2

    return on_grid(
        log_density, lambda *own: own, np.linspace(0.5, 3.5, 60), np.linspace(0.1, 2.5, 60)
    )


MIXED_MODELS = ("covariate", "slopes", "crossed", "nested", "conditioned", "Student's effects")


def mixed_model(kind):
    """The spread of twelve effects that trade against other terms, as formulas write them."""
    a, b, t, other = Normal(0, 20), Normal(0, 20), HalfNormal(5), HalfNormal(5)
    effects = t * Normal(np.zeros(12), 1)[SCHOOL]
    means = {
        "covariate": a + b * FUNDS + effects,
        "slopes": a + b * DOSE + Normal(np.zeros(12), t)[SCHOOL] * DOSE,
        "crossed": a + effects + Normal(np.zeros(8), other)[CLASS],
        "nested": Normal(Normal(a + np.zeros(6), t)[np.arange(12) // 2], other)[SCHOOL],
        "conditioned": _vast_t(0, 20) + effects,
        "Student's effects": a + t * _vast_t(np.zeros(12), 1)[SCHOOL],
    }
    spread = t.observe(Normal(means[kind], 1), MARKS)
    return spread.condition(effects[0] + t < 99) if kind == "conditioned" else spread


def of_mixed_model(kind):
    schools, classes, ones = np.eye(12)[SCHOOL], np.eye(8)[CLASS], np.ones(120)
    fixed, *random = {
        "covariate": (np.c_[ones, FUNDS], schools),
        "slopes": (np.c_[ones, DOSE], schools * DOSE[:, None]),
        "crossed": (ones[:, None], schools, classes),
        "nested": (ones[:, None], np.eye(6)[SCHOOL // 2], schools),
    }.get(kind, (ones[:, None], schools))
    design = np.hstack([fixed, *random])
    squares, pull = design.T @ design, design.T @ MARKS

    @np.vectorize
    def log_density(*spreads):
        variances = np.repeat(np.square([20, *spreads]), [m.shape[1] for m in (fixed, *random)])
        precision = squares + np.diag(1 / variances)
        volume = np.log(variances).sum() + np.linalg.slogdet(precision)[1]
        fit = pull @ np.linalg.solve(precision, pull)
        return (fit - volume) / 2 - np.square(spreads).sum() / 50

    return on_grid(log_density, lambda t, *_: [t], *[np.arange(0.1, 16, 0.2)] * len(random))


# Ten pumps' failures, and thousands of hours, rounded (Gaver and O'Muircheartaigh, 1987).
FAILURES = np.array([5, 1, 5, 14, 3, 19, 1, 1, 4, 22])
HOURS = np.array([94, 16, 63, 126, 5, 31, 1, 1, 2, 10])


def gamma_rates():
    shape, rate = Exponential(scale=5), Exponential(scale=5)
    return shape.observe(Poisson(HOURS * Gamma(shape + np.zeros(10), rate=rate)), FAILURES)


def of_gamma_rates():
    def log_density(shape, rate):
        pairs = zip(FAILURES, HOURS, strict=True)
        each = (stats.nbinom.logpmf(count, shape, rate / (rate + hours)) for count, hours in pairs)
        return sum(each) - (shape + rate) / 5

    cells = np.arange(500) + 0.5
    return on_grid(log_density, lambda shape, _: [shape], cells / 100, cells / 50)


# For each: twelve effects of spread t about an intercept a, their law in SciPy, and the noise.
_ZEROS = np.zeros(12)
EFFECTS = {
    "Laplace": (lambda a, t: a + from_scipy(stats.laplace, _ZEROS, t), stats.laplace, 0.3),
    "Gumbel, loosely measured": (lambda a, t: a + Gumbel(_ZEROS, t), stats.gumbel_r, 2.5),
    "uniform": (lambda a, t: Uniform(a + _ZEROS, a + t), stats.uniform, 0.3),
    "Cauchy, listed": (lambda a, t: a + np.stack([Cauchy(0, t) for _ in _ZEROS]), stats.cauchy, 1),
    "under a root": (
        lambda a, t: a + t * np.sqrt(Exponential(scale=1 + _ZEROS)),
        partial(stats.weibull_min, 2),
        0.3,
    ),
}
YIELDS = 10 + _made.gumbel(0, 2, 12)
TRIALS = _made.binomial(3, special.expit(_made.normal(0, 1.5, 20)))
PREDICTORS = _made.normal(0, 1, (400, 60))
RESPONSES = PREDICTORS @ _made.normal(0, 0.5, 60) + _made.normal(0, 1, 400)
WALKED = _made.normal(0, 0.5, 25).cumsum() + _made.normal(0, 0.5, 25)
RETURNS = _made.normal(0, np.exp(_made.normal(0, 0.3, 40).cumsum()))
READINGS = _made.normal(_made.normal(0, 1, (10, 1)), _made.lognormal(0, 0.6, (10, 1)), (10, 6))


def by_cells(law, likelihoods, edges, log_prior, intercepts, spreads):
    """The means of a and t, where each group's level has `law(a, t)` and is summed out by cells."""
    table = likelihoods((edges[1:, None] + edges[:-1, None]) / 2)

    def log_density(a, t):
        each = [np.diff(law(own, t.T).cdf(edges)) @ table for own in a.ravel()]
        return np.log(np.array(each) + 1e-300).sum(-1) + log_prior(a, t)

    with np.errstate(over="ignore"):
        return on_grid(log_density, lambda *own: own, intercepts, spreads)


def other_effects(kind):
    make, _, noise = EFFECTS[kind]
    a, t = Normal(0, 20), HalfNormal(5)
    return joint(a, t).observe(Normal(make(a, t), noise), YIELDS)


def of_other_effects(kind):
    _, law, noise = EFFECTS[kind]
    edges = np.arange(YIELDS.min() - 6 * noise, YIELDS.max() + 6 * noise, noise / 20)
    return by_cells(
        law,
        lambda level: stats.norm.pdf(YIELDS, level, noise),
        edges,
        lambda a, t: -a * a / 800 - t * t / 50,
        np.arange(-2, 20, 0.1),
        np.arange(0.05, 25, 0.1),
    )


def frailties():
    """Gamma effects with a mean of 1, that multiply a rate."""
    rate, shape = Gamma(2, scale=4), Exponential(scale=5)
    return joint(rate, shape).observe(
        Poisson(rate * Gamma(shape + _ZEROS, rate=shape)), COUNTS[:12]
    )


def of_frailties():
    def log_density(rate, shape):
        each = (stats.nbinom.logpmf(count, shape, shape / (shape + rate)) for count in COUNTS[:12])
        return sum(each) + np.log(rate) - rate / 4 - shape / 5

    cells = np.arange(500) + 0.5
    return on_grid(log_density, lambda *own: own, cells / 10, cells / 10)


def few_trials():
    """Normal effects on the logit scale, each of which three trials measure."""
    a, t = Normal(0, 2), HalfNormal(3)
    return joint(a, t).observe(Binomial(3, special.expit(a + Normal(np.zeros(20), t))), TRIALS)


def of_few_trials():
    return by_cells(
        stats.norm,
        lambda level: stats.binom.pmf(TRIALS, 3, special.expit(level)),
        np.sinh(np.linspace(-5, 5, 500)),
        lambda a, t: -a * a / 8 - t * t / 18,
        np.arange(-7, 7, 0.1),
        np.arange(0.05, 14, 0.1),
    )


def noisy_walk():
    """The data can hardly tell the spread of the steps from that of the noise."""
    t, s = HalfNormal(1), HalfNormal(1)
    return joint(t, s).observe(Normal(Normal(np.zeros(25), t).cumsum(), s), WALKED)


def of_noisy_walk():
    squares, axes = np.linalg.eigh(np.minimum.outer(*[np.arange(1, 26)] * 2))

    def log_density(t, s):
        variances = t[..., None] ** 2 * squares + s[..., None] ** 2
        terms = np.log(variances) + (WALKED @ axes) ** 2 / variances
        return -(terms.sum(-1) + t * t + s * s) / 2

    return on_grid(log_density, lambda *own: own, *[np.arange(0.005, 3, 0.01)] * 2)


def volatility():
    """Returns whose log deviation takes a random walk."""
    start, t = Normal(0, 2), HalfNormal(0.5)
    deviations = np.exp(start + Normal(np.zeros(40), t).cumsum())
    return t.observe(Normal(0, deviations), RETURNS)


def of_volatility():
    levels = np.arange(-7, 7, 0.02)
    likelihoods = stats.norm.pdf(RETURNS[:, None], 0, np.exp(levels))

    @np.vectorize
    def log_density(t):
        step = stats.norm.pdf(np.arange(-300, 301) * 0.02, 0, t)
        belief = stats.norm.pdf(levels, 0, 2)
        for own in likelihoods:
            belief = np.convolve(belief, step / step.sum(), "same") * own
        return np.log(belief.sum()) - 2 * t * t

    return on_grid(log_density, lambda t: [t], np.arange(0.01, 1.5, 0.02))


def own_spreads():
    """Ten groups of six, each with a mean and a deviation of its own."""
    a, t, b, u = Normal(0, 3), HalfNormal(2), Normal(0, 1), HalfNormal(1)
    means, deviations = Normal(a + np.zeros(10), t), np.exp(Normal(b + np.zeros(10), u))
    group = np.arange(60) // 6
    return joint(t, u).observe(Normal(means[group], deviations[group]), READINGS.ravel())


def of_own_spreads():
    edges = np.linspace(-4, 4, 321)
    variances = np.exp(edges[1:] + edges[:-1])
    centres, squares = READINGS.mean(1), 6 * READINGS.var(1)

    def log_density(a, t, b, u):
        cells = np.diff(stats.norm.cdf(edges, b[0, 0, ..., None], u[0, 0, ..., None]))
        total = -a * a / 18 - t * t / 8 - b * b / 2 - u * u / 2
        for centre, square in zip(centres, squares, strict=True):
            between = stats.norm.pdf(centre, a[..., 0], np.sqrt(t[..., 0] ** 2 + variances / 6))
            within = np.exp(-square / variances / 2) / variances**2.5
            total = total + np.log(np.tensordot(between * within, cells, (2, 2)) + 1e-300)
        return total

    axes = np.arange(-4, 4, 0.2), np.arange(0.05, 6, 0.1), np.arange(-2, 2, 0.1)
    return on_grid(log_density, lambda a, t, b, u: [t, u], *axes, np.arange(0.025, 3, 0.05))


# For each: the design, the responses, and the spreads of the priors on coefficients and on noise.
_FEW = PREDICTORS[:30, :4]
REGRESSIONS = {
    "sixty predictors": (PREDICTORS, RESPONSES, 2, 3),
    "vague priors": (_FEW, _FEW @ [1, 2, -3, 4] + PREDICTORS[:30, 4] / 5, 1000, 500),
    "eight points": (np.vander(np.arange(8.0), 2), [1, 2.2, 2.8, 4.1, 5.3, 5.8, 7.2, 7.9], 100, 50),
}


def linear_model(kind):
    design, responses, spread, noise = REGRESSIONS[kind]
    beta, s = Normal(np.zeros(design.shape[1]), spread), HalfNormal(noise)
    return joint(beta[0], s).observe(Normal(design @ beta, s), responses)


def of_linear_model(kind):
    design, responses, spread, noise = REGRESSIONS[kind]
    left, singular, right = np.linalg.svd(design, full_matrices=False)
    along = left.T @ responses
    residual = np.square(responses - left @ along).sum()

    def log_density(log_s):
        squares = np.exp(2 * log_s)
        variances = squares[:, None] + (spread * singular) ** 2
        rest = residual / squares + (len(design) - len(along)) * 2 * log_s + squares / noise**2
        return log_s - ((along**2 / variances + np.log(variances)).sum(1) + rest) / 2

    def values(log_s):
        s = np.exp(log_s)
        return (singular * along / (singular**2 + (s[:, None] / spread) ** 2)) @ right[:, 0], s

    return on_grid(log_density, values, np.linspace(-8, 8, 4000))


YEARS, AGES = np.arange(1980.0, 2020), np.linspace(40, 80, 60)
CASES = _made.poisson(np.exp(2 + 0.03 * (YEARS - 2000)))
LIVES = _made.exponential(np.exp(5 - AGES / 20))
POISONS = np.linspace(1.69, 1.88, 8)
KILLED = _made.binomial(60, special.ndtr(19.7 * POISONS - 35))
# For each: the predictor, the data, their law given a + b x, and their log density.
LINKS = {
    "counts by year": (
        YEARS,
        CASES,
        lambda at: Poisson(np.exp(at)),
        lambda y, at: y * at - np.exp(at),
    ),
    "survival by age": (
        AGES,
        LIVES,
        lambda at: Exponential(rate=np.exp(at)),
        lambda y, at: at - y * np.exp(at),
    ),
    "probit": (
        POISONS,
        KILLED,
        lambda at: Binomial(60, special.ndtr(at)),
        lambda y, at: stats.binom.logpmf(y, 60, special.ndtr(at)),
    ),
}


def linked(kind):
    """Under nearly all of these priors, the likelihood overflows or rounds to 0."""
    x, data, law, _ = LINKS[kind]
    a, b = Normal(0, 1000), Normal(0, 1000)
    return b.observe(law(a + b * x), data)


def of_linked(kind):
    x, data, _, log_likelihood = LINKS[kind]

    def log_density(middle, spread):
        b = spread / x.std()
        each = (
            log_likelihood(y, middle + b * own) for own, y in zip(x - x.mean(), data, strict=True)
        )
        return sum(each) - ((middle - b * x.mean()) ** 2 + b * b) / 2e6

    axes = np.linspace(-4, 4, 500), np.linspace(-1, 2.5, 500)
    return on_grid(log_density, lambda _, spread: [spread / x.std()], *axes)


DOSES = np.tile([0.02, 0.06, 0.11, 0.22, 0.56, 1.1], 2)
RATES = 210 * DOSES / (0.06 + DOSES) + np.random.RandomState(7).normal(0, 10, 12)


def saturation():
    """For nearly all of the prior the curve is a straight line, which fits fairly well."""
    top, half, s = Uniform(0, 1e4), Uniform(0, 1e3), Uniform(0, 1e3)
    return joint(top, half).observe(Normal(top * DOSES / (half + DOSES), s), RATES)


def of_saturation():
    def log_density(top, half):
        pairs = zip(DOSES, RATES, strict=True)
        squares = sum((rate - top * dose / (half + dose)) ** 2 for dose, rate in pairs)
        return np.log(top * half) - 5.5 * np.log(squares)

    axes = np.geomspace(50, 1e4, 1500), np.geomspace(1e-3, 1e3, 1500)
    return on_grid(log_density, lambda *own: own, *axes)


_for_selection = np.random.RandomState(7)
CANDIDATES = _for_selection.normal(size=(50, 5))
SELECTED = CANDIDATES @ [2, 0, 0.4, 0, 0] + _for_selection.normal(size=50)


def selection(count=3):
    """The chances that two of some predictors are in a regression. One is unlikely."""
    is_in, beta, s = Bernoulli(np.full(count, 0.5)), Normal(np.zeros(count), 10), HalfNormal(10)
    means = CANDIDATES[:, :count] @ (is_in * beta)
    return is_in.observe(Normal(means, s), SELECTED)[1:3]


def of_selection(count=3):
    patterns, s = np.array(list(np.ndindex(*[2] * count))), np.linspace(0.4, 4, 400)

    def log_evidence(pattern):
        design = CANDIDATES[:, :count] * pattern
        squares, axes = np.linalg.eigh(100 * design @ design.T)
        variances = squares + s[:, None] ** 2
        terms = np.log(variances) + (SELECTED @ axes) ** 2 / variances
        return special.logsumexp(-terms.sum(1) / 2 - s * s / 200)

    return (special.softmax(list(map(log_evidence, patterns))) @ patterns)[1:3]


def hundred():
    x = repeat(100, z())
    return joint(x[0], x.sum()).observe(StudentT(4, loc=x, scale=0.5), WIDE)


def of_hundred():
    def mean(y):
        def log_density(x):
            return stats.t.logpdf(y, 4, x, 0.5) - x * x / 2

        return on_grid(log_density, lambda x: [x], np.linspace(-9, 9, 999))[0]

    return [mean(WIDE[0]), sum(map(mean, WIDE))]


def given_a_failure():
    """The first of six inputs, given that the sum of their squares is large."""
    x = repeat(6, z())
    return (x[0] ** 2).condition((x**2).sum() > 50)


def rp25():
    x, y = z(), z()
    return (x**2 - 8 * y + 16 < 0) & (y - 16 * x + 32 < 0)


def rp28():
    return Normal(78064, 11710) * Normal(0.0104, 0.00156) < 146.14


def rp63():
    return z() > 0.1 * (repeat(99, z()) ** 2).sum() - 4.5


def rp14():
    scale = 350 * math.sqrt(6) / math.pi
    a, b, c = Uniform(70, 80), Normal(39, 0.1), Gumbel(1500 - np.euler_gamma * scale, scale)
    d, e = Normal(400, 0.1), Normal(250000, 35000)
    return a < 32 / (math.pi * b**3) * np.sqrt(c**2 * d**2 / 16 + e**2)


def hidden_regions():
    """Two ways to fail, on different scales, inside a function that shows neither."""
    margin = lift(lambda x, y: np.minimum(4.5 - x, 1000 * (4.4 - y)), vectorized=True)
    return margin(z(), z()) < 0


def one_big_jump():
    return repeat(6, Pareto(2, scale=1)).sum() > 10_000


def barrier():
    return loop(0, lambda s: s + z(), steps=20).path[-1] > 25


def rare_route():
    """Half of the failures need a rare event, and the others a far tail."""
    return Bernoulli(1e-7) * Uniform(5, 9) + z() > 5.2


def of_rare_route():
    given = integrate.quad(lambda u: stats.norm.sf(5.2 - u), 5, 9)[0] / 4
    return [1e-7 * given + (1 - 1e-7) * stats.norm.sf(5.2)]


def _mean(make):
    return lambda *args, **options: make().mean(*args, **options)


def _prob(make):
    return lambda *args, **options: prob(make(), *args, **options)


POSTERIORS = {
    "regression": (_mean(regression), lambda: [25.204464, 0.619798, 18.301764]),
    "its log evidence": (
        lambda *a, **k: log_evidence(regression(), *a, **k),
        lambda: [-1523.19544],
    ),
    "change point": (_mean(change_point), lambda: [40.002758, 3.066227, 0.936064]),
    "mixture": (_mean(mixture), lambda: [-2.733127, 2.869789, 1.028739, 1.023417, 0.621393]),
    "mixture, unordered": (_prob(lambda: mixture(False)), lambda: [0.5]),
    "prior in conflict": (_mean(conflict), lambda: [1500 / 51]),
    "thirty groups": (_mean(thirty_groups), of_groups),
    "thirty groups, not conjugate": (_mean(lambda: thirty_groups(noise=_vast_t)), of_groups),
    "logistic regression": (_mean(logistic), of_logistic),
    "unequal modes": (_prob(unequal_modes), of_unequal_modes),
    "funnel": (_mean(funnel), of_funnel),
    "curved ridge": (_mean(ridge), of_ridge),
    "hard boundary": (_mean(boundary), of_boundary),
    "rare hypothesis": (_prob(rare_hypothesis), of_rare_hypothesis),
    "hierarchy of counts": (_mean(count_hierarchy), of_count_hierarchy),
    **{
        f"mixed model, {kind}": (_mean(partial(mixed_model, kind)), partial(of_mixed_model, kind))
        for kind in MIXED_MODELS
    },
    "gamma rates": (_mean(gamma_rates), of_gamma_rates),
    **{
        f"effects, {kind}": (_mean(partial(other_effects, kind)), partial(of_other_effects, kind))
        for kind in EFFECTS
    },
    "frailties": (_mean(frailties), of_frailties),
    "three trials each": (_mean(few_trials), of_few_trials),
    "a noisy walk": (_mean(noisy_walk), of_noisy_walk),
    "stochastic volatility": (_mean(volatility), of_volatility),
    "spreads of their own": (_mean(own_spreads), of_own_spreads),
    **{
        kind: (_mean(partial(linear_model, kind)), partial(of_linear_model, kind))
        for kind in REGRESSIONS
    },
    **{kind: (_mean(partial(linked, kind)), partial(of_linked, kind)) for kind in LINKS},
    "saturation": (_mean(saturation), of_saturation),
    "variable selection": (_mean(selection), of_selection),
    "a hundred parameters": (_mean(hundred), of_hundred),
    "an input given failure": (
        _mean(given_a_failure),
        lambda: [stats.chi2.sf(50, 8) / stats.chi2.sf(50, 6)],
    ),
}
RARE_EVENTS = {
    "RP25": (_prob(rp25), lambda: [4.148566e-5]),
    "RP28": (_prob(rp28), lambda: [1.453295e-7]),
    "RP63": (_prob(rp63), lambda: [3.769436e-4]),
    "RP14": (_prob(rp14), lambda: [7.7285e-4]),
    "hidden regions": (_prob(hidden_regions), lambda: [1 - stats.norm.cdf([4.5, 4.4]).prod()]),
    # The other five add their mean, 10, and the next term is under a part in 10,000.
    "one big jump": (_prob(one_big_jump), lambda: [6 / 9990**2]),
    "a loop's end": (_prob(barrier), lambda: [stats.norm.sf(25 / 20**0.5)]),
    "a rare route": (_prob(rare_route), of_rare_route),
    "a far quantile": (
        lambda *a, **k: (repeat(5, z()) ** 2).sum().quantile(1 - 1e-7, *a, **k),
        lambda: [stats.chi2.isf(1e-7, 5)],
    ),
}
PROBLEMS = POSTERIORS | RARE_EVENTS


@cache
def truths(name):
    return PROBLEMS[name][1]()


def estimates(name, *args, **options):
    found = PROBLEMS[name][0](*args, **options)
    return list(found) if isinstance(found, tuple | np.ndarray) else [found]
