"""What the path scorer sees. None of it is a word of the question, so it carries across corpora."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from router.graph.paths.comparisons import compares
from router.graph.paths.contexts import Context
from router.graph.paths.links import LinkFeatures
from router.search.hybrid import HybridSearch
from router.search.matching import Match


class PassageFeatures(NamedTuple):
    bm25: float
    dense: float
    dense_gap: float
    fused_gap: float
    log_rank: float
    covered: float
    sentence_covered: float
    heading_covered: float
    rarest_term: float
    term_pairs: float
    title_named: float
    title_inside_name: float
    title_asked: float
    named_entity: float
    named_entities: float
    opens_document: float
    log_length: float
    dense_trust: float
    with_opening_covered: float
    document_covered: float
    document_rarest_term: float
    document_gap: float
    gap_in_document: float


class StepFeatures(NamedTuple):
    path_logit: float
    path_gap: float
    passage_logit: float
    covered_before: float
    covered_gain: float
    sentence_gain: float
    bm25_gain: float
    rarest_gain: float
    new_named_entity: float
    new_named_title: float
    named_title_missing: float
    question_length: float
    compares: float
    bridge_from_last: float


FIRST_STEP = PassageFeatures._fields
LATER_STEP = FIRST_STEP + StepFeatures._fields + LinkFeatures._fields


_compares = lru_cache(compares)


def passage_features(search: HybridSearch, match: Match, context: Context) -> PassageFeatures:
    question, analysis, fused = search.question, match.passage.analysis, search.fused(match)
    pairs = {pair for s in analysis.sentences for pair in pairwise(s.terms)}
    pairs.update(pairwise(analysis.heading_terms))
    named = _named_rarities(search, match.entities)
    return PassageFeatures(
        bm25=match.bm25 / search.best_bm25,
        dense=match.dense,
        dense_gap=match.dense - search.best_dense,
        fused_gap=fused - search.fused(search.ranked[0]),
        log_rank=math.log1p(search.rank(fused)),
        covered=question.share(match.mask),
        sentence_covered=question.share(match.best_mask),
        heading_covered=question.share(match.heading_mask),
        rarest_term=question.rarest(match.mask),
        term_pairs=len(pairs & question.term_pairs) / (len(question.term_pairs) + 1),
        title_named=_named_title(search, match),
        title_inside_name=match.subject in question.entities,
        title_asked=len(match.title_terms & question.idf.keys()) / (len(match.title_terms) + 0.5),
        named_entity=max(named, default=0),
        named_entities=sum(named) / (sum(_named_rarities(search, frozenset(question.named))) + 0.5),
        opens_document=match.passage.opens_article,
        log_length=math.log1p(sum(analysis.term_counts.values())),
        dense_trust=question.dense_trust,
        with_opening_covered=question.share(match.mask | context.opening.mask),
        document_covered=question.share(match.mask | context.mask),
        document_rarest_term=question.rarest(context.mask),
        document_gap=max(context.best_fused, fused) - search.fused(search.ranked[0]),
        gap_in_document=min(fused - context.best_fused, 0),
    )


class PathState:
    """What a path has covered so far, against which each next passage is measured."""

    def __init__(
        self, search: HybridSearch, matches: Sequence[Match], logit: float, best_logit: float
    ) -> None:
        self._search, self._logit, self._best_logit = search, logit, best_logit
        self.covered = self.covered_by_sentences = 0
        for match in matches:
            self.covered |= match.mask
            self.covered_by_sentences |= match.best_mask
        self._term_scores = {
            term: max(match.term_scores.get(term, 0) for match in matches)
            for term in search.question.idf
        }
        self._entities = frozenset().union(*(match.entities for match in matches))
        self._compares = _compares(search.question.text)
        self._subjects = {match.subject for match in matches}
        titles = (key for key, count in search.question.named.items() if count.introductions)
        self._title_missing = max(
            _named_rarities(search, frozenset(titles) - self._subjects), default=0
        )

    def step_to(self, match: Match, passage_logit: float, last_link: LinkFeatures) -> StepFeatures:
        search, question = self._search, self._search.question
        gains = {t: score - self._term_scores[t] for t, score in match.term_scores.items()}
        open_terms = ~self.covered_by_sentences
        return StepFeatures(
            path_logit=self._logit,
            path_gap=self._logit - self._best_logit,
            passage_logit=passage_logit,
            covered_before=question.share(self.covered),
            covered_gain=question.share(match.mask & ~self.covered),
            sentence_gain=max(
                question.share((mask | match.heading_mask) & open_terms)
                for mask in match.sentence_masks
            ),
            bm25_gain=sum(gain for gain in gains.values() if gain > 0) / search.best_bm25,
            rarest_gain=question.rarest(match.mask & ~self.covered),
            new_named_entity=max(
                _named_rarities(search, match.entities - self._entities), default=0
            ),
            new_named_title=_named_title(search, match) * (match.subject not in self._subjects),
            named_title_missing=self._title_missing,
            question_length=math.log1p(len(question.idf)),
            compares=self._compares,
            bridge_from_last=last_link.bridge_log_probability,
        )


def _named_rarities(search: HybridSearch, keys: frozenset[str]) -> list[float]:
    named = search.question.named
    return [search.scope.rarity(count.passages) for key, count in named.items() if key in keys]


def _named_title(search: HybridSearch, match: Match) -> float:
    """The rarity of the title's rarest word, if the question names the title."""
    if match.subject not in search.question.named:
        return 0
    return search.question.rarest(search.question.mask(match.title_terms))
