"""The vector index on a Qdrant server: one of its collections for each of ours."""

import json
import math
import re
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import httpx
from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from core.errors import StoreError, TriviumError
from core.records.filters import FacetRange, Filter, Match
from core.records.passages import Passage, Vector
from core.stores.catalog import Collection
from core.stores.follower import ChangeBatch, index_name
from core.stores.servers.breaker import Breaker, silence, unavailable
from core.stores.settings import IN_MEMORY, StoreSettings
from core.stores.vectors import DECIMALS, Hit, TermWeights, payload, sparse_vector
from core.text.bm25 import term_weights

# It has no vector, so no search finds it; and as a point, it is in every snapshot of the rest.
_CURSOR_POINT = "00000000-0000-0000-0000-000000000000"
_MAX_REQUEST_BYTES = 8 * 1024 * 1024  # a server takes 32 MB unless it is told otherwise
_MAX_REQUEST_POINTS = 128
_SPARE_HITS, _MAX_TIED_HITS = 4, 512

# Strict mode refuses a filter on any field that has no index.
PAYLOAD_INDEXES: dict[str, models.PayloadSchemaType | models.KeywordIndexParams] = {
    "document": models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, prefix=True),
    "step": models.PayloadSchemaType.INTEGER,
    "tags": models.PayloadSchemaType.KEYWORD,
    "ranges[].scale": models.PayloadSchemaType.KEYWORD,
    "ranges[].magnitude": models.PayloadSchemaType.FLOAT,
}

warnings.filterwarnings("ignore", "Payload indexes have no effect in the local Qdrant")
warnings.filterwarnings("ignore", "Api key is used with an insecure connection")


