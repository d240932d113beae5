"""The installed command, run as a user runs it."""

import json
import re
import shlex
from pathlib import Path

import httpx
import pytest

from service.app.callers import Keyring
from service.config.keys import Key
from tests.processes import SMALLEST_LLM

ROOT = Path(__file__).parents[2]
QUESTION = "Who keeps the spare key?"


def imported_by(result):
    return set(re.findall(r"\| +(\w+)$", result.stderr, re.MULTILINE))


def test_a_local_model_is_asked_without_torch_or_litellm(trivium):
    """`make check-install` has the built-in model answer from the command line."""
    assert "1 documents added" in trivium("ingest", "notes").stdout
    result = trivium("ask", QUESTION, "--json", PYTHONPROFILEIMPORTTIME="1", **SMALLEST_LLM)
    assert json.loads(result.stdout)["usage"]["llm_calls"]
    imported = imported_by(result)
    assert "onnxruntime" in imported and not imported & {
        "torch",
        "transformers",
        "litellm",
        "neo4j",
        "qdrant_client",
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask", ""], "is empty"),
        (["ask", "x", "--collection", "nope"], "no collection named 'nope'"),
        (["ingest", "notes", "--collection", "a b"], "letters, digits"),
        (["ingest", "missing"], "missing doesn't exist"),
        (["serve", "--host", "0.0.0.0"], "no key"),
        (["worker"], "Set stores.catalog_url"),
        (["backup", "copy"], "no catalog in .trivium"),
        (["restore", "notes/keys.txt"], "isn't a Trivium backup"),
        (["reindex", "--collection", ".default"], "letters, digits"),
        (["eval", "notes", "--out", "out"], "isn't a suite"),
    ],
)
def test_a_mistake_gets_one_sentence_and_no_traceback(trivium, arguments, message):
    result = trivium(*arguments)
    assert result.returncode != 0
    assert message in result.stderr and "Traceback" not in result.stderr


def test_a_bad_file_fails_the_command_but_the_rest_are_indexed(trivium, tmp_path):
    (tmp_path / "notes" / "data.jsonl").write_text('{"text": "a"}\n{broken\n')
    result = trivium("ingest", "notes", "--json")
    assert result.returncode != 0 and "data.jsonl, line 2" in result.stderr
    report = json.loads(result.stdout)
    assert report["ids"] == ["notes/keys.txt"] and "data.jsonl, line 2" in report["failed"][0]


def test_a_follow_up_is_understood_within_its_conversation(trivium):
    trivium("ingest", "notes")
    trivium("ask", "What does Ingrid Solheim keep?", "--conversation", "boathouse")
    follow_up = trivium("ask", "Which key does she keep?", "--conversation", "boathouse", "--json")
    assert "Ingrid Solheim" in json.loads(follow_up.stdout)["resolved_query"]


def test_a_new_key_can_be_had_as_json_for_a_script(trivium):
    made = json.loads(trivium("keys", "new", "mara", "--role", "write", "--json").stdout)
    assert Keyring([Key(**made["entry"])]).identify(made["key"]).role == "write"


def test_commands_go_through_a_running_server_and_its_writes_survive_a_kill(
    trivium, start_server, tmp_path
):
    (tmp_path / "trivium.toml").write_text('[[server.keys]]\nkey = "k"\nrole = "admin"')
    process, output = start_server("serve")
    url = re.search(r"http://[\d.:]+", output)[0]
    assert "1 documents added" in trivium("ingest", "notes").stdout
    assert "TRIVIUM_API_KEY" in trivium("ask", QUESTION, "--url", url).stderr
    asked = trivium("ask", QUESTION, "--url", url, TRIVIUM_API_KEY="k", PYTHONPROFILEIMPORTTIME="1")
    assert "Solheim" in asked.stdout and "httpx" in imported_by(asked)
    assert not imported_by(asked) & {"onnxruntime", "tokenizers", "fastapi", "eval"}
    assert url in trivium("reindex").stderr
    assert trivium("ask", "x" * 5000).returncode == 2
    assert "1 documents" in trivium("backup", "backups/one").stdout
    checked = trivium("doctor", "--json")
    findings = json.loads(checked.stdout)["findings"]
    assert checked.returncode == 0 and any(url in finding["message"] for finding in findings)
    process.kill()
    process.wait()
    assert json.loads(trivium("ask", QUESTION, "--json").stdout)["answer"] == "Ingrid Solheim [1]"
    restored = trivium("restore", "backups/one", "--json", TRIVIUM_DATA_DIR="new")
    assert json.loads(restored.stdout) == {
        "collections": [{"name": "default", "documents": 1, "passages": 1}]
    }
    assert "Solheim" in trivium("ask", QUESTION, TRIVIUM_DATA_DIR="new").stdout


def test_make_run_shows_two_answers_an_abstention_and_a_curl_line_that_works(
    trivium, start_server, tmp_path
):
    recipe = re.search(r"/trivium (serve .*?[^\\])\n", (ROOT / "Makefile").read_text(), re.DOTALL)[
        1
    ]
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    process, output = start_server(*shlex.split(recipe.replace("\\\n", "").replace("$(PORT)", "0")))
    assert re.findall(r"route: (\w+)", output)[:2] == ["vector", "graph"]
    assert (
        len(re.findall(r"(?m)^  \[\d\] corpus/", output)) == 2
        and output.count("I can't answer") == 1
    )
    _, url, _, header, _, body = shlex.split(output.splitlines()[-1])
    response = httpx.post(
        url, content=body, headers=[header.split(": ")], trust_env=False, timeout=60
    )
    assert "seven years" in response.json()["answer"]
    process.terminate()
    assert process.wait(30) == 0


def test_eval_writes_the_report_and_leaves_collections_alone(trivium, tmp_path):
    (tmp_path / "suite").mkdir()
    (tmp_path / "notes").rename(tmp_path / "suite" / "corpus")
    (tmp_path / "suite" / "questions.csv").write_text(
        f"question,answers,type,supporting\n{QUESTION},Solheim,single_hop,keys.txt\n"
        "<b>How tall is Everest?</b>,8849,trivia,\nWhat is the speed of light?,,unanswerable,\n"
    )
    result = trivium("eval", "suite", "--routes", "auto,graph", "--out", "out")
    assert re.search(r"auto +single_hop +1 +100\.0", result.stdout)
    rows = {
        (r["route"], r["type"]): r
        for r in json.loads((tmp_path / "out/report.json").read_text())["rows"]
    }
    assert rows["auto", "all"]["accuracy"] == pytest.approx(2 / 3)
    assert (rows["auto", "all"]["route_accuracy"], rows["graph", "all"]["route_accuracy"]) == (
        1,
        None,
    )
    assert len((tmp_path / "out/records.jsonl").read_text().splitlines()) == 6
    assert "&lt;b&gt;How tall" in (tmp_path / "out/report.html").read_text()
    assert not (tmp_path / ".trivium" / "catalog.sqlite").exists()
