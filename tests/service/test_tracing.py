"""Traces, as a collector receives them."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from core.errors import ModelError
from tests import played
from tests.corpus import FACT
from tests.remote_model import Reply

TRACE, CALLER = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.received.append((self.path, self.headers, body))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def collector():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def spans_of(app, collector):
    app.tracing.close()
    batches = (ExportTraceServiceRequest.FromString(body) for *_, body in collector.received)
    groups = (s for b in batches for resource in b.resource_spans for s in resource.scope_spans)
    spans = (span for group in groups for span in group.spans)
    return sorted(spans, key=lambda span: (span.start_time_unix_nano, -span.end_time_unix_nano))


def values(span):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in span.attributes}


def test_a_query_is_traced_by_stage_and_call_and_without_its_words(
    open_app, serve, collector, llm, remote
):
    remote.script(played.reply)
    app = open_app(llm=llm, tracing={"endpoint": collector.url, "headers": {"x-team": "t"}})
    body = {"query": FACT, "conversation_id": "Ana's chat"}
    sent = serve(app).post("/query", json=body, headers={"traceparent": f"00-{TRACE}-{CALLER}-01"})
    root, *rest = spans = spans_of(app, collector)
    assert (root.name, root.parent_span_id.hex()) == ("invoke_workflow query", CALLER)
    assert values(root)["trivium.run_id"] == sent.json()["run_id"]
    assert {span.trace_id.hex() for span in spans} == {TRACE}
    steps = {span.span_id: span for span in rest if span.parent_span_id == root.span_id}
    assert [s.name for s in steps.values()] == [
        "classify",
        "retrieval default",
        "synthesize",
        "verify",
    ]

    calls, usage = [span for span in rest if span.name == "chat played"], sent.json()["usage"]
    assert len(calls) == usage["llm_calls"] and {c.kind for c in calls} == {Span.SPAN_KIND_CLIENT}
    assert sum(values(c)["gen_ai.usage.input_tokens"] for c in calls) == usage["prompt_tokens"]
    assert {values(call)["gen_ai.provider.name"] for call in calls} == {"openai"}
    assert {"synthesize", "verify"} <= {steps[call.parent_span_id].name for call in calls}
    ((path, headers, raw),) = collector.received
    assert (path, headers["x-team"]) == ("/v1/traces", "t")
    assert not [word for word in (b"leave", b"28 days", b"Ana", b"sk-secret") if word in raw]


@pytest.mark.parametrize("user_text", [False, True])
def test_a_failure_is_marked_and_words_are_sent_only_if_asked_for(
    open_app, ask, collector, llm, remote, monkeypatch, user_text
):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
    remote.script(Reply("No talk of leave", status=400))
    app = open_app(llm=llm, tracing={"user_text": user_text})
    with pytest.raises(ModelError):
        ask(app, FACT)
    failed = [s for s in spans_of(app, collector) if s.status.code == Status.STATUS_CODE_ERROR]
    assert sorted(s.name for s in failed) == ["chat played", "invoke_workflow query", "synthesize"]
    assert {values(span)["error.type"] for span in failed} == {"ModelError"}
    raw = collector.received[0][2]
    assert [word in raw for word in (FACT.encode(), b"No talk of leave")] == [user_text] * 2


def test_a_resumed_run_repeats_no_step_and_workers_hold_their_own(open_app, serve, collector):
    http = serve(app := open_app(tracing={"endpoint": collector.url}))
    reviewed = {"query": FACT, "flow": "reviewed", "inputs": {"min_support": 1}}
    paused = http.post("/query", json=reviewed).json()
    http.post(f"/reviews/{paused['review_id']}", json={"decision": "approve"}).raise_for_status()
    two = f"{FACT} Who founded Fjell Outdoor?"
    http.post("/query", json={"query": two, "flow": "research"}).raise_for_status()
    spans = spans_of(app, collector)
    _, resumed, _ = (span for span in spans if not span.parent_span_id)
    assert [s.name for s in spans if s.parent_span_id == resumed.span_id] == ["review"]
    workers = [span.span_id for span in spans if span.name == "worker"]
    searches = [span.parent_span_id for span in spans if span.name == "retrieval default"]
    assert len(workers) == 2 and set(workers) <= set(searches)
