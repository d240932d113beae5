"""Finds a text's tables: Markdown ones, and runs of `column: value; …` as sheets are read."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from core.records.passages import PAGE_BREAK
from core.text.outline import Block, Section, without_links
from core.text.sentences import cells
from core.text.tables import AS_ABOVE, SECTION

_LABEL = re.compile(r"(?:^|; )((?:[^:;\n]|[:;](?! )){1,120}): ")
_EMPHASIS = re.compile(r"^(\*\*|__|`)(.+)\1$")
_FEWEST_LONE_CELLS = 5  # fewer lines of "Note: …" are prose
_LEAD_IN_LENGTH = 300
_MOST_BETWEEN = 4  # blocks, such as the lines of a footer


class Row(NamedTuple):
    start: int
    end: int
    cells: dict[str, str]


class Grid(NamedTuple):
    headings: tuple[str, ...]
    lead_in: str
    rows: list[Row]


def grids(text: str, sections: list[Section]) -> Iterator[Grid]:
    for section in sections:
        lead_in = ""
        read = ((block, _labelled(text, block)) for block in _whole_tables(text, section.blocks))
        for is_labelled, run in groupby(read, lambda pair: bool(pair[1].cells)):
            blocks, labelled = zip(*run, strict=True)
            if is_labelled:
                for rows in _with_like_columns(list(labelled)):
                    yield Grid(section.headings, lead_in, rows)
                continue
            for block in blocks:
                if block[-1].table_header:
                    yield Grid(section.headings, lead_in, _markdown_rows(text, block))
                else:
                    lead_in = text[block[0].start : block[-1].end][:_LEAD_IN_LENGTH]


def _whole_tables(text: str, blocks: list[Block]) -> list[Block]:
    """A table that goes on over the page, under the same header, is one table."""
    whole: list[Block] = []
    for block in blocks:
        if header := block[-1].table_header:
            recent = reversed(whole[-_MOST_BETWEEN - 1 :])
            table = next((each for each in recent if each[-1].table_header), None)
            between = text[table[-1].end : block[0].start] if table else ""
            is_turned = PAGE_BREAK in between and not between.rpartition(PAGE_BREAK)[2].strip()
            if table and is_turned and table[-1].table_header == header:
                table += block[1:]
                continue
        whole.append([*block])
    return whole


def _markdown_rows(text: str, block: Block) -> list[Row]:
    header, *body = (text[unit.start : unit.end] for unit in block)
    names = [name or f"Column {n}" for n, name in enumerate(_plain(header.splitlines()[0]), 1)]
    rows, group = [], []
    for unit, line in zip(block[1:], body, strict=True):
        first, *rest = cells(line)
        if len(names) > 1 and not any(rest) and first.startswith("**") and first.endswith("**"):
            group = [(SECTION, first.strip("*:"))]
        else:
            named = [*zip(names, _plain(line), strict=False), *group]
            rows.append(Row(unit.start, unit.end, _by_name(named)))
    return rows


def _plain(line: str) -> list[str]:
    return [_EMPHASIS.sub(r"\2", cell).replace("\\|", "|") for cell in cells(line)]


def _labelled(text: str, block: Block) -> Row:
    """Its cells are empty unless the paragraph is such a row."""
    start, end = block[0].start, block[-1].end
    before, *parts = _LABEL.split(line := text[start:end])
    if "\n" in line or block[-1].table_header or not parts or (before and len(before) > 80):
        return Row(start, end, {})
    unnamed = [("Column 1", before)] if before else []
    return Row(start, end, _by_name([*unnamed, *zip(parts[::2], parts[1::2], strict=True)]))


def _by_name(named: list[tuple[str, str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for place, (name, value) in enumerate(named, 1):
        name, value = without_links(name).replace("\xa0", " "), value.replace("\xa0", " ")
        value = "" if value == AS_ABOVE else without_links(value)
        found[f"{name} {place}" if name in found else name] = value
    return found


def _with_like_columns(rows: list[Row]) -> Iterator[list[Row]]:
    """A row starts a new table if it shares at most one column with those before, and adds some."""
    tables: list[list[Row]] = []
    known: set[str] = set()
    for row in rows:
        shared = len(known & row.cells.keys())
        if shared < len(row.cells) and (not shared or (shared == 1 and len(known) > 1)):
            tables.append([])
            known = set()
        tables[-1].append(row)
        known |= row.cells.keys()
    for table in tables:
        is_wide = any(len(row.cells) > 1 for row in table)
        if len(table) >= (2 if is_wide else _FEWEST_LONE_CELLS):
            yield table
