"""Answers made of quoted sentences, for what the built-in model can't write."""

import math
from collections import Counter
from collections.abc import Iterable

from core.text.citations import disarm, marks
from core.text.terms import words
from router.evidence import Conclusion, Evidence
from router.matching import Match
from router.response import Notice
from router.synthesis.draft import Assignment, Draft
from router.synthesis.excerpts import Line, best_line, priorities
from router.topic import topic_terms

_SUMMARY_WORDS = 110
_FEWEST_TERMS = 4
_QUOTED_PASSAGES = 3
_NOTICE = Notice(
    code="extractive_answer",
    message="The built-in model can't write this answer, so it quotes the sources. "
    "Set llm.model for a written one.",
)


def quotes(assignment: Assignment) -> list[Draft]:
    """One draft for each path, or failing that for each of the best passages."""
    evidence = assignment.evidence
    chains = [([best_line(m, path) for m in path.matches], path) for path in evidence.paths]
    alone = [
        ([best_line(item.match, None)], None) for item in evidence.best(_QUOTED_PASSAGES).found
    ]
    return [
        Draft(_cited(lines, evidence), "quote", (_NOTICE,), line=lines[-1], path=path)
        for lines, path in chains or alone
    ]


def connection(assignment: Assignment) -> Draft:
    """The chain of names, and then the sentences that bear each step out."""
    evidence, path = assignment.evidence, assignment.evidence.paths[0]
    places: dict[Match, set[int]] = {match: set() for match in path.matches}
    for match in (path.matches[0], path.matches[-1]):
        places[match].add(match.focus.index(max(match.focus)))
    for source, target, bridge, _ in path.hops:
        if bridge:
            places[source].add(bridge.anchor.sentence)
            places[target].add(bridge.target_sentence)
    lines = [Line(match, place) for match in path.matches for place in sorted(places[match])]
    start, finish = evidence.ends
    chain = disarm(" → ".join([start, *(hop.via for hop in path.hops), finish]))
    return Draft(f"{chain}: {_cited(lines, evidence)}", "quote", line=lines[-1], path=path)


def themes(assignment: Assignment) -> Draft:
    evidence = assignment.evidence
    lines = (f"- {theme.worded(evidence.numbers, most_claims=1)}" for theme in evidence.themes)
    return Draft("\n".join(lines), "summary", (_NOTICE,))


def listed(conclusions: Iterable[Conclusion]) -> str:
    return "\n".join("- " + each.worded.replace("\n", "\n  ") for each in conclusions)


def summary(assignment: Assignment) -> Draft:
    """Takes the sentences that carry the most of the text's recurring terms, without repeats."""
    weights = _line_weights(assignment)
    frequency = Counter(term for line in weights for term in set(line.sentence.terms))
    worth = {t: math.log1p(n) * math.log1p(len(weights) / n) for t, n in frequency.items()}

    def gain(line: Line) -> float:
        found = set(line.sentence.terms)
        return (
            weights[line] * math.fsum(worth[term] for term in found) / math.pow(len(found) + 8, 0.8)
        )

    chosen: set[Line] = set()
    room = _SUMMARY_WORDS
    while len(chosen) < len(weights) and room > 0:
        chosen.add(best := max((line for line in weights if line not in chosen), key=gain))
        room -= len(words(best.wording()))
        worth |= {term: worth[term] / 4 for term in best.sentence.terms}
    text = _cited([line for line in weights if line in chosen], assignment.evidence)
    return Draft(text, "summary", (_NOTICE,))


def _line_weights(assignment: Assignment) -> dict[Line, float]:
    """In reading order. The topic, the best document and a passage's opening weigh more."""
    question, evidence = assignment.question, assignment.evidence
    topic = question.mask(topic_terms(question))
    best_document = evidence.found[0].match.passage.document_id
    weights = {
        Line(match, place): (1 + 2 * question.share(topic & (mask | match.heading_mask)))
        * (1 + question.share(topic & match.mask))
        * (1.0 if match.passage.document_id == best_document else 0.7)
        * (1.2 if place == 0 else 1.0)
        for match in evidence.numbers
        for place, (mask, worth) in enumerate(
            zip(match.sentence_masks, priorities(match), strict=True)
        )
        if worth >= 0
    }
    return {k: v for k, v in weights.items() if len(k.sentence.terms) >= _FEWEST_TERMS} or weights


def _cited(lines: list[Line], evidence: Evidence) -> str:
    return " ".join(f"{disarm(x.wording())} {marks([evidence.numbers[x.match]])}" for x in lines)
