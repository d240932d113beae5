"""The vector index's interface, and the layout that its implementations share."""

import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from core.filters import Filter, facets_of
from core.passages import Passage, Vector
from core.stores.catalog import Collection

TermWeights = Mapping[str, float]


class Hit(NamedTuple):
    passage_id: int
    score: float


class Follower(Protocol):
    """An index derived from the catalog, which follows its change log with a cursor of its own."""

    def cursor(self, collection: Collection) -> int:
        """The last change applied; 0 if the index is missing or has to be rebuilt."""

    def apply(
        self,
        collection: Collection,
        document_ids: Sequence[str],
        passages: Sequence[Passage],
        cursor: int,
    ) -> None:
        """Make `passages` all that these documents have. Safe to repeat after a crash."""

    def drop(self, collection: Collection) -> None: ...

    def close(self) -> None: ...


class VectorIndex(Follower, Protocol):
    def search(
        self,
        collection: Collection,
        queries: Sequence[Vector | TermWeights],
        where: Filter,
        limit: int,
    ) -> list[list[Hit]]:
        """Each query's best hits: by cosine for a vector, by BM25 for terms. No terms, no hits."""


def sparse_vector(weights: TermWeights) -> tuple[list[int], list[float]]:
    """A hash collision can only add a candidate, since hits are scored again from the catalog."""
    hashed: dict[int, float] = defaultdict(float)
    for term, weight in weights.items():
        hashed[zlib.crc32(term.encode())] += weight
    indices = sorted(hashed)
    return indices, [hashed[index] for index in indices]


def payload(passage: Passage) -> dict[str, Any]:
    facets = facets_of(passage.metadata)
    return {
        "document": passage.document_id,
        "tags": [facet.tag for facet in facets],
        "ranges": [{"scale": f.scale, "magnitude": f.magnitude} for f in facets if f.scale],
    }
