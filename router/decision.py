"""From rules, probabilities and thresholds to the routes to try, with the reason in words."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from router.paths.search import Path, PathSearch
from router.request import AUTO
from router.routes import LADDER, ROUTES
from router.settings import RoutingSettings

DEFAULT_ROUTE = "vector"
_WAYS_OF_READING = {
    "long_context": "reading whole documents",
    "global": "reading the communities' summaries",
    "facts": "computing over tables",
}


class Signals(BaseModel):
    """All that the probe tells routing. Eval records it, so that tuning can decide again."""

    model_config = ConfigDict(frozen=True)

    probabilities: dict[str, float]
    relatedness: float = 1
    """The chance that the collection is about what the question asks."""
    has_documents: bool = True
    has_graph: bool = True
    asks_connection: bool = False


class Decision(NamedTuple):
    routes: tuple[str, ...]
    """The first is the choice. A weak answer escalates to the rest, in turn."""
    reason: str
    is_forced: bool = False
    """The request or a rule named the route."""


def decide(question: str, asked: str, signals: Signals, settings: RoutingSettings) -> Decision:
    if asked != AUTO:
        return Decision((asked,), f"the request named {asked}", is_forced=True)
    usable = [name for name, route in ROUTES.items() if signals.has_graph or not route.needs_graph]
    for rule in settings.rules:
        if rule.route in usable and rule.matches(question):
            return Decision((rule.route,), rule.reason, is_forced=True)
    ladder = tuple(name for name in LADDER if name in usable)
    if signals.asks_connection and signals.has_graph and settings.graph_threshold <= 1:
        return Decision(
            ladder[ladder.index("graph") :], "the question asks what connects two names"
        )
    choice, reason = _by_thresholds(
        signals, general_chances(signals.probabilities), settings, ladder
    )
    onward = ladder[ladder.index(choice) :]
    first, why = _by_thresholds(signals, signals.probabilities, settings, usable)
    return Decision(onward, reason) if first in LADDER else Decision((first, *onward), why)


def turning_points(route: str, signals: Signals) -> list[float]:
    """All that `decide` compares a route's threshold with. It decides alike between them."""
    chances = signals.probabilities, general_chances(signals.probabilities)
    return [1, *(each[route] for each in chances if route in each)]


def general_chances(probabilities: Mapping[str, float]) -> dict[str, float]:
    """Of the ladder's routes, given that it is one of them."""
    total = sum(probabilities[route] for route in LADDER) or 1
    return {route: probabilities[route] / total for route in LADDER}


def _by_thresholds(
    signals: Signals, chances: Mapping[str, float], settings: RoutingSettings, among: Sequence[str]
) -> tuple[str, str]:
    offered = (route for route in among if route in chances and route != DEFAULT_ROUTE)
    bars = {route: getattr(settings, f"{route}_threshold") for route in offered}
    reached = [route for route, bar in bars.items() if chances[route] >= bar]
    reason = ", ".join(
        f"{route} {chances[route]:.2f} {'≥' if route in reached else '<'} {bar:g}"
        for route, bar in bars.items()
        if route in reached or not reached
    )
    if not signals.has_graph:
        reason = f"the graph store is unavailable, {reason}"
    return max(reached, key=chances.__getitem__, default=DEFAULT_ROUTE), reason


def bridge(route: str, search: PathSearch) -> Path | None:
    """The two passages that best speak for the graph, if it was chosen and a name links them."""
    pairs = search.paths(2) if route == "graph" else []
    return pairs[0] if pairs and pairs[0].hops[0].via else None


def explain(route: str, search: PathSearch, path: Path | None) -> str:
    """What the probe saw that bears on the choice."""
    question, best = search.probe.question, search.probe.ranked[:10]
    if route in _WAYS_OF_READING:
        return _WAYS_OF_READING[route]
    covered = max((question.share(match.best_mask) for match in best), default=0)
    seen = f"the best sentence covers {covered * (1 - question.unknown_share):.0%} of the question"
    return f"{seen}, and {path.hops[0].via!r} links two passages" if path else seen


def wants_summary(probabilities: Mapping[str, float]) -> bool:
    """Whichever route is taken. A threshold chooses a route, not the kind of answer."""
    return max(probabilities, key=probabilities.__getitem__) in ("long_context", "global")
