"""Carries an ingestion out, and tells how it went."""

import time
from collections.abc import Callable
from functools import partial

from core.errors import InvalidInput, NotYetSearchable, TriviumError
from indexers.pipeline.indexer import IngestResult
from indexers.pipeline.ingest_plan import IngestPlan
from indexers.sources.listing import Listing
from service.cli import terminal
from service.clients import Client
from service.clients.ingestion import Ingestion

_SKIPPED_SHOWN = 5
_RETRY_S = 5


def ingest_into(
    client: Client, ingestion: Ingestion, listing: Listing, as_json: bool = False
) -> IngestPlan:
    plan = _plan(client, ingestion, listing)
    show = partial(_show_summary, plan, as_json)
    try:
        with terminal.progress_bar() as progress:
            result = ingestion.apply(client, plan, progress)
    except NotYetSearchable as outage:
        show(IngestResult.model_validate(outage.stored))
        raise
    for warning in result.warnings:
        terminal.note(f"Note: {warning}", "yellow")
    show(result)
    return plan


def _plan(client: Client, ingestion: Ingestion, listing: Listing) -> IngestPlan:
    with terminal.progress_bar() as progress:
        plan = ingestion.plan(client, listing, progress)
    if plan.skipped:
        names = ", ".join(plan.skipped[:_SKIPPED_SHOWN]) + ", …" * (
            len(plan.skipped) > _SKIPPED_SHOWN
        )
        why = "empty, links, or of another type"
        terminal.note(f"Skipped {len(plan.skipped)} ({why}): {names}", "yellow")
    for warning in plan.warnings:
        terminal.note(f"Note: {warning}", "yellow")
    for problem in plan.problems:
        terminal.note(f"Not indexed: {problem}", "red")
    if not plan.documents and not plan.unchanged:
        hint = "" if listing.files else " Check the files' types, and any --include or --exclude."
        raise InvalidInput(
            f"No document could be read from those paths, so nothing was indexed.{hint}"
        )
    return plan


def rehearse(client: Client, ingestion: Ingestion, listing: Listing, as_json: bool) -> IngestPlan:
    plan = _plan(client, ingestion, listing)
    actions: dict[str, list[str]] = {"add": [], "replace": [], "remove": plan.to_delete}
    for document in plan.documents:
        stored = client.document(ingestion.collection, document.id)
        if not stored or stored.fingerprint != document.fingerprint:
            actions["replace" if stored else "add"].append(document.id)
    added, replaced, removed = map(len, actions.values())
    unchanged = len(plan.unchanged) + len(plan.documents) - added - replaced
    terminal.report(
        {"collection": ingestion.collection, **actions, "unchanged": unchanged} | _files(plan),
        "".join(f"would {action:7} {id_}\n" for action, ids in actions.items() for id_ in ids)
        + f"Dry run on {ingestion.collection!r}: {added} to add, {replaced} to replace, "
        f"{unchanged} unchanged, {removed} to remove. {_left_out(plan)}",
        as_json,
    )
    return plan


def _show_summary(plan: IngestPlan, as_json: bool, result: IngestResult) -> None:
    removed = f" {len(plan.to_delete)} removed." * bool(plan.to_delete)
    warnings = plan.warnings + result.warnings
    terminal.report(
        dict(result) | {"removed": len(plan.to_delete)} | _files(plan) | {"warnings": warnings},
        f"Collection {result.collection!r}: {result.added} documents added, {result.replaced} "
        f"replaced, {result.unchanged} unchanged ({result.passages} passages written, "
        f"{result.embedded} embedded).{removed} {_left_out(plan)}",
        as_json,
    )


def _files(plan: IngestPlan) -> dict[str, list[str]]:
    return {"skipped": plan.skipped, "failed": plan.problems, "warnings": plan.warnings}


def _left_out(plan: IngestPlan) -> str:
    return f"Files: {len(plan.skipped)} skipped, {len(plan.problems)} failed."


def must_repeat(attempt: Callable[[], None]) -> bool:
    """Bad input waits for the next change. Anything else may pass by itself."""
    try:
        attempt()
    except InvalidInput as error:
        terminal.note(f"Error: {error}", "red")
    except TriviumError as error:
        terminal.note(f"Error: {error} Trying again in {_RETRY_S} s.", "red")
        time.sleep(_RETRY_S)
        return True
    return False
