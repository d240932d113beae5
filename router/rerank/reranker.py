"""Orders passages by a cross-encoder's reading of each, together with the search's own score."""

from collections.abc import Sequence

from core.models.cross_encoder import CrossEncoder
from core.models.network import sigmoid
from core.text.plain import plain
from core.text.sentences import sentence_spans
from router.evidence import Found
from router.matching import Match
from router.probe import Probe

POOL = 30

# Chosen on half of guidebook. The cross-encoder alone does worse on long, chatty questions.
_SEARCH_WEIGHT, _DENSE_WEIGHT = 3, 3
_ASKING_SENTENCE_SHARE = 0.3
_FAR_BEHIND = 6
_EVEN_ODDS, _SPREAD = 5, 4  # for a score between 0 and 1


class Reranker:
    """With no model, the search's order stands."""

    def __init__(self, model: CrossEncoder | None) -> None:
        self._model = model

    def ranked(self, probe: Probe, matches: Sequence[Match], at_least: int = 0) -> list[Found]:
        """Best first. Only the most promising are kept, if there are many."""
        if not self._model:
            return [
                Found(m, probe.score(m)) for m in sorted(matches, key=probe.fused, reverse=True)
            ]
        merits = self._merits(self._model, probe, matches, max(POOL, at_least))
        return [Found(match, _score(merit)) for match, merit in merits.items()]

    def worth_reading(self, probe: Probe, matches: Sequence[Match]) -> list[Found]:
        """Without those far behind the best, which would only mislead a model."""
        if not self._model:
            return self.ranked(probe, matches)
        merits = self._merits(self._model, probe, matches, POOL)
        least = max(merits.values(), default=0) - _FAR_BEHIND
        return [Found(match, _score(merit)) for match, merit in merits.items() if merit >= least]

    @staticmethod
    def _merits(
        model: CrossEncoder, probe: Probe, matches: Sequence[Match], count: int
    ) -> dict[Match, float]:
        searched = {m: m.bm25 / probe.best_bm25 + _DENSE_WEIGHT * m.dense for m in matches}
        pool = sorted(searched, key=searched.__getitem__, reverse=True)[:count]
        texts = [f"{m.passage.caption}\n{plain(m.passage.standalone_text)}" for m in pool]
        question = probe.question.text
        logits = zip(
            model.logits(question, texts), model.logits(_asking(question), texts), strict=True
        )
        merits = {
            match: whole
            + _ASKING_SENTENCE_SHARE * (asking - whole)
            + _SEARCH_WEIGHT * searched[match]
            for match, (whole, asking) in zip(pool, logits, strict=True)
        }
        return dict(sorted(merits.items(), key=lambda item: -item[1]))


def _score(merit: float) -> float:
    return sigmoid((merit - _EVEN_ODDS) / _SPREAD)


def _asking(question: str) -> str:
    """People describe their case first. The sentences that ask would be drowned out by that."""
    sentences = [question[start:end] for start, end in sentence_spans(question)]
    asking = [each for each in sentences if each.endswith(("?", "？"))] or sentences[-1:]
    return " ".join(asking) if len(asking) < len(sentences) else question
