"""How one passage matches a question. A set of the question's terms is a bit mask here."""

from functools import cached_property

import numpy as np

from core.records.passages import IN_HEADING, Mention, Passage
from router.search.arrays import Bools
from router.search.pool import Pool
from router.search.question import name_terms


class Match:
    """One row of the pool."""

    def __init__(self, pool: Pool, passage: Passage) -> None:
        self.question, self.passage, self._pool = pool.question, passage, pool
        self.row = pool.add(passage)

    @property
    def bm25(self) -> float:
        return sum(self._pool.columns.passages.term_scores[self.row].tolist(), 0.0)

    @property
    def dense(self) -> float:
        return float(self._pool.columns.passages.dense[self.row])

    @cached_property
    def mask(self) -> int:
        return as_mask(self._pool.columns.passages.covered[self.row])

    @cached_property
    def heading_mask(self) -> int:
        return self.question.mask(self.passage.analysis.heading_terms)

    @cached_property
    def sentence_masks(self) -> list[int]:
        return [*map(as_mask, self._pool.columns.lines.covered[self._sentences])]

    @cached_property
    def best_mask(self) -> int:
        return as_mask(self._pool.columns.passages.best_covered[self.row])

    @cached_property
    def focus(self) -> list[float]:
        return [*self._pool.columns.lines.focus[self._sentences].tolist()]

    @property
    def _sentences(self) -> slice:
        first = self._pool.columns.passages.heading[self.row] + 1
        return slice(first, first + len(self.passage.analysis.sentences))

    @property
    def subject(self) -> str:
        return self.passage.subject

    @property
    def entities(self) -> frozenset[str]:
        return self.passage.entities

    @property
    def title_terms(self) -> frozenset[str]:
        return self.passage.once(_title_terms)

    @property
    def names_by_term(self) -> dict[str, list[Mention]]:
        return self.passage.once(_names_by_term)

    def names_with(self, term: str, sentence: int) -> list[str]:
        """The keys of the names that hold the term, in that sentence or else in the headings."""
        holding = self.names_by_term.get(term, ())
        own = [mention.key for mention in holding if mention.sentence == sentence]
        return own or [mention.key for mention in holding if mention.sentence == IN_HEADING]

    def shares_article(self, other: "Match") -> bool:
        return self.passage.article == other.passage.article


def as_mask(terms: Bools) -> int:
    return int.from_bytes(np.packbits(terms, bitorder="little").tobytes(), "little")


def _title_terms(passage: Passage) -> frozenset[str]:
    return frozenset(name_terms(passage.subject))


def _names_by_term(passage: Passage) -> dict[str, list[Mention]]:
    found: dict[str, list[Mention]] = {}
    for mention in passage.analysis.mentions:
        for term in name_terms(mention.name):
            found.setdefault(term, []).append(mention)
    return found
