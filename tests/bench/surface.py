"""Every public name, as times the speed of what one would write without it.

A job is source text in terms of a size `n`. It is timed at a size, and at 10 and 100 times that.
Pass words to run only the jobs that hold one of them.
"""

import copy
import math
import pickle
import sys
import tracemalloc
import warnings
from collections import Counter
from functools import cache, partial, reduce

import numpy as np
import pandas as pd
from common import best, header, row, span
from matplotlib.figure import Figure
from scipy import integrate, optimize, signal, special, stats

import alea_py as al

g, rng = np.random.default_rng(1), al.Random(1)

LEAST_DRAWN = 5000  # fewer would come from a block that was drawn ahead

# Each family, and SciPy's.
FAMILIES = {
    "Bernoulli(0.37)": "bernoulli(0.37)",
    "Binomial(271, 0.13)": "binom(271, 0.13)",
    "Geometric(0.043)": "geom(0.043)",
    "Poisson(41.5)": "poisson(41.5)",
    "NegativeBinomial(4.5, 0.21)": "nbinom(4.5, 0.21)",
    "Hypergeometric(good=70, bad=230, draws=45)": "hypergeom(300, 70, 45)",
    "Uniform(-2, 7)": "uniform(-2, 9)",
    "Normal(1.5, 0.7)": "norm(1.5, 0.7)",
    "LogNormal(mu=0, sigma=0.8)": "lognorm(0.8)",
    "Exponential(rate=4)": "expon(0, 0.25)",
    "Gamma(2.7, rate=4)": "gamma(2.7, 0, 0.25)",
    "ChiSquared(7)": "chi2(7)",
    "Beta(2.3, 5.1)": "beta(2.3, 5.1)",
    "StudentT(6.5)": "t(6.5)",
    "Cauchy(1, 2)": "cauchy(1, 2)",
    "HalfNormal(1.7)": "halfnorm(0, 1.7)",
    "Weibull(1.6, scale=3)": "weibull_min(1.6, 0, 3)",
    "Pareto(5.5, scale=2)": "pareto(5.5, 0, 2)",
    "Gumbel(1, 2)": "gumbel_r(1, 2)",
    "Triangular(1, 2, 6)": "triang(0.2, 1, 5)",
    "PERT(1, 2, 6)": "beta(1.8, 4.2, 1, 5)",
    "from_scipy(stats.fisk(5.5))": "fisk(5.5)",
}
# What is asked of each family `X`, and of SciPy's `S`. `q` are levels, and `at` their quantiles.
OF_A_FAMILY = {
    "take(rng, X, len(q))": "S.rvs(len(q), g)",
    "X.pmf(at) if is_count else X.pdf(at)": "S.pmf(at) if is_count else S.pdf(at)",
    "X.cdf(at)": "S.cdf(at)",
    "X.sf(at)": "S.sf(at)",
    "X.quantile(q)": "S.ppf(q)",
}
OF_A_NEW_FAMILY = {
    "X.sample(rng)": "S.rvs(None, g)",
    "X.mean(), X.variance(), X.stddev()": "S.mean(), S.var(), S.std()",
    "X.skewness(), X.kurtosis(), X.moment(3)": "S.stats('sk'), S.moment(3)",
    "X.entropy()": "S.entropy()",
    "X.median(), X.interval(0.9), X.support()": "S.median(), S.interval(0.9), S.support()",
    "X.expected_shortfall(0.9)": "S.expect(lb=S.ppf(0.9), conditional=True)",
    "X.most_likely()": "optimize.fminbound(lambda x: -density(x), *S.interval(0.99))",
    "X.interval(0.9, shortest=True)": (
        "optimize.fminbound(lambda p: S.ppf(p + 0.9) - S.ppf(p), 0, 0.1)"
    ),
    "X.summary()": "S.mean(), S.std(), S.ppf([0.025, 0.25, 0.5, 0.75, 0.975])",
    "take(rng, X.truncate(low), 10**4)": "S.ppf(g.uniform(0.7, 1, 10**4))",
    "X.truncate(low).mean()": "S.expect(lb=low, conditional=True)",
}

