"""The code flow, sign-out, and the metadata by which an MCP client finds the provider."""

import logging
import re
import secrets
from asyncio import to_thread
from contextlib import suppress
from importlib.resources import files
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl, urlencode

import jinja2
from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from core.errors import TriviumError, TryLater, Unauthenticated
from service.app.people import Person
from service.http.auth.sessions import Session
from service.http.auth.sign_in import SignIn
from service.http.console import PAGE_HEADERS
from service.http.failures import MCP_PATH, RESOURCE_METADATA
from service.http.problems import problem_for

logger = logging.getLogger(__name__)

routes = APIRouter(include_in_schema=False)  # they are for browsers, and have their own standards

_ATTEMPT_LASTS_S = 900
_OWN_PAGE = re.compile(r"/[!-~]{0,1000}")
_FAILED = jinja2.Template((files(__package__) / "failed.html").read_text("utf-8"), autoescape=True)


async def _sign_in(request: Request) -> SignIn:
    sign_in: SignIn = request.app.state.sign_in
    return sign_in


CurrentSignIn = Annotated[SignIn, Depends(_sign_in)]


@routes.get("/auth/login")
async def log_in(
    sign_in: CurrentSignIn, next: str = "/", prompt: Literal["login"] | None = None
) -> Response:
    """The attempt is kept in a cookie, which ties it to this browser and to no one replica."""
    try:
        attempt = await sign_in.provider.begin(**{"prompt": prompt} if prompt else {})
    except TriviumError as error:
        return _failure(error)
    response = RedirectResponse(attempt.pop("url"), 303, {"Cache-Control": "no-store"})
    kept = urlencode(attempt | {"next": next if _OWN_PAGE.fullmatch(next) else "/"})
    sign_in.sessions.cookies.set(response, _cookie_for(attempt["state"]), kept, _ATTEMPT_LASTS_S)
    return response


@routes.get("/auth/callback")
async def call_back(
    request: Request, sign_in: CurrentSignIn, state: str = "", code: str = "", error: str = ""
) -> Response:
    cookies, name = sign_in.sessions.cookies, _cookie_for(state)
    attempt = dict(parse_qsl(cookies.get(request, name) or ""))
    try:
        is_whole = attempt.keys() >= {"state", "nonce", "code_verifier", "next"}
        if not (is_whole and secrets.compare_digest(attempt["state"].encode(), state.encode())):
            raise Unauthenticated("This sign-in has expired, or was begun in another browser.")
        if not code:
            logger.warning("The sign-in provider answered %r.", error[:100])
            raise Unauthenticated("The sign-in was cancelled, or the provider refused it.")
        response = await _start_session(request, sign_in, code, attempt)
    except TriviumError as failure:
        response = _failure(failure)
    cookies.delete(response, name)
    return response


@routes.post("/auth/logout")
async def log_out(
    request: Request, response: Response, sign_in: CurrentSignIn
) -> dict[str, str | None]:
    """`redirect` is the provider's page that ends its own session too, if it has one."""
    redirect = None
    if session := await to_thread(sign_in.sessions.find, request):
        await to_thread(sign_in.sessions.end, request)
        sign_in.sessions.clear_cookie(response)
        with suppress(TryLater):
            redirect = await sign_in.provider.sign_out_url(session.id_token)
    return {"redirect": redirect}


@routes.get(RESOURCE_METADATA)
@routes.get(RESOURCE_METADATA + MCP_PATH)
async def describe_resource(request: Request, sign_in: CurrentSignIn) -> dict[str, Any]:
    """RFC 9728."""
    settings = sign_in.settings
    return {
        "resource": f"{settings.public_url}{request.url.path.removeprefix(RESOURCE_METADATA)}",
        "resource_name": "Trivium",
        "authorization_servers": [settings.issuer],
        "scopes_supported": settings.scopes,
        "bearer_methods_supported": ["header"],
    }


async def _start_session(
    request: Request, sign_in: SignIn, code: str, attempt: dict[str, str]
) -> Response:
    verifier, nonce = attempt["code_verifier"], attempt["nonce"]
    identity, id_token = await sign_in.provider.finish(code, verifier, nonce)
    await to_thread(sign_in.sessions.end, request)  # of whoever used this browser before
    Person(identity, sign_in.settings)  # which refuses someone who is in no group
    page = attempt["next"] if _OWN_PAGE.fullmatch(attempt["next"]) else "/"
    response = RedirectResponse(f"{sign_in.settings.public_url}{page}", 303, PAGE_HEADERS)
    await to_thread(sign_in.sessions.start, Session(identity=identity, id_token=id_token), response)
    return response


def _cookie_for(state: str) -> str:
    """One for each attempt, so that two tabs can sign in at once."""
    return "trivium_attempt_" + re.sub(r"[^A-Za-z0-9]", "", state)[:8]


def _failure(error: TriviumError) -> Response:
    problem = problem_for(error)
    return HTMLResponse(_FAILED.render(detail=problem.detail), problem.status, PAGE_HEADERS)
