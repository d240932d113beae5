"""`trivium eval`, and its subcommands."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperGroup

from core.errors import InvalidInput, ModelError
from service.cli import knowledge, terminal
from service.cli.options import (
    DEFAULT_COLLECTION,
    AsJson,
    Collection,
    ConfigFile,
    MaxCost,
    collection_name,
    library,
    load,
    route_names,
)

_MOST_AT_ONCE = 64


class _RunsByDefault(TyperGroup):
    """`eval SUITE` is `eval run SUITE`, even for a suite that is named like a subcommand."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if ctx.resilient_parsing and not args:  # the first word is being completed
            return super().parse_args(ctx, args)
        names_command = args and args[0] in self.commands and not _is_suite(args[0])
        return super().parse_args(ctx, args if names_command else ["run", *args])

    def shell_complete(self, ctx: Any, incomplete: str) -> list[Any]:
        if incomplete.startswith("-"):
            return self.commands["run"].shell_complete(ctx, incomplete)
        return super().shell_complete(ctx, incomplete)


commands = typer.Typer(cls=_RunsByDefault)


@commands.callback()
def evaluation() -> None:
    """Measure the routes on a suite, compare two runs, or draft a suite."""


def _next_route(incomplete: str) -> Iterator[str]:
    *given, _ = incomplete.split(",")
    return (",".join([*given, name]) for name in route_names() if name not in given)


@commands.command()
def run(
    context: typer.Context,
    suites: Annotated[list[Path], Argument(help="Folders, each with a corpus and its questions.")],
    out: Annotated[Path, Option(help="The folder for the records and the report.")],
    routes: Annotated[
        str | None,
        Option(
            autocompletion=_next_route,
            help="Routes, or flow:NAME for a flow, separated by commas.",
            show_default="all that the questions' types call for",
        ),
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
            help="Add to the run in --out, or set it aside and start again.",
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
    fresh: Annotated[
        bool, Option("--fresh", help="Ask the models again, and keep none of their replies.")
    ] = False,
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Measure recall, accuracy, tokens, cost and latency, by route and question type.

    See also `trivium eval compare --help` and `trivium eval generate --help`.
    """
    from core.models.budget import job_budget
    from core.stores.folder import DataFolder
    from eval.harness.runner import EvalPlan, usual_routes
    from eval.harness.variants import variant
    from eval.reporting.floors import Floor
    from eval.suites.format import load_suite
    from service.app.evaluation import EvalOptions, Evaluation
    from service.cli import figures
    from service.cli.evaluation_views import carry_out, show_payoff
    from service.config import data_folder

    settings, floors = load(context, config), [*map(Floor.parse, _split(fail_under or []))]
    written = [] if routes is None else _split([routes]) or [routes]
    try:
        named = dict(variant(each, library(settings)) for each in written)
    except ValueError as error:
        raise InvalidInput(f"--routes: {error}") from error
    if len(named) < len(written):
        raise InvalidInput("--routes: two of the flows have the same name. Rename one's file.")
    loaded, flows = [*map(load_suite, suites)], {name: flow for name, flow in named.items() if flow}
    chosen = [*named] or usual_routes(loaded)
    plan = EvalPlan(loaded, chosen, _split(types or []), limit, not no_answers, judge, flows)
    budget = job_budget(max_cost)
    options = EvalOptions(
        concurrency, resume, discard, budget, reuse_replies=not (fresh or discard)
    )
    job = Evaluation(plan, settings, out, options, collection, enrich)
    if options.reuse_replies or settings.stores.needs_folder:
        DataFolder(data_folder()).make_private()
    if enrich:
        with terminal.progress_bar() as progress:
            for suite, guess in zip(loaded, job.estimate_enrichment(progress), strict=True):
                terminal.note(f"Enriching {suite.name}: {knowledge.estimated(guess)}")
        plain = Evaluation(plan, settings, out / "plain", options, collection)
        carry_out(plain, out / "plain", budget, only_estimate, as_json)
    report = carry_out(job, out, budget, only_estimate, as_json)
    if not as_json:
        figures.show_report(report)
    if enrich:
        show_payoff(plain, job, out, quietly=as_json)
    terminal.report(report, f"Wrote records.jsonl, report.json and report.html to {out}.", as_json)
    if breaches := [breach for floor in floors for breach in floor.breaches(report.rows)]:
        terminal.note("\n".join(f"Failed: {breach}" for breach in breaches), "red")
        raise typer.Exit(1)


@commands.command()
def compare(
    a: Annotated[str, Argument(help="An eval's folder, or FOLDER:ROUTE.")],
    b: Annotated[str, Argument(help="The one to set beside it.")],
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Show what changed from one run to another, question by question."""
    from eval.reporting.comparison import compare_runs
    from service.cli import figures
    from service.cli.evaluation_views import read_side

    (first, route_a), (second, route_b) = read_side(a), read_side(b)
    comparison = compare_runs(first, second, across_routes=bool(route_a and route_b))
    if as_json:
        terminal.show_json(comparison)
    else:
        figures.show_comparison(comparison)


@commands.command()
def generate(
    context: typer.Context,
    out: Annotated[Path, Option(help="A new folder for the suite.")],
    collection: Collection = DEFAULT_COLLECTION,
    questions: Annotated[int, Option(min=1, max=10_000, help="How many to draft.")] = 60,
    types: Annotated[
        list[str] | None,
        Option("--type", help="Any of single_hop, multi_hop, summary. Unset, all."),
    ] = None,
    max_cost: MaxCost = None,
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Draft a model-labelled suite from a collection. Use a strong model."""
    from core.models.budget import job_budget
    from core.validation import unknown_name
    from eval.drafting.questions import SHARES, quotas
    from service.app.drafting import draft_suite
    from service.cli.evaluation_views import show_spending
    from service.wiring.models import Models

    settings, kinds, budget = (
        load(context, config),
        _split(types or [*SHARES]),
        job_budget(max_cost),
    )
    for kind in set(kinds) - SHARES.keys():
        raise InvalidInput(f"--type: {unknown_name('type', kind, SHARES)}")
    llm, wanted = Models(settings, budget).llm("judge"), quotas(kinds, questions)
    with suppress(OSError):  # drafting says what is wrong with it
        out.mkdir(0o700, parents=True)  # it gets a copy of the collection
    with terminal.progress_bar() as progress:
        drafter = draft_suite(settings, collection, llm, wanted, out, progress)
    for reason, count in drafter.dropped.most_common():
        terminal.note(f"Dropped {count}: {reason}.", "yellow")
    show_spending(budget)
    if not drafter.kept:
        raise ModelError("No question could be drafted. Try a stronger model, or more documents.")
    counts = ", ".join(f"{drafter.kept[kind]} of {count} {kind}" for kind, count in wanted.items())
    terminal.report(
        {"wanted": wanted, "kept": drafter.kept, "dropped": drafter.dropped},
        f"Wrote {counts} to {out}. They are model-labelled: read them before use.",
        as_json,
    )


def _is_suite(name: str) -> bool:
    if not Path(name).exists():
        return False
    from eval.suites.format import is_suite

    return is_suite(Path(name))


def _split(lists: list[str]) -> list[str]:
    items = (item.strip() for each in lists for item in each.split(","))
    return list(dict.fromkeys(filter(None, items)))
