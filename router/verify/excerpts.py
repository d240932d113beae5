"""The sentences of an answer's sources that bear on each of its claims."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from core.models.local.cross_encoder import CrossEncoder
from core.text import bm25
from core.text.citations import cited_numbers
from core.text.claims import ITEM_MARK, bare
from core.text.labelled_rows import labelled_rows
from core.text.sentences import sentence_spans
from core.text.terms import terms
from router.contracts.verdict import SourceText

_CANDIDATES = 20
_SHARED_TERMS_WEIGHT, _CITED_BONUS = 6, 1
_WORTH_ADDING = 0.12  # of the claim's words, by IDF


class _Excerpt(NamedTuple):
    source: int
    text: str
    context: str
    """The table's caption or the list's opening, without which a row or an item says little."""


class Excerpts:
    """A small model misses a changed figure in a page of text, and sees it in two sentences."""

    def __init__(self, texts: Mapping[int, SourceText], model: CrossEncoder | None) -> None:
        self._texts, self._model = texts, model
        self._lines = [line for n, text in texts.items() for line in _lines(n, text.body)]
        self._terms = {
            line: {*terms(f"{texts[line.source].caption} {line.context} {line.text}")}
            for line in self._lines
        }
        counts = Counter(term for held in self._terms.values() for term in held)
        self._idf = {term: bm25.idf(count, len(self._terms)) for term, count in counts.items()}

    def nearest(self, claim: str, fewest: int) -> list[_Excerpt]:
        """The best `fewest`, and as many again that each hold more of the claim's words."""
        said = {*terms(bare(claim))} & self._idf.keys()
        ranked = self._ranked(claim, said)
        chosen, whole = ranked[:fewest], self._weight(said)
        for _ in range(fewest):
            left = said.difference(*(self._terms[line] for line in chosen))
            best = max(
                ranked, key=lambda line: self._weight(left & self._terms[line]), default=None
            )
            if best and self._weight(left & self._terms[best]) > _WORTH_ADDING * whole:
                chosen.append(best)
        return chosen

    def _ranked(self, claim: str, said: set[str]) -> list[_Excerpt]:
        cited, whole = cited_numbers(claim), self._weight(said) or 1
        scores = {
            line: _SHARED_TERMS_WEIGHT * self._weight(said & held) / whole
            + _CITED_BONUS * (line.source in cited)
            for line, held in self._terms.items()
        }
        lines = sorted(scores, key=scores.__getitem__, reverse=True)[:_CANDIDATES]
        if self._model and len(lines) > 1:
            logits = self._model.logits(bare(claim), [self.worded([line]) for line in lines])
            scores = {line: scores[line] + logit for line, logit in zip(lines, logits, strict=True)}
        return sorted(lines, key=scores.__getitem__, reverse=True)

    def _weight(self, found: set[str]) -> float:
        return math.fsum(map(self._idf.__getitem__, found))

    def worded(self, lines: Sequence[_Excerpt]) -> str:
        """In reading order, under their captions."""
        said: dict[tuple[int, str], None] = {}
        for line in sorted(lines, key=self._lines.index):
            caption = self._texts[line.source].caption
            for text in (caption and f"({caption})", line.context, line.text):
                said[line.source, text] = None
        return "\n".join(text for _, text in said if text)


def _lines(source: int, body: str) -> list[_Excerpt]:
    lines, context = [], ""
    rows = {row.line: row for row in labelled_rows(body)}
    for start, end in sentence_spans(body):
        text, line_start = body[start:end], body.rfind("\n", 0, start) + 1
        if row := rows.get(body.count("\n", 0, start)):
            if start == line_start:
                lines.append(_Excerpt(source, row.worded, f"{row.caption} {row.section}".strip()))
        elif text.strip("|:- "):
            is_item = ITEM_MARK.match(body[line_start:end])
            lines.append(_Excerpt(source, text, context if is_item else ""))
            if not is_item:
                context = text if text.endswith((":", "：")) else ""
    return lines
