"""`trivium eval`, and its subcommands."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic_core import to_json
from typer import Argument, Option
from typer.core import TyperGroup

from core.documents import DEFAULT_COLLECTION
from core.errors import InvalidInput, ModelError, SpendingCapReached
from core.models.spending import Purse
from core.text.files import replace_file
from core.validation import unknown_name
from eval.drafting.questions import SHARES, quotas
from eval.records import Record, read_records
from eval.reporting.comparison import compare_runs
from eval.reporting.floors import Floor
from eval.reporting.report import Report
from eval.runner import Plan, usual_routes
from eval.suites import is_suite, load_suite
from router.request import check_route
from service.application import Models
from service.cli import figures, knowledge, terminal
from service.cli.options import (
    AsJson,
    Collection,
    ConfigFile,
    MaxCost,
    collection_name,
    load,
)
from service.drafting import draft_suite
from service.evaluation import Conduct, Evaluation

_INTERRUPTED = 130
_MOST_AT_ONCE = 64


class _RunsByDefault(TyperGroup):
    """`eval SUITE` is `eval run SUITE`, even for a suite that is named like a subcommand."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        names_command = args and args[0] in self.commands and not is_suite(Path(args[0]))
        return super().parse_args(ctx, args if names_command else ["run", *args])


commands = typer.Typer(cls=_RunsByDefault)


@commands.callback()
def evaluation() -> None:
    """Measure the routes on a suite, compare two runs, or draft a suite."""


@commands.command()
def run(
    context: typer.Context,
    suites: Annotated[list[Path], Argument(help="Folders, each with a corpus and its questions.")],
    out: Annotated[Path, Option(help="The folder for the records and the report.")],
    routes: Annotated[
        str | None,
        Option(help="Separated by commas.", show_default="all that the questions' types call for"),
    ] = None,
    types: Annotated[
        list[str] | None, Option("--type", help="Only questions of this type.")
    ] = None,
    limit: Annotated[int | None, Option(min=1, help="A seeded sample of each suite.")] = None,
    no_answers: Annotated[bool, Option("--no-answers", help="Measure retrieval only.")] = False,
    judge: Annotated[bool, Option("--judge", help="Also have an LLM grade the answers.")] = False,
    enrich: Annotated[bool, Option("--enrich", help="Run without and with enriching.")] = False,
    collection: Annotated[
        str | None, Option(callback=collection_name, help="Use this collection's settings.")
    ] = None,
    concurrency: Annotated[int, Option(min=1, max=_MOST_AT_ONCE, help="Questions at once.")] = 1,
    resume: Annotated[
        bool | None,
        Option(
            "--resume/--restart",
            help="Add to the run in --out, or start again.",
            show_default="go on if it is unfinished",
        ),
    ] = None,
    only_estimate: Annotated[
        bool, Option("--estimate", help="Say what the run would cost, and stop.")
    ] = False,
    max_cost: MaxCost = None,
    fail_under: Annotated[
        list[str] | None,
        Option(help="Exit 1 under this accuracy, or METRIC=VALUE. May be repeated."),
    ] = None,
    discard: Annotated[
        bool, Option("--discard", help="Delete the suites' indexes afterwards.")
    ] = False,
    config: ConfigFile = None,
) -> None:
    """Measure recall, accuracy, tokens, cost and latency, by route and question type.

    See also `trivium eval compare --help` and `trivium eval generate --help`.
    """
    settings, floors = load(context, config), [*map(Floor.parse, _split(fail_under or []))]
    try:
        named = [] if routes is None else [*map(check_route, _split([routes]) or [routes])]
    except ValueError as error:
        raise InvalidInput(f"--routes: {error}") from error
    loaded = [*map(load_suite, suites)]
    chosen = named or usual_routes(loaded)
    plan = Plan(loaded, chosen, _split(types or []), limit, not no_answers, judge)
    purse = Purse(max_cost)
    conduct = Conduct(concurrency, resume, discard, purse)
    job = Evaluation(plan, settings, out, conduct, collection, enrich)
    if enrich:
        with terminal.progress_bar() as progress:
            for suite, guess in zip(loaded, job.estimate_enrichment(progress), strict=True):
                terminal.note(f"Enriching {suite.name}: {knowledge.estimated(guess)}")
        plain = Evaluation(plan, settings, out / "plain", conduct, collection)
        _carry_out(plain, out / "plain", purse, only_estimate)
    report = _carry_out(job, out, purse, only_estimate)
    figures.show_report(report)
    if enrich:
        _show_payoff(plain, job, out)
    terminal.say(f"Wrote records.jsonl, report.json and report.html to {out}.")
    if breaches := [breach for floor in floors for breach in floor.breaches(report.rows)]:
        terminal.note("\n".join(f"Failed: {breach}" for breach in breaches), "red")
        raise typer.Exit(1)


