"""How many more draws a query needs: for its weights, its error bars and its tolerance."""

import math

import numpy as np

from alea_py.errors import EvidenceError, LimitError, warn
from alea_py.methods.method import Options
from alea_py.methods.rare import ENOUGH_HITS
from alea_py.methods.scheme import Scheme
from alea_py.methods.tails import HEAVY
from alea_py.questions.question import Result
from alea_py.runtime.reducers import Summaries

# Budgets, in draws times the cost of one draw.
TOLERANCE_WORK, WEIGHT_WORK, SILENT_WORK = 2**37, 2**33, 2**30
DOUBT_WORK = 2**28
WANTED_EFFECTIVE, CAPPED_EFFECTIVE, LEAST_EFFECTIVE = 4000, 1000, 200
DEFAULT_SAMPLES = 100_000
FEW_CARRY = "a handful of draws carry all the variance"


def too_few_effective(effective: float, draws: int) -> EvidenceError:
    return EvidenceError(
        f"the evidence is worth {effective:.3g} effective draws after {draws:,}: it is impossible, "
        "or too sharp for weighting. Narrow the priors, or observe less at once"
    )


def _growth_for_weights(total: Summaries, cost: int, options: Options) -> float:
    draws, effective = total.draws, total.effective
    wanted = CAPPED_EFFECTIVE if options.capped else WANTED_EFFECTIVE
    if options.tol or options.rtol:
        wanted = CAPPED_EFFECTIVE // 2
    if effective >= min(wanted, max(LEAST_EFFECTIVE, options.samples / 4)):
        return 1
    # Early on, the effective size says little: one draw holds all the weight.
    hopeless = effective > 10 and LEAST_EFFECTIVE / effective * draws * cost > 2 * WEIGHT_WORK
    hopeless |= not effective > 0 and draws * cost > WEIGHT_WORK / 64  # no draw has any weight
    if draws * cost < WEIGHT_WORK and not hopeless:
        return min(8, 1.2 * wanted / max(effective, 1), 1.1 * WEIGHT_WORK / cost / draws)
    if effective < LEAST_EFFECTIVE:
        raise too_few_effective(effective, draws)
    return 1


def goal(options: Options) -> str:
    given = {"tol": options.tol, "rtol": options.rtol}
    return " or ".join(f"{name}={value:g}" for name, value in given.items() if value)


@np.errstate(all="ignore")
def _growth_for_tol(result: Result, total: Summaries, scheme: Scheme, options: Options) -> float:
    draws, aim, is_trusted = total.draws, goal(options), np.all(result.trusted)
    cost = 0 if options.capped else scheme.program.load.cost  # `samples` stands in for the budgets
    if result.caveat == HEAVY:
        raise LimitError(f"{aim} cannot be met ({HEAVY}); the moment may not exist")
    stderr = np.asarray(result.stderr)
    if result.probability:  # a few hits may just as well have been a few more
        stderr = stderr + np.where(result.trusted, 0, 3 / total.effective)
    ratios = np.where(stderr == 0, 0, stderr / options.tolerance(result.value))
    excess = float(np.max(ratios, initial=0))
    if not excess < math.inf or not (is_trusted or result.probability):
        if draws * cost > SILENT_WORK:
            why = result.caveat or (FEW_CARRY if excess < math.inf else "the answer may be 0")
            if stderr.size > 1 and np.isinf(stderr).any():
                why += f", at position {np.argmax(stderr)}"
            raise LimitError(f"{aim}: no error bar can be trusted after {draws:,} draws ({why})")
        return 8
    if excess <= 1:
        return 1
    needed: float = excess ** (1 / scheme.rate if is_trusted else 1)
    if needed * draws * cost > TOLERANCE_WORK:
        is_near_zero = options.rtol and np.any(np.abs(np.asarray(result.value)) < 3 * stderr)
        advice = (
            "The answer may be 0, so add tol=" if is_near_zero else 'Raise it, try method="qmc"'
        )
        raise LimitError(
            f"{aim} needs about {needed * draws:.2g} draws, and the budget for "
            f"this model is {TOLERANCE_WORK / cost:.2g}. {advice}, or set samples="
        )
    return min(1.1 * needed, 64 if is_trusted else 8)


def within(scheme: Scheme, size: int, drawn: int, options: Options) -> int:
    return min(size, scheme.at_most(max(0, options.samples - drawn))) if options.capped else size


def is_in_doubt(result: Result) -> bool:
    return not result.probability and result.caveat != HEAVY and not np.all(result.trusted)


def more_draws(
    scheme: Scheme, results: list[Result], hits: float, total: Summaries, options: Options
) -> int:
    """How many points to add. The rarest branch that matters has had some `hits`."""
    draws, cost = total.draws, scheme.program.load.cost
    if scheme.program.weighted and (growth := _growth_for_weights(total, cost, options)) > 1:
        return math.ceil(draws * (growth - 1))
    room = DOUBT_WORK // cost - draws
    is_unsure = not options.capped and (hits < ENOUGH_HITS or any(map(is_in_doubt, results)))
    if is_unsure and room > draws:
        return min(7 * draws, room)
    if not options.tol and not options.rtol:
        return 0
    growths = [_growth_for_tol(result, total, scheme, options) for result in results]
    wanted = math.ceil(draws * (max(growths, default=1) - 1))
    allowed = within(scheme, wanted, draws, options)
    if wanted and not allowed:
        warn(f"{goal(options)} was not reached within samples={options.samples:,}")
    return allowed
