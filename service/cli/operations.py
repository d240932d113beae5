"""The commands that look after an installation."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from service.cli import terminal
from service.cli.options import AsJson, ConfigFile, collection_name, file_of, load

commands = typer.Typer()
models = typer.Typer(no_args_is_help=True, help="Manage the local models.")
commands.add_typer(models, name="models")


@commands.command()
def init(context: typer.Context, config: ConfigFile = None) -> None:
    """Write a trivium.toml that describes every setting."""
    from core.stores.permissions import restrict
    from service.config.template import write_template

    write_template(file := file_of(context, config))
    restrict(file)  # keys may go in it
    terminal.say(f"Wrote {file}. Remove the # before any setting that you change.")


@commands.command()
def worker(context: typer.Context, config: ConfigFile = None) -> None:
    """Take background jobs from the PostgreSQL catalog, until stopped."""
    import signal
    from contextlib import suppress

    from service.app.logs import log_as_a_server
    from service.app.worker import working

    settings = load(context, config)
    log_as_a_server(settings.log)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), working(settings) as runner:
        terminal.say("Waiting for jobs. Ctrl-C stops it.")
        runner.wait()
        raise typer.Exit(1)  # its thread has died, and has logged why


@commands.command()
def reindex(
    context: typer.Context,
    collection: Annotated[
        str | None, Option(callback=collection_name, help="Unset, every collection.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Rebuild the indexes from the stored documents, also for a new encoder."""
    from service.app.application import open_application
    from service.config import data_folder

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
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Write every collection and run to one file. Servers can keep running."""
    from service.app import backups
    from service.config import data_folder

    with terminal.progress_bar() as progress:
        saved = backups.back_up(load(context, config), data_folder(), file, progress)
    size_mb = file.stat().st_size / 1e6
    terminal.show_collections(saved, f"Wrote {file} ({size_mb:,.1f} MB).", as_json)


@commands.command()
def restore(
    context: typer.Context,
    file: Annotated[Path, Argument(help="A backup, or an embedded data folder.")],
    replace: Annotated[
        bool, Option("--replace", help="Overwrite collections of the same name.")
    ] = False,
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Add a backup's collections and runs to the configured stores, and index them."""
    from service.app import backups
    from service.config import data_folder

    with terminal.progress_bar() as progress:
        restored = backups.restore(load(context, config), data_folder(), file, replace, progress)
    terminal.show_collections(restored, f"Restored {file}.", as_json)


@commands.command()
def doctor(context: typer.Context, as_json: AsJson = False, config: ConfigFile = None) -> None:
    """Check the config, the stores and the models, and say how to fix what fails."""
    from service.app.doctor import examine

    if terminal.show_findings(examine(config or context.obj), as_json):
        raise typer.Exit(1)


@models.command()
def pull(context: typer.Context, config: ConfigFile = None) -> None:
    """Download and convert the configured models, so that later runs need no network."""
    from service.config import model_folder
    from service.wiring.models import Models

    Models(load(context, config)).load()
    terminal.say(f"The models are ready in {model_folder()}.")
