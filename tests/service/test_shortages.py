"""A server that lacks the memory or the time for something says so, and goes on."""

import errno
from unittest.mock import Mock

from service.http import memory
from tests.calls import problem
from tests.corpus import FACT

WAYS_TO_RUN_OUT = [
    MemoryError(),
    OSError(errno.ENOMEM, "Cannot allocate memory"),
    RuntimeError("can't start new thread"),
    RuntimeError("[ONNXRuntimeError] : 1 : FAIL : Failed to allocate memory for requested buffer"),
]


def test_running_out_of_memory_is_a_503_that_health_shows(app, http, monkeypatch):
    asked = {"query": FACT, "synthesize": False}
    assert http.get("/health").json() == {"status": "ok"}
    for error in WAYS_TO_RUN_OUT:
        with monkeypatch.context() as patched:
            patched.setattr(app.stores.catalog, "term_counts", Mock(side_effect=error))
            response = http.post("/query", json=asked, headers={"Connection": "close"})
        assert "ran out of memory" in problem(response, 503) and response.headers["Retry-After"]
    assert http.get("/health").json()["status"] == "degraded"
    assert http.post("/query", json=asked).json()["sources"]
    monkeypatch.setattr(memory, "_SPARE_BYTES", 2**60)
    for response in (http.get("/health"), http.post("/query", json=asked)):
        assert "ran out of memory" in problem(response, 503)


def test_a_long_rebuild_does_not_keep_the_server_from_starting(open_app, serve, caplog):
    app = open_app(stores={"timeout_s": 1e-9})
    app.stores.vectors.drop(app.stores.catalog.collection("default").id)
    app.stores.syncs[0]._seen.clear()
    app.maintenance.start = Mock()
    http = serve(app)
    assert http.get("/health").is_success and "Serving starts without it" in caplog.text
    assert "still catching up" in problem(http.post("/query", json={"query": FACT}), 503)


def test_entities_that_are_too_many_to_hold_are_refused_at_once(open_app, serve):
    http = serve(open_app(stores={"max_browsed_passages": 2}))
    assert "stores.max_browsed_passages" in problem(http.get("/entities"), 413)
    assert http.post("/query", json={"query": FACT, "route": "graph"}).is_success
