"""What makes one set of thresholds better than another."""

import math
from dataclasses import dataclass

from eval.tuning.replay import Figures

CLOSE_ENOUGH = 0.01 + 1e-9  # one point
_SAME_PRICE = 1.03  # a smaller saving is no reason for an odd threshold


@dataclass(frozen=True)
class Objective:
    """The most right answers less wrong ones within the caps, which are means for a question.

    With no cap, the cheapest within one point of the best.
    """

    max_tokens: float | None = None
    max_cost_usd: float | None = None
    max_latency_ms: float | None = None

    def __str__(self) -> str:
        forms = "{:,g} tokens", "${:g}", "{:,g} ms"
        caps = [f.format(cap) for f, cap in zip(forms, self._caps, strict=True) if cap is not None]
        if caps:
            return f"the best right minus wrong within {' and '.join(caps)} a question"
        return "the cheapest within one point of the best right minus wrong"

    def excess(self, figures: Figures) -> float:
        """By what share the worst cap is passed; 0 if none is."""
        pairs = zip(figures[1:4], self._caps, strict=True)
        return max([0, *((spent - cap) / (cap or 1) for spent, cap in pairs if cap is not None)])

    def rank(self, figures: Figures, best_net: float) -> tuple[float, ...]:
        """Lower is better. Rounded, so that the order of a sum breaks no tie."""
        if self._caps == (None, None, None):
            is_too_wrong = figures.net < best_net - CLOSE_ENOUGH
            order: tuple[float, ...] = is_too_wrong, *price(figures), -figures.net
        else:
            order = self.excess(figures), -figures.net, *price(figures)
        return tuple(round(value, 10) for value in order)

    def is_as_good(self, figures: Figures, best: Figures) -> bool:
        (dollars, tokens), (least_dollars, least_tokens) = price(figures), price(best)
        return (
            figures.net >= best.net - 1e-9
            and self.excess(figures) <= self.excess(best)
            and dollars <= _SAME_PRICE * least_dollars
            and (least_dollars > 0 or tokens <= _SAME_PRICE * least_tokens)
        )

    def prefers(self, figures: Figures, other: Figures) -> bool:
        best = max(figures.net, other.net)
        return self.rank(figures, best) < self.rank(other, best)

    @property
    def _caps(self) -> tuple[float | None, ...]:
        return self.max_tokens, self.max_cost_usd, self.max_latency_ms


def price(figures: Figures) -> tuple[float, float]:
    """Dollars and then tokens, so tokens decide where the model is free or its price unknown."""
    return 0 if math.isnan(figures.cost_usd) else figures.cost_usd, figures.tokens
