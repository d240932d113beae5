"""OpenAI's chat routes, in which a collection is a model."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel
from sse_starlette import EventSourceResponse
from starlette.background import BackgroundTask

from core.records.documents import CollectionName
from router.contracts.response import QueryResponse
from service.http.chat.completions import ChatCompletion, Completing
from service.http.chat.request import ChatRequest
from service.http.failures import OPENAI_PREFIX
from service.http.guard import CurrentCaller
from service.http.hangups import cancel_once, unless_caller_leaves
from service.http.openai_errors import ChatFailure, UnknownModel
from service.http.parameters import App
from service.http.problems import problem_for

_FAILURE = {"description": "An error", "model": ChatFailure}

routes = APIRouter(
    prefix=OPENAI_PREFIX, tags=["chat"], responses={"4XX": _FAILURE, "5XX": _FAILURE}
)

# Until a stream opens, an error can have its own status. After that, pings keep proxies patient.
_STREAM_OPENS_AFTER_S = 10


class ChatModel(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "trivium"


class ChatModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[ChatModel]


@routes.get("/models")
def list_models(app: App, caller: CurrentCaller) -> ChatModelList:
    """The collections that the key has access to."""
    return ChatModelList(data=[ChatModel(id=each.name) for each in app.collections(caller)])


@routes.get("/models/{name}")
def get_model(name: CollectionName, app: App, caller: CurrentCaller) -> ChatModel:
    if caller.access.includes(name) and not app.stores.catalog.find_collection(name):
        known = ", ".join(model.id for model in list_models(app, caller).data) or "none yet"
        raise UnknownModel(
            f"The model is a collection, and there is none named {name!r}. There are: {known}."
        )
    caller.require("read", name)
    return ChatModel(id=name)


@routes.post(
    "/chat/completions",
    response_model=ChatCompletion,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def complete_chat(
    chat: ChatRequest, connection: Request, app: App, caller: CurrentCaller
) -> ChatCompletion | Response:
    """Answer the last message. Text can't be taken back, so none is sent until it is verified."""
    await asyncio.to_thread(get_model, chat.model, app, caller)
    request, omissions = chat.as_query()

    async def answer() -> QueryResponse:
        response = await app.query(request, caller=caller)
        return response.model_copy(update={"warnings": [*response.warnings, *omissions]})

    completing, work = Completing(chat.model), asyncio.create_task(answer())
    if not chat.stream:
        return completing.whole(await unless_caller_leaves(connection, work))
    await unless_caller_leaves(connection, _ended_or_slow(work))
    with_usage = bool(chat.stream_options and chat.stream_options.include_usage)
    return EventSourceResponse(
        _events(completing, work, with_usage),
        sep="\n",
        background=BackgroundTask(cancel_once, work),
    )


async def _ended_or_slow(work: asyncio.Task[QueryResponse]) -> None:
    try:
        await asyncio.wait([work], timeout=_STREAM_OPENS_AFTER_S)
    except asyncio.CancelledError:
        await cancel_once(work)
        raise
    if work.done():
        work.result()


async def _events(
    completing: Completing, work: asyncio.Task[QueryResponse], with_usage: bool
) -> AsyncIterator[str]:
    try:
        yield json.dumps(completing.opening())
        for chunk in completing.chunks(await asyncio.shield(work), with_usage):
            yield json.dumps(chunk)
        yield "[DONE]"
    except Exception as error:
        yield ChatFailure.of(problem_for(error), error).model_dump_json(exclude_unset=True)
    finally:
        await cancel_once(work)
