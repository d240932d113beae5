"""Records summed up by suite, route and question type."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from eval.harness.records import Record
from eval.metrics.statistics import Interval, interval, rounded

ALL = "all"


class ReportRow(BaseModel):
    suite: str
    route: str
    type: str
    n: int
    recall_at_2: float | None
    recall_at_5: float | None
    accuracy: float | None
    right: float | None = None
    wrong: float | None = None
    net: float | None = None
    exact_match: float | None
    f1: float | None
    rouge_l: float | None
    judge_accuracy: float | None
    citation_precision: float | None
    abstained: float | None
    prompt_tokens: float | None
    completion_tokens: float | None
    cost_usd: float | None
    judge_tokens: float | None
    judge_cost_usd: float | None
    latency_p50_ms: float | None
    latency_p95_ms: float | None
    stages_p50_ms: dict[str, float]
    route_accuracy: float | None
    failed: int
    intervals: dict[str, Interval]

    @property
    def tokens(self) -> float | None:
        return self.prompt_tokens and self.prompt_tokens + (self.completion_tokens or 0)


class ReportColumn(NamedTuple):
    field: str
    heading: str
    format: str = ".1%"

    def cell(self, row: ReportRow) -> str:
        return self.show(getattr(row, self.field))

    def show(self, value: float | None, sign: str = "") -> str:
        return "-" if value is None else format(value, sign + self.format).removesuffix("%")

    def span(self, found: Interval, sign: str = "") -> str:
        return f"{self.show(found.low, sign)} to {self.show(found.high, sign)}"


COLUMNS = (
    ReportColumn("n", "n", "d"),
    ReportColumn("recall_at_2", "R@2"),
    ReportColumn("recall_at_5", "R@5"),
    ReportColumn("accuracy", "acc"),
    ReportColumn("right", "right"),
    ReportColumn("wrong", "wrong"),
    ReportColumn("abstained", "abst"),
    ReportColumn("net", "net"),
    ReportColumn("exact_match", "EM"),
    ReportColumn("f1", "F1"),
    ReportColumn("rouge_l", "ROUGE"),
    ReportColumn("judge_accuracy", "judge"),
    ReportColumn("citation_precision", "cite"),
    ReportColumn("prompt_tokens", "in", ".0f"),
    ReportColumn("completion_tokens", "out", ".0f"),
    ReportColumn("cost_usd", "USD", ".2g"),
    ReportColumn("latency_p50_ms", "p50", ".0f"),
    ReportColumn("latency_p95_ms", "p95", ".0f"),
    ReportColumn("route_accuracy", "routed"),
)
LEGEND = (
    "in, out, USD: tokens and cost a question. p50, p95: latency in ms. The rest are percentages: "
    "R@k recall, acc accuracy, abst abstained, net right minus wrong, "
    "cite citation precision, routed route accuracy."
)
SCORES = tuple(
    c.field for c in COLUMNS if c.format == ".1%" and c.field not in ("abstained", "wrong")
)
"""The fields in which more is better."""

_AVERAGED = (
    *SCORES,
    *("wrong", "abstained", "prompt_tokens", "completion_tokens", "cost_usd"),
    *("judge_tokens", "judge_cost_usd"),
)


def summarise(records: Iterable[Record]) -> list[ReportRow]:
    groups: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in records:
        groups[record.suite, record.route].append(record)
    return [
        _row(suite, route, kind, [record for record in group if kind in (ALL, record.type)])
        for (suite, route), group in groups.items()
        for kind in kinds(group)
    ]


def kinds(records: Iterable[Record]) -> Iterator[str]:
    yield ALL
    yield from sorted({record.type for record in records} - {ALL})


def columns_in(rows: Sequence[ReportRow]) -> list[ReportColumn]:
    return [c for c in COLUMNS if any(getattr(row, c.field) is not None for row in rows)]


def price_is_unknown(records: Iterable[Record]) -> bool:
    """If so, the questions that called no model would make the mean cost a false 0."""
    return any(record.prompt_tokens and record.cost_usd is None for record in records)


def _row(suite: str, route: str, kind: str, records: list[Record]) -> ReportRow:
    values = {f: [v for r in records if (v := getattr(r, f)) is not None] for f in _AVERAGED}
    if price_is_unknown(records):
        values["cost_usd"] = []
    if any(record.judge_tokens and record.judge_cost_usd is None for record in records):
        values["judge_cost_usd"] = []
    timed = [record for record in records if record.latency_ms is not None]
    latencies = [record.latency_ms or 0 for record in timed]
    p50, p95 = np.percentile(latencies, (50, 95)).round(1) if timed else (None, None)
    stages = timed[0].stages_ms if timed else {}
    return ReportRow(
        suite=suite,
        route=route,
        type=kind,
        n=len(records),
        latency_p50_ms=p50,
        latency_p95_ms=p95,
        stages_p50_ms={s: round(median(r.stages_ms[s] for r in timed), 1) for s in stages},
        failed=sum(record.error is not None for record in records),
        intervals={field: interval(values[field]) for field in SCORES if values[field]},
        **{field: rounded(fmean(known)) if known else None for field, known in values.items()},
    )
