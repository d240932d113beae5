"""When to answer, try the next route, or abstain. Serving and `trivium tune` both run this."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from router.decision import Decision, Signals, wants_summary
from router.routes import ROUTES


class Abstention(NamedTuple):
    code: str
    message: str


NO_DOCUMENTS = Abstention(
    "no_documents", "No document in the collection matches the filter, or it is empty."
)
NOTHING_RELATED = Abstention(
    "nothing_related", "Nothing in the documents is related to the question."
)
NO_SUPPORT = Abstention("no_support", "The sources found don't support an answer.")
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
    if reason := dead_end(decision, signals, min_support):
        return reason
    for route in decision.routes:
        if (support := await attempt(route)) is None:
            continue
        if support >= min_support:
            return None
        note(f"{route} had support {support:.2f} < {min_support:g}")
    return NO_SUPPORT


def dead_end(decision: Decision, signals: Signals, min_support: float) -> Abstention | None:
    """An off-topic question must not be the most expensive one."""
    if not signals.has_documents:
        return NO_DOCUMENTS
    if decision.is_forced or not ROUTES[decision.routes[0]].needs_topic:
        return None
    # A short answer's support never exceeds relatedness, so no attempt could pass.
    is_hopeless = signals.relatedness < min_support and not wants_summary(signals.probabilities)
    return NOTHING_RELATED if is_hopeless or not signals.relatedness else None
