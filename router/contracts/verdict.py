"""What a verifier finds: whether sources answer a question, and whether they bear out a claim."""

from typing import NamedTuple

from core.text.claims import Span, opens_with_verdict

SUPPORTED = 0.5


class SourceText(NamedTuple):
    """A source, as it was read."""

    caption: str
    body: str


class Answerability(NamedTuple):
    """The probability that the evidence answers the question, in each of three ways."""

    whole: float = 1
    by_yes_or_no: float = 0
    in_part: float = 0
    lacking: str | None = None
    """The part that it doesn't answer, if it answers another."""

    def of(self, answer: str, admits_gap: bool) -> float:
        by_verdict = self.by_yes_or_no * opens_with_verdict(answer)
        return max(self.whole, by_verdict, self.in_part * admits_gap)


class Claim(NamedTuple):
    span: Span
    support: float
    sources: list[int]
    """Those with the sentences nearest to it, best first."""
    admits_gap: bool = False
    """It says what the sources lack."""
    is_filler: bool = False

    @property
    def is_factual(self) -> bool:
        return not (self.admits_gap or self.is_filler)
