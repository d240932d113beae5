"""A suite on the embedded stores and on PostgreSQL with Neo4j, side by side in one run.

    .ci/install-servers && python -m benchmarks.stores suites/2wiki

The servers are started on loopback. Questions alternate between the two sides, so that both meet
the same load. Last, the corpus is ingested again while Neo4j is killed.
"""

import asyncio
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import typer

from benchmarks.configs import search_only
from core.errors import NotYetSearchable
from core.progress import unwatched
from core.records.documents import DEFAULT_COLLECTION
from core.stores import backup
from eval.metrics.scores import recall
from eval.suites.format import Case, Suite, load_suite
from router.contracts.request import QueryRequest
from router.contracts.response import QueryResponse
from service.app.application import Application, open_application
from service.config import data_folder
from service.wiring.models import Models
from tests.processes import eventually
from tests.servers.programs import Neo4j, Postgres

ROUTES = ("vector", "graph")
WARM_UP_QUESTIONS = 20


def main(folder: Path) -> None:
    suite, models = load_suite(folder), Models(search_only())
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres, neo4j = stack.enter_context(Postgres()), stack.enter_context(Neo4j())
        cached = data_folder() / "benchmarks" / suite.name
        embedded = stack.enter_context(open_application(search_only(), cached, models))
        embedded.indexer.mirror(DEFAULT_COLLECTION, suite.documents)
        passages = embedded.stores.catalog.collection(DEFAULT_COLLECTION).passages
        config = search_only(stores=postgres.settings | neo4j.settings)
        servers = stack.enter_context(open_application(config, scratch / "data", models))

        print(f"{suite.name}: {passages:,} passages, {len(suite.cases)} questions\n")
        with _timed("Backup", passages):
            backup.back_up(embedded.stores.database, scratch / "backup", unwatched)
        with _timed("Restore into PostgreSQL", passages):
            backup.restore(scratch / "backup", servers.stores.database, False, unwatched)
        collection = servers.stores.catalog.collection(DEFAULT_COLLECTION)
        for name, sync in zip(("Qdrant Edge", "Neo4j"), servers.stores.syncs, strict=True):
            with _timed(f"Building {name}", passages):
                sync.catch_up(collection)

        _compare(suite, {"embedded": embedded, "PostgreSQL and Neo4j": servers})
        ((in_postgres,),) = postgres.run(
            "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
        )
        neo4j.process.terminate()  # a clean stop writes its store files out
        neo4j.process.wait()
        for name, size in {
            "Backup": _size(scratch / "backup"),
            "PostgreSQL": float(in_postgres),
            "Qdrant Edge": _size(scratch / "data/vectors"),
            "Neo4j, without its transaction log": _size(neo4j.folder / "data/databases/neo4j"),
        }.items():
            print(f"{name}: {size / passages / 1000:.1f} kB a passage")
        neo4j.start()
        _ingest_through_a_crash(suite, servers, neo4j)


def _compare(suite: Suite, sides: dict[str, Application]) -> None:
    for case in suite.cases[:WARM_UP_QUESTIONS]:
        for app in sides.values():
            _ask(app, case, "graph")
    print("\n| Route | Stores | Recall@5 | p50 | p95 | Same sources |\n|---|---|---|---|---|---|")
    for route in ROUTES:
        asked = [_in_turn(sides, case, route, n) for n, case in enumerate(suite.cases)]
        for side in sides:
            found = [recall(c, r[side].sources, 5) for c, r in zip(suite.cases, asked, strict=True)]
            mean = statistics.mean(share for share in found if share is not None)
            times = statistics.quantiles([r[side].latency_ms.total for r in asked], n=20)
            same = sum(r[side].sources == r["embedded"].sources for r in asked)
            print(
                f"| {route} | {side} | {100 * mean:.1f} "
                f"| {times[9]:.0f} ms | {times[18]:.0f} ms | {same} of {len(asked)} |"
            )
    print()


def _in_turn(
    sides: dict[str, Application], case: Case, route: str, turn: int
) -> dict[str, QueryResponse]:
    """The second to be asked finds this process's caches warm, so each goes first half the time."""
    order = list(sides)[:: -1 if turn % 2 else 1]
    return {side: _ask(sides[side], case, route) for side in order}


def _ingest_through_a_crash(suite: Suite, app: Application, neo4j: Neo4j) -> None:
    def kill_midway(task: str, done: int, total: int) -> None:
        if task == "Indexing" and done > total / 2:
            neo4j.kill()

    app.warm_up()
    with suppress(NotYetSearchable):
        app.indexer.add("disturbed", suite.documents, kill_midway)
    neo4j.start()
    collection, graph = app.stores.catalog.collection("disturbed"), app.stores.graph
    eventually(lambda: not app.stores.unavailable())
    eventually(lambda: graph.cursor(collection) == collection.last_change, 3600)
    pairs = [
        [_ask(app, c, "graph", name) for name in (DEFAULT_COLLECTION, "disturbed")]
        for c in suite.cases
    ]
    same = sum((a.sources, a.paths, a.warnings) == (b.sources, b.paths, []) for a, b in pairs)
    print(f"\nNeo4j killed halfway through an ingest: {same} of {len(pairs)} results are the same.")


def _ask(
    app: Application, case: Case, route: str, collection: str = DEFAULT_COLLECTION
) -> QueryResponse:
    request = QueryRequest(
        query=case.question,
        filter=case.filter,
        collection=collection,
        route=route,
        top_k=5,
        synthesize=False,
    )
    return asyncio.run(app.engine.query(request))


@contextmanager
def _timed(task: str, passages: int) -> Iterator[None]:
    started = time.perf_counter()
    yield
    print(f"{task}: {passages / (time.perf_counter() - started):,.0f} passages a second")


def _size(path: Path) -> int:
    """On disk: both indexes reserve room in sparse files."""
    return sum(file.stat().st_blocks * 512 for file in [path, *path.rglob("*")])


if __name__ == "__main__":
    typer.run(main)
