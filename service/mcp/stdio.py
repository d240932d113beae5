"""Standard input and output. Each call goes to the server that owns the data folder, if any."""

from pathlib import Path
from typing import Any

from mcp.server.stdio import stdio_server

from core.stores.folder import DataFolder
from service.config import Config
from service.mcp.borrowing import BorrowedFolder
from service.mcp.forwarding import forward
from service.mcp.server import ToolRunner, create_server
from service.mcp.tools import TOOLS
from service.wiring.models import Models


async def serve_stdio(run_tool: ToolRunner) -> None:
    """Until the input ends."""
    server = create_server(run_tool)
    async with stdio_server() as (reader, writer):  # it diverts anything else printed to stderr
        await server.run(reader, writer, server.create_initialization_options())


def tool_runner(
    config: Config, folder: Path, url: str | None, key: str, collection: str | None
) -> ToolRunner:
    """Nothing is opened or loaded before the first call."""
    borrowed = BorrowedFolder(config, folder, Models(config))

    async def run_tool(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        if "collection" in TOOLS[name].arguments.model_fields:
            arguments = arguments | {"collection": arguments.get("collection") or collection}
        if address := url or DataFolder(folder).server_address():
            return await forward(address, key, name, arguments, may_use_proxy=bool(url))
        async with borrowed.access(key) as access:
            return await TOOLS[name].call(arguments, access)

    return run_tool
