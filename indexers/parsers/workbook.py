"""XLSX. Each sheet stands under its name, with its values as the sheet shows them."""

import re
import warnings
from typing import Any
from zipfile import ZipFile

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter, range_boundaries

from indexers.contracts import Content, File
from indexers.parsers import markup, office
from indexers.parsers.cells import shown
from indexers.parsers.rows import paragraphs

_FILLED_ROW = re.compile(rb"</(?:\w+:)?c>(?:\s*<(?:\w+:)?c [^>]*/>)*\s*</(?:\w+:)?row>")
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_FORMULA = re.compile(rb'<c r="([A-Z]+\d+)"([^>]*)><f[^>]*?(?:/>|>[^<]*</f>)(?:<v>([^<]*))?')
_HIDDEN = re.compile(rb"""<(?:\w+:)?(row|col)(\s[^>]*?\bhidden=["'](?:1|true)["'][^>]*)>""")
_ATTRIBUTE = re.compile(rb"""(\w+)=["'](\d+)["']""")
_FILTER = re.compile(rb"""<(?:\w+:)?filterColumn\b|\sfilterMode=["'](?:1|true)""")


def read(file: File) -> Content:
    with warnings.catch_warnings(action="ignore"):  # about features that hold no text
        archive = office.opened(file)
        book = openpyxl.load_workbook(archive, read_only=True, data_only=True)
        count, parts, notes = 0, [], []
        if hidden := [repr(s.title) for s in book.worksheets if s.sheet_state != "visible"]:
            notes.append(f"its hidden sheets aren't read ({', '.join(hidden)}).")
        for sheet in (each for each in book.worksheets if each.sheet_state == "visible"):
            # The streaming reader tells none of this, and the other holds every cell.
            source = sheet._get_source().read()
            count += sum(1 for _ in _FILLED_ROW.finditer(source))
            file.limits.check("max_rows", count, "rows", file.name)
            merged = [found.decode() for found in _MERGED.findall(source)]
            if blank := _never_calculated(source, book.calculation.fullCalcOnLoad):
                notes.append(
                    f"formulas such as {sheet.title}!{min(blank)} have no saved value. "
                    "Open the file in a spreadsheet program, and save it."
                )
            grid = _grid(sheet, merged, blank)
            rows, columns = _hidden(source, grid)
            if rows and _is_filtered(source, ZipFile(archive)):
                rows = []
                notes.append(f"{sheet.title!r} is filtered, and is read with all of its rows.")
            if rows or columns:
                grid = _without(grid, {*rows}, {*columns})
                notes.append(f"hidden cells aren't read ({_named(sheet.title, rows, columns)}).")
            if text := markup.blocks(paragraphs(grid)):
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


def _hidden(source: bytes, grid: list[list[str]]) -> tuple[list[int], list[int]]:
    """The numbers of the hidden rows and columns that hold something."""
    rows, columns = set[int](), set[int]()
    width = max(map(len, grid), default=0)
    for tag, written in _HIDDEN.findall(source):
        attributes = {name: int(value) for name, value in _ATTRIBUTE.findall(written)}
        if attributes.get(b"outlineLevel"):  # a collapsed group is only folded away
            continue
        if tag == b"row":
            rows.add(attributes.get(b"r", 0))
        else:
            columns.update(range(attributes[b"min"], min(attributes[b"max"], width) + 1))
    return (
        [number for number, row in enumerate(grid, start=1) if number in rows and any(row)],
        [number for number in sorted(columns) if any(any(r[number - 1 : number]) for r in grid)],
    )


def _is_filtered(source: bytes, archive: ZipFile) -> bool:
    """A filter marks rows as hiding does, and without them every count would be wrong."""
    tables = (name for name in archive.namelist() if name.startswith("xl/tables/"))
    parts = [source, *(map(archive.read, tables) if b"tablePart" in source else ())]
    return any(map(_FILTER.search, parts))


def _without(grid: list[list[str]], rows: set[int], columns: set[int]) -> list[list[str]]:
    return [
        [cell for column, cell in enumerate(row, start=1) if column not in columns]
        for number, row in enumerate(grid, start=1)
        if number not in rows
    ]


def _named(title: str, rows: list[int], columns: list[int]) -> str:
    lists = {"row": markup.number_list(rows), "column": ", ".join(map(get_column_letter, columns))}
    return " and ".join(f"{kind} {each}" for kind, each in lists.items() if each) + f" of {title!r}"


def _never_calculated(source: bytes, is_unopened: bool) -> set[str]:
    """Programs that can't calculate save no value, or a 0 for every formula."""
    formulas = _FORMULA.findall(source)
    is_zeroed = is_unopened and all(value == b"0" for *_, value in formulas)
    return {
        at.decode() for at, kind, value in formulas if is_zeroed or not (value or b'"str"' in kind)
    }
