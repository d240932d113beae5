"""Records runs and reads them back. A record holds no copy of its sources' text."""

import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from core.errors import NotFound
from core.records.access import AccessScope
from core.records.documents import DEFAULT_COLLECTION
from core.stores.answers import StoredAnswer
from core.stores.catalog import Collection
from core.stores.feedback import StoredFeedback
from core.stores.gaps import place_of
from core.stores.runs import RunContext, RunFilter, StoredReview, StoredRun
from core.stores.stores import Stores
from core.text.dates import DAY_S
from router.contracts.answer import NO_DOCUMENTS, NO_SUPPORT, NOTHING_RELATED
from router.contracts.request import QueryRequest
from router.contracts.response import CELLS, FlowVersion, QueryResponse, Source
from router.contracts.routing import AUTO
from router.flows.charts import Chart, chart_of, default_branches, default_chart
from router.flows.library import Flow
from router.pipeline.recorder import RunRecorder
from router.runs.conversations import conversation_of, owner_of
from router.runs.records import Conversation, RecordedFeedback, Run, RunSearch, RunSummary
from router.runs.settings import USUAL_KEEP_DAYS, RunSettings

_NOT_KEPT: dict[str, Any] = {
    "sources": {"__all__": {"text"}},
    "computation": CELLS,
    "precedents": True,  # other runs' answers, which a deletion would miss here
}
_UNANSWERED = {reason.code for reason in (NO_DOCUMENTS, NO_SUPPORT, NOTHING_RELATED)}


