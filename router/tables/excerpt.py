"""The few lines that a model is shown to calculate from. A near miss among them misleads it."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from core.text.terms import terms
from router.search.question import Question
from router.tables.figures import Line
from router.tables.lexicon import LEXICON

# Chosen on half of tatqa. A sentence is longer than a row, so it holds more words by chance.
_PROSE_SHARE, _FAR_BEHIND, _BY_RANK = 0.7, 0.4, 0.08


class _Fit(NamedTuple):
    line: Line
    merit: float
    own: set[str]
    """The question's terms in the row's name, or in the sentence."""
    held: set[str]
    """With those of its section, columns and caption."""
    is_named: bool
    """The question has every word of the row's name."""


def nearest_lines(runs: Sequence[Sequence[Line]], question: Question, most: int) -> list[Line]:
    """In reading order. The runs come best first."""
    asked = {*terms(question.spelled), *question.terms}
    fits = [
        fit._replace(merit=fit.merit - _BY_RANK * rank)
        for rank, run in enumerate(runs)
        for line in run
        if (fit := _fit(line, question, asked)).merit
    ]
    ranked = sorted(fits, key=lambda fit: -fit.merit)
    kept: list[_Fit] = []
    for fit in ranked:
        if fit.merit >= _FAR_BEHIND * ranked[0].merit and _adds_to(fit, kept):
            kept.append(fit)
    # Some of a section's or a column's rows would pass for all of them.
    if any(not fit.own for fit in kept[most:]):
        kept = [fit for fit in kept if fit.own]
    return [fit.line for fit in fits if fit in kept[:most]]


def worded(lines: Sequence[Line]) -> str:
    groups = groupby(lines, lambda line: (line.passage.document_id, line.caption))
    blocks = ([caption, *(line.text for line in own)] for (_, caption), own in groups)
    return "\n\n".join("\n".join(filter(None, block)) for block in blocks)


def _fit(line: Line, question: Question, asked: set[str]) -> _Fit:
    held = asked.intersection(question.terms_of(f"{line.caption * line.is_row} {line.text}"))
    share = question.share(question.mask(held))
    if not line.is_row:
        return _Fit(line, share * _PROSE_SHARE, held, held, is_named=False)
    name = {*terms(line.name)}
    named = len(name & asked) / (len(name) or 1)
    # Every row has the columns' years, so those alone don't make it a line to calculate from.
    headings = (line.section, *(figure.column for figure in line.figures))
    worded_headings = ({t for t in terms(each) if not t.isdigit()} for each in headings)
    is_meant = named or any(each and each <= asked for each in worded_headings)
    is_named = named == 1 and not name <= LEXICON.common_words
    return _Fit(line, share * (1 + named) / 2 * bool(is_meant), name & asked, held, is_named)


def _adds_to(fit: _Fit, kept: Sequence[_Fit]) -> bool:
    document = fit.line.passage.document_id
    if kept and all(each.line.passage.document_id != document for each in kept):
        return not _is_covered(fit.held, kept)
    named = [each for each in kept if each.is_named]
    return fit.is_named or not named or not _is_covered(fit.held, named)


def _is_covered(held: set[str], fits: Iterable[_Fit]) -> bool:
    everyday = LEXICON.common_words | LEXICON.operations | LEXICON.of_a_cell
    return held <= everyday.union(*(each.held for each in fits))
