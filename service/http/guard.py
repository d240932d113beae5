"""Who may call: a key within its rate or, with no keys, this machine's own programs and pages."""

import ipaddress
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from core.errors import Forbidden, TriviumError
from service.app.callers import OWNER, Caller, Keyring
from service.app.quotas import RateLimiter
from service.config.server import ServerSettings
from service.http.failures import error_response

HEALTH_PATHS = ("/health", "/health/live")
CONSOLE_FILES = "/console/"


class Guard:
    """Stands before the router, so a new route needs a key without having to ask for one."""

    def __init__(self, app: ASGIApp, settings: ServerSettings, keyring: Keyring) -> None:
        self._app, self._settings, self._keyring = app, settings, keyring
        self._rates = RateLimiter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] == "http":
            try:
                scope["trivium.caller"] = self._identify(scope["path"], Headers(scope=scope))
            except TriviumError as error:
                answer = error_response(error, scope)
        await answer(scope, receive, send)

    def _identify(self, path: str, headers: Headers) -> Caller | None:
        if not self._settings.keys:
            self._check_local(headers.get("host", "localhost").lower(), headers.get("origin"))
            return OWNER
        if path in HEALTH_PATHS or path == "/" or path.startswith(CONSOLE_FILES):
            return None
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        caller = self._keyring.identify(offered.strip() if scheme.lower() == "bearer" else "")
        self._rates.count(caller)
        return caller

    def _check_local(self, host: str, origin: str | None) -> None:
        """Any site can post a form to a loopback port, or point a name of its own at it."""
        allowed = map(_name_in, self._settings.allowed_hosts)
        if not (name := _name_in(host)) or not (_is_loopback(name) or name in allowed):
            raise Forbidden(
                f"A server with no keys answers only to localhost, and not to {host[:100]!r}. "
                "Add a key, or add that name to server.allowed_hosts."
            )
        own = (f"http://{host}", f"https://{host}", *self._settings.cors_origins)
        if origin is not None and origin.lower() not in own:
            raise Forbidden(
                "A server with no keys takes no requests from other sites' pages. "
                "Add a key, or add the site to server.cors_origins."
            )


def _name_in(host: str) -> str | None:
    try:
        return None if {*"@/?#"} & {*host} else urlsplit(f"//{host}").hostname
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name.removesuffix(".").rpartition(".")[2] == "localhost"  # RFC 6761


async def _caller(
    request: Request, _in_openapi: Annotated[object, Depends(HTTPBearer(auto_error=False))]
) -> Caller:
    caller: Caller = request.scope["trivium.caller"]
    return caller


CurrentCaller = Annotated[Caller, Depends(_caller)]
