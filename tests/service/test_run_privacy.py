"""Who may read a run, how long it stays, and when it stops being a precedent."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from core.errors import InvalidInput
from core.records.access import EVERYTHING
from core.records.documents import Document
from core.stores.runs import RunContext
from core.text.dates import DAY_S
from router.contracts.request import QueryRequest
from router.runs.records import Feedback
from service.app.run_export import export_suite
from tests.calls import bearer, problem
from tests.corpus import DOCUMENTS, FACT
from tests.remote_model import Reply
from tests.tables import BOATS

LEAVE = DOCUMENTS[3]
PEOPLE = {"metadata": {"team": "people"}}
KEYS = [
    *({"key": name, "role": "read"} for name in ("ann", "bob")),
    {"key": "writer", "role": "write"},
    {"key": "admin", "role": "admin"},
    {"key": "people", "role": "write", "filter": PEOPLE},
]
APPROVED = {"verdict": "approved"}


@pytest.fixture
def app(open_app):
    return open_app(server={"keys": KEYS})


def ask(http, key=None, question=FACT, **fields):
    return http.post(
        "/query", json={"query": question} | fields, headers=key and bearer(key)
    ).json()


def approve(http, response, key=None):
    path = f"/runs/{response['run_id']}/feedback"
    return http.post(path, json=APPROVED, headers=key and bearer(key))


def listed(http, key, path="/runs"):
    return [each["run_id"] for each in http.get(path, headers=bearer(key)).json()[path[1:]]]


def test_a_run_is_read_only_by_its_asker_and_by_admins(http):
    run = ask(http, "ann")
    assert listed(http, "ann") == listed(http, "admin") == [run["run_id"]]
    for other in ("bob", "writer"):
        assert listed(http, other) == []
        problem(http.get(f"/runs/{run['run_id']}", headers=bearer(other)), 404)
        problem(approve(http, run, other), 404)


def test_only_a_writers_approval_makes_a_precedent(http):
    run = ask(http, "ann")
    assert approve(http, run, "ann").json()["feedback"]["trusted"] is False
    assert ask(http, "ann")["precedents"] == []
    assert approve(http, run, "admin").json()["feedback"]["trusted"] is True
    assert [each["run_id"] for each in ask(http, "bob")["precedents"]] == [run["run_id"]]
    assert "can't replace" in problem(approve(http, run, "ann"), 409)


def test_an_export_holds_no_conversation_and_no_readers_verdict(app, http, tmp_path, monkeypatch):
    monkeypatch.setenv("TRIVIUM_DATA_DIR", str(app.folder.path))
    approve(http, ask(http, "writer", conversation_id="mine"), "writer").raise_for_status()
    approve(http, ask(http, "ann"), "ann").raise_for_status()
    with pytest.raises(InvalidInput, match="No approved run"):
        export_suite(app.config, "default", tmp_path / "suite")
    approve(http, ask(http, "writer"), "writer")
    assert export_suite(app.config, "default", tmp_path / "suite") == (1, 0)


def test_runs_expire_unless_a_writer_has_judged_them(app):
    store, collection = app.stores.runs, app.stores.catalog.collection("default")
    run = store.find(asyncio.run(app.query(QueryRequest(query=FACT))).run_id, EVERYTHING)
    for id_, days in (("old", 91), ("judged", 91), ("recent", 89)):
        aged = run._replace(id=id_, created_at=run.created_at - days * DAY_S)
        store.add(aged, RunContext(collection))
    app.give_feedback("judged", Feedback(**APPROVED))
    app.runs.forget_some_expired()
    assert {each.id for each in store.newest(EVERYTHING, 9, 0)[0]} == {run.id, "judged", "recent"}


def test_a_document_that_leaves_a_filter_takes_its_runs_along(open_app, serve, any_stores):
    app = open_app(server={"keys": KEYS}, stores=any_stores)
    http, born = serve(app), "Where was Ingrid Solheim born?"
    ask(http, "people", conversation_id="c")
    ask(http, "people", flow="reviewed", inputs={"min_support": 2})
    other = ask(http, "people", born, filter={"document_ids": ["people/solheim.md"]})
    assert (len(listed(http, "people")), len(listed(http, "people", "/reviews"))) == (3, 1)
    app.indexer.add("default", [LEAVE.model_copy(update={"metadata": {"team": "board"}})])
    assert listed(http, "people") == [other["run_id"]]
    assert listed(http, "people", "/reviews") == []
    assert listed(http, "admin", "/reviews") != []
    next_turn = ask(http, "people", born, conversation_id="c")["run_id"]
    steps = http.get(f"/runs/{next_turn}", headers=bearer("people")).json()["steps"]
    assert "resolve" not in [step["kind"] for step in steps]


def test_a_review_says_whether_its_reader_may_open_the_run(http):
    run_id = ask(http, "people", flow="reviewed", inputs={"min_support": 2})["run_id"]
    for key, may_read in {"people": True, "writer": False, "admin": True}.items():
        (review,) = http.get("/reviews", headers=bearer(key)).json()["reviews"]
        assert review["may_read_run"] == may_read
        assert http.get(f"/runs/{run_id}", headers=bearer(key)).is_success == may_read


def test_hidden_documents_do_not_shape_a_filtered_keys_communities(open_app, serve):
    joining = [
        Document(id=f"x{n}", text="Ingrid Solheim wrote the Leave policy in Bergen and in Tromsø.")
        for n in range(3)
    ]
    alone, beside = (
        serve(open_app(documents, server={"keys": KEYS}))
        .get("/communities", headers=bearer("people"))
        .json()
        for documents in (DOCUMENTS[2:4], DOCUMENTS + joining)
    )
    assert alone["communities"] and alone == beside


@pytest.fixture
def during_a_query(open_app, serve, any_stores, llm, remote):
    """The body runs while the model writes. The list then holds the response."""
    app = open_app(llm=llm, stores=any_stores)
    http, go_on, is_writing = serve(app), threading.Event(), threading.Event()

    def reply(_):
        is_writing.set()
        return Reply("28 days [1]", wait_for=go_on)

    @contextmanager
    def during():
        remote.script(reply)
        with ThreadPoolExecutor() as pool:
            asked, response = pool.submit(ask, http), {}
            assert is_writing.wait(30)
            yield response
            go_on.set()
            response |= asked.result()

    return app, http, during


def test_a_run_does_not_outlive_its_collection_or_join_a_namesake(during_a_query):
    app, http, during = during_a_query
    with during():
        app.indexer.delete_collection("default")
        app.indexer.add("default", DOCUMENTS)
    assert http.get("/runs").json()["total"] == 0


def test_a_run_outlives_a_reindex(during_a_query):
    app, http, during = during_a_query
    with during() as response:
        app.reindex("default")
    assert http.get(f"/runs/{response['run_id']}").json()["answer"] == "28 days [1]"


def test_a_deleted_documents_answer_is_not_recorded_under_its_successor(during_a_query):
    app, http, during = during_a_query
    with during() as response:
        http.delete(f"/documents/{LEAVE.id}").raise_for_status()
        app.indexer.add("default", [Document(id=LEAVE.id, text="Ask your manager.")])
    assert "28 days" not in http.get(f"/runs/{response['run_id']}").text


def test_an_answer_from_a_replaced_document_is_no_precedent(during_a_query):
    app, http, during = during_a_query
    with during() as response:
        app.indexer.add("default", [LEAVE.model_copy(update={"text": "Staff get 30 days."})])
    approve(http, response).raise_for_status()
    assert ask(http, synthesize=False)["precedents"] == []


def test_a_count_is_no_precedent_once_the_collection_has_changed(open_app, serve):
    app, question = open_app([BOATS]), "How many boats are there?"
    http = serve(app)
    approve(http, ask(http, None, question, route="facts")).raise_for_status()
    assert ask(http, None, question, synthesize=False)["precedents"]
    app.indexer.add("default", [Document(id="more.md", text=BOATS.text.replace("| B", "| C"))])
    assert ask(http, None, question, synthesize=False)["precedents"] == []
