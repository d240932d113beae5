import io
import sqlite3
from contextlib import closing
from pathlib import Path

import networkx
import pytest

from core.models.entities.recognition import recognise
from core.progress import unwatched
from core.records.access import EVERYTHING
from core.records.documents import Document
from core.stores.backup import restore
from core.stores.entities import NamedDocument, Sighting
from core.text.candidates import Line
from router.graph.alignment import key_of
from router.graph.directory import Directory
from router.search.aliases import Names
from router.search.hybrid import HybridSearch
from tests.calls import bearer, problem

STAFF = """| Name | Role | Handle | Based at | Ext. |
|---|---|---|---|---|
| Joris Haverbeke | Head of design | @jhb | Ghent | 214 |
| Amara Nwachukwu | Buyer | @sunny | Leeds | 230 |
| Petra Ekdahl | Welder | @pek | Leeds | 231 |
| Petra Lindqvist | Painter | @plq | Ghent | 232 |
"""
VENDORS = """| Code | Name | Town |
|---|---|---|
| V-51 | Jinhe Plastics (金禾塑胶) | Suzhou |
| V-52 | Korsvold Marine Ltd | Bergen |
"""
TEXTS = {
    "staff.md": STAFF,
    "vendors.md": VENDORS,
    "minutes.md": "In March we thanked Joris for the mould. It was Haverbeke's idea, said Petra.",
    "rota.md": "On Friday the late shift is led by Petra Ekdahl. The keys stay with Petra.",
    "chat.md": "[09:10] @jhb: the kiln is booked for noon\n[09:12] @sunny: the resin has come",
    "weather.md": "The yard is sunny, so the resin cures outside.",
    "audit.md": "We wrote to the Harbour Safety Board (HSB). The parts came late from Jinhe.",
    "guide/start.md": "## Travel\n\nSee [rules](../rules#taxis).\n\n## Desks\n\nGo to Lisbon.",
    "rules.md": "Taxis are booked through Nadia Ferreira, who reports to the HSB.",
}
DOCUMENTS = [
    Document(id=id_, title=id_, text=text, metadata={"is_open": id_ != "staff.md"})
    for id_, text in TEXTS.items()
]


@pytest.fixture
def app(open_app):
    return open_app(DOCUMENTS)


def aliases(entity):
    return {alias["name"]: alias["reason"] for alias in entity["aliases"]}


def documents(entity):
    return {source["document_id"] for source in entity["sources"]}


def things(*lines):
    found = recognise(Line(line) for line in lines).values()
    return {m.name: m.type for mentions in found for m in mentions if m.probability >= 0.5}


def test_things_are_typed_and_what_only_looks_like_a_name_is_left_out():
    assert things(
        "On Monday Nadia Ferreira flew to Lisbon for at least 14 days with Korsvold Marine Ltd.",
        "Fixes TK-2207, as of 3 March.",
        "Yes, see https://example.org/Wiki/Page_12 and [Getting Started](start.md).",
    ) == {
        "Nadia Ferreira": "person",
        "Lisbon": "place",
        "Korsvold Marine Ltd": "organisation",
        "TK-2207": "identifier",
    }
    assert things("请假由经理刘建华审批，他常驻南京。") == {"刘建华": "person", "南京": "place"}


def test_a_quoted_saying_and_a_range_of_days_are_no_names():
    said = 'We open Tue-Fri. If it says "Your upload has failed", tell Nadia Ferreira.'
    assert things(said) == {"Nadia Ferreira": "person"}


def test_a_column_gives_its_names_one_type():
    people = ["Petra Ekdahl", "Nadia Ferreira", "Ines Okafor", "Tomas Brandvold", "Isla Park"]
    rows = [Line(f"| {name} | 4 |", table_header="| Early | Hours |") for name in people]
    assert [each[0].type for each in recognise(rows).values()] == ["person"] * 5
    assert recognise(rows[-1:])[rows[-1]][0].type == "place"


