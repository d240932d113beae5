"""What the catalog asks of its database, be that SQLite or PostgreSQL."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Table

from core.stores.rows import AnyRow, Query

Item = TypeVar("Item")
Rows = Sequence[Mapping[str, Any]]
Merge = Callable[[Any], dict[str, Any]]
"""From the columns of a new row whose key is taken, to the values to set on the old one."""

_KEYS_PER_STATEMENT = 5000


class Database(ABC):
    """Migrates itself to the current format on first use."""

    name: str
    """As it stands in a sentence."""
    is_shared: bool
    """Other processes may be writing to it."""

    @abstractmethod
    def rows(self, query: Query, **parameters: Any) -> Sequence[AnyRow]: ...

    def rows_within(self, seconds: float, query: Query) -> Sequence[AnyRow]:
        """For a query that may be slow. A server's reads all have that timeout already."""
        return self.rows(query)

    @abstractmethod
    def transaction(self, *, no_timeout: bool = False) -> AbstractContextManager[Connection]:
        """`no_timeout` is for work that grows with the catalog."""

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[Connection]:
        """Reads one moment's state, in whatever format it has, and holds up no writer."""

    @abstractmethod
    def insert(
        self, connection: Connection, table: Table, rows: Rows, merge: Merge | None = None
    ) -> None:
        """Without `merge`, a row whose key is taken is left out."""

    @abstractmethod
    def delete(
        self, connection: Connection, table: Table, rows: Rows, *conditions: ColumnElement[bool]
    ) -> None:
        """By the rows' primary keys."""

    @abstractmethod
    def exclude_writers(self, connection: Connection, table: Table) -> None:
        """Waits for those who have written to the table, and keeps others out until the commit."""

    @abstractmethod
    def try_lock(self, name: str, *, brief: bool = False) -> AbstractContextManager[bool]:
        """True unless another process holds it. A `brief` lock is taken from one that stalls."""

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def close(self) -> None: ...

    def check_can_create(self) -> None:  # noqa: B027
        """Raises if the first use would fail, for a reason that connecting doesn't show."""

    def lookup(self, query: Query, column: ColumnElement[Any], keys: Iterable[Any]) -> list[AnyRow]:
        """The query's rows whose `column` is one of `keys`, in no order."""
        batches = [json.dumps(batch) for batch in in_batches(dict.fromkeys(keys))]
        narrowed = _narrowed(type(self), query, column) if batches else query
        return [row for batch in batches for row in self.rows(narrowed, keys=batch)]

    @staticmethod
    @abstractmethod
    def narrow(query: Query, column: ColumnElement[Any]) -> Query:
        """To the rows whose `column` is in the JSON array that the parameter `keys` holds."""


@lru_cache(maxsize=1024)
def _narrowed(kind: type[Database], query: Query, column: ColumnElement[Any]) -> Query:
    return kind.narrow(query, column)


def in_batches(items: Iterable[Item], size: int = _KEYS_PER_STATEMENT) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