class QdrantIndex:
    holds_facts = False

    def __init__(self, settings: StoreSettings) -> None:
        assert settings.qdrant_url
        self._settings, key = settings, settings.qdrant_api_key
        self.is_shared = settings.qdrant_url != IN_MEMORY
        place = f"at {urlsplit(settings.qdrant_url).netloc}" if self.is_shared else "in memory"
        self.name = f"The vector index (Qdrant {place})"
        self._client = QdrantClient(
            settings.qdrant_url,
            port=None,  # or it would take "https://host" for port 6333
            api_key=key.get_secret_value() if key else None,
            timeout=math.ceil(settings.timeout_s),
            check_compatibility=False,  # it would connect now, and only warn
        )
        self._timeout: dict[str, Any] = {"timeout": math.ceil(settings.write_timeout_s)}
        # Without `wait`, a write is only queued. `ordering` keeps replicas from diverging.
        self._applied: dict[str, Any] = dict(
            self._timeout, wait=True, ordering=models.WriteOrdering.MEDIUM
        )
        self._breaker = Breaker(self._client.get_collections, self._translate)
        self._one_at_a_time: AbstractContextManager[object] = (
            nullcontext() if self.is_shared else threading.RLock()
        )
        self._empty_until: dict[int, int] = {}
        """Cursors with nowhere to be stored: the first passage tells a collection's dimensions."""

    def search(
        self,
        collection: Collection,
        queries: Sequence[Vector | TermWeights],
        where: Filter,
        limit: int,
    ) -> list[list[Hit]]:
        """A server breaks ties as it likes, so it is asked for more until the last tie ends."""
        fetched = limit + _SPARE_HITS
        while True:
            found = self._search(collection, queries, where, fetched)
            ranked = [sorted(hits, key=lambda h: (-_score(h), h.passage_id)) for hits in found]
            if fetched >= _MAX_TIED_HITS or not any(
                len(hits) == fetched and _score(hits[-1]) == _score(hits[limit - 1])
                for hits in ranked
            ):
                return [hits[:limit] for hits in ranked]
            fetched *= 4

    def _search(
        self,
        collection: Collection,
        queries: Sequence[Vector | TermWeights],
        where: Filter,
        limit: int,
    ) -> list[list[Hit]]:
        asked = [query for query in queries if len(query)]
        if not (asked and collection.passages) or where.matches_nothing:
            return [[] for _ in queries]
        scope = _filter(where)
        requests = [
            models.QueryRequest(filter=scope, limit=limit, with_payload=False, **_nearest(query))
            for query in asked
        ]
        with self._calls():
            replies = iter(self._client.query_batch_points(self._name(collection.id), requests))
        return [
            [Hit(int(p.id), p.score) for p in next(replies).points] if len(query) else []
            for query in queries
        ]

    def cursor(self, collection: Collection) -> int:
        name = self._name(collection.id)
        with self._calls():
            exists = self._client.collection_exists(name)
            found = self._client.retrieve(name, [_CURSOR_POINT]) if exists else []
        if found and found[0].payload:
            return int(found[0].payload["cursor"])
        return self._empty_until.get(collection.id, 0)

    def apply(self, collection: Collection, step: ChangeBatch) -> None:
        if self.cursor(collection) != step.after:
            return
        name = self._name(collection.id)
        with self._calls():
            if step.after == self._empty_until.get(collection.id, 0) and not self._create(
                name, step
            ):
                self._empty_until[collection.id] = step.cursor
                return
            # By step, so that a request that arrives late spares what later ones wrote.
            not_newer = models.Filter(must=[_step(lte=step.cursor)])
            outdated = models.FilterSelector(
                filter=models.Filter(
                    must=[_any_of("document", step.document_ids), _step(lt=step.cursor)]
                )
            )
            # New before old, so that a replaced document is never missing from a search.
            for points in in_requests(_point(passage, step.cursor) for passage in step.passages):
                _confirm(
                    self._client.upsert(name, points, update_filter=not_newer, **self._applied)
                )
            _confirm(self._client.delete(name, outdated, **self._applied))
            mark = models.PointStruct(id=_CURSOR_POINT, vector={}, payload={"cursor": step.cursor})
            _confirm(self._client.upsert(name, [mark], **self._applied))

    def count_passages(self, collection: Collection) -> int:
        name = self._name(collection.id)
        embedded = models.Filter(must=[models.HasVectorCondition(has_vector="dense")])
        with self._calls():
            exists = self._client.collection_exists(name)
            return self._client.count(name, embedded, **self._timeout).count if exists else 0

    def collection_ids(self) -> list[int]:
        with self._calls():
            names = [each.name for each in self._client.get_collections().collections]
        ours = (re.fullmatch(f"{self._settings.namespace}_([0-9a-f]{{16}})", n) for n in names)
        return [int(match[1], 16) for match in ours if match]

    def drop(self, collection_id: int) -> None:
        self._empty_until.pop(collection_id, None)
        with self._calls():
            self._client.delete_collection(self._name(collection_id), **self._timeout)

    def version(self) -> str:
        with self._calls():
            return f"Qdrant {self._client.info().version}"

    def close(self) -> None:
        self._client.close()

    def _name(self, collection_id: int) -> str:
        return f"{self._settings.namespace}_{index_name(collection_id)}"

    def _create(self, name: str, step: ChangeBatch) -> bool:
        """Also finishes what an interrupted call began. False if it is too early to."""
        if not self._client.collection_exists(name):
            if not step.passages:
                return False
            dimensions = len(step.passages[0].vector)
            self._client.create_collection(
                name,
                {"dense": models.VectorParams(size=dimensions, distance=models.Distance.DOT)},
                {"bm25": models.SparseVectorParams()},
                shard_number=self._settings.qdrant_shard_number,
                replication_factor=self._settings.qdrant_replication_factor,
                write_consistency_factor=self._settings.qdrant_write_consistency_factor,
                **self._timeout,
            )
        for field, kind in PAYLOAD_INDEXES.items():
            _confirm(self._client.create_payload_index(name, field, kind, **self._applied))
        return True

    @contextmanager
    def _calls(self) -> Iterator[None]:
        with self._one_at_a_time, self._breaker.guard():
            yield

    def _translate(self, error: Exception) -> TriviumError | None:
        cause = error.source if isinstance(error, ResponseHandlingException) else error
        if isinstance(cause, httpx.TimeoutException | TimeoutError):
            return unavailable(self.name, silence(self._settings.timeout_s), "qdrant_url")
        if isinstance(error, ResponseHandlingException | QdrantException):
            return unavailable(self.name, str(cause).partition("\n")[0], "qdrant_url")
        if isinstance(error, json.JSONDecodeError):
            return unavailable(self.name, "what answers there isn't Qdrant", "qdrant_url")
        if not isinstance(error, UnexpectedResponse):
            return None
        status, said = error.status_code or 0, f"it answered {error.status_code}"
        with suppress(ValueError, LookupError, TypeError):  # a proxy's page isn't Qdrant's JSON
            said = error.structured()["status"]["error"]
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return StoreError(f"{self.name} refused the key. Check stores.qdrant_api_key.")
        if status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS) or status >= 500:
            return unavailable(self.name, said, "qdrant_url")
        return StoreError(f"{self.name} failed: {said.rstrip('.')}.")


