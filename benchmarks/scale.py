"""10,000 passages against 100,000, through a real server.

    python -m benchmarks.scale suites/hotpotqa

The corpus is the suite's, and then copies of it in which every capitalised word is respelled, so
that names stay as rare as they are while common words grow commoner. **The passages' vectors are
random**: indexing is timed without the encoder. Questions are encoded for real.
"""

import re
import statistics
import tempfile
import time
import zlib
from collections.abc import Sequence
from itertools import count, islice
from pathlib import Path

import httpx
import numpy as np
import typer

from benchmarks.configs import search_only
from core.models.encoder import unit_vector
from core.records.documents import DEFAULT_COLLECTION, Document
from core.records.passages import Vector
from core.text.terms import STOPWORDS
from eval.suites.format import Suite, load_suite
from service.app.application import open_application
from service.wiring.models import Models
from tests.processes import QUIET, serving

SIZES = (10_000, 100_000)
QUESTIONS, ADDITIONS = 100, 20
DIMENSIONS = 384


def main(folder: Path) -> None:
    suite, models = load_suite(folder), Models(search_only())
    models.load()
    models.encoder.encode_passages = _random_vectors
    columns = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            copies = (_copy(d, number) for number in count() for d in suite.documents)
            documents = list(islice(copies, size))
            with open_application(search_only(), Path(scratch), models) as app:
                started = time.perf_counter()
                passages = app.indexer.add(DEFAULT_COLLECTION, documents).passages
                seconds = time.perf_counter() - started
            columns.append({"Passages": passages, "Indexing, s": seconds} | _serve(suite, scratch))
    print("| | Small | Large | Ratio |\n|---|---|---|---|")
    for label in columns[0]:
        small, large = (column[label] for column in columns)
        print(f"| {label} | {small:,.1f} | {large:,.1f} | {large / small:.1f}× |")


def _copy(document: Document, number: int) -> Document:
    def respelled(text: str) -> str:
        suffix = "q" + chr(ord("a") + number) if number else ""
        return re.sub(
            r"\b[A-Z][a-z]+", lambda w: w[0] + suffix * (w[0].lower() not in STOPWORDS), text
        )

    return Document(
        id=f"{number}/{document.id}", title=respelled(document.title), text=respelled(document.text)
    )


def _random_vectors(texts: Sequence[str]) -> list[Vector]:
    seeded = (np.random.default_rng(zlib.crc32(text.encode())) for text in texts)
    return [unit_vector(generator.normal(size=DIMENSIONS)) for generator in seeded]


def _serve(suite: Suite, folder: str) -> dict[str, float]:
    started = time.perf_counter()
    with serving(folder, **QUIET) as (server, http):
        figures = {"Ready after, s": time.perf_counter() - started}
        for turn, route in enumerate(("vector", "graph")):
            cases = suite.cases[turn * QUESTIONS :][:QUESTIONS]
            fields = {"route": route, "synthesize": False, "cache": False}
            bodies = [{"query": case.question} | fields for case in cases]
            figures[f"`{route}` p50, ms"] = _median_ms(http, "/query", bodies)
        bodies = [{"documents": [dict(_copy(d, 25))]} for d in suite.documents[:ADDITIONS]]
        figures["Adding a document, ms"] = _median_ms(http, "/documents", bodies)
        status = Path(f"/proc/{server.pid}/status").read_text()
        return figures | {"Peak memory, MB": int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1000}


def _median_ms(http: httpx.Client, path: str, bodies: list[dict[str, object]]) -> float:
    replies = (http.post(path, json=body).raise_for_status() for body in bodies)
    return 1000 * statistics.median(reply.elapsed.total_seconds() for reply in replies)


if __name__ == "__main__":
    typer.run(main)
