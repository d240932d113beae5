"""One small collection against a thousand, each time behind a real server that queries them all.

python -m benchmarks.many_collections suites/musique
"""

import statistics
import tempfile
import time
from itertools import cycle
from pathlib import Path

import psutil
import typer

from benchmarks.configs import NO_RERANKER, search_only
from core.records.documents import Document
from core.stores.stores import Stores
from core.stores.writer import SplitDocument
from eval.suites.format import load_suite
from service.app.application import open_application
from tests.processes import QUIET, serving


def main(folder: Path, collections: int = 1000, documents: int = 20) -> None:
    suite, columns = load_suite(folder), []
    questions = [case.question for case in suite.cases]
    with tempfile.TemporaryDirectory() as scratch:
        for count in (1, collections):
            with open_application(search_only(), Path(scratch)) as app:
                app.indexer.add("0", sent := suite.documents[:documents])
                _copy(app.stores, sent, count)
            columns.append(_serve(Path(scratch), count, collections, questions))
    print("| | One | Many | Difference |\n|---|---|---|---|")
    for label in columns[0]:
        one, many = (column[label] for column in columns)
        print(f"| {label} | {one:,.1f} | {many:,.1f} | {many - one:+,.1f} |")


def _copy(stores: Stores, documents: list[Document], count: int) -> None:
    """Every collection gets the first one's passages, so that they are analysed only once."""
    first = stores.catalog.collection("0")
    split = [SplitDocument(d, stores.catalog.passages_of(first, [d.id])) for d in documents]
    for name in map(str, range(1, count)):
        stores.writer.create_collection(name, first.encoder)
        stores.writer.write(stores.catalog.collection(name), split)
        stores.catch_up(name)


def _serve(data: Path, count: int, queries: int, questions: list[str]) -> dict[str, float]:
    with serving(data, **QUIET, **NO_RERANKER) as (process, http):
        server = psutil.Process(process.pid)
        ready, times = sum(server.cpu_times()[:2]), []
        for number, question in zip(range(queries), cycle(questions), strict=False):
            body = {"query": question, "collection": str(number % count), "route": "vector"}
            started = time.perf_counter()
            http.post(
                "/query", json=body | {"synthesize": False, "cache": False}
            ).raise_for_status()
            times.append(1000 * (time.perf_counter() - started))
        files = filter(Path.is_file, (data / "vectors").rglob("*"))
        return {
            "Collections": count,
            "Ready after, CPU-s": ready,
            "`vector`, p50 ms": statistics.median(times),
            "`vector`, mean CPU-ms": 1000 * (sum(server.cpu_times()[:2]) - ready) / queries,
            "Threads": server.num_threads(),
            "Open files": server.num_fds(),
            "Resident, MB": server.memory_info().rss / 1e6,
            "Index files, MB": sum(file.stat().st_size for file in files) / 1e6,
        }


if __name__ == "__main__":
    typer.run(main)
