"""Reads a dataset's rows for one query, and declines totals that would count something twice."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from core.records.selections import Criterion, Selected, SelectedRow, Selection
from router.contracts.plan import Declined
from router.search.scope import Scope
from router.tables.computed import BasisRow
from router.tables.schema import Dataset, Reached, Schema

Rows = Sequence[SelectedRow]


@dataclass(frozen=True)
class RowReader:
    scope: Scope
    schema: Schema
    max_rows: int

    def read(
        self, dataset: Dataset, columns: Iterable[Reached], criteria: Iterable[Criterion] = ()
    ) -> Selected:
        """The aliases of a value have one key."""
        selected = self.scope.select(self._selection(dataset, columns, criteria, self.max_rows + 1))
        if len(selected.rows) > self.max_rows:
            raise Declined(f"it selects more than routes.facts.max_rows, {self.max_rows:,}")
        for cells in (row.cells for row in selected.rows):
            for field, cell in cells.items():
                if aliases := self.scope.names.aliases_of(cell.key):
                    cells[field] = cell._replace(key=min(cell.key, *aliases))
        return selected

    def first_passage(self, dataset: Dataset) -> list[int]:
        """What an answer of "none" cites."""
        selection = self._selection(dataset, [Reached(dataset, dataset.head)], (), 200)
        return [row.passage_id for row in self.scope.select(selection).rows[:1]]

    def _selection(
        self,
        dataset: Dataset,
        columns: Iterable[Reached],
        criteria: Iterable[Criterion],
        limit: int,
    ) -> Selection:
        dates = (t.date or 0 for each in self.schema.datasets.values() for t in each.tables)
        moment = max([self.scope.moment, *dates])  # a document that is dated ahead still counts
        wanted = tuple(dict.fromkeys(each.field for each in columns))
        return Selection(dataset.ids, dataset.head.key, tuple(criteria), wanted, moment, limit)


def basis_row(row: SelectedRow, shown: Iterable[Reached]) -> BasisRow:
    cells = {each.name: row.cells[each.field].text for each in shown if each.field in row.cells}
    return BasisRow(cells, passages_of([row]))


def passages_of(rows: Rows) -> list[int]:
    ids = ((row.passage_id, *(cell.passage_id for cell in row.cells.values())) for row in rows)
    return list(dict.fromkeys(id_ for each in ids for id_ in each))


def check_can_total(dataset: Dataset) -> None:
    if dataset.may_be_a_series:
        raise Declined(
            f"{' and '.join(repr(each.title) for each in dataset.tables[:2])} repeat some rows, "
            "and could be versions or periods. Name one, or filter by document"
        )


def check_repeats(head: Reached, rows: Rows) -> None:
    tables = defaultdict(set)
    for row in rows if head.column.is_unique else ():
        if cell := row.cells.get(head.field):
            tables[cell.key].add(row.table_id)
            if len(tables[cell.key]) > 1:
                raise Declined(
                    f"{cell.text!r} is in several tables with these columns, and no date says "
                    "which is current. Name one, or filter by document"
                )


def check_added_once(column: Reached, rows: Rows) -> None:
    """The rows must have the column that names the rows of a joined table."""
    filled = [row for row in rows if column.field in row.cells]
    way = column.field._replace(column=column.dataset.head.key)
    if column.via and len({row.cells.get(way) for row in filled}) < len({r[:2] for r in filled}):
        raise Declined(
            f"{column.name!r} belongs to another table, whose rows would be counted twice"
        )
