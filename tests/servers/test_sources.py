"""Each kind of source, against a real server."""

import gzip
import os
import shutil
import threading
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest

from indexers.sources import buckets, folders, web
from service.app.application import Application
from service.config import Config
from tests.servers.file_servers import GitDaemon, Proxy, Rclone, git, to_git, to_port
from tests.syncing import counts, held, run_due, sync, write

pytestmark = pytest.mark.servers

ODD = "hr/café #1 100%+?.md"
FILES = {"leave.md": "Staff get 28 days.", ODD: "Coffee is free.", "hr/old/pay.txt": "Pay is due."}
IDS = {f"docs/{path}" for path in FILES}


@pytest.fixture
def declare(open_app):
    """The same stores each time, under new settings."""
    first = open_app(None)

    def declare(**settings):
        config = Config(sources={"docs": settings})
        return Application(config, first.folder, first.stores, first.models)

    return declare


def follows_changes(app, folder, publish=lambda: None):
    assert counts(sync(app)) == (0, 0, 0, 3)
    write(folder, {"leave.md": "Staff get 30 days."})
    (folder / "hr/old/pay.txt").unlink()
    publish()
    assert counts(sync(app)) == (0, 1, 1, 1)
    assert held(app)["docs/leave.md"].text == "Staff get 30 days."


def fails(app, cause, secret="hunter2"):
    before, run = held(app), sync(app)
    assert cause in run.detail and secret not in run.model_dump_json()
    assert held(app) == before
    return run


def once(reply, where=""):
    replies = [reply]
    return lambda request: replies.pop() if replies and where in request.path else None


def test_a_bucket(declare, cleanup, monkeypatch):
    monkeypatch.setattr(buckets, "_RETRIES", 1)
    server = cleanup.enter_context(Rclone("s3"))
    proxy = cleanup.enter_context(Proxy(to_port(server.port)))
    folder = write(server.files / "bucket/docs", FILES)
    write(folder, {f"a{n}.mp3": "" for n in range(1000)})  # so that leave.md is on the second page
    write(server.files / "bucket", {"docs-private/secret.md": "Not this."})
    options = {"endpoint": proxy.url, "access_key_id": "ana", "secret_access_key": server.password}
    app = declare(url="s3://bucket/docs/", options=options)
    proxy.interfere = once((429, {}, b""), "leave.md")
    assert counts(run_due(app)) == (3, 0, 0, 0) and held(app).keys() == IDS
    assert held(app)["docs/leave.md"].metadata == {"url": "s3://bucket/docs/leave.md"}
    assert any("continuation-token" in path for path in proxy.downloads())
    proxy.interfere = lambda r: "continuation-token" in r.path and (503, {}, b"hunter2")
    fails(app, "503")
    proxy.interfere = lambda _: None
    for file in folder.glob("*.mp3"):
        file.unlink()
    follows_changes(app, folder)
    assert [path for path in proxy.downloads() if "?" not in path] == ["/bucket/docs/leave.md"]

    proxy.interfere = lambda r: "hr" in r.path and (403, {}, b"hunter2")
    assert fails(app, "Part of s3://bucket/docs/").errors[0].file == "docs/hr"
    proxy.interfere = lambda _: None
    wrong = options | {"secret_access_key": "hunter2"}
    fails(declare(url="s3://bucket/docs/", options=wrong), "credentials")
    fails(declare(url="s3://bucket/docs/", options=options | {"secrt": "hunter2"}), "secrt isn't")
    shutil.rmtree(folder)
    fails(app, "gave no files")
    server.kill()
    direct = options | {"endpoint": f"http://127.0.0.1:{server.port}"}
    fails(declare(url="s3://bucket/docs/", options=direct), "can't be reached")


def test_an_sftp_folder(declare, cleanup):
    server = cleanup.enter_context(Rclone("sftp"))
    folder = write(server.files / "docs", FILES | {f"a{n}.mp3": "" for n in range(300)})
    for path in FILES:
        os.utime(folder / path, (1e9, 1e9))
    source = {"url": f"sftp://ana@127.0.0.1:{server.port}/docs", "password": server.password}
    fails(declare(**source), f"key is {server.host_key}")
    source["options"] = {"host_key": server.host_key}
    app = declare(**source)
    assert counts(sync(app)) == (3, 0, 0, 0) and held(app).keys() == IDS
    assert held(app)["docs/leave.md"].metadata["url"].startswith("sftp://127.0.0.1:")
    write(folder, {ODD: FILES[ODD].upper()})  # which only a download would show
    os.utime(folder / ODD, (1e9, 1e9))
    follows_changes(app, folder)
    fails(declare(**source | {"password": "hunter2"}), "refused the source's credentials")
    with server.frozen():
        fails(declare(**source, timeout_s=0.2), "the connection failed")
    server.kill()
    fails(app, "the connection failed")


