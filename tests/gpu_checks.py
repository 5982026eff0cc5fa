"""The GPU driver against the CPU's. test_gpu.py runs this on a GPU, or else under the simulator."""

import itertools
import math

import numpy as np
import pytest
import scipy.special
import scipy.stats
from cases import FAMILIES
from numba import config

from alea_py import *
from alea_py.methods.mc import plain_program
from alea_py.values.operation import TABLE
from alea_py.values.operations import SPECIAL_SOURCES

SIMULATED = config.ENABLE_CUDASIM
DRAWS = 150 if SIMULATED else 1_000_001
# The simulator's NumPy scalars warn where a GPU's arithmetic is silent.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

z, die, u = Normal(0, 1), Choice(range(1, 7)), Uniform(0, 1)
PROFIT = np.maximum(Normal(3, 1) * Uniform(1, 2) - Normal(4, 2), 0)
MODELS = {
    **{
        f"{name}{p}": make(*p)
        for name, (make, _, sets) in FAMILIES.items()
        for p in (sets[0], sets[-1])
    },
    **{
        f"{name} per draw": make(*(Choice([p]) for p in sets[0]))
        for name, (make, _, sets) in FAMILIES.items()
    },
    "btrs": Binomial(1000, 0.4),
    "large btrs": Binomial(10**9, 0.6),
    "both binomials": Binomial(Choice(range(200)), u),
    "categorical": Categorical({0.5: 1, 7: 2, -1: 0.01}),
    "wide choice": Choice(range(10**12)),
    "profit": PROFIT,
    "operators": (die**2 // 3 - abs(-die) % 4 + (z > 0)) * round(5 * z) + die.isin([1, 4]),
    "ufuncs": np.exp(np.sin(z)) / np.sqrt(u) + np.floor(z) + scipy.special.ndtr(z) + u**z,
    "events": ((z > 0) & (die < 3) | ~Bernoulli(0.2)) ^ (u > 0.5),
    # Scaled so that a last bit shows.
    "decimals": ((die * 0.1 + Choice([0.1, 0.2])) / die % 0.3 * 1.1**2 - (die / 10) ** 2)
    * math.pi
    * 2**52
    % 8
    // 1,
    "guarded": where(die != 3, 1 / (die - 3), z),
    "rejection": Poisson(z + 1).condition(z > -1).condition(z + u > 0.5),
    "table": (die + Poisson(2)).condition(die > 4),
    "truncated": Exponential(rate=1).condition(lambda x: x > 30),
    **({} if SIMULATED else {"truncated normal": z.condition(z > 5)}),
}


@pytest.mark.parametrize("name", MODELS)
def test_draws_are_the_cpus(name):
    def drawn():
        rng = Random(3)
        rng.random()  # an odd start
        return take(rng, MODELS[name], DRAWS)

    on_cpu = drawn()
    with using(device="cuda"):
        on_gpu = drawn().copy_to_host()
    assert on_gpu.dtype == on_cpu.dtype
    if on_cpu.dtype == float:
        np.testing.assert_allclose(
            on_gpu, on_cpu, rtol=1e-9, atol=1e-13 * np.median(abs(on_cpu)) + 1e-14
        )
    elif "1e-15" in name:  # a rounding error is larger than 1
        np.testing.assert_allclose(on_gpu, on_cpu, rtol=1e-6)
    else:
        assert (on_gpu != on_cpu).sum() <= DRAWS // 500_000  # rounding ties


@pytest.mark.parametrize("model", [z, Binomial(1000, 0.4), z * u, Normal([1, 2], u)])
@pytest.mark.parametrize("launches", [1, 3])
def test_every_row_is_filled(model, launches, monkeypatch):
    """From an odd start, with as many draws as the threads of a lone sampler can hold."""
    from alea_py.backends.cuda import backend, kernels

    monkeypatch.setattr(backend, "_BLOCKS", 2 if SIMULATED else 128)
    size = backend._BLOCKS * kernels.THREADS * kernels.DRAWS_EACH
    work = plain_program(model._model()).load.cost * size // launches
    monkeypatch.setattr(backend, "_LAUNCH_WORK", work)
    rng = Random(1)
    rng.random()
    with using(device="cuda"):
        found = take(rng, model, size).copy_to_host()
    np.testing.assert_allclose(found, take(1, model, size + 1)[1:], 1e-9, 1e-9)


OPERANDS = {"b": [False, True], "i": [-3, 0, 1, 2], "f": [-2.5, -0.25, 0.0, 0.5, 2.0]}
FUNCTIONS = {name: row.ufunc for name, row in TABLE.items() if row.scalar_source and row.ufunc}
FUNCTIONS |= {name: getattr(scipy.special, name) for name in SPECIAL_SOURCES}
FUNCTIONS |= {"round": round}
if SIMULATED:
    del FUNCTIONS["ndtri"]  # the simulator has no libdevice


def on_both(model, draws=60):
    on_cpu = take(1, model, draws)
    with using(device="cuda"):
        return on_cpu, take(1, model, draws).copy_to_host()


def is_defined(function, values):
    """A negative power of an integer is a float, which the GPU refuses."""
    if function is np.power and type(values[0]) is not float and values[1] == -3:
        return False
    try:
        return np.isfinite(function(*(Choice([value]) for value in values)).sample())
    except AleaError:
        return False


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_operation_is_the_cpus(name):
    function, compared = FUNCTIONS[name], 0
    for kinds in itertools.product("bif", repeat=getattr(function, "nin", 1)):
        # The first operand keeps the values that suit every value that the last one keeps.
        *others, last = [OPERANDS[kind] for kind in kinds]
        last = [y for y in last if is_defined(function, [side[-1] for side in others] + [y])]
        others = [
            [x for x in side if all(is_defined(function, [x, y]) for y in last)] for side in others
        ]
        if last:
            on_cpu, on_gpu = on_both(function(*map(Choice, [*others, last])))
            assert on_gpu.dtype == on_cpu.dtype, kinds
            np.testing.assert_allclose(on_gpu, on_cpu, rtol=1e-13, err_msg=str(kinds))
            compared += 1
    assert compared


@pytest.mark.parametrize("compare", [np.equal, np.less, np.greater_equal, np.not_equal])
def test_large_integers_are_not_rounded_to_compare_them(compare):
    large = Choice([2**53 + 1, 2**53, 0, -(2**53) - 1])
    for model in (compare(large, 2.0**53), compare(Choice([2.0**53, -(2.0**53)]), large)):
        np.testing.assert_array_equal(*on_both(model))


def test_estimates_are_the_cpus():
    def estimates():
        mc = {"samples": DRAWS, "method": "mc"}
        found = [
            PROFIT.mean(1, **mc),
            (PROFIT + 1e9).variance(2, **mc),
            z.kurtosis(3, **mc),
            prob(z > u, 4, **mc),
            correlation(z, z + u, 5, **mc),
            PROFIT.quantile(0.7, 6, **mc),
            joint(z, u).mean(7, **mc)[1],
            prob(z > 9, 8, **mc),
            z.moment(2, 9, **mc),
            joint(die, z > 0).pmf((2, True), 1, **mc),
        ]
        return [(float(estimate), estimate.stderr) for estimate in found]

    on_cpu = estimates()
    with using(device="cuda"):
        np.testing.assert_allclose(estimates(), on_cpu, rtol=1e-8)
        assert set(take(1, joint(a=z, b=die), 5)) == {"a", "b"}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (z.map(lambda x: len(str(x))), "Python function.*cannot run on the GPU"),
        (Choice("ab"), "not numbers"),
        (repeat(3, z).sum(), "repeat cannot run"),
        (Dirichlet([1, 2])[0], "Dirichlet.* cannot run"),
        (deal(range(9), 3).sum(), "deal.* cannot run"),
        (Closure(Random.random), "your own"),
        (z.observe(Normal(z * z, 1), 1), "observe cannot run"),
        (scipy.special.j0(z), "j0 cannot run"),
        (from_scipy(scipy.stats.norm(1, 2)), "from_scipy.* cannot run"),
        (die * 2**61, "64 bits"),
        (Bernoulli(u * 1.05), "Bernoulli: p must be"),
        (1 / (Choice(range(20)) - 7), "division by zero"),
        (z.condition(z * z < -1), "impossible"),
        *([] if SIMULATED else [(np.sqrt(z + 4), "sqrt gave NaN")]),
    ],
)
def test_what_cannot_run_says_so(model, message):
    with using(device="cuda"), pytest.raises(AleaError, match=message):
        take(1, model, DRAWS)


