import time

import pytest

from core.documents import Document
from core.stores.jobs import Item
from tests.files import SCAN, pdf

LONG = [Document(id=n, text=f"Note {n}. " + "It rained. " * 2000) for n in range(3)]


def finished(http, location):
    while (job := http.get(location).json())["status"] in ("queued", "running"):
        time.sleep(0.05)
    return job


def test_a_job_indexes_the_good_files_and_names_the_others(http):
    files = {
        "a.pdf": pdf(["Text."], SCAN),
        "cut.pdf": pdf(["Text."])[:300],
        "old.txt": "café".encode("cp1252"),
        "empty.md": b"",
        "r.jsonl": b'{"id": "a.pdf", "text": "Takes an id"}',
    }
    response = http.post(
        "/documents/upload?background=true",
        files=[("files", each) for each in files.items()],
        data={"collection": "new", "encoding": "cp1252", "metadata": '{"team": "hr"}'},
    )
    assert response.status_code == 202
    job = finished(http, response.headers["location"])
    assert (job["status"], job["done"], job["result"]["ids"]) == ("done", 5, ["a.pdf", "old.txt"])
    assert [error["file"] for error in job["errors"]] == ["cut.pdf", "empty.md", "r.jsonl"]
    assert "page 2" in job["result"]["warnings"][0]
    stored = http.get("/documents/old.txt?collection=new").json()
    assert (stored["text"], stored["metadata"]) == ("café", {"team": "hr"})
    assert http.get("/jobs").json()["jobs"] == [job]
    assert http.post(f"/jobs/{job['id']}/cancel").json() == job


def test_a_bad_upload_leaves_the_earlier_version(http):
    good, bad = ([("files", ("a.pdf", pdf(["Text."], encrypt=key)))] for key in (None, "secret"))
    assert http.post("/documents/upload", files=good).status_code == 200
    refused = http.post("/documents/upload", files=bad)
    assert refused.status_code == 422 and "a.pdf is encrypted" in refused.text
    assert http.get("/documents/a.pdf").json()["text"].strip() == "Text."
    assert (
        "isn't an encoding"
        in http.post("/documents/upload", files=good, data={"encoding": "hex"}).text
    )


def run_until_first_write(app, job, then):
    def pause():
        if app.jobs.get(job.id).done:
            then()

    app.jobs.run(app.stores.jobs.find(job.id), pause)


def test_an_interrupted_job_goes_on_where_it_stopped(open_app, any_stores, serve):
    def stop():
        raise KeyboardInterrupt

    app = open_app(None, stores=any_stores)
    large = Item("r.jsonl", b" " * 600_000 + b'{"id": "r", "text": "Stored in parts"}')
    items = [*(Item(f"{d.id}.md", d.text.encode()) for d in LONG[:2]), large]
    job = app.jobs.add_files("default", items, None, {})
    with pytest.raises(KeyboardInterrupt):
        run_until_first_write(app, job, stop)
    assert app.jobs.get(job.id).done == 1
    result = finished(serve(app), f"/jobs/{job.id}")["result"]
    assert (result["ids"], result["added"]) == (["0.md", "1.md", "r"], 3)


def test_a_cancelled_job_keeps_what_it_wrote_and_drops_the_rest(open_app):
    app = open_app(None)
    job = app.jobs.add_documents("default", LONG)
    run_until_first_write(app, job, lambda: app.jobs.cancel(job.id))
    assert (app.jobs.get(job.id).status, app.jobs.get(job.id).result.ids) == ("cancelled", ["0"])
    assert app.stores.catalog.collection("default").documents == 1
    assert not app.stores.jobs.item(job.id, 2) and not app.stores.jobs.next_open()


def test_deleting_a_collection_ends_its_jobs(open_app):
    app = open_app(None)
    job = app.jobs.add_documents("default", LONG)
    app.jobs.run(app.stores.jobs.find(job.id), lambda: app.indexer.delete_collection("default"))
    assert not app.stores.catalog.collections() and not app.stores.jobs.item(job.id, 0)


def test_a_job_is_seen_only_within_a_keys_collections_and_cancelled_only_by_a_writer(
    open_app, serve
):
    keys = [{"key": "r", "role": "read"}, {"key": "w", "role": "write", "collections": ["other"]}]
    app = open_app(None, server={"keys": keys})
    http, path = serve(app), f"/jobs/{app.jobs.add_documents('default', []).id}"
    reader, stranger = ({"Authorization": f"Bearer {key}"} for key in "rw")
    assert [http.get(path, headers=h).status_code for h in (reader, stranger)] == [200, 404]
    assert [http.post(f"{path}/cancel", headers=h).status_code for h in (reader, stranger)] == [
        403,
        404,
    ]
    assert http.get("/jobs", headers=stranger).json()["total"] == 0
    assert http.get("/origins?path=a", headers=stranger).status_code == 403
