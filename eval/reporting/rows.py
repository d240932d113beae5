"""Records summed up by suite, route and question type."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import jinja2
import numpy as np
from pydantic import BaseModel

from eval.records import Record

ALL = "all"
_MISSES_SHOWN = 200


class Row(BaseModel):
    suite: str
    route: str
    type: str
    n: int
    recall_at_2: float | None
    recall_at_5: float | None
    accuracy: float | None
    exact_match: float | None
    f1: float | None
    prompt_tokens: float | None
    completion_tokens: float | None
    cost_usd: float | None
    latency_p50_ms: float | None
    latency_p95_ms: float | None
    route_accuracy: float | None
    failed: int


class Column(NamedTuple):
    field: str
    heading: str
    format: str

    def cell(self, row: Row) -> str:
        value = getattr(row, self.field)
        return "-" if value is None else format(value, self.format).removesuffix("%")


COLUMNS = (
    Column("n", "n", "d"),
    Column("recall_at_2", "R@2", ".1%"),
    Column("recall_at_5", "R@5", ".1%"),
    Column("accuracy", "acc", ".1%"),
    Column("exact_match", "EM", ".1%"),
    Column("f1", "F1", ".1%"),
    Column("prompt_tokens", "in", ".0f"),
    Column("completion_tokens", "out", ".0f"),
    Column("cost_usd", "USD", ".2g"),
    Column("latency_p50_ms", "p50", ".0f"),
    Column("latency_p95_ms", "p95", ".0f"),
    Column("route_accuracy", "routed", ".1%"),
)
LEGEND = (
    "in, out, USD: tokens and cost a question. p50, p95: latency in ms. The rest are percentages."
)

_AVERAGED = [column.field for column in COLUMNS if column.field in Record.model_fields]


def summarise(records: Iterable[Record]) -> list[Row]:
    groups: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in records:
        groups[record.suite, record.route].append(record)
    return [
        _row(suite, route, kind, [record for record in group if kind in (ALL, record.type)])
        for (suite, route), group in groups.items()
        for kind in (ALL, *sorted({record.type for record in group} - {ALL}))
    ]


def write_reports(records: Sequence[Record], setup: dict[str, object], folder: Path) -> list[Row]:
    rows = summarise(records)
    report = {"setup": setup, "rows": [row.model_dump() for row in rows]}
    (folder / "report.json").write_text(json.dumps(report, indent=2) + "\n", "utf-8")
    misses = [r for r in records if r.accuracy == 0 or (r.accuracy is None and r.recall_at_5 == 0)]
    template = jinja2.Template((files("eval") / "report.html").read_text("utf-8"), autoescape=True)
    page = template.render(
        rows=rows, columns=COLUMNS, legend=LEGEND, setup=setup, misses=misses, shown=_MISSES_SHOWN
    )
    (folder / "report.html").write_text(page, "utf-8")
    return rows


def _row(suite: str, route: str, kind: str, records: list[Record]) -> Row:
    figures = {field: _mean([getattr(record, field) for record in records]) for field in _AVERAGED}
    if any(record.prompt_tokens and record.cost_usd is None for record in records):
        figures["cost_usd"] = None  # the questions that called no model would make it a false 0
    latencies = [record.latency_ms for record in records if record.latency_ms is not None]
    p50, p95 = np.percentile(latencies, (50, 95)).round(1) if latencies else (None, None)
    return Row(
        suite=suite,
        route=route,
        type=kind,
        n=len(records),
        latency_p50_ms=p50,
        latency_p95_ms=p95,
        failed=sum(record.error is not None for record in records),
        **figures,
    )


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(f"{fmean(known):.6g}") if known else None
