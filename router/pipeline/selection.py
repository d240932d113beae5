"""The few passages that a model reads for a question that isn't a summary."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, zip_longest

from core.models.llm import Llm
from core.records.passages import Passage
from router.contracts.evidence import Evidence, Hop, ScoredPassage, source_text
from router.contracts.stages import Reranker
from router.search.hybrid import HybridSearch

_FEWEST = 2
_LIKELY_CHAIN = 0.4
_ROOM_FOR_SEVERAL_FACTS = 1.4


def likely_chain(evidence: Evidence) -> Evidence | None:
    """Among other passages and rows, a small model takes a near miss for the next step."""
    best = evidence.chains[0] if evidence.chains and not evidence.connects else None
    if not best or best.probability < _LIKELY_CHAIN or len(best.via) < len(best.passages) - 1:
        return None
    on_it = tuple(item for item in evidence.passages if item.passage in best.passages)
    return replace(evidence, passages=on_it, chains=(best,), is_one_chain=True)


@dataclass(frozen=True)
class PassageSelector:
    search: HybridSearch
    reranker: Reranker
    llm: Llm
    lookups: Sequence[HybridSearch] = ()
    """The searches for the question's parts, or for it in other words."""
    kept: Sequence[ScoredPassage] = ()
    """The best of what the last attempt read."""

    def select(self, route: str, evidence: Evidence) -> Evidence:
        if route == "long_context":
            return self._from_documents(evidence)
        parts = [self._hits(each) for each in self.lookups]
        own = self._hits(self.search) if route == "vector" else [*evidence.passages]
        rankings = [*parts, own] if self.kept else [own, *parts]
        is_one_fact = route == "vector" and not self.kept
        room = self.llm.evidence_tokens * (1 if is_one_fact else _ROOM_FOR_SEVERAL_FACTS)
        in_turn = filter(None, chain.from_iterable(zip_longest(*rankings)))
        chosen = self._within(room, [*self.kept, *in_turn])
        found = tuple(map(ScoredPassage, chosen, accumulate(chosen.values(), min)))
        hops = tuple(
            Hop(each.question.text, tuple(passage for passage, _ in hits[:1]))
            for each, hits in zip(self.lookups, parts, strict=True)
            if len(parts) > 1
        )
        return replace(evidence, passages=found, hops=hops).best(len(found))

    def _from_documents(self, evidence: Evidence) -> Evidence:
        """In reading order. A local model would take minutes over whole documents."""
        scores = dict(evidence.passages)
        scores |= {passage: score for passage, score in self.kept if passage not in scores}
        if self.llm.is_local:
            ranked = self.reranker.rerank(self.search, evidence.ranked)
            chosen = self._within(self.llm.evidence_tokens, [*self.kept, *ranked])
            scores = {passage: chosen[passage] for passage in scores if passage in chosen}
        return replace(evidence, passages=tuple(ScoredPassage(*item) for item in scores.items()))

    def _hits(self, search: HybridSearch) -> list[ScoredPassage]:
        return self.reranker.rerank(search, search.passages)

    def _within(self, room: float, candidates: Iterable[ScoredPassage]) -> dict[Passage, float]:
        chosen: dict[Passage, float] = {}
        for passage, score in (item for item in candidates if item.passage not in chosen):
            room -= self.llm.count_tokens(source_text(passage))
            if room < 0 and len(chosen) >= _FEWEST:
                break
            chosen[passage] = score
        return chosen
