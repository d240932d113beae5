import asyncio
import io
import json

import networkx
import pytest

from core.errors import ModelError
from core.records.documents import Document
from core.text.outline import outline
from core.text.terms import estimate_tokens
from indexers.facts.windows import windows
from indexers.pipeline.enrichment_records import Caps
from tests.calls import bearer, problem
from tests.corpus import CHAIN, DOCUMENTS
from tests.remote_model import Reply
from tests.tables import BOATS, TRIPS, extracting

PRICES = {"input_cost_per_token": 0.001, "output_cost_per_token": 0.001}
LEADERS = [
    Document(id=date, text=f"The Harbour Board is led by {name}.", metadata={"date": date})
    for date, name in {"2026-02-01": "Ivo Brandt", "2024-05-01": "Mara Holm"}.items()
]


def enrich(app, **caps):
    return asyncio.run(app.enrichment("default", Caps(summaries=False, **caps)).run())


@pytest.fixture
def open_enriched(open_app, llm, remote):
    def open_enriched(documents=DOCUMENTS, **sections):
        remote.script(extracting)
        enrich(app := open_app(documents, llm=llm, **sections))
        return app

    return open_enriched


def test_windows_cover_the_prose_and_no_table():
    prose = "The committee met again, and talked about the harbour wall at length. " * 6
    document = Document(text="\n\n".join([*[prose] * 20, BOATS.text, TRIPS.text]))
    *full, _ = found = list(windows(document, outline(document.text)))
    assert all(530 <= estimate_tokens(each.text) <= 810 for each in full)
    text = " ".join(each.text for each in found)
    assert text.count("committee") == 120 and "Petrel" not in text and "Mara" not in text


def test_it_keeps_what_the_text_bears_out_stops_at_a_cap_and_resumes(open_app, llm, remote):
    remote.script(extracting)
    app = open_app(llm=llm | PRICES)
    estimate = app.enrichment("default", Caps()).estimate()
    assert (estimate.windows, remote.requests) == (7, []) and estimate.cost_usd > 0
    first = enrich(app, max_windows=1)
    assert (first.facts, first.dropped, first.remaining, first.stopped_by) == (
        1,
        1,
        6,
        "max_windows",
    )
    assert "founded in 1998" in remote.prompts[0]  # the one with two shared names
    capped = enrich(app, max_cost_usd=2)
    assert capped.stopped_by == "max_cost_usd" and 0 < capped.cost_usd <= 2
    assert enrich(app).remaining == 0 and len(remote.requests) == 7


def test_what_was_paid_for_outlives_a_copy_an_edit_and_a_reindex(open_enriched, remote, ask):
    app, paid = open_enriched(), len(remote.requests)
    retagged = DOCUMENTS[2].model_copy(update={"metadata": {}})
    app.indexer.add("default", [retagged, DOCUMENTS[0].model_copy(update={"id": "copy"})])
    app.reindex("default")
    assert (enrich(app).cached, len(remote.requests)) == (1, paid)
    response = ask(app, "How many persons were born in Tromsø?", route="facts")
    assert response.computation.values == [1] and "from 9 of 10 passages" in response.answer
    app.indexer.delete("default", "people/solheim.md")
    collection = app.stores.catalog.collection("default")
    assert not app.stores.facts.extractions_of(collection, ["people/solheim.md"])
    assert ask(app, "How many persons were born in Tromsø?", route="facts").status == "abstained"


def test_a_schema_binds_the_model_and_the_facts(open_enriched, remote, serve):
    app = open_enriched(enrich={"relations": ["born in"]})
    assert '"enum": ["born in", "also known as"]' in json.dumps(
        remote.requests[0]["response_format"]
    )
    facts = serve(app).get("/entities/Ingrid Solheim").json()["facts"]
    assert [fact["relation"] for fact in facts] == ["born in"]


def test_it_needs_a_model_that_works(open_app, llm, remote):
    remote.script(Reply("Sorry, no."))
    with pytest.raises(ModelError, match="facts as JSON"):
        enrich(open_app(llm=llm, enrich={"concurrency": 1}))
    assert len(remote.requests) == 3


