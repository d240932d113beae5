"""The beam search. A learned scorer gives each path its probability of being all evidence."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from core.models.network import Network, sigmoid
from router.graph.paths.anchors import Anchors, Stop, find_anchors
from router.graph.paths.bridges import Bridge, BridgeFeatures, scored_bridges
from router.graph.paths.candidates import neighbours, seeds
from router.graph.paths.contexts import Contexts
from router.graph.paths.features import (
    FIRST_STEP,
    LATER_STEP,
    PassageFeatures,
    PathState,
    passage_features,
)
from router.graph.paths.links import PassageLink, link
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
_LONE_VOTE = 0.5  # tuned on training suites that the scorers had not seen
_SHARED_VOTES, _NO_PATH = {1: 1, 2: 1, 3: 0.5}, 0.1  # tuned on the training suites
_ONWARD_VOTE, _NO_ONWARD_STEP = 0.3, 0.01  # tuned on examples, softworks and 2wiki
_SEEDS_ALWAYS_TRIED = 12  # the two sides of a comparison need no link between them
_PLAUSIBLE_BRIDGE = 0.002


class Hop(NamedTuple):
    source: Match
    target: Match
    bridge: Bridge | None
    shared_name: str

    @property
    def via(self) -> str:
        """What links the two, if anything does."""
        return self.bridge.name(self.source) if self.bridge else self.shared_name

    @property
    def stop(self) -> Stop:
        if bridge := self.bridge:
            return Stop(self.target, bridge.target_sentence, bridge.anchor.key, bridge.covered)
        return Stop(self.target)


class UnscoredPath(NamedTuple):
    """A path that awaits its score."""

    matches: tuple[Match, ...]
    hops: tuple[Hop, ...]
    features: Sequence[float]


@dataclass(frozen=True, eq=False)
class Path:
    matches: tuple[Match, ...]
    hops: tuple[Hop, ...]
    logit: float

    @cached_property
    def probability(self) -> float:
        return sigmoid(self.logit)

    @property
    def stops(self) -> list[Stop]:
        return [Stop(self.matches[0]), *(hop.stop for hop in self.hops)]


class PathSearch:
    """Works lazily and keeps its results, so the router and the route share one search."""

    def __init__(self, search: HybridSearch, scorers: Mapping[str, Network]) -> None:
        self.search, self._scorers = search, scorers
        self._contexts = Contexts(search)
        self._paths: dict[int, list[Path]] = {}
        self._features: dict[Match, PassageFeatures] = {}
        self._outlooks: dict[Stop, tuple[Anchors, list[Match]]] = {}
        self._links: dict[Stop, dict[Match, PassageLink]] = defaultdict(dict)

    def ranking(self) -> list[tuple[Match, float]]:
        """Each passage with a score from 0 to 1, best first."""
        votes: dict[Match, float] = defaultdict(float)
        for length in range(1, MAX_LENGTH + 1):
            # Paths of each length share one vote, or look-alike pairs would drown a long chain.
            total = sum(path.probability for path in self.paths(length)) + _NO_PATH
            _add_votes(votes, self.paths(length), _SHARED_VOTES[length] / total)
        # However unlikely a further step is, a likely passage's best one beats an unlinked guess.
        for seed in self.paths(1)[: _BEAMS[2]]:
            onward = [path for path in self.paths(2) if _leads_out_of(seed.matches[0], path)]
            total = sum(path.probability for path in onward) + _NO_ONWARD_STEP
            for path in onward:
                votes[path.matches[1]] += _ONWARD_VOTE * seed.probability * path.probability / total
        ranked = sorted(votes.items(), key=lambda item: -item[1])
        return [(match, 1 - math.exp(-total)) for match, total in ranked]

    def votes(self, longest: int) -> dict[Match, float]:
        """Every path votes its probability for each passage on it."""
        votes: dict[Match, float] = defaultdict(float)
        for length in range(1, longest + 1):
            _add_votes(votes, self.paths(length), 1)
        return votes

    def paths(self, length: int) -> list[Path]:
        """Best first, and one for each set of passages."""
        if length not in self._paths:
            steps = self.steps(length)
            logits = self._scorers[f"paths-{length}"].logits([s.features for s in steps])[:, 0]
            best: dict[frozenset[Match], Path] = {}
            for step, logit in sorted(
                zip(steps, logits.round(6), strict=True), key=lambda s: -s[1]
            ):
                best.setdefault(
                    frozenset(step.matches), Path(step.matches, step.hops, float(logit))
                )
            self._paths[length] = list(best.values())
        return self._paths[length]

    def steps(self, length: int) -> list[UnscoredPath]:
        if length == 1:
            return [
                UnscoredPath((m,), (), self._features_of(m))
                for m in seeds(self.search, self._contexts)
            ]
        beam = self.paths(length - 1)[: _BEAMS[length]]
        beam = [p for p in beam if p.probability >= _FAR_BEHIND[length] * beam[0].probability]
        self.outlooks([stop for path in beam for stop in path.stops])
        return [step for path in beam for step in self._extend(path, beam[0].logit)]

    def outlooks(self, stops: Sequence[Stop]) -> list[tuple[Anchors, list[Match]]]:
        """What each stop offers to follow, and the passages that this reaches."""
        if new := [stop for stop in dict.fromkeys(stops) if stop not in self._outlooks]:
            self._contexts.load(stop.match for stop in new)
            anchors = find_anchors(new, self.search.scope)
            found = zip(anchors, neighbours(self.search, self._contexts, anchors), strict=True)
            self._outlooks.update(zip(new, found, strict=True))
        return [self._outlooks[stop] for stop in stops]

    def bridges_from(self, stop: Stop, also: Sequence[Match]) -> dict[Match, list[Bridge]]:
        """To each passage that the stop reaches, and to these."""
        ((anchors, reached),) = self.outlooks([stop])
        targets = {t: anchors.shared_with(t) for t in (*reached, *also) if t is not stop.match}
        found = scored_bridges(anchors, targets, self.search, self._scorers["bridges"])
        return dict(zip(targets, found, strict=True))

    def logits_alone(self, matches: Sequence[Match]) -> list[float]:
        self._contexts.load(matches)
        rows = [self._features_of(match) for match in matches]
        return [float(logit) for logit in self._scorers["paths-1"].logits(rows)[:, 0]]

    def _extend(self, path: Path, best_logit: float) -> list[UnscoredPath]:
        likely = [seed.matches[0] for seed in self.paths(1)[:_SEEDS_ALWAYS_TRIED]]
        reached = [match for _, found in self.outlooks(path.stops) for match in found]
        targets = [match for match in dict.fromkeys(likely + reached) if match not in path.matches]
        by_target = zip(*(self._links_from(stop, targets) for stop in path.stops), strict=True)
        state = PathState(self.search, path.matches, path.logit, best_logit)
        steps = []
        for target, alone, links in zip(
            targets, self.logits_alone(targets), by_target, strict=True
        ):
            features = (
                *self._features_of(target),
                *state.step_to(target, alone, links[-1].features),
                *map(max, zip(*(each.features for each in links), strict=True)),
            )
            hop = _hop(path, target, links)
            steps.append(UnscoredPath((*path.matches, target), (*path.hops, hop), features))
        return steps

    def _links_from(self, stop: Stop, targets: list[Match]) -> list[PassageLink]:
        known, anchors = self._links[stop], self._outlooks[stop][0]
        new = {target: anchors.shared_with(target) for target in targets if target not in known}
        found = scored_bridges(anchors, new, self.search, self._scorers["bridges"]) if new else []
        for (target, shared), bridges in zip(new.items(), found, strict=True):
            known[target] = link(anchors, target, shared, bridges, self._contexts)
        return [known[target] for target in targets]

    def _features_of(self, match: Match) -> PassageFeatures:
        if match not in self._features:
            self._features[match] = passage_features(self.search, match, self._contexts[match])
        return self._features[match]


def _add_votes(votes: dict[Match, float], paths: Sequence[Path], weight: float) -> None:
    for path in paths:
        for match in path.matches:
            votes[match] += weight * path.probability * (1 if path.hops else _LONE_VOTE)


def _leads_out_of(match: Match, pair: Path) -> bool:
    source, target, bridge, _ = pair.hops[0]
    is_elsewhere = not source.shares_article(target)
    return source is match and bridge is not None and is_elsewhere


def _hop(path: Path, target: Match, links: Sequence[PassageLink]) -> Hop:
    """From whichever of the path's passages leads to the target best."""
    options = list(zip(path.matches, links, strict=True))
    source, best = max(options, key=lambda option: option[1].features.bridge_probability)
    if best.features.bridge_probability >= _PLAUSIBLE_BRIDGE:
        return Hop(source, target, best.bridge, best.shared_name)
    source, best = max(options, key=lambda option: option[1].features.between_documents)
    return Hop(source, target, None, best.shared_name)
