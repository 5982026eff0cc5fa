"""The adaptive sampler beside NumPyro, PyMC with nutpie, and OpenTURNS, from model to answer.

Give any of `posteriors`, `growth` and `rare`. A peer runs one chain of NUTS with 500 steps of
warm-up, for as many draws as bring its least effective size to 4,000. A first run is a new process,
timed after its imports. The change point is summed out for the peers, as NUTS cannot move it.
"""

import contextlib
import itertools
import math
import subprocess
import sys
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
from common import best, header, row, span, verdict

sys.path.insert(0, str(Path(__file__).parent.parent))
import searched as ours

import alea_py as al

EFFECTIVE, WARM_UP = 4000, 500
SEEDS = itertools.count()
CONFLICTING = 30 + np.linspace(-1, 1, 50)


def disguised(mean, spread):
    """So that it is searched for, as the update would otherwise be conjugate."""
    return al.Normal(np.sinh(np.arcsinh(mean)), spread)


MODELS = {
    "regression": ours.regression,
    "change point": ours.change_point,
    "mixture": ours.mixture,
    "prior in conflict": lambda copies=1: ours.conflict(copies, disguised),
    "thirty groups": ours.thirty_groups,
    "logistic regression": ours.logistic,
}


def write(name, p):
    """The model for a peer `p`, which has `draw`, `weigh`, `normal`, and NumPy's names in `np`."""
    if name == "regression":
        a, b, s = p.draw("Normal", 0, 50), p.draw("Normal", 0, 2), p.draw("Exponential", 1 / 20)
        p.weigh(p.normal(ours.SCORE, a + b * ours.IQ, s))
    elif name == "change point":
        a, b = p.draw("Exponential", 1), p.draw("Exponential", 1)
        k, before = np.arange(1, 111), ours.COAL.cumsum()[:-1]
        after = ours.COAL.sum() - before
        logs = before * p.np.log(a) - k * a + after * p.np.log(b) - (111 - k) * b
        p.weigh(logs.max() + p.np.log(p.np.exp(logs - logs.max()).sum()))
    elif name == "mixture":
        m1, m2, w = p.draw("Normal", 0, 2), p.draw("Normal", 0, 2), p.draw("Beta", 5, 5)
        s1, s2 = p.draw("HalfNormal", 2), p.draw("HalfNormal", 2)
        first, second = p.normal(ours.MIXED, m1, s1), p.normal(ours.MIXED, m2, s2)
        p.weigh(p.np.logaddexp(p.np.log(w) + first, p.np.log1p(-w) + second))
    elif name == "prior in conflict":
        p.weigh(p.normal(CONFLICTING, p.draw("Normal", 0, 1), 1.0))
    elif name == "thirty groups":
        m, t = p.draw("Normal", 0, 5), p.draw("Exponential", 1)
        p.weigh(p.normal(ours.GROUPS, p.draw("Normal", m + np.zeros(30), t), 0.3))
    else:
        scores = (ours.DESIGN * p.draw("Normal", np.zeros(3), 3)).sum(1)
        p.weigh(-p.np.logaddexp(0, (1 - 2 * ours.OUTCOMES) * scores))


class Peer:
    def normal(self, x, mean, spread):
        return -0.5 * ((x - mean) / spread) ** 2 - self.np.log(spread)

    def draws_needed(self):
        from numpyro.diagnostics import effective_sample_size

        chains = self.run(8000, 0)
        return int(8000 * EFFECTIVE / min(effective_sample_size(c).min() for c in chains))


class NumPyro(Peer):
    def __init__(self):
        import jax
        import numpyro

        numpyro.enable_x64()
        self.jax, self.numpyro, self.np = jax, numpyro, jax.numpy

    def draw(self, family, *parameters):
        law = getattr(self.numpyro.distributions, family)(*parameters)
        return self.numpyro.sample(f"x{next(self.names)}", law)

    def weigh(self, logs):
        self.numpyro.factor("data", logs.sum())

    def compile(self, name):
        def model():
            self.names = itertools.count()
            write(name, self)

        def run(size, key):
            infer = self.numpyro.infer
            nuts = infer.NUTS(model, dense_mass=name != "thirty groups")
            chain = infer.MCMC(nuts, num_warmup=WARM_UP, num_samples=size, progress_bar=False)
            chain.run(key)
            return chain.get_samples(group_by_chain=True)

        self.compiled = self.jax.jit(run, static_argnums=0)

    def run(self, size, seed):
        return [np.asarray(c) for c in self.compiled(size, self.jax.random.key(seed)).values()]


