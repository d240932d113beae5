import json
from itertools import product

import pytest

from eval.tuning.objective import Objective
from eval.tuning.thresholds import tune
from router.contracts.settings import RoutingSettings
from service.http import tuning
from service.wiring.watch import ConfigWatch
from tests.calls import problem
from tests.eval import made_up

LEGAL = {"graph_threshold": 0.99, "rules": [{"pattern": "question 1$", "route": "long_context"}]}
SECTIONS = {"collections": {"legal": {"routing": LEGAL}}}


def body(records, **fields):
    return {"records": [record.model_dump(mode="json") for record in records], **fields}


def figures_at(sweep, thresholds):
    wanted = tuple(thresholds[name] for name in sweep["steps"])
    place = list(product(*sweep["steps"].values())).index(wanted)
    return {name: values[place] for name, values in sweep["figures"].items()}


@pytest.mark.parametrize("price", [None, 1e-6])
def test_the_figures_are_those_of_trivium_tune_with_the_collections_settings(api, price):
    records = made_up.mixed(price=price)
    sweep = api.post("/tune", json=body(records, collection="legal")).json()
    printed = json.loads(tune(records, RoutingSettings(**LEGAL), Objective()).model_dump_json())
    assert sweep["tuning"] == printed
    assert sweep["current"]["graph_threshold"] == 0.99
    assert len(printed["frontier"]) > 1
    for point in printed["frontier"]:
        assert figures_at(sweep, point).items() <= point.items()


def test_too_few_questions_are_replayed_but_not_tuned(api):
    sweep = api.post("/tune", json=body(made_up.mixed(4))).json()
    assert sweep["tuning"] is None
    assert "at least 30" in sweep["declined"]
    assert figures_at(sweep, sweep["current"])["accuracy"] == 1


def test_thresholds_that_need_an_unrecorded_route_have_no_figures(api):
    records = [record for record in made_up.mixed() if record.route != "long_context"]
    sweep = api.post("/tune", json=body(records)).json()
    assert figures_at(sweep, sweep["current"])["tokens"] == 200
    assert set(figures_at(sweep, sweep["current"] | {"min_support": 0.95}).values()) == {None}


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"accuracy": None}, 422, "no scored answers"),
        ({"signals": None}, 422, "each route's outcome"),
        ({"signals": {"probabilities": {"vector": 1}}}, 422, "no probability for graph"),
        ({"stages_ms": {"route": 1e308}}, 422, "too large"),
        ({"route": None}, 422, "Number 1 of the records can't be read (route"),
        ({"question": "x" * 4001}, 413, "query.max_characters"),
    ],
)
def test_records_that_cant_be_replayed_are_refused_with_the_cause(api, change, status, cause):
    records = [record | change for record in body(made_up.mixed(2))["records"]]
    assert cause in problem(api.post("/tune", json={"records": records}), status)


def test_too_many_questions_are_sent_to_the_command_line(api):
    records = made_up.mixed(tuning.MAX_QUESTIONS + 1)[::4]
    assert "trivium tune" in problem(api.post("/tune", json=body(records)), 413)


def test_a_second_replay_is_turned_away_until_the_first_ends(api):
    with tuning._replaying:
        refused = api.post("/tune", json=body(made_up.mixed(2)))
    assert "Another eval" in problem(refused, 503)
    assert refused.headers["retry-after"]
    assert api.post("/tune", json=body(made_up.mixed(2))).is_success


def test_a_threshold_just_put_in_the_config_is_the_current_one(open_app, serve, llm, tmp_path):
    app, file = open_app(None, llm=llm), tmp_path / "trivium.toml"
    app.config_watch = ConfigWatch(file, app.config)
    file.write_text("[routing]\ngraph_threshold = 0.62\n")
    sweep = serve(app).post("/tune", json=body(made_up.mixed(2))).json()
    assert sweep["current"]["graph_threshold"] == 0.62
