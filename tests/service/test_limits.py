import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import pytest

from core.records.access import EVERYTHING
from core.stores.runs import RunContext
from router.contracts.request import QueryRequest
from service.app.application import open_application
from service.clients.remote import RemoteClient
from tests.calls import bearer, events, problem
from tests.corpus import FACT
from tests.processes import eventually
from tests.remote_model import Reply

SEARCH = {"query": FACT, "synthesize": False}
PRICES = {"input_cost_per_token": 0.001, "output_cost_per_token": 0.001}
AS_JSON = {"content-type": "application/json"}


def keys(**quota):
    limited = {"key": "k", "name": "mara", "role": "read"} | quota
    return {"keys": [limited, {"key": "free", "role": "read"}]}


def test_a_request_past_a_limit_is_told_which_setting_raises_it(open_app, serve):
    limits = {"max_characters": 50, "max_top_k": 3, "max_filter_fields": 1, "max_filter_values": 2}
    server = {"max_body_bytes": 4000, "max_query_bytes": 2000, "max_documents": 2}
    http = serve(open_app(query=limits, server=server))
    for fields, status, setting in [
        ({"query": "a" * 51}, 413, "query.max_characters"),
        ({"query": "a" * 2001}, 413, "server.max_query_bytes"),
        ({"top_k": 4}, 422, "query.max_top_k"),
        ({"filter": {"metadata": {"a": 1, "b": 2}}}, 422, "query.max_filter_fields"),
        ({"filter": {"metadata": {"a": {"in": [1, 2, 3]}}}}, 422, "query.max_filter_values"),
        ({"filter": {"document_ids": [*"abc"]}}, 422, "query.max_filter_values"),
    ]:
        assert setting in problem(http.post("/query", json=SEARCH | fields), status)
    at_limits = {"query": "a" * 50, "top_k": 3, "filter": {"metadata": {"a": {"in": [1, 2]}}}}
    assert http.post("/query", json=SEARCH | at_limits).status_code == 200
    many = {"documents": [{"text": str(n)} for n in range(3)]}
    assert "server.max_documents" in problem(http.post("/documents", json=many), 413)
    for content in (b" " * 5000, iter([b" " * 2500] * 2)):
        assert "server.max_body_bytes" in problem(http.post("/documents", content=content), 413)


def test_json_may_be_nested_just_to_the_limit(http):
    def post(depth):  # the body, its list and the document are three levels
        metadata = reduce(lambda inner, _: {"a": inner}, range(depth - 3), 1)
        return http.post(
            "/documents", json={"documents": [{"text": "[{" * 99, "metadata": metadata}]}
        )

    assert post(64).status_code == 200
    assert "max_json_depth" in problem(post(65), 422)
    bomb = "[" * 200_000
    assert "max_json_depth" in problem(http.post("/query", content=bomb, headers=AS_JSON), 422)
    form = {"files": {"files": ("a.txt", "x")}, "data": {"metadata": '{"a":' * 65 + "1" + "}" * 65}}
    assert "max_json_depth" in problem(http.post("/documents/upload", **form), 422)


