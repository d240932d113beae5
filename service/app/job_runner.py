"""The thread in which a server or a worker works through the jobs, giving way to queries."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from core.errors import (
    IndexMismatch,
    ModelError,
    ModelTimeout,
    ModelUnavailable,
    StoreError,
    TriviumError,
)
from core.stores.jobs import StoredJob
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
    """Every replica and worker has one, and each takes one job at a time."""

    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._stopping = threading.Event()
        self._traffic, self._queries = threading.Condition(), 0
        self._thread: threading.Thread | None = None
        self._mismatches: set[str] = set()

    def start(self, jobs: Jobs) -> None:
        if not self._thread:
            self._thread = threading.Thread(target=self._run, args=[jobs], name="jobs", daemon=True)
            self._thread.start()

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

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
                except (StoreError, ModelError, IndexMismatch) as outage:
                    if str(outage) != reported:
                        logger.warning("%s Jobs wait until that is fixed.", outage)
                    reported, delay = str(outage), _RETRY_S

    def _drain(self, jobs: Jobs) -> None:
        while not self._stopping.is_set():
            with self._stores.jobs.claim(partial(self._can_run, jobs)) as job:
                if not job:
                    return
                self._work_on(jobs, job)

    def _can_run(self, jobs: Jobs, job: StoredJob) -> bool:
        """A process with the wrong config mustn't fail jobs that another could do."""
        try:
            jobs.check_can_run(job)
        except IndexMismatch as mismatch:
            if str(mismatch) not in self._mismatches:
                logger.warning("%s Until then, this process leaves its jobs alone.", mismatch)
            self._mismatches.add(str(mismatch))
            return False
        return True

    def _work_on(self, jobs: Jobs, job: StoredJob) -> None:
        logger.info("Job %s: taken with %d of %d done.", job.id, job.done, job.total)
        try:
            jobs.run(job, self._pause)
        except (StoreError, ModelUnavailable, ModelTimeout, IndexMismatch, _Stopped):
            raise
        except TriviumError as error:
            jobs.fail(job, str(error))
        except Exception:
            logger.exception("Unexpected error")
            jobs.fail(job, "It failed unexpectedly. The server's or worker's log has the details.")

    def _pause(self) -> None:
        self.give_way()
        if self._stopping.is_set():
            raise _Stopped
