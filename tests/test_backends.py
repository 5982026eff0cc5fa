"""Executors, processes, signals and terminals: the same answers wherever the work runs."""

import multiprocessing
import os
import pty
import shutil
import signal
import subprocess
import sys
import termios
import textwrap
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import alea_py
from alea_py import *


def local_cluster():
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


@pytest.fixture(scope="module", params=["dask", "processes"])
def executor(request):
    if request.param == "dask":
        with local_cluster() as cluster, Client(cluster) as client:
            yield client
    else:
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            yield pool


def test_answers_are_the_local_ones_bit_for_bit(executor):
    class Coin(RandomVar):
        def sample(self, rng):
            return rng.random() < 0.3

    z, die = Normal(0, 1), Choice(range(6))
    numeric = (z * Gamma(2, rate=1) + die).condition(z + die > 1)
    python = z.map(lambda x: max(x, 0)) + Coin() + die.bind(lambda k: z if k else Uniform(0, 1))
    weighted = z.observe(Normal(z, 1), 1)
    many = joint(*(dice := [Choice(range(6)) for _ in range(20)])).condition(sum(dice) == 9)

    def answers():
        estimates = [
            numeric.variance(1, samples=3_000_017),
            numeric.quantile(0.9, 2),
            python.mean(3, samples=5000),
            correlation(weighted, weighted**3, 4),
            np.cos(z).mean(5, method="qmc"),
            prob(numeric > 4, 6),
            round(numeric).table(7)[2],
        ]
        draws = [
            take(8, x, n).tolist() for x, n in ((numeric, 100_000), (python, 999), (weighted, 9))
        ]
        return (
            [(float(e), e.stderr) for e in estimates],
            draws,
            np.array(take(9, many, 99)).tolist(),
        )

    local = answers()
    with using(executor=executor):
        assert answers() == local


def test_an_error_comes_back_as_itself(executor):
    class ModelError(Exception):
        pass

    def fail(x):
        raise ModelError("from a worker")

    with using(executor=executor), pytest.raises(ModelError, match="from a worker"):
        Normal(0, 1).map(fail).mean(1)


def test_the_model_travels_once_and_tasks_are_bounded():
    class Watched(ThreadPoolExecutor):
        shipments = tasks = flight = peak = 0

        def submit(self, work, name, shipment, task):
            self.shipments += shipment is not None
            self.tasks, self.flight = self.tasks + 1, self.flight + 1
            self.peak = max(self.peak, self.flight)
            future = super().submit(work, name, shipment, task)
            future.result()
            future.result = lambda result=future.result: (
                setattr(self, "flight", self.flight - 1) or result()
            )
            return future

    with Watched(2) as pool, using(executor=pool):
        np.sin(Normal(0, 1)).mean(1, samples=2_000_000)
    assert pool.shipments == 2
    assert pool.peak <= 6 < pool.tasks


def test_killing_a_worker_changes_nothing(tmp_path):
    fuse, home = tmp_path / "fuse", os.getpid()

    def crash_once(x):
        if x > 3 and os.getpid() != home and fuse.exists():
            fuse.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return abs(x)

    x = Normal(0, 1).map(crash_once)
    fuse.touch()
    with local_cluster() as cluster, Client(cluster) as client, using(executor=client):
        survived = x.mean(1, samples=10_000)
    assert not fuse.exists()
    assert survived == x.mean(1, samples=10_000)


def start(code, **options):
    return subprocess.Popen(
        [sys.executable, "-c", "from alea_py import *\n" + textwrap.dedent(code)],
        stdout=subprocess.PIPE,
        text=True,
        **options,
    )


def run(code, **options):
    process = start(code, **options)
    output = process.communicate(timeout=240)[0]
    assert process.returncode == 0
    return output


def test_forking_after_threaded_work():
    lines = run("""
        import os
        x = Normal(0, 1) + 1
        before = take(1, x, 10**6).sum()
        for _ in range(2):
            if not os.fork():
                print(take(1, x, 10**6).sum() == before, x.sample(), flush=True)
                os._exit(0)
            os.wait()
    """).splitlines()
    assert [line.split()[0] for line in lines] == ["True", "True"]
    assert lines[0] != lines[1]


