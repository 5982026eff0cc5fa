"""The long statistical checks: `coverage` of intervals, of the `adaptive` sampler's and of the
`report`'s, and the `fit` of 1e9 draws a branch. Further names pick some cases.
"""

import sys
import warnings
from pathlib import Path

import numba
import numpy as np
from common import header, row

sys.path.insert(0, str(Path(__file__).parent.parent))
import calibration
import cases
import reported
import searched

import alea_py as al

DRAWS, PIECE = 10**9, 2 * 10**6
ALPHA = 1e-5  # with about 150 branches, one false alarm in 700 runs


def coverage():
    """A true 95% falls outside 93% to 97% of 1,000 seeds in one cell out of 300."""
    queries = list(dict.fromkeys(name.split()[1] for name in calibration.CASES))
    header("Covered, of 1,000 seeds", *queries)
    for setting in dict.fromkeys(name.split()[0] for name in calibration.CASES):
        shares = [calibration.coverage(f"{setting} {query}", 1000, 10_000) for query in queries]
        low, high = (0.92, 1) if setting == "qmc" else (0.93, 0.97)
        row(setting, *(f"{s:.1%}" + ("" if low <= s <= high else ", missed") for s in shares))


def adaptive_row(name, seeds):
    runs = [searched.estimates(name, seed, method="adaptive") for seed in range(seeds)]
    pairs = [pair for run in runs for pair in zip(run, searched.truths(name), strict=True)]
    share = np.mean([own.interval()[0] <= truth <= own.interval()[1] for own, truth in pairs])
    worst = max(abs(own - truth) / own.stderr for own, truth in pairs)
    declined = sum(run[0].method != "adaptive" or run[0].stderr == np.inf for run in runs)
    note = ", missed" * bool(share < 0.92) + f"; {declined} declined" * bool(declined)
    row(name, f"{seeds:,}", f"{share:.1%}{note}", f"{worst:.1f}")
    return share


def adaptive(names):
    """A true 95% falls under 92% of 200 seeds once in 40 times, so a miss gets a longer look."""
    header("Problem", "Seeds", "Covered", "Worst, in standard errors")
    for name in searched.PROBLEMS:
        if (not names or any(part in name for part in names)) and adaptive_row(name, 200) < 0.92:
            adaptive_row(name, 2000)


def covered(estimates, truth):
    return np.mean([low <= truth <= high for low, high in (own.interval() for own in estimates)])


def report(names):
    header("Of 400 seeds", "Least covered", "Mean")
    for name, (make, *truths) in reported.INDICES.items():
        runs = [al.sensitivity(*make(), seed) for seed in range(400)]
        shares = [
            covered([getattr(run, kind)[place] for run in runs], truth)
            for kind, own in zip(("first", "total"), truths, strict=True)
            for place, truth in enumerate(own)
        ]
        row(f"Indices: {name}", f"{min(shares):.1%}", f"{np.mean(shares):.1%}")
    for name, (make, level, truth) in reported.SHORTFALLS.items():
        method = "mc" if name == "lognormal" else "auto"
        runs = [make().expected_shortfall(level, seed, method=method) for seed in range(400)]
        row(f"Shortfall: {name}", f"{covered(runs, truth):.1%}", "")


@numba.njit(nogil=True)
def count(draws, edges, counts):
    """A binary search of 128 edges, level by level over a tile, so that nothing branches."""
    for start in range(0, len(draws), 1024):
        tile = draws[start : start + 1024]
        places = np.zeros(len(tile), np.uint64)
        for level in range(6, -1, -1):
            for i in range(len(tile)):
                edge = edges[places[i] + np.uint64((1 << level) - 1)]
                places[i] += np.uint64(edge < tile[i]) << np.uint64(level)
        for place in places:
            counts[place] += 1


def fit(names):
    worst = 1.0
    for seed, (name, (ours, theirs)) in enumerate(cases.CASES.items()):
        if names and not any(part in name for part in names):
            continue
        edges, expected = cases.bins(theirs, DRAWS)
        counts, rng = np.zeros(len(expected), np.int64), al.Random(seed)
        edges = np.pad(edges, (0, 128 - len(edges)), constant_values=np.inf)
        for _ in range(DRAWS // PIECE):
            count(al.take(rng, ours, PIECE), edges, counts)
        worst = min(worst, p := cases.chi_square(counts, expected))
        print(f"{name}: p = {p:.3g} on {len(counts)} bins", flush=True)
    sys.exit(not worst > ALPHA)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="scipy")
    check = {
        "coverage": lambda names: coverage(),
        "adaptive": adaptive,
        "report": report,
        "fit": fit,
    }[sys.argv[1]]
    check(sys.argv[2:])
