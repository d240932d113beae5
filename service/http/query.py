"""`POST /query`, answered whole or as server-sent events."""

import asyncio
import json
from collections.abc import AsyncIterator

from fastapi import APIRouter, Request, Response
from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect

from router.contracts.request import QueryRequest
from router.contracts.response import Event, QueryResponse
from service.http.guard import CurrentCaller
from service.http.hangups import cancel_once, unless_caller_leaves
from service.http.parameters import App
from service.http.problems import problem_for

routes = APIRouter(tags=["query"])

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
    try:
        first = await unless_caller_leaves(connection, queue.get())
    except ClientDisconnect:
        await cancel_once(work)
        raise
    if isinstance(first, Event):
        return EventSourceResponse(
            _events(first, queue, work), sep="\n", background=BackgroundTask(cancel_once, work)
        )
    if isinstance(first, asyncio.CancelledError):
        raise ClientDisconnect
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
        await cancel_once(work)


def _encoded(event: Event) -> ServerSentEvent:
    return ServerSentEvent(json.dumps(event.data), event=event.name, sep="\n")


def _outcome(work: asyncio.Task[QueryResponse]) -> _Outcome:
    return asyncio.CancelledError() if work.cancelled() else work.exception() or work.result()
