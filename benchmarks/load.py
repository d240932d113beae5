"""A server under load, with a loopback model that takes one second. The load shares its cores.

python -m benchmarks.load suites/softworks --workers 1 --workers 2
python -m benchmarks.load suites/softworks --workers 2 --minutes 10
python -m benchmarks.load examples --at-once 2 --repeats 1 --seconds 0.2 --route vector
"""

import json
import random
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from itertools import count, cycle, islice
from pathlib import Path
from statistics import median, quantiles
from typing import Annotated, Any

import httpx
import psutil
import typer

from benchmarks.tables import heading, row
from core.stores.database import in_batches
from eval.suites.format import Suite, load_suite
from tests.processes import QUIET, serving
from tests.remote_model import RemoteModel, Reply

SEARCHERS, CACHED = 16, 50
READERS, WRITERS, DOCUMENTS_A_WRITER = 12, 2, 20


def main(
    folder: Path,
    workers: Annotated[list[int], typer.Option(default_factory=lambda: [1])],
    route: Annotated[list[str], typer.Option(default_factory=lambda: ["vector", "graph", "auto"])],
    at_once: int = 64,
    repeats: int = 3,
    seconds: Annotated[float, typer.Option(help="Of searching, on each route.")] = 4,
    minutes: Annotated[int, typer.Option(help="Of queries and writes together.")] = 0,
    data: Annotated[Path | None, typer.Option(help="Keeps the index for the next run.")] = None,
) -> None:
    suite = load_suite(folder)
    with tempfile.TemporaryDirectory() as scratch, RemoteModel() as model:
        model.script(Reply("It is in the first source [1].", delay=1))
        settings = QUIET | {
            "TRIVIUM_LLM__MODEL": "openai/played",
            "TRIVIUM_LLM__API_BASE": model.url,
            "TRIVIUM_LLM__API_KEY": "none",
            "TRIVIUM_CACHE__ENABLED": "true",  # which only `repeat` doesn't bypass
            "TRIVIUM_RERANK__ENABLED": "false",
            "TRIVIUM_LLM__CONTEXT_TOKENS": "32000",
            "TRIVIUM_ROUTING__MIN_SUPPORT": "0",  # so every query writes exactly one answer
        }
        for number in workers:
            settings["TRIVIUM_SERVER__WORKERS"] = str(number)
            with serving(data or scratch, **settings) as (process, http):
                for batch in in_batches(suite.documents, 200):
                    body = {"documents": [document.model_dump() for document in batch]}
                    http.post("documents", json=body).raise_for_status()
                load = _Load(http.base_url, psutil.Process(process.pid), suite)
                print(f"\nWorkers: {number}")
                load.search(route, seconds)
                load.answer(route, at_once, repeats)
                load.repeat()
                if minutes:
                    _mix(http, suite, load.server, minutes)


class _Load:
    def __init__(self, url: httpx.URL, server: psutil.Process, suite: Suite) -> None:
        self._url, self.server = url, server
        self._questions: Iterator[str] = cycle(case.question for case in suite.cases)

    def search(self, routes: list[str], seconds: float) -> None:
        def search_until(end: float, route: str) -> int:
            done = 0
            while not done or time.perf_counter() < end:
                self._ask(next(self._questions), route=route, synthesize=False)
                done += 1
            return done

        heading("Route", "Retrievals a second", "The server's CPU-ms for each")
        for route in routes:
            with ThreadPoolExecutor(SEARCHERS) as pool:
                for length in (seconds / 4, seconds):  # the first warms every worker up
                    started, used = time.perf_counter(), self._cpu_ms()
                    ends = [started + length] * SEARCHERS
                    done = sum(pool.map(search_until, ends, [route] * SEARCHERS))
            rate = done / (time.perf_counter() - started)
            row(f"`{route}`", f"{rate:.0f}", f"{(self._cpu_ms() - used) / done:.1f}")

    def answer(self, routes: list[str], at_once: int, repeats: int) -> None:
        def seconds_for(size: int, route: str) -> float:
            questions, started = [*islice(self._questions, size)], time.perf_counter()
            with ThreadPoolExecutor(size) as pool:
                responses = list(pool.map(lambda each: self._ask(each, route=route), questions))
            assert all(each["usage"]["llm_calls"] or each["computation"] for each in responses)
            return time.perf_counter() - started

        seconds_for(1, routes[0])  # LiteLLM's first call imports more of it
        heading("Route", "One query", f"{at_once} at once", "Ratio", "The server's CPU-ms for each")
        for route in routes:
            one, used = median(seconds_for(1, route) for _ in range(repeats)), self._cpu_ms()
            many = median(seconds_for(at_once, route) for _ in range(repeats))
            each = (self._cpu_ms() - used) / at_once / repeats
            row(f"`{route}`", f"{one:.2f} s", f"{many:.2f} s", f"{many / one:.1f}×", f"{each:.1f}")

    def repeat(self) -> None:
        self._ask(question := next(self._questions))
        times, used = [], self._cpu_ms()
        for _ in range(CACHED):
            started = time.perf_counter()
            assert self._ask(question, cache=True)["cached"]
            times.append(1000 * (time.perf_counter() - started))
        heading("A cached answer, p50", "The server's CPU-ms for each")
        row(f"{median(times):.1f} ms", f"{(self._cpu_ms() - used) / CACHED:.1f}")

    def _ask(self, question: str, **fields: object) -> Any:
        """Not with httpx, which would take much more of the cores from the server."""
        body = json.dumps({"query": question, "cache": False} | fields)
        with closing(HTTPConnection(self._url.host, self._url.port)) as connection:
            connection.request("POST", "/query", body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            assert response.status == 200, response.read()
            return json.load(response)

    def _cpu_ms(self) -> float:
        return 1000 * sum(sum(each.cpu_times()[:2]) for each in _with_workers(self.server))


def _with_workers(server: psutil.Process) -> list[psutil.Process]:
    return [server, *server.children()]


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
            call("Query", "POST", "query", body | {"cache": False})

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
            memory = [each.memory_info() for each in _with_workers(server)]
            sizes = sum(each.rss for each in memory), sum(each.shared for each in memory)
            row(minute, *(f"{size / 1e6:,.0f} MB" for size in sizes))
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
