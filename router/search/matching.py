"""A question's terms, and how one passage matches them.

A set of the question's terms is a bit mask, so that what two sentences cover together is `a | b`.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

from core.models.encoder import Encoder
from core.records.passages import IN_HEADING, Mention, Passage
from core.text import bm25
from core.text.acronyms import acronym_term, implied_acronyms, written_acronyms
from core.text.names import longest_keys, possible_keys
from core.text.sentences import cells
from core.text.spellings import joined_terms
from core.text.terms import terms, words
from router.search.scope import Scope
from router.search.spelling import best_known, corrected, corrections, in_known_script

_NEIGHBOUR = 0.7  # prose carries a topic on to the next sentence; table rows don't
_REPEATED_HEADING = 0.3
_LABEL_TERMS = 3


class Question:
    def __init__(self, text: str, scope: Scope, encoder: Encoder) -> None:
        scope.adopt_aliases(text)
        self.text = text
        self.corrections = corrections(text, scope)
        self.spelled = text = in_known_script(corrected(text, self.corrections), scope)
        """What is searched for. A model that answers is shown the question as it was asked."""
        keys = (key for each in {text, self.text} for key in possible_keys(each, any_case=True))
        known = scope.asked_entity_counts(keys)
        self.entities = known
        self.named = {key: known[key] for key in longest_keys(known)}
        """The entities named in full, not just inside a longer name."""
        self._scope = scope
        self.terms = self.terms_of(text, self.named)
        self.term_pairs = set(pairwise(self.terms))
        counts = scope.asked_term_counts(self.terms)
        idf = {term: bm25.idf(count.passages, scope.size) for term, count in counts.items()}
        self.idf = {term: weight for term, weight in idf.items() if counts[term].passages}
        """Of the terms that the collection holds."""
        self.unknown_share = 1 - sum(self.idf.values()) / sum(idf.values()) if idf else 1.0
        self.rarity = {term: scope.rarity(counts[term].passages) for term in self.idf}
        self.scale = encoder.scale
        self.vector = encoder.encode_query(text)
        self.dense_trust = encoder.familiarity(text) ** 2
        """Near 0 where the encoder can't read the question's script."""
        self.bits = {term: 1 << place for place, term in enumerate(self.idf)}
        self._shares: dict[int, float] = {0: 0.0}
        self._rarest: dict[int, float] = {}

    def terms_of(self, text: str, named: Iterable[str] = ()) -> list[str]:
        """The search terms for the question or a part of it, with aliases and acronyms."""
        found = _with_acronyms(self._scope.names.question_terms(text), text, named, self._scope)
        joined = self._scope.asked_term_counts(joined_terms(text))
        return best_known(text, found, self._scope) + [t for t in joined if joined[t].passages]

    def mask(self, found: Iterable[str]) -> int:
        return sum(map(self.bits.__getitem__, self.bits.keys() & found))

    def rarest(self, mask: int) -> float:
        """The rarity of the rarest of these terms; 0 if there are none."""
        if mask not in self._rarest:
            held = (self.rarity[term] for term, bit in self.bits.items() if bit & mask)
            self._rarest[mask] = max(held, default=0)
        return self._rarest[mask]

    def share(self, mask: int) -> float:
        """How much of the question these terms are, by IDF."""
        if mask not in self._shares:
            covered = sum(self.idf[term] for term, bit in self.bits.items() if bit & mask)
            self._shares[mask] = covered / sum(self.idf.values())
        return self._shares[mask]


def _with_acronyms(found: list[str], text: str, named: Iterable[str], scope: Scope) -> list[str]:
    """An acronym also stands for the names that it fits, and a name for its acronym."""
    shortened = {term: acronym_term(word) for word in words(text) for term in name_terms(word)}
    implied = [term for key in named for term in implied_acronyms(key)]
    counts, written = (
        scope.asked_term_counts([*found, *shortened.values(), *implied]),
        written_acronyms(text),
    )

    def widened(term: str) -> str:
        acronym = shortened.get(term, term)
        is_name = acronym in written or 2 * counts[term].in_names >= counts[term].passages
        return acronym if is_name and counts[acronym].passages > counts[term].passages else term

    return [*map(widened, found), *(term for term in implied if counts[term].in_names)]


@lru_cache(maxsize=20_000)
def name_terms(name: str) -> tuple[str, ...]:
    return tuple(terms(name))


class Match:
    def __init__(self, question: Question, passage: Passage) -> None:
        self.question, self.passage = question, passage
        analysis = passage.analysis
        weights = bm25.term_weights(analysis.term_counts, only=question.idf)
        self.term_scores = {term: weight * question.idf[term] for term, weight in weights.items()}
        self.bm25 = sum(self.term_scores.values())
        cosine = float(question.vector @ passage.vector)
        self.dense = question.scale.of_passage(cosine) * question.dense_trust
        self.mask = question.mask(weights)
        self.heading_mask = question.mask(analysis.heading_terms)

    @cached_property
    def sentence_masks(self) -> list[int]:
        """A table row also covers its header's terms."""
        sentences, mask = self.passage.analysis.sentences, self.question.mask
        headers = {
            header: mask(name_terms(header)) for header in {s.table_header for s in sentences}
        }
        return [mask(sentence.terms) | headers[sentence.table_header] for sentence in sentences]

    @cached_property
    def best_mask(self) -> int:
        """The most that one sentence covers, with the headings over it."""
        return max((m | self.heading_mask for m in self.sentence_masks), key=self.question.share)

    @cached_property
    def focus(self) -> list[float]:
        """For each sentence, from 0 to 1, how far it is the one that the question is about."""
        share, heading = self.question.share, self.heading_mask
        own = [
            share(m & ~heading) + _REPEATED_HEADING * share(m & heading)
            for m in self.sentence_masks
        ]
        if not (best := max(own)):
            return [_NEIGHBOUR] * len(own)
        return with_neighbours([value / best for value in own], self.passage)

    @cached_property
    def subject(self) -> str:
        mentions = self.passage.analysis.mentions
        return next((mention.key for mention in mentions if mention.kind == "subject"), "")

    @cached_property
    def entities(self) -> frozenset[str]:
        return frozenset(mention.key for mention in self.passage.analysis.mentions)

    @cached_property
    def title_terms(self) -> frozenset[str]:
        return frozenset(name_terms(self.subject))

    @cached_property
    def names_by_term(self) -> dict[str, list[Mention]]:
        found: dict[str, list[Mention]] = {}
        for mention in self.passage.analysis.mentions:
            for term in name_terms(mention.name):
                found.setdefault(term, []).append(mention)
        return found

    def names_with(self, term: str, sentence: int) -> list[str]:
        """The keys of the names that hold the term, in that sentence or else in the headings."""
        holding = self.names_by_term.get(term, ())
        own = [mention.key for mention in holding if mention.sentence == sentence]
        return own or [mention.key for mention in holding if mention.sentence == IN_HEADING]

    def label_mask(self, term: str, place: int) -> int:
        """The question's terms in what introduces a term: its column's name, or the words before.

        It tells "directed by X" from the cast, and one team's column of a rota from the next.
        """
        sentence = self.passage.analysis.sentences[place]
        if not self.sentence_masks[place] & ~self.heading_mask:
            return 0
        if sentence.table_header:
            row = self.passage.text[sentence.start : sentence.end]
            columns = zip(cells(sentence.table_header), cells(row), strict=False)
            label = next((name_terms(c) for c, value in columns if term in name_terms(value)), ())
        else:
            at = sentence.terms.index(term) if term in sentence.terms else 0
            label = sentence.terms[max(at - _LABEL_TERMS, 0) : at]
        return self.question.mask(label) & ~self.heading_mask

    def shares_article(self, other: "Match") -> bool:
        return self.passage.article == other.passage.article


def with_neighbours(values: Sequence[float], passage: Passage) -> list[float]:
    """Lets each sentence of prose share in the value of the sentences beside it."""
    return [
        value if row.table_header else max(value, _NEIGHBOUR * max(values[max(n - 1, 0) : n + 2]))
        for n, (value, row) in enumerate(zip(values, passage.analysis.sentences, strict=True))
    ]
