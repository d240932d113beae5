"""What happens to one query, noted as it happens. No stage sees this."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from core.models.budget import Budget, spend_of
from core.models.llm import Completion
from core.records.passages import Vector
from router.contracts.answer import Answer
from router.contracts.context import QueryContext
from router.contracts.evidence import Evidence
from router.contracts.response import (
    NO_ROUTE,
    Attempt,
    Decided,
    EventSink,
    FlowVersion,
    Latency,
    QueryResponse,
    ResponseWarning,
    Routing,
    Usage,
    Worker,
)
from router.contracts.routing import RoutingSignals
from router.pipeline.events import EventStream
from router.pipeline.provenance import Provenance
from router.pipeline.timeline import RunningStep, Timeline

Stage = Literal["route", "retrieve", "synthesize"]


class Routed(NamedTuple):
    """The question that was classified last."""

    question: str = ""
    vector: Vector | None = None
    signals: RoutingSignals = RoutingSignals(probabilities={})
    shipped_probabilities: dict[str, float] = {}
    thresholds: dict[str, float] = {}


class Tried(NamedTuple):
    """One route's try at an answer, whether or not the answer stood."""

    route: str
    answer: Answer | None
    support: float | None
    usage: Usage
    latency_ms: float


@dataclass
class FlowRecord:
    """What a flow adds to a response and to a run's record."""

    version: FlowVersion | None = None
    stored: dict[str, Any] | None = None
    decision: Decided | None = None
    workers: list[Worker] = field(default_factory=list)
    review_id: str | None = None
    checkpoint: dict[str, Any] | None = None
    """What it takes to resume the flow, while it waits for that review."""


