"""What a passage offers to follow: its rare entities and terms, each in its best sentence."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from core.records.passages import IN_HEADING
from core.stores.catalog import EntityCount
from core.text.acronyms import is_acronym_term
from core.text.links import page_links
from core.text.names import longest_keys, possible_keys
from core.text.spellings import is_stem_term
from core.text.terms import terms
from router.graph.paths.contexts import Contexts
from router.search.matching import Match
from router.search.pool import NEIGHBOUR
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
        if self.entered_at is None:
            return self.match.focus
        focus = [_OFF_PATH_FOCUS * value for value in self.match.focus]
        for place, sentence in enumerate(self.match.passage.analysis.sentences):
            if abs(place - self.entered_at) == 1 and not sentence.table_header:
                focus[place] = NEIGHBOUR
        focus[self.entered_at] = 1
        return focus


class Anchor(NamedTuple):
    key: str
    is_entity: bool
    sentence: int
    focus: float
    rarity: float
    passages: int
    name_share: float
    """How often the collection writes it as a name: 1 for an entity."""
    asked: bool
    """The question names it, or the path came by it, so it leads nowhere new."""
    promise: float


def _promise(rarity: float, focus: float, name_share: float) -> float:
    return rarity * (0.2 + focus) * (0.4 + 0.6 * name_share)


@dataclass
class Anchors:
    source: Match
    carried: int
    counts: dict[str, EntityCount]
    entities: dict[str, Anchor] = field(default_factory=dict)
    terms: dict[str, Anchor] = field(default_factory=dict)
    titles: dict[str, Anchor] = field(default_factory=dict)
    """The entities that have a document of their own."""

    @cached_property
    def ranked(self) -> list[Anchor]:
        """The entities and terms, most promising first."""
        by_key = sorted(self.entities.values()) + sorted(self.terms.values())
        return sorted(by_key, key=attrgetter("promise"), reverse=True)


def find_anchors(stops: Sequence[Stop], contexts: Contexts, scope: Scope) -> list[Anchors]:
    """Three round trips at most, however many passages."""
    matches = [stop.match for stop in stops]
    written = [_possible_keys(match) for match in matches]
    _add_linked_pages(matches, written, scope)
    keys = {key for sentences in written for found in sentences for key in found}
    counts = scope.entity_counts(keys.union(*(match.entities for match in matches)))
    terms_ = (match.passage.analysis.term_counts for match in matches)
    scope.term_counts(set().union(*terms_, *(contexts[match].written_names for match in matches)))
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
            promise = _promise(rarity, place[1], 1)
            anchor = Anchor(key, True, *place, rarity, count.passages, 1.0, asked, promise)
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
            share = in_names / passages
            promise = _promise(rarity, place[1], share)
            anchors.terms[term] = Anchor(term, False, *place, rarity, passages, share, asked, promise)
    return anchors


def _best_places(focus: list[float], places: list[tuple[str, int]]) -> dict[str, tuple[int, float]]:
    under_heading = focus.index(max(focus)), _HEADING_FOCUS  # a heading speaks for every sentence
    best: dict[str, tuple[int, float]] = {}
    for key, sentence in places:
        place = under_heading if sentence == IN_HEADING else (sentence, focus[sentence])
        if key not in best or place[1] > best[key][1]:
            best[key] = place
    return best
