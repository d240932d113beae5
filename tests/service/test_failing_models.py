"""Whatever a model does ends in a right answer, the fallback's, or a clear error."""

import json
import socket

import pytest

from tests import played
from tests.calls import codes, events, problem
from tests.corpus import FACT
from tests.processes import eventually
from tests.remote_model import RemoteModel, Reply

RIGHT = "28 days [1]"
AT_ONCE = {"Retry-After": 0}
PRICES = {"input_cost_per_token": 0.001, "output_cost_per_token": 0.002}
TOO_LONG = "This model's maximum context length is 4096 tokens."

ANSWERED = {
    "busy once": ([Reply("slow down", 429, AT_ONCE), RIGHT], None),
    "500 once": ([Reply("oops", 500, AT_ONCE), RIGHT], None),
    "fenced JSON": (['```json\n{"answer": "28 days", "citations": [1]}\n```'], None),
    "fenced text": ([f"```text\n{RIGHT}\n```"], None),
    "thoughts": ([f"<think>Is it 30 [2]?</think>\n{RIGHT}"], None),
    "thoughts with no opening tag": ([f"Is it 30 [2]?</think>{RIGHT}"], None),
    "length": ([Reply(RIGHT, finish_reason="length")], "answer_cut"),
    "no usage": ([Reply(RIGHT, usage=None)], "usage_estimated"),
}
# The reply, our status, what we say, and whether the provider may charge for it.
FAILED = {
    "busy": (Reply("slow down", 429, AT_ONCE), 503, "is busy", False),
    "500": (Reply("oops", 500, AT_ONCE), 502, "oops", False),
    "bad key": (Reply("wrong key sk-secret-1234", 401), 502, "llm.api_key", False),
    "too long": (Reply(TOO_LONG, 400), 502, "llm.context_tokens", False),
    "empty": (Reply(""), 502, "empty reply", True),
    "only thoughts": (Reply("<think>Hm", finish_reason="length"), 502, "max_output_tokens", True),
    "hang": (Reply(hangs=True), 504, "llm.timeout_s", True),
}
FAILED_MIDWAY = {
    "cut": (Reply("Staff get 28", cut=True), 502, "broke off", True),
    "unfinished": (Reply("Staff get 28", unfinished=True), 502, "broke off", True),
    "stalled": (Reply("Staff get 28", hangs=True), 504, "llm.timeout_s", True),
}
REFUSED = {
    "refusal": (Reply(refusal="I can't help with that."), 502, "refused to answer", True),
    "filtered": (Reply("Sta", finish_reason="content_filter"), 502, "refused to answer", True),
}


@pytest.fixture(params=["openai", "ollama"])
def model(request, llm, remote):
    ollama = {"model": "ollama_chat/played", "api_base": remote.address}
    return llm | PRICES | {"max_retries": 1} | (ollama if request.param == "ollama" else {})


@pytest.fixture
def spare():
    with RemoteModel() as server:
        server.script(RIGHT)
        yield server
        server.shutdown()


def outcome(http, stream, **fields):
    """The response or the problem. A stream's text must add up to the answer."""
    if not stream:
        return http.post("/query", json={"query": FACT} | fields).json()
    shown, sent = "", events(http, **fields)
    for name, data in sent:
        shown = "" if name == "reset" else shown + data["text"] if name == "delta" else shown
    assert sent[-1][0] == "error" or shown == sent[-1][1]["answer"]
    return sent[-1][1]


def failures(model, stream):
    return (
        FAILED | (FAILED_MIDWAY if stream else {}) | ({} if "ollama" in model["model"] else REFUSED)
    )


@pytest.mark.parametrize("stream", [False, True])
def test_an_odd_reply_still_gives_the_answer(open_app, serve, model, remote, stream):
    http = serve(open_app(llm=model | {"context_tokens": 8192}))
    for case, (replies, warning) in ANSWERED.items():
        remote.script(*replies)
        body = outcome(http, stream)
        assert body.get("answer") == RIGHT, (case, body)
        assert codes(body) == {warning} - {None}, case
        assert body["usage"]["llm_calls"] == 3 and body["usage"]["cost_usd"] > 0, case
        assert {each["path"] for each in remote.requests} <= {"/api/chat", "/v1/chat/completions"}


