"""From the rows that a store selected to the answer. Done here, it is the same for every store."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from core.records.selections import Cell, SelectedRow
from core.text.dates import iso_day
from core.text.numbers import CURRENCIES
from core.text.terms import HAN_RUN
from core.text.values import value_key
from router.contracts.plan import Declined
from router.tables.schema import Reached
from router.tables.validation import Checked, alias_of

Rows = Sequence[SelectedRow]

_MOST_LISTED = 200


class Result(NamedTuple):
    values: list[str | float]
    text: str
    rows: Rows
    """Those that it rests on."""
    note: str = ""


class _Group(NamedTuple):
    name: str
    key: str
    figure: float
    rows: Rows


def result_of(checked: Checked, rows: Rows) -> Result:
    plan, column = checked.plan, checked.column
    _check_repeats(checked, rows)
    if checked.group:
        return _of_groups(checked, checked.group, rows)
    if plan.operation == "list":
        listed = column or checked.shown[0]
        names = [_name(checked, listed, same[0]) for same in _by_value(listed, rows).values()]
        more = f", and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
        return Result([*names], "; ".join(names[:_MOST_LISTED]) + more or "None", rows)
    if (figure := _figure(checked, rows)) is None:
        raise Declined("no matching row has such a figure")
    unread = {row[:2] for row in rows if column and _magnitude(row, column) is None}
    has_left_out = unread and plan.operation != "count"
    note = f"Rows with no figure were left out: {len(unread):,}." if has_left_out else ""
    if column and plan.operation in ("min", "max"):
        rows = [row for row in rows if _magnitude(row, column) == figure]
    return Result([_value(checked, figure)], _written(checked, figure), rows, note)


def _of_groups(checked: Checked, by: Reached, rows: Rows) -> Result:
    plan = checked.plan
    groups = [
        _Group(_name(checked, by, same[0]), key, figure, same)
        for key, same in _by_value(by, rows).items()
        if (figure := _figure(checked, same)) is not None
    ]
    named = next((c.values for c in plan.where if (c.column, c.test) == (by.name, "is")), [])
    absent = [name for name in named if value_key(name) not in {group.key for group in groups}]
    if absent and plan.operation in ("count", "sum"):
        groups += [_Group(name, value_key(name), 0, []) for name in absent]
    elif absent or not groups:
        raise Declined(f"no matching row has a figure{f' for {absent[0]!r}' if absent else ''}")
    groups.sort(key=lambda group: group.figure if plan.order == "lowest" else -group.figure)
    figures = "; ".join(f"{g.name}: {_written(checked, g.figure)}" for g in groups[:_MOST_LISTED])
    if plan.difference:
        if len(groups) != 2 or (checked.column and checked.column.column.kind == "date"):
            raise Declined("a difference is between two numbers")
        gap = round(abs(groups[0].figure - groups[1].figure), 9)
        return Result([gap], f"{_written(checked, gap)} ({figures})", rows)
    if not plan.limit and not plan.claim:
        pairs = [part for g in groups for part in (g.name, _value(checked, g.figure))]
        return Result(pairs, figures + "; …" * (len(groups) > _MOST_LISTED), rows)
    last = groups[: plan.limit or 1][-1]
    best = [g for n, g in enumerate(groups) if n < (plan.limit or 1) or g.figure == last.figure]
    if plan.claim:
        is_so = [group.key for group in best] == [value_key(plan.claim)]
        said = ("是", "否") if HAN_RUN.search(by.name) else ("Yes", "No")
        return Result(["yes" if is_so else "no"], f"{said[not is_so]} ({figures})", rows)
    names = [group.name for group in best]
    if named:
        return Result([*names], f"{' = '.join(names)} ({figures})", rows)
    text = "; ".join(f"{g.name}: {_written(checked, g.figure)}" for g in best[:_MOST_LISTED])
    return Result([*names], text, [row for group in best for row in group.rows])


def _figure(checked: Checked, rows: Rows) -> float | None:
    column, operation = checked.column, checked.plan.operation
    if operation == "count" or not column:
        return len(_by_value(column, rows) if column else {row[:2] for row in rows})
    held = {(row[:2], figure) for row in rows if (figure := _magnitude(row, column)) is not None}
    if len(held) > len({record for record, _ in held}):
        raise Declined(f"some rows have several values of {column.name!r}")
    if column.via and operation in ("sum", "average"):
        shared = {_way(row, column) for row in rows if column.field in row.cells}
        if len(shared) < len(held):
            raise Declined(
                f"{column.name!r} belongs to another table, whose rows would be counted twice"
            )
    if not (figures := [Decimal(repr(figure)) for _, figure in held]):
        return None
    reduce = {"min": min, "max": max}.get(operation, sum)
    return round(float(reduce(figures) / (len(figures) if operation == "average" else 1)), 9)


def _way(row: SelectedRow, column: Reached) -> Cell | None:
    return row.cells.get(column.field._replace(column=column.dataset.head.key))


def _check_repeats(checked: Checked, rows: Rows) -> None:
    head = checked.shown[0]
    for same in _by_value(head, rows).values() if head.column.is_unique else ():
        if len({row.table_id for row in same}) > 1:
            name = same[0].cells[head.field].text
            raise Declined(
                f"{name!r} is in several tables with these columns, and no date says which is "
                "current. Name one, or filter by document"
            )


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
    places = 2 if checked.plan.operation == "average" and abs(figure) >= 1 else 6
    is_year = checked.plan.operation in ("min", "max") and 1500 < figure < 2100
    digits = f"{figure:{'' if is_year else ','}.{places}f}".rstrip("0").rstrip(".")
    unit = (
        checked.column.column.unit if checked.column and checked.plan.operation != "count" else ""
    )
    if unit and unit[0] in CURRENCIES:
        return f"{unit[0]}{digits}{'0' * (digits[-2:-1] == '.')}{unit[1:]}"
    return f"{digits}{' ' * (unit not in ('', '%'))}{unit}"
