"""A server's background work: it expires runs, and keeps indexes and communities current."""

import logging
import threading
import time
from contextlib import suppress

from core.errors import OutOfMemory, StoreError
from core.stores.stores import Stores
from router.runs.cache import forget_some_expired
from router.runs.history import RunHistory
from router.runs.settings import CacheSettings

logger = logging.getLogger(__name__)

_INTERVAL_S = 3
_WAIT_TO_STOP_S = 20
_TRIM_EVERY_S = 900
_COMMUNITIES_SHARE = 0.05  # of the time, however busy the writers are


class _Stopped(Exception):
    pass


class Maintenance:
    """Every replica runs it. The stores' locks see to it that shared work is done once."""

    def __init__(self, stores: Stores, runs: RunHistory, cache: CacheSettings) -> None:
        self._stores, self._runs, self._cache = stores, runs, cache
        self._rested_at, self._trimmed_at = 0.0, time.monotonic()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="maintenance", daemon=True)

    def start(self) -> None:
        if not self._thread.ident:
            self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.ident:
            self._thread.join(_WAIT_TO_STOP_S)

    def _run(self) -> None:
        reported = None
        with suppress(_Stopped):
            while not self._stopping.wait(_INTERVAL_S):
                problem = self._round()
                if problem != reported:
                    logger.warning("%s", problem or "Every store is answering again.")
                reported = problem

    def _round(self) -> str | None:
        try:
            while self._forget_some_expired() and not self._stopping.is_set():
                pass
            self._stores.optimize()
            self._stores.keep_up(self._check_stopping)
            self._refresh_communities()
            if time.monotonic() - self._trimmed_at > _TRIM_EVERY_S:
                self._trimmed_at = time.monotonic()
                self._stores.retirement.trim_embeddings()
        except StoreError as error:
            return str(error)
        except _Stopped:
            raise
        except MemoryError:
            return str(OutOfMemory())
        except Exception:
            logger.exception("Unexpected error")
            return "Background work failed, and will be tried again."
        return None

    def _forget_some_expired(self) -> bool:
        answers = self._stores.answers
        return self._runs.forget_some_expired() or forget_some_expired(answers, self._cache)

    def _refresh_communities(self) -> None:
        """Of the collections whose communities have ever been asked for."""
        if (started := time.monotonic()) >= self._rested_at:
            for collection in self._stores.communities.outdated():
                self._stores.communities.refresh(collection)
            self._rested_at = started + (time.monotonic() - started) / _COMMUNITIES_SHARE

    def _check_stopping(self, task: str, done: int, total: int) -> None:
        if self._stopping.is_set():
            raise _Stopped
