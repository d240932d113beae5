"""What can be done for a question. The plain query path and every flow call these same steps."""

from asyncio import to_thread
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from core.filters import Filter
from core.models.cross_encoder import CrossEncoder
from core.models.encoder import Encoder
from core.models.llm import Llm
from core.reach import Reach
from router.answering import Answering, Reading, Writing
from router.attempts import Attempts
from router.decision import Decision, Signals, bridge, decide, explain, wants_summary
from router.escalation import NOTHING_RELATED, ON_TOPIC, Abstention, dead_end
from router.evidence import Evidence, Retrieval
from router.facts.plan import Declined
from router.facts.planner import FactPlanner
from router.facts.tabling import Tabling
from router.learned import Learned
from router.paths.connections import ends_of
from router.paths.search import PathSearch
from router.planning import Planner
from router.policy import Policy
from router.probe import Probe
from router.relatedness import relatedness
from router.request import AUTO, QueryRequest
from router.rerank.reranker import Reranker
from router.rerank.selection import Selection
from router.rewrite.follow_ups import may_name_no_one, names_no_one
from router.rewrite.lookups import lookups_for
from router.routes import LADDER, ROUTES
from router.scope import Scope
from router.settings import RouterSettings
from router.specialists import with_specialists
from router.synthesis.draft import Guidance
from router.trace import Trace

# Times `evidence_tokens`. More would take a local model minutes, so it must be asked for.
_LOCAL_SUMMARY_ROOM = 5


@dataclass(frozen=True)
class Equipment:
    """What all questions share."""

    open_scope: Callable[[str, Reach, Filter | None, str | None], Scope]
    encoder: Encoder
    cross_encoder: CrossEncoder
    learned: Learned
    answering: Answering
    settings: RouterSettings


