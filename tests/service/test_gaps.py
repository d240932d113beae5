"""Questions with no answer, and what happens to them when documents change."""

import asyncio
import time
from datetime import UTC, datetime

import pytest

from core.records.access import EVERYTHING
from core.records.documents import Document
from core.records.spend import Spend
from router.runs.records import Feedback
from tests import played
from tests.calls import bearer, problem
from tests.conftest import ON_SERVERS
from tests.corpus import DOCUMENTS, FACT
from tests.processes import eventually

KEYS = [
    {"key": "boss", "role": "admin"},
    {"key": "staff", "name": "ana", "role": "read", "filter": {"exclude": {"folders": ["hr"]}}},
]
SPARE_KEY = "Who keeps the spare key?"
KEPT = Document(id="office/keys.md", text="The spare key is kept by Ingrid Solheim.")


@pytest.fixture
def app(open_app, llm, remote):
    remote.script(played.reply)
    return open_app(llm=llm)


def open_gaps(app):
    return [gap.question for gap in app.stores.gaps.newest("default", EVERYTHING, "open", 9)[0]]


@pytest.mark.parametrize("stores", ["embedded", ON_SERVERS[0]])
def test_gaps_are_grouped_for_admins_and_close_within_the_askers_filter(
    open_app, serve, stores_on, stores
):
    app = open_app(server={"keys": KEYS}, gaps={"check_every_s": 0.1}, stores=stores_on(stores))
    http, staff = serve(app), {"headers": bearer("staff")}
    http.headers = bearer("boss")
    asked = [SPARE_KEY, "who keeps the spare key", "Who has the spare key?", "Is there a car park?"]
    for number, query in enumerate(asked):
        http.post("/query", json={"query": query, "conversation_id": f"c{number}"}, **staff)
    http.post("/query", json={"query": FACT, "budget": {"max_tokens": 1}}, **staff)
    run = http.post("/query", json={"query": FACT}, **staff).json()["run_id"]
    http.post(f"/runs/{run}/feedback", json={"verdict": "rejected", "note": "I am Ana"}, **staff)

    problem(http.get("/gaps", **staff), 403)
    listed = http.get("/gaps")
    keys, leave, cars = listed.json()["gaps"]
    assert [(w["question"], w["count"]) for w in keys["wordings"]] == [
        (SPARE_KEY, 2),
        (asked[2], 1),
    ]
    assert (keys["count"], keys["unanswered"], leave["rejected"], cars["count"]) == (3, 3, 1, 1)
    assert leave["nearest_pages"][0]["document_id"] == "policies/leave.md"
    assert not [word for word in ("ana", "Ana", run) if f'"{word}' in listed.text]
    assert http.delete(f"/gaps/{cars['id']}").json()["count"] == 1
    problem(http.delete(f"/gaps/{cars['id']}"), 404)

    def tried():
        return not app.stores.gaps.due(app.stores.catalog.collection("default"), 9)

    runs = app.runs.newest(EVERYTHING, 1, 0)[1]
    app.indexer.add("default", [KEPT.model_copy(update={"id": "hr/keys.md"})])
    assert eventually(tried) and http.get("/gaps").json()["runs"] == 4
    app.indexer.add("default", [KEPT])
    assert eventually(tried) and [g["question"] for g in http.get("/gaps").json()["gaps"]] == [FACT]
    assert http.get("/gaps?status=closed").json()["gaps"][0]["count"] == 3
    assert app.runs.newest(EVERYTHING, 1, 0)[1] == runs


def test_a_rejected_answer_closes_only_when_a_changed_document_gives_another(app, ask, remote):
    remote.script("28 days [1]")
    app.give_feedback(ask(app, FACT).run_id, Feedback(verdict="rejected"))
    leave = DOCUMENTS[3]
    app.indexer.add("default", [leave.model_copy(update={"text": f"{leave.text} Ask early."})])
    asyncio.run(app.gap_retries.round())
    assert open_gaps(app) == [FACT] and len(remote.requests) == 2
    remote.script("30 days [1]")
    app.indexer.add("default", [leave.model_copy(update={"text": leave.text.replace("28", "30")})])
    asyncio.run(app.gap_retries.round())
    assert open_gaps(app) == []


def test_retries_spend_nothing_in_vain_and_wait_for_callers(app, ask, remote):
    ask(app, SPARE_KEY, filter={"folders": ["office", "people"]})
    remote.script(played.reply)
    asyncio.run(app.gap_retries.round())
    app.indexer.add("default", [KEPT.model_copy(update={"id": "elsewhere.md"})])
    asyncio.run(app.gap_retries.round())
    assert not remote.requests and not remote.asides

    app.indexer.add("default", [KEPT])
    app.gap_retries.shares_model = True
    with app.job_runner.held_back():
        asyncio.run(app.gap_retries.round())
    app.stores.spending.add(datetime.now(UTC).date(), "trivium:gaps", Spend(200_000))
    asyncio.run(app.gap_retries.round())
    assert not remote.requests and not remote.asides
    assert app.stores.gaps.due(app.stores.catalog.collection("default"), 9)


def test_a_gap_goes_with_its_run_and_keeps_no_word_of_a_deleted_document(app, ask, remote):
    ask(app, "Who founded Nordvik Marine?", conversation_id="c")
    ask(app, "What salary does she earn?", conversation_id="c", filter={"folders": ["ops"]})
    assert open_gaps(app) == ["What salary does Ingrid Solheim earn?"]
    app.indexer.delete("default", "companies/nordvik.md")
    assert open_gaps(app) == ["What salary does she earn?"]
    app.stores.forget_some_runs(time.time(), even_kept=False)
    assert open_gaps(app) == []
