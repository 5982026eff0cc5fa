"""Two one-thread workers against one, and Dask with its default settings against a process pool."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial

import numpy as np
from common import best, header, row, span, verdict, versus, versus_header
from distributed import Client, LocalCluster

import alea_py as al


def slow(x):
    return sum(abs(x - k) for k in range(2000))


def local_cluster(**options):
    """It listens on this machine alone."""
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    return LocalCluster(host="127.0.0.1", **quiet, **options)


def process_pool(count=None):
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))


def mean_on(executor, model, samples):
    with al.using(executor=executor):
        model.mean(1, samples=samples, method="mc")


def with_defaults():
    z, u = al.Normal(0, 1), al.Uniform(0, 1)
    walk = al.loop(0.0, lambda s: s + al.Normal(0.5, 1), until=lambda s: s >= 5)
    versus_header("On Dask")
    with local_cluster() as cluster, Client(cluster) as client, process_pool() as pool:
        for title, model, samples in (
            ("A condition", z.condition(z + u > 1), 5 * 10**7),
            ("Weights", z.observe(al.StudentT(4, loc=z), [1, 2]), 10**8),
            ("A loop", walk.steps, 2 * 10**7),
        ):
            ours, theirs = (partial(mean_on, own, model, samples) for own in (client, pool))
            versus(title, ours, {"a process pool": theirs}, 0.9)


def scaling():
    numeric = np.maximum(al.Normal(3, 1) * al.Uniform(1, 2) - al.Normal(4, 2), 0)
    python = al.Normal(0, 1).map(slow)
    header("Job", "One worker", "Two", "Speed-up (target)")
    for kind in ("Dask", "Process pool"):
        with ExitStack() as stack:
            executors = {}
            for count in (1, 2):
                if kind == "Dask":
                    cluster = stack.enter_context(
                        local_cluster(n_workers=count, threads_per_worker=1)
                    )
                    executors[count] = stack.enter_context(Client(cluster, set_as_default=False))
                else:
                    executors[count] = stack.enter_context(process_pool(count))
            for title, model, samples in (
                ("numeric, 1e9 draws", numeric, 10**9),
                ("slow Python, 4e4 draws", python, 40_000),
            ):
                times = best(
                    {n: partial(mean_on, own, model, samples) for n, own in executors.items()}
                )
                row(
                    f"{kind}: {title}",
                    span(times[1]),
                    span(times[2]),
                    verdict(times[1] / times[2], 1.7),
                )


if __name__ == "__main__":
    with_defaults()
    scaling()
