"""Where dated passages give different values for what is asked, the newest is read.

Nothing else is ranked by its date.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from core.filters import date_of
from core.text.citations import cited_numbers
from core.text.terms import terms
from core.text.values import iso_day
from core.validity import with_endings
from router.evidence import Evidence, Found
from router.matching import Match, name_terms
from router.probe import Probe
from router.response import Notice
from router.synthesis.draft import Draft
from router.synthesis.excerpts import Line, best_line

_RIVALS = 10
_ANSWERS_IT = 0.6  # of the question, covered by the sentence and its headings
_SAME_STATEMENT = 0.5  # of the shorter sentence's other words
_LOOKS_BACK = re.compile(
    r"\b(previous\w*|former\w*|original\w*|earli\w+|before|old|used to|first|initial\w*|chang\w+"
    r"|was|were|did|(19|20)\d\d)\b|以前|之前|原来|最初|曾|当时|过去|旧",
    re.IGNORECASE,
)


class Superseded(NamedTuple):
    older: Match
    newer: Match

    @property
    def older_date(self) -> str:
        return iso_day(_date(self.older))


def superseded(evidence: Evidence, probe: Probe) -> list[Superseded]:
    """Each passage of the evidence that a newer one overrules, with the newest that does."""
    dated = [m for m in dict.fromkeys([*evidence.numbers, *probe.ranked[:_RIVALS]]) if _date(m)]
    if (
        len(dated) < 2
        or evidence.ends
        or (_LOOKS_BACK.search(probe.question.text) and not probe.scope.is_as_of)
    ):
        return []
    pairs = [*_by_facts(dated, probe), *_by_wording(dated, probe)]
    newest = {pair.older: pair for pair in sorted(pairs, key=lambda pair: _date(pair.newer))}
    return [pair for older, pair in newest.items() if older in evidence.numbers]


def without_older(evidence: Evidence, overruled: Sequence[Superseded]) -> Evidence:
    """What the model reads: each newer passage stands in the place of the one it overrules."""
    if not overruled:
        return evidence
    newer = dict(overruled)
    scores: dict[Match, float] = {}
    for match, score in evidence.found:
        while match in newer:
            match = newer[match]
        scores.setdefault(match, score)
    return replace(
        evidence,
        found=tuple(Found(*item) for item in scores.items()),
        paths=tuple(path for path in evidence.paths if newer.keys().isdisjoint(path.matches)),
    )


def with_older(evidence: Evidence, overruled: Sequence[Superseded]) -> Evidence:
    """What the response lists: the older ones come last, so that no number changes."""
    return replace(evidence, found=(*evidence.found, *(Found(older, 0) for older, _ in overruled)))


def noting_older(draft: Draft, evidence: Evidence, overruled: Sequence[Superseded]) -> Draft:
    if not overruled:
        return draft
    numbers = evidence.numbers
    older = ", ".join(f"{each.older_date} [{numbers[each.older]}]" for each in overruled)
    note = f"An older source differs: {older}."
    notice = Notice(code="older_source_differs", message=f"{note} The newest was used.")
    is_cited = any(numbers.get(each.newer) in cited_numbers(draft.text) for each in overruled)
    text = f"{draft.text} ({note})" if is_cited else draft.text
    return replace(draft, text=text, warnings=(*draft.warnings, notice))


def _by_facts(dated: list[Match], probe: Probe) -> Iterator[Superseded]:
    if not probe.scope.has_facts:
        return
    question, by_id = probe.question, {match.passage.id: match for match in dated}
    asked = [
        fact
        for fact in probe.scope.facts_in(match.passage for match in dated)
        if fact.head_key in question.entities
        and question.mask(name_terms(fact.relation))
        and not fact.only_names
    ]
    for old in with_endings(asked):
        for new in asked:
            is_rival = (new.head_key, new.relation_key) == (old.head_key, old.relation_key)
            older, newer = by_id[old.passage_id], by_id[new.passage_id]
            is_next = (
                old.valid_to is not None and new.valid_from == old.valid_to <= probe.scope.moment
            )
            if is_rival and is_next and _date(newer) > _date(older):
                yield Superseded(older, newer)


def _by_wording(dated: list[Match], probe: Probe) -> Iterator[Superseded]:
    question = probe.question
    lines = [best_line(match) for match in dated]
    known = 1 - question.unknown_share
    lines = [line for line in lines if question.share(_covered(line)) * known >= _ANSWERS_IT]
    for old in lines:
        for new in lines:
            is_newer = _date(new.match) > _date(old.match)
            if is_newer and not _covered(old) & ~_covered(new) and _differ_in_value(old, new):
                yield Superseded(old.match, new.match)


def _differ_in_value(old: Line, new: Line) -> bool:
    """They say much the same, each with a figure, or each with a name, that the other lacks."""
    (old_figures, old_names, old_rest), (new_figures, new_names, new_rest) = map(_parts, (old, new))
    is_alike = len(old_rest & new_rest) >= _SAME_STATEMENT * min(len(old_rest), len(new_rest))
    if old_figures and new_figures - old_figures:
        return is_alike and not (old_names - new_names and new_names - old_names)
    return (
        is_alike
        and not old_figures - new_figures
        and bool(old_names and new_names - old_names)
        and not old_names < new_names
    )


def _parts(line: Line) -> tuple[set[str], set[str], set[str]]:
    """The figures and the names that aren't the question's, and the other words."""
    said, asked = set(line.sentence.terms), set(line.match.question.terms)
    mentions = (m for m in line.match.passage.analysis.mentions if m.sentence == line.place)
    names = {term for m in mentions if m.kind == "name" for term in terms(m.name)} & said - asked
    figures = {term for term in said - asked if any(map(str.isdigit, term))}
    return figures, names - figures, said - figures - names


def _covered(line: Line) -> int:
    return line.match.sentence_masks[line.place] | line.match.heading_mask


def _date(match: Match) -> float:
    return date_of(match.passage.metadata) or 0