def test_paths_name_their_relations(open_enriched, ask, serve, any_stores):
    app = open_enriched(stores=any_stores)
    path = ask(app, CHAIN.replace("makes", "made"), route="graph", synthesize=False).paths[0]
    assert [each.relation for each in path.relations] == ["made by", "founder", "born in"]
    steps = serve(app).get("/paths?start=Tromsø&end=Kestrel").json()["steps"]
    assert [(s["end"], s["relation"]) for s in steps] == [
        ("Ingrid Solheim", "born in"),
        ("Nordvik Marine", "founder"),
        ("Kestrel", "made by"),
    ]


def test_a_newer_fact_closes_the_older_and_deletes_nothing(open_enriched, serve, ask, any_stores):
    http = serve(app := open_enriched(LEADERS, stores=any_stores))

    def leaders(**params):
        facts = http.get("/entities/harbour board", params=params).json()["facts"]
        return {f["tail"]: f["valid_to"] and f["valid_to"][:10] for f in facts}

    assert leaders() == {"Mara Holm": "2026-02-01", "Ivo Brandt": None}
    assert leaders(as_of="2025-01-01") == {"Mara Holm": None}
    question = "List the leaders of the Harbour Board"
    assert ask(app, question, route="facts").computation.values == ["Ivo Brandt"]
    assert ask(app, question, route="facts", as_of="2025-01-01").computation.values == ["Mara Holm"]


def test_a_name_and_its_identifier_are_one_entity_until_the_config_parts_them(open_app, serve):
    petrel = serve(open_app([BOATS, TRIPS])).get("/entities/Petrel").json()
    assert [(a["name"], a["reason"]) for a in petrel["aliases"]] == [("B1", "table")]
    assert {"T-1", "Bergen"} <= {each["name"] for each in petrel["neighbours"]}
    apart = serve(open_app([BOATS, TRIPS], names={"distinct": [["Petrel", "B1"]]}))
    assert apart.get("/entities/Petrel").json()["aliases"] == []


def test_the_graph_keeps_to_a_keys_filter(open_enriched, serve, any_stores):
    keys = [
        {
            "key": "k",
            "role": "admin",
            "filter": {"metadata": {"team": {"in": ["product", "sales"]}}},
        }
    ]
    http = serve(open_enriched(server={"keys": keys}, stores=any_stores))
    http.headers = bearer("k")
    for path in (
        "entities",
        "entities/ingrid solheim",
        "communities",
        "graph",
        "entities?search=nord",
    ):
        response = http.get(f"/{path}")
        assert "Nordvik" in response.text and "Troms" not in response.text, path
    problem(http.get("/entities/Tromsø"), 404)
    problem(http.get("/paths?start=Kestrel&end=Tromsø"), 404)
    problem(http.post("/enrich", json={}), 403)
    graph = networkx.read_graphml(io.BytesIO(http.get("/graph").content), force_multigraph=True)
    labels = [edge["label"] for edge in graph["entity kestrel"]["entity nordvik marine"].values()]
    assert labels == ["made by"]


def test_the_commands_enrich_export_and_measure(trivium, tmp_path, llm, remote):
    remote.script(extracting)
    played = {
        f"TRIVIUM_LLM__ROLES__{r}__{k.upper()}": v
        for k, v in llm.items()
        for r in ("EXTRACT", "SUMMARIZE")
    }
    (suite := tmp_path / "suite").mkdir()
    (suite / "corpus.jsonl").write_text("\n".join(d.model_dump_json() for d in DOCUMENTS[:3]))
    case = {
        "question": "How many persons were born in Tromsø?",
        "answers": ["1"],
        "type": "aggregate",
    }
    (suite / "questions.jsonl").write_text(json.dumps(case))
    trivium("ingest", "suite/corpus.jsonl")
    assert "3 facts from 3 windows" in trivium("enrich", **played).stdout
    assert trivium("export", "g.graphml").returncode == 0
    assert "founder" in (tmp_path / "g.graphml").read_text("utf-8")
    assert (tmp_path / "g.graphml").stat().st_mode & 0o077 == 0
    shown = trivium("eval", "suite", "--enrich", "--routes", "facts", "--out", "out", **played)
    report = json.loads((tmp_path / "out/enrichment.json").read_text())
    assert report["indexing"]["suite"]["windows"] == 3 and "3 facts from" in shown.stdout
    change = next(
        d for d in report["differences"] if (d["type"], d["metric"]) == ("aggregate", "accuracy")
    )
    assert (change["a"], change["b"]) == (0, 1)
