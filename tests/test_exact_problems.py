"""Classic problems with published answers. Each must come out exact."""

from fractions import Fraction

import pytest
from checks import die

from alea_py import Bernoulli, Categorical, Choice, deal, joint, loop, prob, repeat, where


def check(query, answer):
    """The query is exact under "auto" and, for a Fraction, gives that fraction."""
    estimate = query()
    assert estimate.exact
    assert estimate.stderr == 0
    if isinstance(answer, Fraction):
        assert estimate == pytest.approx(answer, rel=1e-13)
        assert query(method="rational").fraction == answer
    else:
        assert estimate == pytest.approx(
            answer, abs=10.0 ** -len(str(answer).split(".")[1]) + 1e-14
        )


def chance(event):
    return lambda **options: prob(event, **options)


def test_loaded_die():
    loaded = Categorical(range(1, 7), weights=[0.2, 0.1, 0.2, 0.1, 0.2, 0.1])
    check(loaded.mean, Fraction(10, 3))
    check(loaded.variance, Fraction(26, 9))


def test_monty_hall():
    car = Choice([1, 2, 3])
    knowing = car.bind(lambda door: Choice([d for d in (2, 3) if d != door]))
    check(chance(car.condition(knowing == 3) == 2), Fraction(2, 3))
    guessing = Choice([2, 3])
    check(chance(car.condition((guessing == 3) & (car != 3)) == 2), Fraction(1, 2))


def test_urn():
    balls = deal({"blue": 6, "red": 9, "white": 8}, 6)
    check(chance(balls.count("red") == 6), Fraction(4, 4807))
    check(chance((balls.count("blue") == 3) & (balls.count("red") == 1)), Fraction(240, 4807))


def test_flush():
    suits = deal(range(52), 5) // 13
    check(chance(suits.min() == suits.max()), Fraction(33, 16660))
    hand = deal(dict.fromkeys("♠♥♦♣", 13), 5)
    check(chance(hand.map(lambda cards: len(set(cards))) == 1), Fraction(33, 16660))


def test_birthdays():
    distinct = loop(0, lambda days: days + (Choice(range(365)) >= days), steps=23)
    check(chance(distinct < 23), 0.5072972343)


def test_ability_scores():
    score = repeat(4, die()).sort()[1:].sum()
    check(score.mean, Fraction(15869, 1296))
    check(chance(repeat(6, score).max() >= 16), 0.56757232)


def test_thirty_dice():
    dice = [die() for _ in range(30)]
    check(chance(dice[0].condition(sum(dice) == 120) == 6), 0.24303365498581647)
    rolls = repeat(30, die())
    check(chance(rolls[0].condition(rolls.sum() == 120) == 6), 0.24303365498581647)


def test_burglary():
    burglary, quake = Bernoulli(0.001), Bernoulli(0.002)
    alarm = Bernoulli(where(burglary, where(quake, 0.95, 0.94), where(quake, 0.29, 0.001)))
    john, mary = Bernoulli(where(alarm, 0.9, 0.05)), Bernoulli(where(alarm, 0.7, 0.01))
    check(chance(burglary.condition(john & mary)), Fraction(592242590, 2084100239))
    check(chance(burglary.observe(john, 1).observe(mary, 1)), Fraction(592242590, 2084100239))


def test_umbrella():
    rain = [Bernoulli(0.5)]
    for _ in range(5):
        rain.append(Bernoulli(where(rain[-1], 0.7, 0.3)))
    days = joint(*rain)
    for wet, seen in zip(rain[1:], [1, 1, 0, 1, 1], strict=True):
        days = days.observe(Bernoulli(where(wet, 0.9, 0.2)), seen)
    answers = [0.646936, 0.867339, 0.820419, 0.307484, 0.820419, 0.867339]
    for day, answer in zip(days, answers, strict=True):
        check(chance(day), answer)


def test_locomotive():
    fleet = Choice(range(1, 1001))
    serial = fleet.bind(lambda n: Choice(range(1, n + 1)))
    check(fleet.observe(serial, 60).mean, 333.4198932637)


def test_craps():
    def throw(point):  # 0 before the first throw; then the point, or 1 for a win and -1 for a loss
        roll = die() + die()
        first = where(roll.isin([7, 11]), 1, where(roll.isin([2, 3, 12]), -1, roll))
        return where(point == 0, first, where(roll == point, 1, where(roll == 7, -1, point)))

    game = loop(0, throw, until=lambda state: abs(state) == 1)
    check(chance(game == 1), Fraction(244, 495))
    check(game.steps.mean, Fraction(557, 165))


def test_coupon_collector():
    def rolls(n):
        return loop(0, lambda seen: seen + (Choice(range(n)) >= seen), until=lambda k: k == n).steps

    check(rolls(6).mean, Fraction(147, 10))
    check(rolls(6).variance, Fraction(3899, 100))
    check(rolls(50).mean, 224.9602669)
