import shutil
from pathlib import Path

import numpy as np
import pytest

from core.models.network import Network
from eval.suites.format import load_suite
from eval.training import relatedness
from eval.training.corpora import TrainingCorpus
from eval.training.fitting import Rows
from eval.training.pipeline import Training
from eval.training.routing import fit_meaning, specialist_questions
from router.classify import ladder
from router.classify.relatedness import FEATURES as RELATEDNESS_FEATURES
from router.classify.wording import WordingModel, patterns
from router.graph.finder import PathFinder
from router.graph.paths.search import SCORERS
from tests.corpus import CHAIN, FACT, SUMMARY

ROOT = Path(__file__).parents[2]
SHIPPED = ROOT / "router"


def weights_in(root):
    return {file.relative_to(root).as_posix() for file in root.glob("*/weights/*")}


def test_the_shipped_router_is_what_the_projects_own_data_gives(tmp_path):
    Training(ROOT / "training", tmp_path).refit()

    def both(name, load, *features):
        files = (root / f"classify/weights/{name}.json" for root in (tmp_path, SHIPPED))
        return [load(file.read_text("utf-8"), *features) for file in files]

    for name, data, features in (
        ("routing", "routing", ladder.FEATURES),
        ("routing-quick", "routing", ladder.QUICK_FEATURES),
        ("relatedness", "relatedness", RELATEDNESS_FEATURES),
    ):
        rows = Rows.load(ROOT / f"training/rows/{data}/ferries.csv").features[:, : len(features)]
        rebuilt, shipped = both(name, Network.from_json, features)
        assert np.allclose(rebuilt.logits(rows), shipped.logits(rows), atol=0.2), name
    for name in ("wording", "specialists"):
        rebuilt, shipped = both(name, WordingModel.from_json)
        for question in (FACT, CHAIN, SUMMARY):
            assert np.allclose(rebuilt.logits(question), shipped.logits(question), atol=0.1), name


@pytest.mark.filterwarnings("ignore:Got `batch_size`")
def test_every_weight_can_be_trained_from_the_start(tmp_path, models, monkeypatch):
    monkeypatch.setattr(relatedness, "_MOST_QUESTIONS", 20)  # the weights needn't be good ones
    monkeypatch.setattr(relatedness, "_SMALL_CORPORA", 2)
    for name in ("suites", "weights"):
        (tmp_path / name).mkdir()
    shutil.copytree(ROOT / "training/questions", tmp_path / "questions")
    corpora = []
    for name in ("ferries", "lenglian"):
        suite = load_suite(ROOT / "training/suites" / name)
        chains = [case for case in suite.cases if len(case.supporting) == 3]
        suite.cases[:] = chains[:4] + suite.cases[::13]
        needed = {id_ for case in suite.cases for id_ in case.supporting}
        suite.documents[:] = [each for each in suite.documents if each.id in needed]
        corpora.append(TrainingCorpus(suite, tmp_path / "indexes", models.encoder))
    training = Training(tmp_path, tmp_path / "weights")
    training.retrain(corpora)
    assert weights_in(SHIPPED) - weights_in(training.weights) == {"classify/weights/meaning.json"}
    assert PathFinder.load(training.weights).scorers.keys() == SCORERS.keys()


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
