"""The beam search. A learned scorer gives each path its probability of being all evidence."""

import threading
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from core.models.network import Network
from router.graph.paths.anchors import Anchors, Stop, find_anchors
from router.graph.paths.bridges import BridgeFeatures, Bridges, find_bridges
from router.graph.paths.candidates import neighbours, seeds
from router.graph.paths.contexts import Contexts
from router.graph.paths.features import FIRST_STEP, LATER_STEP
from router.graph.paths.sharing import Sharing
from router.graph.paths.steps import FirstSteps, LaterSteps, Path
from router.graph.paths.targets import Targets
from router.search.arrays import Floats, Ints, integers
from router.search.hybrid import HybridSearch
from router.search.matching import Match

MAX_LENGTH = 3

# Each scorer's features. They are trained in this order, each on what those before it find.
SCORERS = {
    "paths-1": FIRST_STEP,
    "bridges": BridgeFeatures._fields,
    "paths-2": LATER_STEP,
    "paths-3": LATER_STEP,
}

_BEAMS = {2: 6, 3: 4}  # how many paths are extended to each length
# Of the best path's probability. An easy question so takes a narrow beam, and about half the time.
_FAR_BEHIND = {2: 0.05, 3: 0.25}
_SHARED_VOTES, _NO_PATH = {1: 0.5, 2: 1, 3: 0.5}, 0.1  # tuned on the training suites
_ONWARD_VOTE, _NO_ONWARD_STEP = 0.3, 0.01  # tuned on examples, softworks and 2wiki
_SEEDS_ALWAYS_TRIED = 12  # the two sides of a comparison need no link between them


class _Scored(NamedTuple):
    """The paths of one length: best first, and one for each set of passages."""

    steps: FirstSteps | LaterSteps
    chosen: Ints
    logits: Floats

    @property
    def rows(self) -> Ints:
        return self.steps.rows[self.chosen]


def shared_vote(probabilities: Floats) -> Floats:
    """Paths of one length share a vote, and less than a whole one if all are unlikely.

    Otherwise look-alike pairs would drown a long chain.
    """
    return np.asarray(probabilities / (probabilities.sum() + _NO_PATH))


class PathSearch:
    """Works lazily and keeps its results, so the router and the route share one search."""

    def __init__(self, search: HybridSearch, scorers: Mapping[str, Network]) -> None:
        self.search, self._scorers = search, scorers
        self._contexts = Contexts(search)
        self._scored: dict[int, _Scored | None] = {}
        self._outlooks: dict[Stop, tuple[Anchors, list[Match]]] = {}
        self._searching = threading.RLock()  # a flow's routes run in parallel

    def ranking(self, longest: int = MAX_LENGTH) -> list[tuple[Match, float]]:
        """Each passage with a score from 0 to 1, best first."""
        found = {n: each for n in range(1, longest + 1) if (each := self._score(n))}
        if not found:
            return []
        rows, votes = [], []
        for length, paths in found.items():
            vote = _SHARED_VOTES[length] * shared_vote(expit(paths.logits))
            rows.append(paths.rows.ravel())
            votes.append(vote.repeat(length))
        # However unlikely a further step is, a likely passage's best one beats an unlinked guess.
        if (pairs := found.get(2)) and isinstance(pairs.steps, LaterSteps):
            sources, targets = pairs.rows.T
            onward = expit(pairs.logits) * pairs.steps.is_bridge_out[pairs.chosen]
            alone = np.bincount(found[1].rows[:, 0], expit(found[1].logits))[sources]
            totals = np.bincount(sources, onward)[sources] + _NO_ONWARD_STEP
            rows.append(targets)
            votes.append(_ONWARD_VOTE * alone * onward / totals)
        voted = np.concatenate(rows)
        totals = np.bincount(voted, np.concatenate(votes))
        scores, matches = (1 - np.exp(-totals)).tolist(), self.search.matches
        ranked = sorted(dict.fromkeys(voted.tolist()), key=lambda row: -scores[row])
        return [(matches[row], scores[row]) for row in ranked]

    def paths(self, length: int, most: int) -> list[Path]:
        """Best first, and one for each set of passages."""
        if not (found := self._score(length)):
            return []
        return [*map(found.steps.path, found.chosen[:most].tolist(), found.logits[:most].tolist())]

    def steps(self, length: int) -> FirstSteps | LaterSteps | None:
        """Every path that is worth scoring, if there are any."""
        if length == 1:
            found = seeds(self.search, self._contexts) if self.search.ranked else []
            return FirstSteps(self._targets(found)) if found else None
        beam = self.paths(length - 1, _BEAMS[length])
        beam = [p for p in beam if p.probability >= _FAR_BEHIND[length] * beam[0].probability]
        if not beam:
            return None
        stops = [stop for path in beam for stop in path.stops]
        self._look_from(stops)
        likely = [seed.matches[0] for seed in self.paths(1, _SEEDS_ALWAYS_TRIED)]
        onward = {
            path: likely + [match for stop in path.stops for match in self._outlooks[stop][1]]
            for path in beam
        }
        reached = (match for matches in onward.values() for match in matches)
        targets = self._targets([*reached, *(stop.match for stop in stops)])
        anchors = {stop: self._outlooks[stop][0] for stop in stops}
        return LaterSteps(onward, anchors, targets, self._scorers)

    def bridges_from(self, sources: Sequence[Match], also: Sequence[Match] = ()) -> Bridges:
        """To each passage that a source reaches, and to `also`."""
        stops = [*map(Stop, sources)]
        with self._searching:
            self._look_from(stops)
            self._contexts.load(also)
        outlooks = [self._outlooks[stop] for stop in stops]
        targets = self._targets([*(m for _, found in outlooks for m in found), *also, *sources])
        wanted = np.zeros((len(stops), targets.size), dtype=bool)
        for number, (anchors, reached) in enumerate(outlooks):
            wanted[number, targets.places([*reached, *also])] = True
            wanted[number, targets.place[anchors.source]] = False
        return find_bridges(Sharing([anchors for anchors, _ in outlooks], targets), wanted)

    def _score(self, length: int) -> _Scored | None:
        with self._searching:
            if length not in self._scored:
                steps, scorer = self.steps(length), self._scorers[f"paths-{length}"]
                self._scored[length] = _best_first(steps, scorer) if steps else None
            return self._scored[length]

    def _look_from(self, stops: Sequence[Stop]) -> None:
        """Finds what each stop offers to follow, and the passages that this reaches."""
        if new := [stop for stop in dict.fromkeys(stops) if stop not in self._outlooks]:
            self._contexts.load(stop.match for stop in new)
            anchors = find_anchors(new, self._contexts, self.search.scope)
            found = zip(anchors, neighbours(self.search, self._contexts, anchors), strict=True)
            self._outlooks.update(zip(new, found, strict=True))

    def _targets(self, matches: Sequence[Match]) -> Targets:
        return Targets(self.search, self._contexts, [*dict.fromkeys(matches)])


def _best_first(steps: FirstSteps | LaterSteps, scorer: Network) -> _Scored:
    logits = scorer.logits(steps.features)[:, 0].round(6)
    order = np.argsort(-logits, kind="stable")
    best: dict[frozenset[int], int] = {}
    for step, rows in zip(order.tolist(), steps.rows[order].tolist(), strict=True):
        best.setdefault(frozenset(rows), step)
    chosen = integers(best.values())
    return _Scored(steps, chosen, logits[chosen])
