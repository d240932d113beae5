"""A repeated query costs nothing, until anything that its answer rests on changes."""

import time

import pytest
from sqlalchemy import select

from core.records.access import EVERYTHING
from core.records.documents import Document
from core.stores import schema
from router.classify.own_router import OwnRouter
from router.runs.cache import forget_some_expired
from router.runs.records import Feedback
from service.app.application import Application
from service.wiring.watch import ConfigWatch
from tests import played
from tests.calls import bearer, codes, events
from tests.corpus import CHAIN, DOCUMENTS, FACT, OFF_TOPIC
from tests.remote_model import Reply
from tests.router import test_global

ON = {"enabled": True}
FEW = DOCUMENTS[:4]
NEW = Document(id="new.md", text="The canteen opens at noon.")
PEOPLE = {"metadata": {"team": "people"}}
OWN_TO_A_RUN = {"run_id", "usage", "latency_ms", "cached"}


@pytest.fixture
def cached_app(open_app, llm, remote):
    remote.script(played.reply)
    return lambda documents=FEW, **sections: open_app(
        documents, **{"llm": llm, "cache": ON} | sections
    )


@pytest.fixture
def app(cached_app):
    return cached_app()


def stored(app):
    return [content for (content,) in app.stores.database.rows(select(schema.answers.c.content))]


def test_a_repeat_is_the_same_answer_with_no_bill_and_a_run_of_its_own(
    cached_app, any_stores, ask, remote
):
    app = cached_app(stores=any_stores)
    for question, fields in [(CHAIN, {}), (OFF_TOPIC, {}), (FACT, {"synthesize": False})]:
        first = ask(app, question, **fields)
        remote.script(played.reply)
        again = ask(app, question, **fields)
        assert (first.cached, again.cached.run_id) == (None, first.run_id)
        assert again.model_dump(exclude=OWN_TO_A_RUN) == first.model_dump(exclude=OWN_TO_A_RUN)
        assert not remote.requests and not remote.asides
        assert (again.usage.tokens, again.usage.cost_usd) == (0, 0)
    runs = [app.stores.runs.find(each.run_id, EVERYTHING) for each in (first, again)]
    assert [step["name"] for step in runs[1].steps] == [step["name"] for step in runs[0].steps]

    rejected = ask(app, CHAIN)
    app.give_feedback(rejected.run_id, Feedback(verdict="rejected"))
    assert rejected.cached and not ask(app, CHAIN).cached
    app.indexer.add("default", [NEW])
    assert not ask(app, CHAIN).cached
    erased = ask(app, CHAIN)
    app.indexer.delete("default", "people/solheim.md")
    assert erased.cached and not stored(app)
    assert app.runs.get(erased.run_id, EVERYTHING).answer is None
    assert forget_some_expired(app.stores.answers, app.config.cache) is False


def test_any_other_option_is_another_query_and_a_caller_can_bypass(app, ask):
    first = ask(app, FACT)
    for fields in (
        {"route": "vector"},
        {"top_k": 1},
        {"rerank": False},
        {"filter": PEOPLE},
        {"as_of": "2030-01-01"},
        {"budget": {"max_tokens": 9000}},
        {"flow": "reviewed"},
        {"history": [{"query": CHAIN, "answer": "Tromsø"}]},
    ):
        assert not ask(app, FACT, **fields).cached, fields
    afresh = ask(app, FACT, cache=False)
    assert not afresh.cached and ask(app, FACT).cached.run_id == afresh.run_id != first.run_id
    talk = [ask(app, FACT, conversation_id="c") for _ in range(2)]
    assert all(each.cached and each.conversation_id == "c" for each in talk)


@pytest.mark.parametrize("shared", [False, True])
def test_it_never_crosses_a_filter_and_crosses_keys_only_if_shared(cached_app, serve, shared):
    sales = {"metadata": {"team": "sales"}}
    keys = [{"key": "a"}, {"key": "b"}, {"key": "sales", "filter": sales}]
    keys = [key | {"role": "read"} for key in keys]
    http = serve(cached_app(server={"keys": keys}, cache=ON | {"shared": shared}))

    def answer(key, **fields):
        return http.post("/query", json={"query": FACT} | fields, headers=bearer(key)).json()

    assert "28" in answer("a")["answer"] and answer("a")["cached"]
    assert bool(answer("b")["cached"]) == shared
    assert (outside := answer("sales"))["answer"] is None and not outside["cached"]
    history = [{"query": CHAIN, "answer": "Tromsø"}]
    assert [bool(answer(key, history=history)["cached"]) for key in "aab"] == [False, True, False]