# The inputs of expressions: ours, and `n` draws by NumPy with the draws last.
INPUTS = {
    "x": (al.Normal(2, 3), lambda n: g.normal(2, 3, n)),
    "y": (al.Uniform(1, 4), lambda n: g.uniform(1, 4, n)),
    "k": (al.Poisson(7), lambda n: g.poisson(7, n)),
    "d": (al.Choice(range(1, 7)), lambda n: g.integers(1, 7, n)),
    "v": (al.repeat(12, al.Normal(2, 3)), lambda n: g.normal(2, 3, (12, n))),
}
# Each is drawn, and NumPy runs the same text on arrays unless it has its own.
EXPRESSIONS = {
    "-x + abs(x) * (+y) - x / y": None,
    "x // y, x % y": None,
    "k // d, k % d": None,
    "divmod(k, 3)": None,
    "y**x, 2**d, k**2": None,
    "(x < y) & (k <= d) | ~(k >= 9) ^ (x > 0)": None,
    "(k == d) != (k == 3)": None,
    "round(x)": "np.rint(x).astype(int)",
    "round(x, 2)": "x.round(2)",
    "np.round(x, 2)": None,
    "np.clip(x, 0, y)": None,
    "np.where(k > 5, x, 0)": None,
    "np.floor(x), np.log1p(y), np.hypot(x, y)": None,
    "special.expit(x), special.gammaln(y)": None,
    "k.isin([2, 3, 5, 7, 11, 13])": "np.isin(k, [2, 3, 5, 7, 11, 13])",
    "lift(math.atan2)(x, y)": "list(map(math.atan2, x.tolist(), y.tolist()))",
    "lift(math.gcd)(k, d)": "list(map(math.gcd, k.tolist(), d.tolist()))",
    "x.map(np.sinc, vectorized=True)": "np.sinc(x)",
    "k.map(str)": "list(map(str, k.tolist()))",
    "v.sum(), v.prod(), v.min(), v.max()": "v.sum(0), v.prod(0), v.min(0), v.max(0)",
    "np.sum(v, 0), np.prod(v, 0), np.min(v, 0), np.max(v, 0), np.amin(v, 0), np.amax(v, 0)": None,
    "(v > 7).any(), (v > -3).all()": "(v > 7).any(0), (v > -3).all(0)",
    "np.any(v > 7, 0), np.all(v > -3, 0)": None,
    "(v > 2).count(True)": "(v > 2).sum(0)",
    "v.cumsum(), v.cumprod()": "v.cumsum(0), v.cumprod(0)",
    "np.cumsum(v, 0), np.argmin(v, 0)": None,
    "np.mean(v, 0), np.var(v, 0), np.percentile(v, 30, 0)": None,
    "np.concatenate([v[:3], v[5:]])": None,
    "np.dot(np.arange(12.0), v), v.dot(v)": "np.arange(12.0) @ v, (v * v).sum(0)",
    "v[d]": "v[d, np.arange(n)]",
    "Normal(y, 1).truncate(5)": "y - special.ndtri(g.random(n) * special.ndtr(y - 5))",
    "Normal(0, 1).truncate(4)": "-special.ndtri(g.random(n) * special.ndtr(-4))",
    "Normal(x, 1).mean_given(x)": "x + 0.0",
    "Closure(lambda rng: rng.random())": "[g.random() for _ in range(n)]",
    "Multinomial(40, [0.2, 0.5, 0.3])": "g.multinomial(40, [0.2, 0.5, 0.3], n)",
    "Dirichlet([0.4, 2, 7])": "g.dirichlet([0.4, 2, 7], n)",
}

