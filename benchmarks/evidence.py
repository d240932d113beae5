"""How much of the evidence each route finds, with default settings, on questions held out.

python -m benchmarks.evidence suites/guidebook --limit 60
"""

import asyncio
from pathlib import Path
from statistics import mean

import typer

from benchmarks.configs import search_only
from benchmarks.halves import half_of
from benchmarks.tables import heading, percent, row
from core.records.documents import DEFAULT_COLLECTION
from eval.metrics.scores import needs_met, recall
from eval.suites.format import Case, load_suite, sample
from router.contracts.request import QueryRequest
from router.contracts.response import Source
from service.app.application import open_application
from service.config import data_folder
from service.wiring.models import Models

_TYPES = "single_hop", "multi_hop", "comparison"


def main(folders: list[Path], limit: int = 1000, only: str | None = None) -> None:
    config = search_only(rerank={"enabled": True})
    models = Models(config)
    columns = "`vector`", "`graph`", "`graph`, no reranker", "`auto`, all in six"
    heading("Suite", "Questions", *columns)
    for suite in map(load_suite, folders):
        cases = half_of(suite.cases, development=False)
        cases = sample([case for case in cases if case.type in ([only] if only else _TYPES)], limit)
        with open_application(config, data_folder() / "training" / suite.name, models) as app:
            app.indexer.mirror(DEFAULT_COLLECTION, suite.documents)

            def ask(case: Case, **fields: object) -> list[Source]:
                request = QueryRequest(query=case.question, synthesize=False, **fields)
                return asyncio.run(app.engine.query(request)).sources

            ways = {"route": "vector"}, {"route": "graph"}, {"route": "graph", "rerank": False}
            found = [[*(ask(case, top_k=5, **way) for way in ways), ask(case)] for case in cases]
        *by_route, auto = zip(*found, strict=True)
        whole = (all(needs_met(c, s[:6]).values()) for c, s in zip(cases, auto, strict=True))
        figures = (_recalls(cases, sources) for sources in by_route)
        row(f"`{suite.name}`", len(cases), *figures, percent(mean(whole)))


def _recalls(cases: list[Case], found: tuple[list[Source], ...]) -> str:
    """By quotes, where there are any, and in brackets by documents."""
    unquoted = [case.model_copy(update={"quotes": None}) for case in cases]
    by_quotes, by_documents = (
        percent(mean(recall(case, s, 5) or 0 for case, s in zip(each, found, strict=True)))
        for each in (cases, unquoted)
    )
    return f"{by_quotes} ({by_documents})" if cases[0].quotes else by_documents


if __name__ == "__main__":
    typer.run(main)
