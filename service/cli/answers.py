"""`trivium serve` and `trivium ask`."""

import json
import shlex
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from core.errors import NotYetSearchable
from service.cli import terminal
from service.cli.options import (
    AUTO,
    DEFAULT_COLLECTION,
    Collection,
    ConfigFile,
    NoCache,
    Route,
    Url,
    file_of,
    load,
    open_client,
)

if TYPE_CHECKING:
    from router.contracts.request import QueryRequest

commands = typer.Typer()


@commands.command()
def serve(
    context: typer.Context,
    paths: Annotated[list[str] | None, Argument(help="Files or folders to index first.")] = None,
    host: Annotated[str, Option(help="Beyond loopback, a key must be configured.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    workers: Annotated[
        int | None, Option(min=1, help="Processes that answer, such as one for each core.")
    ] = None,
    collection: Collection = DEFAULT_COLLECTION,
    ask: Annotated[
        list[str] | None, Option(help="A question to answer once ready. May be repeated.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Serve the HTTP API."""
    from service.app.logs import queries_unlogged
    from service.cli.ingest_views import ingest_into
    from service.clients.ingestion import Ingestion
    from service.clients.local import LocalClient
    from service.http.server import Server, serving
    from service.http.workers.primary import Primary

    settings = load(context, config)
    count = workers or settings.server.workers
    kind = partial(Primary, count=count) if count > 1 else Server
    requests = [_request(query=question, collection=collection) for question in ask or ()]
    with serving(settings, file_of(context, config), host, port, kind) as running:
        application = running.application
        if paths:
            ingestion = Ingestion(paths, collection, settings.files)
            try:
                ingest_into(LocalClient(application), ingestion, ingestion.list_files())
            except NotYetSearchable as outage:
                terminal.note(str(outage), "yellow")
        with terminal.progress_bar() as progress:
            running.warm_up(progress)
        for request in requests:
            terminal.say(f"\n? {request.query}", "cyan")
            with queries_unlogged():
                terminal.show_answer(running.run(application.query(request)))
        body = {"query": requests[0].query if requests else "your question"}
        body |= {"collection": collection} if collection != DEFAULT_COLLECTION else {}
        key = " -H 'Authorization: Bearer KEY'" if not settings.server.is_open else ""
        terminal.say(
            f"\nServing on {running.url} (the console; API docs at /docs). Ctrl-C stops it.\n\n"
            f"  curl {running.url}/query{key} -H 'Content-Type: application/json' "
            f"-d {shlex.quote(json.dumps(body, ensure_ascii=False))}\n"
        )
        running.wait()


@commands.command()
def ask(
    context: typer.Context,
    question: Annotated[str, Argument(help="The question, in quotes.")],
    route: Route = AUTO,
    collection: Collection = DEFAULT_COLLECTION,
    as_of: Annotated[str | None, Option(help="Answer from what held on this ISO date.")] = None,
    conversation: Annotated[
        str | None, Option(metavar="ID", help="Any id, to ask follow-ups under.")
    ] = None,
    no_cache: NoCache = False,
    as_json: Annotated[bool, Option("--json", help="Print the whole response.")] = False,
    url: Url = None,
    config: ConfigFile = None,
) -> None:
    """Answer a question, with its sources."""

    request = _request(
        query=question,
        collection=collection,
        route=route,
        as_of=as_of or None,
        conversation_id=conversation,
        cache=not no_cache,
    )
    with open_client(context, config, url) as client:
        response = client.query(request)
    if as_json:
        terminal.show_json(response)
    else:
        terminal.show_answer(response)


def _request(**fields: str | bool | None) -> "QueryRequest":
    from core.text.files import parse_record
    from router.contracts.request import QueryRequest

    given = {name: value for name, value in fields.items() if value is not None}
    return parse_record(given, "Bad question", QueryRequest)
