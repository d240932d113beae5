"""The embedded vector index: one Qdrant Edge shard for each collection."""

import logging
import shutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

import qdrant_edge as edge

from core.errors import StoreError
from core.records.filters import FacetRange, Filter, Match
from core.records.passages import Passage, Vector
from core.stores.catalog import Collection
from core.stores.database import in_batches
from core.stores.disk import check_room
from core.stores.follower import ChangeBatch, index_name
from core.stores.seal import seal, unseal
from core.stores.vectors import Hit, TermWeights, payload, sparse_vector
from core.text.bm25 import term_weights
from core.text.files import replace_file

logger = logging.getLogger(__name__)

_UPSERT_BATCH = 200  # Edge holds the GIL while it writes
_SPARE_BYTES, _BYTES_A_PASSAGE = 16 * 1024 * 1024, 40_000


class EdgeIndex:
    is_shared = False
    holds_facts = False

    def __init__(self, folder: Path) -> None:
        self.name = f"The vector index at {folder}"
        self._folder = folder
        self._shards: dict[int, edge.EdgeShard] = {}
        self._cursors: dict[int, int] = {}
        self._lock = threading.RLock()

    def cursor(self, collection: Collection) -> int:
        with self._lock:
            if collection.id not in self._cursors:
                self._cursors[collection.id] = self._load(collection)
            return self._cursors[collection.id]

    def apply(self, collection: Collection, step: ChangeBatch) -> None:
        after, cursor, document_ids, passages, _ = step
        if self.cursor(collection) != after:
            return
        # Edge writes through memory maps, where a full disk kills the process.
        check_room(self._folder, _SPARE_BYTES + _BYTES_A_PASSAGE * len(passages))
        try:
            if passages and not self._shard(collection):
                self._create(collection, dimensions=len(passages[0].vector))
            if shard := self._shard(collection):
                self._update(shard, document_ids, passages)
                with _translated_errors():
                    replace_file(self._path(collection.id) / "cursor", str(cursor).encode())
        except StoreError:
            self._unload(collection.id)  # the next use checks what is left of it
            raise
        self._cursors[collection.id] = cursor

    def search(
        self,
        collection: Collection,
        queries: Sequence[Vector | TermWeights],
        where: Filter,
        limit: int,
    ) -> list[list[Hit]]:
        with self._lock, _translated_errors():
            shard = self._shard(collection)
            if shard is None or where.matches_nothing:
                return [[] for _ in queries]
            scope = _filter(where)
            requests = (edge.QueryRequest(limit, query=_query(q), filter=scope) for q in queries)
            return [[Hit(int(p.id), p.score) for p in shard.query(r)] for r in requests]

    def count_passages(self, collection: Collection) -> int:
        with self._lock, _translated_errors():
            shard = self._shard(collection)
            return shard.count(edge.CountRequest(exact=True)) if shard else 0

    def collection_ids(self) -> list[int]:
        return [int(path.name, 16) for path in self._folder.glob("[0-9a-f]" * 16)]

    def drop(self, collection_id: int) -> None:
        with self._lock:
            self._unload(collection_id)
            shutil.rmtree(self._path(collection_id), ignore_errors=True)

    def version(self) -> str:
        return f"Qdrant Edge {version('qdrant-edge-py')}"

    def close(self) -> None:
        with self._lock:
            while self._shards:
                collection_id, shard = self._shards.popitem()
                shard.close()
                seal(self._path(collection_id))
            self._cursors.clear()

    def _update(
        self, shard: edge.EdgeShard, document_ids: Sequence[str], passages: Sequence[Passage]
    ) -> None:
        outdated = edge.Filter(
            must=[_any_of("document", document_ids)],
            must_not=[edge.HasIdCondition({passage.id for passage in passages})],
        )
        with _translated_errors():
            # New before old, so that a replaced document is never missing from a search.
            for batch in in_batches(map(_point, passages), _UPSERT_BATCH):
                shard.update(edge.UpdateOperation.upsert_points(batch))
            shard.update(edge.UpdateOperation.delete_points_by_filter(outdated))
            shard.flush()

    def _unload(self, collection_id: int) -> None:
        with self._lock, suppress(StoreError), _translated_errors():
            self._cursors.pop(collection_id, None)
            if shard := self._shards.pop(collection_id, None):
                shard.close()

    def _path(self, collection_id: int) -> Path:
        return self._folder / index_name(collection_id)

    def _shard(self, collection: Collection) -> edge.EdgeShard | None:
        self.cursor(collection)
        return self._shards.get(collection.id)

    def _load(self, collection: Collection) -> int:
        path = self._path(collection.id)
        if not path.exists():
            return 0
        try:
            with _translated_errors():
                unseal(path)
                cursor = int((path / "cursor").read_text())
                shard = self._shards[collection.id] = edge.EdgeShard.load(str(path / "shard"))
                if cursor > collection.last_change or (
                    cursor == collection.last_change
                    and shard.count(edge.CountRequest(exact=True)) != collection.passages
                ):
                    raise ValueError("it doesn't match the catalog")
        except StoreError as error:
            logger.warning(
                "Rebuilding the vector index of %r: %s", collection.name, error.__cause__
            )
            self.drop(collection.id)
            return 0
        return cursor

    def _create(self, collection: Collection, dimensions: int) -> None:
        path = self._path(collection.id) / "shard"
        config = edge.EdgeConfig(
            vectors={"dense": edge.EdgeVectorParams(dimensions, edge.Distance.Dot)},
            sparse_vectors={"bm25": edge.EdgeSparseVectorParams()},
        )
        with self._lock, _translated_errors():
            path.mkdir(parents=True, exist_ok=True)
            shard = self._shards[collection.id] = edge.EdgeShard.create(str(path), config)
            for field in ("document", "tags"):
                keyword = edge.PayloadSchemaType.Keyword
                shard.update(edge.UpdateOperation.create_field_index(field, keyword))


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # Edge raises nothing narrower: a Rust panic is no Exception
        raise StoreError(f"The vector index failed: {error}") from error


