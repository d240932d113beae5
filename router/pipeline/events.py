"""The events that a streaming caller gets before the response."""

from typing import Any

from router.contracts.evidence import Evidence
from router.contracts.response import Event, EventSink, Routing
from router.pipeline.sources import paths_of, sources_of


class EventStream:
    """It knows what has been sent, so that text which no longer stands is taken back."""

    def __init__(self, listener: EventSink | None) -> None:
        self._listener = listener
        self.shows_drafts = listener is not None
        """False where text mustn't be seen before it is final."""
        self.has_opened = False
        self._text = ""
        self._evidence: Evidence | None = None

    async def route(self, run_id: str, route: str, routing: Routing) -> None:
        self.has_opened = True
        named = {"run_id": run_id, "route": route}
        await self._send(Event("route", named | routing.model_dump(exclude={"attempts"})))

    async def sources(self, evidence: Evidence) -> None:
        self._evidence = evidence
        if self._listener:
            data: dict[str, Any] = {
                "sources": [source.model_dump() for source in sources_of(evidence)],
                "paths": [path.model_dump() for path in paths_of(evidence)],
            }
            await self._send(Event("sources", data))

    def has_sent(self, evidence: Evidence) -> bool:
        return evidence is self._evidence

    async def text(self, piece: str) -> None:
        self._text += piece
        await self._send(Event("delta", {"text": piece}))

    async def end_with(self, answer: str) -> None:
        if not answer.startswith(self._text):
            await self.reset("the answer was revised")
        if rest := answer.removeprefix(self._text):
            await self.text(rest)

    async def retract(self, reason: str) -> None:
        if self._text:
            await self.reset(reason)

    async def reset(self, reason: str) -> None:
        self._text = ""
        await self._send(Event("reset", {"reason": reason}))

    async def _send(self, event: Event) -> None:
        if self._listener:
            await self._listener(event)
