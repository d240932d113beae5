"""A Markdown table's rows with each cell beside its column's name, as a model can read them.

A small model counts the bars wrongly, and gives the cell of the next row or column.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from core.text.numbers import CURRENCIES, amount
from core.text.sentences import cells
from core.text.terms import terms

_RULE = re.compile(r"[|:\s-]*-[|:\s-]*")
_YEAR = re.compile(r"(?:19|20)\d\d(?!\d)")
_CLOSING = re.compile(r"$|total\b|[合总小]计", re.IGNORECASE)
_UNIT = re.compile(rf"[{CURRENCIES}] ?(?:[mk]|bn|['’]?000)", re.IGNORECASE)
_MOST_HEADER_ROWS, _MOST_LABELLED = 4, 3

Cells = list[str]


class LabelledRow(NamedTuple):
    line: int
    caption: str
    """What the header says of every column, such as `In millions`."""
    section: str
    """The last row above it that has only a first cell, unless a total has closed that."""
    name: str
    """Its first cell."""
    cells: list[tuple[str, str]]
    """Those that are filled, each after its column's name, which may be empty."""

    @property
    def worded(self) -> str:
        return "; ".join(f"{name}: {value}" if name else value for name, value in self.cells)


def labelled_rows(text: str) -> Iterator[LabelledRow]:
    for lines in _tables(text):
        rows = [cells(line) for _, line in lines]
        depth = _header_depth(rows)
        caption, names = _names(rows[:depth])
        section = ""
        for (number, _), row in zip(lines[depth:], rows[depth:], strict=True):
            if _opens_section(row):
                section = row[0]
            elif row[0] == names[0] != "" and row[1:] != names[1:] and _opens_again(row, names):
                names = row
            elif len(row) <= len(names):
                filled = [pair for pair in zip(names, row, strict=False) if pair[1]]
                yield LabelledRow(number, caption, section, row[0], filled)
                section *= not _CLOSING.match(row[0])


def with_labelled_rows(text: str, question: str) -> str:
    """Only the rows that the question singles out, since labels double a row's length."""
    if not (rows := list(labelled_rows(text))):
        return text
    asked = {*terms(question)}
    held = [asked & {*terms(" ".join(value for _, value in row.cells))} for row in rows]
    scores = [sum(1 / sum(term in other for other in held) for term in own) for own in held]
    best, runner_up = max(scores, default=0), sorted(scores, reverse=True)[_MOST_LABELLED:][:1]
    least, lines = max([best / 2, *runner_up]), text.split("\n")
    for row, score in zip(rows, scores, strict=True):
        if score > least:
            lines[row.line] = row.worded
    return "\n".join(lines)


def last_header(text: str) -> str:
    """All the header rows of the text's last table, as they are written."""
    for lines in list(_tables(text))[-1:]:
        end, _ = lines[_header_depth([cells(line) for _, line in lines]) - 1]
        return "\n".join(text.split("\n")[lines[0][0] : end + 1])
    return ""


def names_every_column(header: Sequence[Cells]) -> bool:
    """The first, which names the rows, needs no name."""
    names = [*zip(*(row[1:] for row in header), strict=False)]
    return all(header[-1][1:]) and len({*names}) == len(names)


def _tables(text: str) -> Iterator[list[tuple[int, str]]]:
    """Each one's numbered lines, without the rule under its first.

    A passage that starts inside a table has its header, and no rule.
    """
    for is_row, run in groupby(enumerate(text.split("\n")), lambda pair: pair[1].startswith("|")):
        lines = list(run)
        rules = [n for n, (_, line) in enumerate(lines) if is_row and n and _RULE.fullmatch(line)]
        starts = [n - 1 for n in rules if "--" in lines[n][1] or n == 1]
        starts += [n for n in range(1, len(lines) * is_row) if _is_new_header(lines, n)]
        for start, end in pairwise(sorted({0, *starts, len(lines)}) if is_row else ()):
            is_ruled = start + 1 in rules
            yield [lines[start], *lines[start + 1 + is_ruled : end]]


def _is_new_header(lines: Sequence[tuple[int, str]], place: int) -> bool:
    """As where a second year's figures are set under the first's, with headings of their own."""
    row, above = cells(lines[place][1]), cells(lines[place - 1][1])
    is_worded = any(cell.isalpha() or _YEAR.match(cell) for cell in " ".join(row).split())
    are_figures = all(amount(cell) or not any(map(str.isalpha, cell)) for cell in above[1:])
    return not row[0] and is_worded and not _has_figure(row) and are_figures and _has_figure(above)


def _header_depth(rows: Sequence[Cells]) -> int:
    """Markdown has one header row, so a report's second and third stand among the figures."""
    first_figures = next((n for n, row in enumerate(rows) if n and _has_figure(row)), 1)
    depth = 1
    while (
        depth < min(first_figures, _MOST_HEADER_ROWS)
        and any(rows[depth][1:])
        and not (rows[depth][0] and names_every_column(rows[:depth]))
    ):
        depth += 1
    return depth


def _opens_section(row: Cells) -> bool:
    """Beside its name it has nothing, or only the unit of each column."""
    return len(row) > 2 and all(not cell or _UNIT.fullmatch(cell) for cell in row[1:])


def _opens_again(row: Cells, names: Cells) -> bool:
    """As where last year's table is set under this year's."""
    return 2 * len({*row} & {*names}) > len(names) and not _has_figure(row)


def _has_figure(row: Cells) -> bool:
    return any(amount(cell) and not _YEAR.match(cell) for cell in row[1:])


def _has_year(row: Cells) -> bool:
    return any(map(_YEAR.search, row))


def _spanned(left: str, cell: str) -> str:
    return cell or left


def _names(header: Sequence[Cells]) -> tuple[str, Cells]:
    """The caption, and each column's name. A heading spans the empty cells to its right."""
    width = max(map(len, header))
    padded = [row + [""] * (width - len(row)) for row in header]
    if len(header) == 1:
        return "", padded[0]
    common, telling = [row[0] for row in padded], list[Cells]()
    years = sum(map(_has_year, padded))
    for _, *row in padded:
        said = {*row} - {""}
        is_over_all = all(row) or len(row) < 4 or any(row[:2]) or (years == 1 and _has_year(row))
        if len(said) == 1 and is_over_all:
            common += said
        else:
            telling.append([*accumulate(row, _spanned)])
    names = [" ".join(filter(None, parts)) for parts in zip(*telling, strict=True)]
    return " ".join(dict.fromkeys(filter(None, common))), ["", *(names or [""] * (width - 1))]
