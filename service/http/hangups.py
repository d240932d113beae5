"""Stops the work for a caller who has left, and who must not go on paying for it."""

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request

Result = TypeVar("Result")


async def unless_caller_leaves(connection: Request, work: Awaitable[Result]) -> Result:
    """For a request whose body has been read. Raises `ClientDisconnect` if the caller left."""
    task = asyncio.ensure_future(work)
    hangup = asyncio.create_task(_hangup(connection))
    try:
        await asyncio.wait([task, hangup], return_when=asyncio.FIRST_COMPLETED)
    finally:
        hangup.cancel()
        was_running = task.cancel()
    if was_running:
        raise ClientDisconnect
    return task.result()


async def cancel_once(work: asyncio.Task[Any]) -> None:
    """A second cancellation could cut a query's bill short."""
    if not work.cancelling():
        work.cancel()


async def _hangup(connection: Request) -> None:
    while (await connection.receive())["type"] != "http.disconnect":
        pass
