"""Fitting a mixture to weighted points, and splitting components that have two peaks or a bend."""

import numpy as np

from alea_py.arrays import Flags, Floats
from alea_py.methods.adaptive.mixture import TMixture
from alea_py.runtime.sample import at
from alea_py.runtime.weights import effective_count

MOST_COMPONENTS = 24
_FEWEST_POINTS = 8  # effective ones, in a component
_PLENTY = 40  # effective points for each dimension, past which a covariance needs no shrinking
_LEAST_GAIN = 0.1  # in the mean log density of a component's points
_LEAST_SHARE = 0.1  # of an even share of the draws, for a component with little mass
_LOOSE_SHARE, _LOOSENING, _MOST_LOOSENED = 0.3, 6.0, 2  # of the draws; of a variance; axes
_MOST_BENT = 12  # dimensions in which a bend is looked for
_MOST_SEARCHED = 1000  # points among which a split is looked for


def _shrunk(offsets: Floats, weights: Floats, scatter: Floats) -> Floats:
    """Axes from each half of the points, with the variances that the other half has along them.

    That takes the noise out of the spectrum (Lam, 2016). Copies of one
    particle lie side by side, so the halves are nearly independent.
    """
    units = np.outer(*[np.sqrt(scatter.diagonal())] * 2)
    middle = weights.cumsum().searchsorted(0.5)
    first = (offsets[:, :middle] * weights[:middle]) @ offsets[:, :middle].T / units
    halves = first, scatter / units - first
    total = np.zeros_like(scatter)
    for one, other in (halves, halves[::-1]):
        axes = np.linalg.eigh(one)[1]
        total += (axes * ((other @ axes) * axes).sum(0)) @ axes.T
    return np.asarray(total * units)


def _component(points: Floats, weights: Floats) -> tuple[Floats, Floats] | None:
    """Its mean and its root, unless it has too few points."""
    weights = weights / weights.max()
    rows = np.flatnonzero(weights > 1e-6)
    if len(rows) < len(weights) // 2:
        points, weights = points.take(rows, 1), weights.take(rows)
    if (count := effective_count(weights)) < _FEWEST_POINTS:
        return None
    weights = weights / weights.sum()
    mean = points @ weights
    offsets = points - mean[:, None]
    scatter = (offsets * weights) @ offsets.T
    if not scatter.diagonal().min() > 1e-28 * (1 + mean @ mean):
        return None
    if count < _PLENTY * len(mean) or len(mean) > _MOST_BENT:
        scatter = _shrunk(offsets, weights, scatter)
    try:
        return mean, np.linalg.cholesky(scatter + np.diag(1e-13 * scatter.diagonal()))
    except np.linalg.LinAlgError:
        return None


def refitted(
    points: Floats, memberships: Floats, before: TMixture | None = None
) -> TMixture | None:
    """A component for each row of weights. It is the M step of EM.

    One with too few points keeps the shape that it had `before`, or is dropped.
    """
    found = []
    for place, own in enumerate(memberships):
        if (share := own.sum()) > 1e-4 * memberships.max():
            count = effective_count(own / share)
            fit = _component(points, own) if count > len(points) or not before else None
            if not fit and before:
                pull = count / (count + len(points))
                mean = pull * (points @ own) / share + (1 - pull) * before.means[place]
                fit = mean, before.roots[place]
            if fit:
                found.append((share, *fit))
    return TMixture(*map(np.array, zip(*found, strict=True))) if found else None


def loosened(mixture: TMixture) -> TMixture:
    """With a share for each component, and a twin that is wider where it is narrowest.

    Particles that climb a tail never show how far it goes, so a bare fit would fall ever shorter.
    """
    variances, axes = np.linalg.eigh(mixture.roots @ mixture.roots.transpose(0, 2, 1))
    narrowest = variances[:, :_MOST_LOOSENED]
    added = np.where(narrowest < 0.5, np.minimum(_LOOSENING * narrowest, 1) - narrowest, 0).clip(0)
    if not added.any():
        return mixture
    wide = np.concatenate([mixture.roots, axes[..., :_MOST_LOOSENED] * np.sqrt(added)[:, None]], 2)
    roots = np.asarray(np.linalg.qr(wide.transpose(0, 2, 1), mode="r")).transpose(0, 2, 1)
    roots = roots * np.sign(roots.diagonal(0, 1, 2))[:, None]
    shares = np.maximum(mixture.shares, _LEAST_SHARE / len(mixture.shares))
    return TMixture(
        np.concatenate([shares * (1 - _LOOSE_SHARE), shares * _LOOSE_SHARE]),
        np.concatenate([mixture.means] * 2),
        np.concatenate([mixture.roots, roots]),
    )


