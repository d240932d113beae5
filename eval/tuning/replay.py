"""What `auto` would have done at other thresholds, from each route's recorded outcome.

The served code makes every choice. Only the routes' work is looked up instead of done.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from eval.harness.records import Outcome, Record, by_question
from eval.suites.format import SUMMARY_TYPES
from router.contracts.answer import NO_BUDGET, gist
from router.contracts.routing import AUTO, RoutingSignals
from router.contracts.settings import RoutingSettings
from router.pipeline.decision import Decision, decide
from router.pipeline.escalation import escalate


class Figures(NamedTuple):
    accuracy: float
    tokens: float
    cost_usd: float
    """NaN where the price is unknown."""
    latency_ms: float
    net: float
    """Right minus wrong."""

    def by_name(self) -> dict[str, float | None]:
        """For JSON, which has no NaN."""
        return {
            name: None if math.isnan(value) else value
            for name, value in zip(self._fields, self, strict=True)
        }


class NotRecorded(Exception):
    """The query would have tried a route that the eval didn't."""


class _Ended(Exception):
    def __init__(self, record: Record) -> None:
        self.record = record


@dataclass(frozen=True)
class Recorded:
    """One question, with what each route made of it."""

    record: Record
    signals: RoutingSignals
    outcomes: Mapping[str, Outcome]
    """Of each route as the first to be tried, or failing that as a later one."""
    endings: Mapping[str, Record]
    """The routes on which the model failed or the budget ran out."""

    escalations: Mapping[tuple[str, ...], Outcome] = field(default_factory=dict)
    """Of `auto`'s later attempts, by the routes up to each. These build on the earlier ones."""

    def decide(self, settings: RoutingSettings) -> Decision:
        return decide(self.record.question, AUTO, self.signals, settings)

    async def replay(self, decision: Decision, min_support: float) -> Figures:
        tried: list[Outcome] = []

        async def attempt(route: str) -> float | None:
            if route not in self.outcomes:
                raise _Ended(self.endings[route]) if route in self.endings else NotRecorded(route)
            tried.append(self._outcome(route, tried))
            return tried[-1].support

        try:
            abstained = await escalate(decision, self.signals, min_support, attempt)
            accuracy = float(not self.record.answers) if abstained else tried[-1].accuracy or 0
            net = 0.0 if abstained else self._net(tried[-1])
        except _Ended as ending:
            accuracy, net = ending.record.accuracy or 0, -float(bool(ending.record.error))
        costs = (outcome.usage.cost_usd for outcome in tried)
        return Figures(
            accuracy,
            sum(outcome.usage.tokens for outcome in tried),
            sum(math.nan if cost is None else cost for cost in costs),
            self.record.stages_ms.get("route", 0) + sum(each.latency_ms for each in tried),
            net,
        )

    def _outcome(self, route: str, earlier: list[Outcome]) -> Outcome:
        """An escalation that the eval didn't make is taken to go as the route does alone."""
        if recorded := self.escalations.get((*(each.route for each in earlier), route)):
            return recorded
        alone = self.outcomes[route]
        same = [
            e.support for e in (*earlier, alone) if gist(e.answer or "") == gist(alone.answer or "")
        ]
        return alone.model_copy(update={"support": min(filter(None, same), default=alone.support)})

    def _net(self, outcome: Outcome) -> float:
        """Where the record has none: a summary's ROUGE-L, or else what its accuracy implies."""
        if outcome.net is not None:
            return outcome.net
        accuracy = outcome.accuracy or 0
        return accuracy if self.record.type in SUMMARY_TYPES else 2 * accuracy - 1


def recorded_questions(records: Iterable[Record]) -> list[Recorded]:
    """Those whose answers were scored."""
    found = []
    for routes in by_question(r for r in records if r.accuracy is not None).values():
        # Last is `auto`, whose own attempts are then the ones that stand.
        own = sorted((r for r in routes.values() if r.signals), key=lambda r: r.route == AUTO)
        if own and own[-1].signals:
            attempts = own[-1].outcomes
            outcomes = {outcome.route: outcome for outcome in attempts}
            outcomes |= {first.route: first for record in own for first in record.outcomes[:1]}
            taken = [outcome.route for outcome in attempts]
            escalations = {(*taken[: n + 1],): each for n, each in enumerate(attempts) if n}
            endings = {
                record.final_route: record
                for record in own
                if record.error or NO_BUDGET.code in record.warnings
            }
            found.append(Recorded(own[-1], own[-1].signals, outcomes, endings, escalations))
    return found
