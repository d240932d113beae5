"""Has a running server call a tool, under its own keys and limits."""

from contextlib import suppress
from functools import cache
from typing import Any

import httpx
from mcp import types
from pydantic import ValidationError

from core.errors import TriviumError

_TIMEOUT = httpx.Timeout(None, connect=10)  # the server holds a query to its own deadline
_HEADERS = {
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": "2025-06-18",
}
_certificates = cache(httpx.create_ssl_context)  # reading them takes longer than a search


async def forward(
    address: str, key: str, name: str, arguments: dict[str, Any], *, may_use_proxy: bool
) -> dict[str, Any]:
    """One POST, since Trivium's `/mcp` needs no handshake. Cancelling hangs up, which stops it."""
    call = {"name": name, "arguments": arguments}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    try:
        async with httpx.AsyncClient(
            base_url=address,
            headers=_HEADERS,
            timeout=_TIMEOUT,
            trust_env=may_use_proxy,
            verify=_certificates(),
        ) as http:
            credentials = {b"Authorization": f"Bearer {key}".encode()} if key else {}
            return _result_in(await http.post("mcp", json=message, headers=credentials))
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise TriviumError(f"The server at {address} can't be reached ({error}).") from error


def _result_in(response: httpx.Response) -> dict[str, Any]:
    with suppress(ValidationError):
        match types.jsonrpc_message_adapter.validate_json(response.content):
            case types.JSONRPCError(error=error):
                raise TriviumError(error.message)
            case types.JSONRPCResponse(result={"isError": True, "content": [{"text": cause}]}):
                raise TriviumError(cause)
            case types.JSONRPCResponse(result={"structuredContent": dict(result)}):
                return result
    raise TriviumError(
        f"{response.url} answered {response.status_code}, and not as Trivium does. Check --url."
    )
