"""Runs a model's query, on a copy of just the visible rows and the columns that it reads."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

from core.records.selections import Cell, SelectedRow
from core.stores.sandbox.database import BadQuery, Sandbox, Value
from core.stores.sandbox.statement import Name, Output, Statement
from core.text.dates import iso_day
from router.contracts.plan import Declined
from router.tables.computed import Computed, listed, written
from router.tables.rows import (
    RowReader,
    Rows,
    basis_row,
    check_added_once,
    check_can_total,
    check_repeats,
    passages_of,
)
from router.tables.schema import Reached
from router.tables.views import ROW_NUMBER, View

_SECONDS = 5


@dataclass(frozen=True)
class _Copy:
    view: View
    names: list[str]
    """The columns that the query reads."""
    shown: list[Reached]
    rows: Rows

    def cells(self, name: str) -> Iterator[Cell | None]:
        return (row.cells.get(self.view.columns[name].field) for row in self.rows)

    def values(self, name: str) -> list[Value]:
        if name == ROW_NUMBER:
            return [*range(1, len(self.rows) + 1)]
        return [cell and _value(cell, self.view.kinds[name]) for cell in self.cells(name)]


def execute(statement: Statement, views: Sequence[View], reader: RowReader) -> Computed:
    by_name = {view.name: view for view in views}
    copies = {t: _copy(by_name[t], names, reader) for t, names in statement.read.items()}
    _check_values(statement, copies, reader)
    with closing(Sandbox(reader.schema.key, _SECONDS, reader.max_rows)) as sandbox:
        for table, copy in copies.items():
            kinds = {name: copy.view.kinds[name] for name in copy.names}
            sandbox.add(table, kinds, zip(*map(copy.values, copy.names), strict=True))
        outcome = statement.run(sandbox)
    basis = {t: [c.rows[n - 1] for o, n in outcome.basis if o == t] for t, c in copies.items()}
    for table, rows in basis.items():
        _check_rows(statement, copies[table], rows)
    found = [row for row in dict.fromkeys(outcome.rows) if any(v is not None for v in row)]
    if outcome.rows and not found:
        raise Declined("no matching row has such a value")
    outputs = [_Writer(output, copies) for output in statement.outputs]
    pairs = [[w(v) for w, v in zip(outputs, row, strict=True) if v is not None] for row in found]
    added = [(n.table, copies[n.table].view.columns.get(n.column)) for n in statement.added]
    views = [copy.view for copy in copies.values()]
    return Computed(
        values=[value for row in pairs for value, _ in row],
        text=listed([": ".join(text for _, text in row) for row in pairs]),
        in_words=f"Computed from “{views[0].dataset.name}” by {statement.text}",
        rows=[basis_row(row, copies[t].shown) for t, rows in basis.items() for row in rows],
        total_rows=len({row[:2] for rows in basis.values() for row in rows}),
        read=passages_of([row for copy in copies.values() for row in copy.rows]),
        language="sql",
        query=statement.text,
        parameters={},
        datasets=[each.dataset for copy in copies.values() for each in copy.shown],
        left_out=len({r[:2] for t, c in added for r in basis[t] if c and _lacks_figure(r, c)}),
    )


def _copy(view: View, names: list[str], reader: RowReader) -> _Copy:
    read = [view.columns[name] for name in names if name != ROW_NUMBER]
    heads = [Reached(each.dataset, each.dataset.head, each.via) for each in read if each.via]
    wanted = {e.name: e for e in (Reached(view.dataset, view.dataset.head), *read, *heads)}
    rows = reader.read(view.dataset, wanted.values()).rows
    return _Copy(view, names or [*view.kinds][:1], [*wanted.values()], rows)


def _value(cell: Cell, kind: str) -> Value:
    if kind == "text":
        return cell.text
    return iso_day(cell.magnitude) if kind == "date" and cell.magnitude else cell.magnitude


def _lacks_figure(row: SelectedRow, column: Reached) -> bool:
    cell = row.cells.get(column.field)
    return not cell or cell.magnitude is None


def _check_values(statement: Statement, copies: Mapping[str, _Copy], reader: RowReader) -> None:
    """A misspelt value would give a count of 0, and no error."""
    for (table, column), text in statement.sought:
        copy = copies[table]
        if copy.view.kinds[column] == "text":
            keys = {cell.key for cell in copy.cells(column) if cell}
            if reader.schema.key(text) not in keys:
                raise BadQuery(f"{column!r} has no value {text!r}")


def _check_rows(statement: Statement, copy: _Copy, rows: Rows) -> None:
    dataset = copy.view.dataset
    check_repeats(copy.shown[0], rows)
    if statement.denies and dataset.is_extracted:
        raise Declined("extracted facts can't show that something isn't so")
    if statement.totals_rows:
        check_can_total(dataset)
        if len({row[:2] for row in rows}) < len(rows):
            raise Declined("some rows have several values in a column, and would be counted twice")
    for table, name in statement.added:
        if table == copy.view.name and name != ROW_NUMBER:
            check_added_once(copy.view.columns[name], rows)


class _Writer:
    """Gives a value of one of the result's columns as data, and as text."""

    def __init__(self, output: Output, copies: Mapping[str, _Copy]) -> None:
        self._form, self._unit = output.form, "%" * (output.form == "percentage")
        self._texts: dict[Value, str] = {}
        table, name = output.column or Name("", ROW_NUMBER)
        if name != ROW_NUMBER:
            copy = copies[table]
            self._unit = copy.view.columns[name].column.unit
            cells = zip(copy.values(name), copy.cells(name), strict=True)
            self._texts = {v: cell.text for v, cell in cells if cell and output.form == "cell"}

    def __call__(self, value: str | float) -> tuple[str | float, str]:
        if self._form == "truth":
            return ("yes", "Yes") if value else ("no", "No")
        if not isinstance(value, str | float | int):
            raise BadQuery("it gives something that is neither text nor a number")
        if isinstance(value, str):
            return value, self._texts.get(value, value)
        return round(value, 9), self._texts.get(value) or written(round(value, 9), self._unit)
