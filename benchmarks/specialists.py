"""How often `global` and `facts` are chosen, and how often a newer passage overrules an older.

python -m benchmarks.specialists benchmarks/suites/{tables,themes} suites/{softworks,museum}
"""

import asyncio
from collections import Counter, defaultdict
from pathlib import Path

import typer

from benchmarks.tables import heading, percent, row
from core.records.access import EVERYTHING
from core.records.documents import DEFAULT_COLLECTION
from eval.suites.format import RIGHT_ROUTE, load_suite, sample
from router.contracts.request import QueryRequest
from router.contracts.routing import AUTO
from router.pipeline.decision import decide, general_probabilities
from router.search.hybrid import HybridSearch
from router.search.recency import superseded
from service.app.application import open_application
from service.config import Config, data_folder
from service.wiring.models import Models


def main(folders: list[Path], limit: int = 200) -> None:
    config, models = Config(), Models(Config())
    heading("Suite", "Types", "Questions", "Right route", "Without the two", "Overruled")
    for suite in map(load_suite, folders):
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        with open_application(config, data_folder() / "training" / suite.name, models) as app:
            app.indexer.mirror(DEFAULT_COLLECTION, suite.documents)
            for case in sample([case for case in suite.cases if case.type in RIGHT_ROUTE], limit):
                request = QueryRequest(query=case.question, filter=case.filter, synthesize=False)
                recorder = app.engine.admit(request)
                response = asyncio.run(app.engine.run(request, recorder))
                three = {
                    "probabilities": general_probabilities(recorder.routed.signals.probabilities)
                }
                plain = decide(
                    case.question,
                    AUTO,
                    recorder.routed.signals.model_copy(update=three),
                    config.routing,
                )
                scope = app.engine.scope(DEFAULT_COLLECTION, EVERYTHING, case.filter)
                search = HybridSearch(case.question, scope, models.encoder)
                right = RIGHT_ROUTE[case.kind]
                counts[case.kind if right in ("global", "facts") else "the others"].update(
                    n=1,
                    right=response.routing.attempts[0].route == right,
                    plain=plain.routes[0] == right,
                    overruled=not case.is_summary
                    and bool(superseded([*recorder.evidence.numbers], search)),
                )
        for kind, count in counts.items():
            shares = (percent(count[key] / count["n"]) for key in ("right", "plain"))
            row(f"`{suite.name}`", kind, count["n"], *shares, int(count["overruled"]))


if __name__ == "__main__":
    typer.run(main)
