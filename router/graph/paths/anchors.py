"""What a passage offers to follow: its rare entities and terms, each in its best sentence."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from core.records.passages import IN_HEADING, Passage
from core.stores.catalog import EntityCount, TermCount
from core.text.acronyms import is_acronym_term
from core.text.links import page_links
from core.text.names import longest_keys, possible_keys
from core.text.spellings import is_stem_term
from router.graph.paths.contexts import Contexts
from router.search.matching import Match
from router.search.pool import NEIGHBOUR
from router.search.question import name_terms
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
    passages = [stop.match.passage for stop in stops]
    written = _with_linked_pages(passages, scope)
    keys = set[str]().union(*chain(*written), *(passage.entities for passage in passages))
    held = set[str]().union(
        *(passage.analysis.term_counts for passage in passages),
        *(contexts[stop.match].written_names for stop in stops),
    )
    counts, linking = scope.entity_counts(keys), _linking(scope.term_counts(held), scope)
    return [_anchors(*pair, counts, linking, scope) for pair in zip(stops, written, strict=True)]


def _with_linked_pages(passages: Sequence[Passage], scope: Scope) -> list[list[set[str]]]:
    """Each sentence's possible keys. One that links to a page counts as naming its subject."""
    links = [passage.once(_page_links) for passage in passages]
    pages = scope.openings(id_ for each in links for _, id_ in each)
    subjects = {page.document_id: page.subject for page in pages if page.subject}
    written = [[*passage.once(_possible_keys)] for passage in passages]
    for found, keys in zip(links, written, strict=True):
        for place, id_ in found:
            if id_ in subjects:
                keys[place] = keys[place] | {subjects[id_]}
    return written


def _page_links(passage: Passage) -> list[tuple[int, str]]:
    """Each id that a link may mean, after the place of its sentence."""
    starts = [sentence.start for sentence in passage.analysis.sentences]
    links = page_links(passage.text, passage.document_id)
    return [(bisect(starts, link.start) - 1, id_) for link in links for id_ in link.possible_ids]


def _possible_keys(passage: Passage) -> list[set[str]]:
    text, sentences = passage.text, passage.analysis.sentences
    return [possible_keys(text[s.start : s.end], any_case=False) for s in sentences]


def _linking(counts: dict[str, TermCount], scope: Scope) -> dict[str, tuple[float, int, float]]:
    """The rarity, count and name share of each term that can link two passages."""
    return {
        term: (rarity, passages, in_names / passages)
        for term, (passages, in_names) in counts.items()
        if passages > 1 and (rarity := scope.rarity(passages)) >= _MIN_RARITY
        if not is_stem_term(term)
        if 0 < in_names < passages or not is_acronym_term(term)  # it needs both of its forms
    }


def _anchors(
    stop: Stop,
    written: list[set[str]],
    counts: dict[str, EntityCount],
    linking: dict[str, tuple[float, int, float]],
    scope: Scope,
) -> Anchors:
    match, focus = stop.match, stop.focus
    analysis, question = match.passage.analysis, match.question
    anchors = Anchors(match, stop.carried, counts)
    spent = {stop.entered_by, *name_terms(stop.entered_by)}

    # A title such as "Gone with the Wind" is only seen whole once the collection knows it.
    lines = [*(longest_keys([key for key in keys if key in counts]) for keys in written), []]
    for mention in analysis.mentions:
        lines[mention.sentence].append(mention.key)
    for key, place in _best_places(focus, lines[:-1], lines[IN_HEADING]).items():
        if count := counts.get(key):
            rarity, asked = scope.rarity(count.passages), key in question.entities or key in spent
            promise = _promise(rarity, place[1], 1)
            anchor = Anchor(key, True, *place, rarity, count.passages, 1.0, asked, promise)
            if count.passages > 1 and rarity >= _MIN_RARITY:
                anchors.entities[key] = anchor
            if count.introductions and key != match.subject:
                anchors.titles[key] = anchor

    spent.update(question.idf)
    sentences = [sentence.terms for sentence in analysis.sentences]
    for term, (sentence, own) in _best_places(focus, sentences, analysis.heading_terms).items():
        if figures := linking.get(term):
            asked, promise = term in spent, _promise(figures[0], own, figures[2])
            anchors.terms[term] = Anchor(term, False, sentence, own, *figures, asked, promise)
    return anchors


def _best_places(
    focus: list[float], sentences: Sequence[Sequence[str]], heading: Sequence[str]
) -> dict[str, tuple[int, float]]:
    """For each key, the first of its sentences that has the most focus, and that focus."""
    places = [*zip(enumerate(focus), sentences, strict=True)]
    places.append(((focus.index(max(focus)), _HEADING_FOCUS), heading))  # it speaks for them all
    places.sort(key=lambda each: -each[0][1])
    best: dict[str, tuple[int, float]] = {}
    for place, keys in reversed(places):
        best.update(dict.fromkeys(keys, place))
    return best