def test_an_error_leaves_rng_as_the_cpu_does():
    def after_errors():
        rng, model = Random(1), z + 1 / (die - 3)
        with pytest.raises(ZeroDivisionError):
            take(rng, model, DRAWS)
        with pytest.raises(ZeroDivisionError):
            model.mean(rng, samples=DRAWS, method="mc")
        return take(rng, z, 9)

    with using(device="cuda"):
        found = after_errors().copy_to_host()
    np.testing.assert_allclose(found, after_errors())


@pytest.mark.skipif(SIMULATED, reason="needs device memory")
@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_other_libraries_share_the_array(library):
    module = pytest.importorskip(library)
    with using(device="cuda"):
        draws = take(1, z, 1000)
    shared = module.asarray(draws) if library == "cupy" else module.as_tensor(draws, device="cuda")
    assert shared.__cuda_array_interface__["data"][0] == draws.__cuda_array_interface__["data"][0]


X = np.linspace(1, 3, 20)
VECTORS = {
    "a few binomials": Binomial([5, 500, 10**9], [0.3, 0.9, 0.5]),
    "tables": Binomial(np.arange(20) * 9, X / 4),
    "normals": Normal(X, 2),
    "betas": Beta(X, 2),
    "many": Gamma(np.linspace(0.5, 3, 8200), rate=2),
    "random parameters": Poisson(np.exp(z + X)),
    "a sweep": 5 * np.minimum(Gamma(25, scale=4), 50 * X) - 3 * X,
    "reductions": (v := Normal(X, u)).sum() + v[-2] * v.max() + (v > 3).sum() + (v < 0).any(),
    "less its mean": v - np.mean(v),
    "a condition": v.condition(v.min() > 0.5),
}