class Nutpie(Peer):
    def __init__(self):
        import nutpie
        import pymc
        import pytensor.tensor

        self.nutpie, self.pymc, self.np = nutpie, pymc, pytensor.tensor

    def draw(self, family, *parameters):
        self.names.append(f"x{len(self.names)}")
        return getattr(self.pymc, family)(self.names[-1], *parameters)

    def weigh(self, logs):
        self.pymc.Potential("data", logs.sum())

    def compile(self, name):
        self.names = []
        with self.pymc.Model() as model:
            write(name, self)
        self.compiled = self.nutpie.compile_pymc_model(model)

    def run(self, size, seed):
        options = {"chains": 1, "tune": WARM_UP, "progress_bar": False, "save_warmup": False}
        trace = self.nutpie.sample(self.compiled, draws=size, seed=seed + 1, **options)
        return [trace.posterior[name].values for name in self.names]


PEERS = {"NumPyro": NumPyro, "nutpie": Nutpie}


def answer(name, copies=1):
    return MODELS[name](copies).mean(next(SEEDS), method="adaptive")


def first_run(who, name, size):
    peer = PEERS[who]() if who in PEERS else None
    began = time.perf_counter()
    if peer:
        peer.compile(name)
    peer.run(int(size), 0) if peer else answer(name)
    print(time.perf_counter() - began)


def in_a_new_process(who, name, size=0):
    command = [sys.executable, __file__, "first", who, name, str(size)]
    return float(subprocess.run(command, capture_output=True, check=True).stdout.split()[-1])


def posteriors():
    header(
        "Posterior",
        "Ours",
        "Peers",
        "Later runs (target)",
        "Ours, first",
        "Best first",
        "First (target)",
    )
    for name in MODELS:
        jobs, firsts = {"ours": lambda name=name: answer(name)}, []
        for who, kind in PEERS.items():
            peer = kind()
            peer.compile(name)
            size = peer.draws_needed()
            jobs[who] = lambda peer=peer, size=size: peer.run(size, 0)
            firsts.append(in_a_new_process(who, name, size))
        times = best(jobs)
        mine, my_first = times.pop("ours"), in_a_new_process("ours", name)
        others = ", ".join(f"{who} {span(seconds)}" for who, seconds in times.items())
        later, first = verdict(min(times.values()) / mine, 2), verdict(min(firsts) / my_first, 5)
        row(name, span(mine), others, later, span(my_first), span(min(firsts)), first)


