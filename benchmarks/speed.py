"""Indexing and retrieval beside two plain vector pipelines, with the same model and passages.

    python -m benchmarks.speed suites/ottqa
    python -m benchmarks.speed suites/ottqa --peer plain --no-indexing

One side works at a time. Each question goes to every side in turn, so all meet the same load.
"""

import asyncio
import gc
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import typer

from benchmarks.configs import search_only
from core.models.encoder import EmbeddingSettings
from core.records.documents import DEFAULT_COLLECTION
from core.text.outline import outline
from eval.suites.format import Suite, load_suite
from indexers.chunking.splitting import split
from router.contracts.request import QueryRequest
from service.app.application import Application, open_application
from service.config import data_folder, model_folder
from service.wiring.models import Models, open_encoder

HERE = Path(__file__).parent
PEERS = {"plain": "sentence-transformers and `qdrant-client`", "llama_index": "LlamaIndex"}
ENCODER_SAMPLE = 8  # every eighth passage
REST_S = 0.05  # torch's threads spin for a while after a call, and would slow the next side


def main(folder: Path, peer: list[str] | None = None, indexing: bool = True) -> None:
    """With `--no-indexing`, Trivium's index is kept from run to run, and isn't timed."""
    suite, models = load_suite(folder), Models(search_only())
    texts = [
        p.encoder_input for d in suite.documents for p in split(d, outline(d.text), models.encoder)
    ]
    print(f"{suite.name}: {len(texts):,} passages, {len(suite.cases)} questions\n")
    print("| Indexing | Passages a second |\n|---|---|")

    def show_rate(label: str, seconds: float, passages: int = len(texts)) -> None:
        print(f"| {label} | {passages / seconds:.1f} |", flush=True)

    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        data = scratch / "whole" if indexing else data_folder() / "training" / suite.name
        app = stack.enter_context(open_application(search_only(), data, models))
        seconds = _seconds(app.indexer.mirror, DEFAULT_COLLECTION, suite.documents)
        if indexing:
            show_rate("Trivium", seconds)
            show_rate("Trivium without its graph", _without_graph(suite, scratch / "plain", models))
            sample = texts[::ENCODER_SAMPLE]
            full = open_encoder(EmbeddingSettings(runtime="torch"), model_folder())
            for label, encoder in (("int8", models.encoder), ("fp32", full)):
                seconds = _seconds(encoder.encode_passages, sample)
                show_rate(f"Trivium's encoder alone, {label}", seconds, len(sample))
        sides: dict[str, Callable[[str], float]] = {
            f"Trivium, `{route}`": partial(_ask, app, route)
            for route in ("vector", "graph", "auto")
        }
        for name in peer or PEERS:
            sides[PEERS[name]] = _start_peer(name, stack)
            show_rate(PEERS[name], sides[PEERS[name]](texts))
        gc.freeze()  # as a server does once it is ready
        _show_latencies(suite, sides)


def _show_latencies(suite: Suite, sides: dict[str, Callable[[str], float]]) -> None:
    """Each side is at another question, so none gains from what the last one read."""
    questions = [case.question for case in suite.cases]
    times: dict[str, list[float]] = {label: [] for label in sides}
    for turn in range(len(questions)):
        for place, (label, ask) in enumerate(sides.items()):
            time.sleep(REST_S)
            question = questions[(turn + place * len(questions) // len(sides)) % len(questions)]
            times[label].append(1000 * ask(question))
    print("\n| Retrieval | p50 | p95 |\n|---|---|---|")
    cuts = {label: statistics.quantiles(taken, n=20)[9::9] for label, taken in times.items()}
    for label, own in cuts.items():
        pairs = zip(own, cuts["Trivium, `vector`"], strict=True)
        print(f"| {label} | {' | '.join(f'{ms:.0f} ms ({ms / v:.1f}×)' for ms, v in pairs)} |")


def _without_graph(suite: Suite, folder: Path, models: Models) -> float:
    """The graph has no switch, so finding no mentions stands in for one."""
    with (
        open_application(search_only(), folder, models) as app,
        patch("indexers.pipeline.preparation.recognise", lambda _: defaultdict(tuple)),
    ):
        return _seconds(app.indexer.add, DEFAULT_COLLECTION, suite.documents)


def _ask(app: Application, route: str, question: str) -> float:
    request = QueryRequest(query=question, route=route, top_k=5, synthesize=False)
    return asyncio.run(app.engine.query(request)).latency_ms.total / 1000


def _start_peer(peer: str, stack: ExitStack) -> Callable[[object], float]:
    environment, uv = data_folder() / "benchmarks" / "peers", Path(sys.executable).with_name("uv")
    subprocess.run(
        [uv, "venv", "-q", "--allow-existing", "-p", sys.executable, environment], check=True
    )
    subprocess.run(
        [uv, "pip", "install", "-q", "-p", environment, "-r", HERE / "peers.txt"], check=True
    )
    command = [environment / "bin" / "python", "-P", HERE / "peers.py", peer]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    stack.enter_context(process)

    def send(given: object) -> float:
        print(json.dumps(given), file=process.stdin, flush=True)
        return float(process.stdout.readline())

    return send


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


if __name__ == "__main__":
    typer.run(main)
