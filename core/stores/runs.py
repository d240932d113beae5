"""The record of queries: each run, the documents that it used, and its review if it is paused."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Update,
    and_,
    delete,
    exists,
    func,
    or_,
    select,
    true,
    update,
)

from core.errors import Conflict
from core.records.access import AccessScope
from core.stores import schema
from core.stores.answers import StoredAnswer, keep_answer
from core.stores.catalog import Collection
from core.stores.database import Database, in_batches
from core.stores.erasure import erase_from, forget_runs
from core.stores.rows import Query, made_within, within_access
from core.stores.run_sources import used_only, versions_read
from core.stores.schema import feedback, reviews, run_sources, runs

_DELETED_AT_A_TIME = 1000  # a query waits for a commit that it meets

KEYLESS = "no key"

Json = dict[str, Any]


class StoredRun(NamedTuple):
    id: str
    collection: str
    created_at: float
    request: Json
    response: Json
    fence: str | None = None
    """The column for a digest of the filter of the key that asked."""
    flow: str | None = None
    owner: str | None = None
    """The key that alone may read it, if it is part of a conversation."""
    conversation: str | None = None
    steps: Sequence[Json] = ()
    branches: Sequence[str] = ()
    asker: str | None = None
    """The key that asked. Only admins may read it too."""
    collection_state: str | None = None
    """Set for a count or a theme, which any change to the collection may outdate."""
    key_filter: Json | None = None
    is_unanswered: bool = False
    """For want of an answer in the documents, and not of budget."""
    last_tried: str | None = None
    """The place in the change log at which its question was last asked."""

    @property
    def is_private(self) -> bool:
        """To a key, so that not even an export may hold it."""
        return self.owner not in (None, KEYLESS)

    @property
    def question(self) -> str:
        """As it stands alone."""
        return str(self.response.get("resolved_query") or self.request["query"])


class StoredReview(NamedTuple):
    run_id: str
    id: str
    created_at: float
    checkpoint: Json


class RunContext(NamedTuple):
    """What is stored together with a run."""

    collection: Collection
    """As it was when the query began."""
    documents: Mapping[str, bool] = {}
    """Each that it used, and whether its answer may hold that one's words."""
    flow: tuple[str, Json] | None = None
    """The version of its flow, and the flow."""
    review: StoredReview | None = None
    settles: str | None = None
    """The review that was decided, if the run was resumed."""
    answer: StoredAnswer | None = None
    """For the cache."""


class RunFilter(NamedTuple):
    flow: str | None = None
    conversation: str | None = None
    verdict: str | None = None
    words: str | None = None
    """Each must be in the question or the answer, in any case."""


class StoredConversation(NamedTuple):
    id: str
    collection: str
    first_question: str
    turns: int
    started_at: float
    updated_at: float


class RunFigures(NamedTuple):
    flow: Json | None
    status: str
    route: str
    attempts: list[Json]
    usage: Json
    latency_ms: float
    branches: list[str]


_RUNS = select(*runs.c[StoredRun._fields])
_STATES = select(*runs.c["id", "collection_state"]).where(runs.c.collection_state.is_not(None))
_QUOTED = select(*run_sources.c["run_id", "document_id", "fingerprint"]).where(
    run_sources.c.is_quoted
)


class RunStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, run: StoredRun, context: RunContext) -> None:
        """Or replaces it. Of two calls that settle the same review, the second is refused.

        It is dropped if its collection was deleted while the query ran.
        """
        insert = self._database.insert
        with self._database.transaction() as connection:
            read = versions_read(connection, context.collection, context.documents)
            if context.settles:
                _settle(connection, run.id, context.settles)
            if read is None:
                return
            row = run._asdict() | {"is_linked": False, "expires": True}
            insert(connection, runs, [row], _resumed)
            used = [
                {"run_id": run.id, "collection": run.collection, "document_id": id_}
                | {"fingerprint": read.fingerprints.get(id_), "is_quoted": is_quoted}
                for id_, is_quoted in context.documents.items()
            ]
            insert(connection, run_sources, used, _used_again)
            if context.flow:
                version, flow = context.flow
                insert(connection, schema.flow_versions, [{"version": version, "flow": flow}])
            if context.review:
                insert(connection, reviews, [context.review._asdict()])
            if context.answer:
                keep_answer(self._database, connection, context.collection, context.answer)
            for deleted in in_batches(read.deleted):
                erase_from(connection, run.collection, deleted, run_sources.c.run_id == run.id)

    def find(self, run_id: str, access: AccessScope) -> StoredRun | None:
        return next(iter(self.among([run_id], access)), None)

    def among(self, run_ids: Sequence[str], access: AccessScope) -> list[StoredRun]:
        """In the same order."""
        rows = self._database.lookup(_RUNS.where(_visible_to(access)), runs.c.id, run_ids)
        found = {row.id: StoredRun(*row) for row in rows}
        return [found[id_] for id_ in run_ids if id_ in found]

    def newest(
        self,
        access: AccessScope,
        limit: int,
        offset: int,
        only: RunFilter = RunFilter(),  # noqa: B008
    ) -> tuple[list[StoredRun], int]:
        """One page, and how many runs there are in all."""
        query = _RUNS.where(_visible_to(access), *_matching(only))
        page = query.order_by(runs.c.created_at.desc(), runs.c.id).limit(limit).offset(offset)
        return [StoredRun(*row) for row in self._database.rows(page)], self._count(query)

    def conversations(
        self, access: AccessScope, limit: int, offset: int, words: str | None = None
    ) -> tuple[list[StoredConversation], int]:
        """One page of the caller's own, the last to be added to first, and how many there are."""
        each, created_at = runs.c.conversation, runs.c.created_at
        owner = access.key or KEYLESS
        is_asker = [runs.c.asker == access.key] if access.key else []  # which has an index
        own = [each.is_not(None), runs.c.owner == owner, *is_asker, _visible_to(access)]
        if words:
            with_words = select(each).where(*own, *_matching(RunFilter(words=words)))
            own.append(each.in_(with_words.correlate(None)))
        turns = (
            select(
                runs.c.request["conversation_id"].as_string().label("id"),
                runs.c.collection,
                runs.c.request["query"].as_string().label("first_question"),
                func.count().over(partition_by=each).label("turns"),
                created_at.label("started_at"),
                func.max(created_at).over(partition_by=each).label("updated_at"),
                func.row_number().over(partition_by=each, order_by=created_at).label("place"),
            )
            .where(*own)
            .subquery()
        )
        firsts = select(*turns.c[StoredConversation._fields]).where(turns.c.place == 1)
        page = firsts.order_by(turns.c.updated_at.desc(), turns.c.id).limit(limit).offset(offset)
        ((total,),) = self._database.rows(select(func.count(each.distinct())).where(*own))
        return [StoredConversation(*row) for row in self._database.rows(page)], total

    def figures(
        self, access: AccessScope, flow: str | None, since: float, until: float, most: int
    ) -> tuple[list[RunFigures], int]:
        """Of a period's newest runs, and how many it has. They hold no text, so none is private."""
        response, created_at = runs.c.response, runs.c.created_at
        query = select(
            response["flow"],
            response["status"].as_string(),
            response["route"].as_string(),
            response["routing", "attempts"],
            response["usage"],
            response["latency_ms", "total"].as_float(),
            runs.c.branches,
        ).where(created_at >= since, created_at < until)
        query = query.where(*within_access(runs, access), *_matching(RunFilter(flow)))
        newest = self._database.rows(query.order_by(created_at.desc()).limit(most))
        return [RunFigures(*row) for row in newest], self._count(query)

    def quoted_documents(self, run_ids: Iterable[str]) -> list[tuple[str, str, str | None]]:
        """The run, the document, and the fingerprint that it had then if that is known."""
        return [tuple(row) for row in self._database.lookup(_QUOTED, run_sources.c.run_id, run_ids)]

    def collection_states(self, run_ids: Iterable[str]) -> dict[str, str]:
        """Of those runs that have one."""
        return dict(map(tuple, self._database.lookup(_STATES, runs.c.id, run_ids)))

    def flow_version(self, version: str) -> Json | None:
        table = schema.flow_versions
        rows = self._database.rows(select(table.c.flow).where(table.c.version == version))
        return rows[0].flow if rows else None

    def paused(
        self, access: AccessScope, limit: int, offset: int, run_id: str | None = None
    ) -> tuple[list[tuple[StoredRun, StoredReview]], int]:
        """Oldest first. A conversation's runs are among them: its owner asked for a review."""
        query = _RUNS.join_from(runs, reviews, reviews.c.run_id == runs.c.id).add_columns(reviews)
        query = query.where(within_filter(access))
        if run_id:
            query = query.where(runs.c.id == run_id)
        page = query.order_by(reviews.c.created_at, runs.c.id).limit(limit).offset(offset)
        rows, cut = self._database.rows(page), len(StoredRun._fields)
        return [(StoredRun(*r[:cut]), StoredReview(*r[cut:])) for r in rows], self._count(query)

    def unlinked(self, collection: str, most: int) -> list[StoredRun]:
        """Those that a graph server lacks, or whose passages it has replaced since."""
        query = _RUNS.where(~runs.c.is_linked, runs.c.collection == collection).limit(most)
        return [StoredRun(*row) for row in self._database.rows(query)]

    def mark_linked(self, linked: Sequence[StoredRun]) -> None:
        """Not a run that has been resumed since it was read."""
        with self._database.transaction() as connection:
            for run in linked:
                is_same = func.json_array_length(runs.c.branches) == len(run.branches)
                connection.execute(_marking(True, runs.c.id == run.id, is_same))

    def mark_unlinked(self, collection: str) -> None:
        with self._database.transaction(no_timeout=True) as connection:
            connection.execute(_marking(False, runs.c.is_linked, runs.c.collection == collection))

    def expired(self, moment: float, even_kept: bool) -> list[str]:
        """Some of them. A run that waits for its review doesn't expire."""
        is_paused = exists().where(reviews.c.run_id == runs.c.id)
        old = select(runs.c.id).where(runs.c.created_at < moment, ~is_paused)
        old = old if even_kept else old.where(runs.c.expires)
        return [id_ for (id_,) in self._database.rows(old.limit(_DELETED_AT_A_TIME))]

    def forget(self, ids: Sequence[str]) -> None:
        with self._database.transaction() as connection:
            forget_runs(connection, runs.c.id.in_(ids))

    def _count(self, query: Query) -> int:
        return int(self._database.rows(query.with_only_columns(func.count(runs.c.id)))[0][0])


