"""A segment's best rows for a vector."""

import numpy as np

from core.records.passages import Vector
from core.stores.segments.hnsw import Graph
from core.stores.segments.postings import Array, Mask, Scored

# These were tuned on the corpus of `benchmarks.scale`.
_FEWEST_CANDIDATES = 256
_SHARE_SEARCHED = 1 / 512  # a larger graph needs more for the same recall
_ROWS_A_CANDIDATE = 20  # that a scan scores in the time that a graph takes to find one
_CANDIDATES_A_HIT = 4
_ROWS_AT_A_TIME = 256


def by_vector(
    vectors: Array, graph: Graph | None, admitted: Mask | None, vector: Vector, limit: int
) -> Scored:
    """The graph knows no filter, so it is asked for more until enough pass or a scan costs less."""
    count = len(vectors) if admitted is None else int(np.count_nonzero(admitted))
    wanted = _CANDIDATES_A_HIT * limit
    fewest = max(_FEWEST_CANDIDATES, int(_SHARE_SEARCHED * len(vectors)))
    asked = max(fewest, 2 * wanted * len(vectors) // count)
    while graph and asked * _ROWS_A_CANDIDATE < count:
        rows = graph.nearest(vector, asked)
        rows = (rows if admitted is None else rows[admitted[rows]])[:wanted]
        if len(rows) == wanted:
            return rows, np.vecdot(vectors[rows], vector)
        asked *= 4
    # Not a matrix product, whose rounding depends on where a row stands.
    if admitted is None:
        return np.arange(count), np.vecdot(vectors, vector)
    rows = np.flatnonzero(admitted)
    if 2 * count > len(vectors):
        return rows, np.vecdot(vectors, vector)[rows]
    batches = np.array_split(rows, 1 + count // _ROWS_AT_A_TIME)
    return rows, np.concatenate([np.vecdot(vectors[batch], vector) for batch in batches])
