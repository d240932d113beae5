"""The steps that can be taken for a question. The default pipeline and every flow call these."""

from asyncio import to_thread
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from core.models.encoder import Encoder
from core.models.llm import Llm
from core.records.access import AccessScope
from core.records.filters import Filter
from core.tasks import together
from router.contracts.answer import NOTHING_RELATED, AnswerRequest, Guidance, NoAnswer, gist
from router.contracts.evidence import Evidence
from router.contracts.policy import Policy
from router.contracts.request import QueryRequest
from router.contracts.routing import AUTO, LADDER, NEED_GRAPH, RoutingSignals, wants_summary
from router.contracts.settings import RouterSettings, default_max_tokens
from router.contracts.stages import Llms, RouteRequest, Stages
from router.pipeline.attempts import Attempts, Rejection
from router.pipeline.decision import Decision, decide
from router.pipeline.escalation import ON_TOPIC, dead_end
from router.pipeline.hopping import Hopping, findings, may_hop
from router.pipeline.models import QueryModels
from router.pipeline.recorder import Routed, RunRecorder
from router.pipeline.selection import PassageSelector, likely_chain
from router.pipeline.writing import Writer, Written
from router.search.hybrid import HybridSearch
from router.search.scope import Scope

# Times `evidence_tokens`. More would take a local model minutes, so it must be asked for.
_LOCAL_SUMMARY_ROOM = 5
_TITLES_SHOWN = 6
_MOST_PARTS = 3


@dataclass(frozen=True)
class Resources:
    """What all queries share."""

    stages: Stages
    llms: Llms
    encoder: Encoder
    settings: RouterSettings
    open_scope: Callable[[str, AccessScope, Filter | None, str | None], Scope]


