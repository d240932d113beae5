"""Background jobs, each with the input that it still has to get through.

A job must not undo what was done after it was queued. So a direct write or deletion notes its ids
in the options of the open jobs, which then leave those documents alone. The change log can't tell
this: it doesn't say who wrote, omits a write that changed nothing, and starts anew at a reindex.

This table is also the queue. A process holds the database's lock on a job while it works on it, so
the job is free as soon as that process dies. One that lost the lock unawares can record nothing,
because whoever takes the job next raises its `attempt`.
"""

import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, select, tuple_, update

from core.errors import NotFound
from core.records.access import EVERYTHING, AccessScope
from core.stores.database import Database, in_batches
from core.stores.erasure import forget_evals
from core.stores.rows import Query, within_access
from core.stores.schema import evals, job_items, jobs

Status = Literal["queued", "running", "done", "failed", "cancelled"]

_OPEN = jobs.c.status.in_(["queued", "running"])
_PART_BYTES = 256 * 1024  # so that no statement grows with a file
_PARTS_PER_STATEMENT = 16
_JOBS_PER_READ = 20
_KEPT_FOR_S = 30 * 24 * 3600
_TICK_S = 1e-5


class StoredJob(NamedTuple):
    id: str
    collection: str
    status: Status
    created_at: float
    updated_at: float
    total: int
    done: int
    options: dict[str, Any]
    outcome: dict[str, Any]
    fence: str | None
    """The column for a digest of the filter of the key that made it."""
    attempt: int = 0
    """How many times it has been taken."""

    @property
    def superseded(self) -> set[str]:
        """The documents that were written or deleted directly since it was queued."""
        return set(self.options.get("superseded", ()))

    def superseded_by(self, ids: Iterable[str]) -> set[str]:
        """Those that it may write, and hasn't been told of."""
        own, new = self.options.get("ids"), set(ids) - self.superseded
        return new if own is None else new.intersection(own)


class Item(NamedTuple):
    name: str
    data: bytes


class JobStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        collection: str,
        items: Sequence[Item],
        ids: list[str] | None,
        options: dict[str, Any],
        filter_digest: str | None,
    ) -> StoredJob:
        """`ids` are the documents that it will write, unless only reading the items can tell."""
        ((latest,),) = self._database.rows(select(func.max(jobs.c.created_at)).where(_OPEN))
        now = max(time.time(), (latest or 0) + _TICK_S)  # in order, whatever a replica's clock says
        options = options | {"ids": ids}
        job = StoredJob(
            uuid.uuid4().hex,
            collection,
            "queued",
            now,
            now,
            len(items),
            0,
            options,
            {},
            filter_digest,
        )
        parts = (
            {"job_id": job.id, "position": position, "part": part, "name": name}
            | {"data": data[start : start + _PART_BYTES]}
            for position, (name, data) in enumerate(items)
            for part, start in enumerate(range(0, len(data) or 1, _PART_BYTES))
        )
        with self._database.transaction() as connection:
            connection.execute(delete(jobs).where(~_OPEN, jobs.c.updated_at < now - _KEPT_FOR_S))
            self._database.insert(connection, jobs, [job._asdict()])
            for rows in in_batches(parts, _PARTS_PER_STATEMENT):
                self._database.insert(connection, job_items, rows)
        return job

    def find(self, job_id: str, access: AccessScope = EVERYTHING) -> StoredJob | None:
        query = select(jobs).where(jobs.c.id == job_id, *within_access(jobs, access))
        return next((StoredJob(*row) for row in self._database.rows(query)), None)

    def newest(
        self, access: AccessScope, limit: int, offset: int, only_failures: bool = False
    ) -> tuple[list[StoredJob], int]:
        """One page, and how many jobs there are in all."""
        query = select(jobs).where(*within_access(jobs, access))
        if only_failures:
            has_errors = func.json_array_length(jobs.c.outcome["errors"]) > 0
            query = query.where((jobs.c.status == "failed") | has_errors)
        page = query.order_by(jobs.c.created_at.desc(), jobs.c.id).limit(limit).offset(offset)
        ((total,),) = self._database.rows(query.with_only_columns(func.count(jobs.c.id)))
        return [StoredJob(*row) for row in self._database.rows(page)], total

    @contextmanager
    def claim(self, can_run: Callable[[StoredJob], bool]) -> Iterator[StoredJob | None]:
        """The oldest job that may start and that no other process holds, as it now stands."""
        for job in filter(can_run, self._startable()):
            with self._database.try_lock(f"job:{job.id}") as is_mine:
                if is_mine and (begun := self._begin(job.id)):
                    yield begun
                    return
        yield None

    def is_held(self, job: StoredJob) -> bool:
        """False once it has ended, or another process has taken it over."""
        return bool(self._database.rows(select(jobs.c.id).where(_OPEN, _same_attempt(job))))

    def item(self, job_id: str, position: int) -> Item | None:
        """None once the job has ended."""
        query = select(*job_items.c["name", "data"]).where(
            job_items.c.job_id == job_id, job_items.c.position == position
        )
        parts = self._database.rows(query.order_by(job_items.c.part))
        return Item(parts[0].name, b"".join(part.data for part in parts)) if parts else None

    def advance(self, job: StoredJob, done: int, outcome: dict[str, Any]) -> None:
        """Also after a cancellation, since what was written by then stays."""
        with self._database.transaction() as connection:
            recorded = update(jobs).values(done=done, outcome=outcome, updated_at=time.time())
            if connection.execute(recorded.where(_same_attempt(job))).rowcount:
                _drop_items(connection, [job.id], job_items.c.position < done)

    def end(self, job: StoredJob, status: Status) -> None:
        """Does nothing to a job that has ended, or that another process has taken over."""
        self._end(status, _same_attempt(job))

    def cancel(self, job_id: str) -> None:
        self._end("cancelled", jobs.c.id == job_id)

    def _end(self, status: Status, which: ColumnElement[bool]) -> None:
        ended = update(jobs).where(which, _OPEN).values(status=status, updated_at=time.time())
        with self._database.transaction() as connection:
            _drop_items(connection, connection.scalars(ended.returning(jobs.c.id)).all())

    def _begin(self, job_id: str) -> StoredJob | None:
        begun = update(jobs).where(jobs.c.id == job_id, _OPEN).returning(*jobs.c)
        begun = begun.values(status="running", attempt=jobs.c.attempt + 1, updated_at=time.time())
        with self._database.transaction() as connection:
            return next((StoredJob(*row) for row in connection.execute(begun).all()), None)

    def _startable(self) -> Iterator[StoredJob]:
        """Those that share no document with an earlier open job, which could undo their work.

        An enrichment, or a job whose ids are unknown, may touch any document of its collection.
        """
        taken = defaultdict[str, set[str]](set)
        closed: set[str] = set()
        order, after = (jobs.c.created_at, jobs.c.id), (0.0, "")
        waiting = select(jobs).where(_OPEN).order_by(*order).limit(_JOBS_PER_READ)
        while rows := self._database.rows(
            waiting.where(tuple_(*order) > after, jobs.c.collection.not_in(closed))
        ):
            for job in (StoredJob(*row) for row in rows):
                ids, earlier = job.options.get("ids"), taken[job.collection]
                is_apart = earlier.isdisjoint(ids) if ids else not earlier
                if is_apart and job.collection not in closed:
                    yield job
                if ids:
                    earlier.update(ids)
                else:
                    closed.add(job.collection)
                after = job.created_at, job.id


def _same_attempt(job: StoredJob) -> ColumnElement[bool]:
    return (jobs.c.id == job.id) & (jobs.c.attempt == job.attempt)


def open_jobs(collection: str) -> Query:
    return select(jobs).where(_OPEN, jobs.c.collection == collection).order_by(jobs.c.id)


def supersede(connection: Connection, collection: str, ids: Sequence[str]) -> None:
    """Under the lock on the collection's row, which a job's own writes take too."""
    for job in [StoredJob(*row) for row in connection.execute(open_jobs(collection))]:
        if new := job.superseded_by(ids):
            options = job.options | {"superseded": sorted(job.superseded | new)}
            connection.execute(update(jobs).where(jobs.c.id == job.id).values(options=options))


def superseded_in(connection: Connection, job_id: str) -> set[str]:
    if row := connection.execute(select(jobs).where(_OPEN, jobs.c.id == job_id)).first():
        return StoredJob(*row).superseded
    raise NotFound(f"Job {job_id} was cancelled, or its collection deleted.")


def forget_jobs(connection: Connection, collection: str) -> None:
    gone = delete(jobs).where(jobs.c.collection == collection).returning(jobs.c.id)
    _drop_items(connection, connection.scalars(gone).all())
    forget_evals(connection, evals.c.collection == collection)


def _drop_items(
    connection: Connection, job_ids: Iterable[str], *where: ColumnElement[bool]
) -> None:
    for ids in in_batches(job_ids):
        connection.execute(delete(job_items).where(job_items.c.job_id.in_(ids), *where))
