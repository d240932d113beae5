import random
from pathlib import Path

import pytest
from sklearn.metrics import roc_auc_score

from core.errors import InvalidInput
from eval.harness.records import read_records
from eval.metrics.statistics import auroc, calibration_error, interval, reliability
from eval.reporting.comparison import compare_routes, compare_runs
from eval.reporting.diagnosis import diagnose
from eval.reporting.floors import Floor
from eval.reporting.rows import summarise
from tests.eval import made_up


def test_an_interval_is_as_wide_as_the_normal_approximation():
    found = interval([1] * 240 + [0] * 160)
    assert (found.low, found.mean, found.high) == pytest.approx((0.552, 0.6, 0.648), abs=0.005)


def test_auroc_agrees_with_scikit_learn_on_ties():
    rng = random.Random(0)
    scores = [round(rng.random(), 1) for _ in range(200)]
    labels = [rng.random() < score for score in scores]
    assert auroc(scores, labels) == pytest.approx(roc_auc_score(labels, scores))
    assert auroc([0.2, 0.4], [True, True]) is None


def test_calibration_error_weighs_each_bin_by_its_size():
    bins = reliability([1.0, 0.9, 0.95, 0.25], [1, 0, 1, 0])
    assert calibration_error(bins) == pytest.approx((3 * (0.95 - 2 / 3) + 0.25) / 4, abs=1e-5)


def test_pairing_finds_a_difference_that_overlapping_intervals_hide():
    records = [
        record
        for n in range(100)
        for record in made_up.records(
            n, "x", 0, {"graph"} if n < 8 else made_up.TOKENS if n % 2 else ()
        )
    ]
    rows = {row.route: row.intervals["accuracy"] for row in summarise(records)}
    assert rows["vector"].high > rows["graph"].low
    verdicts = {
        each.metric: each.verdict
        for each in compare_routes(records)
        if (each.route_a, each.route_b) == ("vector", "graph")
    }
    assert (verdicts["accuracy"], verdicts["tokens"]) == ("better", "worse")
    assert "cost_usd" not in verdicts


def test_runs_are_compared_on_the_questions_that_they_share():
    before = made_up.records(1, "x", 0.2, {"graph"}) + made_up.records(2, "x", 0.2, ())
    comparison = compare_runs(before, made_up.records(1, "x", 0.8, {"graph"}), False)
    assert (comparison.gained, comparison.lost) == (["question 1 (s, auto)"], [])
    assert comparison.unpaired == 4
    with pytest.raises(InvalidInput, match="share no question"):
        compare_runs(before, made_up.records(3, "x", 0.2, ()), False)


def test_records_of_the_first_release_can_be_compared():
    records = read_records(Path(__file__).with_name("first_release.jsonl"))
    assert {d.change.mean for d in compare_runs(records, records, False).differences} == {0}


def test_the_diagnosis_counts_confusion_rescues_and_the_oracle():
    missed = made_up.records(1, "multi_hop", 0.1, {"graph"})
    missed[0].outcomes += missed[2].outcomes
    missed[0].accuracy = 1
    found = diagnose(missed + made_up.records(2, "single_hop", 0.1, made_up.TOKENS))
    assert (
        found.confusion["graph"]
        == found.confusion["vector"]
        == {"vector": 1, "graph": 0, "long_context": 0}
    )
    assert found.router.error == pytest.approx(0.4)
    up = found.escalation
    assert (up.escalated, up.rescued, up.spoiled, up.extra_tokens) == (1, 1, 0, 300)
    assert (found.oracle.accuracy, found.oracle.tokens) == (1, 200)


@pytest.mark.parametrize("text", ["0.6", ".6", "60", "60%", "accuracy=0.6", " Accuracy = 60 % "])
def test_a_floor_is_read_as_people_write_it(text):
    assert Floor.parse(text) == ("accuracy", 0.6)


def test_a_floor_holds_auto_or_else_every_route_and_fails_what_was_not_measured():
    rows = summarise(made_up.mixed())
    assert not [*Floor.parse("1").breaches(rows)]
    assert len([*Floor.parse("0.9").breaches([r for r in rows if r.route != "auto"])]) == 2
    assert "wasn't measured" in next(Floor.parse("f1=0").breaches(rows))
    with pytest.raises(InvalidInput, match="did you mean 'recall_at_5'"):
        Floor.parse("recall@5=0.9")
