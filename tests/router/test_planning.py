import pytest

from tests.remote_model import Reply

VAGUE = "Which nation is the boss of that outfit from?"


@pytest.fixture
def app(open_app, llm):
    return open_app(llm=llm, routes={"graph": {"plan_hops": 2}})


def retrieve(ask, app, **fields):
    return ask(app, VAGUE, route="graph", synthesize=False, **fields)


def test_each_lookup_brings_its_passage_and_is_billed(app, ask, remote):
    remote.script("How many days of paid leave?", '"Which ticket is due?"\nBecause…', "More?")
    response = retrieve(ask, app, top_k=3)
    assert {"policies/leave.md", "ops/tickets.md"} <= {s.document_id for s in response.sources}
    assert (len(response.sources), response.usage.llm_calls) == (3, 2)
    assert "looked up 'Which ticket is due?'" in response.routing.reason
    assert "28 days" in remote.prompts[1]


def test_planning_ends_when_the_model_says_so(app, ask, remote):
    remote.script("Done.")
    assert retrieve(ask, app).usage.llm_calls == 1


def test_a_lookup_keeps_to_the_filter(app, ask, remote):
    remote.script("How many days of paid leave?", "DONE")
    response = retrieve(ask, app, filter={"metadata": {"team": "sales"}})
    assert [source.document_id for source in response.sources] == ["companies/nordvik.md"]


def test_planning_that_fails_or_would_starve_the_answer_only_warns(app, ask, remote):
    remote.script(Reply(status=400))
    for fields, code in (({"budget": {"max_tokens": 500}}, "plan_cut"), ({}, "plan_failed")):
        response = retrieve(ask, app, **fields)
        assert response.sources and code in [warning.code for warning in response.warnings]
    assert len(remote.requests) == 1
