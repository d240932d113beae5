import asyncio
import random
import re
import zlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import InvalidInput
from eval.harness.records import read_records
from eval.suites.format import Case
from eval.tuning.grid import ThresholdGrid, Thresholds
from eval.tuning.objective import Objective
from eval.tuning.own_router import train_router
from eval.tuning.replay import Figures, Recorded, recorded_questions
from eval.tuning.thresholds import tune
from router.contracts.routing import RoutingSignals
from router.contracts.settings import RoutingSettings
from service.wiring.components import ROUTES
from tests.corpus import CHAIN, FACT, OFF_TOPIC, SUMMARY
from tests.eval import made_up
from tests.remote_model import Reply

NO_GRAPH = RoutingSettings(graph_threshold=0.99)
ANSWERS = {
    FACT: ["28"],
    CHAIN: ["Tromsø"],
    "Who is assigned the repair after the March outage?": ["Teodor Vasko"],
    "What does the Kestrel weigh?": ["14 kg"],
    "What connects Kestrel to Ingrid Solheim?": ["Nordvik"],
    "When is a doctor's note needed?": ["eighth day"],
    "How many staff does Nordvik Marine have?": [],
    "Who sells tents?": ["Fjell Outdoor"],
    OFF_TOPIC: [],
}


def fickle(body):
    """Right, wrong, silent or broken, and the same each time for the same prompt."""
    prompt = body["messages"][-1]["content"]
    question = re.search(r"Question: (.*)$", prompt)[1]
    right = (ANSWERS.get(question) or ["28 days"])[0]
    texts = [f"{right} [1]", f"{right} [1][2]", "Oslo [1]", "NO_ANSWER"]
    is_broken = "tents" in question and "[4] " in prompt
    text = texts[zlib.crc32(prompt.encode()) % len(texts)]
    return Reply(text, status=400 if is_broken else 200, usage=(len(prompt), len(text)))


PROBABILITIES = st.sampled_from([0, 0.2, 0.35, 0.5, 1]) | st.floats(0, 1)  # some are thresholds


@settings(max_examples=15)
@given(st.fixed_dictionaries(dict.fromkeys(ROUTES, PROBABILITIES)), st.booleans())
def test_the_grid_has_the_served_decision_at_every_threshold(probabilities, asks_connection):
    (record, *_) = made_up.records(1, "single_hop", 0.5, {})
    signals = RoutingSignals(probabilities=probabilities, asks_connection=asks_connection)
    question = Recorded(record, signals, dict.fromkeys(ROUTES, record.outcomes[0]), {})
    current = RoutingSettings()
    pairs = {
        (int(place), question.decide(current.model_copy(update=thresholds._asdict())).routes)
        for thresholds, (place,) in asyncio.run(
            ThresholdGrid.replayed([question], current)
        ).choices.items()
    }
    assert len(pairs) == len({place for place, _ in pairs}) == len({routes for _, routes in pairs})


def test_replayed_figures_equal_a_real_run_at_the_same_thresholds(evaluate, remote, llm):
    remote.script(fickle)
    cases = [Case(question=question, answers=answers) for question, answers in ANSWERS.items()]
    cases.append(Case(question=SUMMARY, answers=["Staff get 28 days."], type="summary"))
    priced = llm | {"input_cost_per_token": 1e-6, "output_cost_per_token": 3e-6}
    rules = [{"pattern": "doctor", "route": "graph"}]
    config = {"llm": priced, "routes": {"graph": {"plan_hops": 0}}}  # hops are only estimated
    evaluate(
        cases,
        ["auto", "vector", "graph", "long_context"],
        config=config | {"routing": {"rules": rules}},
    )
    grid = asyncio.run(
        ThresholdGrid.replayed(recorded_questions(evaluate.records()), RoutingSettings(rules=rules))
    )
    seen = set()
    for values in (
        (0.45, 0.4, 0.5),
        (1.01, 1.01, 0.7),
        (0, 0.9, 0),
        (0.9, 0, 0.5),
        (0.6, 0.4, 0.95),
    ):
        thresholds = Thresholds(*values)
        evaluate(cases, config=config | {"routing": thresholds._asdict() | {"rules": rules}})
        for record, (accuracy, tokens, cost, *_) in zip(
            evaluate.records(), grid.at(thresholds), strict=True
        ):
            is_as_recorded = thresholds == Thresholds.of(RoutingSettings())
            if len(record.attempts) > 1 and not is_as_recorded:
                continue  # an escalation that the eval didn't make is only estimated
            assert accuracy == record.accuracy
            if not record.error and record.outcomes:  # a failed query has no bill
                assert (tokens, cost) == (record.tokens, pytest.approx(record.cost_usd))
            seen.add((record.status, len(record.outcomes)))
    assert {status for status, _ in seen} >= {"answered", "abstained"}
    assert {attempts for _, attempts in seen} >= {0, 1, 2}


