"""The document around a passage.

A chain often enters a document by its title or header block, while the fact stands in another
section that says only "they" or "our contact there".
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from core.text.terms import terms
from router.matching import Match
from router.probe import Probe

_PASSAGES = 6  # further into a long document, its opening says little about a passage
_IS_NAME = 0.5
_MIN_RARITY = 0.4


class Context:
    def __init__(self, probe: Probe, matches: list[Match]) -> None:
        self._probe, self.matches, self.opening = probe, matches, matches[0]
        self.best_fused = max(map(probe.fused, matches))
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
        return {term: name for name in sorted(names, key=len) for term in terms(name)}

    @cached_property
    def names(self) -> dict[str, float]:
        """The rarity of each such term that could lead somewhere new."""
        scope, asked = self._probe.scope, self._probe.question.idf
        return {
            term: rarity
            for term, (passages, in_names) in scope.term_counts(self.written_names).items()
            if passages > 1 and in_names >= _IS_NAME * passages and term not in asked
            if (rarity := scope.rarity(passages)) >= _MIN_RARITY
        }


class Contexts:
    def __init__(self, probe: Probe) -> None:
        self._probe = probe
        self._by_document: dict[str, Context] = {}

    def __getitem__(self, match: Match) -> Context:
        return self._by_document[match.passage.document_id]

    def load(self, matches: Iterable[Match]) -> None:
        """In one round trip."""
        new = {
            m.passage.document_id: m
            for m in matches
            if m.passage.document_id not in self._by_document
        }
        found = defaultdict(list)
        for match in self._probe.match_passages(self._probe.scope.passages_of(new, _PASSAGES)):
            found[match.passage.document_id].append(match)
        for document_id, match in new.items():  # one may have been deleted since it was matched
            self._by_document[document_id] = Context(self._probe, found[document_id] or [match])

    def around(self, matches: Iterable[Match], documents: int) -> list[Match]:
        """The passages of the first few documents among these."""
        contexts = list(dict.fromkeys(self[match] for match in matches))
        return [match for context in contexts[:documents] for match in context.matches]