def _entropy(share: Floats) -> Floats:
    return np.asarray(-share * np.log(share) - (1 - share) * np.log1p(-share))


def _best_cut(lines: Floats, weights: Floats) -> tuple[float, int, float]:
    """Of standardised projections: what two normal laws gain in log density, on which, and where.

    It is the threshold of Kittler and Illingworth (1986).
    """
    order = lines.argsort(1)
    x, w = at(lines, order), weights.take(order)
    margin = max(2 * _FEWEST_POINTS, len(weights) // 100)
    inner = slice(margin - 1, -margin)
    share, first, second = (terms.cumsum(1)[:, inner] for terms in (w, w * x, w * x * x))
    below = second / share - np.square(first / share)
    above = (1 - second) / (1 - share) - np.square(first / (1 - share))
    gains = -(share * np.log(below) + (1 - share) * np.log(above)) / 2 - _entropy(share)
    gains[~(np.minimum(below, above) > 1e-13) | ~np.isfinite(gains)] = -np.inf
    line, place = np.unravel_index(gains.argmax(), gains.shape)
    return gains[line, place], int(line), float(x[line, inner][place])


def _best_halving(lines: Floats, whitened: Floats, weights: Floats) -> tuple[float, int, float]:
    """As `_best_cut`, through the middle, but with whole covariances, which show a bend."""
    sides = np.concatenate([lines <= 0, lines > 0]) * weights
    shares = sides.sum(1)
    d = len(whitened)
    means = sides @ whitened.T / shares[:, None]
    products = (whitened[:, None] * whitened).reshape(d * d, -1)
    scatters = (sides @ products.T / shares[:, None]).reshape(-1, d, d)
    log_volumes = np.linalg.slogdet(scatters - means[:, :, None] * means[:, None])[1]
    gains = -(shares * log_volumes).reshape(2, -1).sum(0) / 2 - _entropy(shares[: len(lines)])
    gains -= 2 * d * d / effective_count(weights)
    gains[~np.isfinite(gains)] = -np.inf
    return gains.max(), int(gains.argmax()), 0.0


@np.errstate(all="ignore")
def _cut(points: Floats, weights: Floats) -> Flags | None:
    """Which points lie on one side of the best cut, if one promises a gain."""
    rows = np.flatnonzero(weights > 0.02 * weights.max())
    rows = rows[:: 1 + len(rows) // (_MOST_SEARCHED + 1)]
    if len(rows) <= 6 * _FEWEST_POINTS:
        return None
    own = weights[rows] / weights[rows].sum()
    mean = points[:, rows] @ own
    offsets = points[:, rows] - mean[:, None]
    variances, axes = np.linalg.eigh((offsets * own) @ offsets.T)
    if not variances.min() > 0:
        return None
    d = len(mean)
    directions = np.concatenate([np.eye(d), axes.T[-_MOST_BENT:]])
    directions /= np.sqrt(np.square(directions @ offsets) @ own)[:, None]
    lines = directions @ offsets
    cuts = [_best_cut(lines, own)]
    if d <= _MOST_BENT:
        cuts.append(_best_halving(lines, (axes / np.sqrt(variances)).T @ offsets, own))
    gain, line, level = max(cuts)
    return (
        directions[line] @ points <= level + directions[line] @ mean
        if gain > _LEAST_GAIN + 10 * d / len(rows)
        else None
    )


def with_splits(mixture: TMixture, points: Floats, weights: Floats) -> TMixture:
    """With each component in two where that fits the points better. Else it is the same object."""
    memberships = list(mixture.density(points).responsibilities * weights)
    room = min(MOST_COMPONENTS, effective_count(weights) // (2 * mixture.dimensions + 20))
    for place in np.argsort(-mixture.shares):
        own = memberships[place]
        if len(memberships) < room and (side := _cut(points, own)) is not None:
            memberships[place] = own * side
            memberships.append(own * ~side)
    if len(memberships) == len(mixture.shares):
        return mixture
    split = refitted(points, np.array(memberships))
    return (split and refitted(points, split.density(points).responsibilities * weights)) or mixture
