"""The probability that the collection is about what a question asks, from its search alone.

Any search returns its best passages. What gives a stranger's question away is that its names are
unknown here, and that its words are found, but not together.
"""

import math
import re
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import NamedTuple

from core.models.network import Network, sigmoid
from core.text.terms import chinese_share
from router.search.hybrid import HybridSearch
from router.search.question import name_terms

_NAME_WORD = re.compile(r"(?<=[^.?!] )[A-Z]\w+")  # a sentence's first capital says nothing
_LOOKED_AT = 10
_ANOTHER_LANGUAGE = 0.85  # of the question's terms are unknown
_SAME_MEANING = 0.5  # cosine
_LEAST = 0.0001


class RelatednessFeatures(NamedTuple):
    unknown_terms: float
    has_names: float
    unknown_name_terms: float
    rarest_name: float
    rarest_long_name: float
    passage_covered: float
    sentence_covered: float
    two_passages_covered: float
    all_covered: float
    sentence_evidence: float
    pairs_found: float
    pair_evidence: float
    best_dense: float
    dense_of_best_words: float
    dense_trust: float
    is_chinese: float
    log_terms: float
    log_passages: float


FEATURES = RelatednessFeatures._fields


def relatedness(search: HybridSearch, network: Network) -> float:
    """0 only if the collection holds neither a word of the question nor anything like it."""
    if not search.found_related:
        return _LEAST if search.question.idf else 0.0
    if search.question.unknown_share >= _ANOTHER_LANGUAGE and search.best_dense >= _SAME_MEANING:
        return 1.0  # a multilingual encoder sees what the words can't show
    return max(round(sigmoid(network.logits(features(search))[0, 0]), 4), _LEAST)


def features(search: HybridSearch) -> RelatednessFeatures:
    question, top = search.question, search.ranked[:_LOOKED_AT]
    known = 1 - question.unknown_share
    best = max(top, key=lambda match: question.share(match.mask))
    sentence = max((match.best_mask for match in top), key=question.share)
    in_names = {term for word in _NAME_WORD.findall(question.text) for term in name_terms(word)}
    names = {key: search.scope.rarity(count.passages) for key, count in question.named.items()}
    pairs = question.term_pairs & {
        pair
        for match in top
        for each in match.passage.analysis.sentences
        for pair in pairwise(each.terms)
    }
    return RelatednessFeatures(
        unknown_terms=question.unknown_share,
        has_names=bool(in_names),
        unknown_name_terms=len(in_names - question.idf.keys()) / (len(in_names) or 1),
        rarest_name=max(names.values(), default=0),
        rarest_long_name=max((r for key, r in names.items() if " " in key), default=0),
        passage_covered=known * question.share(best.mask),
        sentence_covered=known * question.share(sentence),
        two_passages_covered=known * max(question.share(m.mask | best.mask) for m in top),
        all_covered=known * question.share(reduce(or_, (match.mask for match in top))),
        sentence_evidence=math.log1p(
            sum(question.rarity[term] for term, bit in question.bits.items() if bit & sentence)
        ),
        pairs_found=len(pairs) / (len(question.term_pairs) or 1),
        pair_evidence=math.log1p(
            sum(question.rarity.get(a, 0) * question.rarity.get(b, 0) for a, b in pairs)
        ),
        best_dense=search.best_dense,
        dense_of_best_words=best.dense,
        dense_trust=question.dense_trust,
        is_chinese=chinese_share(question.text),
        log_terms=math.log1p(len(set(question.terms))),
        log_passages=math.log(min(search.scope.size, 10_000)),  # as far as training reaches
    )
