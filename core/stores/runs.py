"""The record of answered queries."""

from typing import Any, NamedTuple

from sqlalchemy import delete, func, insert, select

from core.reach import Reach
from core.stores.database import Database
from core.stores.rows import within_reach
from core.stores.schema import runs

_DELETED_AT_A_TIME = 1000  # a query waits for a commit that it meets


class StoredRun(NamedTuple):
    id: str
    collection: str
    created_at: float
    request: dict[str, Any]
    response: dict[str, Any]
    fence: str | None = None


class RunStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, run: StoredRun) -> None:
        with self._database.transaction() as connection:
            connection.execute(insert(runs), run._asdict())

    def find(self, run_id: str, reach: Reach) -> StoredRun | None:
        query = select(runs).where(runs.c.id == run_id, *within_reach(runs, reach))
        return next((StoredRun(*row) for row in self._database.rows(query)), None)

    def newest(self, reach: Reach, limit: int, offset: int) -> tuple[list[StoredRun], int]:
        """One page, and how many runs there are in all."""
        query = select(runs).where(*within_reach(runs, reach))
        page = query.order_by(runs.c.created_at.desc(), runs.c.id).limit(limit).offset(offset)
        ((total,),) = self._database.rows(query.with_only_columns(func.count(runs.c.id)))
        return [StoredRun(*row) for row in self._database.rows(page)], total

    def forget_some_before(self, moment: float) -> bool:
        """False once there are no more."""
        old = select(runs.c.id).where(runs.c.created_at < moment).limit(_DELETED_AT_A_TIME)
        if ids := [id_ for (id_,) in self._database.rows(old)]:
            with self._database.transaction() as connection:
                connection.execute(delete(runs).where(runs.c.id.in_(ids)))
        return bool(ids)
