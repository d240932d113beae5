"""A passage that a newer one overrules isn't read, but is listed and noted in the answer."""

from collections.abc import Sequence
from dataclasses import replace

from core.records.passages import Passage
from core.text.citations import cited_numbers
from router.contracts.answer import Answer
from router.contracts.evidence import Evidence, ScoredPassage
from router.contracts.response import ResponseWarning
from router.search.recency import Superseded


def without_older(evidence: Evidence, overruled: Sequence[Superseded]) -> Evidence:
    """What the model reads: each newer passage stands in the place of the one it overrules."""
    if not overruled:
        return evidence
    newer = dict(overruled)
    scores: dict[Passage, float] = {}
    for passage, score in evidence.passages:
        while passage in newer:
            passage = newer[passage]
        scores.setdefault(passage, score)
    return replace(
        evidence,
        passages=tuple(ScoredPassage(*item) for item in scores.items()),
        chains=tuple(each for each in evidence.chains if newer.keys().isdisjoint(each.passages)),
    )


def with_older(evidence: Evidence, overruled: Sequence[Superseded]) -> Evidence:
    """What the response lists: the older ones come last, so that no number changes."""
    older = (ScoredPassage(each.older, 0) for each in overruled)
    return replace(evidence, passages=(*evidence.passages, *older))


def noting_older(answer: Answer, evidence: Evidence, overruled: Sequence[Superseded]) -> Answer:
    if not overruled:
        return answer
    numbers = evidence.numbers
    older = ", ".join(f"{each.older_date} [{numbers[each.older]}]" for each in overruled)
    note = f"An older source differs: {older}."
    warning = ResponseWarning(code="older_source_differs", message=f"{note} The newest was used.")
    is_cited = any(numbers.get(each.newer) in cited_numbers(answer.text) for each in overruled)
    text = f"{answer.text} ({note})" if is_cited else answer.text
    return replace(answer, text=text, warnings=(*answer.warnings, warning))
