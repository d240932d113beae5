"""A segment's best rows for each of some sets of weighted terms, by exact BM25."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np

from core.stores.segments.postings import Array, Mask, Postings, Scored, distinct, ranges
from core.stores.vectors import DECIMALS, TermWeights, term_keys
from core.text.bm25 import MAX_TERM_WEIGHT

# These were tuned on the corpus of `benchmarks.scale`.
_FEW_POSTINGS = 3000
_SKIPPED_SHARE = 0.7  # of the score to beat. Nearer to 1, too many rows stay in the running


class TermQueries:
    """All their terms, one query's after another's."""

    def __init__(self, queries: Sequence[TermWeights]) -> None:
        asked = [{term: weight for term, weight in q.items() if weight > 0} for q in queries]
        self.count = len(asked)
        self.keys = np.array(term_keys(chain(*asked)), np.uint32)
        self.weights = np.array([weight for each in asked for weight in each.values()], float)
        self.owners = np.repeat(np.arange(len(asked)), np.array(list(map(len, asked)), int))


class _Term(NamedTuple):
    weight: float
    rows: Array
    values: Array


class TermSearch:
    def __init__(self, postings: Postings, size: int, admitted: Mask | None) -> None:
        self._postings, self._size, self._admitted = postings, size, admitted

    def __call__(
        self, queries: TermQueries, floors: Array, limit: int
    ) -> Iterator[tuple[int, Scored]]:
        """By each query's number. A row that scores under that query's floor may be left out."""
        starts, ends = self._postings.bounds(queries.keys)
        sizes = ends - starts
        is_costly = np.bincount(queries.owners, sizes, queries.count) > _FEW_POSTINGS
        yield from self._together(queries, starts, sizes * ~is_costly[queries.owners], floors)
        rows, values = self._postings.rows, self._postings.values
        for number in np.flatnonzero(is_costly).tolist():
            own = np.flatnonzero((queries.owners == number) & (sizes > 0))
            own = own[np.argsort(sizes[own] / queries.weights[own])]
            lists = zip(
                *(each[own].tolist() for each in (queries.weights, starts, ends)), strict=True
            )
            terms = [_Term(weight, rows[a:b], values[a:b]) for weight, a, b in lists]
            yield number, self._max_score(terms, floors[number], limit)

    def _together(
        self, queries: TermQueries, starts: Array, sizes: Array, floors: Array
    ) -> Iterator[tuple[int, Scored]]:
        """Short lists are read through, and all at once, since the calls are most of their cost."""
        slots = ranges(starts, sizes)
        cells = np.repeat(queries.owners * self._size, sizes) + self._postings.rows[slots]
        cells, places = np.unique(cells, return_inverse=True)
        scores = np.bincount(
            places, np.repeat(queries.weights, sizes) * self._postings.values[slots]
        )
        owners, rows = np.divmod(cells, self._size)
        stays = scores >= floors[owners]
        if self._admitted is not None:
            stays &= self._admitted[rows]
        rows, scores = rows[stays], scores[stays]
        edges = owners[stays].searchsorted(np.arange(queries.count + 1)).tolist()
        for number, (start, end) in enumerate(pairwise(edges)):
            if start < end:
                yield number, (rows[start:end], scores[start:end])

    def _max_score(self, terms: list[_Term], to_beat: float, limit: int) -> Scored:
        """MaxScore (Turtle and Flood, 1995), a term at a time, with the rarest first.

        The rare terms set a score to beat. The lists of common terms that together can't reach it
        are never read through: they are only asked about the rows that still can.
        """
        lengths = accumulate(len(term.rows) for term in terms)
        read = sum(length <= _FEW_POSTINGS for length in lengths) or 1
        touched = self._add(terms[:read])
        if not to_beat:
            # A row comes once for each of its terms, so this many hold at least `limit` rows.
            leaders = distinct(touched[_best(self._sums[touched], limit * read)])
            _, scores = _completed(leaders, self._sums[leaders], terms[read:], 0)
            to_beat = floor_of(scores, limit)
        skipped = terms[read:]
        while skipped and _most(skipped) >= _SKIPPED_SHARE * to_beat:
            skipped = skipped[1:]
        if needed := terms[read : len(terms) - len(skipped)]:
            touched = np.concatenate([touched, self._add(needed)])
        rows = distinct(touched[self._sums[touched] >= to_beat - _most(skipped)])
        scores = self._sums[rows]
        self._sums[touched] = 0  # for the next query
        return _completed(rows, scores, skipped, to_beat)

    @cached_property
    def _sums(self) -> Array:
        return np.zeros(self._size)

    def _add(self, terms: Sequence[_Term]) -> Array:
        rows = np.concatenate([term.rows for term in terms], dtype=np.intp)
        scores = np.concatenate([term.values for term in terms], dtype=float)
        scores *= np.repeat([term.weight for term in terms], [len(term.rows) for term in terms])
        if self._admitted is not None:
            passing = np.flatnonzero(self._admitted[rows])
            rows, scores = rows[passing], scores[passing]
        np.add.at(self._sums, rows, scores)
        return rows


def floor_of(scores: Array, limit: int) -> float:
    """What it takes to be among the best, or to tie with the last of them. 0 if they are few."""
    return np.partition(scores, -limit)[-limit] - 10**-DECIMALS if len(scores) >= limit else 0


def _completed(rows: Array, scores: Array, terms: Sequence[_Term], to_beat: float) -> Scored:
    """Adds those terms' scores, and drops a row as soon as it can't win."""
    rows = rows.astype(np.int32)  # or each search would first convert its whole list
    for done, term in enumerate(terms, 1):
        places = term.rows[:-1].searchsorted(rows)
        scores = scores + (term.rows[places] == rows) * term.weight * term.values[places]
        if to_beat:
            may_win = scores >= to_beat - _most(terms[done:])
            rows, scores = rows[may_win], scores[may_win]
    return rows, scores


def _most(terms: Sequence[_Term]) -> float:
    return MAX_TERM_WEIGHT * sum(term.weight for term in terms)


def _best(scores: Array, count: int) -> Array:
    return np.argpartition(scores, -count)[-count:] if count < len(scores) else scores.argsort()
