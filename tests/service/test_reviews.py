import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from core.errors import ConfigError, Conflict
from core.records.access import EVERYTHING
from router.flows.pausing import ReviewDecision
from service.app.application import Application, open_application
from service.config import Config
from tests.calls import bearer, codes, events, problem
from tests.corpus import CHAIN, DOCUMENTS, FACT
from tests.remote_model import Reply

ALWAYS = {"flow": "reviewed", "inputs": {"min_support": 2}}
APPROVE, REJECT = {"decision": "approve"}, {"decision": "reject", "note": "Give the unit."}


def pause(http, question=FACT, **options):
    paused = http.post("/query", json={"query": question} | ALWAYS, **options).json()
    assert (paused["status"], paused["answer"]) == ("pending_review", None)
    return paused["review_id"]


def test_a_well_supported_answer_needs_no_review(http):
    assert http.post("/query", json={"query": CHAIN, "flow": "reviewed"}).json()["answer"]
    assert http.get("/reviews").json()["total"] == 0


def test_a_pause_survives_a_restart_and_its_flows_change(tmp_path, models, ask, any_stores):
    config = Config.model_validate({"stores": any_stores, "flows": {"folder": tmp_path}})
    with open_application(config, tmp_path / "data", models) as app:
        app.indexer.add("default", DOCUMENTS)
        plain, paused = ask(app, CHAIN), ask(app, CHAIN, **ALWAYS)
    (tmp_path / "reviewed.yaml").write_text("steps: {a: {do: synthesize, text: other}}")
    with open_application(config, tmp_path / "data", models) as app:
        done = asyncio.run(app.decide_review(paused.review_id, ReviewDecision(**APPROVE)))
        same = {"status", "answer", "sources", "paths", "usage", "route"}
        assert done.model_dump(include=same) == plain.model_dump(include=same)
        recorded = app.runs.get(paused.run_id, EVERYTHING)
        assert (recorded.answer, recorded.feedback.verdict) == (plain.answer, "approved")
        assert app.runs.flow(paused.flow).version == paused.flow
        assert [step.name for step in recorded.steps][-2:] == ["check", "review"]
        with pytest.raises(Conflict, match="settled already"):
            asyncio.run(app.decide_review(paused.review_id, ReviewDecision(**REJECT)))


def test_no_text_is_seen_before_the_review(open_app, serve, llm, remote):
    remote.script("Twenty-eight, to be exact [1]")
    http = serve(open_app(llm=llm))
    sent = events(http, **ALWAYS)
    assert sent[-1][1]["status"] == "pending_review" and "delta" not in dict(sent)
    assert "exact" not in str(sent) + http.get(f"/runs/{sent[-1][1]['run_id']}").text
    (review,) = http.get("/reviews").json()["reviews"]
    assert review["draft"] == "Twenty-eight, to be exact [1]"
    assert review["sources"][0]["cited"] and "28 days" in review["sources"][0]["text"]


def test_of_decisions_sent_together_to_two_replicas_one_applies(app, serve, cleanup):
    http, twin = serve(app), Application(app.config, app.folder, app.stores, app.models)
    cleanup.callback(twin.maintenance.stop)
    cleanup.callback(twin.job_runner.stop)
    servers, review = [http, serve(twin)], pause(http)

    def edit(n):
        body = {"decision": "edit", "answer": f"{n} days [1]"}
        return servers[n % 2].post(f"/reviews/{review}", json=body)

    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(edit, range(6)))
    assert sorted(reply.status_code for reply in replies) == [200] + [409] * 5
    (won,) = (reply.json() for reply in replies if reply.is_success)
    assert http.get(f"/runs/{won['run_id']}").json()["answer"] == won["answer"]
    assert won["answered_by"] == "review" and won["sources"][0]["cited"]


def test_a_rejection_goes_back_a_step_with_its_note_a_bounded_number_of_times(
    open_app, serve, llm, remote
):
    remote.script("28 [1]", Reply("no", 400), "28 days [1]", "28 working days [1]")
    http = serve(open_app(llm=llm))
    first = pause(http)
    problem(http.post(f"/reviews/{first}", json=REJECT), 502)
    second = http.post(f"/reviews/{first}", json=REJECT).json()["review_id"]
    assert "Give the unit." in remote.prompts[-1]
    assert second in problem(http.post(f"/reviews/{first}", json=REJECT), 409)
    (review,) = http.get("/reviews").json()["reviews"]
    assert (review["draft"], review["rejections_left"]) == ("28 days [1]", 1)
    third = http.post(f"/reviews/{second}", json=REJECT).json()["review_id"]
    last = http.post(f"/reviews/{third}", json=REJECT).json()
    assert (last["status"], last["usage"]["llm_calls"]) == ("abstained", 3 * 3)
    assert "review_rejected" in codes(last) and http.get("/reviews").json()["total"] == 0


