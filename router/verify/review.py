"""From a draft's checked claims to the text that is given, and its support."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from core.passages import Passage, caption
from core.text.citations import cited_numbers, marks, without_marks
from core.text.terms import terms
from router.budget import Ledger
from router.response import Notice
from router.synthesis.draft import Assignment, Draft
from router.synthesis.prompts import source_body
from router.verify.answerability import Answerability
from router.verify.claims import Text
from router.verify.verifier import SUPPORTED, Claim, Verifier

_ENDINGS = ".!?。！？"
_NOTES = 1000  # they are numbered from here, past any source


async def reviewed(
    verifier: Verifier, draft: Draft, task: Assignment, chance: Answerability, ledger: Ledger
) -> tuple[Draft | None, float]:
    """No draft, if it only says that the sources don't tell."""
    question, is_partial = task.question.text, chance.lacking is not None
    claims = await verifier.claims(question, draft.text, _texts(task), ledger, is_partial)
    said = [claim for claim in claims if claim.admits_gap or not claim.is_filler]
    if not said or said[0].admits_gap:
        return None, 0.0
    facts = [claim for claim in claims if claim.is_factual]
    doubtful = [claim for claim in facts if claim.support < SUPPORTED]
    # A summary stands without a sentence. An answer stands only without an afterthought.
    is_afterthought = facts[len(facts) - len(doubtful) :] == doubtful
    is_sound = 2 * len(doubtful) <= len(facts) and (task.wants_summary or is_afterthought)
    removed = doubtful if is_sound else []
    supports = [claim.support for claim in facts if claim not in removed]
    supports += [each.support for each in task.evidence.conclusions]
    supports.append(chance.of(draft.text, any(claim.admits_gap for claim in claims)))
    return _edited(draft, claims, removed, task, verifier.llm.is_local), round(min(supports), 4)


def _texts(task: Assignment) -> dict[int, Text]:
    """The passages, and whatever else the writer was given as fact."""
    evidence = task.evidence
    texts = {n: Text(_place_of(m.passage), source_body(m)) for m, n in evidence.numbers.items()}
    notes = [
        *(each.worded for each in evidence.conclusions),
        *(theme.worded(evidence.numbers) for theme in evidence.themes),
        *task.guidance.facts,
        *[task.question.text] * task.guidance.is_report,
    ]
    return texts | {n: Text("", without_marks(note)) for n, note in enumerate(notes, _NOTES)}


def _place_of(passage: Passage) -> str:
    return caption(passage.title, passage.headings[-1:])


def _edited(
    draft: Draft,
    claims: Sequence[Claim],
    removed: Sequence[Claim],
    task: Assignment,
    mends_citations: bool,
) -> Draft:
    text, is_uncited, has_cited = draft.text, not cited_numbers(draft.text), False
    for claim in reversed(claims):
        start, end = claim.span
        cited = cited_numbers(text[start:end])
        sources = _sources_for(text[start:end], claim, task)
        if claim in removed:
            text = (
                text[:start] + text[end:].lstrip() if text[end:].strip() else text[:start].rstrip()
            )
        elif claim.is_factual and (is_uncited or (mends_citations and cited and sources != cited)):
            text = text[:start] + _citing(text[start:end], sources) + text[end:]
            has_cited = True
    if not cited_numbers(text):  # the only citation stood after a claim that was removed
        text, has_cited = _citing(text, _sources_for(text, claims[0], task)), True
    warnings = (*draft.warnings, *_notices(len(removed), has_cited))
    return replace(draft, text=text, warnings=warnings)


def _sources_for(text: str, claim: Claim, task: Assignment) -> list[int]:
    """Those cited that bear on the claim, and any other that alone holds some of its words.

    A small model often cites the first passage of a chain, and not the one with the answer.
    """
    held = {n: match.passage.analysis.term_counts for match, n in task.evidence.numbers.items()}
    near = [number for number in claim.sources if number in held]
    cited = cited_numbers(text)
    chosen = cited if {*cited} & {*near} or not near else near[:1]
    lacking = {*terms(without_marks(text))}.difference(
        task.question.terms, *map(held.__getitem__, chosen)
    )
    return [*chosen, *(number for number in near if lacking & held[number].keys())] or [1]


def _citing(claim: str, sources: Sequence[int]) -> str:
    claim = without_marks(claim)
    body = claim.rstrip(_ENDINGS)
    gap = "\n" if claim.endswith("```") else " "
    return f"{body}{gap}{marks(sources)}{claim[len(body) :]}"


def _notices(removed: int, has_cited: bool) -> Iterator[Notice]:
    if removed:
        message = f"Sentences left out, since the sources didn't bear them out: {removed}."
        yield Notice(code="claims_removed", message=message)
    if has_cited:
        message = "The model didn't cite the source of a claim, so the one nearest to it is cited."
        yield Notice(code="citation_added", message=message)