# Ours, the alternative, and the least size. `model` is `draws(n)`, and `mc(n)` asks for n draws.
JOBS = [
    ("[rng.random() for _ in range(n)]", "[g.random() for _ in range(n)]", 100),
    ("Random(n).spawn(n)", "np.random.default_rng(n).spawn(n)", 10),
    (
        "[Normal.from_interval(1, 2 + i) for i in range(n)]",
        "[stats.norm(1.5 + i / 2, (1 + i) / 2 / special.ndtri(0.95)) for i in range(n)]",
        1,
    ),
    (
        "[LogNormal.from_moments(1, 2 + i) for i in range(n)]",
        "[stats.lognorm(math.log1p((2 + i) ** 2) ** 0.5) for i in range(n)]",
        1,
    ),
    ("on_one_thread(n)", "draws(n)", 10**4),
    # Sampled questions.
    ("model.variance(**mc(n))", "draws(n).var()", 10**4),
    ("model.skewness(**mc(n))", "stats.skew(draws(n))", 10**4),
    ("model.moment(3, **mc(n))", "((x := draws(n)) * x * x).mean()", 10**4),
    ("model.entropy(**mc(n))", "stats.differential_entropy(draws(n))", 10**4),
    ("model.sf(grid(n), **mc(n))", "np.sort(draws(n)).searchsorted(grid(n)) / n", 1000),
    ("model.pdf(grid(50), **mc(n))", "stats.gaussian_kde(draws(n))(grid(50))", 1000),
    ("model.interval(0.9, **mc(n))", "np.quantile(draws(n), [0.05, 0.95])", 10**4),
    ("model.interval(0.9, shortest=True, **mc(n))", "shortest(draws(n))", 100),
    ("prob(model > 3, **mc(n))", "(draws(n) > 3).mean()", 10**4),
    ("round(model).pmf(2, **mc(n))", "(draws(n).round() == 2).mean()", 10**4),
    ("round(x * x).most_likely(**mc(n))", "stats.mode((draws(n) ** 2).round())", 10**4),
    ("round(model, 1).table(**mc(n))", "np.unique_counts(draws(n).round(1))", 10**4),
    ("joint(k, d).table(**mc(n))", "pd.DataFrame(inputs(n, 'kd')).value_counts()", 10**4),
    ("k.map(str).table(**mc(n))", "Counter(map(str, g.poisson(7, n).tolist()))", 10**4),
    ("covariance(x, x * y, **mc(n))", "np.cov(x := g.normal(2, 3, n), x * g.random(n))", 10**4),
    ("covariance(v, v, **mc(n))", "np.cov(g.normal(2, 3, (12, n)))", 1000),
    ("np.exp(v).mean(**mc(n))", "np.exp(g.normal(2, 3, (12, n))).mean(1)", 1000),
    ("v.quantile(0.9, **mc(n))", "np.quantile(g.normal(2, 3, (12, n)), 0.9, 1)", 1000),
    ("v.cdf(1, **mc(n))", "(g.normal(2, 3, (12, n)) <= 1).mean(1)", 1000),
    ("v.summary(**mc(n))", "pd.DataFrame(g.normal(2, 3, (n, 12))).describe()", 1000),
    ("sinc.mean(**mc(n))", "np.sinc(g.normal(2, 3, n)).mean()", 1000),
    ("model.mean(rng, samples=n, method='qmc')", "by_sobol(n).mean()", 2**12),
    # Exact and integrated questions, on models that are built anew.
    ("(x * y).cdf(grid(n))", "product_cdf(grid(n))", 10),
    ("Choice(grid(n)).variance()", "grid(n).var()", 1000),
    ("Choice(grid(n)).quantile(0.9)", "np.quantile(grid(n), 0.9)", 1000),
    ("Choice(words(n)).table()", "pd.Series(words(n)).value_counts(normalize=True)", 1000),
    ("Categorical(range(n), weights=grid(n)).entropy()", "stats.entropy(grid(n))", 1000),
    ("Categorical(dict.fromkeys(words(n), 2)).sample(rng)", "g.choice(words(n))", 1000),
    ("Binomial(n, 0.3).table()", "dict(enumerate(stats.binom.pmf(range(n), n, 0.3)))", 100),
    ("(Choice(range(n)) + Choice(range(n))).cdf(n)", "signal.convolve(grid(n), grid(n))", 100),
    ("(Choice(range(n)) * d).table()", "Counter(np.outer(range(n), range(1, 7)).flat)", 100),
    ("repeat(n, d).max().table()", "dict(enumerate(np.diff((np.arange(7) / 6) ** n)))", 10),
    ("Normal(grid(n), 2).quantile(0.9)", "stats.norm(grid(n), 2).ppf(0.9)", 1000),
    ("correlation(w := Normal(grid(n), 1) + x, w)", "np.corrcoef(np.eye(n) + 9)", 10),
    ("Normal(grid(n), 1).cumsum().mean()", "g.normal(grid(n), 1, (10**5, n)).cumsum(1).mean(0)", 1),
    ("covariance(w := Normal(grid(n), 1).cumsum(), w)", "np.minimum.outer(range(n), range(n))", 1),
    ("Bernoulli(grid(n) / 10).sum().table()", "by_convolution(grid(n) / 10)", 10),
    ("Poisson(grid(n)).sum().cdf(n)", "stats.poisson(grid(n).sum()).cdf(n)", 3),
    ("sum(Normal(i, 1) for i in range(n)).sf(0)", "stats.norm(sum(range(n)), n**0.5).sf(0)", 10),
    ("x.observe(Normal(x, 1), grid(n)).mean()", "stats.norm(grid(n).mean(), n).mean()", 1000),
    (
        "MultivariateNormal(grid(n), np.eye(n) + 1).pdf(grid(n))",
        "stats.multivariate_normal(grid(n), np.eye(n) + 1).pdf(grid(n))",
        3,
    ),
    ("Dirichlet(grid(n)).entropy()", "stats.dirichlet(grid(n)).entropy()", 100),
    ("Multinomial(9, grid(n) / grid(n).sum()).mean()", "9 * grid(n) / grid(n).sum()", 100),
    ("stationary(0, chain(n)).table()", "np.linalg.solve(np.eye(n) - moves(n).T + 1, [1] * n)", 3),
    ("loop(0, chain(n), steps=20).table()", "np.linalg.matrix_power(moves(n), 20)[0]", 3),
    ("take(rng, loop(0, lambda s: s + x.clone(), steps=n).path, 100)", "walks(n)", 100),
    ("take(rng, mixture(n).truncate(1), 10**4)", "truncated_mixture(n, 10**4)", 2),
    # Results.
    ("[2 * error / 3 - 1 + error for _ in range(n)]", "[by_floats(1.0) for _ in range(n)]", 10),
    (
        "[(e.interval(), e.exact, e.method, e.samples, e.fraction) for e in [error] * n]",
        "[stats.t.interval(0.95, 999, 1, 2) for _ in range(n)]",
        1,
    ),
    ("(2 * errors(n) - 1).interval()", "stats.t.interval(0.95, 999, 2 * grid(n) - 1, 2)", 1000),
    ("errors(n).reshape(2, -1).transpose().T.copy()", "grid(n).copy(), grid(n).copy()", 1000),
    ("list(errors(n))", "list(zip(grid(n), grid(n)))", 100),
    ("repr(errors(n))", "repr(grid(n)), repr(grid(n))", 100),
    ("dict(table(n))", "dict(series(n))", 100),
    ("dict(table(n).items())", "dict(series(n).items())", 100),
    ("table(n).to_frame()", "pd.DataFrame({'value': range(n), 'chance': grid(n)})", 1000),
    ("repr(table(n)), table(n)._repr_html_()", "repr(series(n)), frame(n)._repr_html_()", 100),
    ("Normal(grid(n), 2).summary().to_frame()", "normal_summary(n)", 100),
    ("repr(summary(n))", "repr(frame(n))", 100),
    ("pickle.loads(pickle.dumps(table(n)))", "pickle.loads(pickle.dumps(dict(series(n))))", 100),
    ("pickle.loads(pickle.dumps(long(n)))", "pickle.loads(pickle.dumps(laws(n)))", 3),
    ("long(n).clone(), copy.deepcopy(long(n))", "copy.deepcopy(laws(n))", 3),
    ("repr(long(n)), str(long(n))", "repr(laws(n)), str(laws(n))", 10),
    ("len(list(Normal(grid(n), 2)))", "len([stats.norm(x, 2) for x in grid(n)])", 3),
    # Pictures, before they are rendered.
    ("(model + n)._repr_html_()", "np.histogram(x := draws(10**4)), np.quantile(x, 0.5)", 1),
    ("model.plot(ax=axes(), **mc(n))", "axes().hist(draws(n), 60)", 10**4),
    ("model.plot('cdf', ax=axes(), **mc(n))", "axes().ecdf(draws(n))", 10**4),
    ("model.plot('convergence', ax=axes(), **mc(n))", "axes().plot(draws(n).cumsum())", 10**4),
    ("joint(x, model).plot(ax=axes(), **mc(n))", "axes().hist2d(draws(n), draws(n))", 10**4),
    ("v.cumsum().plot('fan', ax=axes(), **mc(n))", "fan(n)", 1000),
    ("Binomial(n, 0.3).plot(ax=axes())", "axes().stairs(stats.binom.pmf(range(n), n, 0.3))", 100),
    ("Gamma(n, rate=1).plot(ax=axes())", "axes().plot(stats.gamma.pdf(grid(400), n))", 2),
    (
        "(s := indices(n)).plot(ax=axes()), s.to_frame(), s.first, s.total, s.noise",
        "axes().barh(range(n), grid(n)), axes().barh(range(n), grid(n))",
        1,
    ),
]