def test_a_bad_threshold_is_corrected_and_the_gain_shows_on_held_out_questions():
    tuning = tune(made_up.mixed(), NO_GRAPH, Objective())
    assert tuning.best == Thresholds.of(RoutingSettings()) and tuning.is_gain
    assert (tuning.before[:2], tuning.after[:2]) == ((0.5, 100), (1, 200))
    assert tuning.changes["accuracy"].low > 0
    assert [point.figures[:2] for point in tuning.frontier] == [(0.5, 100), (1, 200)]


def test_by_default_the_cheapest_of_the_accurate_wins_and_good_thresholds_stay():
    tuning = tune(made_up.mixed(), RoutingSettings(graph_threshold=0), Objective())
    assert (tuning.before[:2], tuning.after[:2], tuning.is_gain) == ((1, 300), (1, 200), True)
    tuning = tune(made_up.mixed(), RoutingSettings(graph_threshold=0.62), Objective())
    assert tuning.best.graph_threshold == 0.62 and not tuning.is_gain


@pytest.mark.parametrize(
    "cap", [{"max_tokens": 150}, {"max_cost_usd": 0.15}, {"max_latency_ms": 150}]
)
def test_a_cap_is_kept_at_the_price_of_accuracy(cap):
    tuning = tune(made_up.mixed(price=0.001), RoutingSettings(), Objective(**cap))
    assert tuning.after[:2] == (0.5, 100) and tuning.is_gain


def test_luck_on_the_tuning_questions_is_not_reported_as_a_gain():
    rng, flattery, gain = random.Random(0), 0, 0
    for _ in range(6):
        records = [
            record
            for n in range(30)
            for record in made_up.records(n, "x", rng.random(), {rng.choice(["vector", "graph"])})
        ]
        tuning = tune(records, RoutingSettings(), Objective(max_tokens=1000))
        flattery += dict(tuning.frontier)[tuning.best].accuracy - tuning.before.accuracy
        gain += tuning.after.accuracy - tuning.before.accuracy
    assert gain < flattery / 2


@pytest.mark.parametrize(
    ("records", "objective", "message"),
    [
        (made_up.mixed(29), {}, "29 questions .* at least 30"),
        (made_up.mixed(40, question="the same"), {}, "at least 30"),
        (made_up.mixed(), {"max_tokens": 50}, "nearest spend 100 tokens"),
        (made_up.mixed(), {"max_cost_usd": 1}, "no prices"),
        (
            [r for r in made_up.mixed() if r.route == "graph"],
            {},
            "by vector .*--resume --routes vector,",
        ),
        ([r.model_copy(update={"accuracy": None}) for r in made_up.mixed()], {}, "--no-answers"),
        (read_records(Path(__file__).with_name("first_release.jsonl")), {}, "eval` again"),
    ],
)
def test_tuning_declines_and_says_why(records, objective, message):
    with pytest.raises(InvalidInput, match=message):
        tune(records, NO_GRAPH, Objective(**objective))


def test_without_long_context_only_what_can_be_replayed_is_tried():
    tuning = tune([r for r in made_up.mixed() if r.route != "long_context"], NO_GRAPH, Objective())
    assert tuning.after.accuracy == 1 and "need answers by long_context" in tuning.notes[0]


@pytest.mark.parametrize("kind", [None, "untyped"])
def test_an_own_router_learns_a_house_style_from_types_or_from_outcomes(kind):
    trial = train_router(made_up.house_style(0.1, kind), RoutingSettings())
    assert (trial.before, trial.after, trial.wins) == (0.5, 1, True)
    shipped = {"vector": 0.2, "graph": 0.1, "long_context": 0.7}
    adjusted = trial.router.adjust("trace lot 99", shipped)
    assert adjusted["graph"] > adjusted["vector"]
    assert adjusted["long_context"] == 0.7, "it saw no summary, so it has no say on those"


def test_an_own_router_that_only_ties_or_memorises_does_not_win():
    assert not train_router(made_up.house_style(0.9), RoutingSettings()).wins
    rng = random.Random(1)
    noise = [
        record
        for n in range(60)
        for kind in [rng.choice(["single_hop", "multi_hop"])]
        for words in [" ".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=8))]
        for record in made_up.records(n, kind, 0.3, set(), words)
    ]
    assert not train_router(noise, RoutingSettings()).wins


def test_a_slight_saving_tells_no_thresholds_apart_but_a_cap_does():
    best, near, expensive = (Figures(0.5, tokens, 0, 1, 0.3) for tokens in (500, 510, 600))
    assert Objective().is_as_good(near, best) and not Objective().is_as_good(expensive, best)
    assert not Objective(max_tokens=505).is_as_good(near, best)


def test_tuning_prefers_an_abstention_to_a_wrong_answer():
    careful, careless = Figures(0.6, 500, 0, 1, net=0.5), Figures(0.7, 500, 0, 1, net=0.4)
    assert Objective().prefers(careful, careless)
