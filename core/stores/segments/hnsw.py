"""A large segment's HNSW graph over 8-bit vectors: a Qdrant Edge shard that is only ever read."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import numpy as np
import qdrant_edge as edge

from core.errors import OutOfMemory, StoreError, is_out_of_memory
from core.records.passages import Vector
from core.stores.segments.files import checksum
from core.stores.segments.postings import Array
from core.stores.segments.segment import ROWS_AT_A_TIME

VERSION = version("qdrant-edge-py")

_LINKS, _CANDIDATES_WHILE_BUILDING = 16, 100
_SCANNED_KB, _UNBOUNDED_KB = 10, 2**40


class Graph:
    def __init__(self, segment: Path) -> None:
        self._lock = threading.Lock()
        with _translated_errors():
            shard = edge.EdgeShard.load(str(graph_path(segment) / "shard"))
        self._shard: edge.EdgeShard | None = shard

    def nearest(self, vector: Vector, count: int) -> Array:
        """Rows, roughly the nearest first. There are none once it is closed."""
        roughly = edge.QuantizationSearchParams(rescore=False)
        request = edge.QueryRequest(
            count,
            query=edge.Query.Nearest(vector.tolist()),
            params=edge.SearchParams(hnsw_ef=count, quantization=roughly),
        )
        with self._lock, _translated_errors():
            found = self._shard.query(request) if self._shard else []
        return np.array([point.id for point in found], np.intp)

    def close(self) -> None:
        with self._lock, _translated_errors():
            shard, self._shard = self._shard, None
            if shard:
                shard.close()


def graph_path(segment: Path) -> Path:
    """Edge makes no promise about its format, so each version builds its own."""
    return segment.with_name(f"{segment.name}.hnsw-{VERSION}")


def has_sound_graph(segment: Path) -> bool:
    """Edge would serve damaged vectors, and die of a file that is cut short."""
    seal = graph_path(segment) / "checksum"
    return seal.exists() and seal.read_bytes() == _checksum(segment)


def build_graph(segment: Path, vectors: Array) -> None:
    """This holds the GIL for minutes."""
    cold, cached = edge.Memory.Cold, edge.Memory.Cached
    config = edge.EdgeConfig(
        edge.EdgeVectorParams(
            vectors.shape[1],
            edge.Distance.Dot,
            datatype=edge.VectorStorageDatatype.Float16,
            memory=cold,  # hits are scored again from the segment's own
        ),
        hnsw_config=edge.HnswIndexConfig(_LINKS, _CANDIDATES_WHILE_BUILDING, _SCANNED_KB),
        quantization_config=edge.ScalarQuantizationConfig(edge.ScalarType.Int8, memory=cached),
        optimizers=edge.EdgeOptimizersConfig(
            default_segment_number=1, max_segment_size=_UNBOUNDED_KB, indexing_threshold=1
        ),
        max_search_threads=1,
        wal_enabled=False,
    )
    (path := graph_path(segment) / "shard").mkdir(parents=True)
    shard = edge.EdgeShard.create(str(path), config)
    for start in range(0, len(vectors), ROWS_AT_A_TIME):
        batch = enumerate(vectors[start:][:ROWS_AT_A_TIME].tolist(), start)
        shard.update(edge.UpdateOperation.upsert_points([edge.Point(*each) for each in batch]))
    shard.optimize()
    shard.close()
    Graph(segment).close()  # the first load rewrites its config
    (graph_path(segment) / "checksum").write_bytes(_checksum(segment))


def _checksum(segment: Path) -> bytes:
    files = filter(Path.is_file, (graph_path(segment) / "shard").rglob("*"))
    return checksum(sorted(files)).encode()


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # Edge raises nothing narrower: a Rust panic is no Exception
        if is_out_of_memory(error):
            raise OutOfMemory from error
        raise StoreError(f"The vector index failed: {error}") from error
