import asyncio
import json

import pytest

from core.records.documents import Document
from router.contracts.request import QueryRequest
from router.pipeline.selection import likely_chain
from router.prompts.building import source_blocks
from tests import played
from tests.corpus import DOCUMENTS
from tests.remote_model import Reply

VAGUE = "Which nation is the boss of that outfit from?"
ASKED = "How big a credit did Sunniva Doyle's customer get?"
MANAGERS = {
    "Fernhollow": "Bronwen Achterberg",
    "Gymbrel": "Tomasz Ellery",
    "Velotta": "Maeve Okoro",
}
ACCOUNTS = [
    Document(id="accounts", text="| Customer | Manager |\n|---|---|\n| Larkmere | Sunniva Doyle |"),
    Document(id="outage", text="Larkmere was given 650 euros.", metadata={"team": "finance"}),
]


def step(name, next_):
    return json.dumps({"name": name, "next": next_})


@pytest.fixture
def app(open_app, llm):
    return open_app([*DOCUMENTS, *ACCOUNTS], llm=llm)


def test_the_first_steps_answer_drives_the_next_search(app, ask, remote):
    remote.script(
        "NO_ANSWER", "650 euros [2]", hop=lambda _: step("Larkmere", "Larkmere got what?")
    )
    response = ask(app, ASKED, route="graph")
    assert (response.answer, len(response.routing.attempts)) == ("650 euros [2]", 1)
    shown = [
        (h.query, h.answer, response.sources[h.sources[0] - 1].document_id) for h in response.hops
    ]
    assert shown == [(ASKED, "Larkmere", "accounts"), ("Larkmere got what?", None, "outage")]
    assert "The question refers to Larkmere. Customer: Larkmere; Manager" in remote.prompts[1]


@pytest.mark.parametrize(
    "reply",
    [
        step("Zebulon", "What did Zebulon get?"),  # no source has it
        step("Sunniva Doyle", "What did Sunniva Doyle get?"),
        step("Larkmere", "What credit was given?"),
        step("", ""),
        "I can't tell.",
    ],
)
def test_a_step_that_tells_nothing_new_isnt_followed(app, ask, remote, reply):
    remote.script("NO_ANSWER", hop=lambda _: reply)
    response = ask(app, ASKED, route="graph")
    assert (response.status, response.hops, len(remote.requests)) == ("abstained", [], 1)


def test_an_attempts_bill_includes_a_hop_that_led_nowhere(app):
    request = QueryRequest(query=ASKED, route="graph")
    recorder = app.engine.admit(request)
    response = asyncio.run(app.engine.run(request, recorder))
    assert recorder.timeline.steps[-1].name == "hop"
    assert [each.usage for each in recorder.tried] == [response.usage]


def test_a_hop_keeps_to_the_filter(app, ask, remote):
    remote.script("NO_ANSWER", hop=lambda _: step("Larkmere", "What did Larkmere get?"))
    where = {"exclude": {"metadata": {"team": "finance"}}}
    assert ask(app, ASKED, route="graph", filter=where).hops[0].answer == "Larkmere"
    assert "650" not in str(remote.prompts)


def test_retrieval_alone_hops_only_if_the_config_says_so(open_app, app, llm, ask, remote):
    remote.script(hop=lambda _: step("Ingrid Solheim", "Where was Ingrid Solheim born?"))
    assert ask(app, VAGUE, route="graph", synthesize=False).usage.llm_calls == 0
    app = open_app(llm=llm, routes={"graph": {"plan_hops": 1}})
    response = ask(app, VAGUE, route="graph", synthesize=False)
    assert (response.usage.llm_calls, response.hops[0].answer) == (1, "Ingrid Solheim")
    remote.script(hop=lambda _: Reply(status=400))
    for fields, code in (({"budget": {"max_tokens": 500}}, "plan_cut"), ({}, "plan_failed")):
        response = ask(app, VAGUE, route="graph", synthesize=False, **fields)
        assert response.sources and code in [warning.code for warning in response.warnings]


def test_a_questions_parts_are_searched_side_by_side(open_app, ask, llm, remote):
    remote.script(played.reply)
    app = open_app(llm=llm, routing={"graph_threshold": 0})
    response = ask(app, "How many days of paid leave do staff get? Who makes the Kestrel?")
    found = [response.sources[hop.sources[0] - 1].text for hop in response.hops]
    assert len(found) == 2 and "28 days" in found[0] and "Kestrel" in found[1]


def test_an_authors_link_is_followed_where_no_name_is_shared(open_app, ask):
    pages = [
        Document(id="it/laptops.md", text="A stolen laptop is dealt with as [here](../hr/x.md)."),
        Document(id="hr/x.md", title="Losses", text="Ring extension 4410 within an hour."),
    ]
    response = ask(open_app([*DOCUMENTS, *pages]), "stolen laptop", route="graph", synthesize=False)
    first = [response.sources[n - 1].document_id for n in response.paths[0].sources]
    assert first == ["it/laptops.md", "hr/x.md"]


def test_a_small_model_is_first_shown_the_likeliest_chains_row_alone(open_app):
    rows = "".join(f"| {name} | {who} |\n" for name, who in MANAGERS.items())
    table = Document(id="accounts", text=f"| Merchant | Account manager |\n|---|---|\n{rows}")
    cause = Document(id="incident", text="Gymbrel's endpoint clogged the webhooks in January.")
    app = open_app([*DOCUMENTS, table, cause])
    question = "Who is the account manager for the merchant that clogged the webhooks?"
    request = QueryRequest(query=question, route="graph", synthesize=False)
    recorder = app.engine.admit(request)
    asyncio.run(app.engine.run(request, recorder))
    shown = "\n".join(source_blocks(likely_chain(recorder.evidence), question))
    assert "Merchant: Gymbrel; Account manager: Tomasz Ellery" in shown and "January" in shown
    assert "Bronwen" not in shown and "Kestrel" not in shown
