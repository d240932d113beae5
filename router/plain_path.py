"""A query with no flow: classify, retrieve, synthesize, verify; answer, escalate or abstain."""

from functools import partial

from router.budget import BudgetExhausted
from router.escalation import NO_BUDGET, UNCLEAR_PERSON, Abstention, escalate
from router.response import QueryResponse
from router.routes import LADDER
from router.steps import Steps


async def take_plain_path(steps: Steps) -> QueryResponse:
    with steps.trace.step("classify"):
        await steps.classify()
    return await (_answer(steps) if steps.request.synthesize else _only_retrieve(steps))


async def _answer(steps: Steps) -> QueryResponse:
    trace, decision = steps.trace, steps.decision
    try:
        reason = await _reason_to_abstain(steps)
    except BudgetExhausted:
        reason = NO_BUDGET
    if reason is None:
        draft = trace.tried[-1].draft
        assert draft
        return await trace.answered(draft)
    if not trace.attempts:
        await trace.start_attempt(decision.routes[0])
    return await trace.abstained(*reason)


async def _reason_to_abstain(steps: Steps) -> Abstention | None:
    trace, attempt = steps.trace, partial(_attempt, steps)
    if not steps.dead_end and await steps.names_no_one():
        return UNCLEAR_PERSON
    return await escalate(
        steps.decision, trace.signals, steps.min_support, attempt, trace.reasons.append
    )


async def _attempt(steps: Steps, route: str) -> float | None:
    """The support of this route's answer, if it finds one."""
    with steps.trace.step("retrieve"):
        if not await steps.retrieve(route):
            return None
    with steps.trace.step("synthesize"):
        await steps.synthesize()
    with steps.trace.step("verify"):
        return await steps.verify()


async def _only_retrieve(steps: Steps) -> QueryResponse:
    trace = steps.trace
    for route in steps.decision.routes:
        with trace.step("retrieve"):
            has_run = await steps.retrieve(route)
        if has_run and (route in LADDER or trace.evidence.found):
            break
    await trace.found(trace.evidence)
    if reason := steps.dead_end:
        trace.warn(*reason)
    return trace.retrieved()
