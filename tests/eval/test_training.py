import shutil
from pathlib import Path

import numpy as np
import pytest

from eval.suites import load_suite
from eval.training import relatedness
from eval.training.fitting import Rows
from eval.training.grounds import Ground
from eval.training.pipeline import Training
from eval.training.routing import fit_meaning, specialist_questions
from router import classifier
from router.learned import Learned
from router.wording import patterns

ROOT = Path(__file__).parents[2]
WEIGHTS = ROOT / "router" / "weights"


def test_the_shipped_router_is_what_the_projects_own_data_gives(tmp_path):
    shutil.copytree(WEIGHTS, tmp_path, dirs_exist_ok=True)
    for name in ("wording", "routing", "relatedness"):
        (tmp_path / f"{name}.json").unlink()
    Training(ROOT / "training", tmp_path).refit()
    Learned.load(tmp_path)
    rows = Rows.load(ROOT / "training/rows/routing/hotpotqa.csv").features
    rebuilt, shipped = (
        classifier.Network.from_json((folder / "routing.json").read_text(), classifier.FEATURES)
        for folder in (tmp_path, WEIGHTS)
    )
    assert np.allclose(rebuilt.logits(rows), shipped.logits(rows), atol=0.1)


@pytest.mark.filterwarnings("ignore:Got `batch_size`")
def test_every_weight_can_be_trained_from_the_start(tmp_path, models, monkeypatch):
    monkeypatch.setattr(relatedness, "_MOST_QUESTIONS", 20)  # the weights needn't be good ones
    monkeypatch.setattr(relatedness, "_SMALL_CORPORA", 2)
    for name in ("suites", "weights"):
        (tmp_path / name).mkdir()
    shutil.copytree(ROOT / "training/questions", tmp_path / "questions")
    grounds = []
    for name in ("ferries", "lenglian"):
        suite = load_suite(ROOT / "training/suites" / name)
        chains = [case for case in suite.cases if len(case.supporting) == 3]
        suite.cases[:] = chains[:4] + suite.cases[::13]
        needed = {id_ for case in suite.cases for id_ in case.supporting}
        suite.documents[:] = [each for each in suite.documents if each.id in needed]
        grounds.append(Ground(suite, tmp_path / "indexes", models.encoder))
    training = Training(tmp_path, tmp_path / "weights")
    shutil.copy(WEIGHTS / "meaning.json", tmp_path / "weights")  # fitted in the next test
    training.retrain(grounds)
    assert {p.name for p in (tmp_path / "weights").iterdir()} == {p.name for p in WEIGHTS.iterdir()}
    Learned.load(tmp_path / "weights")


def test_meaning_tells_a_question_about_everything_from_a_lookup(encoder):
    questions = specialist_questions(ROOT / "training/questions", [])[::10]
    meaning = fit_meaning(questions, encoder)
    broad, narrow = (
        encoder.encode_query(text) @ meaning.weights + meaning.bias
        for text in ("What patterns recur across the whole archive?", "Who signed the lease?")
    )
    assert broad > 0 > narrow


def test_the_wording_model_cannot_tell_one_topic_from_another():
    vocabulary = {"who", "leads"}
    assert patterns("Who leads Nordvik Marine?", vocabulary) == patterns(
        "who leads payroll", vocabulary
    )