def test_a_body_that_stops_coming_gives_up_its_place(open_app, serve):
    http = serve(open_app([], server={"body_timeout_s": 0.5, "max_uploads": 1}))
    with socket.create_connection((http.base_url.host, http.base_url.port)) as client:
        client.sendall(b"POST /documents HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
        assert http.post("/documents", json={"documents": []}).status_code == 200
        assert client.recv(100).startswith(b"HTTP/1.1 408")


def test_a_keys_rate_is_its_own(open_app, serve):
    http = serve(open_app(server=keys(requests_per_minute=2)))
    *admitted, refused = (http.get("/runs", headers=bearer("k")) for _ in range(3))
    assert [each.status_code for each in admitted] == [200, 200]
    assert "requests_per_minute" in problem(refused, 429)
    assert 1 <= int(refused.headers["retry-after"]) <= 60
    assert http.get("/runs", headers=bearer("free")).status_code == 200


@pytest.mark.parametrize("quota", [{"daily_tokens": 2700}, {"daily_cost_usd": 2.7}])
def test_a_days_spend_is_capped_across_restarts(open_app, serve, llm, remote, quota, cleanup):
    remote.script(Reply("28 days [1]", usage=(300, 7)))
    app = open_app(server=keys(**quota), llm=llm | PRICES)
    http = serve(app)
    http.headers = bearer("k")
    *_, refused = responses = [http.post("/query", json={"query": FACT}) for _ in range(9)]
    assert 3 <= len(remote.requests) == sum(each.is_success for each in responses) <= 2700 // 307
    assert next(iter(quota)) in problem(refused, 429) and "retry-after" in refused.headers
    assert http.post("/query", json=SEARCH).status_code == 200
    assert http.post("/query", json={"query": FACT}, headers=bearer("free")).status_code == 200
    cleanup.close()
    http = serve(cleanup.enter_context(open_application(app.config, app.folder.path, app.models)))
    http.headers = bearer("k")
    assert events(http)[-1][1]["status"] == 429


def test_queries_at_the_same_time_cannot_overspend_between_them(open_app, serve, llm, remote):
    release = threading.Event()
    remote.script(
        lambda body: Reply("28 days [1]", wait_for=release, usage=(100, body["max_tokens"]))
    )
    http = serve(open_app(server=keys(daily_tokens=4000), llm=llm))
    http.headers = bearer("k")
    with ThreadPoolExecutor(16) as pool:
        pending = [pool.submit(http.post, "/query", json={"query": FACT}) for _ in range(16)]
        eventually(lambda: len(remote.requests) + sum(each.done() for each in pending) == 16)
        release.set()
    responses = [each.result() for each in pending]
    assert sum(100 + body["max_tokens"] for body in remote.requests) <= 4000
    assert {r.headers.get("retry-after"): r.status_code for r in responses} == {None: 200, "5": 429}


def test_a_daily_cost_needs_a_known_price(open_app, serve, llm):
    http = serve(open_app(server=keys(daily_cost_usd=1), llm=llm))
    assert "price" in problem(http.post("/query", json={"query": FACT}, headers=bearer("k")), 422)


def test_overload_is_shed_and_the_command_line_waits_it_out(open_app, serve, llm, remote):
    release = threading.Event()
    remote.script(Reply("28 days [1]", wait_for=release))
    http = serve(open_app(llm=llm, server={"max_requests": 2}))
    with ThreadPoolExecutor() as pool:
        pending = [pool.submit(http.post, "/query", json={"query": FACT}) for _ in range(2)]
        eventually(lambda: len(remote.requests) == 2)
        shed = http.post("/query", json=SEARCH)
        assert "max_requests" in problem(shed, 503) and shed.headers["retry-after"] == "2"
        assert http.get("/health").status_code == 200
        patient = pool.submit(RemoteClient(http).query, QueryRequest(**SEARCH))
        eventually(lambda: 'responses_total{status="503"} 2.0' in http.get("/metrics").text)
        release.set()
    assert [each.result().status_code for each in pending] == [200, 200]
    assert patient.result().status == "retrieved"


def test_runs_are_forgotten_after_keep_days(open_app, serve):
    app = open_app(runs={"keep_days": 1})
    http = serve(app)
    run_id = http.post("/query", json=SEARCH).json()["run_id"]
    run = app.stores.runs.find(run_id, EVERYTHING)
    old = run._replace(id="old", created_at=run.created_at - 25 * 3600)
    app.stores.runs.add(old, RunContext(app.stores.catalog.collection("default")))
    eventually(lambda: http.get("/runs/old").status_code == 404)
    assert http.get(f"/runs/{run_id}").status_code == 200
    http = serve(open_app(runs={"keep_days": 0}))
    assert http.post("/query", json=SEARCH).is_success and not http.get("/runs").json()["total"]
