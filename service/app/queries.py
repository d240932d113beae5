"""What surrounds a run: the caller's limits before it, and its bill and record after it."""

import asyncio
import logging
from asyncio import to_thread
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from core.errors import (
    ConfigError,
    Conflict,
    ModelError,
    NotFound,
    StoreError,
    TooLarge,
    TriviumError,
)
from core.models.budget import BudgetExhausted, spend_of
from core.records.access import AccessScope
from core.stores.catalog import Collection
from core.stores.stores import Stores
from router.contracts.answer import NO_BUDGET
from router.contracts.request import QueryRequest
from router.contracts.response import EventSink, QueryResponse, ResponseWarning, Usage
from router.contracts.verification import Verification, VerifyRequest
from router.engine import Engine
from router.flows.library import Flow, Library
from router.flows.pausing import ReviewDecision
from router.pipeline import endings
from router.pipeline.recorder import RunRecorder
from router.runs.cache import AnswerCache, Slot, replay, to_keep
from router.runs.conversations import Earlier, borrowed_documents, earlier_turns
from router.runs.history import RunHistory
from router.runs.precedents import Precedents
from router.runs.records import Feedback
from router.runs.reviews import Reviews
from service.app.callers import Caller
from service.app.logs import during_run, log_query
from service.app.metrics import Metrics
from service.app.quotas import DailyQuota, DailyQuotas
from service.app.shared import Shared
from service.app.tracing import Tracing

logger = logging.getLogger(__name__)


class _Before(NamedTuple):
    """What was stored when a query began."""

    collection: Collection
    earlier: list[Earlier]
    with_history: QueryRequest
    slot: Slot | None


