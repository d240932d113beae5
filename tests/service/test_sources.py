"""Sources in the config, on a folder. The other kinds are in tests/servers."""

import json
import os
import shutil

import pytest

from core.errors import ConfigError
from core.records.documents import Document
from indexers.contracts import FileLimits
from indexers.pipeline.ingest_plan import gather
from indexers.sources import folders
from indexers.sources.listing import Finder
from service.app.application import Application
from service.config import Config, load_config
from tests.calls import bearer, problem
from tests.processes import eventually
from tests.syncing import counts, held, run_due, sync, write

FILES = {
    "leave.md": "---\naudience: everyone\nowner: Ana\n---\nStaff get 28 days of leave.",
    "hr/pay scales.txt": "Pay rises each April.",
    "trivium.toml": "password = 'hunter2'",
    "hr/faq.jsonl": '{"id": "x", "text": "Ask Ana.", "metadata": {"audience": "everyone"}}',
}
IDS = {"docs/leave.md", "docs/hr/pay scales.txt", "docs/hr/faq.jsonl#x"}


@pytest.fixture
def share(tmp_path):
    return write(tmp_path / "docs", FILES)


@pytest.fixture
def restart(open_app, share):
    """The same stores, under new settings."""
    first = open_app(None)

    def restart(**settings):
        config = Config(sources={"docs": {"url": str(share)} | settings})
        return Application(config, first.folder, first.stores, first.models)

    return restart


@pytest.fixture
def opened(monkeypatch):
    names, read = [], folders.read_bytes
    monkeypatch.setattr(folders, "read_bytes", lambda file: names.append(file.name) or read(file))
    return names


def test_only_changes_are_read_and_only_its_own_documents_are_removed(restart, share, opened):
    app = restart(link="https://intranet.example/files")
    app.indexer.add("default", [Document(id=id_, text="Sent.") for id_ in ("docs/sent.md", "x")])
    assert counts(run_due(app)) == (3, 0, 0, 0) and not app.sources.due()
    url = held(app)["docs/hr/pay scales.txt"].metadata["url"]
    assert url == "https://intranet.example/files/hr/pay%20scales.txt"
    opened.clear()
    assert counts(sync(app)) == (0, 0, 0, 3) and not opened
    (share / "leave.md").rename(share / "holiday.md")
    write(share, {"hr/faq.jsonl": '{"id": "y", "text": "Ask Bo."}'})
    assert counts(sync(app)) == (2, 0, 2, 1) and opened == ["holiday.md", "faq.jsonl"]
    assert counts(run_due(restart(exclude=["hr/"]))) == (0, 1, 2, 0)
    assert held(app).keys() == {"docs/holiday.md", "docs/sent.md", "x"}


def test_a_folder_that_is_gone_empty_or_half_listed_loses_nothing(restart, share, monkeypatch):
    app, scandir = restart(), os.scandir
    run_due(app)
    (share / "leave.md").rename(share / "holiday.md")

    def refuse_hr(path):
        if path == share / "hr":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse_hr)
        run = sync(app)
    assert "couldn't be listed" in run.detail and run.added == 1
    assert [each.file for each in run.errors] == ["docs/hr"]
    shutil.rmtree(share)
    assert "doesn't exist" in sync(app).detail
    share.mkdir()
    assert "gave no files" in sync(app).detail
    write(share, {"empty.md": ""})
    assert "None of its files" in sync(app).detail
    assert held(app).keys() == IDS | {"docs/holiday.md"}


def test_a_bad_file_keeps_its_earlier_version_and_is_read_once(restart, share, opened):
    app = restart(every_s=1e-6)
    run_due(app)
    write(share, {"leave.md": b"\xff\x00\xfe", os.fsdecode(b"caf\xe9.md"): "Coffee."})
    first = run_due(app)
    assert [each.file for each in first.errors] == ["docs/caf?.md", "docs/leave.md"]
    assert first.errors[1].detail.endswith("Its earlier version stays.")
    opened.clear()
    assert run_due(app).errors == first.errors and "leave.md" not in opened
    assert sync(app).errors == first.errors and "leave.md" in opened
    assert "28 days" in held(app)["docs/leave.md"].text


def test_the_audience_overrides_a_files_own_and_changes_while_the_source_is_down(
    restart, share, opened
):
    def audiences():
        return {(d.metadata.get("audience"), d.metadata.get("team")) for d in held(app).values()}

    run_due(app := restart(metadata={"audience": "staff"}))
    assert audiences() == {("staff", None)}
    opened.clear()
    assert counts(run_due(restart(metadata={"audience": "hr"}))) == (0, 3, 0, 0) and not opened
    away = share.rename(share.with_name("away"))
    run = run_due(app := restart(metadata={"team": "legal"}))
    assert run.detail and run.replaced == 3 and audiences() == {(None, "legal")}
    away.rename(share)
    sync(app)
    assert held(app)["docs/leave.md"].metadata == {
        "audience": "everyone",
        "owner": "Ana",
        "team": "legal",
    }


def test_a_file_cannot_add_to_its_audience_with_a_dotted_key(restart, share):
    write(share, {"leave.md": "---\naccess.level: everyone\n---\nText."})
    run_due(app := restart(metadata={"access": {"level": "hr"}}))
    assert held(app)["docs/leave.md"].metadata == {"access": {"level": "hr"}}


