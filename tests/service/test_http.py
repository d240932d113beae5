import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.calls import events, problem
from tests.corpus import DOCUMENTS, FACT
from tests.processes import eventually
from tests.remote_model import Reply


def test_a_response_has_the_contracts_fields(http):
    body = http.post("/query", json={"query": FACT, "top_k": None, "filter": None}).json()
    assert {*body} == {
        *("run_id", "status", "answer", "answered_by", "route", "routing", "sources", "paths"),
        *("computation", "usage", "latency_ms", "warnings", "flow", "decision", "workers"),
        "cached",
        *("review_id", "conversation_id", "resolved_query", "precedents", "hops"),
    }
    assert {*body["sources"][0]} == {
        *("number", "passage_id", "document_id", "title", "headings", "page", "start", "end"),
        *("text", "metadata", "score", "cited"),
    }
    assert {*body["routing"]} == {"probabilities", "thresholds", "reason", "attempts"}
    assert {*body["usage"]} == {"llm_calls", "prompt_tokens", "completion_tokens", "cost_usd"}
    assert {*body["latency_ms"]} == {"total", "route", "retrieve", "synthesize"}


BAD_QUERIES = [
    ({"query": " "}, 422, "query: is empty"),
    ({}, 422, "query: Field required"),
    ({"query": "a" * 4001}, 413, "limit is 4,000"),
    ({"query": "a\ud800"}, 422, "query"),
    ({"query": "a", "collection": "nope"}, 404, "'nope'"),
    ({"query": "a", "collection": "nope", "stream": True}, 404, "'nope'"),
    ({"query": "a", "collection": "../x"}, 422, "collection's name"),
    ({"query": "a", "filters": {}}, 422, "did you mean 'filter'"),
    ({"query": "a", "filter": {"team": "x"}}, 422, "unknown key 'team'"),
    ({"query": "a", "filter": {"metadata": {"a": {"gt": 1}}}}, 422, "did you mean 'gte'"),
    ({"query": "a", "filter": {"metadata": {"a": {"gte": "soon"}}}}, 422, "ISO dates"),
    ({"query": "a", "filter": {"metadata": {"a": [1]}}}, 422, '{"in": [...]}'),
    ({"query": "a", "route": "grpah"}, 422, "did you mean 'graph'"),
    ({"query": "a", "top_k": 0}, 422, "top_k"),
    ([], 422, "JSON object"),
]


def test_a_bad_query_is_a_problem_that_names_its_cause(http):
    as_json = {"content-type": "application/json"}
    for body, status, cause in BAD_QUERIES:
        assert cause in problem(
            http.post("/query", content=json.dumps(body), headers=as_json), status
        )
    assert "isn't valid JSON" in problem(http.post("/query", content="{", headers=as_json), 422)
    assert "can't be read" in problem(http.post("/query", content=b'"\xff"', headers=as_json), 422)
    assert "Content-Type" in problem(http.post("/query", data={"query": "a"}), 422)
    problem(http.get("/query"), 405)
    problem(http.get("/nowhere"), 404)


def test_documents_are_added_listed_read_and_deleted(http):
    documents = [
        {"id": "a/b c.md", "text": "One.", "metadata": {"k": 1}},
        {"id": 7, "text": "Two."},
    ]
    added = http.post("/documents", json={"collection": "法务", "documents": documents}).json()
    assert (added["ids"], added["added"]) == (["a/b c.md", "7"], 2)
    place = {"collection": "法务"}
    page = http.get("/documents", params=place | {"limit": 1, "offset": 1}).json()
    assert ([d["id"] for d in page["documents"]], page["total"]) == (["a/b c.md"], 2)
    whole = http.get("/documents/a/b c.md", params=place).json()
    assert whole == documents[0] | {"title": "", "warnings": []}
    assert http.delete("/documents/a/b c.md", params=place).status_code == 200
    problem(http.delete("/documents/a/b c.md", params=place), 404)
    counts = {c["name"]: c["documents"] for c in http.get("/collections").json()["collections"]}
    assert counts == {"default": len(DOCUMENTS), "法务": 1}
    assert http.delete("/collections/法务").status_code == 200
    problem(http.get("/documents", params=place), 404)


def test_a_mistyped_parameter_does_not_delete_from_the_default_collection(http):
    problem(http.delete("/documents/ops/outage.md", params={"colection": "x"}), 422)
    assert http.get("/documents/ops/outage.md").status_code == 200


