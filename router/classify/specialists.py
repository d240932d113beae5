"""The probabilities of `global` and `facts`, which take their share before the other routes."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from pydantic import BaseModel

from core.models.network import softmax
from router.classify.wording import WordingModel
from router.contracts.plan import Plan
from router.contracts.routing import wants_summary
from router.search.hybrid import HybridSearch
from router.search.topic import theme_terms
from router.tables.figures import figures_in
from router.tables.planner import TablePlanner

CLASSES = ("other", "global", "facts", "arithmetic")

_FEWEST_DOCUMENTS, _HITS_WITH_FIGURES = 5, 3
_WORTH_MATCHING, _WORTH_CALCULATING = 0.01, 0.1
# On the odds. The matcher accounts for every word, which few questions about prose allow.
_IF_MATCHED, _IF_ABOUT_ROWS, _IF_ABOUT_PROSE = 100, 12, 0.02
_IF_ROW_NAMED = 3
_PLAINLY_OVER_ROWS = 0.3
_IF_NO_SUBJECT = 4
_BLEND = 0.62  # for both logits and the bias, fitted on cross-validated training questions
_READABLE = 0.8
# Tuned on softworks, squad2, and other questions about the `themes` corpus than those reported.
_IF_NOTHING_HOLDS_IT, _PER_RARE_WORD = 60, 2.7
# No passage holds an off-topic question's words either. Cross-validated on training questions.
_VAGUEST = 10


class Meaning(BaseModel):
    """A logistic regression on a question's vector: is it about the whole collection?"""

    encoder: str
    weights: list[float]
    bias: float


class Offer(NamedTuple):
    odds: dict[str, float]
    """Against the other routes, of those that the collection has the means for."""
    needs_all_rows: bool


class Specialists:
    def __init__(self, wording: WordingModel, meaning: Meaning) -> None:
        self._wording, self._meaning = wording, meaning

    def _with_meaning(self, odds: float, search: HybridSearch) -> float:
        """Wording stands alone with another encoder, or in a script that this one can't read."""
        question, meaning = search.question, self._meaning
        if search.scope.encoder != meaning.encoder or question.dense_trust < _READABLE:
            return odds
        logit = float(question.vector @ meaning.weights) + meaning.bias
        return math.exp(_BLEND * (math.log(odds) + logit + 1))

    def by_wording(self, question: str) -> dict[str, float]:
        return dict(zip(CLASSES, softmax(self._wording.logits(question)).tolist(), strict=True))

    def offer(self, general: Mapping[str, float], tables: TablePlanner) -> Offer:
        search = tables.search
        scope, odds = search.scope, self._odds(search.question.text)
        offered = {}
        if scope.document_count >= _FEWEST_DOCUMENTS and not scope.names_documents:
            # A request for a summary that names no subject can only be about everything.
            is_of_all = wants_summary(general) and not theme_terms(search.question)
            offered["global"] = max(
                self._with_meaning(odds["global"], search) * _vagueness(search),
                _IF_NO_SUBJECT * is_of_all,
            )
        needs_all_rows = False
        if tables.cell:
            offered["facts"] = _IF_MATCHED
        elif scope.has_facts:
            offered["facts"], needs_all_rows = self._over_tables(tables)
        elif odds["arithmetic"] > _WORTH_CALCULATING and _has_figures(search):
            offered["facts"] = odds["arithmetic"]
        return Offer(offered, needs_all_rows)

    def _odds(self, question: str) -> dict[str, float]:
        probabilities = self.by_wording(question)
        return {name: p / max(probabilities["other"], 1e-4) for name, p in probabilities.items()}

    def _over_tables(self, tables: TablePlanner) -> tuple[float, bool]:
        odds = self._odds(tables.question)
        computing = odds["facts"] + odds["arithmetic"]
        if computing < _WORTH_MATCHING:
            return computing * _IF_ABOUT_PROSE, False
        is_over_rows = tables.is_about_rows and computing >= _PLAINLY_OVER_ROWS
        if isinstance(tables.plan, Plan):
            return computing * _IF_MATCHED, is_over_rows
        if tables.is_about_rows:
            return computing * _IF_ABOUT_ROWS, is_over_rows
        weight = 1 if tables.search.scope.has_extracted_facts else _IF_ABOUT_PROSE
        of_figures = _IF_ROW_NAMED if tables.names_a_row else _has_figures(tables.search)
        return odds["facts"] * weight + odds["arithmetic"] * of_figures, False


def _has_figures(search: HybridSearch) -> bool:
    return any(next(figures_in(each.text), None) for each in search.passages[:_HITS_WITH_FIGURES])


def _vagueness(search: HybridSearch) -> float:
    """A factor on the odds. A question whose rare words one passage holds is about that one."""
    question = search.question
    topic = question.mask(theme_terms(question))
    held = (
        sum(question.rarity[t] for t, bit in question.bits.items() if bit & topic & match.mask)
        for match in search.ranked[:10]
    )
    return min(_IF_NOTHING_HOLDS_IT * math.exp(-_PER_RARE_WORD * max(held, default=0)), _VAGUEST)


def with_specialists(general: Mapping[str, float], odds: Mapping[str, float]) -> dict[str, float]:
    total = 1 + sum(odds.values())
    return {route: round(share / total, 4) for route, share in {**general, **odds}.items()}
