"""No reranking: the search's own order stands."""

from collections.abc import Sequence

from core.records.passages import Passage
from router.contracts.evidence import ScoredPassage
from router.search.hybrid import HybridSearch


class SearchOrder:
    def rerank(
        self, search: HybridSearch, passages: Sequence[Passage], at_least: int = 0
    ) -> list[ScoredPassage]:
        matches = sorted(search.match_passages(passages), key=search.fused, reverse=True)
        return [ScoredPassage(match.passage, search.score(match)) for match in matches]

    def relevance(self, search: HybridSearch, texts: Sequence[str]) -> list[float]:
        return [0.0] * len(texts)
