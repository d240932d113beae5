"""The commands' way to a data folder that no server owns."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from core.errors import NotFound, NotYetSearchable, StoreError
from core.progress import Progress
from core.records.documents import Document, DocumentOrigin
from core.records.filters import Filter
from indexers.pipeline.enrichment_records import Caps, EnrichEstimate, EnrichResult
from indexers.pipeline.indexer import IngestResult
from router.contracts.request import QueryRequest
from router.contracts.response import QueryResponse
from router.flows.pausing import ReviewDecision
from router.graph.graphml import graphml
from router.runs.records import Feedback, Review, Run, RunSearch, RunSummary
from router.runs.statistics import RunStats, StatsRequest
from router.search.scope import Scope
from service.app.application import Application
from service.app.callers import OWNER


class LocalClient:
    def __init__(self, application: Application) -> None:
        self._application = application

    def add(
        self, collection: str, documents: Sequence[Document], progress: Progress
    ) -> IngestResult:
        return self._application.indexer.add(collection, documents, progress)

    def remove(self, collection: str, ids: Sequence[str]) -> None:
        with suppress(NotYetSearchable):  # a removal stands even if an index is down
            self._application.indexer.update(collection, remove=ids)

    def document(self, collection: str, document_id: str) -> Document | None:
        catalog = self._application.stores.catalog
        with suppress(NotFound):
            return catalog.document(catalog.collection(collection), document_id)
        return None

    def origins(self, collection: str, path: str, after: str) -> list[DocumentOrigin]:
        return self._application.stores.catalog.origins(collection, path, after)

    def query(self, request: QueryRequest) -> QueryResponse:
        stores = self._application.stores
        stores.catalog.collection(request.collection)  # before any model loads
        with suppress(StoreError):  # the query says what an outage means for it
            stores.catch_up(request.collection)  # without a query's timeout: nothing else will
        if request.route == "global":  # nor does anything else keep them current
            stores.communities.refresh(stores.catalog.collection(request.collection))
        response = asyncio.run(self._application.query(request))
        with suppress(StoreError):  # a later query or server takes up what is left
            stores.link_runs(request.collection)
        return response

    def estimate_enrichment(self, collection: str, caps: Caps) -> EnrichEstimate:
        return self._application.enrichment(collection, caps).estimate()

    def enrich(self, collection: str, caps: Caps, progress: Progress) -> EnrichResult:
        return asyncio.run(self._application.enrichment(collection, caps).run(progress))

    def graphml(self, collection: str) -> bytes:
        stores = self._application.stores
        return graphml(Scope(stores, stores.catalog.collection(collection), Filter()))

    def try_flow(self, file: Path) -> None:
        self._application.flows.load(file)  # before any model loads
        self._application.flows.on_trial = file

    def runs(self, search: RunSearch, limit: int) -> list[RunSummary]:
        return self._application.runs.newest(OWNER.readable(search.collection), limit, 0, search)[0]

    def run(self, run_id: str) -> Run:
        return self._application.runs.get(run_id, OWNER.access)

    def run_stats(self, asked: StatsRequest) -> RunStats:
        return self._application.run_stats(asked, OWNER.readable(asked.collection))

    def give_feedback(self, run_id: str, feedback: Feedback) -> Run:
        return self._application.give_feedback(run_id, feedback)

    def reviews(self, collection: str | None, limit: int) -> list[Review]:
        return self._application.reviews.waiting(OWNER.readable(collection), limit, 0)[0]

    def decide_review(self, review_id: str, verdict: ReviewDecision) -> QueryResponse:
        return asyncio.run(self._application.decide_review(review_id, verdict))
