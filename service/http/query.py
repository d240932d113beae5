"""`POST /query`, answered whole or as server-sent events."""

import asyncio
import json
from collections.abc import AsyncIterator

from fastapi import APIRouter
from sse_starlette import EventSourceResponse, ServerSentEvent

from router.request import QueryRequest
from router.response import Event, QueryResponse
from service.application import Application
from service.http.guard import CurrentCaller
from service.http.parameters import App
from service.http.problems import problem_for

routes = APIRouter(tags=["query"])


@routes.post(
    "/query", response_model=QueryResponse, responses={200: {"content": {"text/event-stream": {}}}}
)
async def query(
    request: QueryRequest, app: App, caller: CurrentCaller
) -> QueryResponse | EventSourceResponse:
    """Answer a question, with its sources, its route and its bill."""
    caller.require("read", request.collection)
    if request.stream:
        return await _stream(app, request)
    return await app.query(request)


async def _stream(app: Application, request: QueryRequest) -> EventSourceResponse:
    queue: asyncio.Queue[Event | Exception] = asyncio.Queue()

    async def produce() -> None:
        try:
            response = await app.query(request, queue.put)
            await queue.put(Event("done", response.model_dump(mode="json")))
        except Exception as error:
            await queue.put(error)

    async def events(item: Event | Exception) -> AsyncIterator[ServerSentEvent]:
        try:
            while True:
                event = item if isinstance(item, Event) else Event("error", dict(problem_for(item)))
                yield ServerSentEvent(json.dumps(event.data), event=event.name, sep="\n")
                if event.name in ("done", "error"):
                    return
                item = await queue.get()
        finally:
            work.cancel()  # a reader who has left must not go on paying for tokens

    work = asyncio.create_task(produce())
    # Until the first event, an error can still have its own status.
    if isinstance(first := await queue.get(), Exception):
        raise first
    return EventSourceResponse(events(first), sep="\n")
