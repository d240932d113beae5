"""Metrics and logs, and what never gets into them or out of the server."""

import json
import logging
import os
import sys
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from core.errors import StoreUnavailable
from core.stores.segments.index import SegmentIndex
from service.app.logs import _Preparation
from tests.calls import bearer
from tests.corpus import DOCUMENTS, FACT, OFF_TOPIC
from tests.processes import serving
from tests.remote_model import Reply

WATCHER = """
import os, sys

def watch(event, arguments):
    is_lookup = event in ("socket.getaddrinfo", "socket.gethostbyname")
    if is_lookup or event == "socket.connect" or (event == "open" and "bait" in str(arguments[0])):
        target = arguments[1] if event == "socket.connect" else arguments[0]
        if "127.0.0.1" not in str(target):
            with open(os.environ["WATCH_FILE"], "a") as file:
                print(event, target, file=file)
            raise OSError("Not allowed.")

sys.addaudithook(watch)
open(os.environ["WATCH_FILE"], "a").close()
"""


def total(http, name, **labels):
    families = text_string_to_metric_families(http.get("/metrics").text)
    samples = [s for family in families for s in family.samples if s.name == f"trivium_{name}"]
    return sum(s.value for s in samples if labels.items() <= s.labels.items())


def test_metrics_add_up_to_the_responses(open_app, serve, llm, remote):
    remote.script("Ask Zebulon Quux [1].", "28 days [1]")
    http = serve(open_app(llm=llm | {"input_cost_per_token": 1, "output_cost_per_token": 0}))
    escalated, abstained = (
        http.post("/query", json={"query": q}).json() for q in (FACT, OFF_TOPIC)
    )
    http.post("/query", json={})
    assert total(http, "queries_total", route=escalated["route"], status="answered") == 1
    assert total(http, "escalations_total", route="vector", to="graph") == 1
    assert total(http, "abstentions_total", route=abstained["route"]) == 1
    assert (
        total(http, "tokens_total", kind="prompt")
        == total(http, "cost_usd_total")
        == 222 + len(remote.asides)
    )
    assert total(http, "query_seconds_count") == 2
    assert total(http, "http_responses_total", status="422") == 1


def test_index_lag_is_what_the_index_has_missed(app, http, monkeypatch):
    def down(*_):
        raise StoreUnavailable("Down.")

    assert total(http, "index_lag_changes") == 0
    monkeypatch.setattr(SegmentIndex, "apply", down)
    http.post("/documents", json={"documents": [{"text": "One."}, {"text": "Two."}]})
    assert total(http, "index_lag_changes", store="vectors", collection="default") == 2


def test_a_server_keeps_text_and_secrets_from_its_log_and_reaches_only_its_model(
    tmp_path, models, llm, remote
):
    models.load()
    (tmp_path / "sitecustomize.py").write_text(WATCHER)
    (bait := tmp_path / "bait.txt").write_text("Swordfish")
    settings = {f"TRIVIUM_LLM__{name.upper()}": value for name, value in llm.items()} | {
        "TRIVIUM_SERVER__KEYS": '[{"key": "sk-secret-5678", "name": "mara", "role": "admin"}]',
        "PYTHONPATH": os.pathsep.join([str(tmp_path), str(Path(__file__).parents[2])]),
        "WATCH_FILE": str(watched := tmp_path / "watched"),
    }
    links = [f"{remote.address}/fetched", bait.as_uri(), str(bait)]
    page = f'<!DOCTYPE p [<!ENTITY x SYSTEM "{links[1]}">]><p>Hi &x;</p>' + "".join(
        f'<img src="{link}"><iframe src="{link}"></iframe>' for link in links
    )
    remote.script("28 days [1]", Reply(f"Bad prompt, {FACT} sk-secret-1234", 400))
    with (
        (tmp_path / "log").open("w") as log,
        serving(tmp_path / "data", stderr=log, **settings) as (_, http),
    ):
        http.headers = bearer("sk-secret-5678")
        documents = [d.model_dump() for d in DOCUMENTS] + [{"id": x, "text": x} for x in links]
        http.post("/documents", json={"documents": documents}).raise_for_status()
        files = [("files", ("a.html", page)), ("files", (str(bait), f"![]({links[0]}) Hello."))]
        http.post("/documents/upload", files=files).raise_for_status()
        replies = [http.post("/query", json={"query": FACT}) for _ in range(2)]
        seen = [http.get(f"/runs/{reply.json()['run_id']}") for reply in replies]
        seen += [http.get(f"/documents/{id_}") for id_ in ("a.html", bait)]
        seen += [http.get(path) for path in ("/metrics", "/docs", "/console/docs/..%2Fcore.py")]
    assert [reply.status_code for reply in seen] == [200] * 6 + [404]
    assert "https://" not in seen[5].text
    for reply in replies + seen:
        assert "sk-secret" not in reply.text and "Swordfish" not in reply.text
    assert watched.read_text() == ""
    assert [each["path"] for each in remote.requests] == ["/v1/chat/completions"] * 2
    written = (tmp_path / "log").read_text()
    lines = {line.get("run_id"): line for line in map(json.loads, written.splitlines())}
    for reply, status in zip(replies, ("answered", "failed"), strict=True):
        line = lines[reply.json()["run_id"]]
        assert (line["status"], line["key"], line["route"]) == (status, "mara", "vector")
    assert not [
        text for text in ("sk-secret", "paid leave", "28 days", "a.html") if text in written
    ]


def test_an_unexpected_error_is_logged_with_its_message_only_on_request():
    def logged(user_text):
        try:
            raise KeyError(FACT)
        except KeyError:
            record = logging.makeLogRecord({"exc_info": sys.exc_info(), "query": FACT})
        _Preparation(user_text).filter(record)
        return logging.Formatter().format(record), vars(record).get("query")

    assert "KeyError" in logged(False)[0] and FACT not in str(logged(False))
    assert FACT in logged(True)[0] and logged(True)[1] == FACT