def _point(passage: Passage) -> edge.Point:
    sparse = edge.SparseVector(*sparse_vector(term_weights(passage.analysis.term_counts)))
    return edge.Point(
        passage.id, {"dense": passage.vector.tolist(), "bm25": sparse}, payload(passage)
    )


def _query(query: Vector | TermWeights) -> edge.Query:
    if isinstance(query, Mapping):
        return edge.Query.Nearest(edge.SparseVector(*sparse_vector(query)), using="bm25")
    return edge.Query.Nearest(query.tolist(), using="dense")


def _filter(where: Filter) -> edge.Filter | None:
    must: list[edge.ConditionType] = [
        edge.Filter(should=[edge.Filter(must=[*map(_admits, each)]) for each in alternatives])
        for alternatives in where.requirements()
    ]
    return edge.Filter(must=must) if must else None


def _admits(match: Match) -> edge.Filter:
    ways: list[edge.ConditionType] = [
        *([_any_of("document", match.ids)] if match.ids else []),
        *(edge.FieldCondition("document", match=edge.MatchPrefix(f)) for f in match.folders),
        *([_any_of("tags", match.tags)] if match.tags else []),
        *map(_has_value_in, match.spans),
    ]
    return edge.Filter(should=ways) if match.is_wanted else edge.Filter(must_not=ways)


def _has_value_in(span: FacetRange) -> edge.NestedCondition:
    bounds = edge.FieldCondition("magnitude", range=edge.RangeFloat(gte=span.low, lte=span.high))
    return edge.NestedCondition(
        "ranges", edge.Filter(must=[_any_of("scale", [span.scale]), bounds])
    )


def _any_of(field: str, values: Sequence[str]) -> edge.FieldCondition:
    return edge.FieldCondition(field, match=edge.MatchAny(list(values)))
