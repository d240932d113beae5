"""Real servers are killed or frozen under a running service, and then come back."""

import pytest

from core.errors import NotYetSearchable
from core.records.documents import Document
from tests.corpus import CHAIN, DOCUMENTS
from tests.processes import eventually

pytestmark = pytest.mark.servers

GRAPH = {"query": CHAIN, "route": "graph", "synthesize": False}
FILLER = [
    Document(id=f"log/{n}", text=f"Crate BX-{n % 50} was checked by Ingrid Solheim.")
    for n in range(600)
]


def test_neo4j_killed_in_an_ingest_ends_as_an_undisturbed_run(
    open_app, stores_on, serve, ask, neo4j
):
    calm = open_app([*FILLER, *DOCUMENTS])
    app = open_app(None, stores=stores_on("postgres+neo4j"))
    app.indexer.add("doomed", DOCUMENTS)
    doomed, http = app.stores.catalog.collection("doomed"), serve(app)

    def kill_midway(task, done, total):
        if task == "Indexing" and done > total / 2:
            neo4j.kill()

    try:
        with pytest.raises(NotYetSearchable, match="Neo4j"):
            app.indexer.add("default", [*FILLER, *DOCUMENTS], kill_midway)
        assert http.post("/query", json=GRAPH).status_code == 503
        assert http.post("/query", json={"query": CHAIN}).json()["status"] == "answered"
        assert http.delete("/collections/doomed").status_code == 200
    finally:
        neo4j.kill()
        neo4j.start()

    # No request is needed: background work brings it up to date.
    eventually(lambda: http.get("/health").json() == {"status": "ok"})
    graph, collection = app.stores.graph, app.stores.catalog.collection("default")
    eventually(lambda: graph.cursor(collection) == collection.last_change)
    eventually(lambda: doomed.id not in graph.collection_ids())
    assert (graph.count_passages(collection), graph.count_passages(doomed)) == (
        collection.passages,
        0,
    )
    for question in (CHAIN, "Where was the person who checked crate BX-7 born?"):
        one, other = (ask(a, question, route="graph", synthesize=False) for a in (calm, app))
        assert (one.sources, one.paths, one.warnings) == (
            other.sources,
            other.paths,
            other.warnings,
        )


@pytest.mark.parametrize(
    ("server", "outage", "name"),
    [
        ("neo4j", "frozen", "Neo4j"),
        ("postgres", "frozen", "PostgreSQL"),
        ("postgres", "killed", "PostgreSQL"),
    ],
)
def test_an_outage_is_a_503_that_names_the_store_until_it_is_back(
    open_app, stores_on, serve, request, server, outage, name
):
    stores = stores_on(server)
    open_app(None, stores=stores).indexer.add("warm", DOCUMENTS)  # a cold server is a slow one
    http = serve(open_app(stores=stores | {"timeout_s": 3}))
    before = eventually(lambda: http.post("/query", json=GRAPH).json().get("sources"))
    with getattr(request.getfixturevalue(server), outage)():
        response = http.post("/query", json=GRAPH)
        assert response.status_code == 503 and name in response.json()["detail"]
    assert eventually(lambda: http.post("/query", json=GRAPH).json().get("sources")) == before


def test_a_restart_between_requests_goes_unnoticed(open_app, stores_on, ask, postgres):
    app = open_app(stores=stores_on("postgres"))
    with postgres.killed():
        pass
    assert ask(app, **GRAPH).warnings == []
    app.indexer.delete_collection("default")


def test_an_answer_outlives_a_catalog_that_fails_to_record_it(open_app, stores_on, ask, postgres):
    stores = stores_on("postgres")
    app = open_app(stores=stores)
    postgres.run(f"DROP TABLE {stores['namespace']}.runs")
    assert [warning.code for warning in ask(app, **GRAPH).warnings] == ["run_not_recorded"]
