"""What happens to one query, noted as it happens and then turned into the response."""

import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from core.reach import Reach
from router.budget import Ledger
from router.decision import Signals
from router.evidence import Evidence
from router.facts.tabling import Tabling
from router.response import (
    Attempt,
    Event,
    EventSink,
    Latency,
    Notice,
    QueryResponse,
    Routing,
    Status,
    Usage,
)
from router.synthesis.citations import cited_numbers
from router.synthesis.draft import Draft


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
    _started: float = field(default_factory=time.perf_counter)
    _microseconds: Counter[str] = field(default_factory=Counter)
    _streamed: str = ""
    _attempt_began: tuple[float, Usage] = field(init=False)

    @property
    def seconds_left(self) -> float:
        return self.timeout_s - (time.perf_counter() - self._started)

    @contextmanager
    def timed(self, stage: Literal["route", "retrieve", "synthesize"]) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self._microseconds[stage] += int((time.perf_counter() - started) * 1e6)

    def warn(self, code: str, message: str) -> None:
        if (notice := Notice(code=code, message=message)) not in self.warnings:
            self.warnings.append(notice)

    async def start_attempt(self, route: str) -> None:
        if self.attempts:
            self.warnings += [w for w in self.evidence.warnings if w.code == "no_plan"]
            await self._reset(self.reasons[-1])
        self.attempts.append(Attempt(route=route, support=None))
        self.evidence = Evidence(())
        self._attempt_began = time.perf_counter(), self.ledger.usage
        routing = self._routing().model_dump(exclude={"attempts"})
        await self._emit(Event("route", {"run_id": self.run_id, "route": route, **routing}))

    async def found(self, evidence: Evidence) -> None:
        self.evidence = evidence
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
        if self._streamed:
            await self._reset(cause)

    def scored(self, draft: Draft | None, support: float) -> None:
        route, (since, spent) = self.attempts[-1].route, self._attempt_began
        self.attempts[-1] = Attempt(route=route, support=support)
        bill = self.ledger.usage_since(spent), _milliseconds_since(since)
        self.tried.append(Tried(route, draft, support if draft else None, *bill))

    async def answered(self, model: str) -> QueryResponse:
        """With the last draft."""
        draft = self.tried[-1].draft
        assert draft
        if not draft.text.startswith(self._streamed):
            await self._reset("the reply began with the model's reasoning")
        if rest := draft.text.removeprefix(self._streamed):
            await self.stream(rest)
        self.warnings += draft.warnings
        return self._response("answered", draft.text, model)

    async def abstained(self, code: str, message: str) -> QueryResponse:
        if self._streamed:
            await self._reset(message)
        self.warn(code, message)
        return self._response("abstained")

    def retrieved(self) -> QueryResponse:
        return self._response("retrieved")

    def failed(self, code: str, message: str) -> QueryResponse:
        """For the record. The caller gets an error instead."""
        self.warn(code, message)
        return self._response("failed")

    async def _reset(self, reason: str) -> None:
        self._streamed = ""
        await self._emit(Event("reset", {"reason": reason}))

    async def _emit(self, event: Event) -> None:
        if self.listener:
            await self.listener(event)

    def _routing(self) -> Routing:
        reason = "; ".join(self.reasons)
        chances = self.signals.probabilities
        return Routing(probabilities=chances, reason=reason, attempts=self.attempts)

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
        return QueryResponse(
            run_id=self.run_id,
            status=status,
            answer=answer,
            answered_by=model,
            route=self.attempts[-1].route,
            routing=self._routing(),
            sources=self.evidence.sources(cited_numbers(answer or "")),
            paths=self.evidence.source_paths(),
            computation=self.evidence.computation,
            usage=self.ledger.usage,
            latency_ms=Latency(total=_milliseconds_since(self._started), **stages),
            warnings=[*self.evidence.warnings, *self.warnings],
        )


def _milliseconds_since(started: float) -> float:
    return round((time.perf_counter() - started) * 1000, 1)
