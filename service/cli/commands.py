"""The commands. Each parses, calls one thing and renders."""

import json
import shlex
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from core.documents import DEFAULT_COLLECTION
from core.errors import NotYetSearchable
from core.text.files import parse_record
from router.request import AUTO, QueryRequest
from router.routes import ROUTES
from service.application import Models, open_application
from service.cli import evaluation, ingest, keys, knowledge, operations, terminal, tuning
from service.cli.options import Collection, ConfigFile, Url, file_of, load
from service.clients import LocalClient, connect
from service.config import data_folder, model_folder
from service.config_watch import ConfigWatch
from service.ingestion import Ingestion
from service.logs import log_as_a_server

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
models = typer.Typer(no_args_is_help=True, help="Manage the local models.")
app.add_typer(ingest.commands)
app.add_typer(evaluation.commands, name="eval")
app.add_typer(knowledge.commands)
app.add_typer(tuning.commands)
app.add_typer(operations.commands)
app.add_typer(keys.commands, name="keys")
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
    log_as_a_server(settings.log)
    requests = [_request(question, collection, AUTO) for question in ask or ()]
    with (
        server.listen(host, port, settings.server) as listener,
        open_application(settings, data_folder()) as application,
        server.Server(application, listener) as running,
    ):
        application.config_watch = ConfigWatch(file_of(context, config), settings)
        if paths:
            ingestion = Ingestion(paths, collection, settings.files)
            try:
                ingest.ingest_into(LocalClient(application), ingestion, ingestion.list_files())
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
def ask(
    context: typer.Context,
    question: str,
    route: Annotated[str, Option(help=f"One of {', '.join([AUTO, *ROUTES])}.")] = AUTO,
    collection: Collection = DEFAULT_COLLECTION,
    as_of: Annotated[str | None, Option(help="Answer from what held on this ISO date.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the whole response.")] = False,
    url: Url = None,
    config: ConfigFile = None,
) -> None:
    """Answer a question, with its sources."""
    request = _request(question, collection, route, as_of)
    with connect(load(context, config), url) as client:
        response = client.query(request)
    if as_json:
        typer.echo(response.model_dump_json(indent=2).encode())
    else:
        terminal.show_answer(response)


@models.command()
def pull(context: typer.Context, config: ConfigFile = None) -> None:
    """Download and convert the configured models, so that later runs need no network."""
    Models(load(context, config)).load()
    terminal.say(f"The models are ready in {model_folder()}.")


def _request(question: str, collection: str, route: str, as_of: str | None = None) -> QueryRequest:
    fields = {"query": question, "collection": collection, "route": route}
    fields |= {"as_of": as_of} if as_of else {}
    return parse_record(fields, "Bad question", QueryRequest)
