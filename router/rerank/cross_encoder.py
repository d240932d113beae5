"""Orders passages by a cross-encoder's reading of each, together with the search's own score."""

from collections.abc import Sequence

from core.models.local.cross_encoder import CrossEncoder
from core.models.network import sigmoid
from core.records.passages import Passage
from core.text.paths import heading_of
from core.text.plain import plain
from core.text.sentences import sentence_spans
from router.contracts.evidence import ScoredPassage
from router.search.hybrid import HybridSearch
from router.search.matching import Match

_POOL = 30

# Chosen on half of guidebook. The cross-encoder alone does worse on long, chatty questions.
_SEARCH_WEIGHT, _DENSE_WEIGHT = 3, 3
_ASKING_SENTENCE_SHARE = 0.3
_FAR_BEHIND = 6
_EVEN_ODDS, _SPREAD = 5, 4  # for a score between 0 and 1


class CrossEncoderReranker:
    def __init__(self, model: CrossEncoder) -> None:
        self._model = model

    def rerank(
        self, search: HybridSearch, passages: Sequence[Passage], at_least: int = 0
    ) -> list[ScoredPassage]:
        merits = self._merits(search, search.match_passages(passages), max(_POOL, at_least))
        least = max(merits.values(), default=0) - _FAR_BEHIND  # the rest would mislead a model
        return [
            ScoredPassage(match.passage, sigmoid((merit - _EVEN_ODDS) / _SPREAD))
            for place, (match, merit) in enumerate(merits.items())
            if place < at_least or merit >= least
        ]

    def relevance(self, search: HybridSearch, texts: Sequence[str]) -> list[float]:
        return self._model.logits(search.question.spelled + _aliases(search), texts)

    def _merits(
        self, search: HybridSearch, matches: Sequence[Match], count: int
    ) -> dict[Match, float]:
        searched = {m: m.bm25 / search.best_bm25 + _DENSE_WEIGHT * m.dense for m in matches}
        pool = sorted(searched, key=searched.__getitem__, reverse=True)[:count]
        texts = [f"{heading_of(m.passage)}\n{plain(m.passage.standalone_text)}" for m in pool]
        question, wholes = search.question.spelled, self.relevance(search, texts)
        if (asking_sentences := _asking(question)) != question:
            logits = self._model.logits(asking_sentences + _aliases(search), texts)
        else:
            logits = wholes
        merits = {
            match: whole
            + _ASKING_SENTENCE_SHARE * (asking - whole)
            + _SEARCH_WEIGHT * searched[match]
            for match, whole, asking in zip(pool, wholes, logits, strict=True)
        }
        return dict(sorted(merits.items(), key=lambda item: -item[1]))


def _aliases(search: HybridSearch) -> str:
    groups = search.scope.names.groups_in(search.question.spelled)
    return "".join(f" ({', '.join(names)})" for names in groups)


def _asking(question: str) -> str:
    """People describe their case first. The sentences that ask would be drowned out by that."""
    sentences = [question[start:end] for start, end in sentence_spans(question)]
    asking = [each for each in sentences if each.endswith(("?", "？"))] or sentences[-1:]
    return " ".join(asking) if len(asking) < len(sentences) else question
