"""Searches each of a collection's segments, and keeps the best hits of them all."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from core.records.filters import Filter
from core.records.passages import Vector
from core.stores.segments.dense import by_vector
from core.stores.segments.hnsw import Graph
from core.stores.segments.postings import Array
from core.stores.segments.segment import Part
from core.stores.segments.sparse import TermQueries, TermSearch, floor_of
from core.stores.vectors import DECIMALS, Hit, TermWeights


def search(
    parts: Sequence[Part],
    graphs: Mapping[Path, Graph],
    queries: Sequence[Vector | TermWeights],
    where: Filter,
    limit: int,
) -> list[list[Hit]]:
    """The oldest is usually the largest, and its hits spare the others most of their work."""
    terms = TermQueries([query if isinstance(query, Mapping) else {} for query in queries])
    vectors = {n: query for n, query in enumerate(queries) if not isinstance(query, Mapping)}
    ids: list[Array] = [np.empty(0, np.int64)] * len(queries)
    scores: list[Array] = [np.empty(0)] * len(queries)
    floors, is_filtered = np.zeros(len(queries)), not where.is_empty
    for part in parts:
        segment, graph = part.segment, graphs.get(part.segment.path)
        mask = part.live & segment.admitted(where) if is_filtered else part.live
        if not (count := np.count_nonzero(mask) if is_filtered else part.size):
            continue
        admitted = mask if count < len(segment) else None
        found = [
            *TermSearch(segment.terms, len(segment), admitted)(terms, floors, limit),
            *(
                (n, by_vector(segment.vectors, graph, admitted, v, limit))
                for n, v in vectors.items()
            ),
        ]
        for number, (rows, own) in found:
            joined = np.concatenate([scores[number], own])
            floors[number] = floor_of(joined, limit)
            leads = joined >= (floors[number] or -np.inf)
            earlier, new = leads[: len(ids[number])], leads[len(ids[number]) :]
            ids[number] = np.concatenate([ids[number][earlier], segment.ids[rows[new]]])
            scores[number] = joined[leads]
    return [_hits(*each, limit) for each in zip(ids, scores, strict=True)]


def _hits(ids: Array, scores: Array, limit: int) -> list[Hit]:
    best = np.lexsort((ids, -scores.round(DECIMALS)))[:limit]
    return list(map(Hit, ids[best].tolist(), scores[best].tolist()))
