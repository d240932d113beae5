"""Every benchmark runs at a tiny size, so that none rots. Its figures mean nothing here."""

import json
import re
import sys
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock, create_autospec

import pytest

from benchmarks import held_out
from core.models.llm import ModelSettings
from service.wiring import models as wiring
from tests import processes
from tests.corpus import CHAIN, DOCUMENTS, FACT
from tests.files import pdf

ROOT = Path(__file__).parents[1]
CASES = [
    {"question": FACT, "answers": ["28 days"], "type": "single_hop"}
    | {"supporting": ["policies/leave.md"], "quotes": ["28 days of paid leave"]},
    {"question": CHAIN, "answers": ["Tromsø"], "type": "multi_hop"}
    | {"supporting": ["people/solheim.md"], "quotes": ["born in Tromsø"]},
]
NOT_RUN_HERE = {
    "convert",  # it has tests of its own
    "peers",  # it runs in an environment of its own, and imports nothing of Trivium's
}


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list):
        content = "".join(f"{json.dumps(record)}\n" for record in content)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file.parent


@pytest.fixture
def suite(tmp_path):
    """It stands under the name of every real suite, with each question in both halves."""
    folder = write(tmp_path / "tiny/corpus.jsonl", [each.model_dump() for each in DOCUMENTS])
    write(folder / "questions.jsonl", [case for case in CASES for _ in "12"])
    for name in held_out.SUITES:
        (tmp_path / name).symlink_to(folder)
    return folder


