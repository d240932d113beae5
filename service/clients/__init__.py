"""What the commands talk to: the data folder itself, or the server that owns it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from core.progress import Progress
from core.records.documents import Document, DocumentOrigin
from core.stores.folder import DataFolder
from indexers.pipeline.enrichment_records import Caps, EnrichEstimate, EnrichResult
from indexers.pipeline.indexer import IngestResult
from router.contracts.request import QueryRequest
from router.contracts.response import QueryResponse
from router.flows.pausing import ReviewDecision
from router.runs.records import Feedback, Review, Run, RunSearch, RunSummary
from router.runs.statistics import RunStats, StatsRequest
from service.clients.remote import open_remote
from service.config import Config, data_folder


class Client(Protocol):
    def add(
        self, collection: str, documents: Sequence[Document], progress: Progress
    ) -> IngestResult: ...

    def remove(self, collection: str, ids: Sequence[str]) -> None: ...

    def document(self, collection: str, document_id: str) -> Document | None: ...

    def origins(self, collection: str, path: str, after: str) -> list[DocumentOrigin]:
        """One page of them."""

    def query(self, request: QueryRequest) -> QueryResponse: ...

    def estimate_enrichment(self, collection: str, caps: Caps) -> EnrichEstimate: ...

    def enrich(self, collection: str, caps: Caps, progress: Progress) -> EnrichResult: ...

    def graphml(self, collection: str) -> bytes: ...

    def try_flow(self, file: Path) -> None:
        """Lets later queries name the flow in this file, though it be a draft."""

    def runs(self, search: RunSearch, limit: int) -> list[RunSummary]: ...

    def run(self, run_id: str) -> Run: ...

    def run_stats(self, asked: StatsRequest) -> RunStats: ...

    def give_feedback(self, run_id: str, feedback: Feedback) -> Run: ...

    def reviews(self, collection: str | None, limit: int) -> list[Review]: ...

    def decide_review(self, review_id: str, verdict: ReviewDecision) -> QueryResponse: ...


@contextmanager
def connect(config: Config, url: str | None) -> Iterator[Client]:
    if address := url or DataFolder(data_folder()).server_address():
        with open_remote(config, address, is_foreign=bool(url)) as client:
            yield client
        return
    from service.app.application import open_application  # which a server's client can do without
    from service.clients.local import LocalClient

    with open_application(config, data_folder()) as application:
        yield LocalClient(application)
