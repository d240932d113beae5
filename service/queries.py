"""What surrounds a run: the caller's limits before it, and its bill and record after it."""

import asyncio
import logging
from asyncio import to_thread
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from core.errors import (
    ConfigError,
    Conflict,
    ModelError,
    NotFound,
    StoreError,
    TooLarge,
    TriviumError,
)
from core.stores.catalog import Collection
from core.stores.stores import Stores
from router.budget import BudgetExhausted
from router.engine import Engine
from router.escalation import NO_BUDGET
from router.flows.library import Flow
from router.flows.pausing import Ruling
from router.request import QueryRequest
from router.response import EventSink, Notice, QueryResponse
from router.runs.conversations import Earlier, borrowed_documents, earlier_turns
from router.runs.history import RunHistory
from router.runs.precedents import Precedents
from router.runs.records import Opinion
from router.runs.reviews import Reviews
from router.trace import Trace
from router.verify.request import Verification, VerifyRequest
from service.keys import Caller
from service.logs import during_run, log_query
from service.metrics import Metrics
from service.quotas import DailySpend, DailySpends

logger = logging.getLogger(__name__)


@dataclass
class Queries:
    engine: Engine
    stores: Stores
    runs: RunHistory
    reviews: Reviews
    precedents: Precedents
    spends: DailySpends
    metrics: Metrics
    _being_ruled_on: set[str] = field(default_factory=set)

    async def ask(
        self, request: QueryRequest, caller: Caller, listener: EventSink | None
    ) -> QueryResponse:
        """A query that fails or is cancelled is billed and recorded like any other."""
        spend = await self.spends.of(caller)
        trace = self.engine.admit(request, listener, caller.reach, spend)
        flow = self.engine.flows.active(request.flow) if request.flow else None
        self._check_recordable(request, flow)
        collection = await to_thread(self.stores.catalog.collection, request.collection)
        earlier = await self._earlier_turns(request, caller)
        turns = {"history": [each.turn for each in earlier]} if earlier else {}

        def record(response: QueryResponse) -> QueryResponse:
            return self._recorded(request, response, trace, collection, earlier)

        with during_run(trace.run_id):
            try:
                work = self.engine.run(request.model_copy(update=turns), trace, flow)
                response = await _within_allowance(work, trace, spend)
            except (Exception, asyncio.CancelledError) as error:
                if trace.attempts or trace.ledger.calls:
                    failed = trace.failed(*_cause(error))
                    await self._settle(request, failed, caller, trace, spend, record)
                    if isinstance(error, TriviumError):
                        error.run = failed.model_dump(include={"run_id", "usage"})
                raise
            return await self._settle(request, response, caller, trace, spend, record)

    async def rule(self, review_id: str, ruling: Ruling, caller: Caller) -> QueryResponse:
        """Resumes the run at the reviewer's expense. If that fails, the review still waits."""
        pause = await to_thread(self.reviews.find, review_id, caller.reach)
        caller.require("write", pause.request.collection)
        pause.check(ruling)
        spend = await self.spends.of(caller)
        trace = self.engine.admit(pause.request, None, pause.checkpoint.reach, spend)
        collection = await to_thread(self.stores.catalog.collection, pause.request.collection)

        def record(response: QueryResponse) -> QueryResponse:
            self.runs.record(pause.request, response, trace, collection, settles=pause.id)
            # Not if the flow went on to write another answer, which no one has seen.
            last = (
                response.decision.decided_by if response.decision else trace.timeline.steps[-1].kind
            )
            if response.status == "answered" and ruling.decision != "reject" and last == "review":
                with suppress(TriviumError):  # the ruling has applied, precedent or no
                    run = self.runs.find(response.run_id, trace.reach)
                    approval = Opinion(verdict="approved", note=ruling.note)
                    self.precedents.take(run, approval, is_trusted=True)
            return response

        if pause.id in self._being_ruled_on:  # the catalog would refuse it too, but once paid for
            raise Conflict(f"Another decision on review {pause.id} is being applied.")
        self._being_ruled_on.add(pause.id)
        try:
            with during_run(pause.response.run_id):
                work = self.engine.resume(pause, ruling, caller.name or "the owner", trace)
                try:
                    response = await _within_allowance(work, trace, spend)
                except (Exception, asyncio.CancelledError):
                    await asyncio.shield(to_thread(_bill, trace, spend))
                    raise
                return await self._settle(pause.request, response, caller, trace, spend, record)
        finally:
            self._being_ruled_on.discard(pause.id)

    async def verify(self, request: VerifyRequest, caller: Caller) -> Verification:
        """It is billed like a query, but not recorded."""
        spend = await self.spends.of(caller)
        trace = self.engine.admit_verification(caller.reach, spend)
        try:
            with (
                during_run(trace.run_id),
                spend.paying_for(trace.ledger) if spend else nullcontext(),
            ):
                return await self.engine.verify(request, trace)
        except BudgetExhausted:
            if spend and trace.ledger.met_allowance:
                raise spend.refusal(trace.ledger) from None
            raise TooLarge(
                "Checking this would pass the budget. Send less, or raise budget.max_tokens."
            ) from None
        finally:
            await asyncio.shield(to_thread(_bill, trace, spend))

    def _check_recordable(self, request: QueryRequest, flow: Flow | None) -> None:
        needs_record = request.conversation_id or (flow and flow.definition.can_pause)
        if needs_record and not self.runs.is_on:
            raise ConfigError(
                "Conversations and reviews need recorded runs, and runs.keep_days is 0. Raise it."
            )

    async def _earlier_turns(self, request: QueryRequest, caller: Caller) -> list[Earlier]:
        if not request.conversation_id:
            return []
        return await to_thread(earlier_turns, self.stores.runs, request, caller.reach)

    async def _settle(
        self,
        request: QueryRequest,
        response: QueryResponse,
        caller: Caller,
        trace: Trace,
        spend: DailySpend | None,
        record: Callable[[QueryResponse], QueryResponse],
    ) -> QueryResponse:
        def store() -> QueryResponse:
            _bill(trace, spend)
            return record(response)

        self.metrics.count_query(response, trace.ledger.usage_since_pause)
        log_query(request, response, caller.name)
        try:
            return await asyncio.shield(to_thread(store))
        except StoreError as error:
            if any(step.kind == "review" for step in trace.timeline.steps):
                raise  # a pause or a ruling is nothing without its record
            logger.warning("The run wasn't recorded. %s", error)  # the answer has been paid for
            notice = Notice(code="run_not_recorded", message=str(error))
            return response.model_copy(update={"warnings": [*response.warnings, notice]})

    def _recorded(
        self,
        request: QueryRequest,
        response: QueryResponse,
        trace: Trace,
        collection: Collection,
        earlier: list[Earlier],
    ) -> QueryResponse:
        """With its precedents."""
        resolved = response.resolved_query
        borrowed = borrowed_documents(self.stores.runs, earlier, request.query, resolved)
        self.runs.record(request, response, trace, collection, borrowed)
        if response.status == "failed":
            return response
        with suppress(StoreError, ModelError, NotFound):  # the answer stands without them
            question = resolved or request.query
            vector = trace.question_vector if question == trace.question else None
            found = self.precedents.like(request, question, trace.reach, vector)
            return response.model_copy(update={"precedents": found})
        return response


async def _within_allowance(
    work: Awaitable[QueryResponse], trace: Trace, spend: DailySpend | None
) -> QueryResponse:
    with spend.paying_for(trace.ledger) if spend else nullcontext():
        response = await work
    ran_out = any(warning.code == NO_BUDGET.code for warning in response.warnings)
    if spend and ran_out and trace.ledger.met_allowance and response.status == "abstained":
        raise spend.refusal(trace.ledger)
    return response


def _bill(trace: Trace, spend: DailySpend | None) -> None:
    if spend:
        spend.save(trace.ledger.spent)


def _cause(error: BaseException) -> tuple[str, str]:
    if isinstance(error, asyncio.CancelledError):
        return "query_cancelled", "The caller left, or the server stopped, before the query ended."
    if isinstance(error, TriviumError):
        return "query_failed", str(error)
    return "query_failed", "Trivium failed unexpectedly. The server's log has the details."
