"""`trivium runs`: recorded runs, their statistics, feedback and reviews."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from core.errors import InvalidInput
from service.cli import terminal
from service.cli.options import (
    DEFAULT_COLLECTION,
    AsJson,
    Collection,
    ConfigFile,
    Url,
    collection_name,
    finite,
    load,
    open_client,
)

if TYPE_CHECKING:
    from service.clients import Client

commands = typer.Typer(no_args_is_help=True, help="Inspect past runs, give feedback, and review.")

_AnyCollection = Annotated[
    str | None, Option(callback=collection_name, help="Only this collection's.")
]
_Flow = Annotated[str | None, Option(help="Only this flow's.")]
_Limit = Annotated[int, Option(min=1, max=1000, help="The most to list.")]
_Answer = Annotated[str | None, Option(help="The right answer.")]
_Note = Annotated[str | None, Option(help="What is wrong, or why.")]


@commands.command("list")
def list_runs(
    context: typer.Context,
    collection: _AnyCollection = None,
    flow: _Flow = None,
    conversation: Annotated[str | None, Option(help="Only this conversation's.")] = None,
    limit: _Limit = 20,
    as_json: AsJson = False,
    url: Url = None,
    config: ConfigFile = None,
) -> None:
    """List the newest runs."""
    from core.text.files import parse_record
    from router.runs.records import RunSearch
    from service.cli import run_views

    fields = {"collection": collection, "flow": flow, "conversation_id": conversation}
    search = parse_record(fields, "Bad option", RunSearch)
    with open_client(context, config, url) as client:
        found = client.runs(search, limit)
    terminal.show_json({"runs": found}) if as_json else run_views.show_runs(found)


@commands.command()
def show(
    context: typer.Context,
    run_id: Annotated[str, Argument(help="From `trivium runs list`, or `last`.")],
    as_json: AsJson = False,
    url: Url = None,
    config: ConfigFile = None,
) -> None:
    """Show a run's answer, and the timeline of its steps."""
    from service.cli import run_views

    with open_client(context, config, url) as client:
        run = client.run(_run_id(client, run_id))
    terminal.show_json(run) if as_json else run_views.show_run(run)


@commands.command()
def stats(
    context: typer.Context,
    collection: _AnyCollection = None,
    flow: _Flow = None,
    days: Annotated[float, Option(callback=finite, help="The length of each period.")] = 7,
    until: Annotated[str | None, Option(help="When the later period ends, in ISO form.")] = None,
    as_json: AsJson = False,
    url: Url = None,
    config: ConfigFile = None,
) -> None:
    """Show branch coverage, and the drift from one period to the next."""
    from core.text.files import parse_record
    from router.runs.statistics import StatsRequest
    from service.cli import run_views

    fields = {"collection": collection, "flow": flow, "days": days, "until": until}
    asked = parse_record(fields, "Bad option", StatsRequest)
    with open_client(context, config, url) as client:
        found = client.run_stats(asked)
    terminal.show_json(found) if as_json else run_views.show_stats(found)


@commands.command()
def feedback(
    context: typer.Context,
    run_id: Annotated[str, Argument(help="From `trivium runs list`, or `last`.")],
    verdict: Annotated[str, Argument(help="approved or rejected.")],
    answer: _Answer = None,
    note: _Note = None,
    url: Url = None,
    config: ConfigFile = None,
) -> None:
    """Approve or reject a run's answer."""
    from core.text.files import parse_record
    from router.runs.records import Feedback

    fields = {"verdict": verdict, "answer": answer, "note": note}
    feedback = parse_record(fields, "Bad feedback", Feedback)
    with open_client(context, config, url) as client:
        run = client.give_feedback(_run_id(client, run_id), feedback)
    terminal.say(f"Run {run.run_id} is {verdict}.")


@commands.command()
def export(
    context: typer.Context,
    out: Annotated[Path, Option(help="A new folder for the suite.")],
    collection: Collection = DEFAULT_COLLECTION,
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Write the approved and corrected runs as a suite, for `eval` and `tune`."""
    from service.app.run_export import export_suite

    kept, outdated = export_suite(load(context, config), collection, out)
    said = f"Wrote {kept:,} questions to {out}. Next: trivium eval {out} --out reports/runs"
    terminal.report({"questions": kept, "outdated": outdated}, said, as_json)
    if outdated:
        terminal.note(f"Left out {outdated:,} runs whose documents have changed since.", "yellow")


@commands.command()
def reviews(
    context: typer.Context,
    collection: _AnyCollection = None,
    limit: _Limit = 20,
    as_json: AsJson = False,
    url: Url = None,
    config: ConfigFile = None,
) -> None:
    """List the runs that wait for a review, oldest first."""
    from service.cli import run_views

    with open_client(context, config, url) as client:
        found = client.reviews(collection, limit)
    terminal.show_json({"reviews": found}) if as_json else run_views.show_reviews(found)


@commands.command()
def review(
    context: typer.Context,
    review_id: Annotated[str, Argument(help="From `trivium runs reviews`, or `next`.")],
    decision: Annotated[str, Argument(help="approve, edit or reject.")],
    answer: _Answer = None,
    choice: Annotated[str | None, Option(help="The right option, for a decision.")] = None,
    note: _Note = None,
    as_json: AsJson = False,
    url: Url = None,
    config: ConfigFile = None,
) -> None:
    """Settle a review, so that its run goes on."""
    from core.text.files import parse_record
    from router.flows.pausing import ReviewDecision

    fields = {"decision": decision, "answer": answer, "choice": choice, "note": note}
    verdict = parse_record(fields, "Bad decision", ReviewDecision)
    with open_client(context, config, url) as client:
        if review_id == "next":
            if not (waiting := client.reviews(None, 1)):
                raise InvalidInput("No run waits for a review.")
            review_id = waiting[0].id
        response = client.decide_review(review_id, verdict)
    terminal.show_json(response) if as_json else terminal.show_answer(response)


def _run_id(client: "Client", given: str) -> str:
    from router.runs.records import RunSearch

    if given != "last":
        return given
    if not (newest := client.runs(RunSearch(), 1)):
        raise InvalidInput("No run has been recorded yet. Ask something first.")
    return newest[0].run_id
