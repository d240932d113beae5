"""The commands' way to a server, through its HTTP API."""

import logging
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
import tenacity

from core.errors import InvalidInput, NotFound, NotYetSearchable, TriviumError
from core.progress import Progress
from core.records.documents import Document, DocumentOrigin
from indexers.pipeline.enrichment_records import Caps, EnrichEstimate, EnrichResult
from indexers.pipeline.indexer import IngestResult, commit_batches, distinct_documents
from indexers.pipeline.jobs import Job
from router.contracts.request import QueryRequest
from router.contracts.response import QueryResponse
from router.flows.pausing import ReviewDecision
from router.runs.records import Feedback, Review, Run, RunSearch, RunSummary
from router.runs.statistics import RunStats, StatsRequest
from service.config import Config

logger = logging.getLogger(__name__)

_TIMEOUT = httpx.Timeout(3600, connect=10)  # indexing a long document takes minutes
_TRIES, _LONGEST_WAIT_S = 10, 61
_ERRORS = {404: NotFound, 413: InvalidInput, 422: InvalidInput}


class RemoteClient:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    def add(
        self, collection: str, documents: Sequence[Document], progress: Progress
    ) -> IngestResult:
        total = IngestResult(collection=collection)
        distinct = distinct_documents(documents)
        outage = None
        for batch in commit_batches(distinct):
            progress("Indexing", len(total.ids), len(distinct))
            sent = [document.model_dump(exclude_defaults=True) for document in batch]
            body = {"collection": collection, "documents": sent}
            try:
                result, outage = (
                    self._call("POST", "documents", body),
                    None,
                )  # covers earlier batches
            except NotYetSearchable as error:
                result, outage = error.stored, error
            total += IngestResult.model_validate(result)
        if outage:
            raise NotYetSearchable(str(outage), total.model_dump())
        return total

    def remove(self, collection: str, ids: Sequence[str]) -> None:
        for document_id in ids:
            with suppress(NotFound):
                self._call("DELETE", _path_of(document_id), collection=collection)

    def document(self, collection: str, document_id: str) -> Document | None:
        with suppress(NotFound):
            return Document(**self._call("GET", _path_of(document_id), collection=collection))
        return None

    def origins(self, collection: str, path: str, after: str) -> list[DocumentOrigin]:
        page = self._call("GET", "origins", collection=collection, path=path, after=after)
        return [DocumentOrigin(**each) for each in page["origins"]]

    def query(self, request: QueryRequest) -> QueryResponse:
        return QueryResponse.model_validate(
            self._call("POST", "query", request.model_dump(exclude_unset=True))
        )

    def estimate_enrichment(self, collection: str, caps: Caps) -> EnrichEstimate:
        body = caps.model_dump() | {"collection": collection}
        return EnrichEstimate(**self._call("POST", "enrich/estimate", body))

    def enrich(self, collection: str, caps: Caps, progress: Progress) -> EnrichResult:
        job = Job(**self._call("POST", "enrich", caps.model_dump() | {"collection": collection}))
        try:
            while job.status in ("queued", "running"):
                time.sleep(1)
                job = Job(**self._call("GET", f"jobs/{job.id}"))
                if so_far := job.enrichment:
                    progress("Enriching", so_far.windows, so_far.windows + so_far.remaining or 1)
        except KeyboardInterrupt:
            self._call("POST", f"jobs/{job.id}/cancel")
            raise
        if job.status != "done" or not job.enrichment:
            raise TriviumError(job.detail or "The job was cancelled.")
        return job.enrichment

    def graphml(self, collection: str) -> bytes:
        return bytes(self._call("GET", "graph", collection=collection))

    def try_flow(self, file: Path) -> None:
        raise InvalidInput(
            "A server is running, and it runs only active flows, by name. To try this file, stop "
            f"the server, or run `trivium eval SUITE --routes flow:{file}`. To activate it, put "
            "it in the flows folder with no `draft: true`."
        )

    def runs(self, search: RunSearch, limit: int) -> list[RunSummary]:
        page = self._call("GET", "runs", limit=str(limit), **search.model_dump(exclude_none=True))
        return [RunSummary(**each) for each in page["runs"]]

    def run(self, run_id: str) -> Run:
        return Run(**self._call("GET", _path_of(run_id, "runs")))

    def run_stats(self, asked: StatsRequest) -> RunStats:
        return RunStats(**self._call("GET", "runs/stats", **asked.model_dump(exclude_none=True)))

    def give_feedback(self, run_id: str, feedback: Feedback) -> Run:
        path = _path_of(run_id, "runs") + "/feedback"
        return Run(**self._call("POST", path, feedback.model_dump()))

    def reviews(self, collection: str | None, limit: int) -> list[Review]:
        only = {"collection": collection} if collection else {}
        page = self._call("GET", "reviews", None, limit=str(limit), **only)
        return [Review(**each) for each in page["reviews"]]

    def decide_review(self, review_id: str, verdict: ReviewDecision) -> QueryResponse:
        path = _path_of(review_id, "reviews")
        return QueryResponse(**self._call("POST", path, verdict.model_dump()))

    def wait_until_ready(self) -> None:
        announced = False
        while "retry-after" in self._send("GET", "health").headers:
            if not announced:
                logger.info("Waiting for the server at %s to finish starting.", self._http.base_url)
            announced = True
            time.sleep(1)

    def _call(
        self, method: str, route: str, body: dict[str, Any] | None = None, **query: str
    ) -> Any:
        response = _with_retries(self._send, method, route, body, query)
        kind = response.headers.get("content-type", "")
        if response.is_success and kind == "application/json":
            return response.json()
        if response.is_success and kind == "application/graphml+xml":
            return response.content
        if kind == "application/problem+json":
            problem = response.json()
            if "stored" in problem:
                raise NotYetSearchable(problem["detail"], problem["stored"])
            raise _ERRORS.get(response.status_code, TriviumError)(problem["detail"])
        raise TriviumError(
            f"{response.url} answered {response.status_code}, and not as Trivium does. Check --url."
        )

    def _send(
        self, method: str, path: str, body: object = None, query: dict[str, str] | None = None
    ) -> httpx.Response:
        try:
            return self._http.request(method, path, json=body, params=query)
        except httpx.HTTPError as error:
            raise TriviumError(
                f"The server at {self._http.base_url} can't be reached ({error})."
            ) from error


