"""Communities: groups of passages that share names, found by Leiden, and divided again inside."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

import graspologic_native

from core.records.documents import digest

_SEED = 13
LEVELS = 4
_LARGEST_LEAF = 12
_HUB_SHARE, _SMALLEST_HUB = 0.3, 10  # the organisation's own name would join everything
_ENTITIES_KEPT = 20
_CANDIDATES, _CHOSEN_TO_DIFFER = 60, 8


class Node(NamedTuple):
    document_id: str
    entities: list[str]


class Community(NamedTuple):
    id: str
    """A digest of its passages, so one that is found again keeps its id, and its summary."""
    level: int
    parent: str | None
    is_leaf: bool
    entities: list[str]
    """Keys, the most telling first."""
    passages: list[int]
    """The most representative first."""


class Detection:
    def __init__(self, passages: Mapping[int, Node]) -> None:
        self._passages = passages
        self._spread = Counter(key for node in passages.values() for key in node.entities)
        self.kept: set[str] = set()
        """The known top-level communities that turned out to be unchanged."""

    def new_communities(
        self, earlier: Mapping[int, str], known: Container[str]
    ) -> Iterator[Community]:
        """`earlier` has each passage's top-level community. Starting there keeps most."""
        for members in self._divide(sorted(self._passages), earlier):
            if (id_ := id_of(members)) in known:
                self.kept.add(id_)
            else:
                yield from self._with_descendants(members, 0, None)

    def _with_descendants(
        self, members: list[int], level: int, parent: str | None
    ) -> Iterator[Community]:
        may_divide = len(members) > _LARGEST_LEAF and level + 1 < LEVELS
        parts = self._divide(members, {}) if may_divide else []
        inside = Counter(key for id_ in members for key in self._passages[id_].entities)
        worth = {key: count * count / self._spread[key] for key, count in inside.items()}
        entities = sorted(worth, key=lambda key: (-worth[key], key))[:_ENTITIES_KEPT]
        id_ = id_of(members)
        yield Community(id_, level, parent, len(parts) < 2, entities, self._ranked(members, worth))
        for part in parts if len(parts) > 1 else ():
            yield from self._with_descendants(part, level + 1, id_)

    def _divide(self, members: list[int], earlier: Mapping[int, str]) -> list[list[int]]:
        edges = self._edges(members)
        found: dict[str, int] = {}
        if edges:
            start = _starting_point(edges, earlier) if earlier else None
            _, found = graspologic_native.leiden(edges, start, iterations=2, seed=_SEED)
        groups = defaultdict(list)
        for id_ in members:
            groups[found.get(str(id_), f"alone {id_}")].append(id_)
        return list(groups.values())

    def _edges(self, members: list[int]) -> list[tuple[str, str, float]]:
        """From passages to the names that they share, and to their documents."""
        links = [
            (str(id_), target)
            for id_ in members
            for target in (
                f"d {self._passages[id_].document_id}",
                *(f"e {key}" for key in self._passages[id_].entities),
            )
        ]
        degree = Counter(target for _, target in links)
        hub = max(_HUB_SHARE * len(members), _SMALLEST_HUB)
        return [
            (passage, target, math.log(1 + len(members) / degree[target]))
            for passage, target in links
            if degree[target] > 1 and (degree[target] <= hub or target.startswith("d "))
        ]

    def _ranked(self, members: list[int], worth: Mapping[str, float]) -> list[int]:
        """The first few are also chosen to add names to those before them."""
        left = dict(worth)

        def gain(id_: int) -> float:
            keys = self._passages[id_].entities
            return sum(math.log(left[key]) for key in keys if left[key] > 1) / (len(keys) + 10)

        ranked, chosen = sorted(members, key=gain, reverse=True), list[int]()
        while ranked and len(chosen) < _CHOSEN_TO_DIFFER:
            ranked.remove(best := max(ranked[:_CANDIDATES], key=gain))
            chosen.append(best)
            left |= {key: math.sqrt(left[key]) for key in self._passages[best].entities}
        return chosen + ranked


def _starting_point(
    edges: list[tuple[str, str, float]], earlier: Mapping[int, str]
) -> dict[str, int]:
    """A name starts where most of its passages were, and a new passage on its own."""
    homes = {passage: earlier.get(int(passage), passage) for passage, _, _ in edges}
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for passage, target, _ in edges:
        votes[target][homes[passage]] += 1
    homes |= {target: counts.most_common(1)[0][0] for target, counts in votes.items()}
    numbers = {home: number for number, home in enumerate(dict.fromkeys(homes.values()))}
    return {node: numbers[home] for node, home in homes.items()}


def id_of(members: list[int]) -> str:
    return digest(members)[:16]