@dataclass
class Queries:
    engine: Engine
    flows: Library
    stores: Stores
    runs: RunHistory
    reviews: Reviews
    precedents: Precedents
    cache: AnswerCache | None
    quotas: DailyQuotas
    metrics: Metrics
    tracing: Tracing
    shared: Shared

    async def ask(
        self, request: QueryRequest, caller: Caller, listener: EventSink | None
    ) -> QueryResponse:
        """A query that fails or is cancelled is billed and recorded like any other."""
        quota = await self.quotas.of(caller)
        recorder = self.engine.admit(request, listener, caller.access, quota)
        flow = self.flows.active(request.flow) if request.flow else None
        self._check_recordable(request, flow)
        before = await to_thread(self._look_back, request, caller.access, flow)

        def record(response: QueryResponse) -> QueryResponse:
            return self._recorded(request, response, recorder, before)

        with during_run(recorder.context.run_id):
            try:
                if cached := before.slot and before.slot.found:
                    work = replay(cached, recorder, listener)
                else:
                    work = self.engine.run(before.with_history, recorder, flow)
                limited = _within_quota(work, recorder, quota)
                response = await self.tracing.traced("query", limited, recorder, request)
            except (Exception, asyncio.CancelledError) as error:
                if recorder.attempts or recorder.calls:
                    failed = endings.failed(recorder, *_cause(error))
                    await self._settle(request, failed, caller, recorder, quota, record)
                    if isinstance(error, TriviumError):
                        error.run = failed.model_dump(include={"run_id", "usage"})
                raise
            return await self._settle(request, response, caller, recorder, quota, record)

    async def decide_review(
        self, review_id: str, verdict: ReviewDecision, caller: Caller
    ) -> QueryResponse:
        """Resumes the run at the reviewer's expense. If that fails, the review still waits."""
        pause = await to_thread(self.reviews.find, review_id, caller.access)
        caller.require("write", pause.request.collection)
        pause.check(verdict)
        quota = await self.quotas.of(caller)
        recorder = self.engine.admit(pause.request, None, pause.checkpoint.access, quota)
        collection = await to_thread(self.stores.catalog.collection, pause.request.collection)

        def record(response: QueryResponse) -> QueryResponse:
            self.runs.record(pause.request, response, recorder, collection, settles=pause.id)
            # Not if the flow went on to write another answer, which no one has seen.
            last = (
                response.decision.decided_by
                if response.decision
                else recorder.timeline.steps[-1].kind
            )
            if response.status == "answered" and verdict.decision != "reject" and last == "review":
                with suppress(TriviumError):  # the decision has applied, precedent or no
                    run = self.runs.find(response.run_id, recorder.context.access)
                    approval = Feedback(verdict="approved", note=verdict.note)
                    self.precedents.take(run, approval, is_trusted=True)
            return response

        with self.shared.claim(f"review {pause.id}") as is_mine:
            if not is_mine:  # the catalog would refuse it too, but once paid for
                raise Conflict(f"Another decision on review {pause.id} is being applied.")
            with during_run(pause.response.run_id):
                work = self.engine.resume(pause, verdict, caller.name or "the owner", recorder)
                try:
                    limited = _within_quota(work, recorder, quota)
                    response = await self.tracing.traced("review", limited, recorder, pause.request)
                except (Exception, asyncio.CancelledError):
                    await asyncio.shield(to_thread(_bill, recorder, quota))
                    raise
                return await self._settle(pause.request, response, caller, recorder, quota, record)

    async def verify(self, request: VerifyRequest, caller: Caller) -> Verification:
        """It is billed like a query, but not recorded."""
        quota = await self.quotas.of(caller)
        recorder = self.engine.admit_verification(caller.access, quota)
        try:
            with during_run(recorder.context.run_id):
                work = self.engine.verify(request, recorder)
                return await self.tracing.traced("verify", work, recorder)
        except BudgetExhausted:
            if quota and (needed := recorder.context.budget.refused_by_parent):
                raise quota.refusal(needed) from None
            raise TooLarge(
                "Checking this would pass the budget. Send less, or raise budget.max_tokens."
            ) from None
        finally:
            await asyncio.shield(to_thread(_bill, recorder, quota))

    def _check_recordable(self, request: QueryRequest, flow: Flow | None) -> None:
        needs_record = request.conversation_id or (flow and flow.definition.can_pause)
        if needs_record and not self.runs.is_on:
            raise ConfigError(
                "Conversations and reviews need recorded runs, and runs.keep_days is 0. Raise it."
            )

    def _look_back(self, request: QueryRequest, access: AccessScope, flow: Flow | None) -> _Before:
        collection = self.stores.catalog.collection(request.collection)
        if earlier := earlier_turns(self.stores.runs, request, access):
            request = request.model_copy(update={"history": [each.turn for each in earlier]})
        policy, cache = self.engine.policy, self.cache
        slot = cache.look_up(request, access, collection, policy, flow) if cache else None
        return _Before(collection, earlier, request, slot)

    async def _settle(
        self,
        request: QueryRequest,
        response: QueryResponse,
        caller: Caller,
        recorder: RunRecorder,
        quota: DailyQuota | None,
        record: Callable[[QueryResponse], QueryResponse],
    ) -> QueryResponse:
        def store() -> QueryResponse:
            _bill(recorder, quota)
            return record(response)

        self.metrics.count_query(response, Usage.of(recorder.unbilled_calls))
        log_query(request, response, caller.name)
        try:
            return await asyncio.shield(to_thread(store))
        except StoreError as error:
            if any(step.kind == "review" for step in recorder.timeline.steps):
                raise  # a pause or a decision is nothing without its record
            logger.warning("The run wasn't recorded. %s", error)  # the answer has been paid for
            warning = ResponseWarning(code="run_not_recorded", message=str(error))
            return response.model_copy(update={"warnings": [*response.warnings, warning]})

    def _recorded(
        self, request: QueryRequest, response: QueryResponse, recorder: RunRecorder, before: _Before
    ) -> QueryResponse:
        """With its precedents."""
        resolved, (collection, earlier, _, slot) = response.resolved_query, before
        borrowed = borrowed_documents(self.stores.runs, earlier, request.query, resolved)
        answer = None
        if slot and slot.policy is self.engine.policy:  # or it may have run under the next one
            answer = to_keep(slot, response, recorder)
        self.runs.record(request, response, recorder, collection, borrowed, answer=answer)
        if response.status == "failed":
            return response
        with suppress(StoreError, ModelError, NotFound):  # the answer stands without them
            question = resolved or request.query
            vector = recorder.routed.vector if question == recorder.routed.question else None
            found = self.precedents.like(request, question, recorder.context.access, vector)
            return response.model_copy(update={"precedents": found})
        return response


async def _within_quota(
    work: Awaitable[QueryResponse], recorder: RunRecorder, quota: DailyQuota | None
) -> QueryResponse:
    response = await work
    needed = recorder.context.budget.refused_by_parent
    ran_out = any(warning.code == NO_BUDGET.code for warning in response.warnings)
    if quota and ran_out and needed and response.status == "abstained":
        raise quota.refusal(needed)
    return response


def _bill(recorder: RunRecorder, quota: DailyQuota | None) -> None:
    if quota:
        quota.save(spend_of(recorder.unbilled_calls))


def _cause(error: BaseException) -> tuple[str, str]:
    if isinstance(error, asyncio.CancelledError):
        return "query_cancelled", "The caller left, or the server stopped, before the query ended."
    if isinstance(error, TriviumError):
        return "query_failed", str(error)
    return "query_failed", "Trivium failed unexpectedly. The server's log has the details."