def test_draws_do_not_depend_on_the_hash_seed():
    code = "print(take(1, Choice({'a', 'b'}).bind({'a': Normal(0, 1), 'b': Poisson(2)}.get), 9))"
    assert len({run(code, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"}) == 1


def test_cached_queries_load_no_linear_algebra():
    """Some of NumPy's functions, used in a kernel, bring it in with much of Numba's compiler."""
    code = """
        import sys
        x = Normal(0, 1) * Uniform(0, 1)
        for query in (x.cdf, x.quantile, x.expected_shortfall):
            query(0.7, samples=2_000_000)
        print("scipy.linalg" in sys.modules)
    """
    run(code)  # it may have to compile
    assert run(code).strip() == "False"


def test_nothing_optional_is_imported():
    loaded = run("import sys; Binomial(9, 0.5).sample(); print(*sys.modules)").split()
    assert not {"scipy.stats", "tqdm", "matplotlib", "dask", "cloudpickle", "numba.cuda"} & set(
        loaded
    )


@pytest.mark.parametrize(
    "model", ["Normal(0, 1) * 2", "loop(0, lambda s: s + Uniform(0, 1), steps=10**9)"]
)
def test_ctrl_c_stops_the_work_and_loses_nothing(model):
    output = run(f"""
        import os, signal, threading
        rng = Random(1)
        threading.Timer(2, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            ({model}).mean(rng, samples=10**13, method="mc")
        except KeyboardInterrupt:
            print(len(take(rng, Normal(0, 1), 10**6)))
    """)
    assert output == "1000000\n"


def test_a_bar_shows_in_a_terminal_and_not_in_a_pipe(tmp_path):
    code = """
        from alea_py.backends import progress
        progress._QUIET_SECONDS = 0
        Normal(0, 1).mean(1, samples=10**7, method="mc")
    """
    with open(tmp_path / "piped", "w") as piped:
        run(code, stderr=piped)
    assert (tmp_path / "piped").read_text() == ""
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    run(code, stderr=terminal)
    os.close(terminal)
    assert "draws" in os.read(reader, 9999).decode(errors="replace")
    os.close(reader)


def test_processes_that_start_together_on_an_empty_cache(tmp_path):
    code = "print(take(1, Bernoulli(0.5), 30), take(1, Bernoulli(Choice([0.5])), 30))"
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    outputs = {
        process.communicate(timeout=240)[0] for process in [start(code, env=env) for _ in range(3)]
    }
    assert outputs == {run(code, env=env)} == {run(code)}


def copy_of_the_package(folder):
    source, skipped = Path(alea_py.__file__).parent, shutil.ignore_patterns("__pycache__")
    return shutil.copytree(source, folder / "alea_py", ignore=skipped)


def test_an_edit_to_a_callee_leaves_no_stale_kernel(tmp_path):
    maths, code = copy_of_the_package(tmp_path) / "core" / "maths.py", "print(Random(1).random())"
    before = float(run(code, cwd=tmp_path))
    maths.write_text(maths.read_text("utf-8").replace("- (1.0 - 2.0**-53)", ""), "utf-8")
    assert float(run(code, cwd=tmp_path)) == pytest.approx(before + 1)


def test_an_install_where_nothing_can_be_written(tmp_path):
    # Files stand where the cache folders would go, which stops even the superuser.
    copy = copy_of_the_package(tmp_path)
    for folder in [path for path in [copy, *copy.rglob("*")] if path.is_dir()]:
        (folder / "__pycache__").touch()
    env = os.environ | {"XDG_CACHE_HOME": os.devnull, "HOME": os.devnull, "NUMBA_CACHE_DIR": ""}
    code = "import alea_py; print(alea_py.__file__, Uniform(0, 1).sample(Random(1)))"
    assert run(code, cwd=tmp_path, env=env).split() == [
        str(copy / "__init__.py"),
        str(Random(1).random()),
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's memory accounting")
def test_memory_is_constant_and_refusals_are_quick():
    output = run("""
        import resource
        x = Normal(3, 1) * Uniform(1, 2)
        def peak(samples):
            x.variance(1, samples=samples, method="mc")
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(-peak(10**6) + peak(2 * 10**8) < 50)
        resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))
        for job in (lambda: take(1, x, 2**33), lambda: take(1, joint(x, x), 2**33),
                    lambda: take(1, x, 2**40), repeat(10**9, x, given=()).sample,
                    repeat(10**12, x, given=()).sum().sample):
            try:
                job()
            except (MemoryError, AleaError) as error:
                print(type(error).__name__)
    """)
    assert output.split() == [
        "True",
        "MemoryError",
        "MemoryError",
        "LimitError",
        "LimitError",
        "LimitError",
    ]
