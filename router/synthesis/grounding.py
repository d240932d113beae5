"""What an answer claims beyond the question, and where the evidence says so."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from core.text.names import identifiers, names
from core.text.terms import phrase, terms, words
from router.evidence import Evidence
from router.matching import Match, Question
from router.paths.search import Path
from router.synthesis.draft import Assignment
from router.synthesis.excerpts import Line, priorities

_SHORT_ANSWER_TERMS = 3
_MOST_SHORT_FORMS = 8
_MOST_ADDED_CITATIONS = 4


class Place(NamedTuple):
    line: Line
    held: float
    """The share of the claim that the sentence holds."""


def claim_terms(answer: str, question: Question) -> set[str]:
    """A sentence is held to its names and numbers: its other words may be the writer's own."""
    asked = set(question.terms)
    new = set(terms(answer)) - asked
    if len(new) <= _SHORT_ANSWER_TERMS and not answer.endswith("."):
        return new or set(terms(answer))
    return set(terms("\n".join(_specifics(answer)))) - asked or new or set(terms(answer))


def short_forms(answer: str, assignment: Assignment) -> list[str]:
    """The few words that a whole sentence may come down to, the sentence itself among them."""
    asked, matches = set(assignment.question.terms), assignment.evidence.numbers
    specific = [each for each in _specifics(answer) if set(terms(each)) - asked]
    borrowed = [w for w in words(answer) if grounded_share(set(terms(w)) - asked, matches)]
    verdict = re.findall(r"^(?:yes|no)\b(?=[.,!;])", answer, re.IGNORECASE)
    forms = [answer, *verdict, *(specific or [" ".join(borrowed)])]
    return list(dict.fromkeys(filter(None, forms)))[:_MOST_SHORT_FORMS]


def _specifics(answer: str) -> list[str]:
    return [*names(answer), *identifiers(answer), *re.findall(r"\d(?:[\d,.:]*\d)?", answer)]


def grounded_share(claim: set[str], matches: Iterable[Match]) -> float:
    held = {term for match in matches for term in claim & match.passage.analysis.term_counts.keys()}
    return len(held) / len(claim) if claim else 0.0


def path_through(match: Match, evidence: Evidence) -> Path | None:
    return next((path for path in evidence.paths if match in path.matches), None)


def lines_of(matches: Iterable[Match]) -> list[Line]:
    return [Line(m, place) for m in matches for place in range(len(m.passage.analysis.sentences))]


def locate(
    answer: str, assignment: Assignment, among: Sequence[Line], path: Path | None = None
) -> Place:
    """The line that best bears the answer out. Earlier passages win ties."""
    claim, wanted = claim_terms(answer, assignment.question), phrase(answer)
    matches = list(dict.fromkeys(line.match for line in among))
    worth = {m: priorities(m, path or path_through(m, assignment.evidence)) for m in matches}

    def held(line: Line) -> float:
        said = (*line.sentence.terms, *line.match.passage.analysis.heading_terms)
        return len(claim.intersection(said)) / (len(claim) or 1)

    def merit(line: Line) -> tuple[float, ...]:
        verbatim = not claim.isdisjoint(line.sentence.terms) and wanted in phrase(line.wording())
        return held(line), verbatim, -matches.index(line.match), worth[line.match][line.place]

    best = max(among, key=merit)
    return Place(best, held(best))


def sources_of(answer: str, assignment: Assignment) -> list[int]:
    """The sources to cite for an answer that cites none."""
    numbers = assignment.evidence.numbers
    sentences = re.split(r"(?<=[.!?])\s+|[\n。]", answer)[:_MOST_ADDED_CITATIONS]
    places = [locate(sentence, assignment, lines_of(numbers)) for sentence in sentences if sentence]
    return sorted({numbers[place.line.match] for place in places if place.held} or {1})
