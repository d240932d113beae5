"""Stores that nothing listens for. `tests/servers` takes real ones down and brings them back."""

import socket
import threading

import pytest

from core.errors import NotYetSearchable, StoreError, StoreUnavailable
from core.progress import unwatched
from core.records.documents import Document
from core.stores.servers import breaker
from service.clients.remote import RemoteClient
from tests.corpus import CHAIN, DOCUMENTS, FACT
from tests.processes import eventually
from tests.servers.programs import free_port


@pytest.fixture
def without(open_app, serve):
    def without(key, scheme, port=None, **others):
        url = f"{scheme}://127.0.0.1:{port or free_port()}"
        return serve(open_app(None, stores={key: url, **others}))

    return without


def add(http):
    return http.post("/documents", json={"documents": [d.model_dump() for d in DOCUMENTS]})


def test_without_the_graph_store_auto_answers_by_another_route_and_warns(without):
    http = without("neo4j_url", "bolt")
    written = add(http)
    assert (written.status_code, written.json()["stored"]["added"]) == (503, len(DOCUMENTS))
    for question in (FACT, CHAIN):
        response = http.post("/query", json={"query": question}).json()
        assert response["status"] == "answered"
        assert "graph" not in [attempt["route"] for attempt in response["routing"]["attempts"]]
        (warning,) = [w for w in response["warnings"] if w["code"] == "graph_unavailable"]
        assert "Neo4j" in warning["message"]
    named = http.post("/query", json={"query": CHAIN, "route": "graph"})
    assert named.status_code == 503 and "Neo4j" in named.json()["detail"]
    assert http.get("/health").json()["status"] == "degraded"


def test_an_ingest_through_a_server_stores_every_batch_before_it_reports_an_outage(without):
    http = without("neo4j_url", "bolt")
    documents = [Document(id=str(n), text="The same note.") for n in range(450)]
    with pytest.raises(NotYetSearchable, match=r"Neo4j.*are stored"):
        RemoteClient(http).add("default", documents, unwatched)
    assert http.get("/documents").json()["total"] == 450


@pytest.mark.parametrize("is_silent", [False, True])
@pytest.mark.parametrize(
    ("key", "scheme", "name"),
    [("catalog_url", "postgresql", "PostgreSQL"), ("qdrant_url", "http", "Qdrant")],
)
def test_a_store_that_is_down_is_a_503_that_names_it(without, key, scheme, name, is_silent):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        http = without(key, scheme, is_silent and silent.getsockname()[1], timeout_s=0.5)
        for response in (add(http), http.post("/query", json={"query": FACT}), http.get("/health")):
            assert response.status_code == 503 and name in response.json()["detail"]
        assert "127.0.0.1" not in response.text
        assert http.get("/health/live").json() == {"status": "ok"}


def test_callers_do_not_wait_for_a_store_that_is_known_to_be_silent(monkeypatch):
    monkeypatch.setattr(breaker, "_SLOW_FAILURE_S", -1)
    answers = threading.Event()
    guarded = breaker.Breaker(answers.wait, lambda error: StoreUnavailable("It is silent."))
    with pytest.raises(StoreUnavailable), guarded.watch():
        raise TimeoutError
    for _ in range(2):  # either would wait for ever if it made the try itself
        with pytest.raises(StoreUnavailable, match="silent"), guarded.guard():
            pass
    answers.set()
    assert eventually(lambda: guarded._is_up)


@pytest.mark.parametrize("synthesize", [True, False])
def test_a_graph_store_that_fails_in_the_middle_of_a_query_is_passed_over(
    open_app, ask, monkeypatch, synthesize
):
    app = open_app(routing={"graph_threshold": 0})
    links, calls = app.stores.graph.links, iter(range(2))  # those that routing makes

    def fail_later(*arguments):
        if next(calls, None) is None:
            raise StoreError("The graph store went away.")
        return links(*arguments)

    monkeypatch.setattr(app.stores.graph, "links", fail_later)
    response = ask(app, CHAIN, synthesize=synthesize)
    assert [attempt.route for attempt in response.routing.attempts] == ["graph", "long_context"]
    assert response.sources and "graph_unavailable" in [w.code for w in response.warnings]
