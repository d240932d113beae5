"""What each key has spent on models, by the day."""

from datetime import date

from sqlalchemy import select

from core.records.spend import Spend
from core.stores.database import Database
from core.stores.schema import spending


class SpendingStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def on(self, day: date, key_name: str) -> Spend:
        query = select(*spending.c[Spend._fields]).where(
            spending.c.key_name == key_name, spending.c.day == day.isoformat()
        )
        return next((Spend(*row) for row in self._database.rows(query)), Spend())

    def add(self, day: date, key_name: str, spend: Spend) -> None:
        with self._database.transaction() as connection:
            self._database.insert(
                connection,
                spending,
                [{"key_name": key_name, "day": day.isoformat()} | spend._asdict()],
                merge=lambda new: {name: spending.c[name] + new[name] for name in Spend._fields},
            )
