"""10,000 passages against 1,000,000, each behind a real server.

    python -m benchmarks.scale suites/musique --data /some/folder

`benchmarks/growing.py` says how the suite's corpus is grown. A million passages take about 25
CPU-minutes and 12 GB the first time. The folder keeps them for later runs. The servers take turns
at each question, so that a busy machine slows them alike.
"""

import os
import statistics
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import psutil
import typer

from benchmarks.configs import NO_RERANKER, search_only
from benchmarks.growing import Copies
from core.records.documents import DEFAULT_COLLECTION
from core.records.filters import Filter
from core.records.passages import Vector
from core.stores.stores import Stores
from eval.suites.format import load_suite
from service.app.application import open_application
from tests.processes import QUIET, serving

HITS, ADDITIONS = 20, 20
FILTERS: dict[str, dict[str, Any]] = {
    "": {},
    ", half of the documents": {"metadata": {"year": {"gte": 2010}}},
    ", a tenth of the documents": {"metadata": {"team": 3}},
    ", one folder": {"folders": ["0/"]},
}


class Server(NamedTuple):
    process: psutil.Process
    http: httpx.Client
    figures: dict[str, float]


def main(
    folder: Path,
    data: Path = typer.Option(...),  # noqa: B008
    small: int = 10_000,
    large: int = 1_000_000,
    questions: int = 200,
) -> None:
    suite = load_suite(folder)
    asked = [case.question for case in suite.cases[:questions]]
    with open_application(search_only(), data / "real") as app:
        copies, vectors = Copies(app, suite), list(map(app.models.encoder.encode_query, asked))
    built = [(data / str(n), _build(data / str(n), n, copies, vectors)) for n in (small, large)]
    with ExitStack() as stack:
        servers = [_start(path, figures, stack) for path, figures in built]
        for server, body in product(servers, _queries([suite.cases[-1].question], route="graph")):
            server.http.post("/query", json=body).raise_for_status()  # which loads what is lazy
        for route in ("vector", "graph", "auto"):
            _time(servers, f"`{route}`", "/query", _queries(asked, route=route))
        for name, where in list(FILTERS.items())[1:]:
            bodies = _queries(asked[: questions // 4], route="vector", filter=where)
            _time(servers, f"`vector`{name}", "/query", bodies)
        added = [{"id": f"new/{d.id}", "text": d.text} for d in suite.documents[:ADDITIONS]]
        _time(servers, "Adding a document", "/documents", [{"documents": [d]} for d in added])
        for server in servers:
            server.figures["Resident, MB"] = server.process.memory_info().rss / 1e6
            for document in added:
                server.http.delete(f"/documents/{document['id']}").raise_for_status()
    print("| | Small | Large | Ratio |\n|---|---|---|---|")
    for label in servers[0].figures:
        one, other = (server.figures[label] for server in servers)
        shown = ".3f" if label.startswith("Recall") else ",.1f"
        print(f"| {label} | {one:{shown}} | {other:{shown}} | {other / one:.1f}× |")


def _build(path: Path, size: int, copies: Copies, queries: list[Vector]) -> dict[str, float]:
    """Does whatever an earlier run hasn't. Search by terms is always exact, so it has no recall."""

    def search() -> dict[str, list[set[int]]]:
        return {
            name: [
                {hit.passage_id for hit in hits}
                for hits in stores.vectors.search(collection, queries, Filter(**where), HITS)
            ]
            for name, where in FILTERS.items()
        }

    path.mkdir(exist_ok=True)
    with closing(Stores(path)) as stores:
        started = _cpu_s()
        copies.write(stores, size)
        collection = stores.catch_up(DEFAULT_COLLECTION)
        exact = search()  # no graph has been opened yet
        while stores.optimize(wait=True):
            pass
        typer.echo(f"{path} took {_cpu_s() - started:,.0f} CPU-seconds to prepare.", err=True)
        figures = {"Passages": float(collection.passages)}
        for name, found in search().items():
            shares = (len(a & b) / len(a) for a, b in zip(exact[name], found, strict=True) if a)
            figures[f"Recall@{HITS} of the dense search{name}"] = statistics.mean(shares)
    return figures


def _start(path: Path, figures: dict[str, float], stack: ExitStack) -> Server:
    started = time.perf_counter()
    process, http = stack.enter_context(serving(path, **QUIET, **NO_RERANKER))
    figures["Ready after, s"] = time.perf_counter() - started
    figures["Ready after, CPU-s"] = sum((own := psutil.Process(process.pid)).cpu_times()[:2])
    return Server(own, http, figures)


def _queries(questions: list[str], **fields: Any) -> list[dict[str, Any]]:
    return [{"query": each, "synthesize": False, "cache": False} | fields for each in questions]


def _time(servers: list[Server], label: str, path: str, bodies: list[dict[str, Any]]) -> None:
    before, times = [sum(each.process.cpu_times()[:2]) for each in servers], defaultdict(list)
    for body in bodies:
        for number, server in enumerate(servers):
            reply = server.http.post(path, json=body).raise_for_status()
            times[number].append(1000 * reply.elapsed.total_seconds())
    for number, server in enumerate(servers):
        spent = sum(server.process.cpu_times()[:2]) - before[number]
        server.figures[f"{label}, p50 ms"] = statistics.median(times[number])
        server.figures[f"{label}, mean CPU-ms"] = 1000 * spent / len(bodies)


def _cpu_s() -> float:
    return sum(os.times()[:4])


if __name__ == "__main__":
    typer.run(main)
