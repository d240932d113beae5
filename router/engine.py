"""Admits a query, holds it to its deadline, and sends it down the plain path or through a flow."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache

from core.errors import DeadlinePassed
from core.filters import Filter
from core.models.cross_encoder import CrossEncoder
from core.models.encoder import Encoder
from core.models.llm import Llm
from core.reach import EVERYTHING, Reach
from core.stores.stores import Stores
from router.admission import check_limits, open_ledger
from router.answering import Answering, Llms
from router.budget import Allowance
from router.flows import runner
from router.flows.inputs import read_inputs
from router.flows.library import Flow, Library
from router.flows.pausing import Pause, Ruling
from router.learned import Learned
from router.names import Names
from router.plain_path import take_plain_path
from router.policy import Policy
from router.request import QueryRequest
from router.response import EventSink, QueryResponse
from router.rewrite.follow_ups import standing_alone
from router.scope import Scope
from router.settings import Budget, RouterSettings
from router.steps import Equipment, Steps
from router.trace import Trace
from router.verify.request import Verification, VerifyRequest, verification


class Engine:
    def __init__(
        self,
        stores: Stores,
        encoder: Encoder,
        cross_encoder: CrossEncoder,
        llms: Llms,
        learned: Learned,
        settings: RouterSettings,
    ) -> None:
        self._stores, self._settings = stores, settings
        max_map_calls = settings.routes.long_context.max_map_calls
        answering = Answering(llms, cross_encoder, max_map_calls)
        self._equipment = Equipment(
            self.scope, encoder, cross_encoder, learned, answering, settings
        )
        self._names = lru_cache(lambda collection: Names(settings.names_for(collection)))
        self.flows = Library(settings.flows.folder)
        self.policy = Policy(settings)
        """May be replaced at any time. A query keeps the one that it started with."""

    async def query(
        self, request: QueryRequest, listener: EventSink | None = None
    ) -> QueryResponse:
        return await self.run(request, self.admit(request, listener))

    def admit(
        self,
        request: QueryRequest,
        listener: EventSink | None = None,
        reach: Reach = EVERYTHING,
        allowance: Allowance | None = None,
    ) -> Trace:
        """The trace holds what a response leaves out, and the bill if there is no response.

        `listener` gets each event before `done`, and makes an LLM's reply stream.
        """
        check_limits(request, self._settings.query)
        ceiling, asked = self._settings.budget, request.budget or Budget()
        ledger = open_ledger(asked, ceiling, allowance, self._models_for(request))
        timeout_s = min(ceiling.timeout_s, asked.timeout_s or ceiling.timeout_s)
        return Trace(ledger, listener, reach, timeout_s, conversation_id=request.conversation_id)

    async def run(
        self, request: QueryRequest, trace: Trace, flow: Flow | None = None
    ) -> QueryResponse:
        """`flow` is one that has been loaded already, and may be a draft."""
        if request.flow and not flow:
            flow = self.flows.active(request.flow)
        if flow:
            trace.flow, trace.stored_flow = flow.version, flow.stored
        steps = Steps(self._equipment, self.policy, request, trace)
        async with _held_to_deadline(trace):
            if request.history:
                steps.request = await self._resolved(request, trace)
            if flow is None:
                return await take_plain_path(steps)
            return await runner.start(flow, read_inputs(flow, steps.request), steps)

    async def resume(
        self, pause: Pause, ruling: Ruling, reviewer: str, trace: Trace
    ) -> QueryResponse:
        steps = Steps(self._equipment, self.policy, pause.request, trace)
        async with _held_to_deadline(trace):
            return await runner.resume(pause, ruling, reviewer, steps)

    def admit_verification(self, reach: Reach, allowance: Allowance | None) -> Trace:
        llms, ceiling = self._equipment.answering.llms, self._settings.budget
        ledger = open_ledger(Budget(), ceiling, allowance, [llms.verify, llms.fallback])
        return Trace(ledger, None, reach, ceiling.timeout_s)

    async def verify(self, request: VerifyRequest, trace: Trace) -> Verification:
        answering = self._equipment.answering
        async with _held_to_deadline(trace):
            return await answering.or_fall_back(
                lambda: verification(request, answering.verifier(trace), trace.ledger), trace
            )

    def scope(
        self, name: str, reach: Reach, asked: Filter | None = None, as_of: str | None = None
    ) -> Scope:
        collection, graph_outage = self._stores.for_reading(name)
        collection.check_built_with(self._equipment.encoder.identity)
        where = reach.narrowed(asked, as_of)
        return Scope(self._stores, collection, where, self._names(collection.name), graph_outage)

    async def _resolved(self, request: QueryRequest, trace: Trace) -> QueryRequest:
        llm = self._equipment.answering.llms.plan
        with trace.step("resolve") as span, trace.timed("route"):
            question = await standing_alone(request.query, request.history, llm, trace)
            question = question[: self._settings.query.max_characters]
            if question != request.query:
                span.note = trace.resolved_query = question
        return request.model_copy(update={"query": question})

    def _models_for(self, request: QueryRequest) -> list[Llm | None]:
        llms = self._equipment.answering.llms
        if request.synthesize:
            return [*llms]
        plans = request.flow or request.route == "facts" or self._settings.routes.graph.plan_hops
        return [llms.plan] if plans or request.history or request.conversation_id else []


@asynccontextmanager
async def _held_to_deadline(trace: Trace) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(trace.seconds_left):
            yield
    except TimeoutError as error:
        raise DeadlinePassed(
            f"The query didn't finish within {trace.timeout_s:g} s. "
            "Try again, or raise budget.timeout_s."
        ) from error