@pytest.mark.parametrize("name", VECTORS)
def test_array_parameters(name):
    size = 1 if name == "many" and SIMULATED else min(DRAWS // 10, 2001)
    wanted = take(3, VECTORS[name], size)
    with using(device="cuda"):
        found = take(3, VECTORS[name], size).copy_to_host()
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    assert np.allclose(found, wanted, 1e-9, 1e-9)


def test_a_query_about_a_vector_and_a_scalar():
    def means():
        return np.hstack(joint(z, Normal([1, 2], u) * z).mean(1, samples=DRAWS, method="mc"))

    wanted = means()
    with using(device="cuda"):
        assert np.allclose(means(), wanted, 1e-9)


@pytest.mark.parametrize(
    "make",
    [
        lambda k: np.maximum(Normal(k, k / 7) * Binomial(100 * k, 0.4), k + 0.5),
        lambda k: Binomial(100 * k, 0.4),
        lambda k: Normal(k * X, k),
    ],
)
def test_new_constants_need_no_new_kernel(make):
    from alea_py.backends.cuda.kernels import _compiled, lone_sampler

    def misses():
        return _compiled.cache_info().misses, lone_sampler.cache_info().misses

    _compiled.cache_clear()
    lone_sampler.cache_clear()
    with using(device="cuda"):
        take(1, make(2), 9)
        before = misses()
        found = take(1, make(30), 9).copy_to_host()
    assert misses() == before
    assert np.allclose(found, take(1, make(30), 9))
