"""The one hybrid search that every query starts with, and that its route then builds on."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from core.models.encoder import Encoder
from core.records.passages import Passage
from router.search.arrays import Floats, Ints
from router.search.matching import Match
from router.search.pool import Pool
from router.search.question import Question
from router.search.scope import Scope

_POOL = 20
_DENSE_WEIGHT = 1.5
_RELATED_COSINE = 0.3
_RELATED_SHARE = 0.3

Made = TypeVar("Made")


class HybridSearch:
    def __init__(self, text: str, scope: Scope, encoder: Encoder, top_k: int | None = None) -> None:
        self.scope, self.encoder = scope, encoder
        self._made: dict[object, Any] = {}
        self.question = Question(text, scope, encoder)
        self.pool = Pool(self.question)
        self._by_id: dict[int, Match] = {}
        self._adding = threading.Lock()  # routes that run in parallel must share one match
        found = scope.search([self.question.vector, self.question.idf], max(_POOL, top_k or 0))
        hits = self.match(id_ for ids in found for id_ in ids)
        columns = self.pool.columns.passages
        self.best_bm25 = float(columns.term_scores.sum(axis=1).max(initial=0)) or 1.0
        self.best_dense = float(columns.dense.max()) if hits else 0.0
        fused = self.fused_scores(slice(None))
        self.ranked = sorted(hits, key=lambda match: -fused[match.row])
        self._falling = np.sort(-fused)[:_POOL]

    @property
    def passages(self) -> list[Passage]:
        """The hits, best first."""
        return [match.passage for match in self.ranked]

    @property
    def matches(self) -> list[Match]:
        """All that have been read, by their rows in the pool."""
        return [*self._by_id.values()]

    def again(self, text: str) -> "HybridSearch":
        return HybridSearch(text, self.scope, self.encoder)

    def once(self, make: Callable[["HybridSearch"], Made]) -> Made:
        """For work that builds on this search, and that several stages share."""
        if make not in self._made:
            self._made.setdefault(make, make(self))
        return cast(Made, self._made[make])

    def match(self, passage_ids: Iterable[int]) -> list[Match]:
        """In order of id. Only passages that this query hasn't yet seen are read."""
        wanted = sorted(set(passage_ids))
        self.match_passages(self.scope.passages(id_ for id_ in wanted if id_ not in self._by_id))
        return [self._by_id[id_] for id_ in wanted if id_ in self._by_id]

    def match_passages(self, passages: Sequence[Passage]) -> list[Match]:
        with self._adding:
            for passage in passages:
                if passage.id not in self._by_id:
                    self._by_id[passage.id] = Match(self.pool, passage)
        return [self._by_id[passage.id] for passage in passages]

    def fused_scores(self, rows: Ints | slice | int) -> Floats:
        columns = self.pool.columns.passages
        by_terms = columns.term_scores[rows].sum(axis=-1) / self.best_bm25
        return np.asarray(by_terms + _DENSE_WEIGHT * columns.dense[rows])

    def fused(self, match: Match) -> float:
        return float(self.fused_scores(match.row))

    def ranks(self, fused: Floats) -> Ints:
        """How many of the best hits score higher."""
        return self._falling.searchsorted(-fused)

    def score(self, match: Match) -> float:
        """The fused score, on a scale from 0 to 1."""
        return min(max(self.fused(match) / (1 + _DENSE_WEIGHT), 0), 1)

    @property
    def found_related(self) -> bool:
        covered = max((self.question.share(match.mask) for match in self.ranked), default=0)
        return (
            self.best_dense >= _RELATED_COSINE
            or covered * (1 - self.question.unknown_share) >= _RELATED_SHARE
        )
