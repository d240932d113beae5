"""What a passage offers to follow: its rare entities and terms, each in its best sentence."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from core.records.passages import IN_HEADING
from core.stores.catalog import EntityCount
from core.text.acronyms import is_acronym_term
from core.text.links import page_links
from core.text.names import longest_keys, possible_keys
from core.text.spellings import is_stem_term
from core.text.terms import terms
from router.search.matching import Match, name_terms, with_neighbours
from router.search.scope import Scope

_MIN_RARITY = 0.3
_HEADING_FOCUS = 0.7
_OFF_PATH_FOCUS = 0.4


class Stop(NamedTuple):
    """A passage on a path. In a register, a path should leave by the row that it came in by."""

    match: Match
    entered_at: int | None = None
    entered_by: str = ""
    carried: int = 0
    """The question's terms covered on the way here."""

    @property
    def focus(self) -> list[float]:
        own = self.match.focus
        if self.entered_at is None:
            return own
        entry = with_neighbours([n == self.entered_at for n in range(len(own))], self.match.passage)
        return [max(a, _OFF_PATH_FOCUS * b) for a, b in zip(entry, own, strict=True)]


class Anchor(NamedTuple):
    key: str
    sentence: int
    focus: float
    rarity: float
    passages: int
    name_share: float
    """How often the collection writes it as a name: 1 for an entity."""
    asked: bool
    """The question names it, or the path came by it, so it leads nowhere new."""
    promise: float


def _anchor(
    key: str, place: tuple[int, float], rarity: float, passages: int, name_share: float, asked: bool
) -> Anchor:
    promise = rarity * (0.2 + place[1]) * (0.4 + 0.6 * name_share)
    return Anchor(key, *place, rarity, passages, name_share, asked, promise)


Shared = list[tuple[Anchor, bool]]
"""Each anchor that a target holds too, and whether it is an entity."""


@dataclass
class Anchors:
    source: Match
    carried: int
    counts: dict[str, EntityCount]
    entities: dict[str, Anchor] = field(default_factory=dict)
    terms: dict[str, Anchor] = field(default_factory=dict)
    titles: dict[str, Anchor] = field(default_factory=dict)
    """The entities that have a document of their own."""

    def shared_with(self, target: Match) -> Shared:
        entities = self.entities.keys() & target.entities
        words = self.terms.keys() & target.passage.analysis.term_counts.keys()
        if self.source.shares_article(target) or self.source.subject == target.subject:
            entities -= {self.source.subject}  # sharing a title links nothing
            words -= self.source.title_terms
        if (passage := self.source.passage).analysis.entry_ids and (
            passage.document_id == target.passage.document_id
        ):  # nor does standing in the same compendium
            words -= set(name_terms(passage.title))
            entities -= possible_keys(passage.title, any_case=True)
        return [(self.entities[key], True) for key in sorted(entities)] + [
            (self.terms[term], False) for term in sorted(words)
        ]


def find_anchors(stops: Sequence[Stop], scope: Scope) -> list[Anchors]:
    """Three round trips at most, however many passages."""
    matches = [stop.match for stop in stops]
    written = [_possible_keys(match) for match in matches]
    _add_linked_pages(matches, written, scope)
    keys = {key for sentences in written for found in sentences for key in found}
    counts = scope.entity_counts(keys.union(*(match.entities for match in matches)))
    scope.term_counts(term for match in matches for term in match.passage.analysis.term_counts)
    return [_anchors(*pair, counts, scope) for pair in zip(stops, written, strict=True)]


def _add_linked_pages(
    matches: Sequence[Match], written: list[list[set[str]]], scope: Scope
) -> None:
    """A sentence that links to a page counts as naming that page's subject."""
    links = [[*page_links(m.passage.text, m.passage.document_id)] for m in matches]
    ids = {id_ for each in links for link in each for id_ in link.possible_ids}
    subjects = {
        page.document_id: mention.key
        for page in (scope.openings(ids) if ids else ())
        for mention in page.analysis.mentions
        if mention.kind == "subject"
    }
    for match, found, keys in zip(matches, links, written, strict=True):
        starts = [sentence.start for sentence in match.passage.analysis.sentences]
        for link in found:
            linked = (subjects[id_] for id_ in link.possible_ids if id_ in subjects)
            keys[bisect(starts, link.start) - 1].update(linked)


def _possible_keys(match: Match) -> list[set[str]]:
    text, sentences = match.passage.text, match.passage.analysis.sentences
    return [possible_keys(text[s.start : s.end], any_case=False) for s in sentences]


def _anchors(
    stop: Stop, written: list[set[str]], counts: dict[str, EntityCount], scope: Scope
) -> Anchors:
    match, focus = stop.match, stop.focus
    analysis, question = match.passage.analysis, match.question
    anchors = Anchors(match, stop.carried, counts)
    spent = {stop.entered_by, *terms(stop.entered_by)}

    # A title such as "Gone with the Wind" is only seen whole once the collection knows it.
    places = [
        (key, n) for n, keys in enumerate(written) for key in longest_keys(keys & counts.keys())
    ]
    places += [(mention.key, mention.sentence) for mention in analysis.mentions]
    for key, place in _best_places(focus, places).items():
        if count := counts.get(key):
            rarity, asked = scope.rarity(count.passages), key in question.entities or key in spent
            anchor = _anchor(key, place, rarity, count.passages, 1.0, asked)
            if count.passages > 1 and rarity >= _MIN_RARITY:
                anchors.entities[key] = anchor
            if count.introductions and key != match.subject:
                anchors.titles[key] = anchor

    places = [(term, n) for n, sentence in enumerate(analysis.sentences) for term in sentence.terms]
    places += [(term, IN_HEADING) for term in analysis.heading_terms]
    term_counts = scope.term_counts(term for term, _ in places)
    for term, place in _best_places(focus, places).items():
        passages, in_names = term_counts[term]
        has_one_form = is_acronym_term(term) and not 0 < in_names < passages
        is_link = passages > 1 and not has_one_form and not is_stem_term(term)
        if is_link and (rarity := scope.rarity(passages)) >= _MIN_RARITY:
            asked = term in question.idf or term in spent
            anchors.terms[term] = _anchor(term, place, rarity, passages, in_names / passages, asked)
    return anchors


def _best_places(focus: list[float], places: list[tuple[str, int]]) -> dict[str, tuple[int, float]]:
    under_heading = focus.index(max(focus)), _HEADING_FOCUS  # a heading speaks for every sentence
    best: dict[str, tuple[int, float]] = {}
    for key, sentence in places:
        place = under_heading if sentence == IN_HEADING else (sentence, focus[sentence])
        if key not in best or place[1] > best[key][1]:
            best[key] = place
    return best
