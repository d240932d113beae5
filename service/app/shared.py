"""What a server's requests have in common. With several workers, each is handed the same."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from ctypes import Array, c_bool, c_int
from dataclasses import dataclass, field
from pathlib import Path

from service.app.quotas import Ledger, RateLimiter


class Tally:
    """Counts what is in progress. Each process writes its own place, from its event loop."""

    def __init__(self, places: "Array[c_int] | None" = None, own: int = 0) -> None:
        self._places, self._own = places or (c_int * 1)(), own

    @property
    def total(self) -> int:
        return sum(self._places[:])

    @contextmanager
    def counting(self) -> Iterator[None]:
        self._places[self._own] += 1
        try:
            yield
        finally:
            self._places[self._own] -= 1


class Claims:
    """Names that one request holds at a time, each with the process that serves it."""

    def __init__(self) -> None:
        self._holders: dict[str, int] = {}
        self._lock = threading.Lock()

    def take(self, name: str, process: int) -> bool:
        with self._lock:
            is_free = name not in self._holders
            self._holders.setdefault(name, process)
            return is_free

    def release(self, name: str) -> None:
        with self._lock:
            self._holders.pop(name, None)

    def release_all(self, process: int) -> None:
        with self._lock:
            self._holders = {name: by for name, by in self._holders.items() if by != process}


@dataclass(frozen=True)
class Shared:
    rates: RateLimiter = field(default_factory=RateLimiter)
    ledger: Ledger = field(default_factory=Ledger)
    claims: Claims = field(default_factory=Claims)
    requests: Tally = field(default_factory=Tally)
    queries: Tally = field(default_factory=Tally)
    is_ready: c_bool = field(default_factory=c_bool)
    editing_config: AbstractContextManager[object] = field(default_factory=threading.Lock)
    metrics_folder: Path | None = None
    """Where each worker keeps its counts, if there are several."""

    @contextmanager
    def claim(self, name: str) -> Iterator[bool]:
        """False if another request holds it."""
        is_mine = self.claims.take(name, os.getpid())
        try:
            yield is_mine
        finally:
            if is_mine:
                self.claims.release(name)
