"""Carries an ingestion out, and tells how it went."""

import time
from collections.abc import Callable
from functools import partial

from core.errors import InvalidInput, NotYetSearchable, TriviumError
from indexers.folders import Listing
from indexers.haul import Haul
from indexers.indexer import IngestResult
from service.cli import terminal
from service.clients import Client
from service.ingestion import Ingestion

_SKIPPED_SHOWN = 5
_RETRY_S = 5


def ingest_into(
    client: Client, ingestion: Ingestion, listing: Listing, as_json: bool = False
) -> Haul:
    haul = _plan(client, ingestion, listing)
    show = partial(_show_summary, haul, as_json)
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
        why = "empty, links, or of another type"
        terminal.note(f"Skipped {len(haul.skipped)} ({why}): {names}", "yellow")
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


def rehearse(client: Client, ingestion: Ingestion, listing: Listing, as_json: bool) -> Haul:
    haul = _plan(client, ingestion, listing)
    actions: dict[str, list[str]] = {"add": [], "replace": [], "remove": haul.orphans}
    for document in haul.documents:
        stored = client.document(ingestion.collection, document.id)
        if not stored or stored.fingerprint != document.fingerprint:
            actions["replace" if stored else "add"].append(document.id)
    added, replaced, removed = map(len, actions.values())
    unchanged = len(haul.unchanged) + len(haul.documents) - added - replaced
    terminal.report(
        {"collection": ingestion.collection, **actions, "unchanged": unchanged} | _files(haul),
        "".join(f"would {action:7} {id_}\n" for action, ids in actions.items() for id_ in ids)
        + f"Dry run on {ingestion.collection!r}: {added} to add, {replaced} to replace, "
        f"{unchanged} unchanged, {removed} to remove. {_left_out(haul)}",
        as_json,
    )
    return haul


def _show_summary(haul: Haul, as_json: bool, result: IngestResult) -> None:
    removed = f" {len(haul.orphans)} removed." * bool(haul.orphans)
    warnings = haul.warnings + result.warnings
    terminal.report(
        dict(result) | {"removed": len(haul.orphans)} | _files(haul) | {"warnings": warnings},
        f"Collection {result.collection!r}: {result.added} documents added, {result.replaced} "
        f"replaced, {result.unchanged} unchanged ({result.passages} passages written, "
        f"{result.embedded} embedded).{removed} {_left_out(haul)}",
        as_json,
    )


def _files(haul: Haul) -> dict[str, list[str]]:
    return {"skipped": haul.skipped, "failed": haul.problems, "warnings": haul.warnings}


def _left_out(haul: Haul) -> str:
    return f"Files: {len(haul.skipped)} skipped, {len(haul.problems)} failed."


def must_repeat(attempt: Callable[[], None]) -> bool:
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
