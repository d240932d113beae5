"""`POST /query`, answered whole or as server-sent events."""

import asyncio
import json
from collections.abc import AsyncIterator

from fastapi import APIRouter, Request, Response
from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.background import BackgroundTask

from router.request import QueryRequest
from router.response import Event, QueryResponse
from service.http.guard import CurrentCaller
from service.http.parameters import App
from service.http.problems import problem_for

routes = APIRouter(tags=["query"])

_CLIENT_LEFT = 499  # nginx's. No one receives it, but the metrics count it

_Outcome = QueryResponse | BaseException
_Queue = asyncio.Queue[Event | _Outcome]


@routes.post(
    "/query", response_model=QueryResponse, responses={200: {"content": {"text/event-stream": {}}}}
)
async def query(
    request: QueryRequest, connection: Request, app: App, caller: CurrentCaller
) -> QueryResponse | Response:
    """Answer a question, with its sources, its route and its bill."""
    caller.require("read", request.collection)
    queue = _Queue()
    work = asyncio.create_task(app.query(request, queue.put if request.stream else None, caller))
    work.add_done_callback(lambda _: queue.put_nowait(_outcome(work)))
    watch = asyncio.create_task(_cancel_on_disconnect(connection, work))
    try:
        first = await queue.get()
    finally:
        watch.cancel()
    if isinstance(first, Event):
        return EventSourceResponse(
            _events(first, queue, work), sep="\n", background=BackgroundTask(_cancel, work)
        )
    if isinstance(first, asyncio.CancelledError):
        return Response(status_code=_CLIENT_LEFT)
    if isinstance(first, BaseException):  # until the first event, it can have its own status
        raise first
    return first


async def _events(
    item: Event | _Outcome, queue: _Queue, work: asyncio.Task[QueryResponse]
) -> AsyncIterator[ServerSentEvent]:
    try:
        while isinstance(item, Event):
            yield _encoded(item)
            item = await queue.get()
        if isinstance(item, QueryResponse):
            yield _encoded(Event("done", item.model_dump(mode="json")))
        elif isinstance(item, Exception):
            yield _encoded(Event("error", problem_for(item).model_dump(exclude_unset=True)))
    finally:
        await _cancel(work)


def _encoded(event: Event) -> ServerSentEvent:
    return ServerSentEvent(json.dumps(event.data), event=event.name, sep="\n")


def _outcome(work: asyncio.Task[QueryResponse]) -> _Outcome:
    return asyncio.CancelledError() if work.cancelled() else work.exception() or work.result()


async def _cancel_on_disconnect(connection: Request, work: asyncio.Task[QueryResponse]) -> None:
    while (await connection.receive())["type"] != "http.disconnect":
        pass
    await _cancel(work)


async def _cancel(work: asyncio.Task[QueryResponse]) -> None:
    """A caller who has left must not go on paying. Once only, or the bill could be cut short."""
    if not work.cancelling():
        work.cancel()
