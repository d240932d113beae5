import re
import threading
from itertools import count

from sqlalchemy import select

from core.records.documents import Document
from core.records.filters import Filter
from core.stores import communities, community_updates, schema
from tests import played
from tests.processes import eventually
from tests.remote_model import Reply
from tests.tables import extracting

THEMES = "What are the main themes across these documents?"
TOPICS = {
    "ferries": ("Skerrow Ferries", "Port Ellen"),
    "bees": ("Linden Apiary", "Marit Olsen"),
    "opera": ("Teatro Verde", "Luca Moretti"),
    "mines": ("Corran Quarry", "Ivo Brandt"),
    "tea": ("Misty Ridge", "Priya Raman"),
}
DOCUMENTS = [
    Document(
        id=f"{topic}/{n}",
        text=f"In week {n}, {first} wrote to {second} about {topic}. Nothing else happened.",
        metadata={"topic": topic, "week": n},
    )
    for topic, (first, second) in TOPICS.items()
    for n in range(4)
]


def topics_cited(response):
    return {source.metadata["topic"] for source in response.sources if source.cited}


def top_level(app):
    collection = app.stores.catalog.collection("default")
    return app.stores.communities.at_level(collection, Filter(), 0, 9)


def test_each_topic_is_named_and_cited_and_a_filter_holds(open_app, ask, any_stores):
    app = open_app(DOCUMENTS, stores=any_stores)
    response = ask(app, THEMES)
    assert (response.route, topics_cited(response)) == ("global", {*TOPICS})
    assert all(names[0] in response.answer for names in TOPICS.values())
    narrowed = ask(app, THEMES, filter={"metadata": {"topic": {"in": ["bees", "tea"]}, "week": 3}})
    assert topics_cited(narrowed) == {"bees", "tea"}
    assert not re.search(r"Skerrow|week [012]|[2-9] passages", narrowed.model_dump_json())


def test_a_server_redoes_only_the_communities_that_changed(open_app, serve):
    http = serve(app := open_app(DOCUMENTS))
    before = {each["id"] for each in http.get("/communities").json()["communities"]}
    http.post("/documents", json={"documents": [{"text": "We saw Marit Olsen at Linden Apiary."}]})
    after = eventually(lambda: {each.id for each in top_level(app)} - before and top_level(app))
    assert [each.size for each in after if each.id not in before] == [5] and len(after) == 5


def test_a_written_summary_is_shown_only_while_all_its_sources_are(open_app, serve, llm, remote):
    def written(**asked):
        remote.script("NO_ANSWER")
        http.post("/query", json={"query": THEMES, "route": "global"} | asked)
        return remote.prompts[0].count("Swordfish")

    remote.script(extracting)
    http = serve(open_app(DOCUMENTS, llm=llm))
    job = http.post("/enrich", json={}).headers["location"]
    assert (
        eventually(lambda: (j := http.get(job).json())["done"] and j)["enrichment"]["summaries"]
        == 5
    )
    assert (written(), written(filter={"metadata": {"week": {"lte": 2}}})) == (5, 0)
    http.delete("/documents/bees/0")
    assert written() == 4


def test_many_themes_are_mapped_at_once_within_the_budget(open_app, ask, llm, remote):
    def reply(body):
        if body["messages"][0]["content"].startswith("You take notes") and next(notes) < 2:
            together.wait(20)
        return Reply("Letters were written about the week [1][2].")

    many = [
        Document(id=str(n), text=f"In week {n} {'many letters were written, ' * 6}")
        for n in range(90)
    ]
    app, notes, together = open_app(many, llm=llm), count(), threading.Barrier(2)
    remote.script(reply)
    whole = ask(app, THEMES, route="global")
    assert next(notes) >= 2 and not together.broken and whole.sources[0].cited
    small = ask(app, THEMES, route="global", budget={"max_tokens": 5000})
    assert small.status == "answered" and len(small.sources) < len(whole.sources)


def test_themes_are_no_support_for_a_plain_question_on_another_subject(open_app, ask):
    app = open_app(DOCUMENTS)
    question = "Who wrote Hamlet?"
    assert ask(app, question).route != "global"
    themes, plain = (ask(app, each, route="global") for each in (THEMES, question))
    assert plain.routing.attempts[0].support < 0.5 < themes.routing.attempts[0].support


