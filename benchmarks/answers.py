"""Right, wrong and abstained on `auto`, with default settings, on questions held out.

    python -m benchmarks.answers suites/guidebook --limit 40

Summaries are left out. The records and the report go to `benchmarks/answers` in the data folder.
"""

from dataclasses import replace
from pathlib import Path
from statistics import mean, median

import typer

from benchmarks.halves import half_of
from benchmarks.tables import heading, percent, row
from eval.harness.records import Record
from eval.harness.runner import EvalPlan
from eval.reporting.diagnosis import diagnose
from eval.suites.format import load_suite
from router.contracts.routing import AUTO
from service.app.evaluation import EvalOptions, Evaluation
from service.config import Config, data_folder


def main(
    folder: Path, limit: int | None = None, only: str | None = None, development: bool = False
) -> None:
    suite = load_suite(folder)
    cases = [case for case in half_of(suite.cases, development) if not case.is_summary]
    plan = EvalPlan([replace(suite, cases=cases)], [AUTO], [only] if only else [], limit)
    out = data_folder() / "benchmarks" / "answers" / suite.name
    evaluation = Evaluation(plan, Config(), out, EvalOptions(resume=False))
    evaluation.run()
    show(evaluation.journal.records)


def show(records: list[Record]) -> None:
    heading("Questions", "Count", "Right", "Wrong", "Abstained", "Median time, s", "Tokens")
    kinds = {kind: [r for r in records if r.type == kind] for kind in {r.type for r in records}}
    for label, group in [("answerable", [r for r in records if r.answers]), *sorted(kinds.items())]:
        if group:
            shares = (mean(getattr(r, field) or 0 for r in group) for field in _SHARES)
            seconds = median(record.latency_ms or 0 for record in group) / 1000
            tokens = mean(record.tokens or 0 for record in group)
            row(label, len(group), *map(percent, shares), f"{seconds:.1f}", f"{tokens:,.0f}")
    diagnosis = diagnose(records)
    print(f"\nSupport: {diagnosis.support and diagnosis.support.model_dump(exclude={'bins'})}")
    print(f"Escalation: {diagnosis.escalation}")


_SHARES = "right", "wrong", "abstained"

if __name__ == "__main__":
    typer.run(main)
