"""Keeps callers from queueing up behind a server that is down."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from core.errors import StoreUnavailable, TriviumError

_WAIT_FOR_TRIAL_S = 0.25
_SLOW_FAILURE_S = 1


class Breaker:
    """During an outage there is one try to connect at a time, and no caller waits long for it."""

    def __init__(
        self, connect: Callable[[], object], translate: Callable[[Exception], TriviumError | None]
    ) -> None:
        """`translate` gives None for an error that isn't the driver's."""
        self._connect, self._translate = connect, translate
        self._trial = threading.Lock()
        self._is_up = False
        self._outage: StoreUnavailable | None = None
        self._fails_slowly = False

    @contextmanager
    def guard(self) -> Iterator[None]:
        if not self._is_up:
            self._reconnect()
        with self.watch():
            yield

    @contextmanager
    def watch(self) -> Iterator[None]:
        """Translates the driver's errors, and notes an outage."""
        started = time.monotonic()
        try:
            yield
        except Exception as error:
            translated = self._translate(error)
            if translated is None:
                raise
            self._fails_slowly = False
            if isinstance(translated, StoreUnavailable):
                self._is_up, self._outage = False, translated
                self._fails_slowly = time.monotonic() - started > _SLOW_FAILURE_S
            raise translated from error

    def _reconnect(self) -> None:
        outage = self._outage
        if not (outage and self._fails_slowly):
            self._try()
            return

        def try_quietly() -> None:
            with suppress(Exception):  # it may outlive the store; an outage has been noted
                self._try()

        trial = threading.Thread(target=try_quietly, daemon=True)
        trial.start()
        trial.join(_WAIT_FOR_TRIAL_S)
        if not self._is_up:
            raise StoreUnavailable(*outage.args)

    def _try(self) -> None:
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
