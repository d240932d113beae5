"""Answers a repeated query as it was answered before, while nothing behind that has changed."""

import time
from datetime import UTC, datetime
from typing import NamedTuple

from pydantic import BaseModel

from core.models.llm import Completion
from core.records.access import AccessScope
from core.records.documents import digest
from core.stores.answers import AnswerStore, CollectionState, StoredAnswer
from core.stores.catalog import Collection
from router.contracts.policy import Policy
from router.contracts.request import QueryRequest
from router.contracts.response import CachedFrom, Event, EventSink, QueryResponse, Usage
from router.flows.library import Flow
from router.pipeline.recorder import RunRecorder
from router.pipeline.timeline import StepRecord, Timeline
from router.runs.settings import CacheSettings

_HOUR_S = 3600
# Listed by what may be kept, so that a warning added later isn't until someone shows it to be safe.
_WOULD_RECUR = {
    *("no_documents", "nothing_related", "no_support", "unclear_person", "flow_abstained"),
    *("claims_removed", "citation_dropped", "citation_added", "older_source_differs"),
    *("evidence_cut", "map_reduce", "context_assumed", "usage_estimated", "no_connection"),
    *("no_plan", "rows_left_out", "sources_cut", "tables_combined", "tables_not_indexed"),
    *("partly_enriched", "decision_uncalibrated"),
}
_SHAPE_NO_ANSWER = {"stream", "cache", "conversation_id"}  # a conversation's turns are `history`


class Entry(BaseModel):
    response: QueryResponse
    steps: list[StepRecord]
    documents: dict[str, bool]
    """Each that it used, and whether the answer may quote it."""


class Slot(NamedTuple):
    """A query's place in the cache, as it was before the query read anything."""

    key: str
    policy: Policy
    state: CollectionState
    asked_at: float
    found: StoredAnswer | None


class AnswerCache:
    def __init__(self, store: AnswerStore, settings: CacheSettings, setup: str) -> None:
        """`setup` is a digest of the code, the models and the config that this process runs."""
        self._store, self._settings, self._setup = store, settings, setup

    def look_up(
        self,
        request: QueryRequest,
        access: AccessScope,
        collection: Collection,
        policy: Policy,
        flow: Flow | None,
    ) -> Slot:
        """`request` has its conversation's earlier turns."""
        is_shared = self._settings.shared and not request.history
        key = digest(
            request.model_dump(mode="json", exclude=_SHAPE_NO_ANSWER),
            access.filter_digest,
            None if is_shared else access.key,
            flow and flow.version.version,
            policy.version,
            self._setup,
        )
        now = time.time()
        state, found = self._store.look_up(collection, key, now)
        is_fresh = found and 0 <= now - found.created_at < self._settings.max_age_hours * _HOUR_S
        return Slot(key, policy, state, now, found if is_fresh and request.cache else None)


def to_keep(slot: Slot, response: QueryResponse, recorder: RunRecorder) -> StoredAnswer | None:
    """None unless asking again would come to the same."""
    budget = recorder.context.budget
    routes = [each.route for each in response.routing.attempts] + [
        w.route for w in response.workers
    ]
    if (
        response.cached
        or response.status in ("failed", "pending_review")
        or any(warning.code not in _WOULD_RECUR for warning in response.warnings)
        or budget.refused_by_parent  # the day's quota, and not the request, shaped it
        or budget.has_failed_call  # a step may have gone on without its model
        or not all(map(_is_whole, budget.calls))
        or ("global" in routes and slot.state.communities_are_behind)
    ):
        return None
    entry = Entry(
        response=response, steps=recorder.timeline.steps, documents=recorder.provenance.documents()
    )
    since = slot.asked_at, slot.state.last_change, slot.state.summaries
    return StoredAnswer(slot.key, response.run_id, *since, entry.model_dump_json())


def _is_whole(call: Completion) -> bool:
    return bool(call.text.strip() or call.probabilities) and not (call.refused or call.truncated)


async def replay(
    found: StoredAnswer, recorder: RunRecorder, listener: EventSink | None
) -> QueryResponse:
    """As a run of its own, with the first one's steps and documents, but no time and no bill."""
    entry = Entry.model_validate_json(found.content)
    first = entry.response
    free = {"start_ms": 0.0, "end_ms": 0.0, "model_calls": []}
    recorder.timeline = Timeline([step.model_copy(update=free) for step in entry.steps])
    recorder.attempts = first.routing.attempts
    recorder.provenance.read(entry.documents)
    recorder.provenance.quoted(id_ for id_, is_quoted in entry.documents.items() if is_quoted)
    asked_at = datetime.fromtimestamp(found.created_at, UTC)
    response = first.model_copy(
        update={
            "run_id": recorder.context.run_id,
            "cached": CachedFrom(run_id=found.run_id, created_at=asked_at),
            "conversation_id": recorder.conversation_id,
            "usage": Usage.of([]),
            "latency_ms": recorder.latency,
            "warnings": [each for each in first.warnings if each.code != "usage_estimated"],
        }
    )
    if listener:
        for event in _events(response):
            await listener(event)
    return response


def _events(response: QueryResponse) -> list[Event]:
    route = response.model_dump(include={"run_id", "route"})
    return [
        Event("route", route | response.routing.model_dump(exclude={"attempts"})),
        Event("sources", response.model_dump(include={"sources", "paths"})),
        *([Event("delta", {"text": response.answer})] if response.answer else []),
    ]


def forget_some_expired(store: AnswerStore, settings: CacheSettings) -> bool:
    """False once there are no more."""
    most = settings.max_answers if settings.enabled else 0
    return store.forget_some(time.time() - settings.max_age_hours * _HOUR_S, most)
