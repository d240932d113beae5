"""Work on a server's event loop that one replica does at a time."""

import asyncio
import logging
from asyncio import to_thread
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager

from core.errors import TriviumError
from core.stores.database import Database

logger = logging.getLogger(__name__)


async def repeat(name: str, work: Callable[[], Awaitable[None]], every_s: float) -> None:
    """Until it is cancelled. A failure is logged once, however often it recurs."""
    reported = None
    while True:
        await asyncio.sleep(every_s)
        try:
            await work()
            reported = None
        except Exception as error:
            if str(error) != reported and isinstance(error, TriviumError):
                logger.warning("%s %s wait until that is fixed.", error, name)
            elif str(error) != reported:
                logger.exception("Unexpected error")
            reported = str(error)


@asynccontextmanager
async def turn(database: Database, name: str) -> AsyncIterator[bool]:
    """False if another replica is at that work."""
    held = ExitStack()
    try:
        yield await to_thread(held.enter_context, database.try_lock(name))
    finally:
        await asyncio.shield(to_thread(held.close))
