"""XLSX. Each sheet stands under its name, with its values as the sheet shows them."""

import re
import warnings
from typing import Any

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from indexers.reading import markup, office
from indexers.reading.cells import shown
from indexers.reading.files import Content, File
from indexers.reading.rows import paragraphs

_FILLED_ROW = re.compile(rb"</(?:\w+:)?c>(?:\s*<(?:\w+:)?c [^>]*/>)*\s*</(?:\w+:)?row>")
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_FORMULA = re.compile(rb'<c r="([A-Z]+\d+)"([^>]*)><f[^>]*?(?:/>|>[^<]*</f>)(?:<v>([^<]*))?')


def read(file: File) -> Content:
    with warnings.catch_warnings(action="ignore"):  # about features that hold no text
        book = openpyxl.load_workbook(office.opened(file), read_only=True, data_only=True)
        count, parts, notes = 0, [], []
        for sheet in book.worksheets:
            # The streaming reader tells none of these three, and the other holds every cell.
            source = sheet._get_source().read()
            count += sum(1 for _ in _FILLED_ROW.finditer(source))
            file.limits.check("max_rows", count, "rows", file.name)
            merged = [found.decode() for found in _MERGED.findall(source)]
            if blank := _never_calculated(source, book.calculation.fullCalcOnLoad):
                notes.append(
                    f"formulas such as {sheet.title}!{min(blank)} have no saved value. "
                    "Open the file in a spreadsheet program, and save it."
                )
            if text := markup.blocks(paragraphs(_grid(sheet, merged, blank))):
                parts += [markup.heading(sheet.title, 1), text]
    return Content(markup.blocks(parts), file.stem, warnings=notes)


def _grid(sheet: Any, merged: list[str], blank: set[str]) -> list[list[str]]:
    sheet.reset_dimensions()  # some writers state a wrong size, and rows past it would be lost
    grid = [[shown(c.value, c.number_format or "") for c in row] for row in sheet.iter_rows()]
    for row_number, column in map(coordinate_to_tuple, blank):
        grid[row_number - 1][column - 1] = ""
    width = max(map(len, grid), default=0)
    for left, top, right, bottom in map(range_boundaries, merged):
        first = grid[top - 1][left - 1 : left] if top <= len(grid) else []
        for row in grid[top - 1 : bottom] if any(first) else ():
            row += [""] * (width - len(row))
            row[left - 1 : right] = first * len(row[left - 1 : right])
    return grid


def _never_calculated(source: bytes, is_unopened: bool) -> set[str]:
    """Programs that can't calculate save no value, or a 0 for every formula."""
    formulas = _FORMULA.findall(source)
    is_zeroed = is_unopened and all(value == b"0" for *_, value in formulas)
    return {
        at.decode() for at, kind, value in formulas if is_zeroed or not (value or b'"str"' in kind)
    }
