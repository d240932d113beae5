"""`trivium mcp`."""

import os
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from core.errors import FolderInUse, InvalidInput
from service.cli.options import ConfigFile, Url, collection_name, file_of, load

if TYPE_CHECKING:
    from pathlib import Path

    from service.config import Config

commands = typer.Typer()

_HOST, _PORT = "127.0.0.1", 8000


@commands.command()
def mcp(
    context: typer.Context,
    collection: Annotated[
        str | None, Option(callback=collection_name, help="For calls that name no collection.")
    ] = None,
    url: Url = None,
    http: Annotated[
        bool, Option("--http", help="Serve streamable HTTP at /mcp, beside the rest of the API.")
    ] = False,
    host: Annotated[str | None, Option(help="With --http.", show_default=_HOST)] = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="With --http.", show_default=str(_PORT))
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Serve the MCP tools on standard input and output, with the key in TRIVIUM_API_KEY."""
    if http and (url or collection):
        raise InvalidInput("--url and --collection are for stdio. Leave them out, or --http.")
    if not http and (host or port is not None):
        raise InvalidInput("--host and --port need --http.")
    settings = load(context, config)
    if http:
        port = _PORT if port is None else port
        _over_http(settings, file_of(context, config), host or _HOST, port)
    else:
        _over_stdio(settings, url, collection)


def _over_stdio(settings: "Config", url: str | None, collection: str | None) -> None:
    import asyncio

    from service.config import data_folder
    from service.mcp.stdio import serve_stdio, tool_runner

    key = os.environ.get("TRIVIUM_API_KEY", "").strip()
    asyncio.run(serve_stdio(tool_runner(settings, data_folder(), url, key, collection)))


def _over_http(settings: "Config", file: "Path", host: str, port: int) -> None:
    from core.stores.folder import DataFolder
    from service.cli import terminal
    from service.config import data_folder
    from service.http.failures import MCP_PATH
    from service.http.server import serving

    if address := DataFolder(data_folder()).server_address():
        raise FolderInUse(f"A server has this data folder, and serves MCP at {address}{MCP_PATH}.")
    with serving(settings, file, host, port) as running:
        running.application.warm_up()
        terminal.say(f"Serving MCP at {running.url}{MCP_PATH}. Ctrl-C stops it.")
        running.wait()
