"""Work that runs beside the event loop, or side by side on it."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any, TypeVar

Argument = TypeVar("Argument")
Result = TypeVar("Result")


async def together(work: Iterable[Coroutine[Any, Any, Result]]) -> list[Result]:
    """The first failure cancels the rest, which `gather` wouldn't, and is raised as itself."""
    try:
        async with asyncio.TaskGroup() as group:
            running = [group.create_task(each) for each in work]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [each.result() for each in running]


def in_thread(work: Callable[[Argument], Result]) -> Callable[[Argument], Awaitable[Result]]:
    return lambda argument: asyncio.to_thread(work, argument)
