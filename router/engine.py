"""One query from end to end: probe, classify, retrieve, synthesize, verify, escalate or abstain."""

from asyncio import to_thread
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial

from core.errors import InvalidInput, TooLarge
from core.filters import Filter
from core.models.encoder import Encoder
from core.models.llm import Role
from core.stores.stores import Stores
from router.budget import BudgetExhausted, Ledger
from router.decision import Decision, Signals, decide, explain, wants_summary
from router.escalation import NO_BUDGET, dead_end, escalate
from router.evidence import Evidence, Retrieval
from router.learned import Learned
from router.names import Names
from router.paths.connections import ends_of
from router.paths.search import PathSearch
from router.planning import Planner
from router.policy import Policy
from router.probe import Probe
from router.relatedness import relatedness
from router.request import AUTO, MAX_QUERY_CHARACTERS, QueryRequest
from router.response import EventSink, QueryResponse
from router.routes import ROUTES
from router.scope import Scope
from router.settings import Budget, RouterSettings
from router.synthesis.draft import Assignment, Draft, Synthesizer
from router.trace import Trace


class Engine:
    def __init__(
        self,
        stores: Stores,
        encoder: Encoder,
        learned: Learned,
        synthesizers: Mapping[Role, Synthesizer],
        settings: RouterSettings,
        planner: Planner | None = None,
    ) -> None:
        self._stores, self._encoder, self._learned = stores, encoder, learned
        self._synthesizers, self._settings, self._planner = synthesizers, settings, planner
        self._names = lru_cache(lambda collection: Names(settings.names_for(collection)))
        self.policy = Policy(settings)
        """May be replaced at any time. A query keeps the one that it started with."""

    async def query(
        self, request: QueryRequest, listener: EventSink | None = None
    ) -> QueryResponse:
        """`listener` gets each event before `done`, and makes an LLM's reply stream."""
        response, _ = await self.traced(request, listener)
        return response

    async def traced(
        self, request: QueryRequest, listener: EventSink | None = None
    ) -> tuple[QueryResponse, Trace]:
        """With what the response leaves out, such as the answers that didn't stand."""
        trace, policy = Trace(self._open_ledger(request), listener), self.policy
        with trace.timed("route"):
            search, decision = await to_thread(self._route, request, policy, trace)
        bar = policy.routing_for(request.collection).min_support
        finish = self._answer if request.synthesize else self._only_retrieve
        return await finish(decision, bar, request, search, trace), trace

    def _open_ledger(self, request: QueryRequest) -> Ledger:
        if len(request.query) > MAX_QUERY_CHARACTERS:
            raise TooLarge(
                f"The question has {len(request.query):,} characters, and the limit is "
                f"{MAX_QUERY_CHARACTERS:,}. Shorten it, or add the long text as a document."
            )
        ceiling, asked = self._settings.budget, request.budget or Budget()
        costs = [cost for cost in (ceiling.max_cost_usd, asked.max_cost_usd) if cost is not None]
        models = [self._planner, *(self._synthesizers.values() if request.synthesize else ())]
        for model in models if costs else ():
            if model and model.price is None:
                raise InvalidInput(
                    f"budget.max_cost_usd can't be enforced: the price of {model.name} is "
                    "unknown. Set llm.input_cost_per_token and llm.output_cost_per_token."
                )
        max_tokens = min(ceiling.max_tokens, asked.max_tokens or ceiling.max_tokens)
        return Ledger(max_tokens, min(costs, default=None))

    def _route(
        self, request: QueryRequest, policy: Policy, trace: Trace
    ) -> tuple[PathSearch, Decision]:
        probe = Probe(request.query, self._scope(request), self._encoder, request.top_k)
        search = PathSearch(probe, self._learned.path_scorers)
        # A hop is worth its time only if the choice, the route or the verifier will use it.
        may_hop = request.route == AUTO or ROUTES[request.route].needs_graph or request.synthesize
        shipped = self._learned.classifier.probabilities(search, may_hop)
        asks_connection = bool(ends_of(probe))
        trace.shipped_probabilities = shipped
        trace.signals = Signals(
            probabilities=policy.probabilities(request.collection, request.query, shipped),
            relatedness=1 if asks_connection else relatedness(probe, self._learned.relatedness),
            has_documents=bool(probe.ranked),
            has_graph=_has_graph(request, probe.scope, trace),
            asks_connection=asks_connection,
        )
        routing = policy.routing_for(request.collection)
        decision = decide(request.query, request.route, trace.signals, routing)
        trace.reasons = [decision.reason]
        if not decision.is_forced:
            trace.reasons.append(explain(decision.routes[0], search))
        return search, decision

    def _scope(self, request: QueryRequest) -> Scope:
        collection, graph_outage = self._stores.for_reading(request.collection)
        collection.check_built_with(self._encoder.identity)
        where, names = request.filter or Filter(), self._names(collection.name)
        return Scope(self._stores, collection, where, names, graph_outage)

    async def _only_retrieve(
        self,
        decision: Decision,
        bar: float,
        request: QueryRequest,
        search: PathSearch,
        trace: Trace,
    ) -> QueryResponse:
        for route in decision.routes:
            if await self._gather(request, search, trace, route):
                break
        await trace.found(trace.evidence)
        if reason := dead_end(decision, trace.signals, bar):
            trace.warn(*reason)
        return trace.retrieved()

    async def _answer(
        self,
        decision: Decision,
        bar: float,
        request: QueryRequest,
        search: PathSearch,
        trace: Trace,
    ) -> QueryResponse:
        attempt = partial(self._attempt, request, search, trace)
        try:
            reason = await escalate(decision, trace.signals, bar, attempt, trace.reasons.append)
        except BudgetExhausted:
            reason = NO_BUDGET
        if reason is None:
            return await trace.answered(self._synthesizer(trace.attempts[-1].route).name)
        if not trace.attempts:
            await trace.start_attempt(decision.routes[0])
        return await trace.abstained(*reason)

    async def _attempt(
        self, request: QueryRequest, search: PathSearch, trace: Trace, route: str
    ) -> float | None:
        """The support of this route's answer, if it finds one."""
        if not await self._gather(request, search, trace, route):
            return None
        with trace.timed("synthesize"):
            trace.scored(*await self._synthesize(self._synthesizer(route), search, trace))
        if not trace.tried[-1].draft:
            trace.reasons.append(f"{route} found no answer")
        return trace.tried[-1].support

    async def _gather(
        self, request: QueryRequest, search: PathSearch, trace: Trace, route: str
    ) -> bool:
        """Puts the route's evidence in the trace, unless the route loses its store meanwhile."""
        await trace.start_attempt(route)
        evidence = await self._retrieve(route, request, search, trace)
        if _has_graph(request, search.probe.scope, trace) or not ROUTES[route].needs_graph:
            trace.evidence = evidence
            return True
        trace.reasons.append(f"{route} lost its store")
        return False

    def _synthesizer(self, route: str) -> Synthesizer:
        return self._synthesizers["long_context" if route == "long_context" else "answer"]

    async def _retrieve(
        self, name: str, request: QueryRequest, search: PathSearch, trace: Trace
    ) -> Evidence:
        route = ROUTES[name]
        max_tokens = getattr(self._settings.routes, name).max_tokens or route.default_max_tokens
        is_summary = wants_summary(trace.signals.probabilities)
        retrieval = Retrieval(search, request.top_k, max_tokens, is_summary)
        with trace.timed("retrieve"):
            evidence = await to_thread(route.retrieve, retrieval)
            if self._planner and name == "graph" and not evidence.ends:
                evidence, lookups = await self._planner.extend(evidence, search.probe, trace.ledger)
                evidence = evidence.best(request.top_k or len(evidence.found))
                trace.reasons += [f"looked up {lookup!r}" for lookup in lookups]
        if request.top_k and not request.synthesize:  # no model reads these
            return evidence
        return evidence.within(max_tokens, f"routes.{name}.max_tokens")

    async def _synthesize(
        self, synthesizer: Synthesizer, search: PathSearch, trace: Trace
    ) -> tuple[Draft | None, float]:
        if not trace.evidence.found:
            return None, 0.0
        task = Assignment(
            search.probe.question,
            trace.evidence,
            wants_summary(trace.signals.probabilities),
            self._settings.routes.long_context.max_map_calls,
        )
        task = replace(task, evidence=await to_thread(synthesizer.fit, task, trace.ledger))
        await trace.found(task.evidence)
        drafts = await synthesizer.write(
            task, trace.ledger, trace.stream if trace.listener else None
        )
        return await to_thread(self._learned.verifier.best, drafts, task, search, trace.signals)


def _has_graph(request: QueryRequest, scope: Scope, trace: Trace) -> bool:
    """An outage is an error if the request named a route that needs it, and else a warning."""
    if scope.graph_outage is None:
        return True
    if request.route != AUTO and ROUTES[request.route].needs_graph:
        raise scope.graph_outage
    trace.warn("graph_unavailable", f"This query ran without the graph. {scope.graph_outage}")
    return False
