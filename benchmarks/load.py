"""A server under load, with a loopback model that takes one second. The load shares its cores.

python -m benchmarks.load suites/softworks --minutes 10
"""

import random
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle, islice
from pathlib import Path
from statistics import median, quantiles

import httpx
import psutil
import typer

from benchmarks.tables import heading, row
from core.stores.database import in_batches
from eval.suites.format import Suite, load_suite
from tests.processes import QUIET, serving
from tests.remote_model import RemoteModel, Reply

AT_ONCE, REPEATS = 64, 5
READERS, WRITERS, DOCUMENTS_A_WRITER = 12, 2, 20


def main(folder: Path, minutes: int = 10) -> None:
    suite = load_suite(folder)
    with tempfile.TemporaryDirectory() as data, RemoteModel() as model:
        model.script(Reply("It is in the first source [1].", delay=1))
        settings = {
            "TRIVIUM_LLM__MODEL": "openai/played",
            "TRIVIUM_LLM__API_BASE": model.url,
            "TRIVIUM_LLM__API_KEY": "none",
            "TRIVIUM_RERANK__ENABLED": "false",
            "TRIVIUM_LLM__CONTEXT_TOKENS": "32000",
            "TRIVIUM_ROUTING__MIN_SUPPORT": "0",  # so every query makes exactly one call
        }
        with serving(data, **settings, **QUIET) as (server, http):
            for batch in in_batches(suite.documents, 200):
                body = {"documents": [document.model_dump() for document in batch]}
                http.post("documents", json=body).raise_for_status()
            _bursts(http, cycle(case.question for case in suite.cases))
            if minutes:
                _mix(http, suite, psutil.Process(server.pid), minutes)


def _bursts(http: httpx.Client, questions: Iterator[str]) -> None:
    def seconds_for(size: int, route: str) -> float:
        bodies = [{"query": question, "route": route} for question in islice(questions, size)]
        started = time.perf_counter()
        with ThreadPoolExecutor(size) as pool:
            responses = list(pool.map(lambda body: http.post("query", json=body), bodies))
        assert all(each.raise_for_status().json()["usage"]["llm_calls"] for each in responses)
        return time.perf_counter() - started

    heading("Route", "One query", f"{AT_ONCE} at once", "Ratio")
    for route in ("vector", "graph", "auto"):
        one, many = (median(seconds_for(n, route) for _ in range(REPEATS)) for n in (1, AT_ONCE))
        row(f"`{route}`", f"{one:.2f} s", f"{many:.2f} s", f"{many / one:.1f}×")


def _mix(http: httpx.Client, suite: Suite, server: psutil.Process, minutes: int) -> None:
    end = time.monotonic() + 60 * minutes
    calls: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)

    def call(kind: str, method: str, path: str, body: object = None) -> None:
        response = http.request(method, path, json=body)
        status = 500 if "event: error\n" in response.text else response.status_code
        calls[kind].append((status, response.elapsed.total_seconds()))

    def read(seeded: random.Random) -> None:
        while time.monotonic() < end:
            body = {"query": seeded.choice(suite.cases).question, "stream": seeded.random() < 0.5}
            call("Query", "POST", "query", body)

    def write(seeded: random.Random) -> None:
        """The corpus keeps its size, and no text comes twice."""
        prefix = f"load/{seeded.getrandbits(32)}"
        for number in count():
            if time.monotonic() > end:
                return
            text = f"Note {seeded.getrandbits(32)}. {seeded.choice(suite.documents).text[:1500]}"
            ids = [f"{prefix}/{n}" for n in (number, max(number - 1, 0))]
            documents = [{"id": id_, "text": text} for id_ in ids]
            call("Add and replace", "POST", "documents", {"documents": documents})
            if number >= DOCUMENTS_A_WRITER:
                call("Delete", "DELETE", f"documents/{prefix}/{number - DOCUMENTS_A_WRITER}")
            time.sleep(0.5)

    heading("Minute", "Resident memory", "Of which mapped files")
    with ThreadPoolExecutor(READERS + WRITERS) as pool:
        work = [read] * READERS + [write] * WRITERS
        clients = [pool.submit(each, random.Random(seed)) for seed, each in enumerate(work)]
        for minute in range(1, minutes + 1):
            time.sleep(60)
            memory = server.memory_info()
            row(minute, *(f"{size / 1e6:,.0f} MB" for size in (memory.rss, memory.shared)))
        for client in clients:
            client.result()
    heading("Request", "Statuses", "p50", "p95")
    for kind, made in calls.items():
        cuts = quantiles([seconds for _, seconds in made], n=20)
        row(
            kind,
            dict(Counter(status for status, _ in made)),
            f"{cuts[9]:.2f} s",
            f"{cuts[18]:.2f} s",
        )


if __name__ == "__main__":
    typer.run(main)
