"""Recorded queries. A record holds no copy of its sources' text, which a deletion would miss."""

import time
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, Field

from core.errors import NotFound
from core.reach import Reach
from core.stores.runs import StoredRun
from core.stores.stores import Stores
from core.text.values import DAY_S
from core.validation import Strict
from router.request import QueryRequest
from router.response import Latency, QueryResponse, Usage


class RunSummary(BaseModel):
    run_id: str
    created_at: datetime
    collection: str
    query: str
    status: str
    route: str
    answer: str | None
    usage: Usage
    latency_ms: Latency


class Run(QueryResponse):
    """A response as it was sent. A source's `text` is empty if its passage is gone."""

    created_at: datetime
    collection: str
    query: str
    request: QueryRequest


class RunSettings(Strict):
    keep_days: float | None = Field(None, ge=0)
    """Unset, runs are kept for good. 0 records none."""


class RunHistory:
    def __init__(self, stores: Stores, settings: RunSettings) -> None:
        self._stores, self._keep_days = stores, settings.keep_days

    def record(self, request: QueryRequest, response: QueryResponse, reach: Reach) -> None:
        if self._keep_days != 0:
            texts: dict[str, Any] = {
                "sources": {"__all__": {"text"}},
                "computation": {"rows": {"__all__": {"cells"}}},
            }
            kept = response.model_dump(mode="json", exclude=texts)
            asked = request.model_dump(mode="json")
            self._stores.runs.add(
                StoredRun(
                    response.run_id, request.collection, time.time(), asked, kept, reach.fence
                )
            )

    def forget_some_expired(self) -> bool:
        """False once there are no more."""
        if self._keep_days is None:
            return False
        return self._stores.runs.forget_some_before(time.time() - self._keep_days * DAY_S)

    def newest(self, reach: Reach, limit: int, offset: int) -> tuple[list[RunSummary], int]:
        runs, total = self._stores.runs.newest(reach, limit, offset)
        return [RunSummary.model_validate(_fields(run)) for run in runs], total

    def get(self, run_id: str, reach: Reach) -> Run:
        run = self._stores.runs.find(run_id, reach)
        if run is None:
            raise NotFound(f"There is no run {run_id!r}. GET /runs lists them.")
        sources = {int(source["passage_id"], 16): source for source in run.response["sources"]}
        collection = self._stores.catalog.find_collection(run.collection)
        held = self._stores.catalog.passages(collection, sources) if collection else {}
        where = reach.narrowed()
        texts = {p.id: p.text for p in held.values() if where.admits(p.document_id, p.metadata)}
        filled = [source | {"text": texts.get(id_, "")} for id_, source in sources.items()]
        return Run.model_validate(_fields(run) | {"sources": filled, "request": run.request})


def _fields(run: StoredRun) -> dict[str, object]:
    created_at = datetime.fromtimestamp(run.created_at, UTC)
    return run.response | {
        "created_at": created_at,
        "collection": run.collection,
        "query": run.request["query"],
    }