def test_a_generic_name_needs_more_evidence_to_be_listed_but_is_still_found():
    real = {"Korsvold", "Slack", "Pensions Board", "Office of Works", "Korsvold Bergen", "NMRB"}
    generic = {"Release Target", "Recordkeeping", "Window", "Korsvold Laptop", "Korsvold Buyers"}
    generic |= {"Chair of Korsvold", "your.name@korsvold.example", "Duty Fire Warden", "DFW"}

    def listed(*documents):
        def named(names):
            seen = tuple(Sighting(key_of(n), n, "product", 0.82, (1,)) for n in names)
            return NamedDocument("", {}, (1,), "", seen, (), ())

        directory = Directory({str(n): named(each) for n, each in enumerate(documents)}, Names())
        return {
            name for name in documents[0] if directory.find(name) in directory.things
        }, directory

    once, directory = listed(real | generic, {"Korsvold"})
    assert once == real
    assert all(map(directory.find, generic))
    again = {"Window", "Release Target", "your.name@korsvold.example"}
    assert listed(again, again)[0] == {"Window", "Release Target"}


def test_variants_are_one_entity_and_namesakes_are_not(open_app, serve, any_stores):
    http = serve(open_app(DOCUMENTS, stores=any_stores))
    listed = {e["name"]: e for e in http.get("/entities?limit=100").json()["entities"]}
    assert not listed.keys() & {"Joris", "@jhb", "HSB", "March", "Based", "Ext", "Buyer"}
    assert aliases(listed["Joris Haverbeke"]) == {
        "@jhb": "table",
        "Haverbeke": "surname",
        "Joris": "first name",
    }
    assert aliases(listed["Harbour Safety Board"]) == {"HSB": "text"}
    joris = http.get("/entities/Haverbeke's").json()
    assert (joris["type"], documents(joris)) == ("person", {"staff.md", "minutes.md", "chat.md"})
    assert joris["aliases"][0]["source"]["text"].startswith("| Joris Haverbeke |")

    vendor = http.get("/entities/Jinhe").json()
    assert {"V-51", "金禾塑胶", "Jinhe"} <= aliases(vendor).keys()
    assert "Suzhou" in [fact["tail"] for fact in vendor["facts"]]

    petra = http.get("/entities/Petra").json()
    assert documents(petra) == {"minutes.md"}
    assert [each["name"] for each in petra["namesakes"]] == ["Petra Ekdahl", "Petra Lindqvist"]
    assert (aliases(listed["Petra Ekdahl"]).keys(), aliases(listed["Petra Lindqvist"]).keys()) == (
        {"@pek", "Petra"},
        {"@plq"},
    )
    found = http.get("/entities", params={"search": "jhb", "type": "person"}).json()["entities"]
    assert [each["name"] for each in found] == ["Joris Haverbeke"]

    http.delete("/documents/staff.md")
    assert "Joris Haverbeke" not in http.get("/entities?limit=100").text
    assert http.get("/entities/Petra").json()["name"] == "Petra Ekdahl"


def test_the_config_overrules_the_documents(open_app, serve):
    names = {
        "aliases": [["Petra Lindqvist", "Petra", "Lindy"]],
        "distinct": [["Joris", "Joris Haverbeke"], ["@jhb", "Joris Haverbeke"]],
    }
    http = serve(open_app(DOCUMENTS, names=names))
    assert aliases(http.get("/entities/Joris Haverbeke").json()) == {"Haverbeke": "surname"}
    assert aliases(http.get("/entities/lindy").json())["Petra"] == "config"


def test_an_alias_stated_outside_a_keys_filter_is_unknown(open_app, serve, any_stores):
    keys = [{"key": "k", "role": "read", "filter": {"metadata": {"is_open": True}}}]
    app = open_app(DOCUMENTS, server={"keys": keys}, stores=any_stores)
    http = serve(app)
    http.headers = bearer("k")
    opened = (f"communities/{c['id']}" for c in http.get("/communities").json()["communities"])
    for path in ("entities", "entities/@jhb", "entities?type=page", "graph", *opened):
        text = http.get(f"/{path}").raise_for_status().text
        assert "Joris Haverbeke" not in text and "staff" not in text, path
    problem(http.get("/entities/page:staff.md"), 404)
    asked = app.engine.scope("default", EVERYTHING, app.config.server.keys[0].filter)
    asked.adopt_aliases("Who is @jhb?")
    assert asked.names.groups_in("Who is @jhb?") == []


