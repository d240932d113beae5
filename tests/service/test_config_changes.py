"""Settings written by `tune`, and taken by a running server."""

import stat

import pytest

from router.classify.own_router import OwnRouter
from service.config import load_config
from service.config.edits import write_routing
from service.wiring.watch import ConfigWatch
from tests.calls import bearer
from tests.corpus import FACT

NEW = {"graph_threshold": 0.2, "min_support": 0.3}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "trivium.toml"


@pytest.mark.parametrize("collection", [None, "legal", "v1.2"])
@pytest.mark.parametrize(
    "text",
    [
        None,
        "# ours\n[routing]\ngraph_threshold = 0.9  # why\n\n[llm]\ntimeout_s = 5 # slow",
        "\ufeff# ours\r\nrouting.graph_threshold = 0.9  # why\r\n[llm]\r\ntimeout_s = 5\r\n",
        "routing = { graph_threshold = 0.9 }  # why\ncollections = { legal = {} }\n",
        "[[routing.rules]]  # why\nroute = 'graph'\n[collections.legal.names]\naliases = []\n",
        "[collections.a.routing]\nmin_support = 1\n[routing] # ours\n[llm]\n"
        "[[routing.rules]]\nroute = 'graph'\n[collections.legal.routing]\nmin_support = 1 # why\n",
    ],
)
def test_writing_changes_those_keys_and_keeps_everything_else(file, text, collection):
    file.write_bytes((text or "").encode())
    before = load_config(file)
    if text is None:
        file.unlink()
    assert write_routing(file, collection, NEW) == []
    after, written = load_config(file), file.read_bytes().decode()
    name = collection or "default"
    assert after.routing_for(name).model_dump() == before.routing_for(name).model_dump() | NEW
    assert after.llm == before.llm and (not collection or after.routing == before.routing)
    for kept in ("# ours", "# why", "# slow", "\ufeff", "\r\n"):
        assert (kept in written) == (kept in (text or ""))


def test_writing_keeps_a_link_and_its_targets_permissions(file, tmp_path):
    target = tmp_path / "secret.toml"
    target.touch(0o600)
    file.symlink_to(target)
    write_routing(file, None, NEW)
    assert file.is_symlink() and stat.S_IMODE(target.stat().st_mode) == 0o600


def test_writing_says_what_is_still_overridden(file, monkeypatch):
    file.write_text("[collections.default.routing]\ngraph_threshold = 1")
    monkeypatch.setenv("TRIVIUM_ROUTING__MIN_SUPPORT", "0.9")
    assert write_routing(file, None, NEW) == [*NEW]


def test_a_running_server_takes_new_thresholds_and_keeps_them_past_a_bad_file(
    app, http, file, caplog
):
    def route():
        return http.post("/query", json={"query": FACT, "synthesize": False}).json()["route"]

    app.config_watch = ConfigWatch(file, app.config)
    assert route() == "vector"
    file.write_text("[routing]\ngraph_threshold = 0")
    assert route() == "graph"
    for bad in (
        b"[routing",
        b"[routing]\ngraph_treshold = 1",
        b"\xff",
        b"routing.router = 'r.json'",
    ):
        caplog.clear()
        file.write_bytes(bad)
        assert (route(), route()) == ("graph", "graph")
        assert caplog.text.count("stay as they were") == 1
    router = OwnRouter(routes=["vector", "long_context"], vocabulary=[], weights={"^": [0, 20]})
    file.with_name("r.json").write_text(router.model_dump_json())
    assert route() == "long_context"
    file.unlink()
    assert route() == "long_context"
    file.write_text("")
    assert route() == "vector"


def test_the_thresholds_in_force_are_told_and_a_refused_files_error_only_to_an_admin(
    open_app, serve, file
):
    keys = [{"key": "r", "role": "read"}, {"key": "a", "role": "admin"}]
    http = serve(app := open_app(server={"keys": keys}))
    app.config_watch = ConfigWatch(file, app.config)

    def told(key):
        body = http.get("/thresholds?collection=legal", headers=bearer(key)).json()
        return body["current"]["graph_threshold"], body["config_error"]

    file.write_text(good := "[collections.legal.routing]\ngraph_threshold = 0.8\n")
    assert told("r") == (0.8, None)
    file.write_text(good * 2)
    assert told("r") == (0.8, "The config file has an error, which is in the server's log.")
    assert "trivium.toml isn't valid TOML" in told("a")[1]
    file.write_text(good)
    assert told("a") == (0.8, None)
