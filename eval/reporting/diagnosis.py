"""How well the router, the verifier and escalation did, and how well any router could have."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from pydantic import BaseModel

from eval.harness.records import Record, by_question
from eval.metrics.statistics import Bin, auroc, calibration_error, reliability, rounded
from eval.reporting.rows import price_is_unknown
from eval.suites.format import SUMMARY_TYPES
from router.contracts.routing import AUTO, AUTO_ROUTES, LADDER


class SupportCalibration(BaseModel):
    n: int
    error: float | None
    auroc: float | None
    bins: list[Bin]


class Escalation(BaseModel):
    questions: int
    escalated: int
    rescued: int
    """The first route's answer was wrong or absent, and a later one was right."""
    spoiled: int
    """The first route's answer was right, and the query's wasn't."""
    extra_tokens: float
    """For each question that escalated, as is the latency."""
    extra_latency_ms: float


class Oracle(BaseModel):
    """Each question by its best fixed route, and of equally good ones the cheapest."""

    accuracy: float
    tokens: float
    cost_usd: float | None


class Diagnosis(BaseModel):
    confusion: dict[str, dict[str, int]]
    """By the right route, then by the one that `auto` chose first."""
    router: SupportCalibration | None
    """Of the most probable route's probability."""
    support: SupportCalibration | None
    escalation: Escalation | None
    oracle: Oracle | None


def diagnose(records: Sequence[Record]) -> Diagnosis:
    auto = [record for record in records if record.route == AUTO]
    routed = [record for record in auto if record.right_route and record.probabilities]
    counts = Counter((record.right_route, record.first_route) for record in routed)
    routes = [
        each for each in AUTO_ROUTES if each in LADDER or any(each in pair for pair in counts)
    ]
    return Diagnosis(
        confusion={a: {b: counts[a, b] for b in routes} for a in routes if routed},
        router=_calibration([_top_choice(record) for record in routed]),
        support=_support(records),
        escalation=_escalation(auto),
        oracle=_oracle(records),
    )


def _top_choice(record: Record) -> tuple[float, bool]:
    route = max(record.probabilities, key=record.probabilities.__getitem__)
    return record.probabilities[route], route == record.right_route


def _calibration(pairs: Sequence[tuple[float, bool]]) -> SupportCalibration | None:
    if not pairs:
        return None
    probabilities, outcomes = zip(*pairs, strict=True)
    bins = reliability(probabilities, outcomes)
    return SupportCalibration(
        n=len(pairs), error=calibration_error(bins), auroc=auroc(probabilities, outcomes), bins=bins
    )


def _support(records: Sequence[Record]) -> SupportCalibration | None:
    """Over each route's answer to each question, including those too weak to stand."""
    answers = {
        (record.question_key, outcome.route): (
            outcome.support,
            outcome.accuracy == 1 and outcome.net != -1,
        )
        for record in records
        for outcome in record.outcomes
        if outcome.support is not None and outcome.accuracy is not None
        if record.type not in SUMMARY_TYPES
    }
    return _calibration([*answers.values()])


def _escalation(auto: Sequence[Record]) -> Escalation | None:
    if not (asked := [record for record in auto if record.abstained is not None]):
        return None
    escalated = [record for record in asked if len(record.outcomes) > 1]
    later = [outcome for record in escalated for outcome in record.outcomes[1:]]
    was_right = [
        (record.outcomes[0].accuracy == 1, record) for record in escalated if record.answers
    ]
    return Escalation(
        questions=len(asked),
        escalated=len(escalated),
        rescued=sum(not first and record.accuracy == 1 for first, record in was_right),
        spoiled=sum(first and record.accuracy != 1 for first, record in was_right),
        extra_tokens=rounded(sum(each.usage.tokens for each in later) / (len(escalated) or 1)),
        extra_latency_ms=rounded(sum(each.latency_ms for each in later) / (len(escalated) or 1)),
    )


def _oracle(records: Sequence[Record]) -> Oracle | None:
    fixed = [
        record for record in records if record.route in AUTO_ROUTES and record.accuracy is not None
    ]
    if len({record.route for record in fixed}) < 2:
        return None
    best = [
        max(routes.values(), key=lambda r: (r.accuracy or 0, not r.error, -(r.tokens or 0)))
        for routes in by_question(fixed).values()
    ]
    return Oracle(
        accuracy=rounded(fmean(record.accuracy or 0 for record in best)),
        tokens=rounded(fmean(record.tokens or 0 for record in best)),
        cost_usd=None if price_is_unknown(best) else rounded(fmean(r.cost_usd or 0 for r in best)),
    )
