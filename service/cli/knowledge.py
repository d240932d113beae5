"""`trivium enrich` and `trivium export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from service.cli import terminal
from service.cli.options import (
    DEFAULT_COLLECTION,
    AsJson,
    Collection,
    ConfigFile,
    MaxCost,
    Url,
    open_client,
)

if TYPE_CHECKING:
    from indexers.pipeline.enrichment_records import EnrichEstimate, EnrichResult

commands = typer.Typer()


@commands.command()
def enrich(
    context: typer.Context,
    collection: Collection = DEFAULT_COLLECTION,
    max_cost: MaxCost = None,
    max_tokens: Annotated[int | None, Option(min=0, help="The most tokens to spend.")] = None,
    max_windows: Annotated[int | None, Option(min=0, help="The most windows to send.")] = None,
    summaries: Annotated[bool, Option(help="Also have the communities described.")] = True,
    estimate: Annotated[
        bool, Option("--estimate", help="Say what it would cost, and stop.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
    config: ConfigFile = None,
) -> None:
    """Have an LLM extract facts from the prose.

    Run again, it goes on from where it stopped.
    """
    from indexers.pipeline.enrichment_records import Caps

    caps = Caps(
        max_cost_usd=max_cost, max_tokens=max_tokens, max_windows=max_windows, summaries=summaries
    )
    with open_client(context, config, url) as client:
        guess = client.estimate_enrichment(collection, caps)
        if estimate:
            terminal.report(guess, estimated(guess), as_json)
            return
        terminal.note(estimated(guess))
        with terminal.progress_bar() as progress:
            result = client.enrich(collection, caps, progress)
    terminal.report(result, described(result), as_json)


@commands.command()
def export(
    context: typer.Context,
    file: Annotated[Path, Argument(help="Such as graph.graphml.")],
    collection: Collection = DEFAULT_COLLECTION,
    url: Url = None,
    config: ConfigFile = None,
) -> None:
    """Write a collection's pages, passages, entities and facts as GraphML."""
    from core.stores.permissions import OWNER_ONLY, restrict
    from core.text.files import replace_file

    with open_client(context, config, url) as client:
        replace_file(file, client.graphml(collection), OWNER_ONLY)
    restrict(file)  # one that it replaced may have been open
    terminal.say(f"Wrote {file}.")


def estimated(guess: "EnrichEstimate") -> str:
    return (
        f"{guess.windows:,} windows and {guess.summaries:,} summaries: "
        f"about {guess.tokens:,} tokens, {_cost(guess.cost_usd)}."
    )


def described(result: "EnrichResult") -> str:
    tokens = result.prompt_tokens + result.completion_tokens
    return (
        f"{result.facts:,} facts from {result.windows + result.cached:,} windows "
        f"({result.dropped:,} more were dropped), and {result.summaries:,} summaries: "
        f"{tokens:,} tokens, {_cost(result.cost_usd)}, {result.seconds:,.0f} s."
        + f" {result.failed:,} calls failed." * bool(result.failed)
        + f" It stopped at {result.stopped_by}." * bool(result.stopped_by)
        + f" {result.remaining:,} windows remain; run it again for those." * bool(result.remaining)
    )


def _cost(cost_usd: float | None) -> str:
    return "at an unknown price" if cost_usd is None else f"${cost_usd:,.4f}"
