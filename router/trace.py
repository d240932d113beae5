"""What happens to one query, noted as it happens and then turned into the response."""

import time
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from core.passages import Vector
from core.reach import Reach
from core.text.citations import cited_numbers
from router.budget import Ledger
from router.decision import Signals
from router.evidence import Evidence
from router.facts.tabling import Tabling
from router.provenance import Provenance
from router.response import (
    NO_ROUTE,
    Attempt,
    Decided,
    Event,
    EventSink,
    FlowVersion,
    Latency,
    Notice,
    QueryResponse,
    Routing,
    Status,
    Usage,
    Worker,
)
from router.synthesis.draft import Draft
from router.timeline import Span, Timeline

_PAGES_NAMED = 3


class Tried(NamedTuple):
    """One route's try at an answer, whether or not the answer stood."""

    route: str
    draft: Draft | None
    support: float | None
    usage: Usage
    latency_ms: float


@dataclass
class Trace:
    ledger: Ledger
    listener: EventSink | None
    reach: Reach
    timeout_s: float
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    timeline: Timeline = field(default_factory=Timeline)
    provenance: Provenance = field(default_factory=Provenance)
    worker: str | None = None
    span: Span = field(default_factory=lambda: Span(0))
    """The step that is running."""
    question: str = ""
    """The last to be classified."""
    question_vector: Vector | None = None
    thresholds: dict[str, float] = field(default_factory=dict)
    signals: Signals = field(default_factory=lambda: Signals(probabilities={}))
    shipped_probabilities: dict[str, float] = field(default_factory=dict)
    """Before a collection's own router corrects them."""
    tabling: Tabling = field(init=False)
    tried: list[Tried] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    evidence: Evidence = field(default_factory=lambda: Evidence(()))
    warnings: list[Notice] = field(default_factory=list)
    has_fallen_back: bool = False
    streams_drafts: bool = True
    """False where text mustn't be seen before it is final."""
    conversation_id: str | None = None
    resolved_query: str | None = None
    flow: FlowVersion | None = None
    stored_flow: dict[str, Any] | None = None
    decision: Decided | None = None
    workers: list[Worker] = field(default_factory=list)
    review_id: str | None = None
    checkpoint: dict[str, Any] | None = None
    """What it takes to resume the flow, while it waits for that review."""
    _started: float = field(default_factory=time.perf_counter)
    _ms_before_pause: float = 0
    _microseconds: Counter[str] = field(default_factory=Counter)
    _streamed: str = ""
    _has_sent_route: bool = False
    _sent_evidence: Evidence | None = None
    _attempt_began: tuple[float, Usage] = field(init=False)

    def __post_init__(self) -> None:
        self._attempt_began = self._started, self.ledger.usage

    @property
    def seconds_left(self) -> float:
        return self.timeout_s - (time.perf_counter() - self._started)

    @property
    def route(self) -> str:
        return self.attempts[-1].route if self.attempts else NO_ROUTE

    def for_worker(self, name: str, ledger: Ledger, timeout_s: float) -> "Trace":
        shared = self.run_id, self.timeline, self.provenance
        return Trace(ledger, None, self.reach, timeout_s, *shared, name)

    def add_stages_of(self, workers: Sequence["Trace"]) -> None:
        """The slowest one's, since they ran side by side."""
        slowest = max(workers, key=lambda each: each._microseconds.total())
        self._microseconds += slowest._microseconds

    def carry_on_from(self, paused: QueryResponse) -> None:
        """Waiting for a review is no part of the latency, and the deadline starts again."""
        self.run_id, self.resolved_query = paused.run_id, paused.resolved_query
        self.flow, self.thresholds = paused.flow, paused.routing.thresholds
        self.attempts, self.warnings = [*paused.routing.attempts], [*paused.warnings]
        self.reasons = [paused.routing.reason] if paused.routing.reason else []
        stages = paused.latency_ms.model_dump()
        self._ms_before_pause = stages.pop("total")
        self._microseconds.update({stage: int(ms * 1000) for stage, ms in stages.items()})

    @contextmanager
    def step(self, name: str, kind: str | None = None) -> Iterator[Span]:
        enclosing = self.span
        try:
            with self.timeline.step(name, kind or name, self.worker, self.ledger) as self.span:
                yield self.span
        finally:
            self.span = enclosing

    @contextmanager
    def timed(self, stage: Literal["route", "retrieve", "synthesize"]) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self._microseconds[stage] += int((time.perf_counter() - started) * 1e6)

    def used(self, evidence: Evidence) -> None:
        """By the step that is running."""
        self.span.used(evidence)
        self.provenance.read(evidence.document_ids | evidence.behind)
        if evidence.found:
            self.provenance.quoted(evidence.behind)

    def warn(self, code: str, message: str) -> None:
        if (notice := Notice(code=code, message=message)) not in self.warnings:
            self.warnings.append(notice)

    async def start_attempt(self, route: str) -> None:
        self.warnings += [w for w in self.evidence.warnings if w.code == "no_plan"]
        if self._has_sent_route:
            await self._reset("".join(self.reasons[-1:]))
        self.attempts.append(Attempt(route=route, support=None))
        self.evidence = Evidence(())
        self._attempt_began = time.perf_counter(), self.ledger.usage
        await self._send_route()

    async def found(self, evidence: Evidence) -> None:
        self.evidence = self._sent_evidence = evidence
        await self._ensure_route_sent()
        if self.listener:
            sources = [source.model_dump() for source in evidence.sources()]
            paths = [path.model_dump() for path in evidence.source_paths()]
            await self._emit(Event("sources", {"sources": sources, "paths": paths}))

    async def stream(self, text: str) -> None:
        self._streamed += text
        await self._emit(Event("delta", {"text": text}))

    async def fall_back(self, model: str, cause: str, evidence: Evidence) -> None:
        """`evidence` is as it was before it was fitted to the model that failed."""
        self.has_fallen_back, self.evidence = True, evidence
        self.warn("model_fallback", f"{cause} The fallback, {model}, took over.")
        await self.retract(cause)

    async def retract(self, reason: str) -> None:
        if self._streamed:
            await self._reset(reason)

    def scored(self, draft: Draft | None, support: float) -> None:
        route, (since, spent) = self.attempts[-1].route, self._attempt_began
        self.attempts[-1] = Attempt(route=route, support=support)
        latency_ms = _milliseconds_since(since) + self.ledger.saved_ms(spent.llm_calls)
        bill = self.ledger.usage_since(spent), round(latency_ms, 1)
        self.tried.append(Tried(route, draft, support if draft else None, *bill))

    async def answered(self, draft: Draft) -> QueryResponse:
        if self.evidence is not self._sent_evidence:
            await self.found(self.evidence)
        if not draft.text.startswith(self._streamed):
            await self._reset("the answer was revised")
        if rest := draft.text.removeprefix(self._streamed):
            await self.stream(rest)
        self.warnings += draft.warnings
        return self._response("answered", draft.text, draft.author)

    async def abstained(self, code: str, message: str) -> QueryResponse:
        await self._ensure_route_sent()
        await self.retract(message)
        self.warn(code, message + _nearest_pages(self.evidence))
        return self._response("abstained")

    def retrieved(self) -> QueryResponse:
        return self._response("retrieved")

    async def paused(self) -> QueryResponse:
        await self._ensure_route_sent()
        return self._response("pending_review")

    def failed(self, code: str, message: str) -> QueryResponse:
        """For the record. The caller gets an error instead."""
        self.warn(code, message)
        return self._response("failed")

    async def _ensure_route_sent(self) -> None:
        """A stream opens with this event, and a flow may end without taking a route."""
        if not self._has_sent_route:
            await self._send_route()

    async def _send_route(self) -> None:
        self._has_sent_route = True
        if self.listener:
            named = {"run_id": self.run_id, "route": self.route}
            await self._emit(
                Event("route", named | self._routing().model_dump(exclude={"attempts"}))
            )

    async def _reset(self, reason: str) -> None:
        self._streamed = ""
        await self._emit(Event("reset", {"reason": reason}))

    async def _emit(self, event: Event) -> None:
        if self.listener:
            await self.listener(event)

    def _routing(self) -> Routing:
        reason = "; ".join(self.reasons)
        chances = self.signals.probabilities
        return Routing(
            probabilities=chances, thresholds=self.thresholds, reason=reason, attempts=self.attempts
        )

    def _response(
        self,
        status: Status,
        answer: str | None = None,
        model: str | None = None,
    ) -> QueryResponse:
        if self.ledger.is_estimated:
            self.warn(
                "usage_estimated",
                "The provider sent no token counts for a call, so they are estimated.",
            )
        stages = {
            s: round(self._microseconds[s] / 1000, 1) for s in ("route", "retrieve", "synthesize")
        }
        saved = self.ledger.saved_ms()  # so that an eval's cached replies don't flatter it
        stages["synthesize"] = round(stages["synthesize"] + saved, 1)
        total = round(self._ms_before_pause + _milliseconds_since(self._started) + saved, 1)
        withheld = {} if answer else {"conclusion": None}
        sources = self.evidence.sources(cited_numbers(answer or ""))
        self.provenance.said(self.question, answer or "", sources)
        return QueryResponse(
            run_id=self.run_id,
            status=status,
            answer=answer,
            answered_by=model,
            route=self.route,
            routing=self._routing(),
            sources=sources,
            paths=self.evidence.source_paths(),
            computation=None if status == "pending_review" else self.evidence.computation,
            usage=self.ledger.usage,
            latency_ms=Latency(total=total, **stages),
            warnings=[*self.evidence.warnings, *self.warnings],
            flow=self.flow,
            decision=self.decision if status == "answered" else None,
            workers=[each.model_copy(update=withheld) for each in self.workers],
            review_id=self.review_id,
            conversation_id=self.conversation_id,
            resolved_query=self.resolved_query,
        )


def _nearest_pages(evidence: Evidence) -> str:
    pages = dict.fromkeys(
        each.document_id + f", page {each.analysis.page}" * bool(each.analysis.page)
        for each in (match.passage for match in evidence.ranked)
    )
    return f" The nearest pages: {'; '.join([*pages][:_PAGES_NAMED])}." if pages else ""


def _milliseconds_since(started: float) -> float:
    return round((time.perf_counter() - started) * 1000, 1)