@contextmanager
def open_remote(config: Config, address: str, is_foreign: bool) -> Iterator[RemoteClient]:
    # The config's key is for the server that shares it, never for one named by --url.
    key = os.environ.get("TRIVIUM_API_KEY", "").strip() or (
        None if is_foreign else _own_key(config)
    )
    headers = {b"Authorization": f"Bearer {key}".encode()} if key else {}
    try:
        http = httpx.Client(
            base_url=address, headers=headers, timeout=_TIMEOUT, trust_env=is_foreign
        )
    except httpx.InvalidURL as error:
        raise InvalidInput(f"--url {address!r} isn't a URL: {error}.") from error
    with http:
        client = RemoteClient(http)
        client.wait_until_ready()
        yield client


def _path_of(id_: str, among: str = "documents") -> str:
    return f"{among}/" + quote(id_, safe="").replace(".", "%2E")  # or `..` would climb


def _own_key(config: Config) -> str | None:
    """The least restricted of those that the config doesn't merely hash."""
    keys = sorted(
        config.server.keys,
        key=lambda k: (k.filter is not None, k.collections is not None, k.role == "read"),
    )
    return next((key.secret for key in keys if key.secret), None)


def _wait_asked(response: httpx.Response) -> int:
    """In seconds, by a server that is busy and has done nothing with the request. Otherwise 0."""
    asked = response.headers.get("retry-after", "")
    is_worth_it = asked.isdecimal() and int(asked) <= _LONGEST_WAIT_S
    return int(asked) if response.status_code in (429, 503) and is_worth_it else 0


def _announce_wait(state: tenacity.RetryCallState) -> None:
    logger.info("The server is busy. Trying again in %g s.", state.upcoming_sleep)


_with_retries = tenacity.Retrying(
    retry=tenacity.retry_if_result(lambda response: bool(_wait_asked(response))),
    wait=lambda state: _wait_asked(state.outcome.result()) if state.outcome else 0,
    stop=tenacity.stop_after_attempt(_TRIES),
    before_sleep=_announce_wait,
    retry_error_callback=lambda state: state.outcome and state.outcome.result(),
)
