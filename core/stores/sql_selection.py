"""Compiles a selection to one SQL statement. Every name and value in it is a parameter."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, FromClause, and_, exists, false, func, or_, select

from core.records.filters import Filter
from core.records.selections import Criterion, Field, Selection, may_rival
from core.stores.rows import Query, filter_conditions
from core.stores.schema import facts


def compile_selection(collection_id: int, where: Filter, selection: Selection) -> Query:
    def is_seen(fact: FromClause) -> list[ColumnElement[bool]]:
        began = or_(fact.c.valid_from.is_(None), fact.c.valid_from <= selection.moment)
        admitted = filter_conditions(collection_id, where, fact.c.document_id)
        return [fact.c.collection_id == collection_id, began, *admitted]

    def holds(fact: FromClause, tables: Sequence[str], column: str) -> ColumnElement[bool]:
        newer = facts.alias()
        is_closed = (
            exists()
            .correlate_except(newer)
            .where(
                *is_seen(newer),
                newer.c.head_key == fact.c.head_key,
                newer.c.relation_key == column,
                newer.c.table_id.in_(tables),
                newer.c.is_single,
                newer.c.valid_from > fact.c.valid_from,
            )
        )
        stands = or_(~fact.c.is_single, fact.c.valid_from.is_(None), ~is_closed)
        return and_(
            *is_seen(fact),
            fact.c.table_id.in_(tables),
            fact.c.relation_key == column,
            or_(fact.c.valid_to.is_(None), fact.c.valid_to > selection.moment),
            *([stands] if may_rival(tables) else []),
        )

    head = facts.alias("head")
    rows = (
        select(head.c.table_id, head.c.record, func.min(head.c.passage_id).label("passage_id"))
        .where(head.c.head_key == head.c.tail_key, holds(head, selection.tables, selection.head))
        .group_by(head.c.table_id, head.c.record)
        .subquery("base")
    )
    reached: dict[Any, FromClause] = {(): rows}
    joined: FromClause = rows
    for number, step in enumerate(selection.steps()):
        fact = reached[step] = facts.alias(f"f{number}")
        if isinstance(step, Field):
            row = reached[step.joins]
            tables = step.joins[-1].tables if step.joins else selection.tables
            link = and_(fact.c.table_id == row.c.table_id, fact.c.record == row.c.record)
            joined = joined.outerjoin(fact, link & holds(fact, tables, step.column))
        else:
            *earlier, join = step
            link = fact.c.tail_key == reached[Field(join.column, tuple(earlier))].c.tail_key
            joined = joined.outerjoin(fact, link & holds(fact, join.tables, join.key))
    parts = "tail", "tail_key", "magnitude", "passage_id"
    cells = (reached[field].c[part] for field in selection.fields for part in parts)
    # Bare, a test lets the planner turn the joins round, and scan all rows for each match.
    tests = (func.coalesce(_test(reached[c.field], c), false()) for c in selection.criteria)
    return select(rows, *cells).select_from(joined).where(*tests).distinct().limit(selection.limit)


def _test(fact: FromClause, criterion: Criterion) -> ColumnElement[bool]:
    key, magnitude = fact.c.tail_key, fact.c.magnitude
    match criterion.kind:
        case "among":
            return key.in_(criterion.keys)
        case "not_among":
            return or_(key.is_(None), key.not_in(criterion.keys))
        case "empty":
            return key.is_(None)
        case "filled":
            return key.is_not(None)
    bounds = [] if criterion.low is None else [magnitude >= criterion.low]
    if criterion.high is not None:
        bounds.append(magnitude <= criterion.high)
    return and_(*bounds)
