"""The article around a passage: its document or, in a compendium, its entry.

A chain often enters a document by its title or header block, while the fact stands in another
section that says only "they" or "our contact there".
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from core.records.passages import OPENING_PASSAGES
from router.search.hybrid import HybridSearch
from router.search.matching import Match, name_terms

_IS_NAME = 0.5
_MIN_RARITY = 0.4


class Context:
    def __init__(self, search: HybridSearch, matches: list[Match]) -> None:
        self._search, self.matches, self.opening = search, matches, matches[0]
        self.best_fused = max(map(search.fused, matches))
        self.mask = 0
        for match in matches:
            self.mask |= match.mask

    @cached_property
    def terms(self) -> set[str]:
        return set().union(*(match.passage.analysis.term_counts for match in self.matches))

    @cached_property
    def written_names(self) -> dict[str, str]:
        """Each term that is part of a name here, with that name."""
        names = dict.fromkeys(
            m.name for match in self.matches for m in match.passage.analysis.mentions
        )
        return {term: name for name in sorted(names, key=len) for term in name_terms(name)}

    @cached_property
    def names(self) -> dict[str, float]:
        """The rarity of each such term that could lead somewhere new."""
        scope, asked = self._search.scope, self._search.question.idf
        return {
            term: rarity
            for term, (passages, in_names) in scope.term_counts(self.written_names).items()
            if passages > 1 and in_names >= _IS_NAME * passages and term not in asked
            if (rarity := scope.rarity(passages)) >= _MIN_RARITY
        }

    def names_shared_with(self, other: "Context") -> dict[str, float]:
        def keys(context: Context, term: str) -> list[str]:
            return [m.key for match in context.matches for m in match.names_by_term.get(term, ())]

        differ = self._search.scope.names.differ
        shared = sorted(self.names.keys() & other.terms)
        if self.opening.subject == other.opening.subject:  # as all "Minutes" are
            shared = [term for term in shared if term not in self.opening.title_terms]
        return {t: self.names[t] for t in shared if not differ(keys(self, t), keys(other, t))}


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
        loaded = search.match_passages(search.scope.passages_of(documents, OPENING_PASSAGES))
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
