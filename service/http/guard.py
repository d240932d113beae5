"""What a request must pass before its body is read: a key, and the size limit."""

import secrets
from dataclasses import dataclass
from typing import Annotated, get_args
from urllib.parse import urlsplit

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from core.errors import Forbidden, TooLarge, TriviumError, Unauthenticated
from service.config import Role, ServerSettings
from service.http.problems import problem_response

_OPEN_PATHS = ("/health", "/health/live")


@dataclass(frozen=True)
class Caller:
    role: Role
    collections: list[str] | None

    def require(self, role: Role, collection: str) -> None:
        roles = get_args(Role)
        if roles.index(self.role) < roles.index(role):
            raise Forbidden(f"This needs a key with the {role} role, and yours has {self.role}.")
        if not self.reaches(collection):
            raise Forbidden(f"Your key doesn't reach the collection {collection!r}.")

    def readable(self, collection: str | None) -> list[str] | None:
        """The one named, or else all that the key reaches. None is every collection."""
        if collection:
            self.require("read", collection)
        return [collection] if collection else self.collections

    def reaches(self, collection: str) -> bool:
        return self.collections is None or collection in self.collections


class Guard:
    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in _OPEN_PATHS:
            await self._app(scope, receive, send)
            return
        headers, received = Headers(scope=scope), 0
        try:
            scope["trivium.caller"] = self._identify(headers)
            self._check_size(int(headers.get("content-length", 0)))
        except TriviumError as error:
            await problem_response(error)(scope, receive, send)
            return

        # Starlette's own limit answers in plain text, and doesn't name the limit.
        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            self._check_size(received)
            return message

        await self._app(scope, counted, send)

    def _identify(self, headers: Headers) -> Caller:
        if not self._settings.keys:
            # A browser lets any site post a form to a loopback port.
            origin = headers.get("origin")
            if origin and urlsplit(origin).netloc != headers.get("host"):
                raise Forbidden("A server with no keys takes no requests from other sites' pages.")
            return Caller("admin", None)
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        for key in self._settings.keys if scheme.lower() == "bearer" else ():
            if secrets.compare_digest(
                offered.strip().encode(), key.key.get_secret_value().encode()
            ):
                return Caller(key.role, key.collections)
        raise Unauthenticated(
            "This server needs a valid key. Send `Authorization: Bearer KEY`; "
            "for the command line, set TRIVIUM_API_KEY."
        )

    def _check_size(self, size: int) -> None:
        if size > (limit := self._settings.max_body_bytes):
            raise TooLarge(
                f"The request is larger than {limit:,} bytes. Send less at a time, "
                "or raise server.max_body_bytes."
            )


async def _caller(
    request: Request, _in_openapi: Annotated[object, Depends(HTTPBearer(auto_error=False))]
) -> Caller:
    caller: Caller = request.scope["trivium.caller"]
    return caller


CurrentCaller = Annotated[Caller, Depends(_caller)]