@pytest.mark.parametrize("stream", [False, True])
def test_a_failure_names_its_cause_and_is_billed(open_app, serve, model, remote, stream):
    http = serve(open_app(llm=model | {"timeout_s": 2}))
    for case, (reply, status, cause, is_owed) in failures(model, stream).items():
        remote.script(reply)
        body = outcome(http, stream)
        assert body["status"] == status and cause in body["detail"], (case, body)
        run = http.get(f"/runs/{body['run_id']}").json()
        assert (run["status"], run["usage"]) == ("failed", body["usage"]), case
        assert body["usage"]["llm_calls"] == len(remote.asides) + is_owed, case
        assert "sk-secret" not in json.dumps([body, run]), case


@pytest.mark.parametrize("stream", [False, True])
def test_the_fallback_answers_after_any_failure(open_app, serve, llm, remote, spare, stream):
    fallback = {"model": "openai/spare", "api_base": spare.url, "api_key": "its-own"}
    http = serve(open_app(llm=llm | {"timeout_s": 2, "max_retries": 0, "fallback": fallback}))
    for case, (reply, *_, is_owed) in failures(llm, stream).items():
        remote.script(reply)
        body = outcome(http, stream)
        assert (body["answer"], body["answered_by"]) == (RIGHT, "openai/spare"), case
        assert "model_fallback" in codes(body) and body["usage"]["llm_calls"] == 4 + is_owed, case
    assert {each["headers"]["Authorization"] for each in spare.requests} == {"Bearer its-own"}


def test_the_fallback_checks_an_answer_that_the_first_model_cannot(
    open_app, ask, llm, remote, spare
):
    remote.script(
        RIGHT, aside=lambda body: Reply(status=401) if remote.requests else played.aside(body)
    )
    fallback = {"model": "openai/spare", "api_base": spare.url, "api_key": "x"}
    response = ask(open_app(llm=llm | {"fallback": fallback}), FACT)
    assert (response.answer, response.answered_by) == (RIGHT, "openai/played")
    assert (len(spare.asides), spare.requests) == (1, [])


def test_a_hang_leaves_the_fallback_time_before_the_deadline(open_app, ask, llm, remote, spare):
    remote.script(Reply(hangs=True))
    fallback = {"model": "openai/spare", "api_base": spare.url, "api_key": "x"}
    app = open_app(llm=llm | {"fallback": fallback})
    app.warm_up()
    assert ask(app, FACT, budget={"timeout_s": 6}).answer == RIGHT


def test_retries_end_at_the_requests_deadline(open_app, serve, llm, remote):
    remote.script(Reply(status=429, headers={"Retry-After": 25}))
    http = serve(open_app(llm=llm))
    response = http.post("/query", json={"query": FACT, "budget": {"timeout_s": 2}})
    assert "within 2 s" in problem(response, 504) and len(remote.requests) <= 1


def test_an_attempt_before_the_failure_is_still_billed(open_app, serve, llm, remote):
    remote.script("Ask Zebulon Quux [1].", Reply(status=401))
    http = serve(open_app(llm=llm | PRICES))
    usage = http.post("/query", json={"query": FACT}).json()["usage"]
    read = 111 + len(remote.asides)
    assert usage["prompt_tokens"] == read and usage["cost_usd"] == pytest.approx(
        read / 1000 + 0.014
    )
    assert f'kind="prompt",route="graph"}} {read}.0' in http.get("/metrics").text


@pytest.mark.parametrize(("stream", "text"), [(False, ""), (True, ""), (True, "Staff get")])
def test_a_client_that_leaves_cancels_its_model_call(open_app, serve, model, remote, stream, text):
    remote.script(Reply(text, hangs=True))
    http, body = serve(open_app(llm=model)), json.dumps({"query": FACT, "stream": stream})
    with socket.create_connection((http.base_url.host, http.base_url.port)) as client:
        head = "POST /query HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
        client.sendall(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        assert remote.is_hanging.wait(30)
    assert remote.was_hung_up_on.wait(30)
    (listed,) = eventually(lambda: http.get("/runs").json()["runs"])
    run = http.get(f"/runs/{listed['run_id']}").json()
    assert "query_cancelled" in codes(run) and run["usage"]["prompt_tokens"] > 0
    assert len(remote.requests) == 1