x, y, k, d, v = (variable for variable, _ in INPUTS.values())
model, sinc = np.exp(x / 4) * y, x.map(np.sinc, vectorized=True)
error = model.mean(rng, samples=1000)


def inputs(n, names):
    return {name: INPUTS[name][1](n) for name in names}


def draws(n):
    return np.exp(g.normal(2, 3, n) / 4) * g.uniform(1, 4, n)


def mc(n):
    return {"rng": rng, "samples": n, "method": "mc"}


def on_one_thread(n):
    with al.using(threads=1):
        return al.take(rng, model, n)


def shortest(values):
    values, held = np.sort(values), int(0.9 * len(values))
    return values[(values[held:] - values[:-held]).argmin()]


def by_sobol(n):
    first, second = stats.qmc.Sobol(2, seed=g).random(n).T
    return np.exp((2 + 3 * special.ndtri(first)) / 4) * (1 + 3 * second)


def product_cdf(points):
    return integrate.quad_vec(lambda y: special.ndtr((points / y - 2) / 3) / 3, 1, 4)


def by_convolution(chances):
    return reduce(np.convolve, np.array([1 - chances, chances]).T)


def walks(n):
    return g.normal(2, 3, (100, n)).cumsum(1)


def mixture(n):
    return al.Choice([al.Normal(y + i / n, 1) for i in range(n)])


