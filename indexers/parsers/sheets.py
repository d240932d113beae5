"""A spreadsheet's sheets as one document, whichever program saved it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from openpyxl.utils.cell import get_column_letter

from core.text.tables import AS_ABOVE
from indexers.contracts import Content, File
from indexers.parsers import markup
from indexers.parsers.rows import paragraphs
from indexers.parsers.sheet_tables import ONE_TABLE, Formatted, is_bold, may_hide_a_table
from indexers.parsers.tables import is_figure

Place = tuple[int, int]
"""A row and a column, from 0."""


class Merged(NamedTuple):
    row: int
    column: int
    height: int
    width: int


@dataclass
class Sheet:
    name: str
    rows: list[list[str]]
    merged: list[Merged] = field(default_factory=list)
    bold: set[Place] = field(default_factory=set)
    comments: dict[Place, str] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    is_filtered: bool = False
    text_boxes: list[str] = field(default_factory=list)


def content(file: File, sheets: Iterable[Sheet], hidden: list[str]) -> Content:
    parts, warnings = [], []
    if hidden:
        warnings.append(f"its hidden sheets aren't read ({', '.join(map(repr, hidden))}).")
    for sheet in sheets:
        warnings += _left_out(sheet)
        for row, column in sheet.bold:
            sheet.rows[row][column] = Formatted.of(sheet.rows[row][column], is_bold=True)
        _spread_merged(sheet)
        shown = [
            [cell for column, cell in enumerate(row) if column not in sheet.hidden_columns]
            for number, row in enumerate(sheet.rows)
            if number not in sheet.hidden_rows
        ]
        if may_hide_a_table(shown):
            warnings.append(f"in {sheet.name!r}, {ONE_TABLE}")
        boxes = map(markup.paragraph, sheet.text_boxes)
        if text := markup.blocks([*paragraphs(shown), *boxes, *_comments(sheet)]):
            parts += [markup.heading(sheet.name, 1), text]
    return Content(markup.blocks(parts), file.stem, warnings=warnings)


def _spread_merged(sheet: Sheet) -> None:
    """Words count in each place that they span, and a figure counts once."""
    width = max(map(len, sheet.rows), default=0)
    for top, left, height, span in sheet.merged:
        rows = sheet.rows[top : top + height]
        if not rows or not any(first := rows[0][left : left + 1]):
            continue
        copy = Formatted.of(first[0], is_bold(first), is_copy=True)
        counts_once = is_figure(first[0]) and any(rows[0][:left])
        for row in rows:
            row += [""] * (width - len(row))
            if not counts_once:
                row[left : left + span] = first + [copy] * (len(row[left : left + span]) - 1)
            elif row is not rows[0]:
                row[left] = AS_ABOVE


def _comments(sheet: Sheet) -> Iterator[str]:
    """Each with its row's first cell and its own, or it would be about nothing."""
    for (number, column), text in sorted(sheet.comments.items()):
        if number not in sheet.hidden_rows and column not in sheet.hidden_columns:
            row = sheet.rows[number] if number < len(sheet.rows) else []
            seen = [cell for n, cell in enumerate(row) if cell and n not in sheet.hidden_columns]
            about = ", ".join(dict.fromkeys(filter(None, [*seen[:1], *row[column : column + 1]])))
            place = f"{get_column_letter(column + 1)}{number + 1}" + f" ({about})" * bool(about)
            yield markup.paragraph(markup.one_line(f"Comment on {place}: {text}"))


def _left_out(sheet: Sheet) -> Iterator[str]:
    if sheet.is_filtered:
        yield f"{sheet.name!r} is filtered, and is read with all of its rows."
    rows = [n + 1 for n, row in enumerate(sheet.rows) if n in sheet.hidden_rows and any(row)]
    width = max(map(len, sheet.rows), default=0)
    columns = [
        get_column_letter(n + 1)
        for n in sorted(sheet.hidden_columns)
        if n < width and any(any(row[n : n + 1]) for row in sheet.rows)
    ]
    lists = {"row": markup.number_list(rows), "column": ", ".join(columns)}
    if named := " and ".join(f"{kind} {each}" for kind, each in lists.items() if each):
        yield f"hidden cells aren't read ({named} of {sheet.name!r})."
