"""A table of cells, some of them merged, as Markdown in which each row stands alone."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from core.text.tables import AS_ABOVE
from indexers.parsers import markup

_MOST_HEADER_ROWS = 4
_FIGURE = re.compile(r"[-−+(]?[$€£¥₹]? ?[-−(]?\d[\d.,' ]*[%€)]{0,2}(\^\d+)?")
_YEAR = re.compile(r"(19|20)\d\d")


class Cell(NamedTuple):
    text: str
    row: int
    column: int
    height: int = 1
    width: int = 1
    is_bold: bool = False

    @property
    def columns(self) -> range:
        return range(self.column, self.column + self.width)


def is_figure(text: str) -> bool:
    return bool(_FIGURE.fullmatch(text)) and not _YEAR.fullmatch(text)


def markdown(cells: Sequence[Cell]) -> str:
    if not (filled := [cell for cell in cells if cell.text]):
        return ""
    if _are_pairs(filled):
        return markup.paragraph("\n".join(map(_pairs, _rows(filled))))
    width, head = _width(cells), header_rows(cells)
    titles = [markup.paragraph(cell.text) for cell in filled if cell.row < head.start]
    names: list[dict[str, None]] = [{} for _ in range(width)]
    body = [[""] * width for _ in range(max(cell.row + cell.height for cell in filled))]
    for cell in sorted(filled, key=lambda cell: cell.row):
        if cell.row in head:
            for column in cell.columns:
                names[column][cell.text] = None
        elif cell.row >= head.stop:
            _spread(cell, body)
    return markup.blocks([*titles, markup.table([[*map(" ".join, names)], *body])])


def header_rows(cells: Sequence[Cell]) -> range:
    """Under any titles, they go on for as long as one cell stands over several names."""
    width, rows = _width(cells), _rows(cells)
    while len(rows) > 2 and (rows[0][0].width == width > 1 or not any(c.text for c in rows[0])):
        rows.pop(0)
    depth = 1
    while depth < min(_MOST_HEADER_ROWS, len(rows) - 1) and _goes_on(rows, depth):
        depth += 1
    return range(rows[0][0].row, rows[depth - 1][0].row + 1)


def _goes_on(rows: list[list[Cell]], depth: int) -> bool:
    row, below = rows[depth - 1 : depth + 1]
    is_over_several = any(
        cell.text and sum(under.column in cell.columns for under in below) > 1 for cell in row
    )
    starts = [each[0] for each in (rows[0], below)] if depth == 1 else below[:1]
    has_corner = any(cell.column or not cell.text for cell in starts)
    is_named = has_corner or all(cell.is_bold for cell in below if cell.text)
    return is_over_several and is_named and not any(is_figure(cell.text) for cell in below)


def _spread(cell: Cell, body: list[list[str]]) -> None:
    """Words count in each place that they span, and a figure counts once."""
    rows = body[cell.row : cell.row + cell.height]
    if cell.width == len(rows[0]) > 1:
        rows[0][0] = f"**{cell.text}**"  # it names the rows under it
    elif is_figure(cell.text) and cell.column:
        for row in rows:
            row[cell.column] = cell.text if row is rows[0] else AS_ABOVE
    else:
        for row in rows:
            row[cell.column : cell.column + cell.width] = [cell.text] * cell.width


def _are_pairs(cells: Sequence[Cell]) -> bool:
    """Labels run down the side, and no row is a header."""
    rows = [row for row in _rows(cells) if len(row) > 1 and any(c.width == 1 for c in row)]
    if not rows or len(rows[0]) % 2:
        return False
    pairs = [pair for row in rows for pair in zip(row[::2], row[1::2], strict=False)]
    marked = [(_is_label(label), _is_label(value)) == (True, False) for label, value in pairs]
    return marked[0] and sum(marked) >= 0.8 * len(marked)


def _is_label(cell: Cell) -> bool:
    return cell.is_bold or cell.text.endswith((":", "："))


def _pairs(row: list[Cell]) -> str:
    text = ""
    for cell, before in zip(row, [None, *row], strict=False):
        if before and _is_label(before) and not _is_label(cell):
            text = f"{text.rstrip(':：')}: {cell.text}"
        else:
            text += f"\n{cell.text}"
    return text.strip()


def _width(cells: Sequence[Cell]) -> int:
    return max(cell.column + cell.width for cell in cells)


def _rows(cells: Sequence[Cell]) -> list[list[Cell]]:
    rows: dict[int, list[Cell]] = {}
    for cell in sorted(cells, key=lambda cell: (cell.row, cell.column)):
        rows.setdefault(cell.row, []).append(cell)
    return list(rows.values())
