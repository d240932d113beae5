"""`trivium flow`: list, check, draw, run and calibrate flows."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from core.errors import InvalidInput
from service.cli import procedures, terminal
from service.cli.options import (
    DEFAULT_COLLECTION,
    AsJson,
    Collection,
    ConfigFile,
    NoCache,
    Url,
    library,
    load,
    open_client,
)

commands = typer.Typer(no_args_is_help=True, help="Run, check and draft flows.")
commands.add_typer(procedures.commands)

FlowName = Annotated[str, Argument(metavar="FLOW", help="A flow's name, or its file.")]


@commands.command("list")
def list_flows(context: typer.Context, as_json: AsJson = False, config: ConfigFile = None) -> None:
    """List the shipped flows and your own."""
    flows = library(load(context, config)).summaries()
    if as_json:
        return terminal.show_json({"flows": flows})
    for flow in flows:
        marks = [*["shipped"] * flow.is_shipped, *["draft"] * flow.is_draft, flow.version or ""]
        terminal.say(f"{flow.name} ({', '.join(filter(None, marks)) or 'broken'})", "bold")
        terminal.say(f"  {flow.error or flow.description}", "red" if flow.error else None)
        for name, declared in flow.inputs.items():
            default = "" if declared.default is None else f" (default {declared.default})"
            kind = "|".join(declared.options or [declared.type])
            terminal.say(f"  --input {name}={kind}{default}  {declared.description}", "dim")
    return None


@commands.command()
def check(
    context: typer.Context,
    flows: Annotated[
        list[str] | None, Argument(help="Names or files.", show_default="every flow")
    ] = None,
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Check flows, and report each problem by its line."""
    known = library(load(context, config))
    checked = [known.summary(known.locate(each)) for each in flows or known.files()]
    if as_json:
        terminal.show_json({"flows": checked})
    for flow in () if as_json else checked:
        if flow.error:
            terminal.note(flow.error, "red")
        else:
            terminal.say(f"{flow.name}: ok (version {flow.version}{', a draft' * flow.is_draft})")
    if any(flow.error for flow in checked):
        raise typer.Exit(2)


@commands.command()
def show(
    context: typer.Context,
    flow: FlowName,
    as_yaml: Annotated[bool, Option("--yaml", help="Print its file, to start your own.")] = False,
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Draw a flow, in Mermaid."""
    from core.text.files import read_text
    from router.flows.charts import chart_of, mermaid

    known = library(load(context, config))
    chart = chart_of(known.load(file := known.locate(flow)))
    if as_json:
        terminal.show_json(chart)
    else:
        terminal.say(read_text(file).rstrip() if as_yaml else mermaid(chart))


@commands.command()
def schema() -> None:
    """Print the JSON Schema of a flow's file."""
    from router.flows.format import json_schema
    from service.wiring.components import ROUTES

    terminal.show_json(json_schema(ROUTES))


@commands.command()
def run(
    context: typer.Context,
    flow: FlowName,
    question: Annotated[str, Argument(help="In quotes.")],
    inputs: Annotated[
        list[str] | None, Option("--input", metavar="NAME=VALUE", help="May be repeated.")
    ] = None,
    collection: Collection = DEFAULT_COLLECTION,
    conversation: Annotated[str | None, Option(help="Any id, to ask follow-ups under.")] = None,
    no_cache: NoCache = False,
    as_json: AsJson = False,
    url: Url = None,
    config: ConfigFile = None,
) -> None:
    """Answer a question by a flow. One that is given by its file may be a draft."""
    from core.text.files import parse_record
    from router.contracts.request import QueryRequest
    from router.flows.library import file_meant, flow_name

    file = file_meant(flow)
    fields = {"query": question, "collection": collection, "conversation_id": conversation}
    named = {"flow": flow_name(file) if file else flow, "inputs": _by_name(inputs or [])}
    request = parse_record(fields | named | {"cache": not no_cache}, "Bad question", QueryRequest)
    with open_client(context, config, url) as client:
        if file:
            client.try_flow(file)
        response = client.query(request)
    terminal.show_json(response) if as_json else terminal.show_answer(response)


@commands.command()
def calibrate(
    context: typer.Context,
    flow: FlowName,
    suite: Annotated[Path, Argument(help="A suite whose answers are the step's options.")],
    step: Annotated[str | None, Option(help="The decide step, if there are several.")] = None,
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Fit a decide step's confidence to labelled cases, and save that beside the flow."""
    from eval.suites.format import load_suite
    from service.app.calibrating import calibrate_flow

    settings = load(context, config)
    file = library(settings).locate(flow)
    with terminal.progress_bar() as progress:
        fit, saved = calibrate_flow(settings, file, step, load_suite(suite), progress)
    if as_json:
        return terminal.show_json(fit)
    rows = (
        [name, f"{each.accuracy:.0%}", f"{each.confidence:.0%}", f"{each.brier:.3f}"]
        for name, each in (("the model's own", fit.before), ("calibrated", fit.after))
    )
    title = f"{fit.cases} cases, each scored by a fit that left it out"
    terminal.show_table(title, ["probabilities"], ["right", "mean confidence", "Brier score"], rows)
    levels = (
        [
            f"{each.confidence:g}",
            f"{each.share:.0%}",
            "" if each.accuracy is None else f"{each.accuracy:.0%}",
        ]
        for each in fit.thresholds
    )
    terminal.show_table(
        "Where to ask for a review", ["below"], ["decided unaided", "right"], levels
    )
    return terminal.say(f"Wrote {saved}.")


def _by_name(inputs: list[str]) -> dict[str, str]:
    named: dict[str, str] = {}
    for written in inputs:
        name, has_value, value = (part.strip() for part in written.partition("="))
        if not has_value or name in named:
            cause = "is given twice" if has_value else "must be NAME=VALUE"
            raise InvalidInput(f"--input {written[:80]!r} {cause}.")
        named[name] = value
    return named
