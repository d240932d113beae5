"""A suite's `questions.csv`, as spreadsheets save it."""

import csv
import io
import json
import re
from collections.abc import Iterator
from typing import Any

from core.errors import InvalidInput

_HEADER_ROW = re.compile(r'(?im)^(.*[,;\t])? *"? *question *"? *([,;\t].*)?$')
_INPUT = "inputs."
_LISTS = ("answer", "answers", "parts", "wrong", "supporting", "quotes", "scope")


def read_sheet(text: str, path: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's place, for messages, and its fields as `questions.jsonl` would have them."""
    start = _HEADER_ROW.search(text)
    if not start:
        raise InvalidInput(f"{path} has no header row with a column named `question`.")
    # Spreadsheets in many locales write semicolons. Column names hold none, so the header tells.
    delimiter = max(",;\t", key=start[0].count)
    # Blanked rather than cut, so that line numbers stay right.
    table = "\n" * text.count("\n", 0, start.start()) + text[start.start() :]
    rows = csv.reader(io.StringIO(table), delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        header = [name.strip().lower() for name in next(filter(any, rows))]
        if twice := [name for name in header if name and header.count(name) > 1]:
            raise InvalidInput(f"{path}: two columns are named `{twice[0]}`. Rename one.")
        for row in rows:
            place = f"{path}, line {rows.line_num}"
            if any(row[len(header) :]):
                raise InvalidInput(f"{place}: more cells than columns. Quote cells with commas.")
            cells = zip(header, map(str.strip, row), strict=False)
            if fields := {column: _cell(column, value) for column, value in cells if value}:
                yield place, fields | {"inputs": _inputs(fields)}
    except csv.Error as error:
        raise InvalidInput(f"{path}, line {rows.line_num}: not valid CSV ({error}).") from error


def _inputs(fields: dict[str, Any]) -> dict[str, Any]:
    return {k.removeprefix(_INPUT): value for k, value in fields.items() if k.startswith(_INPUT)}


def _cell(column: str, value: str) -> Any:
    """A list is written as a JSON array, or with `|` between its items."""
    if column not in _LISTS:
        return value
    try:
        return json.loads(value) if value.startswith("[") else _split(value)
    except ValueError:
        return _split(value)


def _split(value: str) -> list[str]:
    return [item.strip() for item in value.split("|") if item.strip()]
