"""A response as a chat completion, whole or in chunks."""

import time
import uuid
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel

from router.contracts.response import QueryResponse
from service.http.chat.wording import Reference, worded


class UrlCitation(BaseModel):
    url: str
    title: str
    start_index: int
    end_index: int


class Annotation(BaseModel):
    type: Literal["url_citation"] = "url_citation"
    url_citation: UrlCitation


class ChatReply(BaseModel):
    role: Literal["assistant"] = "assistant"
    content: str
    annotations: list[Annotation]
    refusal: str | None = None


class ChatChoice(BaseModel):
    index: int = 0
    message: ChatReply
    finish_reason: Literal["stop", "length"]


class ChatUsage(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class ChatCompletion(BaseModel):
    id: str
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str
    choices: list[ChatChoice]
    usage: ChatUsage
    trivium: QueryResponse


class Completing:
    """One completion. It has its id before the query ends, so that a stream can open early."""

    def __init__(self, model: str) -> None:
        self._head: dict[str, Any] = {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "created": int(time.time()),
            "model": model,
        }

    def whole(self, response: QueryResponse) -> ChatCompletion:
        text, references = worded(response)
        reply = ChatReply(content=text, annotations=[*filter(None, map(_link, references))])
        is_cut = any(warning.code == "answer_cut" for warning in response.warnings)
        return ChatCompletion(
            **self._head,
            choices=[ChatChoice(message=reply, finish_reason="length" if is_cut else "stop")],
            usage=ChatUsage(**response.usage.model_dump(), total_tokens=response.usage.tokens),
            trivium=response,
        )

    def opening(self) -> dict[str, Any]:
        return self._chunk({"role": "assistant", "content": ""})

    def chunks(self, response: QueryResponse, with_usage: bool) -> Iterator[dict[str, Any]]:
        """Those after the opening."""
        whole = self.whole(response).model_dump(mode="json")
        (choice,) = whole["choices"]
        yield self._chunk({"content": choice["message"]["content"]})
        if annotations := choice["message"]["annotations"]:
            yield self._chunk({"annotations": annotations})
        yield self._chunk({}, choice["finish_reason"]) | {"trivium": whole["trivium"]}
        if with_usage:
            yield self._chunk({}) | {"choices": [], "usage": whole["usage"]}

    def _chunk(self, delta: dict[str, Any], finish_reason: str | None = None) -> dict[str, Any]:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return self._head | {"object": "chat.completion.chunk", "choices": [choice]}


def _link(reference: Reference) -> Annotation | None:
    source, start, end = reference
    url = source.metadata.get("url")
    if not isinstance(url, str) or not url.startswith(("https://", "http://")):
        return None
    title = source.title or source.document_id
    return Annotation(
        url_citation=UrlCitation(url=url, title=title, start_index=start, end_index=end)
    )
