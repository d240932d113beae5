"""An answer's claims: its sentences, each with its citations."""

import re
from typing import NamedTuple

from core.text.citations import without_marks
from core.text.sentences import sentence_spans
from core.text.terms import words

ITEM_MARK = re.compile(r"^\s*(?:[-*+•]|\d+[.)])\s+", re.MULTILINE)

_LEADING_MARKS = re.compile(r"(?:[ \t]*\[\d{1,3}\])+[.。]?")
_VERDICT = re.compile(r"\W*(?:yes|no)\s*[.,!;:—–-]", re.IGNORECASE)
_FEWEST_WORDS = 3


class Span(NamedTuple):
    start: int
    end: int


def claim_spans(answer: str) -> list[Span]:
    """Its sentences with their citations. "No.", a list's opening and code join what follows."""
    spans: list[Span] = []
    for start, end in sentence_spans(answer):
        if spans and (marks := _LEADING_MARKS.match(answer, start, end)):
            spans[-1], start = Span(spans[-1].start, marks.end()), marks.end()
        if spans and _is_unfinished(answer[: spans[-1].end], spans[-1].start):
            spans[-1] = Span(spans[-1].start, end)
        elif answer[start:end].strip():
            spans.append(Span(end - len(answer[start:end].lstrip()), end))
    return spans


def _is_unfinished(text: str, start: int) -> bool:
    said = bare(text[start:])
    is_short = len(words(said)) < _FEWEST_WORDS and not ITEM_MARK.match(text[start:])
    return is_short or said.endswith((":", "：")) or text.count("```") % 2 == 1


def bare(claim: str) -> str:
    return " ".join(ITEM_MARK.sub("", without_marks(claim)).split())


def opens_with_verdict(answer: str) -> bool:
    return bool(_VERDICT.match(answer))
