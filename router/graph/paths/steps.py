"""Paths, and all the ways of making a beam of them one passage longer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.models.network import Network, sigmoid
from router.graph.paths.anchors import Anchors, Stop
from router.graph.paths.bridges import Bridge
from router.graph.paths.features import Scoring
from router.graph.paths.links import Links
from router.graph.paths.sharing import Sharing
from router.graph.paths.targets import Targets
from router.search.arrays import Floats, Ints, stacked
from router.search.matching import Match

_PLAUSIBLE_BRIDGE = 0.002


@dataclass(frozen=True, eq=False)
class Hop:
    source: Match
    target: Match
    bridge: Bridge | None
    shared_name: str

    @cached_property
    def via(self) -> str:
        """What links the two, if anything does."""
        return self.bridge.name(self.source) if self.bridge else self.shared_name

    @property
    def stop(self) -> Stop:
        if bridge := self.bridge:
            return Stop(self.target, bridge.target_sentence, bridge.anchor.key, bridge.covered)
        return Stop(self.target)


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


class FirstSteps:
    """`rows` and `features` have an entry for each path. Its rows are those of the pool."""

    def __init__(self, targets: Targets) -> None:
        self._matches = targets.matches
        self.rows: Ints = targets.rows[:, None]
        self.features: Floats = stacked(Scoring(targets).alone, targets.size)

    def path(self, step: int, logit: float) -> Path:
        return Path((self._matches[step],), (), logit)


class LaterSteps:
    def __init__(
        self,
        beam: Mapping[Path, Sequence[Match]],
        anchors: Mapping[Stop, Anchors],
        targets: Targets,
        scorers: Mapping[str, Network],
    ) -> None:
        """`beam` has each path, best first, with where it may go."""
        self._beam, self._targets, stops = [*beam], targets, [*anchors]
        self._stops = np.array([[*map(stops.index, path.stops)] for path in beam])
        on_path = np.array([targets.places(path.matches) for path in beam])
        is_tried = np.zeros((len(beam), targets.size), dtype=bool)
        wanted = np.zeros((len(stops), targets.size), dtype=bool)
        for number, matches in enumerate(beam.values()):
            is_tried[number, targets.places(matches)] = True
            is_tried[number, on_path[number]] = False
            wanted[self._stops[number]] |= is_tried[number]
        self._links = Links(Sharing([*anchors.values()], targets), wanted, scorers["bridges"])

        scoring, links = Scoring(targets), self._links.features
        alone = stacked(scoring.alone, targets.size)
        step = scoring.after(
            on_path,
            np.array([path.logit for path in beam]),
            scorers["paths-1"].logits(alone)[:, 0],
            links.bridge_log_probability[self._stops[:, -1]],
        )
        self._path, self._target = path, target = is_tried.nonzero()
        by_stop = stacked(links, *wanted.shape)[self._stops[path], target[:, None]]
        parts = alone[target], stacked(step, *is_tried.shape)[path, target], by_stop.max(axis=1)
        self.features: Floats = np.hstack(parts)
        self.rows: Ints = targets.rows[np.column_stack([on_path[path], target])]
        sources = self._stops[path, -1]
        is_bridged = links.bridge_probability >= _PLAUSIBLE_BRIDGE
        self.is_bridge_out = (is_bridged & ~links.same_document)[sources, target]
        """From the path's last passage to another article."""

    def path(self, step: int, logit: float) -> Path:
        """The hop is from whichever of the path's passages leads to the target best."""
        path, target, links = self._beam[self._path[step]], self._target[step], self._links
        stops = self._stops[self._path[step]]
        probabilities = links.features.bridge_probability[stops, target]
        is_bridged = probabilities.max() >= _PLAUSIBLE_BRIDGE
        strengths = probabilities if is_bridged else links.features.between_documents[stops, target]
        best, match = int(strengths.argmax()), self._targets.matches[target]
        bridge = links.bridge(stops[best], target) if is_bridged else None
        hop = Hop(path.matches[best], match, bridge, links.shared_name(stops[best], target))
        return Path((*path.matches, match), (*path.hops, hop), logit)
