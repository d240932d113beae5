"""What a model is asked to write, and what comes of that."""

from dataclasses import dataclass
from typing import NamedTuple

from core.records.documents import digest
from core.text.citations import without_marks
from core.text.terms import phrase
from router.contracts.evidence import Evidence
from router.contracts.response import ResponseWarning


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


@dataclass(frozen=True)
class AnswerRequest:
    question: str
    evidence: Evidence
    wants_summary: bool = False
    guidance: Guidance = Guidance()
    may_decline: bool = False
    """The prompt offers NO_ANSWER. A small model takes that way out far too often."""
    is_of_named_documents: bool = False


@dataclass(frozen=True)
class Answer:
    text: str
    """With its citation marks."""
    author: str
    warnings: tuple[ResponseWarning, ...] = ()
    is_computed: bool = False

    @property
    def conclusion(self) -> str:
        """Without a computed answer's working, whose figures aren't the answer."""
        return self.text.partition("\n")[0] if self.is_computed else self.text


class NoAnswer(NamedTuple):
    code: str
    message: str


NO_DOCUMENTS = NoAnswer(
    "no_documents", "No document in the collection matches the filter, or it is empty."
)
NOTHING_RELATED = NoAnswer(
    "nothing_related", "Nothing in the documents is related to the question."
)
NO_SUPPORT = NoAnswer("no_support", "The documents don't seem to answer this question.")
UNCLEAR_PERSON = NoAnswer(
    "unclear_person", "The question doesn't say who is meant. Ask again with the person's name."
)
NO_BUDGET = NoAnswer(
    "budget_exhausted", "The budget ran out before a supported answer was written."
)


def gist(answer: str) -> str:
    """The same for answers that differ only in case, punctuation and citations."""
    return digest(phrase(without_marks(answer)))[:16]
