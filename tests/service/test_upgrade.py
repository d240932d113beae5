"""What the first release stored opens whole, as a data folder and as a backup."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from core.progress import unwatched
from core.stores.backup import restore
from core.text.dates import DAY_S
from service.app.application import open_application
from service.config import Config
from service.wiring.models import Models
from tests.calls import bearer, problem
from tests.corpus import CHAIN, DOCUMENTS, FACT
from tests.processes import eventually
from tests.tables import BOATS, TRIPS

STORED = Path(__file__).parents[1] / "core" / "formats" / "0006.sql"
KEYS = [
    {"key": "ann", "name": "ann", "role": "write"},
    {"key": "bob", "name": "bob", "role": "write", "filter": {"metadata": {"team": "people"}}},
    {"key": "root", "name": "root", "role": "admin"},
]
COUNT = "How many trips are there?"
CORRECTED = "Who founded Fjell Outdoor?"
IN_CONVERSATION = "Who founded Nordvik Marine?"


@pytest.fixture
def sent(tmp_path):
    """Writes the old catalog, with its runs ten years old. Returns their responses, by question."""
    (tmp_path / "old").mkdir()
    with closing(sqlite3.connect(tmp_path / "old" / "catalog.sqlite")) as catalog, catalog:
        catalog.executescript(STORED.read_text("utf-8"))
        catalog.execute("UPDATE runs SET created_at = created_at - ?", [3650 * DAY_S])
        rows = catalog.execute("SELECT request, response FROM runs")
        return {json.loads(request)["query"]: json.loads(response) for request, response in rows}


@pytest.fixture(params=["folder", "backup"])
def app(request, sent, tmp_path, open_app, models, usual_llm, cleanup):
    if request.param == "backup":
        app = open_app(None, server={"keys": KEYS})
        restore(tmp_path / "old" / "catalog.sqlite", app.stores.database, False, unwatched)
        return app
    own = Models(config := Config(llm=usual_llm, server={"keys": KEYS}))
    own.encoder, own.cross_encoder = models.encoder, models.cross_encoder
    return cleanup.enter_context(open_application(config, tmp_path / "old", own))


def test_what_the_first_release_stored_opens_whole(app, serve, sent):
    # One test, since each part would otherwise pay for a migration and a server of its own.
    http = serve(app, ready=False)
    app.shared.is_ready.value = True  # without the job runner, since the job changes the collection
    check_runs(app, http, sent)
    check_documents(app, http)
    check_answers_and_precedents(http, sent)
    check_review(http, sent)
    app.warm_up()
    check_job(http)
    assert not ask(http, COUNT, route="facts")["precedents"]  # the count may have changed


def get(http, path, key="root", **parameters):
    return http.get(path, params=parameters, headers=bearer(key)).raise_for_status().json()


def ask(http, question, **fields):
    body = {"query": question} | fields
    return http.post("/query", json=body, headers=bearer("ann")).raise_for_status().json()


def check_runs(app, http, sent):
    app.runs.forget_some_expired()
    listed = {
        key: {run["query"] for run in get(http, "/runs", key)["runs"]}
        for key in ("root", "ann", "bob")
    }
    # The asker was recorded only for a conversation and for a paused run.
    assert len(sent) == 6 and listed["root"] == sent.keys() - {IN_CONVERSATION}
    assert (listed["ann"], listed["bob"]) == ({IN_CONVERSATION, CHAIN}, set())
    for question, response in sent.items():
        key = "ann" if question == IN_CONVERSATION else "root"
        run = get(http, f"/runs/{response['run_id']}", key)
        for field in ("status", "route", "answer", "usage", "paths"):
            assert run[field] == response[field], (question, field)
        assert run["steps"] and run["sources"] and all(each["text"] for each in run["sources"])
    feedback = get(http, f"/runs/{sent[CORRECTED]['run_id']}")["feedback"]
    assert (feedback["verdict"], feedback["answer"]) == ("rejected", "Anders Holm, of Oslo")


def check_documents(app, http):
    documents = [*DOCUMENTS, BOATS, TRIPS]
    assert get(http, "/documents")["total"] == len(documents)
    for document in documents:
        assert get(http, f"/documents/{document.id}") == document.model_dump()
    assert app.indexer.add("default", documents).unchanged == len(documents)


def check_answers_and_precedents(http, sent):
    for question, fields in {FACT: {}, COUNT: {"route": "facts"}}.items():
        again = ask(http, question, **fields)
        assert again["answer"] == sent[question]["answer"]
        assert [each["run_id"] for each in again["precedents"]] == [sent[question]["run_id"]]
    extracted = ask(http, "How many persons were born in Tromsø?", route="facts")
    assert extracted["computation"]["values"] == [1]
    follow_up = ask(http, "and where was she born?", conversation_id="c")
    assert "Ingrid Solheim" in follow_up["resolved_query"]
    assert follow_up["answer"].startswith("Tromsø")


def check_review(http, sent):
    (review,) = get(http, "/reviews")["reviews"]
    assert review["id"] == sent[CHAIN]["review_id"] and review["draft"].startswith("Tromsø")
    approval = {"url": f"/reviews/{review['id']}", "json": {"decision": "approve"}}
    done = http.post(**approval, headers=bearer("root")).raise_for_status().json()
    assert (done["status"], done["answer"]) == ("answered", review["draft"])
    assert [s["document_id"] for s in done["sources"] if s["cited"]] == ["people/solheim.md"]
    assert get(http, f"/runs/{done['run_id']}", "ann")["feedback"]["verdict"] == "approved"
    problem(http.post(**approval, headers=bearer("root")), 409)


def check_job(http):
    (job,) = eventually(
        lambda: [each for each in get(http, "/jobs", "bob")["jobs"] if each["status"] == "done"], 20
    )
    assert "6%" in get(http, "/documents/policies/pension.md", "bob")["text"]
    # The other document would replace one that the key's filter hides.
    assert [error["file"] for error in job["errors"]] == [DOCUMENTS[0].id]
    assert get(http, f"/documents/{DOCUMENTS[0].id}")["text"] == DOCUMENTS[0].text
