"""XLSX. Each sheet stands under its name, with its values as the sheet shows them."""

import re
import warnings
from datetime import datetime, time
from typing import Any

import openpyxl
from openpyxl.utils.cell import range_boundaries

from indexers.reading import markup, office
from indexers.reading.files import Content, File
from indexers.reading.rows import paragraphs

_FILLED_ROW = re.compile(rb"</(?:\w+:)?c>(?:\s*<(?:\w+:)?c [^>]*/>)*\s*</(?:\w+:)?row>")
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_NEVER_CALCULATED = re.compile(
    rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)
_CURRENCY = re.compile(r"\[\$([^-\]]+)|(?<!\[)([$€£¥])")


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
            if cell := _NEVER_CALCULATED.search(source):
                notes.append(
                    f"formulas such as {sheet.title}!{cell[1].decode()} have no saved value. "
                    "Open the file in a spreadsheet program, and save it."
                )
            if text := markup.blocks(paragraphs(_grid(sheet, merged))):
                parts += [markup.heading(sheet.title, 1), text]
    return Content(markup.blocks(parts), file.stem, warnings=notes)


def _grid(sheet: Any, merged: list[str]) -> list[list[str]]:
    sheet.reset_dimensions()  # some writers state a wrong size, and rows past it would be lost
    grid = [[_shown(cell) for cell in row] for row in sheet.iter_rows()]
    width = max(map(len, grid), default=0)
    for left, top, right, bottom in map(range_boundaries, merged):
        first = grid[top - 1][left - 1 : left] if top <= len(grid) else []
        for row in grid[top - 1 : bottom] if any(first) else ():
            row += [""] * (width - len(row))
            row[left - 1 : right] = first * len(row[left - 1 : right])
    return grid


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int | float):
        return _number(value, cell.number_format or "")
    return str(value)


def _number(value: float, style: str) -> str:
    """With every digit that the sheet keeps, but as a share, an amount or a code if it is one."""
    if "%" in re.sub(r'"[^"]*"|\\.', "", style):
        return f"{value * 100:.15g}%"
    if re.fullmatch("0+", style) and isinstance(value, int):
        return str(value).zfill(len(style))
    text = str(value) if isinstance(value, int) else f"{value:.15g}"
    currency = _CURRENCY.search(style)
    return f"{currency[1] or currency[2]}{text}" if currency else text