def test_words_that_no_passage_holds_do_not_make_a_plain_question_global(open_app, ask):
    app = open_app(DOCUMENTS)
    for question in (
        "Which river flows through Budapest?",
        "Where do penguins live?",
        "企鹅吃什么？",
    ):
        assert ask(app, question).status == "abstained", question


def test_a_question_that_wants_no_overview_gets_no_summary_from_a_later_route(
    open_app, ask, llm, remote
):
    def aside(body):
        asks_overview = any(check.startswith("Request:") for check in played.checks_in(body))
        return played.verdicts(False) if asks_overview else played.aside(body)

    remote.script("NO_ANSWER", aside=aside)
    response = ask(open_app(DOCUMENTS, llm=llm), THEMES)
    assert response.routing.attempts[0].route == "global" and remote.prompts
    assert all(prompt.startswith("You answer questions from") for prompt in remote.prompts)


def test_a_large_collection_s_communities_are_patched(open_app, monkeypatch, any_stores):
    def refreshed():
        app.stores.communities.refresh(app.stores.catalog.collection("default"))
        return {each.id: each for each in top_level(app)}

    monkeypatch.setattr(communities, "_is_detection_due", lambda *_: False)
    note = Document(id="note", text="Marit Olsen and Linden Apiary thanked Osric Vane.")
    app = open_app([*DOCUMENTS, note], stores=any_stores)
    (bees,) = (each for each in refreshed().values() if each.size == 5)
    assert "osric vane" in bees.entities
    collection = app.stores.catalog.collection("default")
    app.stores.communities.set_summary(collection, bees.id, "Osric is thanked.", bees.passages)
    texts = "We saw Marit Olsen at Linden Apiary.", "Hedda Quill sang.", "Hedda Quill danced."
    app.indexer.add("default", [Document(text=text) for text in texts])
    assert app.stores.communities.outdated() == [app.stores.catalog.collection("default")]
    patched = refreshed()
    assert sorted(each.size for each in patched.values()) == [2, 4, 4, 4, 4, 6]
    assert patched[bees.id].summary and not app.stores.communities.outdated()
    app.indexer.update("default", remove=["note", *(f"tea/{n}" for n in range(4))])
    patched = refreshed()
    assert sorted(each.size for each in patched.values()) == [2, 4, 4, 4, 5]
    assert not re.search(
        "osric|priya", str(app.stores.database.rows(select(schema.communities))), re.I
    )


def test_a_key_s_communities_outlast_changes_to_other_documents_only(open_app):
    def found():
        collection = app.stores.catalog.collection("default")
        return app.stores.communities.within(collection, Filter(metadata={"topic": "tea"})).found

    app = open_app(DOCUMENTS)
    first = found()
    app.indexer.delete("default", "bees/0")
    assert found() is first
    app.indexer.delete("default", "tea/0")
    assert sum(len(each.passages) for each in found()) == 3
    app.indexer.add("default", DOCUMENTS)
    assert found() == first


def test_a_large_collection_s_themes_come_from_a_sample_and_say_so(open_app, ask, monkeypatch):
    def sampled():
        response = ask(app, THEMES, route="global", cache=False)
        is_said = any("random sample" in warning.message for warning in response.warnings)
        return is_said, sum(each.size for each in top_level(app))

    monkeypatch.setattr(communities, "_REFRESHED_AT_ONCE", 0)
    monkeypatch.setattr(communities, "_ALWAYS_DETECTED", 0)
    monkeypatch.setattr(community_updates, "_PREVIEWED", 5)
    app = open_app(DOCUMENTS)
    is_said, previewed = sampled()
    app.stores.communities.refresh(*app.stores.communities.outdated())
    assert is_said and previewed < 20 and sampled() == (False, 20)
    monkeypatch.setattr(community_updates, "MOST_PASSAGES", 10)
    app.indexer.update("default", remove=[f"tea/{n}" for n in range(4)])
    app.indexer.add("default", DOCUMENTS)
    app.stores.communities.refresh(*app.stores.communities.outdated())
    is_said, kept = sampled()
    assert is_said and 0 < kept < 20
