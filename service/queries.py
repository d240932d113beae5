"""What surrounds a query: the caller's limits before it, and its bill and record after it."""

import asyncio
import logging
from asyncio import to_thread
from contextlib import nullcontext

from core.errors import StoreError, TriviumError
from router.engine import Engine
from router.escalation import NO_BUDGET
from router.request import QueryRequest
from router.response import EventSink, Notice, QueryResponse
from router.runs import RunHistory
from router.trace import Trace
from service.keys import Caller
from service.logs import during_run, log_query
from service.metrics import Metrics
from service.quotas import DailySpend, DailySpends

logger = logging.getLogger(__name__)


class Queries:
    def __init__(
        self, engine: Engine, runs: RunHistory, spends: DailySpends, metrics: Metrics
    ) -> None:
        self._engine, self._runs, self._spends, self._metrics = engine, runs, spends, metrics

    async def ask(
        self, request: QueryRequest, caller: Caller, listener: EventSink | None
    ) -> QueryResponse:
        """A query that fails or is cancelled is billed and recorded like any other."""
        spend = await self._spends.of(caller)
        trace = self._engine.admit(request, listener, caller.reach, spend)
        with during_run(trace.run_id):
            try:
                response = await self._run(request, trace, spend)
            except (Exception, asyncio.CancelledError) as error:
                if trace.attempts:
                    failed = trace.failed(*_cause(error))
                    await self._settle(request, failed, caller, trace, spend)
                    if isinstance(error, TriviumError):
                        error.run = failed.model_dump(include={"run_id", "usage"})
                raise
            return await self._settle(request, response, caller, trace, spend)

    async def _run(
        self, request: QueryRequest, trace: Trace, spend: DailySpend | None
    ) -> QueryResponse:
        with spend.paying_for(trace.ledger) if spend else nullcontext():
            response = await self._engine.run(request, trace)
        ran_out = any(warning.code == NO_BUDGET.code for warning in response.warnings)
        if spend and ran_out and trace.ledger.met_allowance:
            raise spend.refusal(trace.ledger)
        return response

    async def _settle(
        self,
        request: QueryRequest,
        response: QueryResponse,
        caller: Caller,
        trace: Trace,
        spend: DailySpend | None,
    ) -> QueryResponse:
        def store() -> None:
            if spend:
                spend.save(trace.ledger.spent)
            self._runs.record(request, response, caller.reach)

        self._metrics.count_query(response)
        log_query(request, response, caller.name)
        try:
            await asyncio.shield(to_thread(store))
        except StoreError as error:  # the answer has been paid for
            logger.warning("The run wasn't recorded. %s", error)
            notice = Notice(code="run_not_recorded", message=str(error))
            return response.model_copy(update={"warnings": [*response.warnings, notice]})
        return response


def _cause(error: BaseException) -> tuple[str, str]:
    if isinstance(error, asyncio.CancelledError):
        return "query_cancelled", "The caller left, or the server stopped, before the query ended."
    if isinstance(error, TriviumError):
        return "query_failed", str(error)
    return "query_failed", "Trivium failed unexpectedly. The server's log has the details."
