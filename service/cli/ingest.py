"""`trivium ingest`."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from core.documents import DEFAULT_COLLECTION
from core.errors import InvalidInput, NotYetSearchable, TriviumError
from core.text.files import check_encoding
from indexers.folders import Finder, Listing
from indexers.haul import Haul
from indexers.indexer import IngestResult
from service.cli import terminal
from service.cli.options import Collection, ConfigFile, Url, load
from service.clients import Client, connect
from service.ingestion import Ingestion

commands = typer.Typer()

_SKIPPED_SHOWN = 5
_RETRY_S = 5


def _encoding(name: str | None) -> str | None:
    try:
        return name and check_encoding(name)
    except ValueError as error:
        raise InvalidInput(f"--encoding: {error}") from error


@commands.command()
def ingest(
    context: typer.Context,
    paths: Annotated[list[Path], Argument(help="Files, or folders of them.")],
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
    watch: Annotated[bool, Option("--watch", help="Keep following changes, until Ctrl-C.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would happen.")] = False,
    url: Url = None,
    config: ConfigFile = None,
) -> None:
    """Add documents, or replace those that have changed."""
    settings, finder = load(context, config), Finder(include or (), exclude or ())
    ingestion = Ingestion(paths, collection, settings.files, finder, encoding, sync)

    def once() -> None:
        listing = ingestion.list_files()
        with connect(settings, url) as client:  # each time, so that others can use the data folder
            haul = (_rehearse if dry_run else ingest_into)(client, ingestion, listing)
        if haul.problems:
            rest = "The rest would be." if dry_run else "The rest were."
            raise InvalidInput(f"{len(haul.problems)} of the files couldn't be indexed. {rest}")

    if not watch:
        once()
        return
    ingestion.list_files()
    terminal.note("Watching for changes. Ctrl-C stops it.")
    is_due = False
    for has_changed in ingestion.changes():
        is_due = (has_changed or is_due) and _must_repeat(once)


def ingest_into(client: Client, ingestion: Ingestion, listing: Listing) -> Haul:
    haul = _plan(client, ingestion, listing)
    show = partial(_show_summary, haul)
    try:
        with terminal.progress_bar() as progress:
            result = ingestion.apply(client, haul, progress)
    except NotYetSearchable as outage:
        show(IngestResult.model_validate(outage.stored))
        raise
    for warning in result.warnings:
        terminal.note(f"Note: {warning}", "yellow")
    show(result)
    return haul


def _plan(client: Client, ingestion: Ingestion, listing: Listing) -> Haul:
    with terminal.progress_bar() as progress:
        haul = ingestion.plan(client, listing, progress)
    if haul.skipped:
        names = ", ".join(haul.skipped[:_SKIPPED_SHOWN]) + ", …" * (
            len(haul.skipped) > _SKIPPED_SHOWN
        )
        terminal.note(f"Skipped {len(haul.skipped)} (empty, or of another type): {names}", "yellow")
    for warning in haul.warnings:
        terminal.note(f"Note: {warning}", "yellow")
    for problem in haul.problems:
        terminal.note(f"Not indexed: {problem}", "red")
    if not haul.documents and not haul.unchanged:
        hint = "" if listing.files else " Check the files' types, and any --include or --exclude."
        raise InvalidInput(
            f"No document could be read from those paths, so nothing was indexed.{hint}"
        )
    return haul


def _rehearse(client: Client, ingestion: Ingestion, listing: Listing) -> Haul:
    haul = _plan(client, ingestion, listing)
    actions: dict[str, list[str]] = {"add": [], "replace": [], "remove": haul.orphans}
    for document in haul.documents:
        stored = client.document(ingestion.collection, document.id)
        if not stored or stored.fingerprint != document.fingerprint:
            actions["replace" if stored else "add"].append(document.id)
    for action, ids in actions.items():
        for id_ in ids:
            terminal.say(f"would {action:7} {id_}")
    added, replaced, removed = map(len, actions.values())
    unchanged = len(haul.unchanged) + len(haul.documents) - added - replaced
    terminal.say(
        f"Dry run on {ingestion.collection!r}: {added} to add, {replaced} to replace, {unchanged} "
        f"unchanged, {removed} to remove. {_left_out(haul)}"
    )
    return haul


def _show_summary(haul: Haul, result: IngestResult) -> None:
    removed = f" {len(haul.orphans)} removed." * bool(haul.orphans)
    terminal.say(
        f"Collection {result.collection!r}: {result.added} documents added, {result.replaced} "
        f"replaced, {result.unchanged} unchanged ({result.passages} passages written, "
        f"{result.embedded} embedded).{removed} {_left_out(haul)}"
    )


def _left_out(haul: Haul) -> str:
    return f"Files: {len(haul.skipped)} skipped, {len(haul.problems)} failed."


def _must_repeat(attempt: Callable[[], None]) -> bool:
    """Bad input waits for the next change. Anything else may mend itself."""
    try:
        attempt()
    except InvalidInput as error:
        terminal.note(f"Error: {error}", "red")
    except TriviumError as error:
        terminal.note(f"Error: {error} Trying again in {_RETRY_S} s.", "red")
        time.sleep(_RETRY_S)
        return True
    return False
