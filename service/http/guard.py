"""Who may call: a key or a person within their rate or, on an open server, this machine alone."""

from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from core.errors import Forbidden, TriviumError, Unauthenticated
from service.app.callers import KEY_NEEDED, OWNER, Caller, Keyring
from service.app.quotas import RateLimiter, count_request
from service.config.hosts import is_loopback
from service.config.server import ServerSettings
from service.http.docs import DOCS_PATH, docs_page
from service.http.failures import MCP_PATH, RESOURCE_METADATA, error_response

if TYPE_CHECKING:
    from service.http.auth.sign_in import SignIn

HEALTH_PATHS = ("/health", "/health/live")
CONSOLE_FILES = "/console/"
_SIGN_IN_PATHS = (
    *("/auth/login", "/auth/callback", "/auth/logout"),
    *(RESOURCE_METADATA, RESOURCE_METADATA + MCP_PATH),
)


class Guard:
    """Stands before the router, so a new route needs a key without having to ask for one."""

    def __init__(
        self,
        app: ASGIApp,
        settings: ServerSettings,
        keyring: Keyring,
        sign_in: "SignIn | None",
        rates: RateLimiter,
    ) -> None:
        self._app, self._settings, self._keyring, self._sign_in = app, settings, keyring, sign_in
        self._rates = rates
        self._open_paths = {"/", *HEALTH_PATHS, *(_SIGN_IN_PATHS if sign_in else ())}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] == "http":
            request = HTTPConnection(scope)
            try:
                scope["trivium.caller"] = await self._admit(request)
            except TriviumError as error:
                answer = refusal = error_response(error, scope)
                wants_page = "text/html" in request.headers.get("accept", "")
                if scope["path"] == DOCS_PATH and wants_page and refusal.status_code == 401:
                    answer = docs_page(401)  # which asks for a key
        await answer(scope, receive, send)

    async def _admit(self, request: HTTPConnection) -> Caller | None:
        path, headers = request.scope["path"], request.headers
        if self._settings.is_open:
            self._check_local(headers.get("host", "localhost").lower(), headers.get("origin"))
            return OWNER
        if path in self._open_paths or path.startswith(CONSOLE_FILES):
            return None
        caller = await self._identify(request)
        count_request(self._rates, caller)
        return caller

    async def _identify(self, request: HTTPConnection) -> Caller:
        """A request that has a key or a token is never taken for its cookie's owner."""
        scheme, _, rest = request.headers.get("authorization", "").partition(" ")
        offered = rest.strip() if scheme.lower() == "bearer" else ""
        if caller := self._keyring.find(offered):
            return caller
        if self._sign_in and offered.count(".") == 2:
            return await self._sign_in.by_token(offered)
        if self._sign_in and not offered and (person := await self._sign_in.by_session(request)):
            return person
        raise Unauthenticated(self._refusal(request, offered))

    def _refusal(self, request: HTTPConnection, offered: str) -> str:
        """A browser's user can't set a header or a variable."""
        if not request.headers.get("user-agent", "").startswith("Mozilla/"):
            return KEY_NEEDED + " A JWT from its sign-in provider works too." * bool(self._sign_in)
        if self._sign_in and not offered:
            return "You aren't signed in, or your sign-in has expired. Sign in to go on."
        return "This server needs a valid key. Ask whoever runs it for one."

    def _check_local(self, host: str, origin: str | None) -> None:
        """Any site can post a form to a loopback port, or point a name of its own at it."""
        allowed = map(_name_in, self._settings.allowed_hosts)
        if not (name := _name_in(host)) or not (is_loopback(name) or name in allowed):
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


async def _caller(
    request: Request, _in_openapi: Annotated[object, Depends(HTTPBearer(auto_error=False))]
) -> Caller:
    caller: Caller = request.scope["trivium.caller"]
    return caller


CurrentCaller = Annotated[Caller, Depends(_caller)]
