"""A validated question about tables, as each graph store compiles it. It holds no query text."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from core.records.facts import EXTRACTED


class Join(NamedTuple):
    """From a row, by its value in `column`, to the row of `tables` with that value in `key`."""

    column: str
    tables: tuple[str, ...]
    key: str


class Field(NamedTuple):
    column: str
    joins: tuple[Join, ...] = ()


class Criterion(NamedTuple):
    field: Field
    kind: Literal["among", "not_among", "within", "empty", "filled"]
    keys: tuple[str, ...] = ()
    low: float | None = None
    """Inclusive, like `high`."""
    high: float | None = None


class Selection(NamedTuple):
    tables: tuple[str, ...]
    head: str
    criteria: tuple[Criterion, ...]
    wanted: tuple[Field, ...]
    moment: float
    """Facts must hold then, and not have been closed by a newer one."""
    limit: int

    @property
    def fields(self) -> list[Field]:
        return list(dict.fromkeys([*self.wanted, *(each.field for each in self.criteria)]))

    def steps(self) -> Iterator[Field | tuple[Join, ...]]:
        """Each cell to read, and each chain of joins to follow, after those it depends on."""
        steps: dict[Field | tuple[Join, ...], None] = {}
        for field in self.fields:
            for depth, join in enumerate(field.joins):
                steps[Field(join.column, field.joins[:depth])] = None
                steps[field.joins[: depth + 1]] = None
            steps[field] = None
        return iter(steps)


class Cell(NamedTuple):
    text: str
    key: str
    magnitude: float | None
    passage_id: int


class SelectedRow(NamedTuple):
    """A row comes once for each combination of its cells' values."""

    table_id: str
    record: str
    passage_id: int
    cells: dict[Field, Cell]
    """Without the empty ones."""


class Selected(NamedTuple):
    language: Literal["sql", "cypher"]
    query: str
    parameters: dict[str, Any]
    rows: list[SelectedRow]


def may_rival(tables: Sequence[str]) -> bool:
    """Whether one of their facts can close another. Those of one document's table can't."""
    return len(tables) > 1 or tables[0].startswith(EXTRACTED)


def selected_rows(selection: Selection, found: Sequence[Sequence[Any]]) -> list[SelectedRow]:
    """From a store's rows: the table, record and passage, then each of `fields` as a `Cell`."""
    fields, width = selection.fields, len(Cell._fields)
    rows = []
    for table_id, record, passage_id, *rest in found:
        parts = {field: rest[n * width : (n + 1) * width] for n, field in enumerate(fields)}
        cells = {field: Cell(*part) for field, part in parts.items() if part[0] is not None}
        rows.append(SelectedRow(table_id, record, passage_id, cells))
    return sorted(
        rows, key=lambda row: (*row[:2], [(c.text, c.passage_id) for c in row.cells.values()])
    )
