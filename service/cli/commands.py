"""The commands. Each parses, calls one thing and renders."""

import json
import shlex
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from core.documents import DEFAULT_COLLECTION
from core.errors import InvalidInput, NotYetSearchable
from core.text.files import parse_record
from eval.runner import Plan
from eval.suites import load_suite
from indexers.indexer import IngestResult
from indexers.readers import Haul, read_paths
from router.request import AUTO, QueryRequest, check_route
from router.routes import ROUTES
from service.application import Models, open_application
from service.cli import operations, terminal
from service.cli.options import Collection, ConfigFile, Url, load
from service.clients import Client, LocalClient, connect
from service.config import data_folder, model_folder
from service.evaluation import evaluate

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
models = typer.Typer(no_args_is_help=True, help="Manage the local models.")
app.add_typer(operations.commands)
app.add_typer(models, name="models")


def _show_version(wanted: bool) -> None:
    if wanted:
        terminal.say(f"trivium {version('trivium-rag')}")
        raise typer.Exit


@app.callback()
def trivium(
    context: typer.Context,
    config: ConfigFile = None,
    _version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Cited answers over your documents, by the cheapest route that can give them."""
    context.obj = config


@app.command()
def serve(
    context: typer.Context,
    paths: Annotated[list[Path] | None, Argument(help="Files or folders to index first.")] = None,
    host: Annotated[str, Option(help="Beyond loopback, a key must be configured.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    collection: Collection = DEFAULT_COLLECTION,
    ask: Annotated[
        list[str] | None, Option(help="A question to answer once ready. May be repeated.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Serve the HTTP API."""
    from service.http import server  # the other commands start sooner without FastAPI

    settings = load(context, config)
    requests = [_request(question, collection, AUTO) for question in ask or ()]
    with (
        server.listen(host, port, settings.server) as listener,
        open_application(settings, data_folder()) as application,
        server.Server(application, listener) as running,
    ):
        if paths:
            try:
                _ingest(LocalClient(application), _read(paths), collection)
            except NotYetSearchable as outage:
                terminal.note(str(outage), "yellow")
        with terminal.progress_bar() as progress:
            application.warm_up(progress)
        for request in requests:
            terminal.say(f"\n? {request.query}", "cyan")
            terminal.show_answer(running.run(application.query(request)))
        body = {"query": requests[0].query if requests else "your question"}
        body |= {"collection": collection} if collection != DEFAULT_COLLECTION else {}
        key = " -H 'Authorization: Bearer KEY'" if settings.server.keys else ""
        terminal.say(
            f"\nServing on {running.url} (API docs at /docs). Ctrl-C stops it. Try:\n\n"
            f"  curl {running.url}/query{key} -H 'Content-Type: application/json' "
            f"-d {shlex.quote(json.dumps(body, ensure_ascii=False))}\n"
        )
        running.wait()


@app.command()
def ingest(
    context: typer.Context,
    paths: Annotated[
        list[Path], Argument(help="Text, Markdown or JSONL files, or folders of them.")
    ],
    collection: Collection = DEFAULT_COLLECTION,
    url: Url = None,
    config: ConfigFile = None,
) -> None:
    """Add documents, or replace those that have changed."""
    settings, haul = load(context, config), _read(paths)
    with connect(settings, url) as client:
        _ingest(client, haul, collection)
    if haul.problems:
        raise InvalidInput(f"{len(haul.problems)} of the files couldn't be indexed. The rest were.")


@app.command()
def ask(
    context: typer.Context,
    question: str,
    route: Annotated[str, Option(help=f"One of {', '.join([AUTO, *ROUTES])}.")] = AUTO,
    collection: Collection = DEFAULT_COLLECTION,
    as_json: Annotated[bool, Option("--json", help="Print the whole response.")] = False,
    url: Url = None,
    config: ConfigFile = None,
) -> None:
    """Answer a question, with its sources."""
    request = _request(question, collection, route)
    with connect(load(context, config), url) as client:
        response = client.query(request)
    if as_json:
        typer.echo(response.model_dump_json(indent=2).encode())
    else:
        terminal.show_answer(response)


@app.command("eval")
def run_eval(
    context: typer.Context,
    suites: Annotated[list[Path], Argument(help="Folders, each with a corpus and its questions.")],
    out: Annotated[Path, Option(help="The folder for the records and the report.")],
    routes: Annotated[str, Option(help="Separated by commas.")] = ",".join([AUTO, *ROUTES]),
    types: Annotated[
        list[str] | None, Option("--type", help="Only questions of this type.")
    ] = None,
    limit: Annotated[int | None, Option(min=1, help="A seeded sample of each suite.")] = None,
    no_answers: Annotated[bool, Option("--no-answers", help="Measure retrieval only.")] = False,
    discard: Annotated[
        bool, Option("--discard", help="Delete the suites' indexes afterwards.")
    ] = False,
    config: ConfigFile = None,
) -> None:
    """Measure recall, accuracy, tokens, cost and latency, by route and question type."""
    settings = load(context, config)
    try:
        chosen = [check_route(route) for route in _split([routes]) or [routes]]
    except ValueError as error:
        raise InvalidInput(f"--routes: {error}") from error
    plan = Plan([*map(load_suite, suites)], chosen, _split(types or []), limit, not no_answers)
    with terminal.progress_bar() as progress:
        rows = evaluate(plan, settings, out, progress, discard)
    terminal.show_report(rows)
    terminal.say(f"Wrote records.jsonl, report.json and report.html to {out}.")


@models.command()
def pull(context: typer.Context, config: ConfigFile = None) -> None:
    """Download and convert the configured models, so that later runs need no network."""
    Models(load(context, config)).load()
    terminal.say(f"The models are ready in {model_folder()}.")


def _request(question: str, collection: str, route: str) -> QueryRequest:
    fields = {"query": question, "collection": collection, "route": route}
    return parse_record(fields, "Bad question", QueryRequest)


def _read(paths: list[Path]) -> Haul:
    haul = read_paths(paths)
    terminal.show_haul(haul)
    if not haul.documents:
        raise InvalidInput("No document could be read from those paths, so nothing was indexed.")
    return haul


def _ingest(client: Client, haul: Haul, collection: str) -> None:
    try:
        with terminal.progress_bar() as progress:
            result = client.add(collection, haul.documents, progress)
    except NotYetSearchable as outage:
        terminal.show_ingest(IngestResult.model_validate(outage.stored))
        raise
    terminal.show_ingest(result)


def _split(lists: list[str]) -> list[str]:
    items = (item.strip() for each in lists for item in each.split(","))
    return list(dict.fromkeys(filter(None, items)))
