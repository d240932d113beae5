"""The built-in model's answers by `graph`, with default settings, on held-out questions.

python -m benchmarks.answers suites
"""

import asyncio
from pathlib import Path
from statistics import mean

import typer

from benchmarks.held_out import WIKIPEDIA, HeldOut
from eval.records import retrieval_record, with_answer
from eval.suites import sample
from router.request import QueryRequest

QUESTIONS = 150  # the sample that no weight is fitted to


async def measure(folder: Path) -> None:
    held_out = HeldOut(folder)
    print("| Suite | F1 | Accuracy | Prompt tokens |\n|---|---|---|---|")
    for name in WIKIPEDIA:
        suite, records = held_out.suites[name], []
        with held_out.engine(name, suite) as engine:
            for case in sample(suite.cases, QUESTIONS):
                response = await engine.query(QueryRequest(query=case.question, route="graph"))
                records.append(
                    with_answer(retrieval_record(name, case, "graph", response), case, response)
                )
        f1, accuracy, tokens = (
            mean(getattr(record, field) for record in records)
            for field in ("f1", "accuracy", "prompt_tokens")
        )
        print(f"| `{name}` | {100 * f1:.1f} | {100 * accuracy:.1f} | {tokens:.0f} |", flush=True)


def main(folder: Path) -> None:
    asyncio.run(measure(folder))


if __name__ == "__main__":
    typer.run(main)
