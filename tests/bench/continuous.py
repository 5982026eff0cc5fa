"""Densities and conjugate updates, from the model to the answer, beside OpenTURNS and PaCAL."""

import subprocess
import sys
from contextlib import suppress

import numpy as np
import openturns as ot
from common import best, header, row, span, verdict, versus, versus_header

import alea_py as al

# PaCAL needs NumPy 1, so it runs in the Python that is named on the command line.
PACAL = """
import time, numpy as np, pacal
times = []
for _ in range(3):
    began = time.perf_counter()
    (pacal.NormalDistr(3, 1) * pacal.UniformDistr(1, 2)).pdf(np.linspace(1, 9, 5))
    times.append(time.perf_counter() - began)
print(min(times))
"""
PAIRS = {
    "N(3, 1) × U(1, 2)": (
        lambda: al.Normal(3, 1) * al.Uniform(1, 2),
        lambda: ot.Normal(3, 1) * ot.Uniform(1, 2),
    ),
    "Gamma(3) + U(1, 2)": (
        lambda: al.Gamma(3, rate=1) + al.Uniform(1, 2),
        lambda: ot.Gamma(3, 1) + ot.Uniform(1, 2),
    ),
    "Gamma(3) + Weibull(2)": (
        lambda: al.Gamma(3, rate=1) + al.Weibull(2, scale=1),
        lambda: ot.Gamma(3, 1) + ot.WeibullMin(1, 2),
    ),
    "LogNormal × Gamma(3)": (
        lambda: al.LogNormal(mu=0, sigma=0.5) * al.Gamma(3, rate=1),
        lambda: ot.LogNormal(0, 0.5) * ot.Gamma(3, 1),
    ),
}


def within(title, job, limit):
    seconds = best({"ours": job})["ours"]
    row(title, span(seconds), span(limit) + ("" if seconds <= limit else ", missed"))


def declined(make):
    def job():
        with suppress(al.AleaError):
            make().mean(method="quadrature")

    return job


def main():
    few, many = np.linspace(1, 9, 5), np.linspace(1, 9, 1000)
    versus_header("Density")
    for title, (ours, theirs) in PAIRS.items():
        peers = {"OpenTURNS": lambda f=theirs: f().computePDF(many[:, None])}
        versus(f"{title}, 1,000 points", lambda f=ours: f().pdf(many), peers, 0.33)
    for python in sys.argv[1:]:
        seconds = float(subprocess.check_output([python, "-c", PACAL]).split()[-1])
        mine = best({"ours": lambda: PAIRS["N(3, 1) × U(1, 2)"][0]().pdf(few)})["ours"]
        row(
            "N(3, 1) × U(1, 2), 5 points",
            span(mine),
            f"PaCAL {span(seconds)}",
            verdict(seconds / mine, 20),
        )

    header("Job", "Ours", "Target")
    for title, (ours, _) in PAIRS.items():
        within(f"{title}, 5 points", lambda f=ours: f().pdf(few), 2e-3)
    counts = np.random.default_rng(1).poisson(3, 10**6)
    for name, prior, law, data in (
        ("Beta", al.Beta(1, 1), al.Bernoulli, counts % 2),
        ("Gamma", al.Gamma(2, rate=1), al.Poisson, counts),
        ("Normal", al.Normal(0, 1), lambda mu: al.Normal(mu, 1), counts + 0.5),
    ):
        job = lambda p=prior, f=law, y=data: p.observe(f(p), y).mean()  # noqa: E731
        within(f"A {name} prior and a million data", job, 20e-3)

    def z():
        return al.Normal(0, 1)

    within("Declining four sources", declined(lambda: np.sin(z() * z() + z() * z())), 10e-3)
    within("Declining a mean that does not exist", declined(lambda: abs(z() / z())), 10e-3)
    within(
        "Declining fast waves in three sources",
        declined(lambda: np.sin(50 * z() * z() + z())),
        10e-3,
    )


if __name__ == "__main__":
    main()
