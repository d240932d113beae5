"""Asks open gaps again when documents change, and closes those that now have an answer.

It goes to the engine directly, so it records no run and spends no caller's daily limit.
"""

import asyncio
from asyncio import to_thread
from collections import defaultdict
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from core.errors import (
    DeadlinePassed,
    IndexMismatch,
    InvalidInput,
    ModelError,
    ModelTimeout,
    ModelUnavailable,
    Overloaded,
)
from core.models.budget import spend_of
from core.models.encoder import Encoder
from core.records.access import AccessScope
from core.records.documents import digest
from core.records.filters import Filter
from core.stores.catalog import STAGING_PREFIX, Collection
from core.stores.gaps import StoredGap, last_change_seen
from core.stores.stores import Stores
from core.text.files import parse_record
from core.text.terms import phrase
from router.contracts.answer import gist
from router.contracts.request import QueryRequest
from router.contracts.response import QueryResponse
from router.engine import Engine
from router.runs.gaps import MOST_RUNS
from service.app.background import turn
from service.app.callers import Caller
from service.app.quotas import DailyQuotas
from service.app.tracing import Tracing
from service.config import Config
from service.config.keys import Quota

_QUESTIONS_A_ROUND = 50  # in each collection
_PASSAGES_CHECKED = 10
_POLL_S = 0.1


class _NotNow(Exception):
    """The day's tokens are spent, or a caller needs the model."""


@dataclass
class GapRetries:
    stores: Stores
    engine: Engine
    encoder: Encoder
    config: Config
    quotas: DailyQuotas
    tracing: Tracing
    is_busy: Callable[[], bool]
    """A caller's query is running."""
    is_syncing: Callable[[str], bool]
    """A source is still changing that collection."""
    shares_model: bool
    """It runs in this process, where a caller would have to wait for it."""
    _spent_on: date | None = None

    async def round(self) -> None:
        if not self.config.gaps.daily_tokens:
            return
        async with turn(self.stores.database, "gaps") as is_mine:
            collections = await to_thread(self.stores.catalog.every_collection) if is_mine else []
            collections = await to_thread(self.stores.gaps.with_untried, collections)
            with suppress(_NotNow, Overloaded):
                for collection in filter(self._can_ask, collections):
                    if await to_thread(self.is_syncing, collection.name):
                        continue
                    due = await to_thread(self.stores.gaps.due, collection, MOST_RUNS)
                    for alike in _by_question(due, collection)[:_QUESTIONS_A_ROUND]:
                        await self._retry(alike, collection)

    def _can_ask(self, collection: Collection) -> bool:
        try:
            collection.check_built_with(self.encoder.identity)
        except IndexMismatch:
            return False
        return not collection.name.startswith(STAGING_PREFIX)

    async def _retry(self, alike: Sequence[StoredGap], collection: Collection) -> None:
        try:
            if await self._has_new_evidence(alike[0], collection):
                response = await self._ask(alike[0], collection)
                closed = await to_thread(self._settled_by, response, alike, collection)
                await to_thread(self.stores.gaps.move, closed, "closed")
        except (ModelUnavailable, ModelTimeout):
            raise
        except (InvalidInput, ModelError, DeadlinePassed):
            pass  # it would fail alike in each round, and hold up the others
        await to_thread(self.stores.gaps.mark_tried, [each.run_id for each in alike], collection)

    async def _has_new_evidence(self, gap: StoredGap, collection: Collection) -> bool:
        """A search finds that out, so most changes cost most gaps no call to a model."""
        top_k = min(_PASSAGES_CHECKED, self.config.query.max_top_k)
        found = await self._ask(gap, collection, synthesize=False, rerank=False, top_k=top_k)
        ids = {source.document_id for source in found.sources}
        return await to_thread(self.stores.gaps.changed_since, collection, gap.last_tried, ids)

    def _settled_by(
        self, response: QueryResponse, alike: Sequence[StoredGap], collection: Collection
    ) -> list[str]:
        """A rejected answer needs a different one in its place, from a document that changed."""
        if response.status != "answered" or not response.answer:
            return []
        answer, changed_since = gist(response.answer), self.stores.gaps.changed_since
        cited = {source.document_id for source in response.sources if source.cited}
        return [
            each.run_id
            for each in alike
            if each.is_unanswered
            or (
                answer != gist(each.rejected_answer or "")
                and changed_since(collection, each.last_tried, cited)
            )
        ]

    async def _ask(self, gap: StoredGap, collection: Collection, **fields: object) -> QueryResponse:
        """Under the filters that it was asked with."""
        asked = {"query": gap.question, "filter": gap.filter, "as_of": gap.as_of}
        request = parse_record(asked | fields | {"collection": collection.name}, "", QueryRequest)
        access = AccessScope(filter=None if gap.key_filter is None else Filter(**gap.key_filter))
        limit = Quota(daily_tokens=self.config.gaps.daily_tokens)
        quota = await self.quotas.of(Caller("read", name="trivium:gaps", quota=limit))
        assert quota
        if quota.day == self._spent_on or (self.shares_model and self.is_busy()):
            raise _NotNow
        recorder = self.engine.admit(request, None, access, quota)
        work = self.engine.run(request, recorder)
        if request.synthesize:
            work = self.tracing.traced("gap", work, recorder, request)
        try:
            response = await self._giving_way(work)
        finally:
            await asyncio.shield(to_thread(quota.save, spend_of(recorder.calls)))
        if recorder.context.budget.refused_by_parent and response.status == "abstained":
            self._spent_on = quota.day
            raise _NotNow
        return response

    async def _giving_way(self, work: Coroutine[Any, Any, QueryResponse]) -> QueryResponse:
        task = asyncio.create_task(work)
        try:
            while not task.done():
                await asyncio.wait([task], timeout=_POLL_S)
                if self.shares_model and self.is_busy() and not task.done():
                    raise _NotNow
            return task.result()
        finally:
            task.cancel()
            await asyncio.wait([task])


def _by_question(due: Sequence[StoredGap], collection: Collection) -> list[list[StoredGap]]:
    """Those that have waited longest come first, among the lists and within each."""
    alike = defaultdict(list)
    for gap in sorted(due, key=lambda gap: last_change_seen(gap.last_tried, collection)):
        alike[digest(phrase(gap.question), gap.filter, gap.as_of, gap.key_filter)].append(gap)
    return [*alike.values()]
