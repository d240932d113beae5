"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from core.documents import check_collection_name
from core.errors import InvalidInput
from service.config import Config, load_config


def collection_name(name: str | None) -> str | None:
    try:
        return name if name is None else check_collection_name(name)
    except ValueError as error:
        raise InvalidInput(f"--collection: {error}") from error


ConfigFile = Annotated[
    Path | None, Option("--config", help="The config file.", show_default="trivium.toml")
]
Collection = Annotated[str, Option(callback=collection_name, help="The collection to use.")]
Url = Annotated[str | None, Option(help="A server to use. Its key is read from TRIVIUM_API_KEY.")]


def load(context: typer.Context, path: Path | None) -> Config:
    """`--config` may stand before or after the command's name."""
    return load_config(path or context.obj)
