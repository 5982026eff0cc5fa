"""On an NVIDIA GPU, in float64 and int64, beside CuPy, PyTorch and JAX if installed."""

import os
import time
from importlib.util import find_spec

import numpy as np
from common import best, header, row, span, verdict

import alea_py as al

N = 2**28
MEANS, SPREADS = np.linspace(1, 50, 1024), np.linspace(1, 2, 1024)
SHAPE = (N // len(MEANS), len(MEANS))


def cupy_jobs():
    import cupy

    def synchronised(draw):
        return lambda: (draw(), cupy.cuda.Device().synchronize())

    g, means, spreads = cupy.random.default_rng(1), cupy.array(MEANS), cupy.array(SPREADS)
    place = cupy.fuse(lambda z, mean, spread: mean + spread * z)
    return {
        "binomial": synchronised(lambda: cupy.random.binomial(1000, 0.4, N, dtype=np.int64)),
        "normal": synchronised(lambda: g.standard_normal(N)),
        "normals": synchronised(lambda: place(g.standard_normal(SHAPE), means, spreads)),
        "counts": synchronised(lambda: cupy.random.poisson(means, SHAPE, dtype=np.int64)),
    }


def torch_jobs():
    import torch

    def new():
        return torch.empty(N, dtype=torch.float64, device="cuda")

    def moments():
        x = new().normal_(3, 1).mul_(new().uniform_(1, 2)).sub_(new().normal_(4, 2)).clamp_(min=0)
        return [value.item() for value in torch.var_mean(x)]

    n, p = new().fill_(1000), new().fill_(0.4)
    means, spreads = (torch.tensor(x, device="cuda").expand(SHAPE) for x in (MEANS, SPREADS))
    return {
        "binomial": lambda: (torch.binomial(n, p), torch.cuda.synchronize()),
        "normal": lambda: (new().normal_(), torch.cuda.synchronize()),
        "normals": lambda: (
            torch.addcmul(means, spreads, new().normal_().view(SHAPE)),
            torch.cuda.synchronize(),
        ),
        "counts": lambda: (torch.poisson(means), torch.cuda.synchronize()),
        "moments": moments,
    }


def jax_jobs():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    jax.config.update("jax_enable_x64", True)
    r, key = jax.random, jax.random.key(1)

    @jax.jit
    def moments(key):
        a, b, c = r.split(key, 3)
        x = (
            (3 + r.normal(a, [N])) * r.uniform(b, [N], minval=1, maxval=2)
            - 4
            - 2 * r.normal(c, [N])
        )
        return x.clip(0).mean(), x.clip(0).var()

    normal = jax.jit(lambda key: r.normal(key, [N]))
    return {
        "normal": lambda: normal(key).block_until_ready(),
        "moments": lambda: float(moments(key)[1]),
    }


def our_jobs():
    rng, binomial, normal = al.Random(1), al.Binomial(1000, 0.4), al.Normal(0, 1)
    normals, counts = al.Normal(MEANS, SPREADS), al.Poisson(MEANS)
    model = np.maximum(al.Normal(3, 1) * al.Uniform(1, 2) - al.Normal(4, 2), 0)
    # Each has a title, the peers' job, ours and a target.
    return (
        ("`take` of Binomial(1000, 0.4)", "binomial", lambda: al.take(rng, binomial, N), 3),
        ("`take` of Normal", "normal", lambda: al.take(rng, normal, N), 1),
        (
            "`take` of Normal, with a new mean at each call",
            "normal",
            lambda: al.take(rng, al.Normal(rng.random(), 1), N),
            1,
        ),
        (
            "`take` of Normal, with arrays of 1,024 parameters",
            "normals",
            lambda: al.take(rng, normals, SHAPE[0]),
            1,
        ),
        (
            "`take` of Poisson, with an array of 1,024 rates",
            "counts",
            lambda: al.take(rng, counts, SHAPE[0]),
            1,
        ),
        (
            "A model's mean and variance, as two queries",
            "moments",
            lambda: (model.mean(rng, samples=N), model.variance(rng, samples=N)),
            2,
        ),
        (
            "The model's variance alone, whose pass finds both",
            "moments",
            lambda: model.variance(rng, samples=N),
            2,
        ),
    )


def new_values():
    """Only the first model of a shape waits for the compiler."""

    def seconds(k):
        began = time.perf_counter()
        al.take(1, al.Gamma(k, rate=2) * al.Binomial(100 * k, 0.4) + k, 1000)
        return time.perf_counter() - began

    header("1,000 draws of Gamma(k, 2) · Binomial(100k, 0.4) + k", "Time")
    with al.using(device="cuda"):
        row("The first k", span(seconds(2)))
        row("The slowest of 20 new values", span(max(map(seconds, range(3, 23)))))


def main():
    makers = {
        "CuPy": ("cupy", cupy_jobs),
        "PyTorch": ("torch", torch_jobs),
        "JAX": ("jax", jax_jobs),
    }
    peers = {name: make() for name, (module, make) in makers.items() if find_spec(module)}
    header("G draws/s", "Ours", *peers, "Times the fastest (target)")
    for title, job, ours, target in our_jobs():
        rivals = {name: jobs[job] for name, jobs in peers.items() if job in jobs}
        with al.using(device="cuda"):
            times = best({"ours": ours, **rivals}, seconds=1, least=5)
        rates = [
            f"{N / times[name] / 1e9:.3g}" if name in times else "" for name in ("ours", *peers)
        ]
        row(
            title,
            *rates,
            verdict(min((times[name] for name in rivals), default=0) / times["ours"], target),
        )
    new_values()


if __name__ == "__main__":
    main()
