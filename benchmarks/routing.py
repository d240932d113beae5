"""The router on each suite, with that suite left out of its training. No answer is written.

python -m benchmarks.routing suites
"""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean, median
from typing import Any
from unittest.mock import patch

import typer

from benchmarks.held_out import SUITES, HeldOut
from benchmarks.tables import heading, percent, row
from eval.harness.evaluator import CaseEvaluator
from eval.harness.records import Record
from eval.harness.variants import Variant
from eval.reporting.diagnosis import diagnose
from eval.suites.format import RIGHT_ROUTE
from router import engine
from router.contracts.routing import AUTO
from router.contracts.stages import Classifier
from router.graph.paths.search import PathSearch


class Stopwatch:
    """The milliseconds that each query spends classifying, and of those in the path search."""

    def __init__(self) -> None:
        self.queries: list[dict[str, float]] = []
        self._inside: list[str] = []

    def timing(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: Any) -> Any:
            if name == "classifier":
                self.queries.append({"classifier": 0, "relatedness": 0, "hop": 0})
            counts = name != "hop" or self._inside == ["classifier"]
            self._inside.append(name)
            started = time.perf_counter()
            result = function(*arguments)
            self.queries[-1][name] += 1000 * (time.perf_counter() - started) * counts
            self._inside.pop()
            return result

        return timed


def main(folder: Path) -> None:
    held_out, watch = HeldOut(folder), Stopwatch()
    by_suite = []
    heading("Suite", "Questions", "Route accuracy", "Calibration error")
    for name in SUITES:
        cases = [case for case in held_out.cases(name) if case.type in RIGHT_ROUTE]
        with (
            held_out.engine(name) as left_out,
            patch.object(
                Classifier, "probabilities", watch.timing("classifier", Classifier.probabilities)
            ),
            patch.object(engine, "relatedness", watch.timing("relatedness", engine.relatedness)),
            patch.object(PathSearch, "paths", watch.timing("hop", PathSearch.paths)),
        ):
            evaluator = CaseEvaluator(left_out, name, answers=False)
            by_suite.append([asyncio.run(evaluator.ask(case, Variant(AUTO))) for case in cases])
        row(
            f"`{name}`", len(cases), percent(_accuracy(by_suite[-1])), f"{_error(by_suite[-1]):.3f}"
        )
    pooled = [record for records in by_suite for record in records]
    row(
        "Mean of the suites",
        "",
        percent(mean(map(_accuracy, by_suite))),
        f"{mean(map(_error, by_suite)):.3f}",
    )
    row("All questions pooled", len(pooled), percent(_accuracy(pooled)), f"{_error(pooled):.3f}")

    own = median(q["classifier"] + q["relatedness"] - q["hop"] for q in watch.queries)
    hops = [q["hop"] for q in watch.queries if q["hop"]]
    print(
        f"\nClassifying: p50 {own:.1f} ms. The first hop, taken for "
        f"{len(hops) / len(watch.queries):.0%} of questions: p50 {median(hops):.0f} ms."
    )


def _accuracy(records: list[Record]) -> float:
    return mean(record.route_accuracy for record in records)


def _error(records: list[Record]) -> float:
    return diagnose(records).router.error


if __name__ == "__main__":
    typer.run(main)
