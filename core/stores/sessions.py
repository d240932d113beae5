"""The sessions of people who are signed in, which every replica shares."""

import time

from sqlalchemy import delete, select

from core.stores.database import Database
from core.stores.schema import sessions


class SessionStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, id_: str, content: str, lasts_s: float) -> None:
        now = time.time()
        row = {"id": id_, "expires_at": now + lasts_s, "content": content}
        with self._database.transaction() as connection:
            connection.execute(delete(sessions).where(sessions.c.expires_at < now))
            self._database.insert(connection, sessions, [row])

    def find(self, id_: str) -> str | None:
        current = sessions.c.id == id_, sessions.c.expires_at > time.time()
        rows = self._database.rows(select(sessions.c.content).where(*current))
        return str(rows[0].content) if rows else None

    def remove(self, id_: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(sessions).where(sessions.c.id == id_))
