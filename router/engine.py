"""One query from end to end: probe, classify, retrieve, synthesize, verify, escalate or abstain."""

from asyncio import to_thread
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from functools import lru_cache

from core.errors import InvalidInput, TooLarge
from core.filters import Filter
from core.models.encoder import Encoder
from core.models.llm import Role
from core.stores.stores import Stores
from router.budget import BudgetExhausted, Ledger
from router.decision import decide, explain, wants_summary
from router.evidence import Evidence, Retrieval
from router.learned import Learned
from router.names import Names
from router.paths.connections import ends_of
from router.paths.search import PathSearch
from router.planning import Planner
from router.probe import Probe
from router.request import AUTO, MAX_QUERY_CHARACTERS, QueryRequest
from router.response import EventSink, QueryResponse
from router.routes import ROUTES
from router.scope import Scope
from router.settings import Budget, RouterSettings
from router.synthesis.draft import Assignment, Draft, Synthesizer
from router.trace import Trace

_NO_DOCUMENTS = "no_documents", "No document in the collection matches the filter, or it is empty."
_NOTHING_RELATED = "nothing_related", "Nothing in the documents is related to the question."
_NO_SUPPORT = "no_support", "The sources found don't support an answer."
_NO_BUDGET = "budget_exhausted", "The budget ran out before a supported answer was written."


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

    async def query(
        self, request: QueryRequest, listener: EventSink | None = None
    ) -> QueryResponse:
        """`listener` gets each event before `done`, and makes an LLM's reply stream."""
        trace = Trace(self._open_ledger(request), listener)
        with trace.timed("route"):
            search, routes = await to_thread(self._route, request, trace)
        dead_end = _dead_end(request, routes[0], search.probe)
        if not request.synthesize:
            await anext(self._attempts(routes, request, search, trace))
            await trace.found(trace.evidence)
            if dead_end:
                trace.warn(*dead_end)
            return trace.retrieved()
        if dead_end:
            await trace.start_attempt(routes[0])
            return await trace.abstained(*dead_end)
        try:
            return await self._answer(routes, request, search, trace)
        except BudgetExhausted:
            return await trace.abstained(*_NO_BUDGET)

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

    def _route(self, request: QueryRequest, trace: Trace) -> tuple[PathSearch, list[str]]:
        collection, graph_outage = self._stores.for_reading(request.collection)
        collection.check_built_with(self._encoder.identity)
        scope = Scope(
            self._stores,
            collection,
            request.filter or Filter(),
            self._names(collection.name),
            graph_outage,
        )
        probe = Probe(request.query, scope, self._encoder, request.top_k)
        search = PathSearch(probe, self._learned.path_scorers)
        # A hop is worth its time only if it can change the route, or the route will need it.
        may_hop = request.route == AUTO or ROUTES[request.route].needs_graph
        trace.probabilities = self._learned.classifier.probabilities(search, may_hop)
        routing = self._settings.routing_for(request.collection)
        has_graph = _has_graph(request, scope, trace)
        routes, reason = decide(
            request.route,
            trace.probabilities,
            routing,
            has_graph,
            asks_connection=bool(ends_of(probe)),
        )
        trace.reasons = [reason, explain(routes[0], search)] if request.route == AUTO else [reason]
        return search, routes

    async def _attempts(
        self, routes: list[str], request: QueryRequest, search: PathSearch, trace: Trace
    ) -> AsyncIterator[str]:
        """Each route in turn, once its evidence is in the trace."""
        for route in routes:
            await trace.start_attempt(route)
            evidence = await self._retrieve(route, request, search, trace)
            if _has_graph(request, search.probe.scope, trace) or not ROUTES[route].needs_graph:
                trace.evidence = evidence
                yield route
            else:
                trace.reasons.append(f"{route} lost its store")

    async def _answer(
        self, routes: list[str], request: QueryRequest, search: PathSearch, trace: Trace
    ) -> QueryResponse:
        bar = self._settings.routing_for(request.collection).min_support
        async for route in self._attempts(routes, request, search, trace):
            synthesizer = self._synthesizers[
                "long_context" if route == "long_context" else "answer"
            ]
            with trace.timed("synthesize"):
                draft, support = await self._synthesize(synthesizer, search, trace)
            trace.scored(support)
            if draft and support >= bar:
                return await trace.answered(draft, synthesizer.name)
            verdict = f"had support {support:.2f} < {bar:g}" if draft else "found no answer"
            trace.reasons.append(f"{route} {verdict}")
        return await trace.abstained(*_NO_SUPPORT)

    async def _retrieve(
        self, name: str, request: QueryRequest, search: PathSearch, trace: Trace
    ) -> Evidence:
        route = ROUTES[name]
        max_tokens = getattr(self._settings.routes, name).max_tokens or route.default_max_tokens
        retrieval = Retrieval(search, request.top_k, max_tokens, wants_summary(trace.probabilities))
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
        task = Assignment(search.probe.question, trace.evidence, wants_summary(trace.probabilities))
        task = replace(task, evidence=await to_thread(synthesizer.fit, task, trace.ledger))
        await trace.found(task.evidence)
        drafts = await synthesizer.write(
            task, trace.ledger, trace.stream if trace.listener else None
        )
        verifier = self._learned.verifier
        return await to_thread(verifier.best, drafts, task, search, trace.probabilities["graph"])


def _has_graph(request: QueryRequest, scope: Scope, trace: Trace) -> bool:
    """An outage is an error if the request named a route that needs it, and else a warning."""
    if scope.graph_outage is None:
        return True
    if request.route != AUTO and ROUTES[request.route].needs_graph:
        raise scope.graph_outage
    trace.warn("graph_unavailable", f"This query ran without the graph. {scope.graph_outage}")
    return False


def _dead_end(request: QueryRequest, route: str, probe: Probe) -> tuple[str, str] | None:
    """An off-topic question must not be the most expensive one."""
    if not probe.ranked:
        return _NO_DOCUMENTS
    if (
        request.route == AUTO
        and route != "long_context"
        and not (probe.found_related or ends_of(probe))
    ):
        return _NOTHING_RELATED
    return None
