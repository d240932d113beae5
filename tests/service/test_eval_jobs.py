"""Evals that a server runs on its own collections, and the thresholds that it then applies."""

import json

import pytest

from eval.suites.format import Case
from service.app.eval_records import EvalJobOptions
from service.config import load_config
from service.http.server import Server, listen
from service.wiring.watch import ConfigWatch
from tests import played
from tests.calls import problem
from tests.conftest import ON_SERVERS
from tests.corpus import CHAIN, FACT
from tests.eval.test_drafting import faithful
from tests.processes import eventually
from tests.remote_model import Reply

SHEET = f"\ufeffQuestion;Answers;Supporting\r\n{FACT};28 days;leave.md\r\n{CHAIN};Oslo;\r\n"
TWO = {"questions": [{"question": FACT}, {"question": CHAIN}], "routes": ["vector"]}


@pytest.fixture
def app(open_app, llm, remote):
    remote.script(played.reply)
    return open_app(llm=llm | {"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6})


def ended(http, started):
    assert started.status_code == 202, started.text
    place = started.headers["location"]
    eventually(lambda: http.get(place).json()["status"] not in ("queued", "running"))
    return place, http.get(place).json()


def lines(response):
    return [json.loads(line) for line in response.text.splitlines()]


@pytest.mark.parametrize("stores", ["embedded", ON_SERVERS[0]])
def test_an_uploaded_sheet_is_asked_reported_and_erased(open_app, serve, stores_on, stores):
    http = serve(app := open_app(stores=stores_on(stores)))
    place, job = ended(http, http.post("/evals/upload", files={"file": ("Q.CSV", SHEET)}))
    assert (job["status"], job["questions"], job["done"], job["total"]) == ("done", 2, 8, 8)
    assert job["tokens"] > 0 and http.get("/runs").json()["total"] == 0
    assert lines(http.get(f"{place}/questions"))[0]["supporting"] == ["policies/leave.md"]
    report = http.get(f"{place}/report").json()
    auto = next(row for row in report["rows"] if (row["route"], row["type"]) == ("auto", "all"))
    assert (auto["n"], auto["accuracy"]) == (2, 0.5)
    tuning = http.get(f"{place}/tuning").json()
    assert tuning["questions"] == 2 and "at least 30" in tuning["declined"]

    assert "Tromsø" in http.get(f"{place}/report.html").text
    http.delete("/documents/people/solheim.md")
    assert "Troms" not in json.dumps(app.stores.evals.questions(job["id"]))
    assert http.get(f"{place}/report").json()["rows"] == report["rows"]
    assert http.get(f"{place}/tuning").json()["figures"] == tuning["figures"]
    http.delete("/collections/default")
    problem(http.get(place), 404)
    assert app.stores.evals.questions(job["id"]) == []


def test_questions_are_drafted_and_collected_and_go_with_their_documents(http, remote):
    run = http.post("/query", json={"query": FACT, "conversation_id": "c"}).json()["run_id"]
    assert "approved" in problem(http.post("/evals", json={"from_feedback": "writers"}), 422)
    http.post(f"/runs/{run}/feedback", json={"verdict": "approved"})
    remote.script(faithful)
    body = {"draft": 1, "from_feedback": "writers", "answers": False, "routes": ["auto"]}
    place, job = ended(http, http.post("/evals", json=body))
    assert (job["status"], job["done"]) == ("done", 2) and "model-labelled" in job["notes"][0]
    collected, drafted = lines(http.get(f"{place}/questions"))
    assert (collected["id"], collected["answers"]) == ("feedback-1", ["28 days"])
    for id_ in {*drafted["supporting"], "policies/leave.md"}:
        http.delete(f"/documents/{id_}")
    assert http.get(f"{place}/questions").text == ""


def test_cancelling_stops_the_call_and_keeps_the_results_so_far(http, remote):
    remote.script("28 days [1]", Reply(hangs=True))
    place = http.post("/evals", json=TWO).headers["location"]
    assert remote.is_hanging.wait(30) and eventually(lambda: http.get(place).json()["done"] == 1)
    assert http.post(f"{place}/cancel").json()["status"] == "cancelled"
    assert remote.was_hung_up_on.wait(30)
    assert [record["answer"] for record in lines(http.get(f"{place}/records"))] == ["28 days [1]"]
    assert http.get("/evals").json()["evals"][0]["status"] == "cancelled"


def test_an_eval_goes_on_after_a_restart(app, serve, remote):
    remote.script("28 days [1]", Reply(hangs=True), "Tromsø [1]")
    with listen("127.0.0.1", 0, app.config.server) as listener, Server(app, listener):
        app.warm_up()
        options = EvalJobOptions(routes=["vector"])
        job = app.evals.add("default", [Case(**each) for each in TWO["questions"]], options, "")
        assert remote.is_hanging.wait(30)
    http = serve(app)
    eventually(lambda: http.get(f"/evals/{job.id}").json()["status"] == "done")
    assert [r["question"] for r in lines(http.get(f"/evals/{job.id}/records"))] == [FACT, CHAIN]


def test_a_cap_stops_an_eval_and_is_not_scored_as_an_abstention(http, remote):
    place, job = ended(http, http.post("/evals", json=TWO | {"max_cost_usd": 0}))
    assert (job["status"], job["done"], remote.requests) == ("failed", 0, [])
    assert "cap of $0" in job["detail"] and "no results" in problem(
        http.get(f"{place}/report"), 409
    )


def test_bad_questions_are_refused_in_words_that_say_where(http):
    for name, text, cause in [
        ("q.csv", "question,supporting\nWhy?,nowhere.md", "q.csv: question 1 names document"),
        ("q.jsonl", '{"question": "Why?"}\n{"answer": 1}', "q.jsonl, line 2"),
        ("q.xlsx", "PK", "Save it as .csv"),
    ]:
        assert cause in problem(http.post("/evals/upload", files={"file": (name, text)}), 422)
    problem(http.post("/evals", json={"questions": [{"question": "Why?"}] * 1001}), 413)
    said = problem(http.post("/tune", json={"records": [{"question": "Why?"}] * 60}), 422)
    assert said.startswith("Number 1 of the records has no suite, id,") and "60 of them" in said


def test_thresholds_are_written_for_one_collection_and_apply_at_once(
    app, http, tmp_path, monkeypatch
):
    (file := tmp_path / "trivium.toml").write_text("# mine\n")
    app.config_watch = ConfigWatch(file, app.config)
    monkeypatch.setenv("TRIVIUM_COLLECTIONS__DEFAULT__ROUTING__FACTS_THRESHOLD", "0.6")
    body = {"thresholds": {"min_support": 0.25, "facts_threshold": 1}}
    assert http.post("/thresholds", json=body).json()["notes"] == [
        "A TRIVIUM_ variable still overrides facts_threshold."
    ]
    routing = http.post("/query", json={"query": FACT}).json()["routing"]
    assert routing["thresholds"]["min_support"] == 0.25
    assert file.read_text().startswith("# mine") and load_config(file).routing.min_support == 0.5
    mistyped = http.post("/thresholds", json={"thresholds": {"min_suport": 1}})
    assert "did you mean" in problem(mistyped, 422)
    file.write_text("[broken")
    problem(http.post("/thresholds", json=body), 409)
    assert file.read_text() == "[broken"