def test_a_stream_and_a_chat_say_that_they_are_cached(app, serve):
    http = serve(app)
    first, again = events(http), events(http)
    assert [name for name, _ in again] == ["route", "sources", "delta", "done"]
    assert again[2][1]["text"] == again[3][1]["answer"] == first[-1][1]["answer"]
    assert again[0][1].keys() == first[0][1].keys()
    assert again[0][1]["run_id"] == again[3][1]["run_id"] and again[3][1]["cached"]
    chat = {"model": "default", "messages": [{"role": "user", "content": FACT}]}
    assert http.post("/v1/chat/completions", json=chat).json()["usage"]["total_tokens"] == 0
    afresh = http.post("/v1/chat/completions", json=chat | {"cache": False}).json()
    assert afresh["usage"]["total_tokens"] and not codes(afresh["trivium"]) & {"fields_ignored"}
    assert "trivium_cache_hits_total 2.0" in http.get("/metrics").text


def test_it_outlives_a_restart_but_no_change_to_the_config_a_router_or_a_flow(
    cached_app, ask, tmp_path
):
    flow, file, router = tmp_path / "own.yaml", tmp_path / "trivium.toml", tmp_path / "router.json"
    app = cached_app(flows={"folder": tmp_path})

    def restarted(**changes):
        return Application(
            app.config.model_copy(update=changes), app.folder, app.stores, app.models
        )

    def is_cached_only_the_second_time(app, **fields):
        return [bool(ask(app, FACT, **fields).cached) for _ in range(2)] == [False, True]

    assert is_cached_only_the_second_time(app) and ask(restarted(), FACT).cached
    terse = app.config.llm.model_copy(update={"instructions": "Be brief."})
    assert is_cached_only_the_second_time(restarted(llm=terse))
    for route in ("vector", "graph"):
        flow.write_text(
            "steps:\n  a: {do: classify, next: b}\n"
            f"  b: {{do: retrieve, route: {route}, next: c}}\n"
            "  c: {do: synthesize, next: d}\n  d: {do: verify}\n"
        )
        assert is_cached_only_the_second_time(app, flow="own")
    file.write_text('[routing]\nrouter = "router.json"')
    app.config_watch = ConfigWatch(file, app.config)
    for bias in (0, 0.1):
        own = OwnRouter(routes=["vector", "graph"], vocabulary=[], weights={"^": [bias, 0]})
        router.write_text(own.model_dump_json())
        assert is_cached_only_the_second_time(app)


def test_what_was_degraded_cut_or_reviewed_is_not_kept(cached_app, ask, remote, llm, usual_llm):
    app = cached_app(llm=llm | {"max_retries": 0, "fallback": usual_llm})
    remote.script(Reply("down", status=500))
    assert "model_fallback" in codes(ask(app, FACT).model_dump())
    remote.script(Reply("28 days [1]", finish_reason="length"))
    assert "answer_cut" in codes(ask(app, FACT).model_dump())
    remote.script(played.reply)
    assert ask(app, FACT, budget={"max_tokens": 10}).status == "abstained"
    assert ask(app, FACT, flow="reviewed", inputs={"min_support": 2}).status == "pending_review"
    assert not stored(app)


def test_an_answer_is_not_kept_if_its_document_goes_while_it_is_written(app, ask, remote):
    def delete_first(body):
        app.indexer.delete("default", "policies/leave.md")
        return played.reply(body)

    remote.script(delete_first)
    assert "28 days" in ask(app, FACT).answer and not stored(app)


def test_it_ends_when_a_dated_fact_begins_or_it_grows_old(cached_app, ask, monkeypatch):
    table = "| Boat | Price |\n|---|---|\n| Kestrel | 900 |\n| Petrel | 700 |\n"
    ahead = Document(id="prices.md", text=table, metadata={"date": "2100-01-01T12:00:00"})
    app, noon = cached_app([*FEW, ahead]), 4_102_488_000

    def is_cached_at(moment):
        monkeypatch.setattr(time, "time", lambda: moment)
        return bool(ask(app, FACT, synthesize=False).cached)

    moments = [noon + seconds for seconds in (-60, -1, 1, 60, 25 * 3600)]
    assert [*map(is_cached_at, moments)] == [False, True, False, True, False]


def test_a_new_summary_outdates_the_themes(cached_app, ask):
    app = cached_app(test_global.DOCUMENTS)
    assert [bool(ask(app, test_global.THEMES).cached) for _ in range(2)] == [False, True]
    community, collection = test_global.top_level(app)[0], app.stores.catalog.collection("default")
    app.stores.communities.set_summary(collection, community.id, "Bees [1].", community.passages)
    assert not ask(app, test_global.THEMES).cached


def test_only_the_newest_are_kept_and_none_without_runs(cached_app, ask):
    app = cached_app(cache=ON | {"max_answers": 1})
    for question in (FACT, CHAIN):
        ask(app, question, synthesize=False)
    assert forget_some_expired(app.stores.answers, app.config.cache)
    assert len(stored(app)) == 1 and ask(app, CHAIN, synthesize=False).cached
    unrecorded = cached_app(runs={"keep_days": 0})
    assert not any(ask(unrecorded, FACT, synthesize=False).cached for _ in range(2))
    assert not stored(unrecorded)
