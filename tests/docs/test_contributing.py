"""Each example in CONTRIBUTING.md runs in the real application, with only its line added."""

import importlib
import json
import re
import shutil
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest
from typer.testing import CliRunner

import indexers.components
import service.wiring.components
from core.records.documents import Document
from service.cli.commands import app as cli
from tests import played
from tests.corpus import DOCUMENTS, FACT

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "CONTRIBUTING.md").read_text("utf-8")
EXAMPLE = re.compile(r"```python\n# (\S+)\n(.*?)```\s+Add `(.+?)` to `(\w+)`", re.DOTALL)
EXAMPLES = {table: (Path(file), code, line) for file, code, line, table in EXAMPLE.findall(PAGE)}


@pytest.fixture
def add(tmp_path, monkeypatch, cleanup):
    """Writes an example's file, though not into the checkout, and adds its line to its table."""

    def add(table):
        file, code, line = EXAMPLES[table]
        if table == "PARSERS":  # for the subprocess
            shutil.copytree(ROOT / "indexers", tmp_path / "code" / "indexers")
            monkeypatch.setenv("PYTHONPATH", str(tmp_path / "code"))
        (written := tmp_path / "code" / file).parent.mkdir(parents=True, exist_ok=True)
        written.write_text(code, "utf-8")
        package = importlib.import_module(".".join(file.parent.parts))
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(written.parent)])
        module = importlib.import_module(f"{package.__name__}.{file.stem}")
        cleanup.callback(sys.modules.pop, module.__name__)
        ((name, entry),) = eval(f"{{{line}}}", {file.stem: module}).items()
        wiring = indexers.components if file.parts[0] == "indexers" else service.wiring.components
        monkeypatch.setitem(getattr(wiring, table), name, entry)

    return add


def setting(name):
    return tomllib.loads(re.search(rf"`(components\.{name} = .+?)`", PAGE)[1])


def test_the_route_answers_a_request_and_a_flow(add, open_app, serve, tmp_path):
    add("ROUTES")
    (tmp_path / "latest.yaml").write_text(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    http = serve(open_app(flows={"folder": tmp_path}))
    question = "Who founded Nordvik Marine?"
    for fields in ({"route": "newest"}, {"flow": "latest"}):
        response = http.post("/query", json={"query": question} | fields).raise_for_status().json()
        assert (response["route"], response["answer"]) == ("newest", "Ingrid Solheim [1]")
        dates = [source["metadata"]["date"][:4] for source in response["sources"][:2]]
        assert dates == ["2026", "2025"]


def test_the_reranker_orders_the_sources(add, open_app, ask):
    add("RERANKERS")
    response = ask(open_app(**setting("reranker")), FACT, route="vector", synthesize=False)
    assert response.sources[0].text == min((each.text for each in DOCUMENTS), key=len)


def test_the_verifier_rejects_a_number_that_the_model_passes(add, open_app, ask, llm, remote):
    add("VERIFIERS")
    policy = [Document(text="Staff get 28 days of leave.")]
    usual, strict = open_app(policy, llm=llm), open_app(policy, llm=llm, **setting("verifier"))

    def credulous(body):
        checks = played.checks_in(body)
        is_of_claims = checks and all("Claim: " in check for check in checks)
        return played.verdicts(*[True] * len(checks)) if is_of_claims else played.aside(body)

    def answers(app, days):
        remote.script(f"Staff get {days} days of leave [1].", aside=credulous)
        return ask(app, FACT, route="vector").status == "answered"

    assert answers(usual, 30) and answers(strict, 28) and not answers(strict, 30)


def test_the_parser_reads_an_upload(add, open_app, serve):
    add("PARSERS")
    http = serve(open_app(None))
    cues = b"1\r\n00:01 --> 00:02\r\nGood\r\nmorning.\r\n\r\n2\r\n00:03 --> 00:04\r\nHello.\r\n"
    http.post("/documents/upload", files={"files": ("a.srt", cues)}).raise_for_status()
    assert http.get("/documents/a.srt").json()["text"] == "Good morning.\n\nHello."


def test_the_source_is_ingested_and_kept_in_step(add, open_app, serve, tmp_path, monkeypatch):
    add("SOURCES")
    monkeypatch.chdir(tmp_path)
    http = serve(open_app(None))
    command = re.search(r"`trivium (ingest zip:.+?)`", PAGE)[1].split()

    def ingest(files):
        with ZipFile("handbook.zip", "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        done = CliRunner().invoke(
            cli, [*command, "--json", "--url", str(http.base_url)], catch_exceptions=False
        )
        result = json.loads(done.stdout)
        return [result[count] for count in ("added", "replaced", "unchanged", "removed")]

    assert ingest({"a.md": "One", "b.md": "Two", "old/c.md": "Three"}) == [3, 0, 0, 0]
    assert ingest({"a.md": "One", "b.md": "New"}) == [0, 1, 1, 1]
    listed = http.get("/documents").json()["documents"]
    assert [each["id"] for each in listed] == [f"zip://handbook.zip/{n}.md" for n in "ab"]
