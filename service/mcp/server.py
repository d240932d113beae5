"""The tools as an MCP server, whatever carries its messages and wherever the tools run."""

import asyncio
import inspect
import json
import logging
from collections.abc import Awaitable, Callable
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import Server

from core.errors import TriviumError
from core.validation import unknown_name
from service.mcp.tools import TOOLS

logger = logging.getLogger(__name__)

ToolRunner = Callable[[str, dict[str, Any]], Awaitable[dict[str, Any]]]
"""From a tool's name and arguments to its result."""

_INSTRUCTIONS = files(__package__).joinpath("instructions.txt").read_text("utf-8").strip()
_VERSION = version("trivium-rag")


def create_server(run_tool: ToolRunner) -> Server[Any]:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[*map(_described, TOOLS)])

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, unknown_name("tool", call.name, TOOLS))
        try:
            result = await _cancelled_at_most_once(run_tool(call.name, call.arguments or {}))
        except TriviumError as error:  # as a result, since the model can often correct its call
            return types.CallToolResult(content=[_text(str(error))], is_error=True)
        except Exception:
            logger.exception("Unexpected error")
            message = "Trivium failed unexpectedly. Its log has the details."
            raise MCPError(types.INTERNAL_ERROR, message) from None
        text = _text(json.dumps(result, ensure_ascii=False))
        return types.CallToolResult(content=[text], structured_content=result)

    return Server(
        "trivium",
        version=_VERSION,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


@cache
def _described(name: str) -> types.Tool:
    tool = TOOLS[name]
    return types.Tool(
        name=name,
        description=inspect.getdoc(tool.run),
        input_schema=tool.arguments.model_json_schema(),
        output_schema=tool.result.model_json_schema(mode="serialization"),
        annotations=types.ToolAnnotations(
            read_only_hint=tool.is_read_only, destructive_hint=False, open_world_hint=False
        ),
    )


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text.encode(errors="backslashreplace").decode())


async def _cancelled_at_most_once(work: Awaitable[dict[str, Any]]) -> dict[str, Any]:
    """The SDK cancels again at every `await`, which would stop a query from settling its bill."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    finally:
        if task.cancel():
            with anyio.CancelScope(shield=True):
                await asyncio.wait([task])
