"""The ways in which a run ends, each with its last events and its response."""

from core.text.citations import cited_numbers
from router.contracts.answer import Answer, NoAnswer
from router.contracts.evidence import Evidence
from router.contracts.response import QueryResponse, Status, Usage
from router.pipeline.recorder import RunRecorder
from router.pipeline.sources import hops_of, paths_of, sources_of

_PAGES_NAMED = 3


async def answered(recorder: RunRecorder, answer: Answer) -> QueryResponse:
    if not recorder.events.has_sent(recorder.evidence):
        await recorder.show(recorder.evidence)
    await recorder.events.end_with(answer.text)
    recorder.warnings += answer.warnings
    return _response(recorder, "answered", answer)


async def abstained(recorder: RunRecorder, reason: NoAnswer) -> QueryResponse:
    await recorder.open_stream()
    await recorder.events.retract(reason.message)
    recorder.warn(reason.code, reason.message + _nearest_pages(recorder.evidence))
    return _response(recorder, "abstained")


async def retrieved(recorder: RunRecorder) -> QueryResponse:
    await recorder.show(recorder.evidence)
    return _response(recorder, "retrieved")


async def paused(recorder: RunRecorder) -> QueryResponse:
    await recorder.open_stream()
    return _response(recorder, "pending_review")


def failed(recorder: RunRecorder, code: str, message: str) -> QueryResponse:
    """For the record. The caller gets an error instead."""
    recorder.warn(code, message)
    return _response(recorder, "failed")


def _response(recorder: RunRecorder, status: Status, answer: Answer | None = None) -> QueryResponse:
    if any(call.usage_estimated for call in recorder.calls):
        message = "The provider sent no token counts for a call, so they are estimated."
        recorder.warn("usage_estimated", message)
    evidence, flow, text = recorder.evidence, recorder.flow, answer.text if answer else None
    sources = sources_of(evidence, cited_numbers(text or ""))
    recorder.provenance.said(recorder.routed.question, text or "", sources)
    table = None if status == "pending_review" else evidence.table
    withheld = {} if text else {"conclusion": None}
    return QueryResponse(
        run_id=recorder.context.run_id,
        status=status,
        answer=text,
        answered_by=answer.author if answer else None,
        route=recorder.route,
        routing=recorder.routing,
        sources=sources,
        paths=paths_of(evidence),
        hops=hops_of(evidence),
        computation=table.computation if table else None,
        usage=Usage.of(recorder.calls),
        latency_ms=recorder.latency,
        warnings=[*evidence.warnings, *recorder.warnings],
        flow=flow.version,
        decision=flow.decision if status == "answered" else None,
        workers=[each.model_copy(update=withheld) for each in flow.workers],
        review_id=flow.review_id,
        conversation_id=recorder.conversation_id,
        resolved_query=recorder.resolved_query,
    )


def _nearest_pages(evidence: Evidence) -> str:
    pages = dict.fromkeys(
        each.document_id + f", page {each.analysis.page}" * bool(each.analysis.page)
        for each in evidence.ranked
    )
    return f" The nearest pages: {'; '.join([*pages][:_PAGES_NAMED])}." if pages else ""
