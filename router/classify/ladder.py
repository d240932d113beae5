"""The probability that each route is the one a question needs, from its wording and its search.

Nothing here sees the request's filter, the size of the corpus, or whether questions name titles:
in the suites, each would give the label away.
"""

import math
from typing import NamedTuple

from core.models.network import Matrix, Network, softmax
from core.text.terms import words
from router.classify.wording import WordingModel
from router.contracts.routing import LADDER
from router.graph.paths.search import PathSearch
from router.search.hybrid import HybridSearch
from router.search.topic import topic_terms

CLASSES = LADDER
_NO_PATH = -8.0
_PLAINLY_SUMMARY = 0.85
# Below this probability of `graph`, the first hop is spared. With each training suite left out in
# turn, that is 35% of single-hop questions, and costs 0.2 points of accuracy.
_PLAINLY_NO_CHAIN = 0.1


class SearchFeatures(NamedTuple):
    best_covered: float
    best_sentence_covered: float
    second_adds: float
    second_sentence_adds: float
    title_covered: float
    best_dense: float
    fused_gap: float
    one_document: float
    unknown_terms: float
    entities_missing: float
    log_words: float
    log_terms: float
    request_words: float


class PathFeatures(NamedTuple):
    best_passage: float
    second_passage: float
    best_pair: float
    pair_margin: float
    pair_adds: float
    pair_bridge: float


QUICK_FEATURES = (*(f"wording_{route}" for route in CLASSES), *SearchFeatures._fields)
FEATURES = (*QUICK_FEATURES, *PathFeatures._fields)


class LadderClassifier:
    def __init__(self, wording: WordingModel, quick: Network, thorough: Network) -> None:
        self._wording, self._quick, self._thorough = wording, quick, thorough

    def probabilities(self, path_search: PathSearch, may_hop: bool = True) -> dict[str, float]:
        logits = self._wording.logits(path_search.search.question.text)
        # With nothing related, only wording tells "summarise this" from an off-topic question.
        # And a summary draws on several passages, so to the search it can look like a chain.
        plainly_summary = softmax(logits)[CLASSES.index("long_context")] >= _PLAINLY_SUMMARY
        if path_search.search.found_related and not plainly_summary:
            row = feature_row(logits, search_features(path_search.search))
            logits = self._quick.logits(row)[0]
            if may_hop and needs_hop(logits):
                logits = self._thorough.logits([*row, *path_features(path_search)])[0]
        probabilities = softmax(logits)
        return {route: round(float(p), 4) for route, p in zip(CLASSES, probabilities, strict=True)}


def needs_hop(quick_logits: Matrix) -> bool:
    return bool(softmax(quick_logits)[CLASSES.index("graph")] >= _PLAINLY_NO_CHAIN)


def feature_row(wording_logits: Matrix, features: SearchFeatures) -> list[float]:
    return [*(wording_logits - wording_logits.mean()), *features]


def search_features(search: HybridSearch) -> SearchFeatures:
    question = search.question
    share, top = question.share, search.ranked[:10]
    if not top:
        return SearchFeatures(*[0.0] * len(SearchFeatures._fields))
    best = max(top, key=lambda match: share(match.mask))
    sentence = max((match.best_mask for match in top), key=share)
    rare = {key: search.scope.rarity(count.passages) for key, count in question.named.items()}
    distinct = len(set(question.terms))
    return SearchFeatures(
        best_covered=share(best.mask),
        best_sentence_covered=share(sentence),
        second_adds=max(share(match.mask & ~best.mask) for match in top),
        second_sentence_adds=max(share(match.best_mask & ~sentence) for match in top),
        title_covered=max(share(question.mask(match.title_terms)) for match in top),
        best_dense=search.best_dense if question.dense_trust > 0.5 else 0.55,
        fused_gap=search.fused(top[0]) - search.fused(top[:2][-1]),
        one_document=sum(m.shares_article(top[0]) for m in top[:5]) / 5,
        unknown_terms=question.unknown_share,
        entities_missing=min(sum(r for key, r in rare.items() if key not in best.entities), 2),
        log_words=math.log1p(len(words(question.text))),
        log_terms=math.log1p(distinct),
        request_words=1 - len(topic_terms(question)) / (distinct or 1),
    )


def path_features(path_search: PathSearch) -> PathFeatures:
    alone, pairs = path_search.paths(1, most=2), path_search.paths(2, most=1)
    share = path_search.search.question.share
    if not alone:
        return PathFeatures(*[0.0] * len(PathFeatures._fields))
    pair = pairs[0] if pairs else None
    first, second = pair.matches if pair else alone[0].matches * 2
    bridge = pair.hops[0].bridge if pair else None
    return PathFeatures(
        best_passage=alone[0].probability,
        second_passage=alone[1].probability if len(alone) > 1 else 0,
        best_pair=max(pair.logit, _NO_PATH) if pair else _NO_PATH,
        pair_margin=(pair.probability if pair else 0) / (alone[0].probability + 0.01),
        pair_adds=share(second.best_mask & ~first.best_mask),
        pair_bridge=bridge.probability if bridge else 0,
    )
