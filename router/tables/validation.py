"""Checks a plan against the real schema, and turns it into what a store can select."""

import math
from typing import NamedTuple

from core.records.selections import Criterion
from core.text.dates import day
from core.text.numbers import amount
from core.text.values import value_key
from router.contracts.plan import Condition, Declined, Plan
from router.tables.rows import check_can_total
from router.tables.schema import Dataset, Reached, Schema, is_also_an_item


class Checked(NamedTuple):
    plan: Plan
    dataset: Dataset
    column: Reached | None
    group: Reached | None
    shown: list[Reached]
    """The columns that the response's rows have."""
    criteria: tuple[Criterion, ...]


def check(plan: Plan, schema: Schema) -> Checked:
    if not (dataset := schema.datasets.get(plan.table)):
        raise Declined(f"there is no table {plan.table!r}")
    columns = schema.columns_of(dataset)

    def find(name: str) -> Reached:
        if name not in columns:
            raise Declined(f"{dataset.name!r} has no column {name!r}")
        return columns[name]

    head = columns[dataset.head.name]
    column, group = (find(name) if name else None for name in (plan.column, plan.group_by))
    if plan.operation not in ("count", "list"):
        if not column:
            raise Declined(f"{plan.operation} needs a column")
        _check_figures(column, may_be_dates=plan.operation in ("min", "max"))
    if plan.operation in ("count", "sum", "average"):
        check_can_total(dataset)
    is_ranked = plan.order or plan.limit or plan.difference or plan.claim
    if (is_ranked and not group) or (group and plan.operation == "list"):
        raise Declined("only the figures of groups can be ranked or compared")
    if (plan.limit or plan.claim) and not plan.order:
        raise Declined("a ranking needs an order")
    criteria = tuple(_criterion(each, find(each.column)) for each in plan.where)
    # "Whose owner isn't insured" is said only of those that have an owner.
    denied = (each.field for each in criteria if each.kind in ("not_among", "empty"))
    ways = (field._replace(column=field.joins[-1].key) for field in denied if field.joins)
    criteria += tuple(Criterion(way, "filled") for way in ways)
    named = [head, *filter(None, (column, group)), *(find(each.column) for each in plan.where)]
    named += [e for e in columns.values() if column and e.names_rows and e.via == column.via]
    aliases = [alias for each in named if (alias := alias_of(each, columns))]
    shown = list(dict.fromkeys([*named, *aliases]))
    return Checked(plan, dataset, column, group, shown, criteria)


def alias_of(reached: Reached, among: dict[str, Reached]) -> Reached | None:
    """The column with the identifiers of the rows that this one names."""
    key = reached.dataset.tables[0].alias if reached.names_rows else None
    return next((e for e in among.values() if e.via == reached.via and e.column.key == key), None)


def _check_figures(reached: Reached, may_be_dates: bool) -> None:
    column = reached.column
    if column.kind == "text" or (column.kind == "date" and not may_be_dates):
        raise Declined(f"{column.name!r} doesn't hold numbers")
    if not column.is_clean:
        raise Declined(f"some cells of {column.name!r} aren't plain figures in one unit")


def _criterion(condition: Condition, reached: Reached) -> Criterion:
    field, column, test = reached.field, reached.column, condition.test
    if test in ("is_empty", "is_not") and reached.dataset.is_extracted:
        raise Declined("extracted facts can't show that something isn't so")
    if test in ("is_empty", "is_filled"):
        return Criterion(field, "empty" if test == "is_empty" else "filled")
    if not condition.values:
        raise Declined(f"the condition on {column.name!r} has no value")
    keys = tuple(map(value_key, condition.values))
    is_one_figure = (
        test == "is" and column.kind != "text" and len(keys) == 1 and not reached.names_rows
    )
    if test in ("is", "is_not") and not is_one_figure:
        if unknown := [
            v for v, key in zip(condition.values, keys, strict=True) if key not in column.values
        ]:
            raise Declined(f"{column.name!r} has no value {unknown[0]!r}")
        if listed := [value for value in condition.values if is_also_an_item(value, column)]:
            raise Declined(f"some cells of {column.name!r} list {listed[0]!r} among others")
        return Criterion(field, "among" if test == "is" else "not_among", keys)
    _check_figures(reached, may_be_dates=True)
    text, *others = condition.values
    bound = day(text) if column.kind == "date" else (read := amount(text)) and read.number
    if others or not isinstance(bound, float):
        raise Declined(f"{column.name!r} can't be compared with {text!r}")
    low = {">": math.nextafter(bound, math.inf), ">=": bound, "is": bound}.get(test)
    high = {"<": math.nextafter(bound, -math.inf), "<=": bound, "is": bound}.get(test)
    return Criterion(field, "within", low=low, high=high)