class Pipeline:
    """For one query or worker. Each step hands its stage plain values, and records the result."""

    search: HybridSearch
    decision: Decision
    """Like `search`, set by `classify`."""

    def __init__(
        self, resources: Resources, policy: Policy, request: QueryRequest, recorder: RunRecorder
    ) -> None:
        self.resources, self._policy, self._stages = resources, policy, resources.stages
        self.request, self.recorder = request, recorder
        self.models = QueryModels(resources.llms, recorder)
        self.is_classified = False
        reranks = resources.settings.rerank.enabled if request.rerank is None else request.rerank
        self._reranker = self._stages.reranker if reranks else self._stages.no_reranker
        self._attempts, self._written = Attempts(), Written()
        self._top_k: int | None = None
        """That of the last retrieval. With one, the model reads just those passages."""

    def for_worker(self, recorder: RunRecorder, question: str | None, route: str) -> Self:
        """With a question of its own, it shares nothing but the collection and the filter."""
        own = {"query": question, "route": route} if question else {}
        worker = type(self)(
            self.resources, self._policy, self.request.model_copy(update=own), recorder
        )
        if not question:
            worker.search, worker.decision, worker.is_classified = self.search, self.decision, True
            worker._attempts, recorder.routed = self._attempts, self.recorder.routed
        return worker

    @property
    def signals(self) -> RoutingSignals:
        return self.recorder.routed.signals

    @property
    def min_support(self) -> float:
        return self._policy.routing_for(self.request.collection).min_support

    @property
    def dead_end(self) -> NoAnswer | None:
        return dead_end(self.decision, self.signals)

    def scope(self) -> Scope:
        asked, access = self.request, self.recorder.context.access
        return self.resources.open_scope(asked.collection, access, asked.filter, asked.as_of)

    async def resolve(self) -> None:
        """Makes the request's question stand alone."""
        asked, recorder = self.request, self.recorder
        with recorder.step("resolve") as span, recorder.timed("route"):
            (question,), warning = await self._stages.rewriter.resolve(
                asked.query, asked.history, self.models.plan
            )
            recorder.note(warning)
            question = question[: self.resources.settings.query.max_characters]
            if question != asked.query:
                span.note = recorder.resolved_query = question
        self.request = asked.model_copy(update={"query": question})

    async def split(self, most: int) -> list[str]:
        with self.recorder.step("split") as span, self.recorder.timed("route"):
            rewriter = self._stages.rewriter
            parts, warning = await rewriter.split(self.request.query, most, self.models.plan)
            self.recorder.note(warning)
            span.note = f"{len(parts)} parts" if parts else "not split"
        return [*parts]

    async def names_no_one(self) -> bool:
        rewriter, question = self._stages.rewriter, self.search.question.text
        if not rewriter.may_name_no_one(question):
            return False
        with self.recorder.step("check_person", "classify"), self.recorder.timed("route"):
            return await self.models.or_fall_back(
                lambda: rewriter.names_no_one(question, self.models.verify)
            )

    async def classify(self, question: str | None = None, is_resuming: bool = False) -> None:
        """Searches for the question, which later steps then answer, and chooses its routes."""
        with self.recorder.timed("route"):
            await to_thread(self._classify, question or self.request.query)
            if self.dead_end is NOTHING_RELATED and self.request.synthesize and not is_resuming:
                await self._reword()  # it may only be misspelt
        self.recorder.span.entities = sorted(self.search.question.named)
        self.recorder.span.note = self.decision.reason

    async def retrieve(self, route: str, top_k: int | None = None) -> bool:
        """False if the route lost its store meanwhile, and so has no evidence."""
        recorder = self.recorder
        await recorder.start_attempt(route)
        self._top_k = self.request.top_k or top_k
        if route in LADDER:
            await self._confirm_summary()
        asked = self._route_request(route)
        with recorder.timed("retrieve"):
            evidence = await self._stages.routes[route](asked)
        if self.request.synthesize or not self._top_k:  # or else no model reads these
            evidence = evidence.within(asked.max_tokens, f"routes.{route}.max_tokens")
        recorder.provenance.read(evidence.consulted)
        if not self._has_graph(self.search.scope) and route in NEED_GRAPH:
            recorder.reasons.append(f"{route} lost its store")
            return False
        recorder.evidence, recorder.span.note = evidence, route
        recorder.used(evidence)
        return True

    async def search_parts(self) -> None:
        """Those of a two-part question or a comparison, side by side."""
        search, rewriter, attempts = self.search, self._stages.rewriter, self._attempts
        is_open = not (self._top_k or self._wants_summary or self.recorder.evidence.connects)
        if is_open and attempts.lookups is None and rewriter.may_have_parts(search.question.text):
            parts = (await self.split(_MOST_PARTS))[:_MOST_PARTS]
            attempts.lookups = await together(to_thread(search.again, p) for p in parts) or None

    def narrow_to_chain(self) -> bool:
        """For a local model, which then reads the likeliest chain before anything else."""
        is_open = not (self._top_k or self._wants_summary or self._attempts.lookups)
        if is_open and self.models.answer.is_local:
            self.recorder.evidence = likely_chain(self.recorder.evidence) or self.recorder.evidence
        return self.recorder.evidence.is_one_chain

    async def hop(self) -> bool:
        """Has a model answer one step from what was read, and searches on. False if it can't."""
        asked, recorder = self.request, self.recorder
        most = self.resources.settings.routes.graph.plan_hops
        is_futile = asked.synthesize and (
            self.signals.relatedness < ON_TOPIC or self._wants_summary
        )
        is_local = self.models.plan.is_local
        if is_futile or not may_hop(recorder.evidence, most, asked.synthesize, is_local):
            return False
        read = self._written.request or AnswerRequest(self.search.question.text, recorder.evidence)
        planner = self._stages.hop_planner
        hopping = Hopping(planner, self._reranker, self.search, recorder, self._attempts)
        return await hopping.take(read, asked, self.models.plan)

    async def synthesize(self, guidance: Guidance = Guidance()) -> None:  # noqa: B008
        recorder, evidence, attempts = self.recorder, self.recorder.evidence, self._attempts
        guidance = self._with_settings(guidance)
        guidance = replace(guidance, facts=(*guidance.facts, *findings(evidence)))
        is_summary = self._wants_summary or guidance.is_report
        is_summary |= bool(evidence.themes or evidence.conclusions)
        is_open = bool(evidence.passages) and not (
            is_summary
            or self._top_k
            or evidence.computed_answer
            or evidence.is_reasoned
            or evidence.is_one_chain
        )

        def select(llm: Llm) -> Evidence | None:
            earlier = attempts.lookups or (), attempts.kept
            selector = PassageSelector(self.search, self._reranker, llm, *earlier)
            chosen = selector.select(recorder.route, evidence) if is_open else evidence
            return chosen if attempts.is_new(llm.name, guidance, chosen) else None

        with recorder.timed("synthesize"):
            if is_open and (attempts.kept or self.signals.relatedness < ON_TOPIC):
                await self._reword()
            question, is_named = self.search.question.text, self.search.scope.names_documents
            asked = AnswerRequest(
                question, evidence, is_summary, guidance, is_of_named_documents=is_named
            )
            parts = [each.question.text for each in attempts.lookups or ()]
            self._written = await self._writer.write(asked, parts, select)
        if (answer := self._written.answer) and gist(answer.text) in guidance.refused:
            recorder.warn("draft_repeated", "The model had no answer but one that was sent back.")
        recorder.used(recorder.evidence)

    async def verify(self) -> float | None:
        """Returns the answer's support, if there is an answer."""
        recorder, written, attempts = self.recorder, self._written, self._attempts
        with recorder.timed("synthesize"):
            answer, support = await self._writer.verify(written, attempts.rejections)
        recorder.scored(answer, support)
        if written.request and (not answer or support < self.min_support):
            attempts.failed(self.models.answer.name, written.request, written.answerability)
            attempts.rejections += [Rejection(answer.text, support)] if answer else []
        if not answer:
            recorder.reasons.append(f"{recorder.route} found no answer")
        recorder.span.note = f"support {support:.2f}" if answer else "no answer"
        return support if answer else None

    async def weigh(self, options: Mapping[str, str], guidance: Guidance) -> dict[str, float]:
        asked = AnswerRequest(self.search.question.text, self.recorder.evidence, False, guidance)
        with self.recorder.timed("synthesize"):
            probabilities = await self.models.or_fall_back(
                lambda: self._stages.answerer.weigh(asked, options, self.models.answer)
            )
        self.recorder.used(asked.evidence)
        return probabilities

    @property
    def _writer(self) -> Writer:
        return Writer(self._stages, self.models, self.recorder, self.search, self.min_support)

    @property
    def _wants_summary(self) -> bool:
        return wants_summary(self.signals.probabilities) and not self._attempts.asks_a_fact

    def _with_settings(self, guidance: Guidance) -> Guidance:
        own = self.resources.settings.instructions_for(self.request.collection)
        groups = self.search.scope.names.groups_in(self.search.question.text)
        aliases = (f"These are names of the same thing: {'; '.join(names)}." for names in groups)
        instructions = f"{own}\n{guidance.instructions}".strip()
        return replace(guidance, instructions=instructions, facts=(*guidance.facts, *aliases))

    def _classify(self, question: str) -> None:
        request, recorder, classifier = self.request, self.recorder, self._stages.classifier
        search = HybridSearch(question, self.scope(), self.resources.encoder, request.top_k)
        # A hop is worth its time only if the choice or the route will use it, or tuning may.
        uses_paths = request.route in (AUTO, *NEED_GRAPH) or request.synthesize
        correction = self._policy.correction_for(request.collection)
        signals, shipped = classifier.classify(search, correction, uses_paths)
        is_local = self.resources.llms.long_context.is_local
        signals = signals.model_copy(update={"reads_documents": not is_local})
        self._has_graph(search.scope)
        routing = self._policy.routing_for(request.collection)
        decision = decide(question, request.route, signals, routing)
        vector = search.question.vector
        recorder.routed = Routed(question, vector, signals, shipped, routing.thresholds)
        recorder.reasons.append(decision.reason)
        slips = search.question.corrections.items()
        recorder.reasons += [f"read {typo!r} as {word!r}" for typo, word in slips]
        recorder.provenance.read(each.document_id for each in search.passages if slips)
        if not decision.is_forced:
            reason, document_ids = classifier.explain(decision.routes[0], search)
            recorder.reasons.append(reason)
            recorder.provenance.read(document_ids)
        self.search, self.decision, self.is_classified = search, decision, True
        self._attempts = Attempts()

    async def _confirm_summary(self) -> None:
        """Once for a question. The classifier takes some that are merely long for summaries."""
        attempts, question = self._attempts, self.search.question.text
        is_in_doubt = self.request.synthesize and not self.search.scope.names_documents
        if is_in_doubt and self._wants_summary and attempts.asks_a_fact is None:
            with self.recorder.timed("route"):
                attempts.asks_a_fact = not await self.models.or_fall_back(
                    lambda: self._stages.verifier.asks_for_summary(question, self.models.verify)
                )

    async def _reword(self) -> None:
        """Once for a question. The rewordings are only searched for, and never answered."""
        if self._attempts.lookups is not None:
            return
        recorder, search = self.recorder, self.search
        nearest = {each.title: each.document_id for each in reversed(search.passages)}
        titles = [*dict.fromkeys(each.title for each in search.passages)][:_TITLES_SHOWN]
        recorder.provenance.read(nearest[title] for title in titles)
        rewriter = self._stages.rewriter
        texts, warning = await rewriter.reword(search.question.text, titles, self.models.plan)
        recorder.note(warning)
        lookups = self._attempts.lookups = [await to_thread(search.again, text) for text in texts]
        recorder.reasons += [f"also searched for {text!r}" for text in texts]
        if not self.signals.relatedness:
            # Enough for one try. The titles that the model saw may have led it to the topic.
            best = min(
                max(map(self._stages.classifier.relatedness, lookups), default=0), ON_TOPIC / 2
            )
            signals = self.signals.model_copy(update={"relatedness": best})
            recorder.routed = recorder.routed._replace(signals=signals)

    def _route_request(self, route: str) -> RouteRequest:
        asked, llm, routes = self.request, self.models.answer, self.resources.settings.routes
        max_tokens = default_max_tokens(route)
        if llm.is_local and asked.synthesize and (self._wants_summary or route not in LADDER):
            max_tokens = min(max_tokens, _LOCAL_SUMMARY_ROOM * llm.evidence_tokens)
        return RouteRequest(
            self.search,
            self._top_k,
            max_tokens=routes.max_tokens(route) or max_tokens,
            tokens_left=self.recorder.context.budget.tokens_left or 0,
            wants_summary=self._wants_summary,
            is_essential=asked.synthesize or asked.route == route,
            reranker=self._reranker,
            reranks=self._reranker is self._stages.reranker,
            llm=self.models.plan,
        )

    def _has_graph(self, scope: Scope) -> bool:
        """An outage is an error if the request named a route that needs it, and else a warning."""
        if (outage := scope.graph_outage) is None:
            return True
        if self.request.route in NEED_GRAPH:
            raise outage
        self.recorder.warn("graph_unavailable", f"This query ran without the graph. {outage}")
        return False
