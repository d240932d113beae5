"""`trivium tune`: the best thresholds, and what tuning gains on questions that it didn't see."""

import asyncio
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, field_serializer

from core.errors import InvalidInput
from eval.harness.records import Record, by_question
from eval.metrics.statistics import Interval, interval
from eval.tuning.folds import FOLDS, folds_of
from eval.tuning.grid import ThresholdGrid, Thresholds
from eval.tuning.objective import Objective, price
from eval.tuning.replay import Figures, Recorded, recorded_questions
from router.contracts.routing import AUTO_ROUTES, LADDER
from router.contracts.settings import RoutingSettings

_SHIPPED = Thresholds.of(RoutingSettings())
_FRONTIER_POINTS = 10


class Point(NamedTuple):
    thresholds: Thresholds
    figures: Figures


class Tuning(BaseModel):
    questions: int
    objective: Objective
    current: Thresholds
    best: Thresholds
    """Tuned on all the questions."""
    frontier: list[Point]
    """Cheapest first, with `current` and `best`. On all the questions, so it flatters."""
    before: Figures
    after: Figures
    """Each question at the thresholds tuned on the other folds."""
    changes: dict[str, Interval]
    notes: list[str]
    is_gain: bool
    """The thresholds changed, and tuning did better on the held-out questions."""

    @field_serializer("current", "best")
    def _thresholds_by_name(self, thresholds: Thresholds) -> dict[str, float]:
        return thresholds._asdict()

    @field_serializer("before", "after")
    def _figures_by_name(self, figures: Figures) -> dict[str, float | None]:
        return figures.by_name()

    @field_serializer("frontier")
    def _flat(self, points: list[Point]) -> list[dict[str, float | None]]:
        return [thresholds._asdict() | figures.by_name() for thresholds, figures in points]


def tune(
    records: Sequence[Record],
    settings: RoutingSettings,
    objective: Objective,
    grid: ThresholdGrid | None = None,
) -> Tuning:
    """`grid` is for a caller that has already replayed these records with these settings."""
    questions = replayable(records)
    folds = folds_of([each.record for each in questions], "questions with scored answers")
    grid = grid or asyncio.run(ThresholdGrid.replayed(questions, settings))
    current = Thresholds.of(settings)
    overall = grid.means(folds >= 0)
    if current not in overall:
        raise InvalidInput(
            f"These records don't cover your thresholds, which need {_unrecorded(questions)}"
        )
    unpriced = any(math.isnan(figures.cost_usd) for figures in overall.values())
    if unpriced and objective.max_cost_usd is not None:
        raise InvalidInput("These records have no prices, so --max-cost can't be met. Cap tokens.")
    best = _choose(overall, current, objective)
    if objective.excess(overall[best]):
        _, tokens, cost, latency, _ = overall[best]
        raise InvalidInput(
            f"No thresholds keep within that cap. The nearest spend {tokens:,.0f} tokens, "
            f"{'' if unpriced else f'${cost:.2g}, '}and {latency:,.0f} ms a question."
        )
    before, after = grid.at(current), grid.at(current).copy()
    for fold in range(FOLDS):
        chosen = _choose(grid.means(folds != fold), current, objective)
        after[folds == fold] = grid.at(chosen)[folds == fold]
    changes = dict(zip(Figures._fields, (after - before).T, strict=True))
    mean_before, mean_after = (Figures(*each.mean(axis=0).tolist()) for each in (before, after))
    spreads = {k: interval(v.tolist()) for k, v in changes.items() if np.isfinite(v).all()}
    is_saving = any(spreads[k].high < 0 for k in spreads.keys() & {"tokens", "cost_usd"})
    # A saving that may be chance isn't worth a change that the suite can't see the whole of.
    is_worth_it = is_saving or spreads["net"].mean > 0 or bool(objective.excess(mean_before))
    return Tuning(
        questions=len(questions),
        objective=objective,
        current=current,
        best=best,
        frontier=_frontier(overall, [current, best]),
        before=mean_before,
        after=mean_after,
        changes=spreads,
        notes=[*_notes(records, questions, len(overall) / grid.size, best, current)],
        is_gain=best != current and is_worth_it and objective.prefers(mean_after, mean_before),
    )


def replayable(records: Sequence[Record]) -> list[Recorded]:
    if not any(record.accuracy is not None for record in records):
        raise InvalidInput(
            "These records hold no scored answers, so there is no accuracy to tune. Give the "
            "questions `answers`, and run `trivium eval` without --no-answers."
        )
    if not (questions := recorded_questions(records)):
        raise InvalidInput(
            "These records don't hold each route's outcome. Run `trivium eval` again."
        )
    return questions


def _choose(
    means: Mapping[Thresholds, Figures], current: Thresholds, objective: Objective
) -> Thresholds:
    """Where the questions can't tell settings apart, the current or else the shipped ones stand."""
    most = max(figures.net for figures in means.values())
    best = min(means.values(), key=lambda figures: objective.rank(figures, most))
    alike = (t for t, figures in means.items() if objective.is_as_good(figures, best))
    return min(alike, key=lambda t: (t != current, _departure(t)))


def _departure(thresholds: Thresholds) -> float:
    return math.dist(thresholds, _SHIPPED)


def _frontier(means: Mapping[Thresholds, Figures], marked: list[Thresholds]) -> list[Point]:
    """The settings that nothing as cheap does as well as."""

    def order(thresholds: Thresholds) -> tuple[object, ...]:
        figures = means[thresholds]
        return price(figures), -figures.net, thresholds not in marked, _departure(thresholds)

    points: list[Thresholds] = []
    for thresholds in sorted(means, key=order):
        if not points or means[thresholds].net > means[points[-1]].net + 1e-9:
            points.append(thresholds)
    shown = np.linspace(0, len(points) - 1, _FRONTIER_POINTS).round().astype(int)
    return [Point(t, means[t]) for t in sorted({*marked, *(points[n] for n in shown)}, key=order)]


def _unrecorded(questions: Sequence[Recorded]) -> str:
    def lacks(question: Recorded, route: str) -> bool:
        is_offered = question.signals.probabilities.get(route, 0) >= 0.2 or route in LADDER
        return is_offered and route not in {*question.outcomes, *question.endings}

    lacking = [route for route in AUTO_ROUTES if any(lacks(each, route) for each in questions)]
    remedy = f"Run the same `trivium eval` with --resume --routes {','.join(lacking)} to add them."
    return f"answers by {' or '.join(lacking)}. {remedy}"


def _notes(
    records: Sequence[Record],
    questions: Sequence[Recorded],
    share_tried: float,
    best: Thresholds,
    current: Thresholds,
) -> Iterator[str]:
    if left_out := len(by_question(records)) - len(questions):
        yield f"{left_out} questions have no scored answer, and were left out."
    if failed := sum(record.error is not None for record in records):
        yield f"{failed} queries failed, and count as wrong. `trivium eval --resume` asks again."
    if share_tried < 1:
        yield (
            f"Only {share_tried:.0%} of the settings could be tried: the others need "
            f"{_unrecorded(questions)}"
        )
    if best.min_support < current.min_support and all(q.record.answers for q in questions):
        yield (
            "No question here is unanswerable, so nothing rewards abstaining. Add some before you "
            "trust a lower min_support."
        )