def test_it_takes_over_what_was_ingested_from_its_folder_but_not_a_namesakes(
    restart, share, tmp_path
):
    other = write(tmp_path / "other/docs", {"leave.md": "Another team's."})
    for collection, folder in {"default": share, "taken": other}.items():
        plan = gather(Finder(exclude=["*.toml"]).find([folder]), {}, FileLimits())
        restart().indexer.add(collection, plan.documents)
    (share / "hr/pay scales.txt").unlink()
    run_due(app := restart())
    assert held(app).keys() == IDS - {"docs/hr/pay scales.txt"}
    assert "another folder" in run_due(restart(collection="taken")).detail
    assert [each.text for each in held(app, "taken").values()] == ["Another team's."]


def test_a_run_that_was_cut_short_is_taken_up(restart):
    run_due(app := restart())
    app.stores.sources.begin("docs")
    assert app.sources.is_syncing("default") and restart().sources.due() == ["docs"]
    assert counts(run_due(app)) == (0, 0, 0, 3) and not app.sources.is_syncing("default")


def test_a_server_follows_its_sources_and_shows_each_caller_its_own(open_app, serve, share):
    keys = [
        {"key": "all", "role": "write"},
        *({"key": a, "role": "write", "filter": {"metadata": {"audience": a}}} for a in "ab"),
    ]
    write(share, {"bad.txt": b"\xff\x00\xfe"})
    source = {"url": str(share), "metadata": {"audience": "a"}}
    http = serve(open_app(None, server={"keys": keys}, sources={"docs": source}))

    def listed(key):
        return http.get("/sources", headers=bearer(key)).json()["sources"]

    (shown,) = eventually(lambda: [each for each in listed("all") if each["status"] == "done"])
    assert (shown["kind"], shown["location"], shown["every_s"]) == ("folder", str(share), 3600)
    assert shown["next_run_at"] > shown["last_run"]["finished_at"] > "2026"
    assert [each["file"] for each in shown["last_run"]["errors"]] == ["docs/bad.txt"]
    assert listed("b") == [] and listed("a")[0]["last_run"]["errors"] == []
    for key, total in {"a": 3, "b": 0}.items():
        assert http.get("/documents", headers=bearer(key)).json()["total"] == total
    assert "no source" in problem(http.post("/sources/docs/sync", headers=bearer("b")), 404)
    copy = http.get("/documents/docs/leave.md", headers=bearer("all")).json()
    own = {"text": "Mine.", "metadata": {"audience": "b"}, "origin": copy["origin"]}
    http.post("/documents", json={"documents": [own]}, headers=bearer("b")).raise_for_status()
    upload = {"files": ("a.jsonl", json.dumps(own | {"id": "uploaded"}))}
    http.post("/documents/upload", files=upload, headers=bearer("b")).raise_for_status()
    (share / "leave.md").unlink()
    assert http.post("/sources/docs/sync", headers=bearer("a")).status_code == 202
    eventually(lambda: listed("all")[0]["last_run"]["removed"])
    assert http.get("/documents", headers=bearer("b")).json()["total"] == 2


@pytest.mark.parametrize(
    ("url", "kind", "location"),
    [
        ("share/hr", "folder", "{}/share/hr"),
        ("file:///srv/my%20docs", "folder", "/srv/my docs"),
        ("https://example.com/team/docs.git", "git", "https://example.com/team/docs.git"),
        ("git@example.com:team/docs.git", "git", "example.com:team/docs.git"),
        ("sftp://ana@example.com:22/docs", "sftp", "sftp://example.com:22/docs"),
        ("HTTPS://example.com/map.xml?key=hunter2", "site", "https://example.com/map.xml"),
        ("gs://bucket/docs", "gcs", "gs://bucket/docs"),
    ],
)
def test_the_url_gives_the_kind_and_a_location_with_no_secret(tmp_path, url, kind, location):
    write(tmp_path, {"t.toml": f"[sources.a]\nurl = '{url}'\nmetadata.since = 2026-01-31"})
    source = load_config(tmp_path / "t.toml").sources["a"]
    assert (source.kind, source.location) == (kind, location.format(tmp_path))
    assert source.metadata == {"since": "2026-01-31"}


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("url = 'https://hunter2@example.com/a.git'", "holds credentials"),
        ("url = 'sftp://ana:hunter2@example.com/a'", "holds credentials"),
        ("url = 'https://ana:hunter2/x@example.com/a.git'", "bad host or port"),
        ("url = 'az://docs?sig=hunter2'", "can't have a ?"),
        ("url = 'ftp://example.com'", "unknown scheme 'ftp'"),
        ("url = 'docs'\npassword = 'hunter2'", "takes no `password`"),
        ("url = 'git://example.com/a'\nbranch = '--upload-pack=x'", "branch"),
    ],
)
def test_a_bad_source_is_refused_without_its_secret(tmp_path, lines, cause):
    write(tmp_path, {"t.toml": f"[sources.a]\n{lines}"})
    with pytest.raises(ConfigError) as refusal:
        load_config(tmp_path / "t.toml")
    assert cause in str(refusal.value) and "hunter2" not in str(refusal.value)