class RunRecorder:
    def __init__(
        self,
        context: QueryContext,
        listener: EventSink | None = None,
        conversation_id: str | None = None,
    ) -> None:
        self.context, self.conversation_id = context, conversation_id
        self.events, self.timeline, self.provenance = (
            EventStream(listener),
            Timeline(),
            Provenance(),
        )
        self.worker: str | None = None
        self.span = RunningStep(0)
        """The step that is running."""
        self.resolved_query: str | None = None
        self.routed, self.evidence, self.flow = Routed(), Evidence(), FlowRecord()
        self.reasons: list[str] = []
        self.attempts: list[Attempt] = []
        self.tried: list[Tried] = []
        self.warnings: list[ResponseWarning] = []
        self._ms_before_pause, self._calls_before_pause = 0.0, 0
        self._microseconds = Counter[str]()
        self._attempt_began = context.started, 0

    @property
    def route(self) -> str:
        return self.attempts[-1].route if self.attempts else NO_ROUTE

    @property
    def routing(self) -> Routing:
        return Routing(
            probabilities=self.routed.signals.probabilities,
            thresholds=self.routed.thresholds,
            reason="; ".join(self.reasons),
            attempts=self.attempts,
        )

    @property
    def calls(self) -> list[Completion]:
        return self.context.budget.calls

    @property
    def unbilled_calls(self) -> list[Completion]:
        """Those since the last pause, if there was one."""
        return self.calls[self._calls_before_pause :]

    @property
    def latency(self) -> Latency:
        stages = {s: self._microseconds[s] / 1000 for s in ("route", "retrieve", "synthesize")}
        saved = _saved_ms(self.calls)
        stages["synthesize"] += saved
        stages["total"] = self._ms_before_pause + _ms_since(self.context.started) + saved
        return Latency(**{stage: round(ms, 1) for stage, ms in stages.items()})

    def for_worker(self, name: str, budget: Budget, timeout_s: float) -> "RunRecorder":
        own = replace(self.context, budget=budget, timeout_s=timeout_s, started=time.perf_counter())
        worker = RunRecorder(own)
        worker.worker, worker.timeline, worker.provenance = name, self.timeline, self.provenance
        return worker

    def add_time_of(self, workers: Sequence["RunRecorder"]) -> None:
        """The slowest one's, since they ran side by side."""
        slowest = max(workers, key=lambda each: each._microseconds.total())
        self._microseconds += slowest._microseconds

    def carry_on_from(self, paused: QueryResponse, calls: Sequence[Completion]) -> None:
        """Waiting for a review is no part of the latency, and the deadline starts again.

        The earlier `calls` count against the query's budget, but have been billed already.
        """
        self.context = replace(self.context, run_id=paused.run_id)
        self.context.budget.calls, self.context.budget.spent = [*calls], spend_of(calls)
        self.resolved_query, self.flow.version = paused.resolved_query, paused.flow
        self.routed = self.routed._replace(thresholds=paused.routing.thresholds)
        self.attempts, self.warnings = [*paused.routing.attempts], [*paused.warnings]
        self.reasons = [paused.routing.reason] if paused.routing.reason else []
        stages = paused.latency_ms.model_dump()
        self._ms_before_pause, self._calls_before_pause = stages.pop("total"), len(calls)
        self._microseconds.update({stage: int(ms * 1000) for stage, ms in stages.items()})

    @contextmanager
    def step(self, name: str, kind: str | None = None) -> Iterator[RunningStep]:
        enclosing = self.span
        try:
            with self.timeline.step(name, kind or name, self.worker, self.calls) as self.span:
                yield self.span
        finally:
            self.span = enclosing

    @contextmanager
    def timed(self, stage: Stage) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self._microseconds[stage] += int((time.perf_counter() - started) * 1e6)

    def used(self, evidence: Evidence) -> None:
        """By the step that is running."""
        self.span.used(evidence)
        self.provenance.used(evidence)

    def warn(self, code: str, message: str) -> None:
        self.note(ResponseWarning(code=code, message=message))

    def note(self, warning: ResponseWarning | None) -> None:
        if warning and warning not in self.warnings:
            self.warnings.append(warning)

    async def start_attempt(self, route: str) -> None:
        self.warnings += [w for w in self.evidence.warnings if w.code == "no_plan"]
        if self.events.has_opened:
            await self.events.reset("".join(self.reasons[-1:]))
        self.attempts.append(Attempt(route=route, support=None))
        self.evidence, self._attempt_began = Evidence(), (time.perf_counter(), len(self.calls))
        await self.events.route(self.context.run_id, route, self.routing)

    async def continue_attempt(self, evidence: Evidence) -> None:
        """With other evidence. What the attempt has spent so far still counts as its own."""
        self.evidence = evidence
        if self.attempts[-1].support is not None:
            self.tried.pop()
            await self.events.reset("".join(self.reasons[-1:]))
            await self.events.route(self.context.run_id, self.route, self.routing)

    async def open_stream(self) -> None:
        """A stream opens with its route, and a flow may end without taking one."""
        if not self.events.has_opened:
            await self.events.route(self.context.run_id, self.route, self.routing)

    async def show(self, evidence: Evidence) -> None:
        self.evidence = evidence
        await self.open_stream()
        await self.events.sources(evidence)

    def scored(self, answer: Answer | None, support: float) -> None:
        self.attempts[-1] = Attempt(route=self.route, support=support)
        self.tried.append(Tried(self.route, answer, support if answer else None, *self._bill))

    def billed_again(self) -> None:
        """For what the attempt has spent since it was scored, if it was."""
        if self.attempts[-1].support is not None:
            usage, latency_ms = self._bill
            self.tried[-1] = self.tried[-1]._replace(usage=usage, latency_ms=latency_ms)

    @property
    def _bill(self) -> tuple[Usage, float]:
        since, first_call = self._attempt_began
        calls = self.calls[first_call:]
        return Usage.of(calls), round(_ms_since(since) + _saved_ms(calls), 1)


def _saved_ms(calls: Sequence[Completion]) -> float:
    """It is added to the latency, so that an eval's cached replies don't flatter it."""
    return sum(call.saved_ms for call in calls)


def _ms_since(started: float) -> float:
    return (time.perf_counter() - started) * 1000
