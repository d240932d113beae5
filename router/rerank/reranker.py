"""Orders passages by a cross-encoder's reading of each, together with the search's own score."""

from collections.abc import Sequence

from core.models.cross_encoder import CrossEncoder
from core.models.network import sigmoid
from core.text.plain import plain
from router.evidence import Found
from router.matching import Match
from router.probe import Probe

POOL = 20

# Chosen on half of guidebook. The cross-encoder alone does worse on long, chatty questions.
_FUSED_WEIGHT = 4
_FAR_BEHIND = 6


class Reranker:
    """For one query. With no model, the search's order stands."""

    def __init__(self, model: CrossEncoder | None) -> None:
        self._model = model
        self._logits: dict[Match, float] = {}

    def ranked(self, probe: Probe, matches: Sequence[Match]) -> list[Found]:
        """Best first."""
        if not self._model:
            return [
                Found(m, probe.score(m)) for m in sorted(matches, key=probe.fused, reverse=True)
            ]
        merits = self._merits(probe, matches)
        return [Found(match, sigmoid(merit / _FUSED_WEIGHT - 1)) for match, merit in merits.items()]

    def worth_reading(self, probe: Probe, matches: Sequence[Match]) -> list[Found]:
        """Without those far behind the best, which would only mislead a model."""
        merits = self._merits(probe, matches)
        bar = max(merits.values(), default=0) - _FAR_BEHIND
        return self.ranked(probe, [match for match in matches if merits[match] >= bar])

    def _merits(self, probe: Probe, matches: Sequence[Match]) -> dict[Match, float]:
        if self._model and (new := [match for match in matches if match not in self._logits]):
            texts = [f"{m.passage.caption}\n{plain(m.passage.standalone_text)}" for m in new]
            self._logits |= zip(new, self._model.logits(probe.question.text, texts), strict=True)
        merits = {m: self._logits.get(m, 0) + _FUSED_WEIGHT * probe.fused(m) for m in matches}
        return dict(sorted(merits.items(), key=lambda item: -item[1]))
