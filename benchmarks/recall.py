"""Recall@5 of `vector` and `graph`, with default settings, on every suite in a folder.

    python -m benchmarks.recall suites

No figure comes from weights that were fitted to its questions: see `_learned` and `_cases`.
"""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import mean

import typer

from benchmarks.variants import Origin, merged, untitled
from core.documents import DEFAULT_COLLECTION
from eval.metrics import recall
from eval.suites import Case, Suite, load_suite
from eval.training.grounds import Ground
from eval.training.paths import learned_from
from eval.training.pipeline import Training
from router.engine import Engine
from router.learned import Learned, load_path_scorers
from router.request import QueryRequest
from router.response import Source
from service.application import Models, open_application
from service.config import Config, data_folder

WIKIPEDIA = ("2wiki", "hotpotqa", "musique")
SINGLE_HOP = ("squad2", "cmrc2018")
COMPANIES = ("softworks", "museum", "dianchi")
ROUTES = ("vector", "graph")

Results = list[tuple[Case, list[Source]]]


class Bench:
    def __init__(self, folder: Path) -> None:
        self.suites = {n: load_suite(folder / n) for n in (*WIKIPEDIA, *SINGLE_HOP, *COMPANIES)}
        self._models, self._indexes = Models(Config()), data_folder() / "training"

    def results(self, suite: Suite, origin: Origin | None = None) -> Iterator[Results]:
        """For each route in turn."""
        name = suite.name.partition("-")[0]
        learned = self._learned(name)
        with open_application(Config(), self._indexes / suite.name, self._models) as app:
            app.indexer.mirror(DEFAULT_COLLECTION, suite.documents)
            engine = Engine(app.stores, self._models.encoder, learned, {}, app.config)
            for route in ROUTES:
                yield [(case, _ask(engine, case, route, origin)) for case in self._cases(name)]

    def _cases(self, name: str) -> list[Case]:
        """Those that the shipped weights didn't learn from. MuSiQue has none, and gets others."""
        cases = [case for case in self.suites[name].cases if case.supporting]
        if name in COMPANIES:
            return [case for case in cases if case.type == "multi_hop"]
        seen = (
            learned_from(self._ground(self.suites[name]))
            if name in ("hotpotqa", *SINGLE_HOP)
            else ()
        )
        return [case for case in cases if case.id not in seen and case.type != "unanswerable"]

    def _learned(self, name: str) -> Learned:
        if name != "musique":
            return Learned.load()
        weights = data_folder() / "benchmarks" / "weights-without-musique"
        if not (weights / "paths-3.json").exists():
            weights.mkdir(parents=True, exist_ok=True)
            training = Training(Path("training"), weights)
            suites = [*training.own_suites(), *(self.suites[n] for n in (*SINGLE_HOP, "hotpotqa"))]
            training.train_paths([self._ground(suite) for suite in suites])
        return replace(Learned.load(), path_scorers=load_path_scorers(weights))

    def _ground(self, suite: Suite) -> Ground:
        return Ground(suite, self._indexes, self._models.encoder)


def main(folder: Path) -> None:
    bench = Bench(folder)
    print("| Suite | Questions | `vector` | `graph` |\n|---|---|---|---|")
    for name in COMPANIES:
        results = list(bench.results(bench.suites[name]))
        _show(f"`{name}`, by quotes", results)
        unquoted = [[(c.model_copy(update={"quotes": None}), s) for c, s in r] for r in results]
        _show(f"`{name}`, by documents", unquoted)
    for name in WIKIPEDIA:
        suite = bench.suites[name]
        _show(f"`{name}`", list(bench.results(suite)))
        _show(f"`{name}`, titles removed", list(bench.results(untitled(suite))))
        _show(f"`{name}`, merged", list(bench.results(*merged(suite))))
    for name in SINGLE_HOP:
        _show(f"`{name}`", list(bench.results(bench.suites[name])))


def _ask(engine: Engine, case: Case, route: str, origin: Origin | None) -> list[Source]:
    request = QueryRequest(query=case.question, route=route, top_k=5, synthesize=False)
    sources = asyncio.run(engine.query(request)).sources
    if origin is None:
        return sources
    return [s.model_copy(update={"document_id": origin(s.document_id, s.start)}) for s in sources]


def _show(label: str, by_route: list[Results]) -> None:
    figures = (100 * mean(recall(*result, 5) or 0 for result in results) for results in by_route)
    print(
        f"| {label} | {len(by_route[0])} | {' | '.join(f'{f:.1f}' for f in figures)} |", flush=True
    )


if __name__ == "__main__":
    typer.run(main)
