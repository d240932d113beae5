"""When to answer, try the next route, or abstain. Serving and `trivium tune` both run this."""

from collections.abc import Awaitable, Callable

from router.contracts.answer import NO_DOCUMENTS, NO_SUPPORT, NOTHING_RELATED, NoAnswer
from router.contracts.routing import LADDER, NEED_TOPIC, RoutingSignals
from router.pipeline.decision import Decision

ON_TOPIC = 0.15
"""Below this relatedness a question is reworded and gets one try, but doesn't escalate."""


async def escalate(
    decision: Decision,
    signals: RoutingSignals,
    min_support: float,
    attempt: Callable[[str], Awaitable[float | None]],
    note: Callable[[str], None] = lambda _: None,
) -> NoAnswer | None:
    """`attempt` tries a route, and returns its answer's support if it found one.

    Returns None if the last attempt's answer stands.
    """
    if reason := dead_end(decision, signals):
        return reason
    for route in routes_to_try(decision, signals):
        if (support := await attempt(route)) is None:
            continue
        if support >= min_support:
            return None
        note(f"{route} had support {support:.2f} < {min_support:g}")
    return NO_SUPPORT


def routes_to_try(decision: Decision, signals: RoutingSignals) -> tuple[str, ...]:
    routes = decision.routes
    if signals.relatedness < ON_TOPIC:  # such a question must not be the most expensive one
        return routes[:1] if routes[0] in LADDER else routes[:2]
    # A few more passages of the same documents seldom rescue an answer.
    is_only_a_cost = not signals.reads_documents and routes[-2:] == LADDER[-2:]
    return routes[:-1] if is_only_a_cost else routes


def dead_end(decision: Decision, signals: RoutingSignals) -> NoAnswer | None:
    if not signals.has_documents:
        return NO_DOCUMENTS
    needs_topic = not decision.is_forced and decision.routes[0] in NEED_TOPIC
    return NOTHING_RELATED if needs_topic and not signals.relatedness else None
