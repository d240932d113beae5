"""`trivium ingest`."""

from typing import Annotated

import typer
from typer import Argument, Option

from core.errors import InvalidInput
from service.cli import terminal
from service.cli.options import DEFAULT_COLLECTION, AsJson, Collection, ConfigFile, Url, load

commands = typer.Typer()


def _encoding(name: str | None) -> str | None:
    if not name:
        return None
    from core.text.files import check_encoding

    try:
        return check_encoding(name)
    except ValueError as error:
        raise InvalidInput(f"--encoding: {error}") from error


@commands.command()
def ingest(
    context: typer.Context,
    # Not Paths, which would drop the second slash of a URL.
    paths: Annotated[list[str], Argument(help="Files, or folders of them.")],
    collection: Collection = DEFAULT_COLLECTION,
    include: Annotated[
        list[str] | None,
        Option(help="Take only files like this, such as '*.pdf'. May be repeated."),
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(help="Leave out files or folders like this. May be repeated.")
    ] = None,
    encoding: Annotated[
        str | None, Option(callback=_encoding, help="Of text that isn't UTF-8, such as cp1252.")
    ] = None,
    sync: Annotated[bool, Option("--sync", help="Remove documents whose files are gone.")] = False,
    moved: Annotated[
        bool, Option("--moved", help="Take the place of a file or folder of the same name.")
    ] = False,
    watch: Annotated[bool, Option("--watch", help="Keep following changes, until Ctrl-C.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would happen.")] = False,
    as_json: AsJson = False,
    url: Url = None,
    config: ConfigFile = None,
) -> None:
    """Add documents, or replace those that have changed."""
    from indexers.sources.listing import Finder
    from service.cli.ingest_views import ingest_into, must_repeat, rehearse
    from service.clients import connect
    from service.clients.ingestion import Ingestion

    settings, finder = load(context, config), Finder(include or (), exclude or ())
    ingestion = Ingestion(paths, collection, settings.files, finder, encoding, sync, moved)

    def once() -> None:
        listing = ingestion.list_files()
        with connect(settings, url) as client:  # each time, so that others can use the data folder
            plan = (rehearse if dry_run else ingest_into)(client, ingestion, listing, as_json)
        if plan.problems:
            rest = "The rest would be." if dry_run else "The rest were."
            raise InvalidInput(f"{len(plan.problems)} of the files couldn't be indexed. {rest}")

    if not watch:
        once()
        return
    ingestion.list_files()
    terminal.note("Watching for changes. Ctrl-C stops it.")
    is_due = False
    for has_changed in ingestion.changes():
        is_due = (has_changed or is_due) and must_repeat(once)
