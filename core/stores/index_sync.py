"""Keeps one index in step with the catalog. This is indexing, recovery and replication alike."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from core.errors import StoreUnavailable
from core.progress import Progress, unwatched
from core.stores.catalog import Catalog, Collection
from core.stores.database import Database
from core.stores.facts import FactStore
from core.stores.follower import DAMAGED, ChangeBatch, Follower

logger = logging.getLogger(__name__)

_POLL_S = 0.05


class IndexSync:
    def __init__(self, index: Follower, database: Database) -> None:
        self.index, self._database, self._catalog = index, database, Catalog(database)
        self._turns: dict[int, threading.Lock] = {}
        self._seen: dict[int, int] = {}

    def catch_up(
        self,
        collection: Collection,
        progress: Progress = unwatched,
        timeout_s: float | None = None,
    ) -> None:
        """Returns once the index holds every change that `collection` knows of."""
        started, first = time.monotonic(), self._cursor(collection)
        cursor = first
        while cursor < collection.last_change:
            if timeout_s and time.monotonic() - started > timeout_s:
                raise StoreUnavailable(
                    f"{self.index.name} is still catching up on collection {collection.name!r} "
                    f"(change {cursor:,} of {collection.last_change:,}). Try again shortly."
                )
            progress("Updating indexes", max(cursor - first, 0), collection.last_change - first)
            with self._turn(collection.id) as is_mine:
                if is_mine and not self._step(collection):
                    return
            if not is_mine:
                time.sleep(_POLL_S)
            cursor = self._cursor(collection)

    def check(self, collection: Collection) -> None:
        """Drops an index that is ahead of a rolled-back catalog, before a write can hide that."""
        if self._cursor(collection) == DAMAGED:
            self.drop(collection.id)

    def lag(self, collection: Collection) -> int:
        """In changes, by what this process last saw, without asking the index."""
        return max(collection.last_change - max(self._seen.get(collection.id, 0), 0), 0)

    def drop(self, collection_id: int) -> None:
        """Does nothing while another thread or replica is at work on that index."""
        with self._turn(collection_id) as is_mine:
            if is_mine:
                self.index.drop(collection_id)

    def _cursor(self, collection: Collection) -> int:
        cursor = self.index.cursor(collection)
        if cursor > collection.last_change:
            # Usually a write that came since. If not, the catalog has been rolled back.
            now = self._catalog.find_collection(collection.name)
            if now and now.id == collection.id and cursor > now.last_change:
                cursor = DAMAGED
        self._seen[collection.id] = cursor
        return cursor

    def _step(self, collection: Collection) -> bool:
        """False if the log has no more, as when the collection has been deleted."""
        cursor = self._cursor(collection)
        if cursor == DAMAGED:
            logger.warning("%s doesn't match %r, and is rebuilt.", self.index.name, collection.name)
            self.index.drop(collection.id)
            return True
        changes = self._catalog.changes(collection, cursor)
        if changes:
            ids = [change.document_id for change in changes]
            passages = self._catalog.passages_of(collection, ids)
            stating = [passage.id for passage in passages if self.index.holds_facts]
            facts = FactStore(self._database).stated_in(collection, stating)
            # A document that was replaced between those reads would get only some of its facts.
            if not stating or set(changes) <= set(self._catalog.changes(collection, cursor)):
                step = ChangeBatch(cursor, changes[-1].sequence, ids, passages, facts)
                self.index.apply(collection, step)
        return bool(changes)

    @contextmanager
    def _turn(self, collection_id: int) -> Iterator[bool]:
        own = self._turns.setdefault(collection_id, threading.Lock())
        if not own.acquire(timeout=_POLL_S):
            yield False
            return
        try:
            if not self.index.is_shared:
                yield True
                return
            name = f"{type(self.index).__name__} {collection_id}"
            with self._database.try_lock(name, brief=True) as taken:
                yield taken
        finally:
            own.release()
