"""Which branches runs take, and how one period's runs differ from those of the period before."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from statistics import fmean

from pydantic import Field

from core.records.access import AccessScope
from core.records.documents import CollectionName
from core.records.filters import last_moment_of
from core.stores.runs import RunFigures, RunStore
from core.text.dates import DAY_S
from core.validation import Strict
from router.contracts.request import FLOW_NAME, AsOf
from router.contracts.response import Attempt, FlowVersion, Part
from router.flows.charts import Chart, ChartBranch, default_branches

MOST_RUNS = 20_000
_FEWEST_RUNS = 10
_SIGNIFICANT = 0.01  # five measures are tested at once

_MEASURES: dict[str, Callable[[RunFigures], float | None]] = {
    "support": lambda run: run.attempts[-1]["support"] if run.attempts else None,
    "tokens": lambda run: run.usage["prompt_tokens"] + run.usage["completion_tokens"],
    "cost_usd": lambda run: run.usage["cost_usd"],
    "latency_ms": lambda run: run.latency_ms,
}


class StatsRequest(Strict):
    collection: CollectionName | None = None
    flow: str | None = Field(None, pattern=FLOW_NAME)
    days: float = Field(7, gt=0, le=3650)
    """The length of each period."""
    until: AsOf = None
    """When the later period ends. Unset, now."""


class Period(Part):
    since: datetime
    until: datetime
    runs: int
    counted: int
    """The figures are of this many, the newest."""
    statuses: dict[str, int]
    routes: dict[str, float]
    """Each one's share."""
    means: dict[str, float | None]


class Drift(Part):
    measure: str
    change: float | None
    """In the mean. For `route_mix`, the share of runs that would have to change route."""
    p_value: float | None
    """Null with under ten runs in a period."""
    has_drifted: bool


class CountedBranch(ChartBranch):
    taken: int
    """By how many runs."""


class Coverage(Part):
    flow: FlowVersion | None
    """Null for the default pipeline."""
    runs: int
    branches: list[CountedBranch]
    never_taken: list[str]


class RunStats(Part):
    current: Period
    previous: Period
    drift: list[Drift]
    coverage: list[Coverage]
    """Over both periods, for each version of each flow that ran."""


def run_stats(
    store: RunStore,
    chart: Callable[[FlowVersion | None], Chart],
    asked: StatsRequest,
    access: AccessScope,
) -> RunStats:
    until = last_moment_of(asked.until) if asked.until else time.time()
    length, periods, samples = asked.days * DAY_S, [], []
    for end in (until, until - length):
        runs, total = store.figures(access, asked.flow, end - length, end, MOST_RUNS)
        periods.append(_period(runs, total, end - length, end))
        samples.append(runs)
    return RunStats(
        current=periods[0],
        previous=periods[1],
        drift=[_route_drift(*samples), *(_drift(name, *samples) for name in _MEASURES)],
        coverage=list(_coverage([*samples[0], *samples[1]], chart)),
    )


def _period(runs: Sequence[RunFigures], total: int, since: float, until: float) -> Period:
    routes = Counter(run.route for run in runs).most_common()
    return Period(
        since=datetime.fromtimestamp(max(since, 0), UTC),
        until=datetime.fromtimestamp(max(until, 0), UTC),
        runs=total,
        counted=len(runs),
        statuses=Counter(run.status for run in runs),
        routes={route: count / len(runs) for route, count in routes},
        means={m: fmean(found) if (found := _values(m, runs)) else None for m in _MEASURES},
    )


def _values(measure: str, runs: Sequence[RunFigures]) -> list[float]:
    return [value for value in map(_MEASURES[measure], runs) if value is not None]


def _drift(measure: str, current: Sequence[RunFigures], previous: Sequence[RunFigures]) -> Drift:
    now, before = _values(measure, current), _values(measure, previous)
    probability = None
    if min(len(now), len(before)) >= _FEWEST_RUNS:
        from scipy.stats import mannwhitneyu  # which takes a second to import

        probability = float(mannwhitneyu(now, before).pvalue) if len({*now, *before}) > 1 else 1.0
    return _judged(measure, fmean(now) - fmean(before) if now and before else None, probability)


def _route_drift(current: Sequence[RunFigures], previous: Sequence[RunFigures]) -> Drift:
    if not (current and previous):
        return _judged("route_mix", None, None)
    now, before = (Counter(run.route for run in runs) for runs in (current, previous))
    routes, probability = sorted(now | before), None
    moved = sum(abs(now[r] / len(current) - before[r] / len(previous)) for r in routes) / 2
    if min(len(current), len(previous)) >= _FEWEST_RUNS:
        from scipy.stats import chi2_contingency

        probability = float(
            chi2_contingency([[c[r] for r in routes] for c in (now, before)]).pvalue
        )
    return _judged("route_mix", moved, probability)


def _judged(measure: str, change: float | None, probability: float | None) -> Drift:
    has_drifted = probability is not None and probability < _SIGNIFICANT
    return Drift(measure=measure, change=change, p_value=probability, has_drifted=has_drifted)


def _coverage(
    runs: Sequence[RunFigures], chart: Callable[[FlowVersion | None], Chart]
) -> Iterator[Coverage]:
    by_flow: dict[FlowVersion | None, list[set[str]]] = defaultdict(list)
    for run in runs:
        if run.flow:
            by_flow[FlowVersion(**run.flow)].append({*run.branches})
        else:
            by_flow[None].append(
                {*default_branches(run.status, [Attempt(**a) for a in run.attempts])}
            )
    for flow, paths in by_flow.items():
        taken = Counter(id_ for path in paths for id_ in path)
        branches = [CountedBranch(**dict(b), taken=taken[b.id]) for b in chart(flow).branches]
        never = [branch.id for branch in branches if not branch.taken]
        yield Coverage(flow=flow, runs=len(paths), branches=branches, never_taken=never)