@pytest.fixture
def run(monkeypatch, capsys, tmp_path, models, forks, usual_llm, usual_variables):
    """Calls `NAME.FUNCTION`. Keywords in capitals replace the module's constants."""

    def open_played(self, settings, *rest, real=wiring.Models.open):
        return real(self, ModelSettings(**usual_llm) if settings.local_model else settings, *rest)

    def start(arguments, folder, variables, stderr):
        is_local = variables["TRIVIUM_LLM__MODEL"].startswith("local/")
        played = usual_variables if is_local else {}
        return forks.start(arguments, folder, variables | played, stderr)

    def run(name, *arguments, **keywords):
        module, _, function = name.partition(".")
        module = import_module(f"benchmarks.{module}")
        for constant in [*filter(str.isupper, keywords)]:
            monkeypatch.setattr(module, constant, keywords.pop(constant))
        getattr(module, function or "main")(*arguments, **keywords)
        printed = capsys.readouterr().out
        assert re.search(r"\d", printed)
        return printed

    models.load()
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("TRIVIUM_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setattr(wiring.Models, "open", open_played)
    monkeypatch.setattr(wiring, "open_encoder", lambda *_: models.encoder)
    monkeypatch.setattr(wiring, "CrossEncoder", lambda *_: models.cross_encoder)
    monkeypatch.setattr(processes, "start_afresh", start)
    return run


def test_every_benchmark_is_run_here():
    files = ROOT.glob("benchmarks/*.py")
    commands = {file.stem for file in files if '"__main__"' in file.read_text("utf-8")}
    assert not {name for name in commands - NOT_RUN_HERE if f"test_{name}" not in globals()}


def test_answers(run, suite):
    assert "| answerable | 2 | 100.0 |" in run("answers", suite)


def test_documents(run, tmp_path):
    from benchmarks.documents import DEBIAN, PYTHON

    write(tmp_path / PYTHON / "leave.html", "<p>Staff get 28 days of paid leave.</p>")
    write(tmp_path / PYTHON / "_sources/library/a.txt", "It rained on the quay. " * 200)
    write(tmp_path / DEBIAN / "a.pdf", pdf(["Text."]))
    questions = write(tmp_path / "python.csv", f"question,answers\n{FACT},28 days\n")
    sizes = {"LOADS": {"python-html": (PYTHON, "html")}, "JOBS": {0.1: "*.pdf"}, "PAGES": [1]}
    printed = run("documents", tmp_path, QUESTIONS=questions, IDLE_QUERIES=2, **sizes)
    assert "in the top five sources 1" in printed


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the means of empty samples
def test_entities(run, suite, monkeypatch):
    from benchmarks.entities import examples

    monkeypatch.setattr("benchmarks.entities.examples", lambda *given: examples(*given)[::20])
    run("entities.labels", FOLDS=2)
    run("entities.scale", suite, copies=2)
    name = {"start": 0, "end": 3, "score": 1, "entity_group": "PER"}
    yardstick = SimpleNamespace(pipeline=lambda *_, **__: lambda text: [name])
    monkeypatch.setitem(sys.modules, "transformers", yardstick)
    assert "Ingrid Solheim" in run("entities.sample", suite)


def test_evidence(run, suite):
    assert "| `tiny` | 2 |" in run("evidence", [suite])


def test_facts(run, suite):
    run("facts", [suite])


def test_files(run, tmp_path):
    write(tmp_path / "a.pdf", pdf(["Text."]))
    case = {"name": "plain", "files": ["a.pdf"], "stored_text_contains": ["Text."]}
    assert "1 of 1" in run("files", [write(tmp_path / "cases.jsonl", [case])], scans=False)


def test_load(run, suite):
    sizes = {"at_once": 2, "repeats": 1, "seconds": 0, "SEARCHERS": 2, "CACHED": 2}
    assert "A cached answer" in run("load", suite, [1], ["vector"], **sizes)


def test_many_collections(run, suite):
    assert "| Collections | 1.0 | 2.0 |" in run("many_collections", suite, collections=2)


def test_parallelism(run):
    assert "3 of 3" in run("parallelism", repeats=1, DELAYS_S={"short": (0.3,) * 3})


def test_peer_answers(run, suite, monkeypatch):
    """With a plain splitter, since NLTK refuses its data where uv has hard-linked it."""
    from llama_index.core import Settings
    from llama_index.core.node_parser import TokenTextSplitter

    splitter = TokenTextSplitter(tokenizer=str.split)
    monkeypatch.setattr(Settings, "_transformations", [splitter])
    assert "['Tromsø']: " in run("peer_answers", suite)


def test_recall(run, suite):
    names = {"COMPANIES": ["museum"], "SINGLE_HOP": ["faquad"], "WIKIPEDIA": ["2wiki"]}
    assert "`2wiki`, merged" in run("recall", suite.parent, **names)


def test_rewriting(run):
    run("rewriting", every=30)


def test_routing(run, suite, monkeypatch):
    training = create_autospec(held_out.Training)  # it takes minutes, and has tests of its own
    training.return_value.own_suites.return_value = []
    monkeypatch.setattr(held_out, "Training", training)
    assert "| `musique` | 4 |" in run("routing", suite.parent, only=["musique"])


def test_scale(run, suite, tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.growing._NEIGHBOURS", 3)
    sizes = {"small": 40, "large": 80, "questions": 4, "ADDITIONS": 1}
    assert "Recall@20 of the dense search | 1.000" in run("scale", suite, tmp_path, **sizes)


def test_soak(run):
    assert "Round 1, add: passed" in run("soak", rounds=1)


def test_specialists(run, suite):
    assert "| `tiny` | the others | 4 |" in run("specialists", [suite])


def test_speed(run, suite, models, monkeypatch):
    """Without the peers and torch, which take minutes to install and load."""
    monkeypatch.setattr("benchmarks.speed.open_encoder", lambda *_: models.encoder)
    assert "| Trivium, `graph` |" in run("speed", suite, PEERS={}, REST_S=0)


@pytest.mark.servers
def test_stores(run, suite, stores_on, postgres, neo4j, monkeypatch):
    """On the servers that are running already. Neo4j isn't stopped, which would take a minute."""
    unstoppable = Mock(settings=stores_on("postgres+neo4j"), folder=neo4j.folder)
    monkeypatch.setattr("benchmarks.stores.Postgres", lambda: nullcontext(postgres))
    monkeypatch.setattr("benchmarks.stores.Neo4j", lambda: nullcontext(unstoppable))
    assert "4 of 4 results are the same" in run("stores", suite, WARM_UP_QUESTIONS=0)


def test_verifying(run, tmp_path):
    pairs = [
        {"question": question, "answer": f"{days} days", "supported": days == 28}
        | {"passages": ["Staff get 28 days of paid leave."]}
        for question in ("How long?", FACT)
        for days in (28, 30)
    ]
    assert "| 1 of 1 | 1 of 1 |" in run("verifying", write(tmp_path / "pairs.jsonl", pairs))