def test_a_bad_decision_leaves_the_review_waiting(http):
    review = pause(http)
    for decision, cause in [
        ({"decision": "reject"}, "needs a note"),
        ({"decision": "edit", "answer": " "}, "needs an answer"),
        ({"decision": "approve", "answer": "x"}, "only an edit"),
        ({"decision": "edit", "answer": "x [40]"}, "[40], which isn't a source"),
        ({"decision": "edit", "choice": "yes"}, "decided nothing"),
    ]:
        assert cause in problem(http.post(f"/reviews/{review}", json=decision), 422)
    problem(http.post(f"/runs/{review}/feedback", json={"verdict": "approved"}), 409)
    problem(http.post("/reviews/nothing", json=APPROVE), 404)
    assert http.post(f"/reviews/{review}", json=APPROVE).json()["status"] == "answered"


def test_a_draft_is_not_approved_once_its_source_has_changed(http):
    review = pause(http)
    changed = {"id": "policies/leave.md", "text": "Staff get 28 days of paid leave, or 31."}
    http.post("/documents", json={"documents": [changed]})
    assert "has changed" in problem(http.post(f"/reviews/{review}", json=APPROVE), 409)
    http.post(f"/reviews/{review}", json=REJECT)
    (again,) = http.get("/reviews").json()["reviews"]
    assert again["draft"] and "or 31" in str(again)


def test_a_resumed_run_keeps_to_its_askers_filter(open_app, serve):
    keys = [
        {"key": "sales", "role": "write", "filter": {"metadata": {"team": "sales"}}},
        {"key": "people", "role": "write", "filter": {"metadata": {"team": "people"}}},
        {"key": "all", "role": "admin"},
    ]
    http = serve(open_app(server={"keys": keys}))
    review = pause(http, "Who founded Nordvik Marine?", headers=bearer("sales"))
    assert http.get("/reviews", headers=bearer("people")).json()["total"] == 0
    problem(http.post(f"/reviews/{review}", json=APPROVE, headers=bearer("people")), 404)
    again = http.post(f"/reviews/{review}", json=REJECT, headers=bearer("all")).json()
    assert {source["metadata"]["team"] for source in again["sources"]} == {"sales"}


def test_a_review_needs_runs_to_be_kept_and_outlasts_their_expiry(open_app, ask):
    with pytest.raises(ConfigError, match="keep_days"):
        ask(open_app(runs={"keep_days": 0}), FACT, **ALWAYS)
    app = open_app(runs={"keep_days": 1e-12})
    ask(app, FACT, synthesize=False)
    paused = ask(app, FACT, **ALWAYS)
    app.runs.forget_some_expired()
    assert [run.run_id for run in app.runs.newest(EVERYTHING, 9, 0)[0]] == [paused.run_id]


def test_a_decision_is_hidden_until_reviewed_and_outlasts_a_source_that_it_did_not_cite(
    open_app, serve, llm, remote, tmp_path
):
    (tmp_path / "ask.yaml").write_text(
        "steps: {a: {do: retrieve, route: vector, next: b}, c: {do: review, back: b}, "
        "b: {do: decide, options: {allow: it may, zap: it may not}, next: c}}"
    )
    remote.script("No 90\nYes 90")
    http = serve(open_app(llm=llm, flows={"folder": tmp_path}))
    paused = http.post("/query", json={"query": CHAIN, "flow": "ask"}).json()
    assert "zap" not in str(paused) + http.get(f"/runs/{paused['run_id']}").text
    cited, *others = (source["document_id"] for source in paused["sources"])
    http.delete(f"/documents/{others[0]}")
    done = http.post(f"/reviews/{paused['review_id']}", json=APPROVE).json()
    assert done["answer"] == "zap [1]" and "decision_uncalibrated" not in codes(done)
    http.delete(f"/documents/{others[1]}")
    assert http.get(f"/runs/{done['run_id']}").json()["feedback"]["verdict"] == "approved"
    http.delete(f"/documents/{cited}")
    assert http.get(f"/runs/{done['run_id']}").json()["answer"] is None
