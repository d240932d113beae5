"""XLSX. Each sheet stands under its name, with its values as the sheet shows them."""

import re
import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any
from zipfile import ZipFile

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from indexers.contracts import Content, File
from indexers.parsers import drawings, markup, office, sheets
from indexers.parsers.cells import shown
from indexers.parsers.sheets import Merged, Place, Sheet

_FILLED_ROW = re.compile(rb"</(?:\w+:)?c>(?:\s*<(?:\w+:)?c [^>]*/>)*\s*</(?:\w+:)?row>")
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_FORMULA = re.compile(rb'<c r="([A-Z]+\d+)"([^>]*)><f[^>]*?(?:/>|>[^<]*</f>)(?:<v>([^<]*))?')
_HIDDEN = re.compile(rb"""<(?:\w+:)?(row|col)(\s[^>]*?\bhidden=["'](?:1|true)["'][^>]*)>""")
_ATTRIBUTE = re.compile(rb"""(\w+)=["']([^"']*)["']""")
_FILTER = re.compile(rb"""<(?:\w+:)?filterColumn\b|\sfilterMode=["'](?:1|true)""")
_LINK = re.compile(rb"<(?:\w+:)?hyperlink\s[^>]*>")
_MOST_COLUMNS = 16_384


def read(file: File) -> Content:
    with warnings.catch_warnings(action="ignore"):  # about features that hold no text
        data = office.opened(file)
        book = openpyxl.load_workbook(data, read_only=True, data_only=True)
        hidden = [each.title for each in book.worksheets if each.sheet_state != "visible"]
        notes: list[str] = []
        content = sheets.content(file, _sheets(file, book, ZipFile(data), notes), hidden)
    content.warnings.extend(notes)
    return content


def _sheets(file: File, book: Any, archive: ZipFile, notes: list[str]) -> Iterator[Sheet]:
    count = 0
    for source in (each for each in book.worksheets if each.sheet_state == "visible"):
        # The streaming reader tells only values, and the other holds every cell in memory.
        xml = archive.read(part := source._worksheet_path)
        count += sum(1 for _ in _FILLED_ROW.finditer(xml))
        file.limits.check("max_rows", count, "rows", file.name)
        sheet = _values(source)
        if blank := _never_calculated(xml, getattr(book.calculation, "fullCalcOnLoad", False)):
            notes.append(
                f"formulas such as {sheet.name}!{min(blank)} have no saved value. "
                "Open the file in a spreadsheet program, and save it."
            )
        for row, column in map(_place, blank):
            sheet.rows[row][column] = ""
        for left, top, right, bottom in (
            range_boundaries(m.decode()) for m in _MERGED.findall(xml)
        ):
            sheet.merged.append(Merged(top - 1, left - 1, bottom - top + 1, right - left + 1))
        _note_hidden(sheet, xml, [*map(archive.read, office.parts_of(archive, part, "table"))])
        _add_links(sheet, xml, office.relationships(archive, part))
        sheet.comments = _comments(archive, part)
        for drawing in office.parts_of(archive, part, "drawing"):
            sheet.text_boxes += drawings.lines(office.xml(archive.read(drawing)))
            if office.parts_of(archive, drawing, "image", "chart"):
                notes.append(f"the pictures and charts of {sheet.name!r} aren't read.")
        yield sheet


def _values(source: Any) -> Sheet:
    source.reset_dimensions()  # some writers state a wrong size, and rows past it would be lost
    sheet, book = Sheet(source.title, []), source.parent
    is_bold = cache(lambda style: bool(book._fonts[book._cell_styles[style].fontId].b))
    for number, row in enumerate(source.iter_rows()):
        sheet.rows.append(texts := [shown(cell.value, cell.number_format or "") for cell in row])
        sheet.bold.update(
            (number, n) for n, text in enumerate(texts) if text and is_bold(row[n]._style_id)
        )
    return sheet


def _note_hidden(sheet: Sheet, xml: bytes, tables: list[bytes]) -> None:
    for tag, written in _HIDDEN.findall(xml):
        numbers = {name: int(text) for name, text in _ATTRIBUTE.findall(written) if text.isdigit()}
        if numbers.get(b"outlineLevel"):  # a collapsed group is only folded away
            continue
        if tag == b"row":
            sheet.hidden_rows.add(numbers.get(b"r", 0) - 1)
        else:
            last = min(numbers[b"max"], _MOST_COLUMNS)
            sheet.hidden_columns.update(range(numbers[b"min"] - 1, last))
    # A filter marks rows as hiding does, and without them every count would be wrong.
    if sheet.hidden_rows and any(map(_FILTER.search, [xml, *tables])):
        sheet.hidden_rows, sheet.is_filtered = set(), True


def _add_links(sheet: Sheet, xml: bytes, related: dict[str, office.Relationship]) -> None:
    for written in _LINK.findall(xml):
        known = {name: text.decode() for name, text in _ATTRIBUTE.findall(written)}
        row, column = _place(known[b"ref"])
        link = related.get(known.get(b"id", ""))
        if link and row < len(sheet.rows) and column < len(sheet.rows[row]):
            sheet.rows[row][column] = markup.link(sheet.rows[row][column], link.target)


def _comments(archive: ZipFile, part: str) -> dict[Place, str]:
    """A thread is also saved as a note that tells older programs to upgrade."""
    found: dict[Place, str] = {}
    for kind, tag in (("comments", "{*}comment"), ("threadedComment", "{*}threadedComment")):
        threads: dict[Place, list[str]] = {}
        for name in office.parts_of(archive, part, kind):
            for comment in office.xml(archive.read(name)).iter(tag):
                text = "".join(comment.find("{*}text").itertext())
                threads.setdefault(_place(comment.get("ref")), []).append(text)
        found |= {place: " ".join(texts) for place, texts in threads.items()}
    return found


def _place(reference: str) -> Place:
    row, column = coordinate_to_tuple(reference.partition(":")[0])
    return row - 1, column - 1


def _never_calculated(source: bytes, is_unopened: bool) -> set[str]:
    """Programs that can't calculate save no value, or a 0 for every formula."""
    formulas = _FORMULA.findall(source)
    is_zeroed = is_unopened and all(value == b"0" for *_, value in formulas)
    return {
        at.decode() for at, kind, value in formulas if is_zeroed or not (value or b'"str"' in kind)
    }
