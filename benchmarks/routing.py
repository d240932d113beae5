"""The router on each suite, with that suite left out of its training. No answer is written.

python -m benchmarks.routing suites --only guidebook --only govuk
"""

import asyncio
from pathlib import Path
from statistics import mean

import typer

from benchmarks.configs import search_only
from benchmarks.held_out import SUITES, HeldOut
from benchmarks.tables import heading, percent, row
from eval.suites.format import RIGHT_ROUTE
from router.contracts.request import QueryRequest


def main(folder: Path, only: list[str] | None = None) -> None:
    held_out = HeldOut(folder, search_only())
    heading("Suite", "Questions", "Route accuracy")
    for name in only or SUITES:
        cases = [case for case in held_out.cases(name) if case.type in RIGHT_ROUTE]
        with held_out.engine(name) as engine:
            requests = (
                QueryRequest(query=case.question, filter=case.filter, synthesize=False)
                for case in cases
            )
            chosen = [asyncio.run(engine.query(r)).routing.attempts[0].route for r in requests]
        right = (route == RIGHT_ROUTE[case.type] for case, route in zip(cases, chosen, strict=True))
        row(f"`{name}`", len(cases), percent(mean(right)))


if __name__ == "__main__":
    typer.run(main)
