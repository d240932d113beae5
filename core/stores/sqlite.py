"""The embedded catalog: one SQLite file."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Table,
    bindparam,
    create_engine,
    event,
    func,
    select,
)
from sqlalchemy.dialects.sqlite import Insert, insert
from sqlalchemy.exc import DBAPIError, OperationalError

from core.errors import DiskFull, StoreError, StoreUnavailable
from core.stores.database import Database, Merge, Rows
from core.stores.migrations import migrate
from core.stores.rows import AnyRow, Query

CATALOG_FILE = "catalog.sqlite"

_BUSY_TIMEOUT_S = 60
_STEPS_A_CHECK = 10_000
_LOG_BYTES_KEPT = 64 * 1024 * 1024  # or the log stays as large as the largest write ever made


class Sqlite(Database):
    is_shared = False

    def __init__(self, path: Path, name: str | None = None, format_: str | None = None) -> None:
        """`format_` stops the migration short of the current format."""
        self.name, self._format = name or f"The catalog at {path}", format_
        self._path = path
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _BUSY_TIMEOUT_S},
            pool_size=16,
            max_overflow=-1,
        )
        event.listen(self._engine, "connect", _configure)
        self._writing = threading.Lock()  # SQLite's own wait polls, and lets a writer starve
        self._is_migrated = False

    def rows(self, query: Query, **parameters: Any) -> Sequence[AnyRow]:
        self._migrate()
        with self._connection() as connection:
            return connection.execute(query, parameters).all()

    def rows_within(self, seconds: float, query: Query) -> Sequence[AnyRow]:
        self._migrate()
        deadline = time.monotonic() + seconds
        with self._connection() as connection:
            driver: Any = connection.connection.driver_connection
            driver.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_A_CHECK)
            try:
                return connection.execute(query).all()
            except OperationalError as error:
                if time.monotonic() <= deadline:
                    raise
                raise StoreUnavailable(
                    f"The query took over {seconds:g} s. Narrow it, or raise stores.timeout_s."
                ) from error
            finally:
                driver.set_progress_handler(None, 0)

    @contextmanager
    def transaction(self, *, no_timeout: bool = False) -> Iterator[Connection]:
        self._migrate()
        with self._writing, self._connection("BEGIN IMMEDIATE") as connection:
            yield connection

    def snapshot(self) -> AbstractContextManager[Connection]:
        return self._connection("BEGIN")

    def insert(
        self, connection: Connection, table: Table, rows: Rows, merge: Merge | None = None
    ) -> None:
        if rows:
            connection.execute(_insertion(table, merge), rows)

    def delete(
        self, connection: Connection, table: Table, rows: Rows, *conditions: ColumnElement[bool]
    ) -> None:
        if rows:
            same_key = (column == bindparam(column.name) for column in table.primary_key)
            connection.execute(table.delete().where(*same_key, *conditions), rows)

    def exclude_writers(self, connection: Connection, table: Table) -> None:
        """A transaction is already the only one that writes."""

    def try_lock(self, name: str, *, brief: bool = False) -> AbstractContextManager[bool]:
        return nullcontext(True)  # this process owns the data folder

    @staticmethod
    def narrow(query: Query, column: ColumnElement[Any]) -> Query:
        return query.where(
            column.in_(select(func.json_each(bindparam("keys")).table_valued("value")))
        )

    def version(self) -> str:
        return f"SQLite {sqlite3.sqlite_version}"

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        if not self._is_migrated:
            with self._writing:
                with suppress(OSError):  # it exists, or connecting will say what is wrong
                    self._path.touch(0o600, exist_ok=False)  # SQLite gives its log the same mode
                with self._connection("BEGIN IMMEDIATE") as connection:
                    migrate(connection, self.name, self._format)
            self._is_migrated = True

    @contextmanager
    def _connection(self, begin: str | None = None) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                if begin:
                    connection.exec_driver_sql(begin)
                yield connection
        except DBAPIError as error:
            if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                raise DiskFull(
                    f"{self.name} has no room: its disk is full. Free some space, and try again."
                ) from error
            raise StoreError(f"{self.name} failed: {error.orig}.") from error


@lru_cache(maxsize=64)  # building one takes longer than running it, and every query records a run
def _insertion(table: Table, merge: Merge | None) -> Insert:
    plain = insert(table)
    if not merge:
        return plain.on_conflict_do_nothing()
    return plain.on_conflict_do_update(table.primary_key, set_=merge(plain.excluded))


def _configure(connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # we issue BEGIN, so that it covers reads and migrations
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES_KEPT}")
