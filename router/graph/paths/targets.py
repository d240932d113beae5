"""The passages that one step of the search chooses among, and their articles, as arrays."""

from collections.abc import Sequence

import numpy as np

from router.graph.paths.contexts import Contexts
from router.search.arrays import Bools, Floats, Ints, Vocabulary, integers, owners
from router.search.hybrid import HybridSearch
from router.search.matching import Match


class Targets:
    def __init__(self, search: HybridSearch, contexts: Contexts, matches: Sequence[Match]) -> None:
        self.search, self.matches, self.size = search, matches, len(matches)
        self.place = {match: place for place, match in enumerate(matches)}
        self.contexts = [contexts[match] for match in matches]
        self.columns, vocabulary = search.pool.columns, search.pool.vocabulary
        self.rows = integers(match.row for match in matches)
        self.openings = integers(context.opening.row for context in self.contexts)
        self.subjects = vocabulary.numbers(match.subject for match in matches)
        self.titles = vocabulary.postings([match.title_terms for match in matches])
        self.title_lengths = np.bincount(self.titles.rows, minlength=self.size)
        self.documents = Vocabulary(()).numbers(match.passage.document_id for match in matches)
        self.articles = Vocabulary(()).numbers(self.contexts)
        members = [context.rows for context in self.contexts]
        self._in_context = np.zeros((self.size, self.columns.size), dtype=np.float32)
        self._in_context[owners(members), [row for rows in members for row in rows]] = 1

    def places(self, matches: Sequence[Match]) -> Ints:
        return integers(map(self.place.__getitem__, matches))

    def holding(self, terms: Ints) -> Bools:
        """A matrix of the targets by these terms."""
        return self.columns.holding(terms)[self.rows]

    def mentioning(self, keys: Ints) -> Bools:
        return self.columns.mentioning(keys)[self.rows]

    def in_context(self, held: Bools) -> Bools:
        """From what each passage of the pool holds, to what each target's context does."""
        return np.asarray(self._in_context @ held.astype(np.float32) > 0)

    def best_in_context(self, values: Floats) -> Floats:
        return np.asarray(np.where(self._in_context, values, -np.inf).max(axis=1, initial=-np.inf))
