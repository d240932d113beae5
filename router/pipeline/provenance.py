"""Whose words a run's record may hold, so that deleting a document can erase them.

A response's sources aren't all of them: a sum reads more rows than it lists, and a worker more
passages than it cites.
"""

from collections.abc import Iterable, Sequence

from core.text.citations import cited_numbers, without_marks
from core.text.terms import terms
from router.contracts.evidence import Evidence, Summaries, TableResult
from router.contracts.response import Source


class Provenance:
    """One for a run and all its workers."""

    def __init__(self) -> None:
        self._read: set[str] = set()
        self._quoted: set[str] = set()
        self._said: list[tuple[str, str, Sequence[Source]]] = []

    def read(self, document_ids: Iterable[str]) -> None:
        """Their words may be in a reason, a warning or a path."""
        self._read.update(document_ids)

    def quoted(self, document_ids: Iterable[str]) -> None:
        """Or in the answer, too."""
        self._quoted.update(document_ids)

    def used(self, evidence: Evidence) -> None:
        content = evidence.content
        behind = content.document_ids if isinstance(content, TableResult | Summaries) else ()
        self.read([*(passage.document_id for passage in evidence.numbers), *behind])
        if evidence.passages:
            self.quoted(behind)

    def said(self, question: str, answer: str, sources: Sequence[Source]) -> None:
        """Which of them it quotes is worked out only if the run is recorded."""
        self.read(source.document_id for source in sources)
        self._said.append((question, answer, sources))

    def quoted_all(self) -> None:
        """For text that may have come from anything read so far."""
        self.quoted(self._read)

    def documents(self) -> dict[str, bool]:
        """Each, and whether the answer may quote it."""
        quoted = self._quoted.union(*(_quoted_in(*each) for each in self._said))
        return {id_: id_ in quoted for id_ in sorted(self._read | quoted)}


def _quoted_in(question: str, answer: str, sources: Sequence[Source]) -> set[str]:
    """The documents that are cited, or that hold a word of the answer that no cited one does."""
    numbers = cited_numbers(answer)
    cited = [source for source in sources if source.number in numbers]
    unexplained = set(terms(without_marks(answer))) - set(terms(question))
    for source in cited:
        unexplained -= _terms_of(source) if unexplained else set()
    others = (s for s in sources if unexplained and unexplained & _terms_of(s))
    return {source.document_id for source in (*cited, *others)}


def _terms_of(source: Source) -> set[str]:
    return set(terms("\n".join([source.title, *source.headings, source.text])))
