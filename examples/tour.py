"""A tour: draws and moments, exact where that is possible, and else integrated or sampled."""

import time

import numpy as np

from alea_py import Bernoulli, Binomial, Categorical, Choice, Normal, Random, Uniform, prob, take

rng = Random(1337)

coin = Bernoulli(0.9)
print("Bernoulli(0.9):", take(rng, coin, 15))
print("  mean", coin.mean(), "variance", coin.variance())
print("  mean by Monte Carlo:", coin.mean(rng, method="mc"))

die = Choice([1, 2, 3, 4, 5, 6])
print("A fair die:", take(rng, die, 15))
print("  mean", die.mean(), "variance", die.variance())

loaded = Categorical({1: 0.2, 2: 0.1, 3: 0.2, 4: 0.1, 5: 0.2, 6: 0.1})
print("A loaded die:", take(rng, loaded, 15))
print("  mean", loaded.mean(method="rational").fraction)
print("  variance", loaded.variance(method="rational").fraction)

votes = Binomial(10**9, 0.4)
print("Binomial(1e9, 0.4):", take(rng, votes, 4))
began = time.perf_counter()
mean = votes.mean(rng, samples=10**7, method="mc")
print(f"  mean of {mean.samples:,} draws: {mean}, in {time.perf_counter() - began:.2f} s")

total = die + loaded
print("The sum of both dice, given that it is at least 10:")
print(total.condition(total >= 10).table())
print("  chance that the fair die then shows 6:", prob(die.condition(total >= 10) == 6))

profit = np.maximum(Normal(3, 1) * Uniform(1, 2) - Normal(4, 2), 0)
print("A model with no closed form:", profit)
print("  mean by quadrature:", profit.mean())
print(profit.summary(rng, samples=10**6))