def truncated_mixture(n, size):
    means = g.uniform(1, 4, (size, 1)) + np.arange(n) / n
    chances = special.ndtr(means - 1).cumsum(1)
    chosen = means[np.arange(size), (chances < g.random((size, 1)) * chances[:, -1:]).sum(1)]
    return chosen - special.ndtri(g.random(size) * special.ndtr(chosen - 1))


def chain(n):
    return lambda state: al.Categorical(range(n), weights=al.Constant(moves(n))[state])


def by_floats(value):
    return 2 * value / 3 - 1 + value, math.hypot(2 * value / 3, value)


def normal_summary(n):
    quantiles = stats.norm.ppf([[0.025], [0.25], [0.5], [0.75], [0.975]], grid(n), 2)
    return pd.DataFrame(np.vstack([grid(n), np.full(n, 2), quantiles]).T)


def axes():
    return Figure().add_subplot()


def fan(n):
    paths = g.normal(2, 3, (12, n)).cumsum(0)
    axes().plot(np.quantile(paths, [0.025, 0.25, 0.5, 0.75, 0.975], 1).T)


# What jobs start from is made once for each size.
grid = cache(lambda n: np.linspace(0.1, 9, n))
words = cache(lambda n: [f"word{i}" for i in range(n)])
moves = cache(lambda n: g.dirichlet(np.ones(n), n))
series = cache(lambda n: pd.Series(grid(n)))
frame = cache(lambda n: pd.DataFrame(g.random((n, 7))))
errors = cache(lambda n: model.cdf(grid(n), **mc(1000)))
table = cache(lambda n: al.Categorical(range(n), weights=grid(n)).table())
summary = cache(lambda n: al.Normal(grid(n), 2).summary())
laws = cache(lambda n: [stats.norm(i, 1) for i in range(n)])
long = cache(lambda n: sum(al.Normal(i, 1) * y for i in range(n)))


