"""`report.json` and `report.html`."""

import math
from collections.abc import Sequence
from pathlib import Path

import jinja2
from pydantic import BaseModel

from core.text.files import replace_file
from eval.harness.records import Record
from eval.reporting.comparison import COMPARED, Difference, compare_routes
from eval.reporting.diagnosis import Diagnosis, diagnose
from eval.reporting.rows import LEGEND, ReportRow, columns_in, summarise


class Report(BaseModel):
    setup: dict[str, object]
    rows: list[ReportRow]
    differences: list[Difference]
    diagnoses: dict[str, Diagnosis]
    """By suite."""


def write_report(records: Sequence[Record], setup: dict[str, object], folder: Path) -> Report:
    report = report_on(records, setup)
    replace_file(folder / "report.json", f"{report.model_dump_json(indent=2)}\n".encode())
    replace_file(folder / "report.html", page_of(report, records).encode())
    return report


def report_on(records: Sequence[Record], setup: dict[str, object]) -> Report:
    suites = dict.fromkeys(record.suite for record in records)
    return Report(
        setup=setup,
        rows=summarise(records),
        differences=compare_routes(records),
        diagnoses={name: diagnose([r for r in records if r.suite == name]) for name in suites},
    )


def page_of(report: Report, records: Sequence[Record]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("eval.reporting", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"ticks": _ticks, "columns_in": columns_in, "compared": COMPARED}
    return templates.get_template("page.html").render(
        report=report, legend=LEGEND, misses=[record for record in records if record.is_miss]
    )


def _ticks(most: float) -> list[float]:
    """Round values for an axis, from 0 to past `most`."""
    most = most or 1
    unit = 10 ** math.floor(math.log10(most / 5))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times * 5 >= most)
    return [step * place for place in range(int(most / step) + 2)]
