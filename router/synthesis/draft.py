"""What a model is asked to write, and what it wrote."""

from dataclasses import dataclass

from core.documents import digest
from core.text.citations import without_marks
from core.text.terms import phrase
from router.evidence import Evidence
from router.matching import Question
from router.response import Notice


@dataclass(frozen=True)
class Guidance:
    """What the operator or a flow adds to a model's task."""

    instructions: str = ""
    """No caller's text is in them."""
    facts: tuple[str, ...] = ()
    """Those of the case, and what has been decided. An answer may rest on them."""
    notes: tuple[str, ...] = ()
    """Such as why a draft was sent back."""
    refused: frozenset[str] = frozenset()
    """The gists of drafts, or the options, that mustn't be offered again."""
    is_report: bool = False


def gist(answer: str) -> str:
    """The same for drafts that differ only in case, punctuation and citations."""
    return digest(phrase(without_marks(answer)))[:16]


@dataclass(frozen=True)
class Assignment:
    question: Question
    evidence: Evidence
    wants_summary: bool
    max_map_calls: int = 1
    guidance: Guidance = Guidance()
    may_decline: bool = False
    """The prompt offers NO_ANSWER. A small model takes that way out far too often."""
    is_of_named_documents: bool = False


@dataclass(frozen=True)
class Draft:
    text: str
    """With its citation marks."""
    author: str
    warnings: tuple[Notice, ...] = ()
