import pytest
from sqlalchemy import select

from core.records.access import EVERYTHING
from core.records.documents import Document
from core.stores import schema
from router.runs.records import Feedback
from tests.calls import codes
from tests.corpus import CHAIN, DOCUMENTS, FACT
from tests.remote_model import Reply

APPROVED = Feedback(verdict="approved")
SKIPPERS = ["Aldous", "Brannagh", "Cosimo", "Dagny", "Evander"]
LOGS = [
    Document(id=name.lower(), title="Trips", text=f"| Trip | Skipper |\n|---|---|\n{rows}")
    for name in SKIPPERS
    for rows in ["".join(f"| {name[0]}-{n} | {name} |\n" for n in range(3))]
]


def everything_about_runs(app):
    tables = schema.runs, schema.run_sources, schema.feedback, schema.reviews
    return str([tuple(row) for table in tables for row in app.stores.database.rows(select(table))])


def check_erased_though_unlisted(app, response, document_id, word):
    assert document_id not in [source.document_id for source in response.sources]
    assert word in everything_about_runs(app)
    app.indexer.delete("default", document_id)
    assert word not in everything_about_runs(app)


def test_deleting_a_document_removes_its_text_from_runs(open_app, any_stores, ask):
    secret = Document(
        id="a.md",
        title="Project Zanzibar",
        text="# Quokka\n\nThe lighthouse is kept by Ottoline Frobisher. She was born in Uppsala.",
        metadata={"code": "xylophone"},
    )
    app, question = open_app([*DOCUMENTS, secret], stores=any_stores), "Who keeps the lighthouse?"
    first = ask(app, question, conversation_id="c")
    ask(app, "And which kayak does she like?", conversation_id="c", synthesize=False, top_k=1)
    ask(app, f"{question} {FACT}", flow="research")
    paused = ask(app, question, flow="reviewed", inputs={"min_support": 2})
    unrelated = ask(app, FACT, top_k=20)
    feedback = Feedback(verdict="approved", note="Frobisher is right")
    app.give_feedback(first.run_id, feedback)
    app.give_feedback(unrelated.run_id, APPROVED)
    words = ["zanzibar", "quokka", "ottoline", "frobisher", "xylophone"]
    assert all(word in everything_about_runs(app).lower() for word in words)
    assert ask(app, question, synthesize=False).precedents

    app.indexer.delete("default", "a.md")
    assert not ask(app, question, synthesize=False).precedents
    assert [word for word in words if word in everything_about_runs(app).lower()] == []
    erased, withdrawn, kept = (
        app.runs.get(r.run_id, EVERYTHING) for r in (first, paused, unrelated)
    )
    assert (erased.answer, erased.usage) == (None, first.usage)
    assert codes(erased.model_dump()) == {"source_deleted"}
    assert withdrawn.status == "abstained" and app.reviews.waiting(EVERYTHING, 9, 0) == ([], 0)
    assert kept.answer == unrelated.answer and ask(app, FACT, synthesize=False).precedents
    app.indexer.delete_collection("default")
    assert everything_about_runs(app) == "[]"


def test_a_document_deleted_during_a_query_is_not_recorded(open_app, ask, llm, remote):
    app = open_app(llm=llm)
    remote.script(
        lambda _: app.indexer.delete("default", "people/solheim.md") or Reply("Tromsø [1]")
    )
    assert ask(app, "Where was the engineer born?", route="vector").answer
    assert "Troms" not in everything_about_runs(app)


@pytest.mark.parametrize("flow", [{}, {"flow": "reviewed", "inputs": {"min_support": 2}}])
def test_a_computed_answer_goes_with_a_row_that_it_did_not_list(open_app, any_stores, ask, flow):
    app = open_app(LOGS, stores=any_stores)
    response = ask(app, "List all the skippers.", top_k=1, **flow)
    assert response.route == "facts"
    unlisted = next(name for name in SKIPPERS if name not in response.sources[0].text)
    check_erased_though_unlisted(app, response, unlisted.lower(), unlisted)


