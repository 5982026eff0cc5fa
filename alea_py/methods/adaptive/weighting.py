"""A model whose sources come from a fitted mixture, with the weight that makes up for it."""

import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import NamedTuple
from weakref import WeakKeyDictionary

import scipy

from alea_py.backends.progress import Progress
from alea_py.backends.settings import backend
from alea_py.core.philox import derive
from alea_py.core.random import SEARCH_SLOT
from alea_py.errors import AleaError, EvidenceError, LimitError
from alea_py.graph import build
from alea_py.graph.forms import SCALAR, VectorForm
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Source
from alea_py.graph.walks import random_nodes, walk
from alea_py.methods.adaptive.fit import ANNEALING_MOVES, Fit, far_point, fitted
from alea_py.methods.adaptive.margins import flat_margin
from alea_py.methods.adaptive.mixture import TMixture
from alea_py.methods.adaptive.problem import Problem, last_as_log_weight, parts_of
from alea_py.methods.adaptive.proposal import Annealing, Proposal, Tilt
from alea_py.methods.adaptive.reshaping import Reshaping, ScoredModel, is_scorable
from alea_py.methods.adaptive.search import Effort
from alea_py.methods.adaptive.target import Target
from alea_py.passes.scores import coordinates
from alea_py.runtime.conditions import resolved
from alea_py.values import operations as ops

_BASE_SHARE = 0.25  # of the draws, where the prior serves only to normalise
_NEGLIGIBLE = 1e-3  # of a region's mass
_KEPT_FITS = 8  # seeds, for one piece of evidence


class _Kept(NamedTuple):
    reshaping: Reshaping
    fit: Fit | str  # or why there is none


_fits: WeakKeyDictionary[Node, dict[Hashable, _Kept]] = WeakKeyDictionary()


class Tail(NamedTuple):
    """Where a value is beyond some point that it exceeds with this chance."""

    value: Node
    chance: float


def _outline(nodes: Sequence[Node]) -> Hashable:
    """The passes may rewrite the same evidence otherwise, beside other roots."""
    order = walk(nodes)
    places = {node: place for place, node in enumerate(order)}
    return tuple((getattr(n, "operation", None), n.form, *map(places.get, n.inputs)) for n in order)


