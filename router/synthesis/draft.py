"""The synthesizer's interface: an assignment in, drafts of an answer out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from core.documents import digest
from core.models.llm import Price, TextSink
from core.text.citations import without_marks
from core.text.terms import phrase
from router.budget import Ledger
from router.evidence import Evidence
from router.matching import Question
from router.paths.search import Path
from router.response import Notice
from router.synthesis.excerpts import Line

DraftKind = Literal["span", "quote", "summary", "written", "computed"]


@dataclass(frozen=True)
class Guidance:
    """What a flow adds to a model's task."""

    instructions: str = ""
    """The flow's own. No caller's text is in them."""
    notes: tuple[str, ...] = ()
    """Such as what has been decided, or why a draft was sent back."""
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


class Votes(NamedTuple):
    """How the built-in model came by an answer. The first four are its confidence by reading."""

    together: float = 0
    path_end: float = 0
    alone: float = 0
    lookup: float = 0
    confidence: float = 0
    share: float = 0
    first: float = 0
    has_own_row: float = 0
    is_elsewhere: float = 0


@dataclass(frozen=True)
class Draft:
    text: str
    """With its citation marks."""
    kind: DraftKind
    """The built-in model's span, quoted sentences or summary, an LLM's words, or a result."""
    warnings: tuple[Notice, ...] = ()
    votes: Votes = field(default_factory=Votes)
    line: Line | None = None
    """Where the answer was read, if that is known."""
    path: Path | None = None


class Synthesizer(Protocol):
    name: str
    price: Price | None

    def fit(self, assignment: Assignment, ledger: Ledger) -> Evidence:
        """As much of the evidence as the window and the budget admit. Raises if that is none."""

    async def write(
        self, assignment: Assignment, ledger: Ledger, on_text: TextSink | None
    ) -> list[Draft]:
        """Candidates for the verifier to choose from. None, if the sources hold no answer."""

    async def weigh(
        self, assignment: Assignment, options: Mapping[str, str], ledger: Ledger
    ) -> dict[str, float]:
        """The model's own probability for each option, given what each one means."""
