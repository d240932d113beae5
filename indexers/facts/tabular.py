"""A table's rows as facts: (the row's name, a column, its cell). No model is involved."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from core.records.documents import Document, digest
from core.records.facts import Column, Fact, FactTable
from core.records.filters import date_of
from core.records.passages import caption
from core.text.names import names as names_in
from core.text.numbers import decimal_mark_of
from core.text.values import value_key
from indexers.facts.columns import describe, is_blank
from indexers.facts.grids import Grid, Row
from indexers.facts.totals import without_totals

_NAMING = re.compile(r"(\b|_)(name|title)$|^name\b|名称|姓名|品名", re.IGNORECASE)
_ROW = "(row)"
"""The column that numbers the rows of a table in which nothing else tells them apart."""
_ROWS_SAMPLED = 200
_LONGEST_NAME = 60


def table_facts(document: Document, grid: Grid) -> tuple[FactTable, list[Fact]] | None:
    """Each fact's offsets are into the document, and it has no passage yet."""
    rows = list(_filled_rows(grid))
    mark = decimal_mark_of([cell for row in rows[:_ROWS_SAMPLED] for cell in row.cells.values()])
    if not (rows := list(without_totals(rows, mark))):
        return None
    names = list(dict.fromkeys(name for row in rows for name in row.cells))
    described = {n: describe(n, [r.cells[n] for r in rows if n in r.cells], mark) for n in names}
    by_key = {column.key: column for column, _ in reversed(described.values())}
    columns = [column for column, _ in described.values() if by_key[column.key] is column]
    head, alias, is_alias = _naming([c for c in columns if all(c.name in r.cells for r in rows)])
    id_ = digest(document.id, rows[0].start)[:16]
    if not head:
        head = Column(name=_ROW, key=_ROW, kind="text", is_unique=True)
        rows = [r._replace(cells=r.cells | {_ROW: f"Row {n}"}) for n, r in enumerate(rows, 1)]
        described[_ROW] = head, [None] * len(rows)
    table = FactTable(
        id=id_,
        document_id=document.id,
        title=caption(document.title, grid.headings) or PurePosixPath(document.id).stem,
        context=" ".join([document.id, *names_in(grid.lead_in)]),
        date=date_of(document.metadata),
        columns=[head, *(column for column in columns if column is not head)],
        alias=alias and alias.key,
    )
    suffix = f" of {id_}" if head.name == _ROW else ""
    head_keys = [value_key(row.cells[head.name]) + suffix for row in rows]
    facts = []
    for column in table.columns:
        filled = [(n, row) for n, row in enumerate(rows) if column.name in row.cells]
        facts += [
            Fact(
                passage_id=0,
                document_id=document.id,
                table_id=table.id,
                record=f"{number:07}",
                head=row.cells[head.name],
                head_key=head_keys[number],
                relation=column.name,
                relation_key=column.key,
                tail=row.cells[column.name],
                tail_key=head_keys[number] if column is head else value_key(row.cells[column.name]),
                magnitude=magnitude,
                start_offset=row.start,
                end_offset=row.end,
                valid_from=table.date,
                # Row 1 of one file isn't row 1 of the next.
                is_single=head.kind == "text" and head.name != _ROW,
                is_alias=is_alias and column is alias and column.kind == "text",
            )
            for (number, row), magnitude in zip(filled, described[column.name][1], strict=True)
        ]
    return table, facts


def _filled_rows(grid: Grid) -> Iterator[Row]:
    for row in grid.rows:
        if cells := {name: cell for name, cell in row.cells.items() if not is_blank(cell)}:
            yield row._replace(cells=cells)


def _naming(full: list[Column]) -> tuple[Column | None, Column | None, bool]:
    """The column that names the rows, one that helps to, and whether that is another name."""
    unique = [
        c for c in full[:3] if c.is_unique and max(map(len, c.values.values())) <= _LONGEST_NAME
    ]
    codes = [c for c in unique if c is full[0] and all(map(_is_code, c.values.values()))]
    words = [c for c in unique if c.kind == "text" and c not in codes]
    named = [c for c in words if _NAMING.search(c.name) or (codes and _is_coded_by(c, codes[0]))]
    code = next((c for c in codes if c.kind != "date"), None)
    if named:
        return named[0], code, True
    keys = [c for c in codes if c.kind == "text"] or words or [c for c in unique if c is full[0]]
    if not keys:
        return None, next((c for c in full if c.kind == "text"), None), False
    head = keys[0]
    return head, words[0] if head is code and words and words[0] is full[1] else None, False


def _is_code(value: str) -> bool:
    return " " not in value and (value.isupper() or any(map(str.isdigit, value)))


def _is_coded_by(column: Column, code: Column) -> bool:
    """As `Supplier` is by `Supplier ID`, or by a plain `Code`."""
    return code.key.startswith(column.key) or code.key in ("code", "id", "sku")