def within_filter(access: AccessScope) -> ColumnElement[bool]:
    """Whoever asked."""
    return or_(*map(_within, access.scopes))


def _within(scope: AccessScope) -> ColumnElement[bool]:
    return made_within(runs, scope) & (used_only(scope.filter) if scope.filter else true())


def _visible_to(access: AccessScope) -> ColumnElement[bool]:
    if not access.key:
        return within_filter(access)
    is_own = runs.c.asker == access.key
    is_shared = is_own | runs.c.owner.is_(None)
    return or_(*(_within(s) & (is_shared if s.sees_others_runs else is_own) for s in access.scopes))


def _matching(only: RunFilter) -> list[ColumnElement[bool]]:
    judged = exists().where(feedback.c.run_id == runs.c.id, feedback.c.verdict == only.verdict)
    has_words = and_(true(), *map(_holds, (only.words or "").split()))
    tests = runs.c.flow == only.flow, runs.c.conversation == only.conversation, judged, has_words
    return [test for test, wanted in zip(tests, only, strict=True) if wanted]


def _holds(word: str) -> ColumnElement[bool]:
    """Each letter's cases are spelled out, since SQLite can fold only ASCII."""
    cases = ({c, *(other for other in (c.lower(), c.upper()) if len(other) == 1)} for c in word)
    pattern = "".join(
        f"[{''.join(sorted(each))}]" if len(each) > 1 else re.escape(*each) for each in cases
    )
    texts = runs.c.request["query"], runs.c.response["resolved_query"], runs.c.response["answer"]
    return or_(*(text.as_string().regexp_match(pattern) for text in texts))


def _marking(is_linked: bool, *which: ColumnElement[bool]) -> Update:
    """Whoever holds a run's lock is unlinking it, so it is passed over, and can't deadlock."""
    free = select(runs.c.id).where(*which).with_for_update(skip_locked=True)
    return update(runs).where(runs.c.id.in_(free)).values(is_linked=is_linked)


def _settle(connection: Connection, run_id: str, review_id: str) -> None:
    pending = delete(reviews).where(reviews.c.run_id == run_id, reviews.c.id == review_id)
    if not connection.execute(pending).rowcount:
        raise Conflict(
            f"Review {review_id} was settled meanwhile, so this decision wasn't applied."
        )


def _resumed(new: Any) -> Json:
    state = {"collection_state": func.coalesce(runs.c.collection_state, new.collection_state)}
    replaced = "response", "steps", "branches", "is_linked", "is_unanswered"
    return state | {name: new[name] for name in replaced}


def _used_again(new: Any) -> Json:
    """The first fingerprint stays, since the draft was written from that version."""
    return {"is_quoted": run_sources.c.is_quoted | new.is_quoted}
