"""A database in memory, where SQL that a model wrote can reach nothing but the rows put there."""

import sqlite3
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cache, partial
from typing import Any

from core.records.facts import Kind

Value = str | float | None

_LONGEST_VALUE = 100_000
_STEPS_BETWEEN_CHECKS = 10_000
_READS = sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION
_TYPES = {"text": "TEXT COLLATE spelling", "number": "NUMERIC", "date": "TEXT"}


class BadQuery(Exception):
    """The message says what to change."""


class _Exact:
    """An aggregate in decimals, so that pence add up."""

    def __init__(self, reduce: Callable[[list[Decimal]], Any]) -> None:
        self._reduce, self._figures = reduce, list[Decimal]()

    def step(self, value: Value) -> None:
        if value is not None:
            self._figures.append(Decimal(str(value)))

    def finalize(self) -> float | None:
        return float(self._reduce(self._figures)) if self._figures else None

    value = finalize

    def inverse(self, value: Value) -> None:
        if value is not None:
            self._figures.remove(Decimal(str(value)))


class Sandbox:
    def __init__(self, key: Callable[[str], str], seconds: float, most_rows: int) -> None:
        """Texts with the same `key` are equal. The limits are each query's."""
        self._connection = connection = sqlite3.connect(":memory:")
        self._seconds, self._most_rows = seconds, most_rows
        key = cache(key)
        connection.create_collation("spelling", lambda a, b: (key(a) > key(b)) - (key(a) < key(b)))
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
        exact: dict[str, Any] = {"sum": sum, "avg": statistics.mean, "median": statistics.median}
        for name, reduce in exact.items():
            connection.create_window_function(name, 1, partial(_Exact, reduce))

    def add(self, table: str, columns: Mapping[str, Kind], rows: Iterable[Sequence[Value]]) -> None:
        """The names must be plain words. A row's `rowid` is its place, from 1."""
        connection = self._connection
        connection.set_authorizer(None)
        connection.set_progress_handler(None, 0)
        described = ", ".join(f'"{name}" {_TYPES[kind]}' for name, kind in columns.items())
        connection.execute(f'CREATE TABLE "{table}" ({described})')
        places = ", ".join("?" * len(columns))
        connection.executemany(f'INSERT INTO "{table}" VALUES ({places})', rows)

    def rows(self, query: str) -> list[tuple[Value, ...]]:
        connection, deadline = self._connection, time.monotonic() + self._seconds
        connection.set_authorizer(
            lambda action, *_: sqlite3.SQLITE_OK if action in _READS else sqlite3.SQLITE_DENY
        )
        connection.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS)
        try:
            found = connection.execute(query).fetchmany(self._most_rows + 1)
        except sqlite3.Error as error:
            is_late = time.monotonic() > deadline
            raise BadQuery(f"it took over {self._seconds:g} s" if is_late else str(error)) from None
        if len(found) > self._most_rows:
            raise BadQuery(f"it gives more than {self._most_rows:,} rows")
        return found

    def close(self) -> None:
        self._connection.close()


def can_name_a_column(word: str) -> bool:
    """Without quotes, as SQLite's keywords can't."""
    connection = sqlite3.connect(":memory:")
    try:
        return connection.execute(f"SELECT {word} FROM (SELECT 7 AS {word})").fetchall() == [(7,)]
    except sqlite3.Error:
        return False
    finally:
        connection.close()
