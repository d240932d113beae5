import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
from sqlalchemy import event

from tests.calls import events, problem
from tests.corpus import DOCUMENTS, FACT
from tests.crashes import KINDS, Soak
from tests.processes import eventually, serving
from tests.remote_model import Reply

NEW = {"documents": [{"id": "new", "text": "The ferry leaves at nine. " * 2000}]}
SEARCH = {"query": FACT, "synthesize": False}


def test_nothing_acknowledged_is_lost_to_sigkill(tmp_path, models, forks, usual_variables):
    models.load()
    soak = Soak(tmp_path, models, 0, forks.start, **usual_variables)
    assert tuple(soak.run(len(KINDS))) == KINDS


def test_sigterm_lets_running_requests_finish(tmp_path, models, forks, llm, remote):
    def is_refused():
        try:
            httpx.get(f"{http.base_url}/health/live", trust_env=False)
        except httpx.TransportError:
            return True

    models.load()
    release = threading.Event()
    remote.script(Reply("28 days [1]", wait_for=release))
    settings = {f"TRIVIUM_LLM__{name.upper()}": value for name, value in llm.items()}
    with (
        serving(tmp_path, start=forks.start, **settings) as (server, http),
        ThreadPoolExecutor() as pool,
    ):
        http.post("/documents", json={"documents": [d.model_dump() for d in DOCUMENTS]})
        whole, streamed = (
            pool.submit(http.post, "/query", json={"query": FACT}),
            pool.submit(events, http),
        )
        eventually(lambda: len(remote.requests) == 2)
        server.send_signal(signal.SIGTERM)
        eventually(is_refused)
        threading.Timer(1, release.set).start()  # past the poll by which a stream could be cut
        assert (
            whole.result().json()["answer"] == streamed.result()[-1][1]["answer"] == "28 days [1]"
        )
        assert server.wait() == 0


def test_a_nearly_full_disk_refuses_documents_and_nothing_else(open_app, serve):
    app = open_app()
    app.stores.settings = app.stores.settings.model_copy(update={"min_free_bytes": 2**62})
    http = serve(app)
    for path in ("/documents", "/documents?background=true"):
        assert "nearly full" in problem(http.post(path, json=NEW), 507)
    assert http.delete("/documents/ops/outage.md").status_code == 200
    assert http.post("/query", json=SEARCH).json()["sources"]
    assert http.get("/documents").json()["total"] == len(DOCUMENTS) - 1


def test_a_catalog_that_runs_out_of_room_midway_is_unharmed(app, http):
    def stop_growing(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {pages}")

    pages, before = 1, http.post("/query", json=SEARCH).json()["sources"]
    event.listen(app.stores.database._engine, "checkout", stop_growing)
    assert "disk is full" in problem(http.post("/documents", json=NEW), 507)
    assert http.post("/query", json=SEARCH).json()["sources"] == before
    problem(http.get("/documents/new"), 404)
    pages = 10**9
    assert http.post("/documents", json=NEW).json()["added"] == 1
