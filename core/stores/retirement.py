"""Deleting a collection: it is retired at once, and its rows and indexes are purged afterwards.

The record of its id stays. An index drops only ids on that record, never ones that it merely
doesn't know, since those may belong to another installation that shares the server.
"""

import time
from collections.abc import Callable, Iterable

from sqlalchemy import Connection, delete, exists, func, select, update

from core.errors import NotFound
from core.stores import schema
from core.stores.catalog import STAGING_PREFIX, Collection
from core.stores.database import Database, in_batches
from core.stores.erasure import forget_runs
from core.stores.jobs import forget_jobs

_GRACE_S = 600  # for other replicas' queries that began before a swap
_MOST_EMBEDDINGS = 1.25  # for each passage


class Retirement:
    def __init__(self, database: Database) -> None:
        self._database = database

    def retire(self, name: str) -> None:
        """With its runs and jobs, and any copy that a reindex has begun."""
        with self._database.transaction() as connection:
            self.retire_within(connection, name)

    def retire_within(self, connection: Connection, name: str) -> None:
        table = schema.collections
        named = delete(table).where(table.c.name.in_([name, STAGING_PREFIX + name]))
        self._record(connection, connection.scalars(named.returning(table.c.id)).all(), 0)
        forget_runs(connection, schema.runs.c.collection == name)
        forget_jobs(connection, name)

    def swap(self, old: Collection, new: Collection, copied: Callable[[], int]) -> bool:
        """`new` takes the name and place of `old`, unless that has changes past the last `copied`.

        That is called while `old`'s writers are held off.
        """
        table = schema.collections
        with self._database.transaction() as connection:
            connection.execute(select(table).where(table.c.id == old.id).with_for_update())
            unchanged = (table.c.id == old.id) & (table.c.last_change == copied())
            if not connection.execute(delete(table).where(unchanged)).rowcount:
                return False
            renamed = update(table).where(table.c.id == new.id).values(name=old.name)
            if not connection.execute(renamed).rowcount:
                raise NotFound(f"The copy of {old.name!r} was deleted during the reindex.")
            purge_at = time.time() + _GRACE_S if self._database.is_shared else 0
            self._record(connection, [old.id], purge_at, new.id)
        return True

    def due_among(self, collection_ids: Iterable[int]) -> list[int]:
        table = schema.retired
        due = select(table.c.id).where(table.c.purge_at <= time.time())
        return [id_ for (id_,) in self._database.lookup(due, table.c.id, collection_ids)]

    def purge(self) -> None:
        """Deletes what is due from the catalog. Safe to repeat after a crash."""
        table = schema.retired
        due = select(table.c.id).where(~table.c.purged, table.c.purge_at <= time.time())
        if not self._database.rows(due):
            return
        with self._database.try_lock("purge") as taken:
            ids = [id_ for (id_,) in self._database.rows(due)] if taken else []
            if not ids:
                return
            with self._database.transaction(no_timeout=True) as connection:
                for owned in schema.OWNED_BY_COLLECTIONS:
                    connection.execute(delete(owned).where(owned.c.collection_id.in_(ids)))
            self._forget_unused_embeddings()
            with self._database.transaction() as connection:
                connection.execute(update(table).where(table.c.id.in_(ids)).values(purged=True))

    def trim_embeddings(self) -> None:
        """Edits leave their old ones behind. Waiting until they are many keeps the sweep cheap for
        each edit, and lets a document that is only moved find its own again."""
        held = select(func.count()).select_from(schema.embeddings).scalar_subquery()
        needed = func.coalesce(func.sum(schema.collections.c.passages), 0)
        with self._database.snapshot() as connection:
            embeddings, passages = connection.execute(select(held, needed)).one()
        if embeddings > _MOST_EMBEDDINGS * int(passages):
            with self._database.try_lock("purge") as taken:
                if taken:
                    self._forget_unused_embeddings()

    def _record(
        self,
        connection: Connection,
        ids: Iterable[int],
        purge_at: float,
        successor: int | None = None,
    ) -> None:
        rows = [
            {"id": id_, "purge_at": purge_at, "purged": False, "successor": successor}
            for id_ in ids
        ]
        self._database.insert(connection, schema.retired, rows)

    def _forget_unused_embeddings(self) -> None:
        table = schema.embeddings
        unused = ~exists().where(schema.passages.c.embedding_key == table.c.key)
        with self._database.snapshot() as connection:
            candidates = connection.scalars(select(table.c.key).where(unused)).all()
        for keys in in_batches(candidates):
            with self._database.transaction() as connection:
                # A writer that found an embedding there has passages that we can't see yet.
                self._database.exclude_writers(connection, table)
                connection.execute(delete(table).where(table.c.key.in_(keys), unused))