def repository(folder):
    def commit():
        git(folder, "add", "--all")
        git(folder, "commit", "--quiet", "--message", "Edit")

    git(write(folder, FILES), "init", "--quiet", "--initial-branch", "main")
    (folder / "link.md").symlink_to("leave.md")
    commit()
    return commit


def test_a_repository(declare, cleanup):
    server = cleanup.enter_context(GitDaemon())
    commit = repository(folder := server.files / "handbook")
    git(folder, "tag", "v1")
    url = f"git://127.0.0.1:{server.port}/handbook"
    app = declare(url=url)
    assert counts(run_due(app)) == (3, 0, 0, 0) and held(app).keys() == IDS
    (app.folder.path / "sources/docs/shallow.lock").touch()  # as after a crash
    follows_changes(app, folder, commit)
    kept = git(app.folder.path / "sources/docs", "cat-file", "--batch", "--batch-all-objects")
    assert "30 days" in kept and "28 days" not in kept
    assert counts(run_due(declare(url=url, branch="v1"))) == (1, 1, 0, 1)
    fails(declare(url=url, branch="typo"), "couldn't find remote ref typo")
    with server.frozen():
        fails(declare(url=url, timeout_s=0.5), "git took over 0.5 s")
    server.kill()
    fails(app, "unable to connect")


def test_a_repository_over_http_takes_a_token_and_follows_no_redirect(declare, cleanup, tmp_path):
    repository(tmp_path / "handbook.git")
    proxy, other = (cleanup.enter_context(Proxy(to_git(tmp_path))) for _ in range(2))
    token = f"Basic {b64encode(b'git:s3cret').decode()}"
    denial = 401, {"WWW-Authenticate": "Basic", "Content-Type": "text/plain"}, b"Not hunter2"
    proxy.interfere = lambda request: request.headers["Authorization"] != token and denial
    url = f"{proxy.url}/handbook.git"
    app = declare(url=url, password="s3cret")
    assert counts(run_due(app)) == (3, 0, 0, 0)
    assert held(app)["docs/leave.md"].metadata["url"] == f"{url}#leave.md"
    kept = (file for file in (app.folder.path / "sources").rglob("*") if file.is_file())
    assert not any(b"s3cret" in file.read_bytes() for file in kept)
    fails(declare(url=url, password="hunter2"), "refused the source's credentials")
    proxy.interfere = lambda _: (429, {}, b"")
    fails(app, "429")
    proxy.interfere = lambda request: (302, {"Location": other.url + request.path}, b"")
    fails(app, "302")
    assert not other.requests


def sitemap(*entries, kind="urlset", tag="url"):
    listed = "".join(
        f"<{tag}><loc>\n{url} </loc><lastmod>{lastmod}</lastmod></{tag}>"
        for url, _, lastmod in (entry.partition(" ") for entry in entries)
    )
    return f'<{kind} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{listed}</{kind}>'


@pytest.fixture
def site(cleanup, monkeypatch):
    monkeypatch.setattr(web, "_FIRST_WAIT_S", 0.01)
    server = cleanup.enter_context(Rclone("http"))
    proxy = cleanup.enter_context(Proxy(to_port(server.port)))
    proxy.files, proxy.source = server.files, {"username": "ana", "password": server.password}
    return proxy


