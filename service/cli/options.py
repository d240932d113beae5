"""The options that several commands share."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import router
from core.errors import InvalidInput

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from router.flows.library import Library
    from service.clients import Client
    from service.config import Config

# The modules that define these load Pydantic, which `trivium --help` does without.
DEFAULT_COLLECTION, AUTO = "default", "auto"


def route_names() -> list[str]:
    """Each route is a module, so they can be listed without loading any."""
    modules = Path(router.__file__).with_name("routes").glob("[!_]*.py")
    return [AUTO, *sorted(module.stem.rstrip("_") for module in modules)]


def collection_name(context: typer.Context, name: str | None) -> str | None:
    if name is None or context.resilient_parsing:
        return name
    from core.records.documents import check_collection_name

    try:
        return check_collection_name(name)
    except ValueError as error:
        raise InvalidInput(f"--collection: {error}") from error


def finite(value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter("must be a number")
    return value


AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
MaxCost = Annotated[
    float | None, Option(min=0, callback=finite, help="The most to spend, in US dollars.")
]
ConfigFile = Annotated[
    Path | None, Option("--config", help="The config file.", show_default="trivium.toml")
]
Collection = Annotated[str, Option(callback=collection_name, help="The collection to use.")]
Route = Annotated[
    str, Option(autocompletion=route_names, help=f"One of {', '.join(route_names())}.")
]
NoCache = Annotated[bool, Option("--no-cache", help="Work it out afresh, even if it is cached.")]
Url = Annotated[str | None, Option(help="A server to use. Its key is read from TRIVIUM_API_KEY.")]


def load(context: typer.Context, path: Path | None) -> "Config":
    """`--config` may stand before or after the command's name."""
    from service.config import load_config

    return load_config(path or context.obj)


def open_client(
    context: typer.Context, config: Path | None, url: str | None
) -> "AbstractContextManager[Client]":
    from service.clients import connect

    return connect(load(context, config), url)


def file_of(context: typer.Context, path: Path | None) -> Path:
    from service.config import config_file

    return config_file(path or context.obj)


def library(settings: "Config") -> "Library":
    from router.flows.library import Library
    from service.wiring.components import ROUTES

    return Library(settings.flows.folder, ROUTES)
