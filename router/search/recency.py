"""Where dated passages give different values for what is asked, the newest is read.

Nothing else is ranked by its date.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from core.records.filters import date_of
from core.records.passages import Passage
from core.records.validity import with_endings
from core.text.dates import iso_day
from core.text.terms import terms
from router.search.hybrid import HybridSearch
from router.search.matching import Match
from router.search.question import name_terms
from router.search.sentences import MatchedSentence, best_line

_RIVALS = 10
_ANSWERS_IT = 0.6  # of the question, covered by the sentence and its headings
_SAME_STATEMENT = 0.5  # of the shorter sentence's other words
_LOOKS_BACK = re.compile(
    r"\b(previous\w*|former\w*|original\w*|earli\w+|before|old|used to|first|initial\w*|chang\w+"
    r"|was|were|did|(19|20)\d\d)\b|以前|之前|原来|最初|曾|当时|过去|旧",
    re.IGNORECASE,
)


class Superseded(NamedTuple):
    older: Passage
    newer: Passage

    @property
    def older_date(self) -> str:
        return iso_day(date_of(self.older.metadata) or 0)


def superseded(passages: Sequence[Passage], search: HybridSearch) -> list[Superseded]:
    """Each of the passages that a newer one overrules, with the newest that does."""
    rivals = dict.fromkeys([*search.match_passages(passages), *search.ranked[:_RIVALS]])
    dated = [*filter(_date, rivals)]
    if len(dated) < 2 or (_LOOKS_BACK.search(search.question.text) and not search.scope.is_as_of):
        return []
    pairs = [*_by_facts(dated, search), *_by_wording(dated, search)]
    newest = {old.passage: new.passage for old, new in sorted(pairs, key=lambda p: _date(p[1]))}
    return [Superseded(older, newer) for older, newer in newest.items() if older in passages]


def _by_facts(dated: list[Match], search: HybridSearch) -> Iterator[tuple[Match, Match]]:
    if not search.scope.has_facts:
        return
    question, by_id = search.question, {match.passage.id: match for match in dated}
    asked = [
        fact
        for fact in search.scope.facts_in(match.passage for match in dated)
        if fact.head_key in question.entities
        and question.mask(name_terms(fact.relation))
        and not fact.only_names
    ]
    for old in with_endings(asked):
        for new in asked:
            is_rival = (new.head_key, new.relation_key) == (old.head_key, old.relation_key)
            older, newer = by_id[old.passage_id], by_id[new.passage_id]
            is_next = (
                old.valid_to is not None and new.valid_from == old.valid_to <= search.scope.moment
            )
            if is_rival and is_next and _date(newer) > _date(older):
                yield older, newer


def _by_wording(dated: list[Match], search: HybridSearch) -> Iterator[tuple[Match, Match]]:
    question = search.question
    lines = [best_line(match) for match in dated]
    known = 1 - question.unknown_share
    lines = [line for line in lines if question.share(_covered(line)) * known >= _ANSWERS_IT]
    for old in lines:
        for new in lines:
            is_newer = _date(new.match) > _date(old.match)
            if is_newer and not _covered(old) & ~_covered(new) and _differ_in_value(old, new):
                yield old.match, new.match


def _differ_in_value(old: MatchedSentence, new: MatchedSentence) -> bool:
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


def _parts(line: MatchedSentence) -> tuple[set[str], set[str], set[str]]:
    """The figures and the names that aren't the question's, and the other words."""
    said, asked = set(line.sentence.terms), set(line.match.question.terms)
    mentions = (m for m in line.match.passage.analysis.mentions if m.sentence == line.place)
    names = {term for m in mentions if m.kind == "name" for term in terms(m.name)} & said - asked
    figures = {term for term in said - asked if any(map(str.isdigit, term))}
    return figures, names - figures, said - figures - names


def _covered(line: MatchedSentence) -> int:
    return line.match.sentence_masks[line.place] | line.match.heading_mask


def _date(match: Match) -> float:
    return date_of(match.passage.metadata) or 0
