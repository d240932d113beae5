"""Summaries, and the fallback: whole documents, each in reading order."""

from collections import defaultdict

from core.text.terms import estimate_tokens
from router.evidence import Evidence, Found, Retrieval
from router.matching import Match
from router.probe import Probe
from router.topic import topic_terms

_MOST_DOCUMENTS = 4
_MOST_UNRANKED_DOCUMENTS = 50
_CLOSE_TO_BEST = 0.75
_FURTHER_HITS = 0.25
_TITLE_WEIGHT = 1.0
_GOLDEN_RATIO = 0.6180339887


def retrieve(request: Retrieval) -> Evidence:
    probe = request.search.probe
    has_topic = bool(topic_terms(probe.question))
    candidates = _candidates(request, has_topic)
    found: list[Found] = []
    room, left_out = request.max_tokens, 0
    for document_id in candidates:
        passages = probe.scope.passages_of([document_id]) if room > 0 else []
        size = sum(estimate_tokens(passage.text) for passage in passages)
        if found and (size > room or not passages):
            left_out += 1
            continue
        room -= size
        for match in probe.match_passages(passages):
            found.append(Found(match, probe.score(match) if has_topic else _spread(match)))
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


def _candidates(request: Retrieval, has_topic: bool) -> list[str]:
    """Document ids, best first."""
    probe = request.search.probe
    in_scope = [document.id for document in probe.scope.documents(_MOST_UNRANKED_DOCUMENTS)]
    if not has_topic:  # "Summarise this"
        return in_scope
    if request.wants_summary:
        ranked = _about_the_topic(probe)
    else:
        on_paths = (match.passage.document_id for match, _ in request.search.ranking())
        ranked = list(dict.fromkeys(on_paths))
    chosen_by_user = in_scope if probe.scope.names_documents else []
    return list(dict.fromkeys(ranked[:_MOST_DOCUMENTS] + chosen_by_user))


def _about_the_topic(probe: Probe) -> list[str]:
    hits: dict[str, list[Match]] = defaultdict(list)
    for match in probe.ranked:
        hits[match.passage.document_id].append(match)

    def score(matches: list[Match]) -> float:
        best, *further = (max(probe.fused(match), 0) for match in matches[:3])
        title = probe.question.share(probe.question.mask(matches[0].title_terms))
        return best + _FURTHER_HITS * sum(further) + _TITLE_WEIGHT * title

    scores = {document_id: score(matches) for document_id, matches in hits.items()}
    bar = _CLOSE_TO_BEST * max(scores.values(), default=0)
    return sorted((id_ for id_ in scores if scores[id_] >= bar), key=lambda id_: -scores[id_])


def _spread(match: Match) -> float:
    """Scores whose best n, for any n, are spread evenly over the document from its start."""
    return 1 - (match.passage.position * _GOLDEN_RATIO) % 1
