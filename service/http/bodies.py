"""Limits on a request's body: its size, its pace, its files and its nesting."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import ByteSize
from starlette.datastructures import FormData, Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from core.errors import InvalidInput, TooLarge, TooSlow
from service.config.server import ServerSettings
from service.http.failures import error_response


def holds_documents(scope: Scope) -> bool:
    return bool(scope["method"] == "POST" and scope["path"].startswith("/documents"))


class BodyLimits:
    """Starlette's own size limit answers in plain text, and doesn't name the limit."""

    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        try:
            self._check_size(scope, int(Headers(scope=scope).get("content-length", 0)))
        except TooLarge as error:
            await error_response(error, scope)(scope, receive, send)
            return
        size, is_whole = 0, False

        async def watched() -> Message:
            nonlocal size, is_whole
            message = await (receive() if is_whole else self._next_part(receive))
            size += len(message.get("body", b""))
            is_whole = not message.get("more_body")
            self._check_size(scope, size)
            return message

        await self._app(scope, watched, send)

    async def _next_part(self, receive: Receive) -> Message:
        try:
            return await asyncio.wait_for(receive(), timeout_s := self._settings.body_timeout_s)
        except TimeoutError:
            raise TooSlow(
                f"No more of the body came for {timeout_s:g} s. "
                "Send it again, or raise server.body_timeout_s."
            ) from None

    def _check_size(self, scope: Scope, size: int) -> None:
        for setting in ["max_body_bytes", *["max_query_bytes"] * (not holds_documents(scope))]:
            if size > (limit := getattr(self._settings, setting)):
                raise TooLarge(
                    f"That is more than the {_in_words(limit)} that this server takes at a time. "
                    f"Send less, or have server.{setting} raised."
                )


def _in_words(size: int) -> str:
    return ByteSize(size).human_readable(separator=" ").replace(".0 ", " ")


class UploadRoute(APIRoute):
    """Takes as many files as the config allows, where Starlette would stop at 1,000."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def limited(request: Request) -> Response:
            return await handle(_UploadRequest(request.scope, request.receive))

        return limited


class _UploadRequest(Request):
    async def form(self, **_: Any) -> FormData:  # type: ignore[override]
        limit = self.app.state.application.config.server.max_documents
        try:
            return await super().form(max_files=limit)
        except HTTPException as error:
            if not error.detail.startswith("Too many files"):
                raise
            raise TooLarge(
                f"The request has more than {limit:,} files. "
                "Send them in batches, or raise server.max_documents."
            ) from error


async def check_json_body(request: Request) -> None:
    """A dependency, so that it runs between the parsing of a body and its validation."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if request.method == "POST" and kind.endswith("json"):
        limit = request.app.state.application.config.server.max_json_depth
        with suppress(ValueError, RecursionError):  # a route that takes a body has refused these
            check_nesting(await request.json(), limit)


def check_nesting(value: object, limit: int) -> None:
    level = [value]
    for _ in range(limit + 1):
        if not (level := [each for each in level if isinstance(each, dict | list)]):
            return
        level = [inner for each in level for inner in _members(each)]
    raise InvalidInput(
        f"The JSON is nested more than {limit} deep. Flatten it, or raise server.max_json_depth."
    )


def _members(value: object) -> list[object]:
    assert isinstance(value, dict | list)
    return [*value.values()] if isinstance(value, dict) else value
