"""The one hybrid search that every query starts with, and that its route then builds on."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, cast

from core.models.encoder import Encoder
from core.records.passages import Passage
from router.search.matching import Match, Question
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
        self._matches: dict[int, Match] = {}
        found = scope.search([self.question.vector, self.question.idf], max(_POOL, top_k or 0))
        pool = self.match(id_ for ids in found for id_ in ids)
        self.best_bm25 = max((match.bm25 for match in pool), default=0) or 1.0
        self.best_dense = max((match.dense for match in pool), default=0.0)
        self.ranked = sorted(pool, key=self.fused, reverse=True)
        self._falling = [-self.fused(match) for match in self.ranked[:_POOL]]

    @property
    def passages(self) -> list[Passage]:
        """The hits, best first."""
        return [match.passage for match in self.ranked]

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
        self.match_passages(self.scope.passages(id_ for id_ in wanted if id_ not in self._matches))
        return [self._matches[id_] for id_ in wanted if id_ in self._matches]

    def match_passages(self, passages: Sequence[Passage]) -> list[Match]:
        for passage in passages:
            if passage.id not in self._matches:
                # Not an assignment: routes that run in parallel must share one match.
                self._matches.setdefault(passage.id, Match(self.question, passage))
        return [self._matches[passage.id] for passage in passages]

    def fused(self, match: Match) -> float:
        return match.bm25 / self.best_bm25 + _DENSE_WEIGHT * match.dense

    def rank(self, fused: float) -> int:
        """How many of the best hits score higher."""
        return bisect_left(self._falling, -fused)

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
