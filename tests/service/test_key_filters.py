"""For a key with a filter, other documents don't exist."""

import pytest

from core.records.documents import Document
from service.wiring.components import ROUTES
from tests.calls import bearer, problem
from tests.corpus import CHAIN, DOCUMENTS, FACT
from tests.processes import eventually

OURS = {"team": {"in": ["product", "sales"]}}
KEYS = [
    {"key": "all", "role": "admin"},
    {"key": "ours", "role": "admin", "filter": {"metadata": OURS}},
]
INSIDE = {"products/kestrel.md", "companies/nordvik.md"}
ONLY_OUTSIDE = ("Tromsø", "Bergen", "solheim.md", "28 days", "Anders", "Vasko", "裴知远")
QUESTIONS = (CHAIN, FACT, "Summarise everything.", "What connects Kestrel to Ingrid Solheim?")
WIDENINGS = (
    None,
    {"metadata": {"team": "people"}},
    {"metadata": {"team": {"in": ["people", "sales"]}}},
    {"document_ids": ["people/solheim.md", "products/kestrel.md"]},
)


@pytest.fixture
def http(open_app, serve):
    client = serve(open_app(server={"keys": KEYS}))
    client.headers = bearer("ours")
    return client


def test_no_query_reaches_past_the_filter(open_app, serve, any_stores, llm, remote):
    http = serve(open_app(server={"keys": KEYS}, stores=any_stores, llm=llm))
    assert "Tromsø" in http.post("/query", json={"query": CHAIN}, headers=bearer("all")).text
    remote.script("NO_ANSWER")
    found = set()
    for question in QUESTIONS:
        for route in ("auto", *ROUTES):
            for where in WIDENINGS:
                body = {"query": question, "route": route, "filter": where}
                response = http.post("/query", json=body, headers=bearer("ours"))
                found |= {source["document_id"] for source in response.json()["sources"]}
                assert not [word for word in ONLY_OUTSIDE if word in response.text], body
    assert found == INSIDE
    assert not [word for word in ONLY_OUTSIDE if word in "".join(remote.prompts)]


def test_a_response_does_not_tell_whether_other_documents_hold_a_word(open_app, serve):
    def response(name):
        hidden = Document(id="x", title=name, text=f"{name} is to buy the firm.")
        http = serve(open_app([*DOCUMENTS, hidden], server={"keys": KEYS}))
        body = {"query": "Will Zarquon Holdings buy Nordvik Marine?", "synthesize": False}
        sent = http.post("/query", json=body, headers=bearer("ours")).json()
        return sent["routing"], sent["sources"], sent["paths"], sent["warnings"]

    assert response("Zarquon Holdings") == response("Blorvath Partners")


def test_lists_and_counts_keep_to_the_filter(http, open_app):
    page = http.get("/documents").json()
    assert ({d["id"] for d in page["documents"]}, page["total"]) == (INSIDE, 2)
    (alone,) = open_app([d for d in DOCUMENTS if d.id in INSIDE]).stores.catalog.collections()
    assert http.get("/collections").json()["collections"] == [alone.model_dump()]
    origin = {"path": "notes/a.md", "digest": "0" * 64}
    body = {"documents": [{"text": "Hidden.", "origin": origin}]}
    http.post("/documents", json=body, headers=bearer("all")).raise_for_status()
    assert http.get("/origins?path=notes", headers=bearer("all")).json()["origins"]
    assert http.get("/origins?path=notes").json()["origins"] == []


def test_a_hidden_document_is_like_a_missing_one(http):
    for method in ("GET", "DELETE"):
        hidden = problem(http.request(method, "/documents/ops/outage.md"), 404)
        assert hidden.replace("outage", "x") == problem(http.get("/documents/ops/x.md"), 404)


def test_writes_stay_inside_the_filter(http):
    def post(document_id, team, text="New.", query=""):
        document = {"id": document_id, "text": text, "metadata": {"team": team}}
        return http.post(f"/documents{query}", json={"documents": [document]})

    assert "your key's filter" in problem(post("new", "people"), 403)
    problem(post("new", "people", query="?background=true"), 403)
    problem(http.post("/documents/upload", files={"files": ("a.txt", "Text.")}), 403)
    problem(post("ops/outage.md", "sales"), 403)
    job = post("ops/outage.md", "sales", query="?background=true").headers["location"]
    assert eventually(lambda: http.get(job).json()["errors"])[0]["file"] == "ops/outage.md"
    problem(http.delete("/collections/default"), 403)
    assert "booking" in http.get("/documents/ops/outage.md", headers=bearer("all")).text
    assert post("new", "sales").json()["added"] == 1


def test_the_embedding_cache_does_not_confirm_a_guess(http):
    guess = DOCUMENTS[2].model_dump() | {"id": "guess", "metadata": {"team": "sales"}}
    assert http.post("/documents", json={"documents": [guess]}).json()["embedded"] == 1


def test_runs_and_jobs_made_outside_the_filter_are_hidden(http):
    query, as_other = {"query": CHAIN, "synthesize": False}, {"headers": bearer("all")}
    run = http.post("/query", json=query, **as_other).json()["run_id"]
    job = http.post("/documents?background=true", json={"documents": []}, **as_other).json()["id"]
    own = http.post("/query", json=query).json()["run_id"]
    for path in (f"/runs/{run}", f"/jobs/{job}"):
        problem(http.get(path), 404)
    assert [each["run_id"] for each in http.get("/runs").json()["runs"]] == [own]
    assert http.get("/jobs").json()["total"] == 0
    moved = DOCUMENTS[0].model_dump() | {"metadata": {"team": "people"}}
    assert "sea kayak" in http.get(f"/runs/{own}").text
    http.post("/documents", json={"documents": [moved]}, **as_other)
    assert "sea kayak" not in http.get(f"/runs/{own}").text
