"""From rules, probabilities and thresholds to the routes to try, with the reason in words."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from router.contracts.routing import AUTO, AUTO_ROUTES, LADDER, NEED_GRAPH, RoutingSignals
from router.contracts.settings import RoutingSettings

DEFAULT_ROUTE = "vector"


class Decision(NamedTuple):
    routes: tuple[str, ...]
    """The first is the choice. A weak answer escalates to the rest, in turn."""
    reason: str
    is_forced: bool = False
    """The request or a rule named the route."""


def decide(
    question: str, asked: str, signals: RoutingSignals, settings: RoutingSettings
) -> Decision:
    if asked != AUTO:
        return Decision((asked,), f"the request named {asked}", is_forced=True)
    unusable = () if signals.has_graph else NEED_GRAPH
    usable = [name for name in AUTO_ROUTES if name not in unusable]
    for rule in settings.rules:
        if rule.route not in unusable and rule.matches(question):
            return Decision((rule.route,), rule.reason, is_forced=True)
    ladder = tuple(name for name in LADDER if name in usable)
    if signals.asks_connection and signals.has_graph and settings.graph_threshold <= 1:
        return Decision(
            ladder[ladder.index("graph") :], "the question asks what connects two names"
        )
    choice, reason = _by_thresholds(
        signals, general_probabilities(signals.probabilities), settings, ladder
    )
    onward = ladder[ladder.index(choice) :]
    first, why = _by_thresholds(signals, signals.probabilities, settings, usable)
    if first == "facts" and signals.needs_all_rows:
        return Decision((first,), why)
    return Decision(onward, reason) if first in LADDER else Decision((first, *onward), why)


def turning_points(route: str, signals: RoutingSignals) -> list[float]:
    """All that `decide` compares a route's threshold with. It decides alike between them."""
    probabilities = signals.probabilities, general_probabilities(signals.probabilities)
    return [1, *(each[route] for each in probabilities if route in each)]


def general_probabilities(probabilities: Mapping[str, float]) -> dict[str, float]:
    """Of the ladder's routes, given that it is one of them."""
    total = sum(probabilities[route] for route in LADDER) or 1
    return {route: probabilities[route] / total for route in LADDER}


def _by_thresholds(
    signals: RoutingSignals,
    probabilities: Mapping[str, float],
    settings: RoutingSettings,
    among: Sequence[str],
) -> tuple[str, str]:
    offered = (route for route in among if route in probabilities and route != DEFAULT_ROUTE)
    thresholds = {route: getattr(settings, f"{route}_threshold") for route in offered}
    reached = [
        route for route, threshold in thresholds.items() if probabilities[route] >= threshold
    ]
    reason = ", ".join(
        f"{route} {probabilities[route]:.2f} {'≥' if route in reached else '<'} {threshold:g}"
        for route, threshold in thresholds.items()
        if route in reached or not reached
    )
    if not signals.has_graph:
        reason = f"the graph store is unavailable, {reason}"
    return max(reached, key=probabilities.__getitem__, default=DEFAULT_ROUTE), reason
