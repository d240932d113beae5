"""Recall@5 of `vector` and `graph`, with default settings, on held-out questions.

python -m benchmarks.recall suites
"""

import asyncio
from pathlib import Path
from statistics import mean

import typer

from benchmarks.configs import search_only
from benchmarks.held_out import COMPANIES, SINGLE_HOP, WIKIPEDIA, HeldOut
from benchmarks.variants import Origin, merged, untitled
from eval.metrics.scores import recall
from eval.suites.format import Case, Suite
from router.contracts.request import QueryRequest
from router.contracts.response import Source
from router.engine import Engine

ROUTES = ("vector", "graph")

Results = list[tuple[Case, list[Source]]]


def main(folder: Path) -> None:
    held_out = HeldOut(folder, search_only())

    def results(name: str, corpus: Suite, origin: Origin | None = None) -> list[Results]:
        """For each route."""
        types = {"multi_hop"} if name in COMPANIES else {"single_hop", "multi_hop", "comparison"}
        cases = [case for case in held_out.cases(name) if case.type in types]
        with held_out.engine(name, corpus) as engine:
            return [[(c, _ask(engine, c, route, origin)) for c in cases] for route in ROUTES]

    print("| Suite | Questions | `vector` | `graph` |\n|---|---|---|---|")
    for name in COMPANIES:
        _show(f"`{name}`, by quotes", found := results(name, held_out.suites[name]))
        unquoted = [[(c.model_copy(update={"quotes": None}), s) for c, s in r] for r in found]
        _show(f"`{name}`, by documents", unquoted)
    for name in SINGLE_HOP:
        _show(f"`{name}`", results(name, held_out.suites[name]))
    for name in WIKIPEDIA:
        suite = held_out.suites[name]
        _show(f"`{name}`", results(name, suite))
        _show(f"`{name}`, titles removed", results(name, untitled(suite)))
        _show(f"`{name}`, merged", results(name, *merged(suite)))


def _ask(engine: Engine, case: Case, route: str, origin: Origin | None) -> list[Source]:
    request = QueryRequest(query=case.question, route=route, top_k=5, synthesize=False)
    sources = asyncio.run(engine.query(request)).sources
    if origin is None:
        return sources
    return [s.model_copy(update={"document_id": origin(s.document_id, s.start)}) for s in sources]


def _show(label: str, by_route: list[Results]) -> None:
    figures = (f"{100 * mean(recall(*each, 5) or 0 for each in r):.1f}" for r in by_route)
    print(f"| {label} | {len(by_route[0])} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
