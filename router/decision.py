"""From probabilities and thresholds to the routes to try, with the reason in words."""

from collections.abc import Mapping
from typing import NamedTuple

from router.paths.search import PathSearch
from router.request import AUTO
from router.routes import ROUTES
from router.settings import RoutingSettings

DEFAULT_ROUTE = "vector"


class Decision(NamedTuple):
    routes: list[str]
    """The first is the choice. A weak answer escalates to the rest, in turn."""
    reason: str


def decide(
    asked: str,
    probabilities: Mapping[str, float],
    settings: RoutingSettings,
    has_graph: bool = True,
    asks_connection: bool = False,
) -> Decision:
    if asked != AUTO:
        return Decision([asked], f"the request named {asked}")
    thresholds = {
        "graph": settings.graph_threshold,
        "long_context": settings.long_context_threshold,
    }
    ladder = [name for name, route in ROUTES.items() if has_graph or not route.needs_graph]
    if asks_connection and has_graph and settings.graph_threshold <= 1:
        return Decision(
            ladder[ladder.index("graph") :], "the question asks what connects two names"
        )
    thresholds = {route: bar for route, bar in thresholds.items() if route in ladder}
    reached = [route for route, bar in thresholds.items() if probabilities[route] >= bar]
    choice = max(reached, key=probabilities.__getitem__, default=DEFAULT_ROUTE)
    reason = ", ".join(
        f"{route} {probabilities[route]:.2f} {'≥' if route in reached else '<'} {bar:g}"
        for route, bar in thresholds.items()
        if route in reached or not reached
    )
    if not has_graph:
        reason = f"the graph store is unavailable, {reason}"
    return Decision(ladder[ladder.index(choice) :], reason)


def explain(route: str, search: PathSearch) -> str:
    """What the probe saw that bears on the choice."""
    question, best = search.probe.question, search.probe.ranked[:10]
    if route == "long_context":
        return "reading whole documents"
    covered = max((question.share(match.best_mask) for match in best), default=0)
    seen = f"the best sentence covers {covered * (1 - question.unknown_share):.0%} of the question"
    if route == "graph" and (pairs := search.paths(2)) and (name := pairs[0].hops[0].via):
        return f"{seen}, and {name!r} links two passages"
    return seen


def wants_summary(probabilities: Mapping[str, float]) -> bool:
    """Whichever route is taken. A threshold chooses a route, not the kind of answer."""
    return max(probabilities, key=probabilities.__getitem__) == "long_context"
