"""The response to an error, in the form that the clients of its path read.

OpenAI's and MCP's clients would hide a problem document's `detail` from their users.
"""

import math
import time
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Scope

from core import errors
from service.http.openai_errors import ChatFailure
from service.http.problems import MEDIA_TYPE, problem_for

OPENAI_PREFIX = "/v1"
MCP_PATH = "/mcp"
RESOURCE_METADATA = "/.well-known/oauth-protected-resource"

_CLIENT_LEFT = 499  # nginx's. No one receives it, but the metrics count it
_JSON_RPC_SERVER_ERROR = -32000


async def handle_error(request: Request, error: Exception) -> Response:
    if isinstance(error, ClientDisconnect):
        return Response(status_code=_CLIENT_LEFT)
    return error_response(error, request.scope)


def error_response(error: Exception, scope: Scope) -> JSONResponse:
    problem = problem_for(error)
    status, headers = problem.status, _headers_for(error, problem.status)
    if problem.detail == str(errors.OutOfMemory()):
        scope["app"].state.out_of_memory_at = time.monotonic()  # for /health
        headers["Retry-After"] = "5"
    home = scope["app"].state.application.config.server.oidc.public_url
    if home and status == HTTPStatus.UNAUTHORIZED:
        resource = MCP_PATH * (scope["path"] == MCP_PATH)
        headers["WWW-Authenticate"] += f' resource_metadata="{home}{RESOURCE_METADATA}{resource}"'
        problem.sign_in_url = f"{home}/auth/login"
    if f"{scope['path']}/".startswith(f"{OPENAI_PREFIX}/"):
        if "Retry-After" not in headers:  # or OpenAI's SDKs would pay for a failure three times
            headers["X-Should-Retry"] = "false"
        status = HTTPStatus.BAD_REQUEST if status == HTTPStatus.UNPROCESSABLE_ENTITY else status
        failure = ChatFailure.of(problem, error)
        return JSONResponse(failure.model_dump(exclude_unset=True), status, headers)
    if scope["path"] == MCP_PATH:
        fault = {"code": _JSON_RPC_SERVER_ERROR, "message": problem.detail}
        return JSONResponse({"jsonrpc": "2.0", "id": None, "error": fault}, status, headers)
    return JSONResponse(problem.model_dump(exclude_unset=True), status, headers, MEDIA_TYPE)


def _headers_for(error: Exception, status: int) -> dict[str, str]:
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    if status == HTTPStatus.REQUEST_TIMEOUT:
        headers["Connection"] = "close"
    if isinstance(error, errors.Starting):
        headers["Retry-After"] = "2"
    if isinstance(error, errors.TryLater):
        headers["Retry-After"] = str(max(math.ceil(error.wait_s), 1))
    return headers
