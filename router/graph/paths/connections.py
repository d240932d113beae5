"""What connects X to Y? Both ends are known, so the search runs from each and meets between."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from router.graph.paths.bridges import Bridge
from router.graph.paths.contexts import IS_NAME
from router.graph.paths.search import PathSearch
from router.graph.paths.steps import Hop, Path
from router.search.hybrid import HybridSearch
from router.search.matching import Match

_LINKED = r"(?:connected|related|linked|tied)"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        r"\b(?:connects|links|ties) (.+?) (?:to|with|and) (.+)",
        rf"\bhow (?:is|are|was|were) (.+?) {_LINKED} (?:to|with) (.+)",
        rf"\bhow (?:are|were) (.+?) and (.+) {_LINKED}",
        r"\b(?:connection|link|relation|relationship|path) (?:between|from) (.+?) (?:and|to) (.+)",
        r"(.+?)[和与跟](.+?)(?:之间)?[有是](?:什么|何)(?:关系|联系|关联)",
    )
]
_LONGEST_QUESTION = 300
_PASSAGES_AT_AN_END = 6
_MOST_PATHS = 3

# How much of a link is left when a path enters a passage at one place and leaves at another.
_OTHER_SENTENCE, _OTHER_ROW = 0.6, 0.05
_WEAKEST = 0.06


class End(NamedTuple):
    name: str
    terms: frozenset[str]


def ends_of(search: HybridSearch) -> tuple[End, End] | None:
    """The two names that the question asks to connect, if it does and the collection has both."""
    text = " ".join(search.question.text.split())
    found = filter(None, (form.search(text) for form in _FORMS if len(text) <= _LONGEST_QUESTION))
    for match in found:
        one, other = (_end(search, name.strip(" ?!.。？\"'")) for name in match.groups())
        if one and other and one.terms != other.terms:
            return one, other
    return None


def connections(path_search: PathSearch, ends: tuple[End, End]) -> list[Path]:
    """Best first, each from the first end to the second, through at most three passages."""
    search = path_search.search
    hits = search.scope.search([dict.fromkeys(end.terms, 1.0) for end in ends], _PASSAGES_AT_AN_END)
    starts, finishes = (
        [match for match in search.match(ids) if _places(match, end)]
        for ids, end in zip(hits, ends, strict=True)
    )
    best: dict[frozenset[Match], Path] = {}
    for strength, matches, hops in sorted(
        _candidates(path_search, ends, starts, finishes), key=lambda candidate: -candidate[0]
    ):
        if strength >= _WEAKEST:
            odds = strength / (1.01 - min(strength, 1))
            best.setdefault(frozenset(matches), Path(matches, hops, math.log(odds)))
    return list(best.values())[:_MOST_PATHS]


def _end(search: HybridSearch, name: str) -> End | None:
    terms = search.question.terms_of(name)
    counts = search.scope.asked_term_counts(terms).values()
    is_known = all(count.passages for count in counts)
    is_name = name != name.lower() or any(c.in_names >= IS_NAME * c.passages for c in counts)
    return End(name, frozenset(terms)) if terms and is_known and is_name else None


def _candidates(
    path_search: PathSearch, ends: tuple[End, End], starts: list[Match], finishes: list[Match]
) -> Iterator[tuple[float, tuple[Match, ...], tuple[Hop, ...]]]:
    for match in dict.fromkeys([*starts, *finishes]):
        yield _crossing(match, *(_places(match, end) for end in ends)), (match,), ()
    outward = list(_departures(path_search, ends[0], starts, finishes))
    inward = list(_departures(path_search, ends[1], finishes, []))
    for strength, hop, entered in outward:
        arrival = _crossing(hop.target, [entered], _places(hop.target, ends[1]))
        yield strength * arrival, (hop.source, hop.target), (hop,)
        for other, back, left in inward:
            if back.target is hop.target and back.source is not hop.source and back.via != hop.via:
                middle = _crossing(hop.target, [entered], [left])
                yield strength * middle * other, (hop.source, hop.target, back.source), (hop, back)


def _departures(
    path_search: PathSearch, end: End, sources: list[Match], also: list[Match]
) -> Iterator[tuple[float, Hop, int]]:
    """Each hop by a name that stands near the end, with its strength and where it arrives."""
    if not sources:
        return
    found = path_search.bridges_from(sources, also)
    named: dict[tuple[Match, Match], list[tuple[float, Bridge]]] = defaultdict(list)
    for entry in np.flatnonzero(found.features.name_share >= IS_NAME).tolist():
        (source, target), bridge = found.ends(entry), found.one(entry)
        crossing = _crossing(source, _places(source, end), [bridge.anchor.sentence])
        named[source, target].append((bridge.anchor.rarity * crossing, bridge))
    for (source, target), bridges in named.items():
        strength, bridge = max(bridges, key=lambda pair: (pair[0], pair[1].anchor.is_entity))
        yield strength, Hop(source, target, bridge, ""), bridge.target_sentence


def _places(match: Match, end: End) -> list[int]:
    """The sentences that name the end: all of them, if a heading does."""
    analysis = match.passage.analysis
    wanted = end.terms.difference(analysis.heading_terms)
    return [n for n, sentence in enumerate(analysis.sentences) if wanted.issubset(sentence.terms)]


def _crossing(match: Match, entries: list[int], exits: list[int]) -> float:
    if not (entries and exits):
        return 0
    if set(entries) & set(exits):
        return 1
    sentences = match.passage.analysis.sentences
    in_rows = all(sentences[place].table_header for place in (*entries, *exits))
    return _OTHER_ROW if in_rows else _OTHER_SENTENCE
