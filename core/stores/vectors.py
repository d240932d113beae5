"""The vector index's interface, and the layout that its implementations share."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from core.records.filters import Filter, facets_of
from core.records.passages import Passage, Vector
from core.stores.catalog import Collection
from core.stores.follower import Follower

TermWeights = Mapping[str, float]

DECIMALS = 5
"""Scores that agree this far are tied."""


class Hit(NamedTuple):
    passage_id: int
    score: float


class VectorIndex(Follower, Protocol):
    def search(
        self,
        collection: Collection,
        queries: Sequence[Vector | TermWeights],
        where: Filter,
        limit: int,
    ) -> list[list[Hit]]:
        """Each query's best hits: by cosine for a vector, by BM25 for terms. No terms, no hits.

        Ties go by id, and not by what was indexed first.
        """


def term_keys(terms: Iterable[str]) -> list[int]:
    """A hash collision can only add a candidate, since hits are scored again from the catalog."""
    return list(map(zlib.crc32, map(str.encode, terms)))


def sparse_vector(weights: TermWeights) -> tuple[list[int], list[float]]:
    hashed: dict[int, float] = defaultdict(float)
    for key, weight in zip(term_keys(weights), weights.values(), strict=True):
        hashed[key] += weight
    indices = sorted(hashed)
    return indices, [hashed[index] for index in indices]


def payload(passage: Passage) -> dict[str, Any]:
    facets = facets_of(passage.metadata)
    return {
        "document": passage.document_id,
        "tags": [facet.tag for facet in facets],
        "ranges": [{"scale": f.scale, "magnitude": f.magnitude} for f in facets if f.scale],
    }
