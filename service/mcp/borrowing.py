"""Uses a data folder that no server owns, under the keys that a server would ask for."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from pydantic import SecretStr

from core.errors import StoreError
from service.app.application import Application, open_application
from service.app.callers import OWNER, Caller, Keyring
from service.app.quotas import RateLimiter, count_request
from service.config import Config
from service.config.keys import Key, new_secret
from service.mcp.tools import ToolContext
from service.wiring.models import Models


class BorrowedFolder:
    """Held only while a call runs: an editor left open must not lock out `ingest` or `serve`."""

    def __init__(self, config: Config, path: Path, models: Models) -> None:
        self._config, self._path, self._models = config, path, models
        self._rates = RateLimiter()
        self._calls = 0
        self._application: Application | None = None
        self._held = ExitStack()
        self._in_turn = ThreadPoolExecutor(1)  # so a closing can't overtake an opening

    @asynccontextmanager
    async def access(self, key: str) -> AsyncIterator[ToolContext]:
        caller = self._identify(key)
        count_request(self._rates, caller)
        self._calls += 1
        try:
            yield ToolContext(await asyncio.wrap_future(self._in_turn.submit(self._open)), caller)
        finally:
            self._calls -= 1
            if not self._calls:
                await asyncio.shield(asyncio.wrap_future(self._in_turn.submit(self._close)))

    def _identify(self, offered: str) -> Caller:
        keys = self._config.server.keys
        return Keyring([*map(_unmatchable_if_unset, keys)]).identify(offered) if keys else OWNER

    def _open(self) -> Application:
        if self._application is None:
            self._models.load()  # first, since a download would hold the folder for minutes
            opened = open_application(self._config, self._path, self._models)
            self._application = self._held.enter_context(opened)
            _catch_up(self._application)
        return self._application

    def _close(self) -> None:
        self._application = None
        self._held.close()


def _catch_up(application: Application) -> None:
    """What a server does in the background."""
    stores = application.stores
    with suppress(StoreError):  # the call says what an outage means for it
        stores.keep_up()
        for collection in stores.communities.outdated():
            stores.communities.refresh(collection)


def _unmatchable_if_unset(key: Key) -> Key:
    """A server needs every key's variable. This process is usually given only its own."""
    if key.secret or key.key_sha256:
        return key
    return key.model_copy(update={"key": SecretStr(new_secret())})
