"""`trivium eval`, `tune` and `router train`, run as a user runs them."""

import json
import re
import shutil
import signal
import subprocess
import threading
import tomllib
from pathlib import Path

import pytest

from core.text.plain import plain
from eval.metrics.scores import holds_quote
from eval.suites.format import load_suite
from service.config import load_config
from tests.eval import made_up
from tests.processes import eventually
from tests.remote_model import Reply

ROOT = Path(__file__).parents[2]


@pytest.fixture
def played(llm):
    prices = {"input_cost_per_token": "1e-6", "output_cost_per_token": "1e-6"}
    return {f"TRIVIUM_LLM__{key.upper()}": value for key, value in (llm | prices).items()}


@pytest.fixture
def suite(tmp_path, trivium):
    (tmp_path / "compare").mkdir()  # a suite may have a subcommand's name
    (tmp_path / "notes").rename(tmp_path / "compare" / "corpus")
    rows = "".join(f"Who keeps the spare key {n}?,Solheim\n" for n in range(4))
    (tmp_path / "compare" / "questions.csv").write_text(f"question,answers\n{rows}")
    return "compare", "--routes", "vector", "--out", "out"


def test_the_tuning_guide_leads_from_a_bad_threshold_to_a_better_one(
    remote, played, forks, tmp_path
):
    cases = load_suite(ROOT / "examples").cases

    def reader(body):
        """Answers if it was shown the evidence."""
        prompt = body["messages"][1]["content"]
        case = next(case for case in cases if case.question in prompt)
        is_shown = case.answers and all(
            holds_quote(prompt, plain(quote)) for quote in case.quotes or ()
        )
        return Reply(case.answers[0] if is_shown else "NO_ANSWER", usage=(len(prompt) // 4, 5))

    remote.script(reader)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    setup, *steps = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/eval.md").read_text(), re.DOTALL)
    subprocess.run(["bash", "-ec", setup], cwd=tmp_path, check=True)
    folder = tmp_path / "rehearsal"
    few_passages = {"TRIVIUM_RERANK__ENABLED": "false", "TRIVIUM_LLM__EVIDENCE_TOKENS": "500"}
    for line in "".join(steps).splitlines():
        result = forks.run(line.removeprefix("trivium ").split(), folder, played | few_passages)
        assert result.returncode == 0, f"{line}\n{result.stderr}"
    config = (folder / "trivium.toml").read_text()
    assert tomllib.loads(config)["routing"]["min_support"] < 0.99 and "guesswork" in config
    before, after = (
        json.loads((folder / "reports" / name / "report.json").read_text())["rows"][0]
        for name in ("before", "after")
    )
    assert after["net"] > before["net"] and after["cost_usd"] < before["cost_usd"]


def test_ctrl_c_keeps_the_records_and_the_same_command_goes_on(
    trivium, forks, suite, remote, played, tmp_path
):
    held = threading.Event()
    remote.script("Solheim", "Solheim", Reply("Solheim", wait_for=held))
    with (
        (tmp_path / "errors").open("w") as log,
        forks.start(["eval", *suite], tmp_path, played, log) as process,
    ):
        eventually(lambda: len(remote.requests) == 3 or process.poll() is not None)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    held.set()
    errors = (tmp_path / "errors").read_text()
    assert "2 records" in errors and "Traceback" not in errors
    result = trivium("eval", *suite, "--fail-under", "1", "--fail-under", "f1=90%", **played)
    assert result.returncode == 0 and len(remote.requests) == 5


def test_a_run_over_its_cap_is_refused_and_one_under_its_floor_fails(
    trivium, suite, remote, played
):
    estimate = json.loads(trivium("eval", *suite, "--estimate", "--json", **played).stdout)
    assert estimate["answers"]["cost_usd"] > 0.0001
    result = trivium("eval", *suite, "--max-cost", "0.0001", **played)
    assert result.returncode == 1 and "nothing was asked" in result.stderr and not remote.requests
    result = trivium("eval", *suite, "--fail-under", "50%", "--json", **played)
    assert json.loads(result.stdout)["rows"][0]["accuracy"] == 0
    assert result.returncode == 1 and "accuracy is 0.0%, under 50.0%" in result.stderr


def test_a_winning_router_is_put_beside_the_config_for_its_collection(trivium, tmp_path):
    records = "".join(record.model_dump_json() + "\n" for record in made_up.house_style(0.1))
    (tmp_path / "records.jsonl").write_text(records)
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc" / "t.toml").touch()
    result = trivium("router", "train", ".", "--collection", "lots", "--config", "etc/t.toml")
    assert "50.0% before, 100.0% after" in result.stdout
    trial = json.loads(trivium("router", "train", ".", "--json").stdout)
    assert (trial["after"], trial["wins"]) == (1, True)
    config = load_config(tmp_path / "etc" / "t.toml")
    assert config.routing_for("lots").router.exists() and not config.routing.router


def test_what_quotes_documents_or_may_hold_keys_is_for_its_owner_alone(
    trivium, suite, played, tmp_path
):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "README").touch()
    assert trivium("eval", *suite, "--no-answers").returncode == 0
    trivium("init")
    trivium("eval", "generate", "--out", "drafted", **played)
    names = ".trivium out/records.jsonl out/report.html trivium.toml drafted"
    assert [name for name in names.split() if (tmp_path / name).stat().st_mode & 0o077] == []