@dataclass
class Steps:
    """Each leaves its outcome in the trace."""

    equipment: Equipment
    policy: Policy
    request: QueryRequest
    trace: Trace
    _search: PathSearch | None = None
    _decision: Decision | None = None
    _writing: Writing = field(default_factory=Writing)
    _attempts: Attempts = field(default_factory=Attempts)
    _top_k: int | None = None
    """That of the last retrieval. With one, the model reads just those passages."""

    def __post_init__(self) -> None:
        asked, usual = self.request.rerank, self.equipment.settings.rerank.enabled
        is_on = usual if asked is None else asked
        self._reranker = Reranker(self.equipment.cross_encoder if is_on else None)

    def for_worker(self, trace: Trace, question: str | None = None, route: str = AUTO) -> Self:
        """With a question of its own, it shares nothing but the collection and the filter."""
        if question is None:
            trace.signals, trace.tabling = self.trace.signals, self.trace.tabling
            return replace(self, trace=trace)
        request = self.request.model_copy(update={"query": question, "route": route})
        return type(self)(self.equipment, self.policy, request, trace)

    @property
    def is_classified(self) -> bool:
        return self._search is not None

    @property
    def search(self) -> PathSearch:
        assert self._search, "classify comes first"
        return self._search

    @property
    def decision(self) -> Decision:
        assert self._decision, "classify comes first"
        return self._decision

    @property
    def min_support(self) -> float:
        return self.policy.routing_for(self.request.collection).min_support

    @property
    def plan_llm(self) -> Llm:
        return self.equipment.answering.llms.plan

    @property
    def _wants_summary(self) -> bool:
        return wants_summary(self.trace.signals.probabilities) and not self._attempts.asks_a_fact

    @property
    def dead_end(self) -> Abstention | None:
        return dead_end(self.decision, self.trace.signals)

    def scope(self) -> Scope:
        asked = self.request
        return self.equipment.open_scope(
            asked.collection, self.trace.reach, asked.filter, asked.as_of
        )

    async def classify(self, question: str | None = None, is_resuming: bool = False) -> None:
        """Probes for the question, which later steps then answer, and chooses its routes."""
        with self.trace.timed("route"):
            await to_thread(self._classify, question or self.request.query)
            if self.dead_end is NOTHING_RELATED and self.request.synthesize and not is_resuming:
                await self._reword()  # it may only be misspelt
        self.trace.span.entities = sorted(self.search.probe.question.named)
        self.trace.span.note = self.decision.reason

    async def retrieve(self, route: str, top_k: int | None = None) -> bool:
        """False if the route lost its store meanwhile, and so has no evidence."""
        trace = self.trace
        await trace.start_attempt(route)
        self._top_k = self.request.top_k or top_k
        evidence = await self._retrieve(route, self._top_k)
        if not self._has_graph(self.search.probe.scope) and ROUTES[route].needs_graph:
            trace.reasons.append(f"{route} lost its store")
            return False
        trace.evidence = evidence
        trace.used(evidence)
        trace.span.note = route
        return True

    async def names_no_one(self) -> bool:
        answering, trace = self.equipment.answering, self.trace
        if not may_name_no_one(trace.question):
            return False
        with trace.step("check_person", "classify"), trace.timed("route"):
            return await answering.or_fall_back(
                lambda: names_no_one(trace.question, answering.verifier(trace).llm, trace.ledger),
                trace,
            )

    async def synthesize(self, guidance: Guidance = Guidance()) -> None:  # noqa: B008
        trace, evidence, attempts = self.trace, self.trace.evidence, self._attempts
        own = self.equipment.settings.instructions_for(self.request.collection)
        guidance = replace(guidance, instructions=f"{own}\n{guidance.instructions}".strip())
        is_summary = self._wants_summary
        is_summary |= guidance.is_report or bool(evidence.themes or evidence.conclusions)
        is_open = not (is_summary or self._top_k or evidence.computed) and bool(evidence.found)

        def select(llm: Llm) -> Evidence | None:
            chosen = evidence
            if is_open:
                selection = Selection(
                    self.search.probe, self._reranker, llm, attempts.lookups or (), attempts.kept
                )
                chosen = selection.from_route(trace.route, evidence)
            return chosen if attempts.is_new(llm.name, guidance, chosen) else None

        with trace.timed("synthesize"):
            if is_open and (attempts.kept or trace.signals.relatedness < ON_TOPIC):
                await self._reword()
            parts = [each.question.text for each in attempts.lookups or ()]
            reading = Reading(self.search.probe, is_summary, guidance, self.min_support, parts)
            self._writing = await self.equipment.answering.write(reading, trace, select)
        trace.used(trace.evidence)

    async def verify(self) -> float | None:
        """Returns the draft's support, if there is a draft."""
        trace, writing, answering = self.trace, self._writing, self.equipment.answering
        with trace.timed("synthesize"):
            draft, chance = await answering.verify(writing, self._attempts.rejections, trace)
        trace.scored(draft, chance)
        if writing.assignment and (not draft or chance < self.min_support):
            self._attempts.failed(answering.writer(trace).name, writing, draft, chance)
        support = trace.tried[-1].support
        if support is None:
            trace.reasons.append(f"{trace.route} found no answer")
        trace.span.note = "no answer" if support is None else f"support {support:.2f}"
        return support

    async def weigh(self, options: Mapping[str, str], guidance: Guidance) -> dict[str, float]:
        with self.trace.timed("synthesize"):
            answering = self.equipment.answering
            chances = await answering.weigh(self.search.probe, self.trace, options, guidance)
        self.trace.used(self.trace.evidence)
        return chances

    async def _reword(self) -> None:
        """Once for a question."""
        if self._attempts.lookups is not None:
            return
        trace, probe, equipment = self.trace, self.search.probe, self.equipment
        texts = await lookups_for(probe, self.plan_llm, trace)
        lookups = [await to_thread(Probe, t, probe.scope, equipment.encoder) for t in texts]
        self._attempts.lookups = lookups
        trace.reasons += [f"also searched for {text!r}" for text in texts]
        if not trace.signals.relatedness:
            found = (relatedness(each, equipment.learned.relatedness) for each in lookups)
            # Enough for one try. The titles that the model saw may have led it to the topic.
            best = min(max(found, default=0), ON_TOPIC / 2)
            trace.signals = trace.signals.model_copy(update={"relatedness": best})

    def _classify(self, question: str) -> None:
        request, trace, policy = self.request, self.trace, self.policy
        encoder, learned = self.equipment.encoder, self.equipment.learned
        probe = Probe(question, self.scope(), encoder, request.top_k)
        search = PathSearch(probe, learned.path_scorers)
        # A hop is worth its time only if the choice or the route will use it, or tuning may.
        may_hop = request.route == AUTO or ROUTES[request.route].needs_graph or request.synthesize
        shipped = learned.classifier.probabilities(search, may_hop)
        asks_connection = bool(ends_of(probe))
        trace.shipped_probabilities = shipped
        trace.tabling = Tabling(probe, encoder, self.equipment.settings.routes.facts.max_rows)
        general = policy.probabilities(request.collection, question, shipped)
        odds = learned.specialists.odds(general, trace.tabling, not self.plan_llm.is_local)
        trace.signals = Signals(
            probabilities=with_specialists(general, odds),
            relatedness=1 if asks_connection else relatedness(probe, learned.relatedness),
            has_documents=bool(probe.ranked),
            has_graph=self._has_graph(probe.scope),
            asks_connection=asks_connection,
        )
        routing = policy.routing_for(request.collection)
        decision = decide(question, request.route, trace.signals, routing)
        trace.question, trace.question_vector = question, probe.question.vector
        trace.thresholds = routing.thresholds
        trace.reasons.append(decision.reason)
        if not decision.is_forced:
            path = bridge(decision.routes[0], search)
            trace.reasons.append(explain(decision.routes[0], search, path))
            trace.provenance.read(m.passage.document_id for m in (path.matches if path else ()))
        self._search, self._decision, self._attempts = search, decision, Attempts()

    async def _retrieve(self, name: str, top_k: int | None) -> Evidence:
        route, request, trace = ROUTES[name], self.request, self.trace
        is_summary = self._wants_summary
        max_tokens, llm = route.default_max_tokens, self.equipment.answering.writer(trace)
        if llm.is_local and request.synthesize and (is_summary or name not in LADDER):
            max_tokens = min(max_tokens, _LOCAL_SUMMARY_ROOM * llm.evidence_tokens)
        max_tokens = self.equipment.settings.routes.max_tokens(name) or max_tokens
        if route.budget_share:
            max_tokens = min(max_tokens, int(trace.ledger.tokens_left * route.budget_share))
        rerank = self._reranker.ranked
        retrieval = Retrieval(self.search, top_k, max_tokens, is_summary, trace.tabling, rerank)
        with trace.timed("retrieve"):
            if name == "facts" and (request.synthesize or request.route == name):
                await self._plan_facts()
            evidence = await to_thread(route.retrieve, retrieval)
            if name == "graph" and not evidence.ends:
                evidence = await self._plan_hops(evidence, top_k)
        if top_k and not request.synthesize:  # no model reads these
            return evidence
        return evidence.within(max_tokens, f"routes.{name}.max_tokens")

    async def _plan_facts(self) -> None:
        tabling, llm = self.trace.tabling, self.plan_llm
        matched = await to_thread(lambda: tabling.plan)
        if isinstance(matched, Declined) and tabling.schema.datasets:
            tabling.planned_by = llm.name
            planner, question = FactPlanner(llm, self.equipment.encoder), self.search.probe.question
            try:
                tabling.plan = await planner.plan(question.text, tabling.schema, self.trace.ledger)
            except Declined as refusal:
                tabling.plan = Declined(f"{matched}, and {refusal}")

    async def _plan_hops(self, evidence: Evidence, top_k: int | None) -> Evidence:
        llm, hops = self.plan_llm, self.equipment.settings.routes.graph.plan_hops
        if not hops:
            return evidence
        planner = Planner(llm, self.equipment.encoder, hops)
        evidence, lookups = await planner.extend(evidence, self.search.probe, self.trace.ledger)
        self.trace.reasons += [f"looked up {lookup!r}" for lookup in lookups]
        self.trace.provenance.read(evidence.document_ids)  # the planner saw them before any cut
        return evidence.best(top_k or len(evidence.found))

    def _has_graph(self, scope: Scope) -> bool:
        """An outage is an error if the request named a route that needs it, and else a warning."""
        outage, asked = scope.graph_outage, self.request.route
        if outage is None:
            return True
        if asked != AUTO and ROUTES[asked].needs_graph:
            raise outage
        self.trace.warn("graph_unavailable", f"This query ran without the graph. {outage}")
        return False