def _carry_out(job: Evaluation, out: Path, purse: Purse, only_estimate: bool) -> Report:
    if kept := len(job.journal.records):
        terminal.note(f"Going on from the {kept} records in {out}.")
    if job.is_paid or only_estimate:
        _estimate(job, purse.cap_usd, only_estimate)
    if job.journal.set_aside:
        terminal.note(f"The unfinished run in {out} is set aside as {job.journal.set_aside}.")
    with _resumable(job, out, purse), terminal.progress_bar() as progress:
        return job.run(progress)


def _show_payoff(plain: Evaluation, enriched: Evaluation, out: Path) -> None:
    comparison = compare_runs(plain.journal.records, enriched.journal.records, across_routes=False)
    terminal.say("A is without enriching, and B is with it.")
    figures.show_comparison(comparison)
    for suite, result in enriched.indexing.items():
        terminal.say(f"Enriching {suite}: {knowledge.described(result)}")
    replace_file(
        out / "enrichment.json",
        to_json({"indexing": enriched.indexing, **dict(comparison)}, indent=2),
    )


@commands.command()
def compare(
    a: Annotated[str, Argument(help="An eval's folder, or FOLDER:ROUTE.")],
    b: Annotated[str, Argument(help="The one to set beside it.")],
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Show what changed from one run to another, question by question."""
    (first, route_a), (second, route_b) = _side(a), _side(b)
    comparison = compare_runs(first, second, across_routes=bool(route_a and route_b))
    if as_json:
        typer.echo(comparison.model_dump_json(indent=2).encode())
    else:
        figures.show_comparison(comparison)


@commands.command()
def generate(
    context: typer.Context,
    out: Annotated[Path, Option(help="A new folder for the suite.")],
    collection: Collection = DEFAULT_COLLECTION,
    questions: Annotated[int, Option(min=1, max=10_000, help="How many to draft.")] = 60,
    types: Annotated[
        list[str] | None, Option("--type", help=f"Any of {', '.join(SHARES)}. Unset, all.")
    ] = None,
    max_cost: MaxCost = None,
    config: ConfigFile = None,
) -> None:
    """Draft a model-labelled suite from a collection. It needs a LiteLLM model."""
    settings, kinds, purse = load(context, config), _split(types or [*SHARES]), Purse(max_cost)
    for kind in set(kinds) - SHARES.keys():
        raise InvalidInput(f"--type: {unknown_name('type', kind, SHARES)}")
    llm, wanted = Models(settings, purse).llm("judge", "Drafting a suite"), quotas(kinds, questions)
    with terminal.progress_bar() as progress:
        drafter = draft_suite(settings, collection, llm, wanted, out, progress)
    for reason, count in drafter.dropped.most_common():
        terminal.note(f"Dropped {count}: {reason}.", "yellow")
    _show_spending(purse)
    if not drafter.kept:
        raise ModelError("No question could be drafted. Try a stronger model, or more documents.")
    counts = ", ".join(f"{drafter.kept[kind]} of {count} {kind}" for kind, count in wanted.items())
    terminal.say(f"Wrote {counts} to {out}. They are model-labelled: read them before use.")


def _estimate(job: Evaluation, max_cost: float | None, then_stop: bool) -> None:
    with terminal.progress_bar() as progress:
        estimate = job.estimate(progress)
    lines = [f"Estimate for the answers: {estimate.answers}."]
    if estimate.escalations.tokens:
        lines.append(f"Escalation could add up to {estimate.escalations}.")
    if estimate.judging.tokens:
        lines.append(f"The judge adds {estimate.judging}.")
    (terminal.say if then_stop else terminal.note)(" ".join(lines))
    if then_stop:
        raise typer.Exit
    if max_cost is not None and ((estimate.answers + estimate.judging).cost_usd or 0) > max_cost:
        raise SpendingCapReached(
            f"That is over --max-cost ${max_cost:g}, so nothing was asked. "
            "Raise it, or narrow the run with --limit or --routes."
        )


@contextmanager
def _resumable(job: Evaluation, out: Path, purse: Purse) -> Iterator[None]:
    def advice() -> str:
        return f"{len(job.journal.records)} records are in {out}. Run the same command to go on."

    try:
        yield
    except KeyboardInterrupt:
        terminal.note(f"Interrupted. {advice()}", "yellow")
        sys.exit(_INTERRUPTED)
    except (ModelError, SpendingCapReached) as error:
        raise type(error)(f"{error} {advice()}") from error
    finally:
        _show_spending(purse)


def _show_spending(purse: Purse) -> None:
    if purse.spent_usd:
        terminal.note(f"Spent ${purse.spent_usd:,.4f}.")


def _side(text: str) -> tuple[list[Record], str | None]:
    folder, _, route = text.rpartition(":")
    if not folder or Path(text).exists():
        return read_records(Path(text)), None
    records = read_records(Path(folder))
    if route not in (held := dict.fromkeys(record.route for record in records)):
        raise InvalidInput(f"{folder}: {unknown_name('route', route, held)}")
    return [record for record in records if record.route == route], route


def _split(lists: list[str]) -> list[str]:
    items = (item.strip() for each in lists for item in each.split(","))
    return list(dict.fromkeys(filter(None, items)))
