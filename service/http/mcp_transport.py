"""Streamable HTTP. No session is kept, so any replica can answer, and each call shows its key."""

from typing import Any

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message

from service.app.callers import Caller
from service.http.parameters import ready_application
from service.mcp.server import create_server
from service.mcp.tools import TOOLS, ToolContext


async def reply_to(request: Request, caller: Caller) -> Response:
    """One message, whose key, `Host`, `Origin` and size have been checked."""
    body = await request.body()
    sent: list[Message] = []

    async def run_tool(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        return await TOOLS[name].call(
            arguments, ToolContext(await ready_application(request), caller)
        )

    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    async def send(message: Message) -> None:
        sent.append(message)

    transport = StreamableHTTPSessionManager(
        create_server(run_tool),
        stateless=True,
        json_response=True,
        max_request_body_size=len(body) + 1,
    )
    async with transport.run():
        await transport.handle_request(request.scope, receive, send)
    start, *parts = sent
    content = b"".join(part.get("body", b"") for part in parts)
    return Response(content, start["status"], Headers(raw=start["headers"]))
