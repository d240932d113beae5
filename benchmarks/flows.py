"""What the shipped flows gain and cost against the default pipeline, with the built-in model.

python -m benchmarks.flows suites
"""

import asyncio
import random
from pathlib import Path
from statistics import mean, median

import typer

from benchmarks.held_out import HeldOut
from benchmarks.tables import heading, percent, row
from eval.harness.evaluator import CaseEvaluator
from eval.harness.records import Record
from eval.harness.variants import variant
from eval.metrics.scores import contains
from eval.suites.format import Case, sample
from router.engine import Engine
from router.flows.library import Library
from service.config import Config

SUITES = ("softworks", "museum", "2wiki")
TYPES = ("single_hop", "multi_hop", "comparison")
QUESTIONS, TRIPLES = 80, 10


def main(folder: Path) -> None:
    held_out, triples = HeldOut(folder), []
    heading("Suite", "Questions", "By", "Recall@5", "Accuracy", "Tokens", "Finding evidence, p50")
    for name in SUITES:
        cases = [case for case in held_out.cases(name) if case.type in TYPES]
        with held_out.engine(name) as engine:
            for by in ("auto", "flow:ensemble"):
                records = _examined(engine, name, by, sample(cases, QUESTIONS))
                finding = median(r.stages_ms["route"] + r.stages_ms["retrieve"] for r in records)
                row(f"`{name}`", len(records), f"`{by}`", *_means(records), f"{finding:.0f} ms")
            if simple := [case for case in cases if case.type == "single_hop"]:
                triples += _three_at_once(engine, name, simple)
    heading("Three single-hop questions as one", "Questions", "By", "Parts answered", "Tokens")
    for each in triples:
        row(*each)


def _three_at_once(engine: Engine, name: str, simple: list[Case]) -> list[tuple[object, ...]]:
    drawn = random.Random(name).sample(simple, min(3 * TRIPLES, len(simple) // 3 * 3))
    groups = [drawn[start : start + 3] for start in range(0, len(drawn), 3)]
    joined = [Case(question=" ".join(case.question for case in group)) for group in groups]
    rows: list[tuple[object, ...]] = []
    for by in ("auto", "flow:research"):
        records = _examined(engine, name, by, joined)
        answered = mean(
            max(contains(record.answer or "", answer) for answer in case.answers or [])
            for record, group in zip(records, groups, strict=True)
            for case in group
        )
        tokens = mean(record.tokens or 0 for record in records)
        rows.append((f"`{name}`", len(records), f"`{by}`", percent(answered), f"{tokens:,.0f}"))
    return rows


def _examined(engine: Engine, suite: str, by: str, cases: list[Case]) -> list[Record]:
    evaluator, asked = CaseEvaluator(engine, suite), variant(by, Library(Config().flows.folder))
    return [asyncio.run(evaluator.ask(case, asked)) for case in cases]


def _means(records: list[Record]) -> tuple[str, str, str]:
    recall, accuracy, tokens = (
        mean(getattr(record, field) for record in records)
        for field in ("recall_at_5", "accuracy", "tokens")
    )
    return percent(recall), percent(accuracy), f"{tokens:,.0f}"


if __name__ == "__main__":
    typer.run(main)
