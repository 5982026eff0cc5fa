"""Jobs at and past the limits of docs/limits.md, each in a process with 4 GB of address space."""

import resource
import subprocess
import sys
import time

import numpy as np
from common import header, row, span
from scipy import stats

import alea_py as al

z, die = al.Normal(0, 1), al.Choice(range(1, 7))


def walk(**options):
    return al.loop(0.0, lambda s: s + al.Normal(0, 1), **options)


def effects(count):
    x = al.Normal(np.zeros(count), 1)
    return x[0].observe(al.StudentT(4, loc=x, scale=0.01), np.ones(count))


JOBS = {
    "`take` of 2³⁴": lambda: al.take(1, z, 2**34),
    "`take` of 2³⁵": lambda: al.take(1, z, 2**35),
    "A quantile of 3e8 draws": lambda: (z * z.clone()).quantile(0.9, 1, samples=3 * 10**8),
    "A vector of 2²⁶": lambda: al.take(1, al.repeat(2**26, z), 1),
    "A vector of 2²⁷": lambda: al.take(1, al.repeat(2**27, z), 1),
    "The sum of 2²⁸": lambda: al.take(1, al.repeat(2**28, z).sum(), 1),
    "The sum of 2³³": lambda: al.take(1, al.repeat(2**33, z).sum(), 1),
    "A path of 10⁷ passes": lambda: al.take(1, walk(steps=10**7).path, 1),
    "A loop that never stops": lambda: walk(until=lambda s: s > 1e9).mean(1),
    "A table of 2²² values": lambda: al.Choice(range(2**22)).table(1, samples=10**7, method="mc"),
    "An exact table of 6¹⁰ rows": lambda: al.repeat(10, die).table(method="exact"),
    "An exact batch of 20,000": lambda: al.Bernoulli(np.linspace(0, 1, 20_000)).sum().pmf(10**4),
    "QMC on 30,000 sources": lambda: al.Normal(np.ones(30_000), 1).max().mean(1, method="qmc"),
    "A search of 300 sources": lambda: effects(300).mean(1),
    "Zipf's cdf at 10⁸": lambda: al.from_scipy(stats.zipf(1.5)).cdf(1e8, method="exact"),
    "An integer of 10⁶ bits": lambda: al.take(1, (die + 1) ** 10**6, 9),
}


def run(name):
    resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)
    began, outcome = time.perf_counter(), "Answers"
    try:
        JOBS[name]()
    except (al.AleaError, MemoryError) as error:
        outcome = "`MemoryError`" if isinstance(error, MemoryError) else "Refuses"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    row(name, outcome, span(time.perf_counter() - began), f"{peak:,.0f} MB")


if __name__ == "__main__":
    if sys.argv[1:]:
        run(sys.argv[1])
    else:
        header("Job", "Outcome", "Time", "Peak of the process")
        for name in JOBS:
            subprocess.run([sys.executable, "-u", __file__, name], check=False)
