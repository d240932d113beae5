"""Finds the separate tables in a sheet: side by side, and one under another."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Self

from core.text.numbers import amount
from indexers.parsers import markup

Row = Sequence[str]

ROWS_SAMPLED = 50
_KINDS = {
    "year": re.compile(r"(19|20)\d\d"),
    "date": re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?"),
    "number": re.compile(r"[-+(]?[$€£¥]?\d[\d.,' ]*[%€)]?"),
    "address": re.compile(r"\S+@\S+"),
}
_HEADING_FIGURE = re.compile(r"(19|20)\d\d\b|\d+(st|nd|rd|th)")  # as in "2024 (est.)"
ONE_TABLE = (
    "the rows after an empty row are read under the first column names. "
    "If they are another table, give it a bold header or a sheet of its own."
)


class Formatted(str):
    """A cell's text, with what a workbook knows of it and a CSV file doesn't."""

    is_bold = False
    is_copy = False
    """It is merged with the cell to its left."""

    @classmethod
    def of(cls, text: str, is_bold: bool, is_copy: bool = False) -> Self:
        cell = cls(markup.one_line(text))
        cell.is_bold, cell.is_copy = is_bold, is_copy
        return cell


def tables(sheet: Sequence[Row]) -> Iterator[list[Row]]:
    """Their rows are cut off after the last cell that holds something."""
    for part in _side_by_side(sheet):
        for table in _one_under_another(part):
            margin = min(next(n for n, cell in enumerate(row) if cell) for row in table)
            yield [row[margin:] for row in table] if margin else table


def may_hide_a_table(sheet: Sequence[Row]) -> bool:
    """With no figures and no bold type, a second header looks like any row after an empty one."""
    if any(is_bold(row) or _is_figures(row) for row in sheet):
        return False
    runs = ([row for row in run if len(values(row)) > 1] for _, run in groupby(sheet, any))
    return sum(len(rows) > 1 for rows in runs) > len(list(tables(sheet)))


def kind(cell: str) -> str:
    named = next((name for name, form in _KINDS.items() if form.fullmatch(cell)), None)
    if named or _HEADING_FIGURE.match(cell) or not (figure := amount(cell)):
        return named or "word"
    return "word" if figure.unit[:1].isalpha() else "number"


def values(row: Row) -> set[str]:
    return set(filter(None, row))


def is_bold(row: Row) -> bool:
    return any(row) and all(isinstance(cell, Formatted) and cell.is_bold for cell in row if cell)


def heads(row: Row, below: Row) -> bool:
    """It is all words or years, and one of them stands over a figure."""
    kinds = [(kind(cell), kind(under)) for cell, under in zip(row, below, strict=False) if cell]
    return (
        len(values(row)) > 1
        and all(own in ("word", "year") for own, _ in kinds)
        and any(under not in (own, "word") for own, under in kinds)
    )


def _side_by_side(sheet: Sequence[Row]) -> Iterator[Sequence[Row]]:
    """An empty column parts two tables for as far down as it stays empty."""
    start = done = 0
    for is_filled, run in groupby(sheet, any):
        block = list(run)
        if is_filled and start >= done and (found := _gutter(block)):
            titles, column = found
            below = range(start + titles, len(sheet))
            stop = next((n for n in below if any(sheet[n][column : column + 1])), len(sheet))
            while stop < len(sheet) and stop > start + len(block) and any(sheet[stop - 1]):
                stop -= 1  # back to the start of the block that crosses it
            rows = sheet[start + titles : stop]
            yield sheet[done : start + titles]
            yield from _side_by_side([row[:column] for row in rows])
            yield from _side_by_side([row[column + 1 :] for row in rows])
            done = stop
        start += len(block)
    yield sheet[done:]


def _gutter(block: list[Row]) -> tuple[int, int] | None:
    """How many titles stand over both tables, and the column between them."""
    titles = next((n for n, row in enumerate(block) if len(values(row)) > 1), len(block))
    rows = block[titles:]
    used = sorted({n for row in rows for n, cell in enumerate(row) if cell})
    for last, first in pairwise(used):
        if first > last + 1:
            left, right = [row[: last + 1] for row in rows], [row[first:] for row in rows]
            if _are_apart(left, right):
                spans = any(any(row[last + 1 : last + 2]) for row in block[:titles])
                return titles if spans else 0, last + 1
    return None


def _are_apart(left: list[Row], right: list[Row]) -> bool:
    """An empty column may also just space out one table, whose rows then go on across it."""
    filled = [[n for n, row in enumerate(side) if len(values(row)) > 1] for side in (left, right)]
    if min(map(len, filled)) < 2:
        return False
    ours, theirs = ([side[n] for n in own] for side, own in zip((left, right), filled, strict=True))
    has_labels = all(row[0] and kind(row[0]) == "word" for row in theirs[:ROWS_SAMPLED])
    if has_labels and all(any(map(_is_figures, side[:ROWS_SAMPLED])) for side in (ours, theirs)):
        is_repeat = bool(values(ours[0]) & values(theirs[0]))
        if is_repeat or all(len(values(side[0])) == 2 for side in (ours, theirs)):
            return True
    if filled[0][0] != filled[1][0]:
        starts_late = filled[1][0] > filled[0][0] + 1 or filled[0][0] > filled[1][0] + 2
        return starts_late and (has_labels or any(heads(*pair) for pair in pairwise(theirs[:4])))
    return (has_labels and filled[0][-1] != filled[1][-1]) or filled[1][-1] > filled[0][-1] + 1


def _one_under_another(sheet: Sequence[Row]) -> Iterator[list[Row]]:
    """A new one starts at a header that follows an empty row, and perhaps a title or two."""
    table: list[Row] = []
    gap = 0  # where the rows since the last empty one start
    for row, following in pairwise([*sheet, []]):
        if not any(row):
            is_title = gap > 1 and all(len(values(each)) == 1 for each in table[gap:])
            gap = gap if is_title and len(table) - gap < 3 else len(table)
            continue
        row = row[: max(place for place, cell in enumerate(row, start=1) if cell)]
        titles = table[gap : gap + 3]
        is_after_gap = gap > 1 and len(titles) < 3 and all(len(values(t)) == 1 for t in titles)
        if is_after_gap and _starts_table(
            row, following, table[:ROWS_SAMPLED], table[gap - 1], titles
        ):
            yield table[:gap]
            table, gap = table[gap:], 0
        table.append(row)
    if table:
        yield table


def _starts_table(row: Row, following: Row, above: list[Row], last: Row, titles: list[Row]) -> bool:
    if len(values(row)) < 2 or not any(following) or (row in above and not titles):
        return False
    is_words = all(kind(cell) in ("word", "year") for cell in row)
    if is_words and is_bold(row) and not is_bold(following):
        return True
    used = {n for each in above for n, cell in enumerate(each) if cell}
    own = {n for n, cell in enumerate(row) if cell}
    if is_words and (len(own - used) > len(own) / 2 or (own - used and heads(row, following))):
        return True
    # Otherwise it is more likely a row with "unknown" in place of a figure.
    is_unlike = [*map(kind, last)] != [*map(kind, following[: len(row)])]
    is_new = bool(titles) or is_unlike or row[0] == above[0][0]
    is_repeat = row in above  # under a title of its own
    return is_repeat or (is_new and heads(row, following) and _is_figures(last))


def _is_figures(row: Row) -> bool:
    return len(values(row)) > 1 and any(kind(cell) != "word" for cell in row)
