"""Recorded queries. A record holds no copy of its sources' text, which a deletion would miss."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import BaseModel

from core.errors import NotFound
from core.stores.runs import StoredRun
from core.stores.stores import Stores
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


class RunHistory:
    """Where a method takes `collections`, None means all of them."""

    def __init__(self, stores: Stores) -> None:
        self._stores = stores

    def record(self, request: QueryRequest, response: QueryResponse) -> None:
        kept = response.model_dump(mode="json", exclude={"sources": {"__all__": {"text"}}})
        asked = request.model_dump(mode="json")
        self._stores.runs.add(response.run_id, request.collection, asked, kept)

    def newest(
        self, collections: Sequence[str] | None, limit: int, offset: int
    ) -> tuple[list[RunSummary], int]:
        runs, total = self._stores.runs.newest(collections, limit, offset)
        return [RunSummary.model_validate(_fields(run)) for run in runs], total

    def get(self, run_id: str, collections: Sequence[str] | None) -> Run:
        run = self._stores.runs.find(run_id, collections)
        if run is None:
            raise NotFound(f"There is no run {run_id!r}. GET /runs lists them.")
        sources = {int(source["passage_id"], 16): source for source in run.response["sources"]}
        collection = self._stores.catalog.find_collection(run.collection)
        held = self._stores.catalog.passages(collection, sources) if collection else {}
        filled = [s | {"text": held[id_].text if id_ in held else ""} for id_, s in sources.items()]
        return Run.model_validate(_fields(run) | {"sources": filled, "request": run.request})


def _fields(run: StoredRun) -> dict[str, object]:
    created_at = datetime.fromtimestamp(run.created_at, UTC)
    return run.response | {
        "created_at": created_at,
        "collection": run.collection,
        "query": run.request["query"],
    }
