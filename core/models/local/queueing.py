"""The queue for a model that answers one prompt at a time."""

import asyncio
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager
from contextvars import ContextVar
from itertools import count

from core.errors import Overloaded

CURRENT_RUN: ContextVar[str | None] = ContextVar("run_id", default=None)
"""The query that is being served. Other work, such as a job, waits however long the queue is."""

_RETRY_S = 15
_RUNS_REMEMBERED = 256


class ModelQueue:
    """A query keeps its first place, so that it isn't refused or overtaken between its calls.

    A job has an event loop of its own, so an `asyncio.Lock` wouldn't do.
    """

    def __init__(self, max_waiting: int) -> None:
        self._max_waiting, self._lock, self._tickets = max_waiting, threading.Lock(), count()
        self._places: dict[str, int] = {}
        self._queued: dict[Future[None], int] = {}
        """Each turn, the running one included, and its place."""
        self._is_held = ContextVar("is_held", default=False)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Within a turn, also in the tasks that it starts, another is granted at once."""
        if self._is_held.get():
            yield
            return
        mine = Future[None]()
        with self._lock:
            self._queued[mine] = self._place_of(CURRENT_RUN.get())
            self._start_next()
        held = self._is_held.set(True)
        try:
            await asyncio.shield(asyncio.wrap_future(mine))
            yield
        finally:
            self._is_held.reset(held)
            with self._lock:
                del self._queued[mine]
                self._start_next()

    def _start_next(self) -> None:
        if self._queued and not any(turn.done() for turn in self._queued):
            min(self._queued, key=self._queued.__getitem__).set_result(None)

    def _place_of(self, run: str | None) -> int:
        if run is None:
            return next(self._tickets)
        if run not in self._places:
            if len({*self._queued.values()} & {*self._places.values()}) > self._max_waiting:
                raise Overloaded(
                    f"The local model is busy, and {self._max_waiting} queries wait for it. "
                    "Try again shortly, raise llm.max_waiting, or use a hosted model.",
                    _RETRY_S,
                )
            self._places = dict([*self._places.items()][-_RUNS_REMEMBERED:])
            self._places[run] = next(self._tickets)
        return self._places[run]
