"""The draws that a seed gives. A change here needs a line in CHANGELOG.md."""

import pytest

import alea_py

PINNED = {
    "Bernoulli(0.6)": [0, 1, 1, 0],
    "Bernoulli(Uniform(0, 1))": [0, 1, 1, 0],
    "Choice(range(1, 7))": [6, 4, 3, 6],
    "Choice(range(10**9))": [835150387, 581860370, 727936560, 8133627],
    "Categorical({'a': 1, 'b': 2, 'c': 3})": ["c", "c", "b", "c"],
    "Geometric(0.2)": [12, 4, 3, 9],
    "Geometric(1e-4)": [1802, 5415, 3176, 48116],
    "Geometric(1e-12)": [180143869773, 317541327185, 298871241182, 180784562383],
    "Binomial(20, 0.3)": [9, 6, 5, 8],
    "Binomial(1000, 0.4)": [417, 411, 411, 417],
    "Binomial(10**9, 0.7)": [699984015, 699990119, 699989439, 699984053],
    "Binomial(Choice([5, 500]), 0.4)": [200, 203, 2, 209],
    "Poisson(13)": [18, 13, 12, 16],
    "Poisson(1e6)": [1001103, 1000682, 1000729, 1001101],
    "Poisson(Choice([2, 50]))": [50, 52, 2, 56],
    "NegativeBinomial(3, 0.001)": [1061, 495, 1198, 7448],
    "Hypergeometric(good=10**8, bad=10**8, draws=10**7)": [5000259, 5001092, 5001165, 5000298],
    "Uniform(0, 1)": [0.835150387, 0.5818603705, 0.7279365604, 0.008133627556],
    "Normal(0, 1)": [-1.298037603, -0.6809356336, -2.060194642, 0.006707530136],
    "Exponential(rate=1)": [0.1801434661, 0.5415247733, 0.3175413769, 4.811748261],
    "Gamma(2.5, rate=1)": [0.7626106061, 0.3289215076, 0.8783394849, 6.35290044],
    "Gamma(0.5, rate=1)": [0.07150909572, 0.008818661027, 0.000195574966, 2.650391577],
    "Beta(2, 5)": [0.07060777953, 0.03421359964, 0.2262284795, 0.3897392475],
    "StudentT(3)": [-1.082265767, -0.7470133509, -6.520819679, 0.004320070019],
    "LogNormal(mu=0, sigma=1)": [0.2730671337, 0.5061432062, 0.1274291644, 1.006730076],
    "Triangular(0, 1, 3)": [2.0054661, 1.416068885, 1.722353477, 0.1562078188],
    "MultivariateNormal([0, 1], [[2, 1], [1, 2]])[1]": [
        -0.3871588024,
        -1.549890218,
        1.879795337,
        -1.042391925,
    ],
    "Closure(Random.random)": [0.07726162595, 0.49004002, 0.2653313756, 0.299221724],
    "repeat(3, Choice(range(100))).sum()": [208, 171, 78, 184],
    "deal(range(52), 5)[4]": [41, 19, 18, 44],
    "loop(0, lambda s: s + Poisson(3), until=lambda s: s > 20)": [21, 28, 23, 22],
    "Bernoulli(0.5).bind(lambda b: Poisson(9) if b else 0)": [0, 0, 6, 0],
    "Normal(0, 1).condition(lambda x: x * x > 1)": [
        -2.204595089,
        -1.775664672,
        1.431754816,
        -1.215894714,
    ],
    "Normal(0, 1).condition(lambda x: x > 4)": [4.407812582, 4.201749582, 4.298018555, 4.001932292],
}


@pytest.mark.parametrize("code", PINNED)
def test_pinned_draws(code):
    drawn = alea_py.take(2027, eval(code, dict(vars(alea_py))), 4).tolist()
    assert drawn == (
        pytest.approx(PINNED[code], rel=1e-9) if type(drawn[0]) is float else PINNED[code]
    )
