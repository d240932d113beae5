"""`trivium flow` and `trivium runs`, run as a user runs them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from core.errors import InvalidInput
from eval.suites.format import load_suite
from eval.tuning.calibration import Observation, calibrated
from router.flows.calibration import Purpose
from router.flows.library import load_flow

EXAMPLES = Path(__file__).parents[2] / "examples"
QUESTION = "Who keeps the spare key?"
PURPOSE = Purpose(step="s", model="m", encoder="e")


def succeeded(result):
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_check_names_the_file_and_the_line(trivium, tmp_path):
    (tmp_path / "flows").mkdir()
    (tmp_path / "flows" / "mine.yaml").write_text("steps:\n  a:\n    do: rule\n    next: a\n")
    checked = trivium("flow", "check")
    assert checked.returncode == 2 and "research: ok" in checked.stdout
    assert "mine.yaml, line 4: steps.a.next: the loop a → a has no bound" in checked.stderr


def test_approved_runs_become_a_suite_on_which_flows_are_compared(trivium, tmp_path):
    succeeded(trivium("ingest", "notes"))
    succeeded(trivium("flow", "run", "reviewed", QUESTION, "--input", "min_support=2"))
    assert "No approved run" in trivium("runs", "export", "--out", "suite").stderr
    succeeded(trivium("runs", "review", "next", "approve"))
    succeeded(trivium("runs", "export", "--out", "suite"))
    assert (tmp_path / "suite").stat().st_mode & 0o077 == 0
    (case,) = load_suite(tmp_path / "suite").cases
    assert (case.answers, case.supporting) == (["Ingrid Solheim"], ["notes/keys.txt"])
    succeeded(trivium("runs", "feedback", "last", "approved", "--answer", "Ingrid"))
    assert "corrected" in succeeded(trivium("runs", "list"))
    (tmp_path / "mute.yaml").write_text("draft: true\nsteps: {a: {do: rule, next: abstain}}")
    routes = "auto,flow:ensemble,flow:mute.yaml"
    succeeded(trivium("eval", "suite", "--routes", routes, "--out", "out"))
    rows = json.loads((tmp_path / "out" / "report.json").read_text())["rows"]
    accuracy = {row["route"]: row["accuracy"] for row in rows}
    assert (accuracy["auto"], accuracy["flow:ensemble"], accuracy["flow:mute"]) == (1, 1, 0)


def test_calibrating_ties_a_decision_to_its_model_and_options(trivium, tmp_path, llm, remote):
    shutil.copytree(EXAMPLES / "claims" / "corpus", tmp_path / "claims" / "corpus")
    lines = (EXAMPLES / "claims" / "questions.jsonl").read_text("utf-8").splitlines()
    (tmp_path / "claims" / "questions.jsonl").write_text("\n".join(lines[:12] + lines[-1:]))
    file = Path(shutil.copy(EXAMPLES / "flows" / "warranty.yaml", tmp_path))
    remote.script("No 99\nYes 99\nNo 99")
    played = {f"TRIVIUM_LLM__{key.upper()}": value for key, value in llm.items()}
    fit = json.loads(
        succeeded(trivium("flow", "calibrate", file.name, "claims", "--json", **played))
    )
    assert (fit["cases"], fit["before"]["accuracy"]) == (12, pytest.approx(1 / 3))
    assert fit["after"]["brier"] < fit["before"]["brier"] and len(remote.requests) == 12
    assert [each["confidence"] for each in fit["bars"]] == [0.5, 0.6, 0.7, 0.8, 0.9]
    assert load_flow(file).calibrations["cause"].purpose.model == llm["model"]


def test_a_calibration_for_an_earlier_built_in_model_does_not_hold():
    step = load_flow(EXAMPLES / "flows" / "warranty.yaml").definition.steps["cause"]
    purpose = Purpose.of(step, "builtin", "any")
    assert purpose != purpose.model_copy(update={"model": "builtin"})


def test_calibration_tames_a_model_that_is_too_sure_and_finds_nothing_in_noise():
    rng = np.random.default_rng(0)

    def observed(label):
        said = label if rng.random() < 0.7 else {"a": "b", "b": "a"}[label]
        vector = rng.normal(size=32)
        own = {option: 0.99 if option == said else 0.01 for option in "ab"}
        return Observation(own, vector / np.linalg.norm(vector), label)

    seen = [observed(label) for label in "ab" * 150]
    _, fit = calibrated(seen, PURPOSE)
    assert fit.before.confidence - fit.before.accuracy > 0.2
    assert fit.after.confidence == pytest.approx(fit.after.accuracy, abs=0.04)
    assert fit.after.accuracy == pytest.approx(fit.before.accuracy, abs=0.03)
    with pytest.raises(InvalidInput, match="Only 3 cases labelled 'a'"):
        calibrated(seen[:6], PURPOSE)