@cache
def indices(n):
    parts = [al.Uniform(0, 1) for _ in range(n)]
    return al.sensitivity(sum(parts), parts, rng, samples=10**4)


NAMES = {name: getattr(al, name) for name in al.__all__} | globals()
NAMES |= {used.__name__.split(".")[-1]: used for used in (copy, pickle, Counter, optimize, signal)}


def job(text, **names):
    return eval(f"lambda n=0: ({text})", NAMES | names)


def ratio(ours, theirs):
    """The ratio of the times, and our time."""
    times = best({"ours": ours, "theirs": theirs}, seconds=0.01, least=2)
    return times["theirs"] / times["ours"], times["ours"]


def peak(run):
    tracemalloc.start()
    run()
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return most


def at_three_sizes(title, ours, theirs, least):
    sizes = [least, 10 * least, 100 * least]
    ratios, times = zip(*(ratio(partial(ours, n), partial(theirs, n)) for n in sizes), strict=True)
    before, after = (peak(partial(ours, n)) for n in sizes[1:])
    row(
        "`" + title.replace("|", r"\|") + "`",
        f"{least:,}",
        *(f"{own:.2g}" for own in ratios),
        f"{span(times[2])} (× {times[2] / times[1]:.0f})",
        f"{after / 1e6:.1f} MB (× {after / before:.0f})",
    )


def expression(text, alternative):
    """The jobs that draw it."""
    found = job(text)()
    variable = al.joint(*found) if isinstance(found, tuple) else found
    code = compile(alternative or text, text, "eval")
    used = [name for name in INPUTS if name in code.co_names]
    return (
        lambda n: al.take(rng, variable, n),
        lambda n: eval(code, NAMES, inputs(n, used) | {"n": n}),
    )


def of_family(ours, theirs, n):
    """The ratio for each question. With no size, both sides make their law each time."""
    law = job(f"stats.{theirs}")()
    is_count = hasattr(law.dist, "pmf")
    q = g.random(n)
    names = {"X": job(ours)(), "S": law, "q": q, "at": law.ppf(q), "is_count": is_count}
    names |= {"low": law.ppf(0.7), "density": law.pmf if is_count else law.pdf}
    for question, alternative in (OF_A_FAMILY if n else OF_A_NEW_FAMILY).items():
        mine = question if n else f"(X := {ours}), {question}"
        other = alternative if n else f"(S := stats.{theirs}), {alternative}"
        try:
            yield question, ratio(job(mine, **names), job(other, **names))[0]
        except al.AleaError:  # a Cauchy law has no mean, and a uniform one no mode
            continue


def families(chosen):
    header("Of each family", "Size", "Median", "Worst", "Which is")
    for n in (1, 10**4, 0):
        found = {}
        for ours in chosen:
            for question, own in of_family(ours, FAMILIES[ours], n):
                found.setdefault(question, []).append((own, ours))
        for question, pairs in found.items():
            middle, (worst, name) = np.median([own for own, _ in pairs]), min(pairs)
            row(f"`{question}`", f"{n:,}" if n else "", f"{middle:.2g}", f"{worst:.2g}", name)


def main(wanted):
    def is_wanted(text):
        return not wanted or any(word in text for word in wanted)

    warnings.simplefilter("ignore")
    header("Job", "n", "At n", "10 n", "100 n", "Time at 100 n (growth)", "Peak (growth)")
    for text in filter(is_wanted, EXPRESSIONS):
        at_three_sizes(text, *expression(text, EXPRESSIONS[text]), LEAST_DRAWN)
    for ours, theirs, least in JOBS:
        if is_wanted(ours):
            at_three_sizes(ours, job(ours), job(theirs), least)
    families([ours for ours in FAMILIES if is_wanted(f"families {ours}")])


if __name__ == "__main__":
    main(sys.argv[1:])
