"""Summaries, and the fallback: whole documents, each in reading order."""

from asyncio import to_thread
from collections import defaultdict
from dataclasses import dataclass

from core.text.terms import estimate_tokens
from router.contracts.evidence import Evidence, ScoredPassage
from router.contracts.stages import RouteRequest
from router.graph.finder import PathFinder
from router.search.hybrid import HybridSearch
from router.search.matching import Match
from router.search.topic import topic_terms

_MOST_DOCUMENTS = 4
_MOST_UNRANKED_DOCUMENTS = 50
_CLOSE_TO_BEST = 0.75
_FURTHER_HITS = 0.25
_TITLE_WEIGHT = 1.0
_GOLDEN_RATIO = 0.6180339887


@dataclass(frozen=True)
class LongContextRoute:
    paths: PathFinder

    async def __call__(self, request: RouteRequest) -> Evidence:
        return await to_thread(_retrieve, request, self.paths)


def _retrieve(request: RouteRequest, paths: PathFinder) -> Evidence:
    search = request.search
    has_topic = bool(topic_terms(search.question))
    candidates = _candidates(request, paths, has_topic)
    found: list[ScoredPassage] = []
    room, left_out = request.max_tokens, 0
    for document_id in candidates:
        passages = search.scope.passages_of([document_id]) if room > 0 else []
        size = sum(estimate_tokens(passage.text) for passage in passages)
        if found and (size > room or not passages):
            left_out += 1
            continue
        room -= size
        for match in search.match_passages(passages):
            score = search.score(match) if has_topic else _spread(match)
            found.append(ScoredPassage(match.passage, score))
    evidence = Evidence(tuple(found))
    if request.top_k:
        return evidence.best(request.top_k)
    if left_out or len(candidates) == _MOST_UNRANKED_DOCUMENTS:
        read = len(candidates) - left_out
        return evidence.warn(
            "evidence_cut",
            f"Only {read} of the documents that could bear on this were read. "
            "Narrow the filter, or raise routes.long_context.max_tokens.",
        )
    return evidence


def _candidates(request: RouteRequest, paths: PathFinder, has_topic: bool) -> list[str]:
    """Document ids, best first."""
    search = request.search
    in_scope = [document.id for document in search.scope.documents(_MOST_UNRANKED_DOCUMENTS)]
    if not has_topic:  # "Summarise this"
        return in_scope
    if request.wants_summary:
        ranked = _about_the_topic(search)
    else:
        on_paths = (match.passage.document_id for match, _ in paths.start(search).ranking())
        ranked = list(dict.fromkeys(on_paths))
    chosen_by_user = in_scope if search.scope.names_documents else []
    return list(dict.fromkeys(ranked[:_MOST_DOCUMENTS] + chosen_by_user))


def _about_the_topic(search: HybridSearch) -> list[str]:
    hits: dict[str, list[Match]] = defaultdict(list)
    for match in search.ranked:
        hits[match.passage.document_id].append(match)

    def score(matches: list[Match]) -> float:
        best, *further = (max(search.fused(match), 0) for match in matches[:3])
        title = search.question.share(search.question.mask(matches[0].title_terms))
        return best + _FURTHER_HITS * sum(further) + _TITLE_WEIGHT * title

    scores = {document_id: score(matches) for document_id, matches in hits.items()}
    threshold = _CLOSE_TO_BEST * max(scores.values(), default=0)
    return sorted((id_ for id_ in scores if scores[id_] >= threshold), key=lambda id_: -scores[id_])


def _spread(match: Match) -> float:
    """Scores whose best n, for any n, are spread evenly over the document from its start."""
    return 1 - (match.passage.position * _GOLDEN_RATIO) % 1
