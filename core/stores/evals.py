"""Evals that a server runs: their questions, each with the records that it has so far."""

import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, select, update

from core.stores.catalog import Collection
from core.stores.database import Database, in_batches
from core.stores.erasure import erase_from_evals, forget_evals
from core.stores.jobs import Status
from core.stores.run_sources import versions_read
from core.stores.schema import eval_questions, eval_sources, evals

Json = dict[str, Any]

_OPEN = evals.c.status.in_(["queued", "running"])
_KEPT_FOR_S = 90 * 24 * 3600
_ROWS_AT_A_TIME = 200


class StoredEval(NamedTuple):
    id: str
    collection: str
    status: Status
    created_at: float
    updated_at: float
    options: Json
    progress: Json


class NewQuestion(NamedTuple):
    question: Json
    origins: Sequence[str] = ()
    """The documents that it was written from. Deleting one of them deletes it."""


class StoredQuestion(NamedTuple):
    position: int
    question: Json
    records: list[Json]


class EvalStore:
    """A `Collection` is as it was before the documents in question were read."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self, seen: Collection, options: Json, progress: Json, questions: Sequence[NewQuestion]
    ) -> StoredEval:
        now = time.time()
        new = StoredEval(uuid.uuid4().hex, seen.name, "queued", now, now, options, progress)
        with self._database.transaction() as connection:
            forget_evals(connection, ~_OPEN & (evals.c.updated_at < now - _KEPT_FOR_S))
            self._database.insert(connection, evals, [new._asdict()])
            self._add_questions(connection, new.id, seen, questions)
        return new

    def add_questions(self, id_: str, seen: Collection, questions: Sequence[NewQuestion]) -> None:
        with self._database.transaction() as connection:
            self._add_questions(connection, id_, seen, questions)

    def add_record(
        self, id_: str, position: int, record: Json, seen: Collection, used: Iterable[str]
    ) -> None:
        """Does nothing if the question has gone meanwhile."""
        own = eval_questions.c.eval_id == id_, eval_questions.c.position == position
        sources = {(position, document_id): False for document_id in used}
        with self._database.transaction() as connection:
            read = versions_read(connection, seen, (document_id for _, document_id in sources))
            held = select(eval_questions.c.records).where(*own).with_for_update()
            if read is not None and (earlier := connection.scalar(held)) is not None:
                records = [*earlier, record]
                connection.execute(update(eval_questions).where(*own).values(records=records))
                self._note_sources(connection, id_, seen.name, sources, read.deleted)

    def find(self, id_: str) -> StoredEval | None:
        rows = self._database.rows(select(evals).where(evals.c.id == id_))
        return StoredEval(*rows[0]) if rows else None

    def newest(self, collection: str, limit: int, offset: int) -> tuple[list[StoredEval], int]:
        """One page, and how many there are in all."""
        query = select(evals).where(evals.c.collection == collection)
        page = query.order_by(evals.c.created_at.desc(), evals.c.id).limit(limit).offset(offset)
        ((total,),) = self._database.rows(query.with_only_columns(func.count(evals.c.id)))
        return [StoredEval(*row) for row in self._database.rows(page)], total

    def next_open(self) -> StoredEval | None:
        rows = self._database.rows(select(evals).where(_OPEN).order_by(evals.c.created_at).limit(1))
        return StoredEval(*rows[0]) if rows else None

    def questions(self, id_: str) -> list[StoredQuestion]:
        query = select(*eval_questions.c[StoredQuestion._fields])
        own = query.where(eval_questions.c.eval_id == id_).order_by(eval_questions.c.position)
        return [StoredQuestion(*row) for row in self._database.rows(own)]

    def advance(self, id_: str, progress: Json) -> None:
        """Also after a cancellation, since what was spent by then is still owed."""
        with self._database.transaction() as connection:
            recorded = update(evals).values(progress=progress, updated_at=time.time())
            connection.execute(recorded.where(evals.c.id == id_))

    def move(self, id_: str, status: Status) -> None:
        """Does nothing to an eval that has ended."""
        with self._database.transaction() as connection:
            moved = update(evals).values(status=status, updated_at=time.time())
            connection.execute(moved.where(evals.c.id == id_, _OPEN))

    def remove(self, id_: str) -> None:
        with self._database.transaction() as connection:
            forget_evals(connection, evals.c.id == id_)

    def _add_questions(
        self, connection: Connection, id_: str, seen: Collection, new: Sequence[NewQuestion]
    ) -> None:
        read = versions_read(connection, seen, (d for each in new for d in each.origins))
        held = select(evals.c.id).where(evals.c.id == id_).with_for_update()
        if read is None or not connection.scalar(held):
            connection.execute(delete(evals).where(evals.c.id == id_))
            return
        last = select(func.max(eval_questions.c.position)).where(eval_questions.c.eval_id == id_)
        numbered = list(enumerate(new, (connection.scalar(last) or 0) + 1))
        rows = (
            {"eval_id": id_, "position": position, "question": each.question, "records": []}
            for position, each in numbered
        )
        for batch in in_batches(rows, _ROWS_AT_A_TIME):
            self._database.insert(connection, eval_questions, batch)
        sources = {(position, d): True for position, each in numbered for d in each.origins}
        self._note_sources(connection, id_, seen.name, sources, read.deleted)

    def _note_sources(
        self,
        connection: Connection,
        id_: str,
        collection: str,
        sources: Mapping[tuple[int, str], bool],
        deleted: Sequence[str],
    ) -> None:
        rows = [
            {"eval_id": id_, "position": position, "document_id": document_id}
            | {"collection": collection, "is_origin": is_origin}
            for (position, document_id), is_origin in sources.items()
        ]
        self._database.insert(connection, eval_sources, rows)
        for batch in in_batches(deleted):
            erase_from_evals(connection, collection, batch, eval_sources.c.eval_id == id_)
