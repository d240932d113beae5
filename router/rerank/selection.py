"""The few passages that a model reads for a question that isn't a summary."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, zip_longest

from core.models.llm import Llm
from router.evidence import Evidence, Found
from router.matching import Match
from router.probe import Probe
from router.rerank.reranker import Reranker
from router.synthesis.prompts import source_text

_FEWEST = 2
_ROOM_FOR_SEVERAL_FACTS = 1.4


@dataclass(frozen=True)
class Selection:
    probe: Probe
    reranker: Reranker
    llm: Llm
    lookups: Sequence[Probe] = ()
    """The searches for the question in other words."""
    kept: Sequence[Found] = ()
    """The best of what the last attempt read."""

    def from_route(self, route: str, evidence: Evidence) -> Evidence:
        if route == "long_context":
            return self._from_documents(evidence)
        rankings = [self._hits(each) for each in self.lookups]
        if route == "vector":
            rankings.insert(0, self._hits(self.probe))
        else:
            rankings.append([*evidence.found])
        if route == "graph":  # a path needn't pass through the passage that best fits the question
            rankings.insert(0 if self.kept else len(rankings), self._hits(self.probe))
        is_one_fact = route == "vector" and not self.kept
        room = self.llm.evidence_tokens * (1 if is_one_fact else _ROOM_FOR_SEVERAL_FACTS)
        in_turn = filter(None, chain.from_iterable(zip_longest(*rankings)))
        chosen = self._within(room, [*self.kept, *in_turn])
        falling = accumulate((item.score for item in chosen), min)
        found = tuple(map(Found, (item.match for item in chosen), falling))
        return replace(evidence, found=found).best(len(found))

    def _from_documents(self, evidence: Evidence) -> Evidence:
        """In reading order. A local model would take minutes over whole documents."""
        scores = dict(evidence.found)
        scores |= {match: score for match, score in self.kept if match not in scores}
        if self.llm.is_local:
            ranked = self.reranker.worth_reading(self.probe, evidence.ranked)
            chosen = dict(self._within(self.llm.evidence_tokens, [*self.kept, *ranked]))
            scores = {match: chosen[match] for match in scores if match in chosen}
        return replace(evidence, found=tuple(Found(*item) for item in scores.items()))

    def _hits(self, probe: Probe) -> list[Found]:
        found = self.reranker.worth_reading(probe, probe.ranked)
        own = self.probe.match_passages([item.match.passage for item in found])
        return [Found(match, item.score) for match, item in zip(own, found, strict=True)]

    def _within(self, room: float, candidates: Iterable[Found]) -> list[Found]:
        chosen: dict[Match, Found] = {}
        for item in (item for item in candidates if item.match not in chosen):
            room -= self.llm.count_tokens(source_text(item.match))
            if room < 0 and len(chosen) >= _FEWEST:
                break
            chosen[item.match] = item
        return [*chosen.values()]