def test_an_upload_keeps_the_files_name_and_is_all_or_nothing(http):
    good, bad = ("files", ("hr/规定.md", "# Rules\n\nBe kind.")), ("files", ("old.txt", b"caf\xe9"))
    assert "old.txt isn't UTF-8" in problem(http.post("/documents/upload", files=[good, bad]), 422)
    problem(http.get("/documents/hr/规定.md"), 404)
    http.post("/documents/upload", files=[good], data={"metadata": '{"team": "hr"}'})
    stored = http.get("/documents/hr/规定.md").json()
    assert (stored["title"], stored["metadata"]) == ("Rules", {"team": "hr"})
    assert "metadata" in problem(
        http.post("/documents/upload", files=[good], data={"metadata": "{"}), 422
    )


def test_a_run_is_recorded_and_forgets_deleted_text(http):
    where = {"metadata": {"team": {"in": ["people"]}}}
    answer = http.post("/query", json={"query": FACT, "filter": where}).json()
    run = http.get(f"/runs/{answer['run_id']}").json()
    assert {key: run[key] for key in answer} == answer
    assert run["request"]["filter"]["metadata"] == where["metadata"]
    assert [each["query"] for each in http.get("/runs").json()["runs"]] == [FACT]
    http.delete("/documents/policies/leave.md")
    assert "carry over" not in http.get(f"/runs/{answer['run_id']}").text


def test_a_starting_server_is_live_but_not_ready(app, serve):
    http = serve(app, ready=False)
    assert http.get("/health/live").status_code == 200
    problem(http.get("/health"), 503)
    problem(http.post("/query", json={"query": FACT}), 503)
    app.warm_up()
    assert http.get("/health").status_code == 200


def test_the_openapi_examples_are_accepted(http):
    schemas = http.get("/openapi.json").json()["components"]["schemas"]
    for path, name in (("/documents", "NewDocuments"), ("/query", "QueryRequest")):
        assert {http.post(path, json=body).status_code for body in schemas[name]["examples"]} == {
            200
        }


def test_the_schema_offers_no_default_id_for_a_client_to_send(http):
    document = http.get("/openapi.json").json()["components"]["schemas"]["Document"]
    assert "id" not in document["required"] and "default" not in document["properties"]["id"]


def test_an_escalation_resets_the_stream_and_the_deltas_add_up(open_app, serve, llm, remote):
    remote.script("Ask Zebulon Quux [1].", "Staff get 28 days [9][1].")
    stream = events(serve(open_app(llm=llm)))
    names = [name for name, _ in stream]
    assert [n for n in names if n != "delta"] == [
        "route",
        "sources",
        "reset",
        "route",
        "sources",
        "done",
    ]
    deltas = [data["text"] for name, data in stream[names.index("reset") :] if name == "delta"]
    done = stream[-1][1]
    assert len(deltas) > 3 and "".join(deltas) == done["answer"] == "Staff get 28 days [1]."
    assert done["usage"]["prompt_tokens"] == 222 + len(remote.asides)


def test_64_model_calls_wait_at_once_while_the_server_goes_on_answering(
    open_app, serve, llm, remote
):
    release = threading.Event()
    remote.script(Reply("28 days [1]", wait_for=release))
    http = serve(open_app(llm=llm))
    with ThreadPoolExecutor(64) as pool:
        pending = [pool.submit(http.post, "/query", json={"query": FACT}) for _ in range(64)]
        while len(remote.requests) < 64 and not any(each.done() for each in pending):
            time.sleep(0.05)
        assert http.get("/health").status_code == 200
        assert not any(each.done() for each in pending)
        release.set()
    assert {each.result().json()["status"] for each in pending} == {"answered"}


def test_documents_are_listed_by_name_in_any_folder(open_app, any_stores, serve):
    http = serve(open_app(None, stores=any_stores))
    ids = ["a_é.md", "x/a_é.md", "x/y/a_é.md", "x/A_é.md", "x/ab é.md", "xa_é.md", "é.md"]
    http.post("/documents", json={"documents": [{"id": id_, "text": "Text."} for id_ in ids]})
    listed = http.get("/documents", params={"name": "a_é.md"}).json()
    assert ([each["id"] for each in listed["documents"]], listed["total"]) == (ids[:3], 3)


def test_older_jobs_can_be_found_by_their_failures(http):
    for name in ("bad.pdf", "good.txt"):
        sent = http.post("/documents/upload?background=true", files={"files": (name, "Text.")})
    eventually(lambda: http.get(sent.headers["location"]).json()["status"] == "done")
    (job,) = http.get("/jobs?only_failures=true").json()["jobs"]
    assert [job] == http.get("/jobs?limit=1&offset=1").json()["jobs"]
    assert job["errors"][0]["file"] == "bad.pdf"