def test_a_stated_alias_serves_search_only_as_it_is_written(app, encoder):
    def matched(question):
        scope = app.engine.scope("default", EVERYTHING)
        scope.adopt_aliases(question)
        ranked = HybridSearch(question, scope, encoder).ranked
        return {match.passage.document_id for match in ranked if match.bm25}

    assert matched("Amara Nwachukwu") == {"staff.md", "chat.md"}
    assert matched("@pek") == {"staff.md", "rota.md"}
    assert matched("@sunny") == {"staff.md", "chat.md"}
    assert "weather.md" in matched("sunny")


def test_links_and_sections_are_edges(http):
    steps = http.get("/paths", params={"start": "Lisbon", "end": "HSB"}).json()["steps"]
    assert [(step["end"], step["relation"]) for step in steps] == [
        ("guide/start.md", None),
        ("rules.md", "links to"),
        ("Harbour Safety Board", None),
    ]
    assert aliases(steps[-1]) == {"HSB": "text"}
    page = http.get("/entities/page:rules.md").json()
    assert (page["type"], page["neighbours"][0]["relations"]) == ("page", ["linked from"])

    graph = networkx.read_graphml(io.BytesIO(http.get("/graph").content), force_multigraph=True)

    def into(node):
        return sorted(
            (graph.nodes[source]["document"], edge["label"], edge.get("reason", ""))
            for source, _, edge in graph.in_edges(node, data=True)
            if source.startswith("passage")
        )

    assert into("page guide/start.md") == [("guide/start.md", "section of", "")] * 2
    assert ("guide/start.md", "links to", "") in into("page rules.md")
    assert ("chat.md", "mentions", "table") in into("entity joris haverbeke")


def test_a_community_opens_and_its_parts_have_labels_of_their_own(open_app, serve):
    people = {"Leave": "Nadia Ferreira", "Travel": "Tomas Brandvold", "Safety": "Ines Okafor"}
    sections = (
        f"## {topic}\n\n" + "".join(f"### Rule {n}\n\nAsk {person} first.\n\n" for n in range(5))
        for topic, person in people.items()
    )
    years = "".join(f"## Year {n}\n\nThe mill ground corn.\n\n" for n in range(5))
    mills = [Document(id=f"mill-{n}.md", title="The mill", text=years) for n in range(40)]
    handbook = Document(id="handbook.md", title="Handbook", text="".join(sections))
    http = serve(open_app([handbook, *mills]))
    top = {each["label"]: each["id"] for each in http.get("/communities").json()["communities"]}
    whole = http.get(f"/communities/{top['Handbook: Leave; Safety; Travel']}").json()
    assert {each["label"] for each in whole["children"]} == {f"Handbook: {t}" for t in people}
    assert whole["documents"] == [{"id": "handbook.md", "title": "Handbook", "passages": 15}]
    assert {e["name"]: e["passages"] for e in whole["entities"]} == dict.fromkeys(
        people.values(), 5
    )
    problem(http.get("/communities/none"), 404)


def test_passages_from_before_there_were_types_mix_with_new_ones(open_app, serve, tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.sqlite")) as catalog, catalog:
        catalog.executescript(
            (Path(__file__).parents[1] / "core/formats/0006.sql").read_text("utf-8")
        )
    app = open_app(None)
    restore(tmp_path / "old.sqlite", app.stores.database, False, unwatched)
    app.shared.is_ready.value = True  # without the stored job, which would change the collection
    http = serve(app, ready=False)
    old = http.get("/entities", params={"search": "solheim"}).json()["entities"]
    assert [(each["name"], each["type"]) for each in old] == [("Ingrid Solheim", None)]
    text = "We met Ingrid Solheim (@isol) in March."
    http.post("/documents", json={"documents": [{"id": "new", "text": text}]})
    mixed = http.get("/entities/@isol").json()
    assert mixed["type"] == "person" and {"new", "people/solheim.md"} <= documents(mixed)
