"""The thread in which a server works through its jobs, giving way to queries."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from core.errors import ModelError, ModelTimeout, ModelUnavailable, StoreError, TriviumError
from core.stores.stores import Stores
from indexers.pipeline.jobs import Jobs

logger = logging.getLogger(__name__)

_POLL_S = 1
_RETRY_S = 5
_LONGEST_PAUSE_S = 0.5  # so that a job still advances on a server that is never idle
_WAIT_TO_STOP_S = 20


class _Stopped(Exception):
    pass


class JobRunner:
    """Every replica has one, and a lock lets one of them work at a time."""

    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._stopping = threading.Event()
        self._traffic, self._queries = threading.Condition(), 0
        self._thread: threading.Thread | None = None

    def start(self, jobs: Jobs) -> None:
        if not self._thread:
            self._thread = threading.Thread(target=self._run, args=[jobs], name="jobs", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join(_WAIT_TO_STOP_S)

    @property
    def is_held_back(self) -> bool:
        """A caller's query is running."""
        return self._queries > 0

    @contextmanager
    def held_back(self) -> Iterator[None]:
        """For the length of a query."""
        with self._traffic:
            self._queries += 1
        try:
            yield
        finally:
            with self._traffic:
                self._queries -= 1
                self._traffic.notify_all()

    def give_way(self) -> None:
        with self._traffic:
            self._traffic.wait_for(lambda: not self._queries, _LONGEST_PAUSE_S)

    def _run(self, jobs: Jobs) -> None:
        reported, delay = None, _POLL_S
        with suppress(_Stopped):
            while not self._stopping.wait(delay):
                try:
                    self._drain(jobs)
                    reported, delay = None, _POLL_S
                except (StoreError, ModelError) as outage:
                    if str(outage) != reported:
                        logger.warning("%s Jobs wait until that is fixed.", outage)
                    reported, delay = str(outage), _RETRY_S

    def _drain(self, jobs: Jobs) -> None:
        if not self._stores.jobs.next_open():
            return
        with self._stores.database.try_lock("jobs") as taken:
            while taken and (job := self._stores.jobs.next_open()):
                try:
                    jobs.run(job, self._pause)
                except (StoreError, ModelUnavailable, ModelTimeout, _Stopped):
                    raise
                except TriviumError as error:
                    jobs.fail(job.id, str(error))
                except Exception:
                    logger.exception("Unexpected error")
                    jobs.fail(job.id, "It failed unexpectedly. The server's log has the details.")

    def _pause(self) -> None:
        self.give_way()
        if self._stopping.is_set():
            raise _Stopped