def growth():
    header("Posterior", "Time and peak memory", "10 times the data", "100 times")
    models = MODELS | {
        "mixture": lambda copies: ours.mixture(
            data=np.tile(ours.MIXED, copies) + 1e-9 * np.arange(1000 * copies)
        )
    }
    for name, make in models.items():
        cells = []
        for copies in (1, 10, 100):
            make(1).mean(0, method="adaptive")
            began = time.perf_counter()
            make(copies).mean(1, method="adaptive")
            seconds = time.perf_counter() - began
            tracemalloc.start()
            make(copies).mean(1, method="adaptive")
            cells.append(f"{span(seconds)}, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
            tracemalloc.stop()
        row(name, *cells)


def openturns_events():
    """Each fails where its formula is negative."""
    import openturns as ot

    scale = 350 * math.sqrt(6) / math.pi
    gumbel = ot.Gumbel(scale, 1500 - np.euler_gamma * scale)
    rp14 = [
        ot.Uniform(70, 80),
        ot.Normal(39, 0.1),
        gumbel,
        ot.Normal(400, 0.1),
        ot.Normal(250000, 35000),
    ]
    squares = "+".join(f"x{i}^2" for i in range(1, 100))
    problems = {
        "RP25": ("max(x0^2-8*x1+16, x1-16*x0+32)", [ot.Normal()] * 2),
        "RP28": ("x0*x1-146.14", [ot.Normal(78064, 11710), ot.Normal(0.0104, 0.00156)]),
        "RP63": (f"0.1*({squares})-4.5-x0", [ot.Normal()] * 100),
        "RP14": ("x0-32/(pi_*x1^3)*sqrt(x2^2*x3^2/16+x4^2)", rp14),
    }

    def event(formula, laws):
        function = ot.SymbolicFunction([f"x{i}" for i in range(len(laws))], [formula])
        inputs = ot.RandomVector(ot.JointDistribution(laws))
        return ot.ThresholdEvent(ot.CompositeRandomVector(function, inputs), ot.Less(), 0.0)

    return {name: lambda own=own: event(*own) for name, own in problems.items()}


def openturns_methods():
    """Each takes an event and a size, and gives a result."""
    import openturns as ot

    def run(algorithm, size, block=None):
        algorithm.setBlockSize(block or size)
        algorithm.setMaximumOuterSampling(size // (block or size))
        if block:
            algorithm.setMaximumCoefficientOfVariation(0.05)
        algorithm.run()
        return algorithm.getResult()

    def about_the_design_point(event, size):
        solver = ot.AbdoRackwitz()
        solver.setStartingPoint(event.getAntecedent().getDistribution().getMean())
        form = ot.FORM(solver, event)
        form.run()
        return run(ot.PostAnalyticalImportanceSampling(form.getResult()), 100 * size, 200)

    return {
        "subset simulation": lambda event, size: run(ot.SubsetSampling(event), size),
        "cross entropy": lambda event, size: run(
            ot.StandardSpaceCrossEntropyImportanceSampling(event, 0.2), size
        ),
        "design point": about_the_design_point,
        "directional": lambda event, size: run(ot.DirectionalSampling(event), size, 20),
        "NAIS": lambda event, size: run(ot.NAIS(event, 0.2), size // 2),
        "Monte Carlo": lambda event, size: run(
            ot.ProbabilitySimulationAlgorithm(event), 500 * size, 10_000
        ),
    }


def valid_size(method, make, truth):
    """The least size with a 5% error, if its bar then holds the truth in 16 of 20 runs."""
    for size in (500, 1000, 2000, 4000, 8000, 16000, 32000, 64000):
        began = time.perf_counter()
        with contextlib.suppress(Exception):  # a method may not converge
            if 0 < method(make(), size).getCoefficientOfVariation() <= 0.051:
                count = 20 if time.perf_counter() - began < 0.3 else 5
                runs = [method(make(), size) for _ in range(count)]
                held = [
                    abs(r.getProbabilityEstimate() - truth) < 2 * r.getStandardDeviation()
                    for r in runs
                ]
                return size, np.mean(held) >= 0.8
        if time.perf_counter() - began > 1.5:
            break
    return None, False


def rare():
    import openturns as ot

    ot.Log.Show(ot.Log.NONE)
    header(
        "Event, to 5%",
        "Ours",
        "Valid methods of OpenTURNS",
        "Times the best (target)",
        "Times subset simulation",
    )
    for name, make in openturns_events().items():
        (truth,) = ours.truths(name)
        jobs = {
            "ours": lambda name=name: ours.estimates(
                name, next(SEEDS), method="adaptive", rtol=0.05
            )
        }
        for title, method in openturns_methods().items():
            if name == "RP63" and title in ("NAIS", "directional"):  # each run takes minutes
                continue
            size, is_valid = valid_size(method, make, truth)
            if is_valid:
                jobs[title] = lambda method=method, make=make, size=size: method(make(), size)
        times = best(jobs)
        began = time.perf_counter()
        error = openturns_methods()["subset simulation"](make(), 16_000).getCoefficientOfVariation()
        subset = (time.perf_counter() - began) * (error / 0.05) ** 2  # as its cost is linear
        mine = times.pop("ours")
        others = ", ".join(f"{title} {span(times[title])}" for title in times)
        against_subset = verdict(subset / mine, 10) if truth < 1e-6 else f"{subset / mine:.3g}"
        row(
            name,
            span(mine),
            others,
            verdict(min(times.values(), default=math.nan) / mine, 2),
            against_subset,
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["first"]:
        first_run(*sys.argv[2:])
    else:
        warnings.simplefilter("ignore", UserWarning)  # the peers' own
        for part in sys.argv[1:]:
            {"posteriors": posteriors, "growth": growth, "rare": rare}[part]()