class RunHistory:
    def __init__(self, stores: Stores, settings: RunSettings) -> None:
        self._stores, self._keep_days = stores, settings.keep_days
        self.is_on = settings.keep_days != 0

    def record(
        self,
        request: QueryRequest,
        response: QueryResponse,
        recorder: RunRecorder,
        collection: Collection,
        borrowed: Iterable[str] = (),
        settles: str | None = None,
        answer: StoredAnswer | None = None,
    ) -> None:
        """`collection` is as it was before the query read anything.

        `borrowed` are the documents that a follow-up's wording came from, by earlier turns.
        `answer` goes into the cache.
        """
        if not (self.is_on or settles):
            return
        steps, flow, now = recorder.timeline.steps, response.flow, time.time()
        key_filter = recorder.context.access.filter
        run = StoredRun(
            response.run_id,
            request.collection,
            now,
            request.model_dump(mode="json", exclude={"history"}),
            response.model_dump(mode="json", exclude=_NOT_KEPT),
            recorder.context.access.filter_digest,
            flow.name if flow else None,
            owner_of(request, recorder.context.access),
            conversation_of(request.collection, request.conversation_id, recorder.context.access),
            [step.model_dump(mode="json") for step in steps],
            [step.branch for step in steps if step.branch],
            recorder.context.access.key,
            state_of(collection) if _rests_on_everything(response) else None,
            key_filter.model_dump(mode="json") if key_filter else None,
            request.route == AUTO and _is_unanswered(response),  # another route may answer it
            place_of(collection),
        )
        used = recorder.provenance.documents() | dict.fromkeys(borrowed, True)
        version = (flow.version, recorder.flow.stored) if flow and recorder.flow.stored else None
        review = None
        if recorder.flow.review_id and recorder.flow.checkpoint:
            review = StoredReview(run.id, recorder.flow.review_id, now, recorder.flow.checkpoint)
        self._stores.runs.add(run, RunContext(collection, used, version, review, settles, answer))

    def forget_some_expired(self) -> bool:
        """False once there are no more."""
        days = USUAL_KEEP_DAYS if self._keep_days is None else self._keep_days
        return self._stores.forget_some_runs(
            time.time() - days * DAY_S, self._keep_days is not None
        )

    def newest(
        self, access: AccessScope, limit: int, offset: int, search: RunSearch | None = None
    ) -> tuple[list[RunSummary], int]:
        search = search or RunSearch()
        collection = search.collection or DEFAULT_COLLECTION
        conversation = conversation_of(collection, search.conversation_id, access)
        only = RunFilter(search.flow, conversation, search.verdict, search.search)
        runs, total = self._stores.runs.newest(access, limit, offset, only)
        given = self._stores.feedback.of(run.id for run in runs)
        return [RunSummary.model_validate(_fields(run, given.get(run.id))) for run in runs], total

    def find(self, run_id: str, access: AccessScope) -> StoredRun:
        if run := self._stores.runs.find(run_id, access):
            return run
        raise NotFound(
            f"There is no run {run_id[:80]!r}. GET /runs and `trivium runs list` list them."
        )

    def get(self, run_id: str, access: AccessScope) -> Run:
        return self._whole(self.find(run_id, access), access)

    def conversations(
        self, access: AccessScope, limit: int, offset: int, search: str | None = None
    ) -> tuple[list[Conversation], int]:
        found, total = self._stores.runs.conversations(access, limit, offset, search)
        return [Conversation.model_validate(each._asdict()) for each in found], total

    def turns(
        self, collection: str, conversation_id: str, access: AccessScope, limit: int, offset: int
    ) -> tuple[list[Run], int]:
        """Oldest first, from a page that is counted back from the latest."""
        only = RunFilter(conversation=conversation_of(collection, conversation_id, access))
        found, total = self._stores.runs.newest(access, limit, offset, only)
        if not total:
            raise NotFound(
                f"You have no conversation {conversation_id[:80]!r} in {collection!r}. "
                "It may have expired."
            )
        return [self._whole(run, access) for run in reversed(found)], total

    def _whole(self, run: StoredRun, access: AccessScope) -> Run:
        response = recorded_response(run)
        attempts = response.routing.attempts
        fields = _fields(run, self._stores.feedback.of([run.id]).get(run.id)) | {
            "request": run.request,
            "sources": self.with_text(run.collection, response.sources, access),
            "chart": self.chart(response.flow),
            "branches": run.branches if run.flow else default_branches(response.status, attempts),
            "steps": _without_decisions(run.steps) if response.review_id else run.steps,
        }
        return Run.model_validate(fields)

    def with_text(self, name: str, sources: Sequence[Source], access: AccessScope) -> list[Source]:
        """A recorded run's sources, filled in from the passages that are still there."""
        catalog = self._stores.catalog
        collection, ids = catalog.find_collection(name), (int(s.passage_id, 16) for s in sources)
        held = catalog.passages(collection, ids).values() if collection else ()
        texts = {
            p.public_id: p.text for p in held if access.admits(name, p.document_id, p.metadata)
        }
        return [s.model_copy(update={"text": texts.get(s.passage_id, "")}) for s in sources]

    def flow(self, version: FlowVersion) -> Flow:
        return Flow.model_validate(self._stores.runs.flow_version(version.version))

    def chart(self, version: FlowVersion | None) -> Chart:
        if version is None:
            return default_chart()
        return chart_of(self.flow(version)).model_copy(update={"version": version.version})


def state_of(collection: Collection) -> str:
    return f"{collection.last_change}:{collection.documents}:{collection.passages}"


def _is_unanswered(response: QueryResponse) -> bool:
    codes = {warning.code for warning in response.warnings}
    return response.status == "abstained" and bool(codes & _UNANSWERED)


def _rests_on_everything(response: QueryResponse) -> bool:
    routes = {response.route, *(worker.route for worker in response.workers)}
    return bool(routes & {"facts", "global"})


def recorded_response(run: StoredRun) -> QueryResponse:
    sources = [source | {"text": ""} for source in run.response["sources"]]
    return QueryResponse.model_validate(run.response | {"sources": sources})


def _without_decisions(steps: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Until it has been reviewed, a decision is the reviewer's alone to see."""
    return [step | {"note": None} if step["kind"] in ("rule", "decide") else step for step in steps]


def _fields(run: StoredRun, given: StoredFeedback | None) -> dict[str, object]:
    feedback = given and RecordedFeedback.model_validate(
        {name: getattr(given, name) for name in RecordedFeedback.model_fields}
    )
    return run.response | {
        "created_at": datetime.fromtimestamp(run.created_at, UTC),
        "collection": run.collection,
        "query": run.request["query"],
        "feedback": feedback,
    }
