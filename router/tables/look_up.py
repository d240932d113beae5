"""One cell of a statement, found without a model where the question names its row and column."""

import re
from collections.abc import Iterator, Sequence

from core.records.passages import Passage
from core.text.sentences import cells
from core.text.terms import stem, words
from router.tables.computed import BasisRow, Computed
from router.tables.figures import Figure, Line, digits
from router.tables.lexicon import LEXICON, stems

_OPENING = re.compile(r"^\W*(?:what|how much|how many)\b", re.IGNORECASE)
_TOTAL = "total"
_DENIALS = {stem(phrase[0]) for phrase in LEXICON.phrases("not")}
_BRACKETED = re.compile(r"\([^()]*\)")


def names_a_row(question: str, passage: Passage) -> bool:
    rows = (s for s in passage.analysis.sentences if s.table_header)
    names = (_core(cells(passage.text[row.start : row.end])[0]) for row in rows)
    asked = {*stems(question)}
    return any(name and name <= asked for name in names)


def look_up(question: str, lines: Sequence[Line]) -> Computed | None:
    """Every word must be accounted for, and no cell or sentence may fit with another figure."""
    asked = _telling(_OPENING.sub("", question))
    fitting = [pair for line in lines if line.is_row for pair in _fitting(line, asked, question)]
    best = max((fit for fit, _ in fitting), default=0)
    found = [figure for fit, figure in fitting if fit == best]
    if len({figure.number for figure in found}) != 1:
        return None
    figure = found[0]
    for line in lines:
        alike = {abs(e.number) for e in line.figures if ("%" in e.unit) == ("%" in figure.unit)}
        differs = alike and abs(figure.number) not in alike
        if differs and not line.is_row and asked <= {*stems(line.text)}:
            return None
    caption = f", under “{figure.caption}”" * bool(figure.caption)
    return Computed(
        values=[figure.number],
        text=figure.text,
        in_words=f"Read from the table, at {figure.label}{caption}.",
        rows=[BasisRow({"Figure": figure.label, "Value": figure.text}, [figure.passage_id])],
        total_rows=1,
        read=[line.passage.id for line in lines],
        language="arithmetic",
        query=digits(figure.number),
        parameters={},
    )


def _fitting(line: Line, asked: set[str], question: str) -> Iterator[tuple[float, Figure]]:
    """Each with how many of the question's words its own labels hold."""
    said = {*stems(question)}
    if not (name := _core(line.name)) or not name <= said:
        return
    # A caption's "change", or a lead-in's "2024", may be about another column.
    around = {*stems(line.caption), *(word for word in stems(line.lead_in) if not word.isdigit())}
    around = (around - LEXICON.operations - _DENIALS) | LEXICON.of_a_cell
    # "Revenue" doesn't mean the section "Cost of revenue".
    section = stems(line.section) if said.issuperset(stems(line.section)[:1]) else ()
    is_all_said = _telling(f"{line.section} {line.name}") <= said
    for figure in line.figures:
        column = {*stems(figure.column.replace("%", " percentage "))}
        own = {*section, *stems(line.name), *column}
        is_singled_out = len(line.figures) == 1 or (column - LEXICON.of_a_cell) & asked
        is_as_it_stands = (column & LEXICON.operations) <= said
        if asked <= own | around and is_singled_out and is_as_it_stands:
            yield len(own & said) + is_all_said / 2, figure


def _core(name: str) -> set[str]:
    """The words of a row's name that a question must have."""
    whole = _telling(_BRACKETED.sub(" ", name))
    return whole - {_TOTAL} or whole


def _telling(text: str) -> set[str]:
    return {stem(word) for word in words(text) if (word,) not in LEXICON.fillers}
