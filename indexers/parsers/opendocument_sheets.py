"""An OpenDocument spreadsheet, read as its workbook would be."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from indexers.contracts import Content, File
from indexers.parsers import markup, sheets
from indexers.parsers.cells import shown
from indexers.parsers.office import attribute
from indexers.parsers.opendocument_text import Reader, span_of

_MOST_COLUMNS = 16_384


def read(file: File, body: Any, reader: Reader) -> Content:
    found, hidden, count = [], [], 0
    for table in body.iterfind("{*}table"):
        if reader.setting(table, "display") == "false":
            hidden.append(attribute(table, "name"))
            continue
        rows = [(n, row) for n, row in _placed(table, "row") if row.find(".//{*}p") is not None]
        count += sum(len(numbers) for numbers, _ in rows)
        file.limits.check("max_rows", count, "rows", file.name)
        if rows:
            file.limits.check("max_rows", rows[-1][0].stop // 10, "rows", file.name)
            found.append(_sheet(table, rows, reader))
    return sheets.content(file, found, hidden)


def _sheet(table: Any, rows: list[tuple[range, Any]], reader: Reader) -> sheets.Sheet:
    sheet = sheets.Sheet(attribute(table, "name"), [[] for _ in range(rows[-1][0].stop)])
    columns = list(_placed(table, "column"))
    sheet.hidden_columns.update(n for own, each in columns if _is_hidden(each) for n in own)
    styles = {n: attribute(each, "default-cell-style-name") for own, each in columns for n in own}
    for numbers, row in rows:
        sheet.hidden_rows.update(numbers if _is_hidden(row) else ())
        sheet.is_filtered |= attribute(row, "visibility") == "filter"
        for places, cell in _repeated(row, "columns"):
            text = _value(cell, reader) if len(cell) else ""
            if reader.notes:
                notes = (note.removeprefix("Comment: ") for note in reader.notes)
                sheet.comments[numbers[0], places[0]] = " ".join(notes)
                reader.notes.clear()
            if not text:
                continue
            for number in numbers:
                cells = sheet.rows[number]
                cells += [""] * (places.start - len(cells)) + [text] * len(places)
            if reader.setting(cell, "font-weight", styles.get(places.start, "")) == "bold":
                sheet.bold.update((number, place) for number in numbers for place in places)
            if (span := span_of(cell)) != (1, 1):
                sheet.merged.append(sheets.Merged(numbers[0], places[0], *span))
    return sheet


def _value(cell: Any, reader: Reader) -> str:
    """A number keeps every digit, in any locale, and the unit that it is shown with."""
    text, kind = reader.line(cell), attribute(cell, "value-type")
    if kind == "date":
        return shown(datetime.fromisoformat(attribute(cell, "date-value")), "")
    digits = [place for place, character in enumerate(text) if character.isdigit()]
    if kind not in ("float", "currency", "percentage") or not digits:
        return text
    value = float(attribute(cell, "value")) * (100 if kind == "percentage" else 1)
    before, after = text[: digits[0]].strip("-−(."), text[digits[-1] + 1 :].rstrip(")-")
    figure = text[digits[0] : digits[-1] + 1].replace(",", "")
    is_exact = figure.replace(".", "", 1).isdecimal() and float(figure) == abs(value)
    number = "-" * (value < 0) + figure if is_exact else shown(value, "General")
    return markup.one_line(before.replace("-", "") + number + after)


def _placed(table: Any, kind: str) -> Iterator[tuple[range, Any]]:
    return _repeated(table.iter(f"{{*}}table-{kind}"), f"{kind}s")


def _repeated(elements: Any, kind: str) -> Iterator[tuple[range, Any]]:
    start = 0
    for element in elements:
        stop = start + int(attribute(element, f"number-{kind}-repeated", "1"))
        yield range(start, stop if kind == "rows" else min(stop, start + _MOST_COLUMNS)), element
        start = stop


def _is_hidden(line: Any) -> bool:
    """A collapsed group is only folded away."""
    return attribute(line, "visibility") == "collapse" and "-group" not in line.getparent().tag
