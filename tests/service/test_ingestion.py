"""A folder kept in step with a collection, directly and through a server."""

import hashlib
import json
import shutil
import signal

import pytest

from core.errors import InvalidInput
from core.progress import unwatched
from core.records.documents import Document, Origin, digest
from indexers.components import PARSERS, REVISIONS
from indexers.contracts import FileLimits
from indexers.sources.listing import Finder
from service.clients.ingestion import Ingestion
from service.clients.local import LocalClient
from service.clients.remote import RemoteClient
from tests.files import pdf


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "share" / "sub").mkdir(parents=True)
    for name in ("a.md", "b #1?.md", "sub/c.md"):
        (tmp_path / "share" / name).write_text(f"The text of {name}")
    return tmp_path / "share"


@pytest.fixture(params=["local", "remote"])
def ingest(request, app, serve, folder):
    client = LocalClient(app) if request.param == "local" else RemoteClient(serve(app))

    def ingest(*paths, **options):
        ingestion = Ingestion(paths or [folder], "share", FileLimits(), **options)
        plan = ingestion.plan(client, ingestion.list_files(), unwatched)
        return plan, ingestion.apply(client, plan, unwatched)

    return ingest


def held(app):
    catalog = app.stores.catalog
    return {d.id.removeprefix("share/") for d in catalog.documents(catalog.collection("share"), 99)}


def test_a_better_parser_reads_only_its_own_files_again(ingest, folder, monkeypatch):
    (folder / "d.rst").write_text("Text")
    ingest()
    monkeypatch.setitem(REVISIONS, PARSERS[".rst"], 1)
    plan, _ = ingest()
    assert ([d.id for d in plan.documents], len(plan.unchanged)) == (["share/d.rst"], 3)


def test_warnings_stay_on_a_document_for_as_long_as_they_hold(ingest, folder, app, serve):
    (folder / "a.md").write_text("---\na: [\n---\nText")
    ingest()
    app.reindex("share")
    http, place = serve(app), {"collection": "share"}

    def warnings():
        listed = http.get("/documents", params=place).json()["documents"]
        own = http.get("/documents/share/a.md", params=place).json()["warnings"]
        assert [each["warnings"] for each in listed] == [own, [], []]
        return own

    assert warnings()[0].startswith("Its front matter isn't usable")
    (folder / "a.md").write_text("Text")
    ingest()
    assert warnings() == []


def test_only_files_that_changed_are_parsed_again_even_after_a_reindex(ingest, folder, app):
    ingest()
    app.reindex("share")
    (folder / "a.md").write_text("New text")
    (folder / "sub/c.md").write_text("The text of sub/c.md", "utf-16")
    plan, result = ingest()
    assert len(plan.documents) == 2 and (result.replaced, result.unchanged) == (1, 2)
    assert not ingest()[0].documents


def test_a_document_that_was_changed_or_deleted_by_hand_comes_back(ingest, app):
    ingest()
    app.indexer.delete("share", "share/a.md")
    app.indexer.add("share", [Document(id="share/sub/c.md", text="Edited")])
    _, result = ingest()
    assert (result.added, result.replaced) == (1, 1)


def test_sync_removes_only_what_came_from_files_that_are_gone(ingest, folder, app):
    (folder / "r.jsonl").write_text('{"id": 1, "text": "one"}\n{"id": "..", "text": "two"}')
    ingest()
    app.indexer.add("share", [Document(id="share/by-hand", text="Not from a file")])
    (folder / "b #1?.md").unlink()
    (folder / "a.md").write_bytes(b"broken \xe9")
    (folder / "r.jsonl").write_text('{"id": 1, "text": "one"}')
    ingest()
    assert len(held(app)) == 6
    ingest(sync=True, finder=Finder(exclude=["sub"]))
    assert held(app) == {"1", "a.md", "by-hand", "sub/c.md"}


def test_sync_refuses_an_empty_or_missing_folder(ingest, folder, app):
    ingest()
    folder.rename(folder.with_name("elsewhere"))
    with pytest.raises(InvalidInput, match="doesn't exist"):
        ingest(sync=True)
    folder.mkdir()
    (folder / ".DS_Store").touch()
    with pytest.raises(InvalidInput, match="holds no files"):
        ingest(sync=True)
    assert len(held(app)) == 3


@pytest.fixture
def namesake(folder, tmp_path):
    """Made from the same template, with one file of its own."""
    shutil.copytree(folder, other := tmp_path / "it" / "share")
    (other / "a.md").write_text("Another team's text")
    return other


