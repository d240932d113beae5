"""Two routes or two runs, question by question."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean

from pydantic import BaseModel

from core.errors import InvalidInput
from eval.harness.records import Record, by_question
from eval.metrics.statistics import Interval, interval, rounded
from eval.reporting.rows import ALL, COLUMNS, SCORES, ReportColumn, kinds, price_is_unknown

COMPARED = {
    column.field: column
    for column in (
        *(c for c in COLUMNS if c.field in (*SCORES, "wrong", "abstained")),
        ReportColumn("tokens", "tokens", ".0f"),
        ReportColumn("cost_usd", "USD", ".2g"),
        ReportColumn("latency_ms", "ms", ".0f"),
    )
}


class Difference(BaseModel):
    suite: str
    route_a: str
    route_b: str
    type: str
    metric: str
    n: int
    a: float
    b: float
    change: Interval
    """From A to B."""

    @property
    def verdict(self) -> str:
        if not self.change.excludes_zero:
            return ""
        if self.metric == "abstained":
            return "more" if self.change.mean > 0 else "less"
        return "better" if (self.change.mean > 0) == (self.metric in SCORES) else "worse"


class Comparison(BaseModel):
    differences: list[Difference]
    unpaired: int
    """Records that only one side has."""
    gained: list[str]
    """Questions that A missed and B didn't, each with its suite and route."""
    lost: list[str]


def compare_runs(a: Sequence[Record], b: Sequence[Record], across_routes: bool) -> Comparison:
    """Like routes are paired, or with `across_routes` the one route that each side holds."""
    others = by_question(b)
    pairs = [
        (record, other)
        for key, routes in by_question(a).items()
        for record in routes.values()
        for other in others.get(key, {}).values()
        if across_routes or other.route == record.route
    ]
    if not pairs:
        raise InvalidInput(
            "These runs share no question on the same route. Questions are paired by their suite's "
            "name, their id and their text. To compare two routes, write DIR:ROUTE for each."
        )
    paired = {id(record) for pair in pairs for record in pair}

    def name(record: Record) -> str:
        return f"{record.question} ({record.suite}, {record.route})"

    return Comparison(
        differences=[*_differences(pairs, by_type=True)],
        unpaired=sum(
            id(record) not in paired
            for side in (by_question(a), others)
            for routes in side.values()
            for record in routes.values()
        ),
        gained=[name(after) for before, after in pairs if before.is_miss and not after.is_miss],
        lost=[name(after) for before, after in pairs if after.is_miss and not before.is_miss],
    )


def compare_routes(records: Sequence[Record]) -> list[Difference]:
    """Each route of one run with each other."""
    order = list(dict.fromkeys(record.route for record in records))
    pairs = [
        (routes[first], routes[second])
        for routes in by_question(records).values()
        for first, second in combinations(order, 2)
        if first in routes and second in routes
    ]
    return [*_differences(pairs, by_type=False)]


def _differences(pairs: Sequence[tuple[Record, Record]], by_type: bool) -> Iterator[Difference]:
    groups: dict[tuple[str, str, str], list[tuple[Record, Record]]] = {}
    for a, b in pairs:
        groups.setdefault((a.suite, a.route, b.route), []).append((a, b))
    for (suite, route_a, route_b), group in groups.items():
        unpriced = price_is_unknown(record for pair in group for record in pair)
        for kind in kinds(a for a, _ in group) if by_type else [ALL]:
            for metric in (m for m in COMPARED if m != "cost_usd" or not unpriced):
                found = (
                    (getattr(a, metric), getattr(b, metric))
                    for a, b in group
                    if kind in (ALL, a.type)
                )
                if values := [pair for pair in found if None not in pair]:
                    yield Difference(
                        suite=suite,
                        route_a=route_a,
                        route_b=route_b,
                        type=kind,
                        metric=metric,
                        n=len(values),
                        a=rounded(fmean(a for a, _ in values)),
                        b=rounded(fmean(b for _, b in values)),
                        change=interval([b - a for a, b in values]),
                    )
