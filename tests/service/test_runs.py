import pytest

from core.records.access import EVERYTHING
from core.stores.runs import RunContext
from core.text.dates import DAY_S
from router.runs.records import Feedback
from router.runs.statistics import StatsRequest
from tests.calls import bearer, problem
from tests.corpus import CHAIN, DOCUMENTS, FACT, OFF_TOPIC
from tests.remote_model import Reply

FOUNDER, FOLLOW_UP = "Who founded Nordvik Marine?", "and where was she born?"
APPROVED = Feedback(verdict="approved")
KEYS = [{"key": name, "role": "admin"} for name in ("ann", "bob")]


def test_a_run_records_its_steps_and_what_they_used(http):
    sent = http.post("/query", json={"query": CHAIN}).json()
    run = http.get(f"/runs/{sent['run_id']}").json()
    classify, retrieve, synthesize, _ = steps = run["steps"]
    assert [step["kind"] for step in steps] == ["classify", "retrieve", "synthesize", "verify"]
    moments = [moment for step in steps for moment in (step["start_ms"], step["end_ms"])]
    assert moments == sorted(moments)
    assert classify["entities"] == ["kestrel"] and "ingrid solheim" in retrieve["entities"]
    assert [p["passage_id"] for p in retrieve["passages"]] == [
        s["passage_id"] for s in run["sources"]
    ]
    assert len(synthesize["model_calls"]) == sent["usage"]["llm_calls"] - 1  # one is verify's
    assert run["branches"] == ["classify/graph", "graph/end"]
    assert {*run["branches"]} < {branch["id"] for branch in run["chart"]["branches"]}


def test_stats_show_branches_never_taken_and_what_has_drifted(open_app, any_stores, ask):
    app = open_app(stores=any_stores)
    week_ago, today, _, _ = (
        app.stores.runs.find(response.run_id, EVERYTHING)
        for response in (
            ask(app, FACT),
            ask(app, CHAIN),
            ask(app, FACT, flow="research"),
            ask(app, OFF_TOPIC, flow="research"),
        )
    )
    context = RunContext(app.stores.catalog.collection("default"))
    for n in range(12):
        app.stores.runs.add(
            week_ago._replace(id=f"a{n}", created_at=today.created_at - 8 * DAY_S), context
        )
        app.stores.runs.add(today._replace(id=f"b{n}"), context)
    stats = app.run_stats(StatsRequest(), EVERYTHING)
    assert (stats.previous.runs, stats.current.runs) == (12, 16)
    assert stats.previous.routes == {"vector": 1}
    drift = {each.measure: each for each in stats.drift}
    assert drift["route_mix"].change == 14 / 16
    assert drift["route_mix"].has_drifted and not drift["cost_usd"].has_drifted
    assert drift["cost_usd"].p_value == 1
    (research,) = app.run_stats(StatsRequest(flow="research"), EVERYTHING).coverage
    taken = {(branch.source, branch.target): branch.taken for branch in research.branches}
    assert (taken["dispatch", "classify"], taken["classify", "abstain"]) == (2, 1)
    assert "dispatch/1" in research.never_taken and not taken["dispatch", "merge"]


def test_a_follow_up_is_resolved_in_a_conversation_that_only_its_key_sees(open_app, serve):
    http = serve(open_app(server={"keys": KEYS}))

    def ask(key, question, conversation="c"):
        body = {"query": question, "conversation_id": conversation}
        return http.post("/query", json=body, headers=bearer(key)).json()

    first, second = ask("ann", FOUNDER), ask("ann", FOLLOW_UP)
    assert "Ingrid Solheim" in second["resolved_query"] and second["answer"].startswith("Tromsø")
    assert ask("ann", FACT)["resolved_query"] is None
    assert ask("ann", FOLLOW_UP, "other")["resolved_query"] is None
    approval = {"url": f"/runs/{first['run_id']}/feedback", "json": {"verdict": "approved"}}
    problem(http.post(**approval, headers=bearer("bob")), 404)
    assert http.post(**approval, headers=bearer("ann")).is_success
    assert http.get("/runs", headers=bearer("bob")).json()["total"] == 0
    assert ask("bob", FOLLOW_UP)["resolved_query"] is None
    assert ask("ann", FOUNDER)["precedents"] and not ask("bob", FOUNDER)["precedents"]
    own = http.get("/runs", params={"conversation_id": "other"}, headers=bearer("ann")).json()
    assert [run["query"] for run in own["runs"]] == [FOLLOW_UP]


@pytest.mark.parametrize(
    ("reply", "is_used"),
    [
        (Reply("In which city was Ingrid Solheim born?"), True),
        (Reply("Ingrid Solheim was born in Tromsø."), False),
        (Reply("no", 400), False),
    ],
)
def test_an_llms_rewrite_is_used_only_if_it_is_one(open_app, ask, llm, remote, reply, is_used):
    remote.script(reply, "Tromsø [1]")
    history = [{"query": FOUNDER, "answer": "Ingrid Solheim [1]"}]
    resolved = ask(open_app(llm=llm), FOLLOW_UP, history=history).resolved_query
    assert resolved == (reply.text if is_used else None)


def test_an_approved_run_is_a_precedent_while_its_sources_stand(open_app, any_stores, ask):
    app, similar = open_app(stores=any_stores), "How many paid leave days do staff get each year?"

    def offered(question=similar, **fields):
        return [each.answer for each in ask(app, question, synthesize=False, **fields).precedents]

    run_id = ask(app, FACT).run_id
    assert offered() == []
    app.give_feedback(run_id, APPROVED)
    assert offered() == ["28 days"]
    assert offered(FOUNDER) == offered(filter={"metadata": {"team": "sales"}}) == []
    assert offered(as_of="2020-01-01") == []
    leave = DOCUMENTS[3]
    app.indexer.add("default", [leave.model_copy(update={"text": leave.text + "\nNow withdrawn."})])
    assert offered() == []
    app.indexer.add("default", [leave])
    app.give_feedback(run_id, Feedback(verdict="approved", answer="28 days a year"))
    assert offered() == ["28 days a year"]
    app.give_feedback(run_id, Feedback(verdict="rejected"))
    assert offered() == []


def test_coverage_follows_a_named_route_that_abstains(app, ask):
    response = ask(app, FACT, route="facts")
    (plain,) = app.run_stats(StatsRequest(), EVERYTHING).coverage
    taken = [branch.id for branch in plain.branches if branch.taken]
    assert (response.status, taken) == ("abstained", ["classify/facts", "facts/abstain"])