def text_of_a(app):
    catalog = app.stores.catalog
    return catalog.document(catalog.collection("share"), "share/a.md").text


def test_another_folder_of_the_same_name_is_refused_unless_it_is_said_to_have_moved(
    ingest, folder, namesake, app
):
    with pytest.raises(InvalidInput, match="would share the ids"):
        ingest(folder, namesake)
    ingest(folder, folder)
    with pytest.raises(InvalidInput, match=r"another folder named 'share'.*--collection.*--moved"):
        ingest(namesake)
    (namesake / "a.md").rename(namesake / "z.md")
    with pytest.raises(InvalidInput, match="another folder"):
        ingest(namesake, sync=True)
    assert text_of_a(app) == "The text of a.md"
    ingest(namesake, moved=True)
    ingest(namesake, sync=True)
    assert held(app) == {"z.md", "b #1?.md", "sub/c.md"}


def test_a_folder_that_has_moved_keeps_working(ingest, folder, tmp_path, app):
    ingest()
    copied = shutil.copytree(folder, tmp_path / "other disk" / "share")
    assert ingest(copied)[1].unchanged == 3
    (tmp_path / "other disk").rename(tmp_path / "renamed")
    (moved := tmp_path / "renamed" / "share").joinpath("a.md").write_text("Edited")
    (moved / "sub/c.md").unlink()
    assert ingest(moved)[1].replaced == 1
    assert not ingest(moved, sync=True)[0].documents
    assert held(app) == {"a.md", "b #1?.md"}


def test_a_lone_file_is_not_displaced_by_another_of_its_name(ingest, folder, namesake, app):
    ingest(folder / "a.md")
    with pytest.raises(InvalidInput, match=r"another file named 'a\.md'"):
        ingest(namesake / "a.md")
    (folder / "a.md").write_text("Edited")
    assert ingest(folder / "a.md")[1].replaced == 1
    for number, each in enumerate((folder, namesake)):
        (each / "r.jsonl").write_text(json.dumps({"id": number, "text": "A record"}))
        ingest(each / "r.jsonl")
    with pytest.raises(InvalidInput, match="another file"):
        ingest(namesake / "r.jsonl", sync=True)
    assert held(app) == {"a.md", "0", "1"}


def test_a_folder_that_the_last_release_ingested_is_told_by_its_files(
    ingest, folder, tmp_path, app
):
    def as_released(name):
        text, id_ = (folder / name).read_text(), f"share/{name}"
        version = digest(hashlib.sha256(text.encode()).hexdigest(), 2)[:32]
        return Document(id=id_, text=text, origin=Origin(path=id_, digest=version))

    app.indexer.add("share", [*map(as_released, ("a.md", "b #1?.md", "sub/c.md"))])
    (other := tmp_path / "it" / "share").mkdir(parents=True)
    (other / "a.md").write_text("Another team's text")
    with pytest.raises(InvalidInput, match="another folder"):
        ingest(other)
    (folder / "a.md").write_text("Edited")
    (folder / "sub/c.md").unlink()
    ingest(sync=True)
    assert (held(app), text_of_a(app)) == ({"a.md", "b #1?.md"}, "Edited")


def test_a_dry_run_lists_what_watching_then_does(trivium, forks, folder, cleanup):
    watcher = forks.start(["ingest", "share", "--watch", "--sync"], folder.parent, {})
    cleanup.enter_context(watcher)
    cleanup.callback(watcher.kill)
    assert "3 documents added" in watcher.stdout.readline()
    (folder / "a.md").rename(folder / "moved.md")
    assert "1 removed" in watcher.stdout.readline()
    watcher.send_signal(signal.SIGINT)
    assert watcher.wait() == 130

    (folder / "moved.md").unlink()
    (folder / "new.pdf").write_bytes(pdf(["Text."]))
    (folder / "cut.pdf").write_bytes(pdf(["Text."])[:300])
    rehearsal = "ingest", "share", "--sync", "--dry-run"
    first, again = trivium(*rehearsal), json.loads(trivium(*rehearsal, "--json").stdout)
    assert first.returncode == 2 and "cut.pdf is truncated" in first.stderr
    assert "1 failed" in first.stdout and len(again["failed"]) == 1
    assert (again["add"], again["remove"]) == (["share/new.pdf"], ["share/moved.md"])
    assert first.stdout.startswith("would add     share/new.pdf\nwould remove  share/moved.md\n")