def test_a_computed_answer_is_no_precedent_once_an_unlisted_row_changes(open_app, ask):
    app, question = open_app(LOGS), "How many trips are there?"
    response = ask(app, question, top_k=1)
    app.give_feedback(response.run_id, APPROVED)
    assert response.computation.values == [15] and ask(app, question).precedents
    log = next(each for each in LOGS if each.id != response.sources[0].document_id)
    app.indexer.add("default", [log.model_copy(update={"text": f"{log.text}| Z-9 | Zed |\n"})])
    assert not ask(app, question).precedents


def test_a_refusal_to_compute_goes_with_the_table_that_it_names(open_app, ask):
    costs = "| Part | Cost |\n|---|---|\n| Mast | £90 |\n| Sail | £40 |\n| Oar | £9 |\n"
    tables = [Document(id=n.lower(), title=n, text=costs) for n in ("Zanzibar", "Quokka")]
    app = open_app(tables)
    response = ask(app, "What is the total cost?", route="facts")
    check_erased_though_unlisted(app, response, "zanzibar", "Zanzibar")


def test_the_reason_for_a_route_goes_with_the_passages_that_it_names(app, ask):
    response = ask(app, CHAIN, synthesize=False, top_k=1)
    assert "'Nordvik Marine' links two passages" in response.routing.reason
    for linked in {"products/kestrel.md", "companies/nordvik.md"}:
        if linked != response.sources[0].document_id:
            app.indexer.delete("default", linked)
    assert app.runs.get(response.run_id, EVERYTHING).routing.reason == ""


def test_a_hop_goes_with_the_document_that_gave_its_name(open_app, ask, llm, remote):
    app = open_app(llm=llm, routes={"graph": {"plan_hops": 1}})
    remote.script(hop=lambda _: '{"name": "Ingrid Solheim", "next": "Is Ingrid Solheim a quokka?"}')
    vague = "Which nation is the boss of that outfit from?"
    response = ask(app, vague, route="graph", synthesize=False)
    assert "quokka" in everything_about_runs(app)
    app.indexer.delete("default", response.sources[response.hops[0].sources[0] - 1].document_id)
    assert "quokka" not in everything_about_runs(app)


def test_a_workers_conclusion_goes_with_a_passage_that_it_read_but_did_not_cite(
    open_app, ask, llm, remote, tmp_path
):
    (tmp_path / "f.yaml").write_text(
        "steps:\n"
        "  work: {do: fan_out, questions: [{ask: 'Who is Ingrid Solheim?', route: vector}], "
        "next: join}\n"
        "  join: {do: merge, next: say}\n"
        "  say: {do: synthesize, style: list}\n"
    )
    app = open_app(llm=llm, flows={"folder": tmp_path}, routing={"min_support": 0})
    remote.script("An engineer who started a firm in 1998 that builds boats [1]")
    response = ask(app, FACT, flow="f", rerank=False)
    check_erased_though_unlisted(app, response, "companies/nordvik.md", "builds boats")


def test_a_theme_goes_with_each_passage_that_its_label_was_made_from(open_app, ask):
    letters = [
        Document(id=f"{topic}/{n}", text=f"In week {n}, {first} wrote to {second} about {topic}.")
        for topic, first, second in (
            ("ferries", "Skerrow Ferries", "Port Ellen"),
            ("bees", "Linden Apiary", "Marit Olsen"),
        )
        for n in range(4)
    ]
    app = open_app(letters)
    response = ask(app, "What are the main themes?", route="global", top_k=2)
    listed = {source.document_id for source in response.sources}
    unlisted = next(
        each.id for each in letters if each.id.startswith("bees") and each.id not in listed
    )
    check_erased_though_unlisted(app, response, unlisted, "Linden")
