"""The options that several commands share."""

import math
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from core.documents import check_collection_name
from core.errors import InvalidInput
from service.config import Config, config_file, load_config


def collection_name(name: str | None) -> str | None:
    try:
        return name if name is None else check_collection_name(name)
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
Url = Annotated[str | None, Option(help="A server to use. Its key is read from TRIVIUM_API_KEY.")]


def load(context: typer.Context, path: Path | None) -> Config:
    """`--config` may stand before or after the command's name."""
    return load_config(path or context.obj)


def file_of(context: typer.Context, path: Path | None) -> Path:
    return config_file(path or context.obj)
