import pytest

from core.records.documents import Document
from tests.processes import eventually, running

pytestmark = pytest.mark.servers

EACH = 60  # documents in a job, of which a step takes 50


def crates(ids, town):
    return [{"id": str(n), "text": f"Crate BX-{n} was sent to {town}."} for n in ids]


def test_two_workers_share_the_jobs_and_a_killed_one_loses_nothing(
    open_app, serve, stores_on, forks, cleanup, tmp_path, postgres
):
    stores = stores_on("postgres")
    app = open_app([], stores=stores, server={"run_jobs": False})
    http = serve(app)
    sent = [
        crates(range(EACH), "Alta"),
        crates(range(EACH, 2 * EACH), "Molde"),
        crates([EACH - 1, 2 * EACH - 1], "Narvik"),  # which must wait for both
    ]
    paths = [
        http.post("/documents?background=true", json={"documents": each}).headers["location"]
        for each in sent
    ]

    def jobs(field):
        return [http.get(path).json()[field] for path in paths]

    def start_worker():
        variables = {f"TRIVIUM_STORES__{key.upper()}": value for key, value in stores.items()}
        return cleanup.enter_context(running(tmp_path, "worker", start=forks.start, **variables))

    with postgres.connect() as holder:
        # Each worker then stalls in the middle of its job: one step is committed, and no more.
        holder.run(f"SET search_path = {stores['namespace']}")
        holder.run("BEGIN")
        holder.run("SELECT 1 FROM job_items WHERE position = 0 FOR UPDATE")
        doomed, survivor = start_worker(), start_worker()
        eventually(lambda: http.get("/documents").json()["total"] == 100)
        assert jobs("status") == ["running", "running", "queued"]
        doomed.kill(), doomed.wait()
    eventually(lambda: jobs("status") == ["done"] * 3)

    assert [result["ids"] for result in jobs("result")] == [[d["id"] for d in s] for s in sent]
    wanted = {each["id"]: each for documents in sent for each in documents}
    catalog = app.stores.catalog
    held = catalog.whole_documents(catalog.collection("default"), wanted)
    assert {d.id: d.text for d in held} == {id_: d["text"] for id_, d in wanted.items()}
    fresh = open_app([Document(**each) for each in wanted.values()])
    assert catalog.collections() == fresh.stores.catalog.collections()
    found = http.post("/query", json={"query": "What went to Narvik?", "synthesize": False})
    assert "Narvik" in found.json()["sources"][0]["text"]
    survivor.terminate()
    assert survivor.wait(30) == 0