class Weighting(ScoredModel):
    """`given` is the evidence as the user gave it, with which the fit is kept."""

    def __init__(self, model: Model, given: Sequence[Node], key: int) -> None:
        super().__init__(model)
        self.key = key
        self.base = self._shared_fit(given) if self.swaps else None
        self.regions: list[tuple[Node, Fit]] = []
        self.is_guarded = False  # draws at which a region is undefined have no weight

    @contextmanager
    def _effort(self, number: int) -> Iterator[Effort]:
        with Progress(None, backend.get().progress) as progress:
            yield Effort(derive(self.key, SEARCH_SLOT, number), progress.advance)

    def _new_fit(self) -> _Kept:
        try:
            with self._effort(0) as effort:
                reshaping = self._reshaped(effort)
                return _Kept(reshaping, fitted(self._problem()[0], None, effort))
        except (EvidenceError, LimitError) as failure:
            return _Kept(Reshaping(), str(failure))

    def _shared_fit(self, given: Sequence[Node]) -> Fit:
        known = _fits.setdefault(given[-1], {}) if given else {}
        key = self.key, tuple(item.serial for item in given), _outline(self.evidence)
        if kept := known.get(key):
            self._reshape(kept.reshaping)
        else:
            for old in list(known)[:-_KEPT_FITS]:
                known.pop(old, None)
            kept = known[key] = self._new_fit()
        if isinstance(kept.fit, str):
            raise EvidenceError(kept.fit)
        return kept.fit

    @property
    def _log_evidence(self) -> float:
        return self.base.log_mass if self.base else 0.0

    def can_focus(self, node: Node) -> bool:
        sources = random_nodes([node])
        is_tied = not sources.isdisjoint(walk(self.others))
        return not is_tied and is_scorable([node]) and bool(sources)

    def _beyond(
        self, tail: Tail, problem: Problem, value: Node, effort: Effort
    ) -> tuple[Node, Fit]:
        """A region that holds the tail with room to spare."""
        wanted = math.log(tail.chance) + self._log_evidence
        for room in (4, 40):
            point = Const(far_point(problem, self.base, value, room * tail.chance, effort))
            fit = fitted(problem, build.elementwise(ops.GREATER_EQUAL, value, point), effort)
            if 0.4 < fit.log_mass - wanted < 8:
                return build.elementwise(ops.GREATER_EQUAL, tail.value, point), fit
        raise EvidenceError("the search could not place the quantile")

    def focus(self, wanted: Node | Tail) -> None:
        """Give a share of the draws to a rare event."""
        node = wanted.value if isinstance(wanted, Tail) else wanted
        before = self.swaps
        self.swaps = before | {
            s: q for s, q in coordinates([node], of_scores=True).items() if s not in before
        }
        try:
            problem, (scored,) = self._problem(node)
            with self._effort(1 + len(self.regions)) as effort:
                if isinstance(wanted, Tail):
                    self.regions.append(self._beyond(wanted, problem, scored, effort))
                else:
                    self.regions.append((node, fitted(problem, scored, effort)))
        except AleaError:
            self.swaps = before
            raise

    def _shares(self) -> list[float]:
        """Of the draws: for the whole, and then for each region."""
        whole = 1.0 if not self.regions else 0.5 if self.base else _BASE_SHARE
        return [whole, *[(1 - whole) / max(1, len(self.regions))] * len(self.regions)]

    @property
    def efficiency(self) -> float:
        """The least share of effective draws that is to be expected."""
        return self._shares()[0] * (self.base.efficiency if self.base else 0.5)

    def anneal_more(self) -> bool:
        """Whether it can."""
        if not self.base or self.base.annealing.moves >= ANNEALING_MOVES[-1]:
            return False
        annealing = Annealing(max(16, 4 * self.base.annealing.moves), self.base.search.step)
        self.base = self.base._replace(annealing=annealing)
        return True

    @property
    def doubt(self) -> float:
        """The factor on a standard error."""
        return self.base.doubt if self.base else 1.0

    def draws_for(self, effective: float) -> int:
        """How many give the posterior, and each region, that many effective ones."""
        fits = [self.base, *(fit for _, fit in self.regions)]
        pairs = zip(self._shares(), fits, strict=True)
        least = min((share * fit.efficiency for share, fit in pairs if fit), default=1)
        return math.ceil(1.1 * effective * self.doubt**2 / least)

    def _guarded_target(self, problem: Problem, regions: Sequence[Node]) -> Target:
        """It leaves out what is undefined only so far out that no region would be the larger."""
        target = problem.target(build.fold(ops.MAXIMUM, [Const(math.inf), *regions]))
        least = min(fit.log_mass for _, fit in self.regions) - self._log_evidence
        negligible = -scipy.special.ndtri_exp(least + math.log(_NEGLIGIBLE))
        target.unseen_from = max(target.unseen_from, negligible)
        return target

    def _proposal(self, problem: Problem, regions: Sequence[Node]) -> Proposal:
        d, shares = problem.dimensions, self._shares()
        fits = [fit for _, fit in self.regions]
        mixtures = [
            self.base.mixture if self.base else TMixture.standard(d),
            *(fit.mixture for fit in fits),
        ]
        mixture = TMixture.of(
            [(share, own.extended(d)) for share, own in zip(shares, mixtures, strict=True)]
        )
        annealing = max(
            (fit.annealing for fit in filter(None, [self.base, *fits])), key=attrgetter("moves")
        )
        if annealing.moves:
            bare = Problem(problem.inputs, problem.events, ())
            tilts = [
                Tilt(
                    bare.target(flat_margin(region)),
                    math.log(share / shares[0]) + self._log_evidence - fit.log_mass,
                )
                for region, share, fit in zip(regions, shares[1:], fits, strict=True)
            ]
            annealing = annealing._replace(tilts=tilts)
        target = self._guarded_target(problem, regions) if self.is_guarded else problem.target()
        return Proposal(mixture, target, annealing)

    def applied(self, roots: Sequence[Node]) -> tuple[Model, list[Node]]:
        """These roots with the evidence that is left; and an event and a log weight."""
        if not self.swaps:
            return Model(roots, self.others), []
        problem, regions = self._problem(*(region for region, _ in self.regions))
        d = problem.dimensions
        vector = Source((), self._proposal(problem, regions), VectorForm(d + 1, SCALAR))
        log_weight = last_as_log_weight(vector)
        # Far out, where a draw counts for nothing, the roots may be undefined.
        masses = [self._log_evidence, *(fit.log_mass for _, fit in self.regions)]
        counts = build.elementwise(
            ops.GREATER, log_weight.inputs[0], Const(float(min(masses)) - 25)
        )
        model = Model(roots, self.others).swapped(self.swaps | parts_of(vector, problem.inputs))
        return model, [counts, log_weight]

    def drawable(self, roots: Sequence[Node]) -> Model:
        model, weighing = self.applied(roots)
        model = resolved(Model([*model.roots, *weighing], model.evidence))
        return Model(model.roots[: len(roots)], [*model.roots[len(roots) :], *model.evidence])
