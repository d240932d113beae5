"""The connection to the catalog's database, migrated to the current format."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Table, create_engine, event
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

from core.errors import StoreError

Item = TypeVar("Item")

_MAX_PARAMETERS = 5000
_BUSY_TIMEOUT_S = 60


class Database:
    def __init__(self, path: Path) -> None:
        self._place = str(path)
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _BUSY_TIMEOUT_S},
            pool_size=16,
            max_overflow=-1,
        )
        event.listen(self._engine, "connect", _configure_sqlite)
        event.listen(self._engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
        self._migrate()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """One that writes must start with a write: SQLite can't upgrade a stale read."""
        try:
            with self._engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            raise StoreError(f"The catalog at {self._place} failed: {error.orig}.") from error

    def insert(self, table: Table) -> sqlite.Insert:
        """An INSERT that takes ON CONFLICT."""
        return sqlite.insert(table)

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        config = Config()
        scripts = str(files("core.stores") / "migrations")
        config.set_main_option("script_location", scripts.replace("%", "%%"))
        with self.transaction() as connection:
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise StoreError(
                    f"The catalog at {self._place} was written by a newer Trivium. Upgrade it."
                ) from error


def in_batches(items: Iterable[Item], size: int = _MAX_PARAMETERS) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def _configure_sqlite(connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # we issue BEGIN, so that it covers reads and migrations
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
