"""Philox, the samplers' mathematics and the streams. Statistical checks fail below p = 1e-6."""

import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from alea_py import Choice, Closure, Normal, Random, Uniform, joint, loop, repeat, take
from alea_py.core import maths, normal, philox
from alea_py.core.lanes import Lanes
from alea_py.core.uniform import UNIT
from alea_py.distributions import binomial, hypergeometric, poisson

mpmath.mp.dps = 60
KNOWN_ANSWERS = [  # from Random123: counter, key, output
    ("00000000 " * 4, "00000000 " * 2, "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
    ("ffffffff " * 4, "ffffffff " * 2, "408f276d 41c83b0e a20bc7c6 6d5451fd"),
    (
        "243f6a88 85a308d3 13198a2e 03707344",
        "a4093822 299f31d0",
        "d16cfe09 94fdcceb 5001e420 24126ea1",
    ),
]


@pytest.mark.parametrize("row", KNOWN_ANSWERS)
def test_philox_known_answers(row):
    c, k, out = ([int(word, 16) for word in text.split()] for text in row)
    words = philox.block(k[0] | k[1] << 32, c[0] | c[1] << 32, c[2], c[3])
    assert [int(word) >> shift & 0xFFFFFFFF for word in words for shift in (0, 32)] == out


@pytest.mark.parametrize("start", [0, 2**32 - 101, 2**62 + 1])
def test_the_vector_kernel_gives_philox_words(start):
    words = [philox.block(77, i // 2, 3, 0)[i % 2] for i in range(start, start + 300)]
    expected = [((int(word) >> 12) + 0.5) / 2**52 for word in words]
    lanes = Lanes(77, start, 300)
    assert lanes.draw(UNIT, 3).tolist() == expected
    assert lanes.pick(np.arange(300)).draw(UNIT, 3).tolist() == expected


@given(st.floats(1e-300, 1e300) | st.floats(0.5, 2))
def test_log_is_within_two_ulps(x):
    assert abs(maths.log(x) - mpmath.log(x)) <= 2 * math.ulp(math.log(x))


def log_factorial(k):
    return mpmath.loggamma(mpmath.mpf(k) + 1)


def matches_mpmath(h, n, p):
    m, r, spread = int((n + 1) * p), p / (1 - p), math.sqrt(n * p * (1 - p))
    for z in (-9, -3, -1, 0, 0.5, 2, 9):
        k = min(max(m + int(z * spread), 0), n)
        truth = (k - m) * mpmath.log(r) + log_factorial(m) + log_factorial(n - m)
        truth -= log_factorial(k) + log_factorial(n - k)
        if abs(h(float(k - m), float(m), float(n - m), r) - truth) > 1e-13 + 2e-15 * abs(k - m):
            return False
    return True


@pytest.mark.parametrize("n", [20, 57, 1000, 10**6, 10**15, 2**62])
@pytest.mark.parametrize("p", [0.5, 0.3, 0.05])
def test_h_against_mpmath(n, p):
    assert matches_mpmath(binomial.log_pmf_ratio, n, p)


def test_mpmath_catches_the_wrong_sign_that_draws_barely_show():
    def planted(d, m, rest, r):
        corrections = maths.stirling_correction(m + d) + maths.stirling_correction(rest - d)
        return binomial.log_pmf_ratio(d, m, rest, r) + 2 * corrections

    assert not matches_mpmath(planted, 1000, 0.4)


@pytest.mark.parametrize("rate", [10.0, 14.04, 3000.5, 1e14])
def test_poisson_log_pmf_against_mpmath(rate):
    m = math.floor(rate)
    for z in (-3, 0, 1, 8):
        d = int(z * math.sqrt(rate))
        truth = (m + d) * mpmath.log(rate) - rate - log_factorial(m + d)
        assert abs(poisson.log_pmf(float(d), float(m), rate) - truth) < 1e-13 + 2e-15 * abs(d)


def check_hat(a, b, shift, squeeze, alpha, mass):
    """Transformed rejection is right if the squeeze is under the law, and the hat over it."""
    u = np.linspace(-0.4999, 0.4999, 100_001)
    w = 0.5 - np.abs(u)
    ratio = mass(np.floor((2 * a / w + b) * u + shift)) * (a / w**2 + b) / alpha
    assert ratio.max() <= 1
    assert ratio[w >= 0.07].min() >= squeeze


def test_the_hats_cover_their_laws():
    for rate in [*np.arange(10, 30, 0.37), 14.04, 100, 5000]:
        hat, m, _ = poisson.ptrs_setup(rate)
        check_hat(*hat, lambda d, m=m, rate=rate: stats.poisson.pmf(m + d, rate))
    for n, p in [(20, 0.5), (23, 0.46), (34, 0.3), (100, 0.1), (10**6, 1e-5), (1000, 0.4)]:
        hat, m, *_ = binomial.btrs_setup(n, p)
        law = stats.binom(n, p)
        check_hat(*hat, lambda d, m=m, law=law: law.pmf(m + d) / law.pmf(m))


@given(st.integers(1, 80), st.integers(1, 3000), st.floats(0, 1))
def test_the_hypergeometric_hat_covers_its_law(good, bad, share):
    draws = round(share * (good + bad))
    shift, width, cells = hypergeometric.hat_setup(good, bad, draws)
    law, k = stats.hypergeom(good + bad, good, draws), np.arange(good + 1)
    heights = np.sqrt(law.pmf(k) / law.pmf(cells[0]))
    reach = np.maximum(abs(k - cells[0] - shift), abs(k + 1 - cells[0] - shift))
    assert heights.max() <= 1 + 1e-9
    assert (reach * heights).max() <= width / 2 + 1e-9


def test_ziggurat_layers_have_equal_areas():
    widths, heights = normal.LAYERS.reshape(2, -1)
    areas = widths[1:-1] * np.diff(heights[1:])
    np.testing.assert_allclose(areas, widths[0] * heights[1], rtol=1e-9)


def assert_independent(a, b):
    counts = np.histogram2d(a, b, 12, [[0, 1], [0, 1]])[0]
    assert stats.chisquare(counts.ravel()).pvalue > 1e-6


def test_independence_across_variables_calls_and_streams():
    n, rng, u = 100_000, Random(5), Uniform(0, 1)
    assert_independent(*take(rng, joint(u, Uniform(0, 1)), n))
    assert_independent(*take(rng, joint(u, u.clone()), n))
    assert_independent(take(rng, u, n), take(rng, u, n))
    assert_independent(*take(rng, u, 2 * n).reshape(-1, 2).T)
    assert_independent(*(take(child, u, n) for child in rng.spawn(2)))
    assert_independent(take(Random(5), u, n), take(Random(5).spawn(1)[0], u, n))
    assert_independent(take(1, u, n), take(1 + 2**40, u, n))
    assert_independent(Lanes(5, 0, n).draw(UNIT, 0), Lanes(5, 2**32, n).draw(UNIT, 0))
    assert_independent(Lanes(5, 0, n).draw(UNIT, 0), Lanes(5, 2**33, n).draw(UNIT, 0))


def test_independence_across_scopes():
    def kept():
        return 2 * Uniform(0, 1).condition(lambda x: x * x < 0.25)

    nested = repeat(2, repeat(2, kept()))
    custom = Closure(lambda rng: (rng.random(), Uniform(0, 1).sample(rng)))
    last = loop(0.0, lambda _: Uniform(0, 1), steps=2)
    parts = [*nested[0], *nested[1], kept(), Uniform(0, 1), custom[0], custom[1], last]
    draws = take(3, joint(*parts), 20_000)
    for i, a in enumerate(draws):
        for b in draws[:i]:
            assert_independent(a, b)


def test_draws_run_on_across_the_2_to_the_32nd():
    rng = Random(0)
    rng.__setstate__((1, 9, 2**32 - 50, 0))
    twin, x = copy.copy(rng), Normal(0, 1) + Choice(range(6))
    draws = take(rng, x, 100)
    assert draws.tolist() == [x.sample(twin) for _ in range(100)]
    assert len(set(draws)) == 100


def test_seeds():
    assert Random(np.int32(4)).random() == Random(4).random() == take(4, Uniform(0, 1), 1)[0]
    assert Random(np.random.SeedSequence(4)).random() == Random(np.random.SeedSequence(4)).random()
    generator = np.random.default_rng(4)
    assert Normal(0, 1).sample(generator) != Normal(0, 1).sample(generator)
    assert Random().random() != Random().random()
    with pytest.raises(ValueError, match="at least 0"):
        Random(-1)
    with pytest.raises(TypeError, match="integer seed"):
        Random(1.5)


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda r: pickle.loads(pickle.dumps(r))]
)
def test_a_copy_keeps_its_position(duplicate):
    rng = Random(3)
    rng.random(), rng.spawn(2)
    twin = duplicate(rng)
    assert twin.random() == rng.random()
    assert twin.spawn(1)[0].random() == rng.spawn(1)[0].random()


def test_format_1_opens():
    stored = b"ccopy_reg\n__newobj__\n(calea_py.core.random\nRandom\ntR(I1\nI77\nI5\nI2\ntb."
    assert pickle.loads(stored).random() == Lanes(77, 5, 1).draw(UNIT, 0)[0]
    with pytest.raises(ValueError, match="newer"):
        pickle.loads(stored.replace(b"(I1", b"(I2"))


def test_threads_share_a_random_without_repeating_a_draw():
    rng, x = Random(8), Uniform(0, 1)

    def work(_):
        return [v for _ in range(500) for v in (x.sample(rng), rng.random(), *take(rng, x, 2))]

    with ThreadPoolExecutor(4) as pool:
        drawn = [value for values in pool.map(work, range(8)) for value in values]
    assert sorted(drawn) == sorted(take(Random(8), x, len(drawn)))


@given(st.floats(np.log(150), np.log(2**61)), st.floats(1e-6, 0.5), st.floats(-1, 1))
def test_the_series_for_btrs_is_within_its_bound(log_mean, p, place):
    n = min(int(np.exp(log_mean) / p), 2**62)
    c = binomial.btrs_setup(n, p)
    d = float(int(place * min(0.4 * c.m, 3 * c.hat.b)))
    rough, error = binomial.rough_log_pmf_ratio(d, c.m, c.rest, c.r)
    with mpmath.workdps(60):
        m, rest, log_factorial = int(c.m), int(c.rest), lambda k: mpmath.loggamma(k + 1)
        gaps = log_factorial(m) + log_factorial(rest)
        gaps -= log_factorial(m + int(d)) + log_factorial(rest - int(d))
        assert abs(gaps + d * mpmath.log(c.r) - rough) <= error


@pytest.mark.parametrize(
    "law",
    [
        binomial.BinomialLaw(300, 0.5),
        binomial.BinomialLaw(10**6, 0.9998),
        binomial.BinomialLaw(2**62, 0.3),
        binomial.BinomialLaw(19, np.linspace(0, 1, 300_000)),
        binomial.BinomialLaw(np.arange(300_000) ** 2, np.geomspace(1, 1e-10, 300_000)),
        poisson.PoissonLaw(np.linspace(0, 12, 300_000)),
    ],
)
def test_a_shortcut_changes_no_draw(law):
    recipe, lanes = law.recipe(), Lanes(1, 0, 300_000)
    assert recipe.sampler.shortcut
    name = f"{recipe.sampler.name}_in_full"
    plain = recipe._replace(sampler=evolve(recipe.sampler, name=name, shortcut=None))
    assert np.array_equal(lanes.draw(recipe, 0), lanes.draw(plain, 0))
