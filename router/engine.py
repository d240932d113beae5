"""One query from end to end: probe, classify, retrieve, synthesize, verify, escalate or abstain."""

import asyncio
from asyncio import to_thread
from collections.abc import Mapping
from functools import lru_cache, partial

from core.errors import DeadlinePassed
from core.filters import Filter, last_moment_of
from core.models.encoder import Encoder
from core.models.llm import BUILTIN, Role
from core.reach import EVERYTHING, Reach
from core.stores.stores import Stores
from router.admission import Priced, check_limits, open_ledger
from router.answering import Answering
from router.budget import Allowance, BudgetExhausted
from router.decision import Decision, Signals, decide, explain, wants_summary
from router.escalation import NO_BUDGET, dead_end, escalate
from router.evidence import Evidence, Retrieval
from router.facts.plan import Declined
from router.facts.planner import FactPlanner
from router.facts.tabling import Tabling
from router.learned import Learned
from router.names import Names
from router.paths.connections import ends_of
from router.paths.search import PathSearch
from router.planning import Planner
from router.policy import Policy
from router.probe import Probe
from router.relatedness import relatedness
from router.request import AUTO, QueryRequest
from router.response import EventSink, QueryResponse
from router.routes import LADDER, ROUTES
from router.scope import Scope
from router.settings import Budget, RouterSettings
from router.specialists import with_specialists
from router.synthesis.draft import Synthesizer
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
        fallback: Synthesizer | None = None,
        fact_planner: FactPlanner | None = None,
    ) -> None:
        self._stores, self._encoder, self._learned = stores, encoder, learned
        self._settings, self._planner, self._fact_planner = settings, planner, fact_planner
        max_map_calls = settings.routes.long_context.max_map_calls
        self._answering = Answering(synthesizers, fallback, learned.verifier, max_map_calls)
        self._names = lru_cache(lambda collection: Names(settings.names_for(collection)))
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
        models: list[Priced | None] = [self._planner]
        if request.synthesize:
            models += [*self._answering.synthesizers.values(), self._answering.fallback]
        if request.synthesize or request.route == "facts":
            models.append(self._fact_planner)
        ledger = open_ledger(asked, ceiling, allowance, models)
        timeout_s = min(ceiling.timeout_s, asked.timeout_s or ceiling.timeout_s)
        return Trace(ledger, listener, reach, timeout_s)

    async def run(self, request: QueryRequest, trace: Trace) -> QueryResponse:
        policy = self.policy
        bar = policy.routing_for(request.collection).min_support
        finish = self._answer if request.synthesize else self._only_retrieve
        try:
            async with asyncio.timeout(trace.seconds_left):
                with trace.timed("route"):
                    search, decision = await to_thread(self._route, request, policy, trace)
                return await finish(decision, bar, request, search, trace)
        except TimeoutError as error:
            raise DeadlinePassed(
                f"The query didn't finish within {trace.timeout_s:g} s. "
                "Try again, or raise budget.timeout_s."
            ) from error
        finally:
            trace.ledger.is_closed = True

    def _route(
        self, request: QueryRequest, policy: Policy, trace: Trace
    ) -> tuple[PathSearch, Decision]:
        scope = self.scope(request.collection, trace.reach, request.filter, request.as_of)
        probe = Probe(request.query, scope, self._encoder, request.top_k)
        search = PathSearch(probe, self._learned.path_scorers)
        # A hop is worth its time only if the choice, the route or the verifier will use it.
        may_hop = request.route == AUTO or ROUTES[request.route].needs_graph or request.synthesize
        shipped = self._learned.classifier.probabilities(search, may_hop)
        asks_connection = bool(ends_of(probe))
        trace.shipped_probabilities = shipped
        trace.tabling = Tabling(probe, self._encoder, self._settings.routes.facts.max_rows)
        general = policy.probabilities(request.collection, request.query, shipped)
        odds = self._learned.specialists.odds(general, trace.tabling, bool(self._fact_planner))
        trace.signals = Signals(
            probabilities=with_specialists(general, odds),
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

    def scope(
        self, name: str, reach: Reach, asked: Filter | None = None, as_of: str | None = None
    ) -> Scope:
        collection, graph_outage = self._stores.for_reading(name)
        collection.check_built_with(self._encoder.identity)
        where = reach.narrowed(asked, last_moment_of(as_of) if as_of else None)
        return Scope(self._stores, collection, where, self._names(collection.name), graph_outage)

    async def _only_retrieve(
        self,
        decision: Decision,
        bar: float,
        request: QueryRequest,
        search: PathSearch,
        trace: Trace,
    ) -> QueryResponse:
        for route in decision.routes:
            has_run = await self._gather(request, search, trace, route)
            if has_run and (route in LADDER or trace.evidence.found):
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
            return await trace.answered(self._answering.author(trace))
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
            trace.scored(*await self._answering.draft(search, trace))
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

    async def _retrieve(
        self, name: str, request: QueryRequest, search: PathSearch, trace: Trace
    ) -> Evidence:
        route = ROUTES[name]
        max_tokens = self._settings.routes.max_tokens(name) or route.default_max_tokens
        if name == "global":  # the rest of the budget is for notes and the answer
            max_tokens = min(max_tokens, trace.ledger.tokens_left // 2)
        is_summary = wants_summary(trace.signals.probabilities)
        can_reduce = self._answering.synthesizer(trace).name != BUILTIN
        retrieval = Retrieval(
            search, request.top_k, max_tokens, is_summary, trace.tabling, can_reduce
        )
        with trace.timed("retrieve"):
            if name == "facts" and (request.synthesize or request.route == name):
                await self._plan_by_model(request, trace)
            evidence = await to_thread(route.retrieve, retrieval)
            if self._planner and name == "graph" and not evidence.ends:
                evidence, lookups = await self._planner.extend(evidence, search.probe, trace.ledger)
                evidence = evidence.best(request.top_k or len(evidence.found))
                trace.reasons += [f"looked up {lookup!r}" for lookup in lookups]
        if request.top_k and not request.synthesize:  # no model reads these
            return evidence
        return evidence.within(max_tokens, f"routes.{name}.max_tokens")

    async def _plan_by_model(self, request: QueryRequest, trace: Trace) -> None:
        tabling, planner = trace.tabling, self._fact_planner
        is_declined = isinstance(await to_thread(lambda: tabling.plan), Declined)
        if planner and is_declined and tabling.schema.datasets:
            tabling.planned_by = planner.name
            try:
                tabling.plan = await planner.plan(request.query, tabling.schema, trace.ledger)
            except Declined as refusal:
                tabling.plan = refusal


def _has_graph(request: QueryRequest, scope: Scope, trace: Trace) -> bool:
    """An outage is an error if the request named a route that needs it, and else a warning."""
    if scope.graph_outage is None:
        return True
    if request.route != AUTO and ROUTES[request.route].needs_graph:
        raise scope.graph_outage
    trace.warn("graph_unavailable", f"This query ran without the graph. {scope.graph_outage}")
    return False
