"""The commands that look after an installation."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from service import backups
from service.application import open_application
from service.cli import terminal
from service.cli.options import ConfigFile, collection_name, load
from service.config import data_folder
from service.doctor import examine

commands = typer.Typer()


@commands.command()
def reindex(
    context: typer.Context,
    collection: Annotated[
        str | None, Option(callback=collection_name, help="Unset, every collection.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Rebuild the indexes from the stored documents, also for a new encoder."""
    with open_application(load(context, config), data_folder()) as application:
        every = [each.name for each in application.stores.catalog.collections()]
        for name in [collection] if collection else every:
            with terminal.progress_bar() as progress:
                application.reindex(name, progress)
            terminal.say(f"Reindexed {name!r}.")


@commands.command()
def backup(
    context: typer.Context,
    file: Annotated[Path, Argument(help="A new file.")],
    config: ConfigFile = None,
) -> None:
    """Write every collection and run to one file. Servers can keep running."""
    with terminal.progress_bar() as progress:
        saved = backups.back_up(load(context, config), data_folder(), file, progress)
    terminal.show_collections(saved)
    terminal.say(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB).")


@commands.command()
def restore(
    context: typer.Context,
    file: Annotated[Path, Argument(help="A backup, or an embedded data folder.")],
    replace: Annotated[
        bool, Option("--replace", help="Overwrite collections of the same name.")
    ] = False,
    config: ConfigFile = None,
) -> None:
    """Add a backup's collections and runs to the configured stores, and index them."""
    with terminal.progress_bar() as progress:
        restored = backups.restore(load(context, config), data_folder(), file, replace, progress)
    terminal.show_collections(restored)
    terminal.say(f"Restored {file}.")


@commands.command()
def doctor(context: typer.Context, config: ConfigFile = None) -> None:
    """Check the config, the stores and the models, and say how to mend what fails."""
    if terminal.show_findings(examine(config or context.obj)):
        raise typer.Exit(1)