def test_a_site(declare, site):
    home = site.url
    parts = f"{home}/one.xml", f"{home}/two.xml.gz", f"{home}/sitemap.xml?t=hunter2"
    first = f"{home}/leave.html 2020-01-01", f"{home}/caf%C3%A9", f"{home}/tour.mp4"
    files = {
        "sitemap.xml": sitemap(*parts, kind="sitemapindex", tag="sitemap"),
        "one.xml": sitemap(*first),
        "two.xml.gz": gzip.compress(sitemap(f"{home}/pay.txt?t=hunter2 2020-01-01").encode()),
        "leave.html": "<title>Leave</title><p>Staff get 28 days.",
        "café": "<!doctype html><p>Coffee is free.",
        "pay.txt": "Pay is due.",
    }
    write(site.files, files)
    site.interfere = once((429, {"Retry-After": "1"}, b""), "leave")
    run = run_due(app := declare(url=f"{home}/sitemap.xml?t=hunter2", **site.source))
    assert counts(run) == (3, 0, 0, 0) and (run.finished_at - run.started_at).total_seconds() > 1
    page = held(app)["docs/café.html"]
    assert (page.text, page.metadata) == ("Coffee is free.", {"url": first[1]})
    assert "hunter2" not in str(held(app))
    site.downloads()
    assert counts(sync(app)) == (0, 0, 0, 3)
    assert site.downloads() == ["/one.xml", "/sitemap.xml?t=hunter2", "/two.xml.gz"]

    write(site.files, {"one.xml": sitemap(*first)[:-30]})
    assert "cut short" in fails(app, "couldn't be listed").errors[0].detail
    write(site.files, {"one.xml": sitemap(f"{home}/leave.html 2020-02-02"), "leave.html": "<p>30."})
    site.interfere = lambda request: "two" in request.path and (503, {}, b"")
    fails(app, "503")
    site.interfere = lambda _: (429, {"Retry-After": "86400"}, b"")
    site.downloads()
    assert fails(app, "429") and len(site.downloads()) == 1
    site.interfere = lambda _: (200, {}, b"<html>Back soon</html>")
    fails(app, "isn't an XML sitemap")
    site.interfere = lambda r: "leave" in r.path and (200, {"Content-Length": 99}, b"<p>3")
    assert "earlier version stays" in sync(app).errors[0].detail
    site.interfere = lambda _: None
    assert counts(sync(app)) == (0, 1, 0, 1) and len(held(app)) == 2


def test_a_site_that_goes_down_in_a_run_is_left_alone(declare, site):
    pages = {f"{n}.html": f"<p>Page {n}." for n in range(9)}
    write(site.files, pages | {"map.xml": sitemap(*(f"{site.url}/{p} 2020-01-01" for p in pages))})
    site.interfere = lambda request: "/2" < request.path < "/a" and (503, {}, b"")
    run = run_due(app := declare(url=f"{site.url}/map.xml", **site.source))
    assert "stopped answering" in run.detail and run.added == 2
    assert "/5.html" not in site.downloads()
    site.interfere = lambda _: None
    assert counts(sync(app)) == (7, 0, 0, 2)


def test_no_sitemap_or_redirect_leads_off_the_site(declare, site, cleanup):
    other = cleanup.enter_context(Proxy(lambda _: (200, {}, b"Private.")))
    redirects = {"/out.html": f"{other.url}/x?key=hunter2", "/moved.html": "/in.html"}
    redirects["/loop.html"] = "/loop.html"
    pages = *(site.url + path for path in redirects), f"{other.url}/page.html"
    parts = f"{site.url}/pages.xml", f"{other.url}/more.xml"
    files = {"sitemap.xml": sitemap(*parts, kind="sitemapindex", tag="sitemap")}
    write(site.files, files | {"pages.xml": sitemap(*pages), "in.html": "<p>Inside."})
    site.interfere = lambda r: r.path in redirects and (302, {"Location": redirects[r.path]}, b"")
    run = run_due(app := declare(url=f"{site.url}/", **site.source))
    assert not other.requests and held(app).keys() == {"docs/moved.html"}
    off_site = {each.file for each in run.errors if "off the site" in each.detail}
    assert off_site == {"docs/more.xml", "docs/page.html", "docs/out.html"}
    assert len(run.errors) == 4 and "hunter2" not in run.model_dump_json()
    assert counts(run_due(declare(url=site.url, exclude=["more.xml"], **site.source)))[3] == 1


def test_one_replica_runs_a_source_at_a_time(open_app, stores_on, tmp_path, monkeypatch):
    sections = {"stores": stores_on("postgres"), "sources": {"docs": {"url": str(tmp_path / "d")}}}
    one, other = (open_app(None, **sections) for _ in range(2))
    write(tmp_path / "d", FILES)
    reading, may_go_on, read = threading.Event(), threading.Event(), folders.read_bytes

    def read_slowly(file):
        reading.set()
        assert may_go_on.wait(30)
        return read(file)

    monkeypatch.setattr(folders, "read_bytes", read_slowly)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_due, one)
        assert reading.wait(30)
        assert run_due(other) is None and other.sources.is_syncing("default")
        may_go_on.set()
    assert counts(running.result()) == (3, 0, 0, 0) and run_due(other) == running.result()
    assert counts(sync(other)) == (0, 0, 0, 3)
