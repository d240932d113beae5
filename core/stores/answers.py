"""Cached answers. Each holds its sources' text, so it goes when any document is replaced."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, Double, bindparam, delete, exists, func, select, tuple_

from core.stores.catalog import Collection
from core.stores.database import Database
from core.stores.schema import answers, collections, communities, community_cursors, facts

_DELETED_AT_A_TIME = 1000  # a query waits for a commit that it meets


class CollectionState(NamedTuple):
    """Communities and their summaries change without an entry in the change log."""

    last_change: int
    summaries: int
    communities_are_behind: bool


class StoredAnswer(NamedTuple):
    key: str
    run_id: str
    created_at: float
    """When its query began."""
    last_change: int
    summaries: int
    content: str


class Lookup(NamedTuple):
    state: CollectionState
    found: StoredAnswer | None


def _select_lookup() -> Any:
    """One statement, built once, since every query asks."""
    id_, now = collections.c.id, bindparam("now", type_=Double)
    summaries = select(func.count()).where(
        communities.c.collection_id == id_, communities.c.summary.is_not(None)
    )
    cursor = community_cursors.c
    is_behind = exists().where(
        cursor.collection_id == id_, cursor.last_change < collections.c.last_change
    )
    began, ended = (
        exists().where(facts.c.collection_id == id_, moment > answers.c.created_at, moment <= now)
        for moment in facts.c["valid_from", "valid_to"]
    )
    is_asked = (answers.c.collection_id == id_) & (answers.c.key == bindparam("key"))
    return (
        select(summaries.scalar_subquery(), is_behind, began | ended)
        .add_columns(*answers.c[StoredAnswer._fields])
        .outerjoin_from(collections, answers, is_asked)
        .where(id_ == bindparam("collection_id"))
    )


_LOOKUP = _select_lookup()


class AnswerStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def look_up(self, collection: Collection, key: str, now: float) -> Lookup:
        """Finds nothing if the collection has changed since, or a dated fact has begun or ended."""
        rows = self._database.rows(_LOOKUP, collection_id=collection.id, key=key, now=now)
        if not rows:
            return Lookup(CollectionState(collection.last_change, 0, False), None)
        summaries, is_behind, is_overtaken, *columns = rows[0]
        state = CollectionState(collection.last_change, summaries, bool(is_behind))
        found = StoredAnswer(*columns)
        is_current = (found.last_change, found.summaries) == (state.last_change, state.summaries)
        return Lookup(state, found if is_current and not is_overtaken else None)

    def forget_some(self, before: float, most: int) -> bool:
        """Those from before then, and all but the newest `most`. False once there are no more."""
        created_at = answers.c.created_at
        surplus = select(created_at).order_by(created_at.desc()).offset(most).limit(1)
        last = max([before, *(moment for (moment,) in self._database.rows(surplus))])
        if not self._database.rows(select(created_at).where(created_at <= last).limit(1)):
            return False
        # A row that is locked is being deleted or replaced, and waiting for it could deadlock.
        old = select(*answers.primary_key).where(created_at <= last).limit(_DELETED_AT_A_TIME)
        free = tuple_(*answers.primary_key).in_(old.with_for_update(skip_locked=True))
        with self._database.transaction() as connection:
            return bool(connection.execute(delete(answers).where(free)).rowcount)


def keep_answer(
    database: Database, connection: Connection, seen: Collection, answer: StoredAnswer
) -> None:
    """With its run, which holds deletions off. Not if the collection changed while that ran."""
    if connection.scalar(_LAST_CHANGE, {"id": seen.id}) == seen.last_change:
        row = answer._asdict() | {"collection_id": seen.id}
        database.insert(connection, answers, [row], _replaced)


def forget_answers(connection: Connection, collection: Collection) -> None:
    connection.execute(delete(answers).where(answers.c.collection_id == collection.id))


_LAST_CHANGE = select(collections.c.last_change).where(collections.c.id == bindparam("id"))


def _replaced(new: Any) -> dict[str, Any]:
    return {name: new[name] for name in StoredAnswer._fields}
