"""The runs of the sources in the config, which every replica shares."""

import time
from typing import Any, NamedTuple

from sqlalchemy import select

from core.stores.database import Database
from core.stores.schema import sources


class StoredSource(NamedTuple):
    name: str
    requested_at: float | None = None
    running_since: float | None = None
    """A run that was cut short leaves this set."""
    last_run: dict[str, Any] | None = None


class SourceStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, name: str) -> StoredSource:
        query = select(*sources.c[StoredSource._fields]).where(sources.c.name == name)
        return next((StoredSource(*row) for row in self._database.rows(query)), StoredSource(name))

    def state(self, name: str) -> dict[str, Any]:
        """What one run leaves for the next."""
        rows = self._database.rows(select(sources.c.state).where(sources.c.name == name))
        return dict(rows[0].state) if rows else {}

    def save_state(self, name: str, state: dict[str, Any]) -> None:
        self._set(name, state=state)

    def request(self, name: str) -> None:
        self._set(name, requested_at=time.time())

    def begin(self, name: str) -> None:
        """A request that comes after this gets a run of its own."""
        self._set(name, requested_at=None, running_since=time.time())

    def finish(self, name: str, run: dict[str, Any]) -> None:
        self._set(name, running_since=None, last_run=run)

    def _set(self, name: str, **values: Any) -> None:
        row = {**StoredSource(name)._asdict(), "state": {}, **values}
        with self._database.transaction() as connection:
            self._database.insert(
                connection, sources, [row], lambda new: {key: new[key] for key in values}
            )
