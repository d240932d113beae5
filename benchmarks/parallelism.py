"""Three fixed subtasks, in parallel and in turn, with a loopback model of known delay.

python -m benchmarks.parallelism
"""

import asyncio
import tempfile
from itertools import combinations
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import typer

from benchmarks.tables import heading, row
from core.records.access import EVERYTHING
from core.text.terms import estimate_tokens
from router.contracts.request import QueryRequest
from router.flows.files import flow_as_yaml
from router.flows.format import Definition
from service.app.application import Application, open_application
from service.config import Config
from tests.corpus import DOCUMENTS
from tests.remote_model import RemoteModel, Reply

TASKS = {
    "Who makes the Kestrel?": "Nordvik Marine",
    "Who founded Fjell Outdoor?": "Anders Holm",
    "Where was Ingrid Solheim born?": "Tromsø",
}
DELAYS_S = {"1 s each": (1, 1, 1), "3 s each": (3, 3, 3), "0.5, 1 and 2 s": (0.5, 1, 2)}
CONCURRENCY = {"parallel": None, "serial": 1}


class Measured(NamedTuple):
    wall_ms: float
    workers_ms: float
    overlapping: int
    tokens: int


def main(repeats: int = 7) -> None:
    with tempfile.TemporaryDirectory() as scratch, RemoteModel() as model, asyncio.Runner() as loop:
        folder = Path(scratch)
        for name, concurrency in CONCURRENCY.items():
            (folder / f"{name}.yaml").write_text(_flow(concurrency), "utf-8")
        llm = {"model": "openai/played", "api_base": model.url, "api_key": "none"}
        config = Config.model_validate({"llm": llm, "flows": {"folder": folder}})
        with open_application(config, folder / "data") as app:
            app.indexer.add("default", DOCUMENTS)
            heading("Model's delay", "Workers", "Wall", "Sum of workers", "Sum ÷ wall",
                    "Serial ÷ this", "Pairs overlapping", "Tokens")  # fmt: skip
            for label, delays in DELAYS_S.items():
                model.script(lambda body, delays=delays: _reply(body, delays))
                found = {name: _median(app, name, loop, repeats) for name in CONCURRENCY}
                for name, (wall, workers, pairs, tokens) in found.items():
                    ratios = (f"{ms / wall:.2f}×" for ms in (workers, found["serial"].wall_ms))
                    times = (f"{ms:,.0f} ms" for ms in (wall, workers))
                    row(label, name, *times, *ratios, f"{pairs} of 3", tokens)


def _flow(concurrency: int | None) -> str:
    steps = {
        "work": {
            "do": "fan_out",
            "questions": [*TASKS],
            "concurrency": concurrency,
            "next": "join",
        },
        "join": {"do": "merge", "next": "list"},
        "list": {"do": "synthesize", "style": "list"},
    }
    return flow_as_yaml(Definition.model_validate({"steps": steps}))


def _reply(body: dict[str, Any], delays: tuple[float, ...]) -> Reply:
    """Billed by the prompt's size, so that equal tokens mean equal prompts."""
    prompt = "".join(message["content"] for message in body["messages"])
    place, text = next((n, f"{TASKS[q]} [1]") for n, q in enumerate(TASKS) if q in prompt)
    return Reply(text, delay=delays[place], usage=(estimate_tokens(prompt), estimate_tokens(text)))


def _median(app: Application, flow: str, loop: asyncio.Runner, repeats: int) -> Measured:
    _, *runs = (_measure(app, flow, loop) for _ in range(repeats + 1))  # the first warms up
    walls, workers, pairs, tokens = zip(*runs, strict=True)
    assert len({*pairs}) == len({*tokens}) == 1
    return Measured(median(walls), median(workers), pairs[0], tokens[0])


def _measure(app: Application, flow: str, loop: asyncio.Runner) -> Measured:
    """From the run's own record. The wall time is the whole query's."""
    response = loop.run(app.query(QueryRequest(query="Brief me.", flow=flow, cache=False)))
    assert [worker.status for worker in response.workers] == ["answered"] * len(TASKS)
    spans = [s for s in app.runs.get(response.run_id, EVERYTHING).steps if s.kind == "worker"]
    return Measured(
        response.latency_ms.total,
        sum(span.end_ms - span.start_ms for span in spans),
        sum(a.start_ms < b.end_ms and b.start_ms < a.end_ms for a, b in combinations(spans, 2)),
        response.usage.tokens,
    )


if __name__ == "__main__":
    typer.run(main)
