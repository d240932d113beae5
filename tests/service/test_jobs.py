import sqlite3
import time
from contextlib import closing
from copy import copy

import pytest

from core.records.documents import Document
from core.stores.jobs import Item
from tests.calls import problem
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
    assert not app.stores.jobs.item(job.id, 2)


def test_a_job_that_is_cancelled_just_after_a_commit_counts_it(open_app):
    app = open_app(None)
    job = app.jobs.add_documents("default", notes("A short note.", range(60)))

    def cancel_once_written():
        if app.stores.catalog.collection("default").documents:
            app.jobs.cancel(job.id)

    app.jobs.run(app.stores.jobs.find(job.id), cancel_once_written)
    ended, held = app.jobs.get(job.id), app.stores.catalog.collection("default").documents
    assert (ended.status, ended.done, ended.result.added) == ("cancelled", held, held)


def test_deleting_a_collection_ends_its_jobs(open_app):
    app = open_app(None)
    job = app.jobs.add_documents("default", LONG)
    app.jobs.run(app.stores.jobs.find(job.id), lambda: app.indexer.delete_collection("default"))
    assert not app.stores.catalog.collections() and not app.stores.jobs.item(job.id, 0)


def notes(text, ids):
    return [Document(id=f"{id_}.md", text=text) for id_ in ids]


def claim(app):
    return app.stores.jobs.claim(lambda job: True)


def drain(app):
    while True:
        with claim(app) as job:
            if not job:
                return
            app.jobs.run(job, lambda: None)


def texts(app):
    catalog = app.stores.catalog
    held = catalog.whole_documents(catalog.collection("default"), (f"{id_}.md" for id_ in "abcd"))
    return {d.id[0]: d.text for d in held}


def queue(app, kind, documents):
    if kind == "files":
        items = [Item(d.id, d.text.encode()) for d in documents]
    elif kind == "records":
        items = [Item("r.JSONL", "\n".join(d.model_dump_json() for d in documents).encode())]
    else:
        return app.jobs.add_documents("default", documents)
    return app.jobs.add_files("default", items, None, {})


@pytest.mark.parametrize("kind", ["documents", "files", "records"])
def test_a_job_undoes_nothing_that_was_done_after_it_was_queued(open_app, any_stores, kind):
    app = open_app(notes("First", "abcd"), stores=any_stores)
    job = queue(app, kind, notes("Queued", "abcd"))
    app.indexer.delete("default", "a.md")
    app.indexer.add("default", notes("Newer", "b") + notes("First", "c"))
    app.indexer.take_in_extractions("default", ["d.md"])  # which is no newer version
    app.reindex("default")
    drain(app)
    assert texts(app) == {"b": "Newer", "c": "First", "d": "Queued"}
    result = app.jobs.get(job.id).result
    assert (len(result.ids), result.added, result.replaced, len(result.warnings)) == (4, 0, 1, 3)
    assert "'a.md' was sent again or deleted after this job was queued" in result.warnings[0]


def test_jobs_and_direct_writes_apply_in_order_even_if_the_clock_goes_back(open_app, monkeypatch):
    app = open_app([])
    app.jobs.add_documents("default", notes("First job", "abc"))
    app.indexer.add("default", notes("Between", "bc"))
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 1e9)
        app.jobs.add_documents("default", notes("Second job", "ab"))
    drain(app)
    assert texts(app) == {"a": "Second job", "b": "Second job", "c": "Between"}


def test_a_process_whose_job_was_taken_over_changes_nothing_of_it(open_app):
    app = open_app([])
    job_id = app.jobs.add_documents("default", notes("Queued", "ab")).id
    with claim(app) as lost, claim(app):
        app.stores.jobs.advance(lost, 2, {})
        app.jobs.run(lost, lambda: None)
        app.jobs.fail(lost, "Too late.")
    job = app.jobs.get(job_id)
    assert (job.status, job.done, job.detail) == ("running", 0, None)
    drain(app)
    assert texts(app) == {"a": "Queued", "b": "Queued"}


def test_only_jobs_that_share_no_document_with_an_earlier_one_may_start(open_app, monkeypatch):
    monkeypatch.setattr("core.stores.jobs._JOBS_PER_READ", 2)
    app, offered = open_app([]), []
    queued = [
        queue(app, kind, notes("Text", ids))
        for kind, ids in [
            ("documents", "ab"),
            ("files", "bc"),
            ("documents", "c"),
            ("files", "d"),
            ("records", "e"),
            ("documents", "f"),
        ]
    ]
    queued.append(app.jobs.add_documents("other", notes("Text", "a")))
    with app.stores.jobs.claim(lambda job: offered.append(job.id)):
        assert offered == [queued[n].id for n in (0, 3, 6)]


def test_a_job_waits_for_a_process_that_has_its_collections_encoder(open_app, caplog):
    app = open_app([])
    job = app.jobs.add_documents("default", notes("Queued", "a"))
    app.indexer._encoder = other = copy(app.models.encoder)
    other.identity = "another"
    app.job_runner._drain(app.jobs)
    assert app.jobs.get(job.id).status == "queued" and "leaves its jobs alone" in caplog.text


def just_before_the_commit(app, monkeypatch, act):
    write = app.stores.writer.write

    def act_first(*arguments):
        monkeypatch.setattr(app.stores.writer, "write", write)
        act()
        return write(*arguments)

    monkeypatch.setattr(app.stores.writer, "write", act_first)


def test_a_deletion_while_a_job_embeds_stands(open_app, any_stores, monkeypatch):
    app = open_app(notes("First", "a"), stores=any_stores)
    job = app.jobs.add_documents("default", notes("Queued", "ab"))
    just_before_the_commit(app, monkeypatch, lambda: app.indexer.delete("default", "a.md"))
    drain(app)
    result = app.jobs.get(job.id).result
    assert texts(app) == {"b": "Queued"}
    assert (result.added, result.replaced, len(result.warnings)) == (1, 0, 1)


def test_a_job_writes_nothing_to_a_new_collection_of_the_same_name(open_app, monkeypatch):
    def start_afresh():
        app.indexer.delete_collection("default")
        app.indexer.add("default", notes("Afresh", "b"))

    app = open_app([])
    app.jobs.add_documents("default", notes("Queued", "a"))
    just_before_the_commit(app, monkeypatch, start_afresh)
    drain(app)
    assert texts(app) == {"b": "Afresh"}


def test_a_job_that_the_last_release_queued_runs_and_gives_way_too(open_app):
    app = open_app([])
    app.jobs.add_documents("default", notes("Queued", "ab"))
    with closing(sqlite3.connect(app.folder.path / "catalog.sqlite")) as catalog, catalog:
        catalog.execute("UPDATE jobs SET options = json_remove(options, '$.ids')")
    app.indexer.add("default", notes("Newer", "b"))
    drain(app)
    assert texts(app) == {"a": "Queued", "b": "Newer"}


def test_an_upload_takes_as_many_files_as_the_config_allows(open_app, serve):
    def upload(http, count):
        files = [("files", (f"{n}.md", b"")) for n in range(count)]
        return http.post("/documents/upload?background=true", files=files)

    usual, raised = (serve(open_app(None, server=s)) for s in ({}, {"max_documents": 1001}))
    detail = problem(upload(usual, 1001), 413)
    assert "more than 1,000 files" in detail and "server.max_documents" in detail
    assert upload(raised, 1001).json()["total"] == 1001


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