def in_requests(points: Iterable[models.PointStruct]) -> Iterator[list[models.PointStruct]]:
    """By size as well as by number: each passage carries its document's metadata."""
    batch: list[models.PointStruct] = []
    size = 0
    for point in points:
        own = len(point.model_dump_json().encode())
        if batch and (len(batch) == _MAX_REQUEST_POINTS or size + own > _MAX_REQUEST_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(point)
        size += own
    if batch:
        yield batch


def _step(**bounds: int) -> models.FieldCondition:
    return models.FieldCondition(key="step", range=models.Range(**bounds))


def _confirm(result: models.UpdateResult) -> None:
    if result.status != models.UpdateStatus.COMPLETED:  # a wait that ran out is still a 200
        raise TimeoutError


def _point(passage: Passage, step: int) -> models.PointStruct:
    return models.PointStruct(
        id=passage.id,
        vector={
            "dense": passage.vector.tolist(),
            "bm25": _sparse(term_weights(passage.analysis.term_counts)),
        },
        payload=payload(passage) | {"step": step},
    )


def _sparse(weights: TermWeights) -> models.SparseVector:
    indices, values = sparse_vector(weights)
    return models.SparseVector(indices=indices, values=values)


def _nearest(query: Vector | TermWeights) -> dict[str, Any]:
    if isinstance(query, Mapping):
        return {"query": _sparse(query), "using": "bm25"}
    return {"query": query.tolist(), "using": "dense"}


def _filter(where: Filter) -> models.Filter | None:
    must: list[models.Condition] = [
        models.Filter(should=[models.Filter(must=[*map(_admits, each)]) for each in alternatives])
        for alternatives in where.requirements()
    ]
    return models.Filter(must=must) if must else None


def _admits(match: Match) -> models.Filter:
    prefixes = (models.MatchPrefix(prefix=folder) for folder in match.folders)
    ways: list[models.Condition] = [
        *([_any_of("document", match.ids)] if match.ids else []),
        *(models.FieldCondition(key="document", match=prefix) for prefix in prefixes),
        *([_any_of("tags", match.tags)] if match.tags else []),
        *map(_has_value_in, match.spans),
    ]
    return models.Filter(should=ways) if match.is_wanted else models.Filter(must_not=ways)


def _has_value_in(span: FacetRange) -> models.Condition:
    bounds = models.FieldCondition(key="magnitude", range=models.Range(gte=span.low, lte=span.high))
    inside = models.Filter(must=[_any_of("scale", [span.scale]), bounds])
    return models.NestedCondition(nested=models.Nested(key="ranges[]", filter=inside))


def _any_of(field: str, values: Sequence[str]) -> models.FieldCondition:
    return models.FieldCondition(key=field, match=models.MatchAny(any=list(values)))


def _score(hit: Hit) -> float:
    return round(hit.score, DECIMALS)
