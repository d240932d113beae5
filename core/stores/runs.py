"""The record of answered queries."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, func, insert, select

from core.stores.database import Database
from core.stores.schema import runs


class StoredRun(NamedTuple):
    id: str
    collection: str
    created_at: float
    request: dict[str, Any]
    response: dict[str, Any]


class RunStore:
    """Where a method takes `collections`, None means all of them."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self, run_id: str, collection: str, request: dict[str, Any], response: dict[str, Any]
    ) -> None:
        run = StoredRun(run_id, collection, time.time(), request, response)
        with self._database.transaction() as connection:
            connection.execute(insert(runs), run._asdict())

    def find(self, run_id: str, collections: Sequence[str] | None) -> StoredRun | None:
        query = select(runs).where(runs.c.id == run_id, *_within(collections))
        return next((StoredRun(*row) for row in self._database.rows(query)), None)

    def newest(
        self, collections: Sequence[str] | None, limit: int, offset: int
    ) -> tuple[list[StoredRun], int]:
        """One page, and how many runs there are in all."""
        query = select(runs).where(*_within(collections))
        page = query.order_by(runs.c.created_at.desc(), runs.c.id).limit(limit).offset(offset)
        ((total,),) = self._database.rows(query.with_only_columns(func.count(runs.c.id)))
        return [StoredRun(*row) for row in self._database.rows(page)], total


def _within(collections: Sequence[str] | None) -> list[ColumnElement[bool]]:
    return [] if collections is None else [runs.c.collection.in_(collections)]
