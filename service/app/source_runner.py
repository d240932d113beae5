"""The thread in which a server runs its sources, giving way to queries."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from core.errors import StoreError
from core.stores.folder import DataFolder
from core.stores.stores import Stores
from indexers.pipeline.indexer import Indexer
from indexers.pipeline.syncing import Sync
from service.app.sources import Sources

logger = logging.getLogger(__name__)

_POLL_S = 1
_WAIT_TO_STOP_S = 20


class _Stopped(BaseException):
    """No `Exception`, which a connector might take for its library's."""


class SourceRunner:
    """Every replica has one, and a lock lets one of them run a given source at a time."""

    def __init__(
        self, sources: Sources, stores: Stores, folder: DataFolder, give_way: Callable[[], None]
    ) -> None:
        self._sources, self._stores, self._give_way = sources, stores, give_way
        self._caches = folder.path / "sources"
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, indexer: Indexer) -> None:
        if self._sources.declared and not self._thread:
            self._thread = threading.Thread(
                target=self._run, args=[indexer], name="sources", daemon=True
            )
            self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join(_WAIT_TO_STOP_S)

    def run_due(self, indexer: Indexer) -> None:
        for name in self._sources.due():
            with self._stores.database.try_lock(f"source:{name}") as taken:
                stored = self._stores.sources.find(name)  # another replica may have just run it
                if taken and self._sources.is_due(stored):
                    is_afresh = bool(stored.requested_at) or self._sources.has_changed(stored)
                    self._sync(name, indexer, is_afresh)

    def _run(self, indexer: Indexer) -> None:
        reported = None
        with suppress(_Stopped):
            while not self._stopping.is_set():
                try:
                    self.run_due(indexer)
                    reported = None
                except Exception as error:
                    if str(error) != reported and isinstance(error, StoreError):
                        logger.warning("%s Sources wait until that is fixed.", error)
                    elif str(error) != reported:
                        logger.exception("Unexpected error")
                    reported = str(error)
                self._stopping.wait(_POLL_S)

    def _sync(self, name: str, indexer: Indexer, retries_unreadable: bool) -> None:
        source, started_at = self._sources.declared[name], time.time()
        self._stores.sources.begin(name)
        sync = Sync(name, source, self._stores, indexer, self._sources.limits, self._pause)
        outcome = sync.outcome
        try:
            sync.run(self._caches / name, retries_unreadable)
        except Exception:
            logger.exception("Unexpected error")
            outcome.detail = "It failed unexpectedly. The server's log has the details."
        self._sources.record(name, started_at, outcome)
        counts = outcome.added, outcome.replaced, outcome.removed, outcome.error_count
        if outcome.detail:  # not the detail, which may name a document
            logger.warning("Source %s failed. GET /sources says why.", name)
        elif any(counts):
            logger.info("Source %s: %d added, %d replaced, %d removed, %d errors", name, *counts)

    def _pause(self) -> None:
        self._give_way()
        if self._stopping.is_set():
            raise _Stopped
