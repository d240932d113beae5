"""From the rows that a store selected to the answer. Done here, it is the same for every store."""

from collections import defaultdict
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

from core.records.selections import SelectedRow
from core.text.dates import iso_day
from core.text.terms import HAN_RUN
from router.contracts.plan import Declined, Plan
from router.tables.computed import Computed, listed, written
from router.tables.rows import (
    RowReader,
    Rows,
    basis_row,
    check_added_once,
    check_repeats,
    passages_of,
)
from router.tables.schema import Reached
from router.tables.validation import Checked, alias_of, check

_TESTS = {"is": "is", "is_not": "isn't", "is_empty": "is empty", "is_filled": "is given"}


class _Result(NamedTuple):
    values: list[str | float]
    text: str
    rows: Rows
    """Those that it rests on."""
    left_out: int = 0


class _Group(NamedTuple):
    name: str
    key: str
    figure: float
    rows: Rows


def carry_out(plan: Plan, reader: RowReader) -> Computed:
    checked = check(plan, reader.schema)
    language, query, parameters, rows = reader.read(
        checked.dataset, checked.shown, checked.criteria
    )
    check_repeats(checked.shown[0], rows)
    result = _result(checked, rows, reader.schema.key)
    return Computed(
        values=result.values,
        text=result.text,
        in_words=_in_words(plan),
        rows=[basis_row(row, checked.shown) for row in result.rows],
        total_rows=len({row[:2] for row in result.rows}),
        read=passages_of(rows),
        language=language,
        query=query,
        parameters=parameters,
        datasets=[each.dataset for each in checked.shown],
        left_out=result.left_out,
        plan=plan,
    )


def _result(checked: Checked, rows: Rows, key_of: Callable[[str], str]) -> _Result:
    plan, column = checked.plan, checked.column
    if checked.group:
        return _of_groups(checked, checked.group, rows, key_of)
    if plan.operation == "list":
        column = column or checked.shown[0]
        names = [_name(checked, column, same[0]) for same in _by_value(column, rows).values()]
        return _Result([*names], listed(names), rows)
    if (figure := _figure(checked, rows)) is None:
        raise Declined("no matching row has such a figure")
    unread = {row[:2] for row in rows if column and _magnitude(row, column) is None}
    left_out = len(unread) * (plan.operation != "count")
    if column and plan.operation in ("min", "max"):
        rows = [row for row in rows if _magnitude(row, column) == figure]
    return _Result([_value(checked, figure)], _written(checked, figure), rows, left_out)


def _of_groups(checked: Checked, by: Reached, rows: Rows, key_of: Callable[[str], str]) -> _Result:
    plan = checked.plan
    groups = [
        _Group(_name(checked, by, same[0]), key, figure, same)
        for key, same in _by_value(by, rows).items()
        if (figure := _figure(checked, same)) is not None
    ]
    named = next((c.values for c in plan.where if (c.column, c.test) == (by.name, "is")), [])
    absent = [name for name in named if key_of(name) not in {group.key for group in groups}]
    if absent and plan.operation in ("count", "sum"):
        groups += [_Group(name, key_of(name), 0, []) for name in absent]
    elif absent or not groups:
        raise Declined(f"no matching row has a figure{f' for {absent[0]!r}' if absent else ''}")
    groups.sort(key=lambda group: group.figure if plan.order == "lowest" else -group.figure)
    figures = listed([f"{g.name}: {_written(checked, g.figure)}" for g in groups])
    if plan.difference:
        if len(groups) != 2 or (checked.column and checked.column.column.kind == "date"):
            raise Declined("a difference is between two numbers")
        gap = round(abs(groups[0].figure - groups[1].figure), 9)
        return _Result([gap], f"{_written(checked, gap)} ({figures})", rows)
    if not plan.limit and not plan.claim:
        pairs = [part for g in groups for part in (g.name, _value(checked, g.figure))]
        return _Result(pairs, figures, rows)
    last = groups[: plan.limit or 1][-1]
    best = [g for n, g in enumerate(groups) if n < (plan.limit or 1) or g.figure == last.figure]
    if plan.claim:
        is_so = [group.key for group in best] == [key_of(plan.claim)]
        said = ("是", "否") if HAN_RUN.search(by.name) else ("Yes", "No")
        return _Result(["yes" if is_so else "no"], f"{said[not is_so]} ({figures})", rows)
    names = [group.name for group in best]
    if named:
        return _Result([*names], f"{' = '.join(names)} ({figures})", rows)
    text = listed([f"{g.name}: {_written(checked, g.figure)}" for g in best])
    return _Result([*names], text, [row for group in best for row in group.rows])


def _figure(checked: Checked, rows: Rows) -> float | None:
    column, operation = checked.column, checked.plan.operation
    if operation == "count" or not column:
        return len(_by_value(column, rows) if column else {row[:2] for row in rows})
    held = {(row[:2], figure) for row in rows if (figure := _magnitude(row, column)) is not None}
    if len(held) > len({record for record, _ in held}):
        raise Declined(f"some rows have several values of {column.name!r}")
    if operation in ("sum", "average"):
        check_added_once(column, rows)
    if not (figures := [Decimal(repr(figure)) for _, figure in held]):
        return None
    reduce = {"min": min, "max": max}.get(operation, sum)
    return round(float(reduce(figures) / (len(figures) if operation == "average" else 1)), 9)


def _by_value(reached: Reached, rows: Rows) -> dict[str, list[SelectedRow]]:
    found = defaultdict(list)
    for row in rows:
        if cell := row.cells.get(reached.field):
            found[
                cell.key if cell.magnitude is None or reached.names_rows else repr(cell.magnitude)
            ].append(row)
    return found


def _name(checked: Checked, reached: Reached, row: SelectedRow) -> str:
    alias = alias_of(reached, {each.name: each for each in checked.shown})
    other = row.cells.get(alias.field) if alias else None
    return row.cells[reached.field].text + (f" ({other.text})" if other else "")


def _magnitude(row: SelectedRow, column: Reached) -> float | None:
    cell = row.cells.get(column.field)
    return cell.magnitude if cell else None


def _value(checked: Checked, figure: float) -> str | float:
    is_date = checked.column and checked.column.column.kind == "date"
    return iso_day(figure) if is_date and checked.plan.operation != "count" else figure


def _written(checked: Checked, figure: float) -> str:
    if isinstance(value := _value(checked, figure), str):
        return value
    column, operation = checked.column, checked.plan.operation
    unit = column.column.unit if column and operation != "count" else ""
    return written(figure, unit, 2 if operation == "average" else 6, operation in ("min", "max"))


def _in_words(plan: Plan) -> str:
    what = f"distinct {plan.column}" if plan.operation == "count" and plan.column else plan.column
    conditions = (
        f"{each.column} {_TESTS.get(each.test, each.test)} {' or '.join(each.values)}".strip()
        for each in plan.where
    )
    where = f", where {' and '.join(conditions)}" if plan.where else ""
    by = f" by {plan.group_by}" if plan.group_by else ""
    return f"{plan.operation.capitalize()} of {what or 'rows'}{by} in “{plan.table}”{where}."
