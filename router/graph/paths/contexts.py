"""The article around a passage: its document or, in a compendium, its entry.

A chain often enters a document by its title or header block, while the fact stands in another
section that says only "they" or "our contact there".
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from router.search.hybrid import HybridSearch
from router.search.matching import Match
from router.search.question import name_terms

IS_NAME = 0.5  # the share of its passages in which a term is part of a name
_MIN_RARITY = 0.4


class Context:
    def __init__(self, search: HybridSearch, matches: list[Match]) -> None:
        self._search, self.matches, self.opening = search, matches, matches[0]
        self.rows = [match.row for match in matches]

    @cached_property
    def entities(self) -> frozenset[str]:
        return frozenset[str]().union(*(match.entities for match in self.matches))

    @cached_property
    def written_names(self) -> dict[str, str]:
        """Each term that is part of a name here, with that name."""
        names = {m.name: None for match in self.matches for m in match.passage.analysis.mentions}
        return {term: name for name in sorted(names, key=len) for term in name_terms(name)}

    @cached_property
    def names(self) -> dict[str, float]:
        """The rarity of each such term that could lead somewhere new, in order of the terms."""
        scope, asked = self._search.scope, self._search.question.idf
        counts = scope.term_counts(sorted(self.written_names))
        return {
            term: rarity
            for term, (passages, in_names) in counts.items()
            if passages > 1 and in_names >= IS_NAME * passages and term not in asked
            if (rarity := scope.rarity(passages)) >= _MIN_RARITY
        }

    def names_with(self, term: str) -> list[str]:
        """Their keys."""
        return [m.key for match in self.matches for m in match.names_by_term.get(term, ())]


class Contexts:
    def __init__(self, search: HybridSearch) -> None:
        self._search = search
        self._by_article: dict[tuple[str, int], Context] = {}

    def __getitem__(self, match: Match) -> Context:
        return self._by_article[match.passage.article]

    def load(self, matches: Iterable[Match]) -> None:
        """In two round trips at most."""
        search, known = self._search, self._by_article
        new = {m.passage.article: m for m in matches if m.passage.article not in known}
        parts = [match.passage for match in new.values() if not match.passage.is_whole_document]
        documents = [part.document_id for part in parts if not part.analysis.entry_ids]
        loaded = search.match_passages(search.scope.openings_of(documents))
        loaded += search.match(id_ for part in parts for id_ in part.analysis.entry_ids)
        found = defaultdict(list)
        for match in sorted(loaded, key=lambda match: match.passage.position):
            found[match.passage.article].append(match)
        for article, match in new.items():
            known[article] = Context(search, found[article] or [match])

    def around(self, matches: Iterable[Match], documents: int) -> list[Match]:
        """The passages of the first few documents among these."""
        contexts = list(dict.fromkeys(self[match] for match in matches))
        return [match for context in contexts[:documents] for match in context.matches]
