"""From an answer's checked claims to the text that is given, and its support."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from core.records.passages import caption
from core.text.citations import cited_numbers, marks, without_marks
from core.text.terms import terms
from router.contracts.answer import Answer, AnswerRequest
from router.contracts.evidence import source_body
from router.contracts.response import ResponseWarning
from router.contracts.verdict import SUPPORTED, Answerability, Claim, SourceText

_ENDINGS = ".!?。！？"
_NOTES = 1000  # they are numbered from here, past any source


def grounds(request: AnswerRequest) -> dict[int, SourceText]:
    """The passages, and whatever else the writer was given as fact."""
    evidence = request.evidence
    texts = {
        number: SourceText(caption(each.title, each.headings[-1:]), source_body(each))
        for each, number in evidence.numbers.items()
    }
    notes = [
        *(each.worded for each in evidence.conclusions),
        *(theme.worded(evidence.numbers) for theme in evidence.themes),
        *request.guidance.facts,
        *[request.question] * request.guidance.is_report,
    ]
    return texts | {n: SourceText("", without_marks(note)) for n, note in enumerate(notes, _NOTES)}


@dataclass(frozen=True)
class ClaimReview:
    request: AnswerRequest
    answerability: Answerability
    question_terms: Sequence[str]
    corrects_citations: bool

    def apply(self, answer: Answer, claims: Sequence[Claim]) -> tuple[Answer | None, float]:
        """No answer, if it only says that the sources don't tell."""
        said = [claim for claim in claims if claim.admits_gap or not claim.is_filler]
        if not said or said[0].admits_gap:
            return None, 0.0
        facts = [claim for claim in claims if claim.is_factual]
        doubtful = [claim for claim in facts if claim.support < SUPPORTED]
        # A summary stands without a sentence. An answer stands only without an afterthought.
        is_afterthought = facts[len(facts) - len(doubtful) :] == doubtful
        may_remove = self.request.wants_summary or is_afterthought
        removed = doubtful if may_remove and 2 * len(doubtful) <= len(facts) else []
        supports = [claim.support for claim in facts if claim not in removed]
        supports += [each.support for each in self.request.evidence.conclusions]
        supports.append(self.answerability.of(answer.text, any(c.admits_gap for c in claims)))
        return self._edited(answer, claims, removed), round(min(supports), 4)

    def _edited(self, answer: Answer, claims: Sequence[Claim], removed: Sequence[Claim]) -> Answer:
        text, is_uncited, has_cited = answer.text, not cited_numbers(answer.text), False
        for claim in reversed(claims):
            start, end = claim.span
            cited = cited_numbers(text[start:end])
            sources = self._sources_for(text[start:end], claim)
            is_miscited = self.corrects_citations and bool(cited) and sources != cited
            if claim in removed:
                rest = text[end:].lstrip()
                text = text[:start] + rest if rest else text[:start].rstrip()
            elif claim.is_factual and (is_uncited or is_miscited):
                text, has_cited = (
                    text[:start] + _citing(text[start:end], sources) + text[end:],
                    True,
                )
        if not cited_numbers(text):  # the only citation stood after a claim that was removed
            text, has_cited = _citing(text, self._sources_for(text, claims[0])), True
        warnings = (*answer.warnings, *_warnings(len(removed), has_cited))
        return replace(answer, text=text, warnings=warnings)

    def _sources_for(self, text: str, claim: Claim) -> list[int]:
        """Those cited that bear on the claim, and any other that alone holds some of its words.

        A small model often cites the first passage of a chain, and not the one with the answer.
        """
        held = {n: each.analysis.term_counts for each, n in self.request.evidence.numbers.items()}
        near = [number for number in claim.sources if number in held]
        cited = cited_numbers(text)
        chosen = cited if {*cited} & {*near} or not near else near[:1]
        lacking = {*terms(without_marks(text))}.difference(
            self.question_terms, *map(held.__getitem__, chosen)
        )
        return [*chosen, *(number for number in near if lacking & held[number].keys())] or [1]


def _citing(claim: str, sources: Sequence[int]) -> str:
    claim = without_marks(claim)
    body = claim.rstrip(_ENDINGS)
    gap = "\n" if claim.endswith("```") else " "
    return f"{body}{gap}{marks(sources)}{claim[len(body) :]}"


def _warnings(removed: int, has_cited: bool) -> Iterator[ResponseWarning]:
    if removed:
        message = f"Sentences left out, since the sources didn't bear them out: {removed}."
        yield ResponseWarning(code="claims_removed", message=message)
    if has_cited:
        message = "The model didn't cite the source of a claim, so the one nearest to it is cited."
        yield ResponseWarning(code="citation_added", message=message)
