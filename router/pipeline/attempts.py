"""What a question's failed attempts leave for its next."""

from dataclasses import dataclass, field
from typing import NamedTuple

from core.records.passages import Passage
from router.contracts.answer import AnswerRequest, Guidance
from router.contracts.evidence import Evidence, ScoredPassage
from router.contracts.verdict import SUPPORTED, Answerability
from router.search.hybrid import HybridSearch


class Rejection(NamedTuple):
    answer: str
    support: float


@dataclass
class Attempts:
    lookups: list[HybridSearch] | None = None
    """The searches for the question in other words, once they have been made."""
    kept: list[ScoredPassage] = field(default_factory=list)
    """The best of what the last attempt read, which may hold a part of the answer."""
    rejections: list[Rejection] = field(default_factory=list)
    asks_a_fact: bool | None = None
    """Whether the model found that it wants no summary, whatever the classifier thought."""
    _read: dict[tuple[str, Guidance], set[Passage]] = field(default_factory=dict)

    def failed(self, model: str, request: AnswerRequest, found: Answerability) -> None:
        evidence = request.evidence
        if evidence.themes and found.whole < SUPPORTED:
            self.asks_a_fact = True
        if not (evidence.themes or evidence.conclusions or evidence.is_one_chain):
            self._read.setdefault((model, request.guidance), set()).update(evidence.numbers)
            best = sorted(evidence.passages, key=lambda item: -item.score)
            self.kept = best[: max(len(best) // 3, 1)]

    def leads_on(self, before: Evidence, after: Evidence) -> bool:
        """The first hop may only point at what was read. A later one must find something new."""
        read = set(before.numbers).union(*self._read.values())
        return after.hops != before.hops and not (before.is_reasoned and read >= {*after.numbers})

    def is_new(self, model: str, guidance: Guidance, evidence: Evidence) -> bool:
        """Reading the same passages again would only be another throw of the dice."""
        return not evidence.numbers.keys() <= self._read.get((model, guidance), set())
