"""Managed transactions on Neo4j, each statement within a timeout."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

import neo4j
from anyio.from_thread import start_blocking_portal
from neo4j import exceptions

from core.errors import ConfigError, StoreError, StoreUnavailable, TriviumError
from core.stores.servers.breaker import Breaker, silence, unavailable
from core.stores.settings import StoreSettings

Result = TypeVar("Result")
Run = Callable[..., Awaitable[list[list[Any]]]]
"""Takes a statement and its parameters, and gives its rows."""

_IDLE_BEFORE_PING_S = 1  # a restart leaves dead connections in the pool
_RETRY_WRITES_FOR_S = 1  # enough for a deadlock or a new leader; the change log repeats the rest

_REMEDIES = {
    "Neo.ClientError.Security": "Check stores.neo4j_user and stores.neo4j_password.",
    "Neo.ClientError.Database.DatabaseNotFound": "Check stores.neo4j_database.",
}
# The driver calls these transient, as it does an outage, but the server is up.
_OUT_OF_MEMORY = ("MemoryPoolOutOfMemoryError", "TransactionMemoryLimit", "OutOfMemoryError")
_CONTENTION = ("DeadlockDetected", "LockAcquisitionTimeout", "MaximumTransactionLimitReached")


class Bolt:
    """Uses the async driver on a thread of its own: only that one can give up on a read."""

    def __init__(self, settings: StoreSettings) -> None:
        assert settings.neo4j_url
        self.name = f"The graph store (Neo4j at {urlsplit(settings.neo4j_url).netloc})"
        self._settings = settings
        password = settings.neo4j_password
        try:
            self._driver = neo4j.AsyncGraphDatabase.driver(
                settings.neo4j_url,
                auth=(settings.neo4j_user, password.get_secret_value()) if password else None,
                liveness_check_timeout=_IDLE_BEFORE_PING_S,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
        except (exceptions.DriverError, ValueError) as error:
            raise ConfigError(f"Bad config: stores.neo4j_url: {error}") from error
        self._thread = ExitStack()
        self._portal = self._thread.enter_context(start_blocking_portal())
        self._breaker = Breaker(self._ping, self._translate)

    def read(self, statement: str, **parameters: Any) -> list[list[Any]]:
        with self._breaker.guard():
            return self._portal.call(self._transact, lambda run: run(statement, **parameters))

    def write(self, work: Callable[[Run], Awaitable[Result]]) -> Result:
        """One transaction. `work` may be run more than once."""
        with self._breaker.guard():
            return self._portal.call(self._transact, work, True)

    def write_one(self, statement: str, **parameters: Any) -> list[list[Any]]:
        return self.write(lambda run: run(statement, **parameters))

    def close(self) -> None:
        with suppress(TimeoutError, RuntimeError):  # the latter if closed already
            self._portal.call(lambda: asyncio.wait_for(self._driver.close(), 1))
        with self._thread, suppress(RuntimeError):
            self._portal.call(self._portal.stop, True)  # which cancels a try to reconnect

    def _ping(self) -> None:
        self._portal.call(self._transact, lambda run: run("RETURN 1"))

    async def _transact(
        self, work: Callable[[Run], Awaitable[Result]], writes: bool = False
    ) -> Result:
        seconds = self._settings.write_timeout_s if writes else self._settings.timeout_s

        async def attempt(transaction: neo4j.AsyncManagedTransaction) -> Result:
            async def run(statement: str, **parameters: Any) -> list[list[Any]]:
                rows = await (await transaction.run(statement, parameters)).values()
                deadline.reschedule(asyncio.get_running_loop().time() + seconds)
                return rows

            return await work(run)

        session = self._driver.session(
            database=self._settings.neo4j_database,
            # In a cluster, so that no read is older than the cursor that was read before it.
            bookmark_manager=self._driver.execute_query_bookmark_manager,
            max_transaction_retry_time=_RETRY_WRITES_FOR_S if writes else 0,
            fetch_size=-1,
        )
        try:
            async with asyncio.timeout(seconds) as deadline, session:
                return await (session.execute_write if writes else session.execute_read)(attempt)
        except TimeoutError as error:
            raise TimeoutError(silence(seconds)) from error

    def _translate(self, error: Exception) -> TriviumError | None:
        if isinstance(error, TimeoutError):
            return unavailable(self.name, str(error), "neo4j_url")
        if isinstance(error, exceptions.Neo4jError):
            kind, cause = (error.code or "").rpartition(".")[2], _first_line(error.message)
            if kind in _OUT_OF_MEMORY:
                return StoreError(
                    f"{self.name} ran out of memory: {cause}. Give it more, or less other work."
                )
            if kind in _CONTENTION:
                return StoreUnavailable(f"{self.name} is busy: {cause}. Try again.")
        if isinstance(error, exceptions.Neo4jError) and not error.is_retryable():
            code = error.code or ""
            remedy = next((text for start, text in _REMEDIES.items() if code.startswith(start)), "")
            cause = _first_line(error.message)
            if isinstance(error, exceptions.AuthError) and not self._settings.neo4j_password:
                cause = "it wants a password, and none is set"
            return StoreError(f"{self.name} failed: {cause}. {remedy}".strip())
        if isinstance(error, exceptions.GqlError | exceptions.DriverError | OSError):
            # The driver's first line is the same for a refused connection and for failed TLS.
            uses_tls = "+s" in urlsplit(self._settings.neo4j_url or "").scheme
            cause = _first_line(error).partition(" (resolved")[0] + " with TLS" * uses_tls
            return unavailable(self.name, cause, "neo4j_url")
        return None


def _first_line(message: object) -> str:
    return str(message).partition("\n")[0].rstrip(":. ")
