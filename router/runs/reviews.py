"""The runs that wait for a review."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache

from core.errors import Conflict, NotFound
from core.records.access import AccessScope
from core.stores.runs import RunStore, StoredReview, StoredRun
from core.text.citations import cited_numbers
from router.contracts.request import QueryRequest
from router.contracts.response import FlowVersion
from router.flows.format import ReviewStep, branch_id
from router.flows.library import Flow
from router.flows.pausing import Checkpoint, Pause
from router.pipeline.timeline import StepRecord
from router.runs.history import RunHistory, recorded_response
from router.runs.records import Review


class Reviews:
    def __init__(self, store: RunStore, history: RunHistory) -> None:
        self._store, self._history = store, history

    def waiting(self, access: AccessScope, limit: int, offset: int) -> tuple[list[Review], int]:
        found, total = self._store.paused(access, limit, offset)
        flow_of = cache(self._history.flow)  # a page's reviews are mostly of one flow
        return [self._shown(self._pause(*each, flow_of), each[1], access) for each in found], total

    def find(self, review_id: str, access: AccessScope) -> Pause:
        run_id = review_id.partition("-")[0]
        found, _ = self._store.paused(access, 1, 0, run_id) if run_id else ([], 0)
        if found and found[0][1].id == review_id:
            return self._pause(*found[0], self._history.flow)
        run = self._store.find(run_id, access.model_copy(update={"key": None}))
        if run and any(step["kind"] == "review" for step in run.steps):
            now = f"waits as {found[0][1].id}" if found else f"is {run.response['status']}"
            raise Conflict(f"Review {review_id[:80]} has been settled already. Its run {now}.")
        raise NotFound(f"There is no review {review_id[:80]!r}. GET /reviews lists them.")

    def _pause(
        self, run: StoredRun, review: StoredReview, flow_of: Callable[[FlowVersion], Flow]
    ) -> Pause:
        response = recorded_response(run)
        assert response.flow
        return Pause(
            review.id,
            flow_of(response.flow),
            QueryRequest.model_validate(run.request),
            response,
            [StepRecord.model_validate(step) for step in run.steps],
            Checkpoint.model_validate(review.checkpoint),
            max(time.time() - review.created_at, 0) * 1000,
        )

    def _shown(self, pause: Pause, review: StoredReview, access: AccessScope) -> Review:
        state, request, response = pause.checkpoint.state, pause.request, pause.response
        step, answer = pause.flow.definition.steps[state.step], state.answer
        assert response.flow and isinstance(step, ReviewStep)
        cited = cited_numbers(answer.text) if answer else []
        sources = self._history.with_text(request.collection, response.sources, access)
        return Review(
            id=review.id,
            run_id=review.run_id,
            created_at=datetime.fromtimestamp(review.created_at, UTC),
            collection=request.collection,
            flow=response.flow,
            step=state.step,
            query=response.resolved_query or request.query,
            inputs=state.inputs,
            draft=answer and answer.text,
            support=answer and answer.support,
            decision=state.decision,
            options=[*pause.options],
            sources=[each.model_copy(update={"cited": each.number in cited}) for each in sources],
            notes=state.notes,
            rejections_left=step.max_rejections - state.taken[branch_id(state.step, 0)],
            may_read_run=self._store.find(review.run_id, access) is not None,
        )
