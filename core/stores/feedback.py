"""What people have said of runs. Approved ones are looked up by their questions' vectors."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, func, select, update

from core.errors import Conflict
from core.records.passages import Vector
from core.stores.database import Database
from core.stores.rows import Query, vector_from_bytes, vector_to_bytes
from core.stores.schema import answers, feedback, run_sources, runs


class StoredFeedback(NamedTuple):
    run_id: str
    collection: str
    created_at: float
    verdict: str
    answer: str | None
    note: str | None
    encoder: str
    vector: Vector
    trusted: bool
    """A writer gave it. Only such feedback makes a precedent, a test case or a flow."""


class FeedbackStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, given: StoredFeedback) -> None:
        """Replaces the run's earlier feedback. Does nothing if the run has gone meanwhile.

        An answer that is rejected or corrected leaves the cache.
        """
        row = given._asdict() | {"vector": vector_to_bytes(given.vector)}
        with self._database.transaction() as connection:
            held = select(runs.c.id).where(runs.c.id == given.run_id).with_for_update()
            if not connection.scalar(held):
                return
            earlier = select(feedback.c.trusted).where(feedback.c.run_id == given.run_id)
            if not given.trusted and connection.scalar(earlier):
                raise Conflict(
                    "A writer has given feedback on this run, which yours can't replace."
                )
            self._database.insert(connection, feedback, [row], lambda new: {c: new[c] for c in row})
            if given.verdict == "rejected" or given.answer:
                first = select(runs.c.response["cached", "run_id"].as_string())
                first_id = connection.scalar(first.where(runs.c.id == given.run_id))
                cached = answers.c.run_id == (first_id or given.run_id)
                connection.execute(delete(answers).where(cached))
            if given.trusted:
                own = update(runs).where(runs.c.id == given.run_id)
                connection.execute(own.values(expires=False))
            if given.answer or given.note:  # a person may have quoted any of the sources
                used = update(run_sources).where(run_sources.c.run_id == given.run_id)
                connection.execute(used.values(is_quoted=True))

    def of(self, run_ids: Iterable[str]) -> dict[str, StoredFeedback]:
        rows = self._database.lookup(_FEEDBACK, feedback.c.run_id, run_ids)
        found = (
            StoredFeedback(*row)._replace(vector=vector_from_bytes(row.vector)) for row in rows
        )
        return {each.run_id: each for each in found}

    def judged(
        self, collection: str, verdict: str, most: int | None = None, by_anyone: bool = False
    ) -> list[str]:
        """The ids of the runs that a writer judged so, the last to be judged first."""
        query = select(feedback.c.run_id).where(*_given(collection, verdict, by_anyone))
        newest = query.order_by(feedback.c.created_at.desc()).limit(most)
        return [id_ for (id_,) in self._database.rows(newest)]

    def stamp(self, collection: str) -> tuple[int, float | None]:
        """Changes whenever the approved runs do."""
        ((count, last),) = self._database.rows(_stamp(collection))
        return count, last


_FEEDBACK = select(feedback)


@lru_cache(maxsize=256)  # every query asks
def _stamp(collection: str) -> Query:
    totals = select(func.count(), func.max(feedback.c.created_at))
    return totals.where(*_given(collection, "approved"))


def _given(collection: str, verdict: str, by_anyone: bool = False) -> list[ColumnElement[bool]]:
    given = [feedback.c.collection == collection, feedback.c.verdict == verdict]
    return given if by_anyone else [*given, feedback.c.trusted]
