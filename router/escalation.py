"""When to answer, try the next route, or abstain. Serving and `trivium tune` both run this."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from router.decision import Decision, Signals
from router.routes import LADDER, ROUTES

ON_TOPIC = 0.15
"""Below this relatedness a question is reworded and gets one try, but doesn't escalate."""


class Abstention(NamedTuple):
    code: str
    message: str


NO_DOCUMENTS = Abstention(
    "no_documents", "No document in the collection matches the filter, or it is empty."
)
NOTHING_RELATED = Abstention(
    "nothing_related", "Nothing in the documents is related to the question."
)
NO_SUPPORT = Abstention("no_support", "The documents don't seem to answer this question.")
UNCLEAR_PERSON = Abstention(
    "unclear_person", "The question doesn't say who is meant. Ask again with the person's name."
)
NO_BUDGET = Abstention(
    "budget_exhausted", "The budget ran out before a supported answer was written."
)


async def escalate(
    decision: Decision,
    signals: Signals,
    min_support: float,
    attempt: Callable[[str], Awaitable[float | None]],
    note: Callable[[str], None] = lambda _: None,
) -> Abstention | None:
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


def routes_to_try(decision: Decision, signals: Signals) -> tuple[str, ...]:
    """An off-topic question must not be the most expensive one."""
    routes = decision.routes
    if signals.relatedness >= ON_TOPIC:
        return routes
    return routes[:1] if routes[0] in LADDER else routes[:2]


def dead_end(decision: Decision, signals: Signals) -> Abstention | None:
    if not signals.has_documents:
        return NO_DOCUMENTS
    needs_topic = not decision.is_forced and ROUTES[decision.routes[0]].needs_topic
    return NOTHING_RELATED if needs_topic and not signals.relatedness else None
