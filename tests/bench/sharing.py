"""`given=`, `truncate`, decimal arithmetic and checked callbacks, beside their plain forms."""

import numpy as np
from common import versus, versus_header
from scipy import stats

import alea_py as al


def main():
    rng, g, n = al.Random(1), np.random.default_rng(1), 10**6
    versus_header()

    def draws(x, size=n):
        return lambda: al.take(rng, x, size)

    z = al.Normal(0, 1)

    def default():
        return 0.2**0.5 * z + 0.8**0.5 * al.Normal(0, 1) < -2.33

    book, by_function = al.repeat(1000, default(), given=z), al.repeat(1000, default)
    versus(
        "1,000 loans, `given=`",
        draws(book.sum(), 10**4),
        {"a function": draws(by_function.sum(), 10**4)},
        0.9,
    )
    c = al.Choice(np.linspace(0.1, 0.9, 9))
    versus(
        "50 flips of a doubtful coin, exactly",
        lambda: al.repeat(50, al.Bernoulli(c), given=c).sum().table(),
        {"a function": lambda: al.repeat(50, lambda: al.Bernoulli(c)).sum().table()},
        0.9,
    )

    mu, rate = al.Uniform(0, 2), al.Uniform(0.5, 5)
    for title, law, low, scipy in (
        ("Normal", z, -1, lambda: stats.truncnorm.rvs(-1, np.inf, size=n, random_state=g)),
        ("Normal", z, 4, lambda: stats.truncnorm.rvs(4, np.inf, size=n, random_state=g)),
        (
            "Normal(mu, 1)",
            al.Normal(mu, 1),
            0,
            lambda: stats.truncnorm.rvs(-g.uniform(0, 2, n), np.inf, random_state=g),
        ),
        (
            "Normal(mu, 1)",
            al.Normal(mu, 1),
            5,
            lambda: stats.truncnorm.rvs(5 - g.uniform(0, 2, n), np.inf, random_state=g),
        ),
        ("Poisson(3)", al.Poisson(3), 1, None),
        ("Poisson(rate)", al.Poisson(rate), 1, None),
    ):
        name, ours = f"`{title}.truncate({low})`", draws(law.truncate(low))
        versus(name, ours, {"the plain family": draws(law)}, 0.9)
        if scipy:
            versus(name, ours, {"SciPy": scipy}, 2)

    tenths, wholes = al.Choice([0.1, 0.2, 0.3]), al.Choice([1.0, 2.0, 3.0])
    by_hand = {"NumPy": lambda: g.choice([0.1, 0.2, 0.3], n) + g.choice([0.1, 0.2, 0.3], n)}
    versus("A sum of two decimals", draws(tenths + tenths.clone()), by_hand, 2)
    versus(
        "100 decimals added, exactly",
        lambda: al.repeat(100, tenths).sum().table(),
        {"whole numbers": lambda: al.repeat(100, wholes).sum().table()},
        0.5,
    )


if __name__ == "__main__":
    main()
