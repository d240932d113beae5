"""Keeps callers from queueing up behind a server that is down."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from core.errors import StoreUnavailable, TriviumError

_WAIT_FOR_TRIAL_S = 0.25


class Breaker:
    """During an outage one caller at a time tries to connect, and the others fail at once."""

    def __init__(
        self, connect: Callable[[], object], translate: Callable[[Exception], TriviumError | None]
    ) -> None:
        """`translate` gives None for an error that isn't the driver's."""
        self._connect, self._translate = connect, translate
        self._trial = threading.Lock()
        self._is_up = False
        self._outage: StoreUnavailable | None = None

    @contextmanager
    def guard(self) -> Iterator[None]:
        if not self._is_up:
            self._reconnect()
        with self.watch():
            yield

    @contextmanager
    def watch(self) -> Iterator[None]:
        """Translates the driver's errors, and notes an outage."""
        try:
            yield
        except Exception as error:
            translated = self._translate(error)
            if translated is None:
                raise
            if isinstance(translated, StoreUnavailable):
                self._is_up, self._outage = False, translated
            raise translated from error

    def _reconnect(self) -> None:
        while not self._trial.acquire(timeout=_WAIT_FOR_TRIAL_S):
            if outage := self._outage:
                raise StoreUnavailable(*outage.args)
        try:
            if not self._is_up:
                with self.watch():
                    self._connect()
                self._is_up, self._outage = True, None
        finally:
            self._trial.release()


def unavailable(name: str, cause: str, key: str) -> StoreUnavailable:
    return StoreUnavailable(
        f"{name} is unavailable: {cause.rstrip('.')}. Check that it is running, and stores.{key}."
    )


def silence(seconds: float) -> str:
    return f"no answer within {seconds:g} s"
