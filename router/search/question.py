"""A question's terms.

A set of them is a bit mask or a row of booleans, so that what two sentences cover is `a | b`.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

import numpy as np

from core.models.encoder import Encoder
from core.text import bm25
from core.text.acronyms import acronym_term, implied_acronyms, written_acronyms
from core.text.names import longest_keys, possible_keys
from core.text.spellings import joined_terms
from core.text.terms import terms, words
from router.search.arrays import Bools, Floats
from router.search.scope import Scope
from router.search.spelling import best_known, corrected, corrections, in_known_script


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
        self.weights = np.array([*self.idf.values()], dtype=float)
        self._fractions = self.weights / self.weights.sum()
        self._rarities = np.array([*self.rarity.values()], dtype=float)

    def terms_of(self, text: str, named: Iterable[str] = ()) -> list[str]:
        """The search terms for the question or a part of it, with aliases and acronyms."""
        found = _with_acronyms(self._scope.names.question_terms(text), text, named, self._scope)
        joined = self._scope.asked_term_counts(joined_terms(text))
        return best_known(text, found, self._scope) + [t for t in joined if joined[t].passages]

    def mask(self, found: Iterable[str]) -> int:
        return sum(map(self.bits.__getitem__, self.bits.keys() & found))

    def rarest(self, sets: Bools) -> Floats:
        """The rarity of each set's rarest term; 0 if it has none."""
        return np.asarray((sets * self._rarities).max(axis=-1, initial=0))

    def shares(self, sets: Bools) -> Floats:
        """Rounded, so that equal sets tie."""
        return np.asarray(sets @ self._fractions).round(9)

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
