"""Admits a query, holds it to its deadline, and runs the default pipeline or a flow."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache

from core.errors import DeadlinePassed
from core.models.budget import Budget
from core.models.encoder import Encoder
from core.models.llm import Llm
from core.records.access import EVERYTHING, AccessScope
from core.records.filters import Filter
from core.stores.stores import Stores
from router.contracts.context import QueryContext
from router.contracts.policy import Policy
from router.contracts.request import QueryRequest
from router.contracts.response import EventSink, QueryResponse
from router.contracts.settings import BudgetRequest, RouterSettings
from router.contracts.stages import Llms, Stages
from router.contracts.verification import Verification, VerifyRequest
from router.flows import runner
from router.flows.inputs import read_inputs
from router.flows.library import Flow
from router.flows.pausing import Pause, ReviewDecision
from router.pipeline.admission import check_request, open_context
from router.pipeline.default import run_default
from router.pipeline.models import QueryModels
from router.pipeline.recorder import RunRecorder
from router.pipeline.steps import Pipeline, Resources
from router.pipeline.verification import verification
from router.search.aliases import Names
from router.search.scope import Scope


class Engine:
    def __init__(
        self,
        stores: Stores,
        encoder: Encoder,
        llms: Llms,
        stages: Stages,
        settings: RouterSettings,
        policy: Policy,
    ) -> None:
        self._stores, self._settings, self._llms = stores, settings, llms
        self._resources = Resources(stages, llms, encoder, settings, self.scope)
        self._names = lru_cache(lambda collection: Names(settings.names_for(collection)))
        self.policy = policy
        """May be replaced at any time. A query keeps the one that it started with."""

    async def query(self, request: QueryRequest, flow: Flow | None = None) -> QueryResponse:
        return await self.run(request, self.admit(request), flow)

    def admit(
        self,
        request: QueryRequest,
        listener: EventSink | None = None,
        access: AccessScope = EVERYTHING,
        quota: Budget | None = None,
    ) -> RunRecorder:
        """The recorder holds what a response leaves out, and the bill if there is no response.

        `listener` gets each event before `done`, and makes an LLM's reply stream.
        """
        check_request(request, self._settings.query, self._resources.stages.routes)
        asked, models = request.budget or BudgetRequest(), self._models_for(request)
        context = open_context(asked, self._settings.budget, access, quota, models)
        return RunRecorder(context, listener, request.conversation_id)

    async def run(
        self, request: QueryRequest, recorder: RunRecorder, flow: Flow | None = None
    ) -> QueryResponse:
        """`flow` is the one that the request names."""
        if flow:
            recorder.flow.version, recorder.flow.stored = flow.version, flow.stored
        pipeline = Pipeline(self._resources, self.policy, request, recorder)
        async with _held_to_deadline(recorder.context):
            if request.history:
                await pipeline.resolve()
            if flow is None:
                return await run_default(pipeline)
            return await runner.start(flow, read_inputs(flow, pipeline.request), pipeline)

    async def resume(
        self, pause: Pause, decision: ReviewDecision, reviewer: str, recorder: RunRecorder
    ) -> QueryResponse:
        pipeline = Pipeline(self._resources, self.policy, pause.request, recorder)
        async with _held_to_deadline(recorder.context):
            return await runner.resume(pause, decision, reviewer, pipeline)

    def admit_verification(self, access: AccessScope, quota: Budget | None) -> RunRecorder:
        models = [self._llms.verify, self._llms.fallback]
        return RunRecorder(
            open_context(BudgetRequest(), self._settings.budget, access, quota, models)
        )

    async def verify(self, request: VerifyRequest, recorder: RunRecorder) -> Verification:
        models, verifier = QueryModels(self._llms, recorder), self._resources.stages.verifier
        async with _held_to_deadline(recorder.context):
            return await models.or_fall_back(
                lambda: verification(request, verifier, models.verify, recorder.calls)
            )

    def scope(
        self, name: str, access: AccessScope, asked: Filter | None = None, as_of: str | None = None
    ) -> Scope:
        collection, graph_outage = self._stores.for_reading(name)
        collection.check_built_with(self._resources.encoder.identity)
        where = access.narrowed(asked, as_of)
        return Scope(self._stores, collection, where, self._names(collection.name), graph_outage)

    def _models_for(self, request: QueryRequest) -> list[Llm | None]:
        if request.synthesize:
            return [*self._llms]
        plans = request.flow or request.route == "facts" or self._settings.routes.graph.plan_hops
        return [self._llms.plan] if plans or request.history or request.conversation_id else []


@asynccontextmanager
async def _held_to_deadline(context: QueryContext) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(context.seconds_left):
            yield
    except TimeoutError as error:
        raise DeadlinePassed(
            f"The query didn't finish within {context.timeout_s:g} s. "
            "Try again, or raise budget.timeout_s."
        ) from error
