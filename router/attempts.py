"""What a question's failed attempts leave for its next."""

from dataclasses import dataclass, field

from router.answering import Rejection, Writing
from router.evidence import Evidence, Found
from router.matching import Match
from router.probe import Probe
from router.synthesis.draft import Draft, Guidance
from router.verify.verifier import SUPPORTED


@dataclass
class Attempts:
    lookups: list[Probe] | None = None
    """The searches for the question in other words, once they have been made."""
    kept: list[Found] = field(default_factory=list)
    """The best of what the last attempt read, which may hold a part of the answer."""
    rejections: list[Rejection] = field(default_factory=list)
    asks_a_fact: bool = False
    """The model found that it wants no overview, whatever the classifier thought."""
    _read: dict[tuple[str, Guidance], set[Match]] = field(default_factory=dict)

    def failed(self, model: str, writing: Writing, draft: Draft | None, support: float) -> None:
        assert writing.assignment
        evidence, guidance = writing.assignment.evidence, writing.assignment.guidance
        self.asks_a_fact |= bool(evidence.themes) and writing.answerability.whole < SUPPORTED
        if not (evidence.themes or evidence.conclusions):
            self._read.setdefault((model, guidance), set()).update(evidence.numbers)
            best = sorted(evidence.found, key=lambda item: -item.score)
            self.kept = best[: max(len(best) // 3, 1)]
        if draft:
            self.rejections.append(Rejection(draft.text, support))

    def is_new(self, model: str, guidance: Guidance, evidence: Evidence) -> bool:
        """Reading the same passages again would only be another throw of the dice."""
        return not evidence.numbers.keys() <= self._read.get((model, guidance), set())
