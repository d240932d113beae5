import pytest

from router.contracts.routing import RoutingSignals
from router.contracts.settings import RouterSettings, RoutingSettings
from router.pipeline.decision import decide, general_probabilities
from tests.corpus import CHAIN, FACT, OFF_TOPIC, SUMMARY

THRESHOLDS = RoutingSettings(graph_threshold=0.3, long_context_threshold=0.4)


@pytest.mark.parametrize(
    ("graph", "long_context", "routes"),
    [
        (0.29, 0.39, ["vector", "graph", "long_context"]),
        (0.3, 0.0, ["graph", "long_context"]),
        (0.35, 0.39, ["graph", "long_context"]),
        (0.5, 0.45, ["graph", "long_context"]),
        (0.35, 0.45, ["long_context"]),
    ],
)
def test_the_most_probable_route_that_reaches_its_threshold_wins(graph, long_context, routes):
    probabilities = {
        "vector": 1 - graph - long_context,
        "graph": graph,
        "long_context": long_context,
    }
    assert [
        *decide("?", "auto", RoutingSignals(probabilities=probabilities), THRESHOLDS).routes
    ] == routes


@pytest.mark.parametrize(
    ("question", "route"),
    [
        (FACT, "vector"),
        (CHAIN, "graph"),
        (SUMMARY, "long_context"),
        ("总结一下上海办公室的情况", "long_context"),
    ],
)
def test_a_question_goes_to_its_route_with_a_reason(app, ask, question, route):
    response = ask(app, question, synthesize=False)
    assert response.route == route
    assert sum(response.routing.probabilities.values()) == pytest.approx(1, abs=0.001)
    probability = general_probabilities(response.routing.probabilities)[
        "graph" if route == "vector" else route
    ]
    assert f"{probability:.2f}" in response.routing.reason


def test_a_collections_thresholds_override_only_what_they_set():
    settings = RouterSettings(
        routing={"min_support": 0.9}, collections={"legal": {"routing": {"graph_threshold": 0.1}}}
    )
    assert settings.routing_for("legal") == RoutingSettings(min_support=0.9, graph_threshold=0.1)
    assert settings.routing_for("other") == settings.routing


def test_thresholds_come_from_the_config(open_app, ask):
    app = open_app(collections={"default": {"routing": {"graph_threshold": 0}}})
    assert ask(app, FACT, synthesize=False).route == "graph"


def test_a_rule_comes_before_the_classifier_and_after_a_named_route(open_app, ask, llm, remote):
    app = open_app(llm=llm, routing={"rules": [{"pattern": r"\bPAID\b", "route": "graph"}]})
    response = ask(app, FACT)
    assert [attempt.route for attempt in response.routing.attempts] == ["graph"]
    assert response.routing.reason.startswith(r"a rule for '\bPAID\b' forces graph")
    assert ask(app, FACT, route="vector").route == "vector"
    assert ask(app, SUMMARY, synthesize=False).route == "long_context"


def test_a_collections_own_rules_come_first_and_one_for_a_store_that_is_down_is_passed_over():
    settings = RouterSettings(
        routing={"rules": [{"collection": "hr", "route": "vector"}, {"route": "long_context"}]},
        collections={"legal": {"routing": {"rules": [{"route": "graph"}]}}},
    )

    def routes(collection, has_graph=True):
        signals = RoutingSignals(probabilities={}, has_graph=has_graph)
        return decide("?", "auto", signals, settings.routing_for(collection)).routes

    assert [routes(name) for name in ("legal", "hr", "x")] == [
        ("graph",),
        ("vector",),
        ("long_context",),
    ]
    assert routes("legal", has_graph=False) == ("long_context",)


def test_a_question_about_another_organisation_is_abstained_from(app, ask):
    assert ask(app, "Who founded Halcyon Freight in Rotterdam?").status == "abstained"
    assert ask(app, "who started nordvik").status == "answered"


def test_an_off_topic_question_is_only_reworded_or_gets_one_try(open_app, ask, llm, remote):
    app = open_app(llm=llm)
    response = ask(app, OFF_TOPIC)
    assert (response.status, response.usage.llm_calls, remote.requests) == ("abstained", 1, [])
    assert response.warnings[0].code == "nothing_related"
    with_a_known_word = ask(app, "How many moons orbit Neptune in a year?")
    assert (with_a_known_word.status, len(with_a_known_word.routing.attempts)) == ("abstained", 1)


def test_a_weak_answer_escalates_and_the_bill_sums_every_attempt(open_app, ask, llm, remote):
    remote.script("NO_ANSWER", "28 days [1]")
    response = ask(open_app(llm=llm), FACT)
    assert [attempt.route for attempt in response.routing.attempts] == ["vector", "graph"]
    assert (response.status, response.route) == ("answered", "graph")
    checks = len(remote.asides)
    assert (response.usage.llm_calls, response.usage.prompt_tokens) == (2 + checks, 222 + checks)


def test_an_invented_answer_is_abstained_from_at_the_end(open_app, ask, llm, remote):
    remote.script("Staff get 45 days, as Zebulon decided [1].")
    response = ask(open_app(llm=llm), FACT)
    assert [each.route for each in response.routing.attempts] == ["vector", "graph", "long_context"]
    assert (response.status, response.answer) == ("abstained", None)
    assert response.warnings[-1].code == "no_support"


def test_a_named_route_never_escalates(open_app, ask, llm, remote):
    response = ask(open_app(llm=llm), FACT, route="vector")
    assert (response.status, len(remote.requests)) == ("abstained", 1)
