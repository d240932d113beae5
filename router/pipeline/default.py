"""A query with no flow: classify, retrieve, synthesize, verify; answer, escalate or abstain."""

from functools import partial

from core.models.budget import BudgetExhausted
from router.contracts.answer import NO_BUDGET, UNCLEAR_PERSON, NoAnswer
from router.contracts.response import QueryResponse
from router.contracts.routing import LADDER
from router.pipeline import endings
from router.pipeline.escalation import escalate
from router.pipeline.steps import Pipeline


async def run_default(pipeline: Pipeline) -> QueryResponse:
    with pipeline.recorder.step("classify"):
        await pipeline.classify()
    return await (_answer(pipeline) if pipeline.request.synthesize else _only_retrieve(pipeline))


async def _answer(pipeline: Pipeline) -> QueryResponse:
    recorder = pipeline.recorder
    try:
        reason = await _reason_to_abstain(pipeline)
    except BudgetExhausted:
        reason = NO_BUDGET
    if reason is None:
        answer = recorder.tried[-1].answer
        assert answer
        return await endings.answered(recorder, answer)
    if not recorder.attempts:
        await recorder.start_attempt(pipeline.decision.routes[0])
    return await endings.abstained(recorder, reason)


async def _reason_to_abstain(pipeline: Pipeline) -> NoAnswer | None:
    if not pipeline.dead_end and await pipeline.names_no_one():
        return UNCLEAR_PERSON
    attempt, note = partial(_attempt, pipeline), pipeline.recorder.reasons.append
    return await escalate(pipeline.decision, pipeline.signals, pipeline.min_support, attempt, note)


async def _attempt(pipeline: Pipeline, route: str) -> float | None:
    """The support of this route's answer, if it finds one."""
    with pipeline.recorder.step("retrieve"):
        if not await pipeline.retrieve(route):
            return None
    return await (_reason(pipeline) if route == "graph" else _write(pipeline))


async def _reason(pipeline: Pipeline) -> float | None:
    """From the likeliest chain, then from all that was found, and then hop by hop."""
    await pipeline.search_parts()
    found = pipeline.recorder.evidence
    if pipeline.narrow_to_chain():
        if ((support := await _write(pipeline)) or 0) >= pipeline.min_support:
            return support
        await pipeline.recorder.continue_attempt(found)
    support = await _write(pipeline)
    while (support or 0) < pipeline.min_support and await pipeline.hop():
        support = await _write(pipeline)
    return support


async def _write(pipeline: Pipeline) -> float | None:
    with pipeline.recorder.step("synthesize"):
        await pipeline.synthesize()
    with pipeline.recorder.step("verify"):
        return await pipeline.verify()


async def _only_retrieve(pipeline: Pipeline) -> QueryResponse:
    recorder = pipeline.recorder
    for route in pipeline.decision.routes:
        with recorder.step("retrieve"):
            has_run = await pipeline.retrieve(route)
        if has_run and (route in LADDER or recorder.evidence.passages):
            break
    while recorder.route == "graph" and await pipeline.hop():
        pass
    if reason := pipeline.dead_end:
        recorder.warn(*reason)
    return await endings.retrieved(recorder)
