"""`POST /mcp`: the MCP tools, behind the same guard and limits as every other route."""

from asyncio import to_thread
from collections.abc import Awaitable
from importlib import import_module

from fastapi import APIRouter, Request, Response

from service.http.failures import MCP_PATH
from service.http.guard import CurrentCaller
from service.http.hangups import unless_caller_leaves

routes = APIRouter(include_in_schema=False)  # MCP describes itself


@routes.post(MCP_PATH)
async def mcp(request: Request, caller: CurrentCaller) -> Response:
    await request.body()  # before the connection is watched for a hang-up
    # The SDK takes a second to import, which a server that has no MCP clients is spared.
    transport = await to_thread(import_module, "service.http.mcp_transport")
    reply: Awaitable[Response] = transport.reply_to(request, caller)
    return await unless_caller_leaves(request, reply)
