"""Gaps: the runs that got no answer, or whose answer was rejected.

A gap is no more than its run, so it expires and is erased with it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, func, select, union, update

from core.records.access import AccessScope
from core.stores.catalog import Collection
from core.stores.database import Database, in_batches
from core.stores.jobs import open_jobs
from core.stores.rows import Query
from core.stores.runs import within_filter
from core.stores.schema import changes, collections, feedback, jobs, runs

GapStatus = Literal["open", "closed", "dismissed"]


class StoredGap(NamedTuple):
    run_id: str
    created_at: float
    question: str
    """As it stands alone."""
    rejected_answer: str | None
    is_unanswered: bool
    filter: dict[str, Any] | None
    as_of: str | None
    key_filter: dict[str, Any] | None
    last_tried: str | None
    """The place in the change log, as `place_of` writes it."""


def place_of(collection: Collection) -> str:
    """With its id, since a reindex or a restore starts a new log."""
    return f"{collection.id}:{collection.last_change}"


def last_change_seen(place: str | None, collection: Collection) -> int:
    id_, _, sequence = (place or "").partition(":")
    return int(sequence) if id_ == str(collection.id) else 0


class GapStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def newest(
        self, collection: str, access: AccessScope, status: GapStatus, most: int
    ) -> tuple[list[StoredGap], int]:
        """And how many there are in all. Those of conversations too: a gap names no asker."""
        query = _gaps([collection], status).where(within_filter(access))
        ((total,),) = self._database.rows(query.with_only_columns(func.count(runs.c.id)))
        return self._newest(query, most), total

    def with_untried(self, candidates: Iterable[Collection]) -> list[Collection]:
        """Those where any may be due. Asking each of a thousand would take seconds."""
        every = _gaps(select(collections.c.name), "open")
        tried = every.with_only_columns(*runs.c["collection", "last_tried"]).distinct()
        places = defaultdict(set)
        for name, place in self._database.rows(tried):
            places[name].add(place)
        return [each for each in candidates if places[each.name] - {place_of(each)}]

    def due(self, collection: Collection, most: int) -> list[StoredGap]:
        """Open ones that predate the last change, and whose asker's filter is known.

        None is while a job is still changing the collection.
        """
        if self._database.rows(open_jobs(collection.name).with_only_columns(jobs.c.id)):
            return []
        is_known = runs.c.fence.is_(None) | runs.c.key_filter.is_not(None)
        is_stale = runs.c.last_tried.is_distinct_from(place_of(collection))
        return self._newest(_gaps([collection.name], "open").where(is_known, is_stale), most)

    def changed_since(self, collection: Collection, place: str | None, ids: Iterable[str]) -> bool:
        """Whether any of those documents has."""
        later = select(changes.c.document_id).where(
            changes.c.collection_id == collection.id,
            changes.c.sequence > last_change_seen(place, collection),
        )
        return any(
            self._database.rows(later.where(changes.c.document_id.in_(batch)).limit(1))
            for batch in in_batches(ids)
        )

    def mark_tried(self, run_ids: Sequence[str], collection: Collection) -> None:
        self._set(run_ids, last_tried=place_of(collection))

    def move(self, run_ids: Sequence[str], status: Literal["closed", "dismissed"]) -> None:
        self._set(run_ids, gap_status=status)

    def _set(self, run_ids: Sequence[str], **values: str) -> None:
        for run_id in run_ids:  # one at a time, so that this can't deadlock with an erasure
            with self._database.transaction() as connection:
                connection.execute(update(runs).where(runs.c.id == run_id).values(values))

    def _newest(self, query: Query, most: int) -> list[StoredGap]:
        newest = query.order_by(runs.c.created_at.desc(), runs.c.id).limit(most)
        return [StoredGap(*row) for row in self._database.rows(newest)]


def _gaps(names: list[str] | Query, status: GapStatus) -> Query:
    request, response = runs.c.request, runs.c.response
    unanswered = select(runs.c.id).where(runs.c.collection.in_(names), runs.c.is_unanswered)
    rejected = select(feedback.c.run_id).where(
        feedback.c.collection.in_(names), feedback.c.verdict == "rejected"
    )
    has_status: ColumnElement[bool] = func.coalesce(runs.c.gap_status, "open") == status
    return select(
        *runs.c["id", "created_at"],
        func.coalesce(response["resolved_query"].as_string(), request["query"].as_string()),
        response["answer"].as_string(),
        runs.c.is_unanswered,
        request["filter"],
        request["as_of"].as_string(),
        *runs.c["key_filter", "last_tried"],
    ).where(runs.c.id.in_(union(unanswered.correlate(None), rejected)), has_status)
