"""The built-in model's answers on every route, with default settings, on held-out questions.

    python -m benchmarks.answers suites

The records go to `benchmarks/answers.jsonl` in the data folder.
"""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

import typer

from benchmarks.held_out import COMPANIES, SUITES, WIKIPEDIA, HeldOut
from benchmarks.tables import heading, percent, row
from eval.contenders import Contender
from eval.examiner import Examiner
from eval.records import Record
from eval.reporting.diagnosis import diagnose
from eval.suites import Case, sample
from router.request import AUTO
from router.routes import LADDER
from service.config import data_folder

QUESTIONS, STRANGERS = 150, 50
WRONG_CORPUS = "wrong_corpus"
ASKED_BY = {  # each corpus also gets the questions of the suite most like it
    "softworks": "museum",
    "museum": "softworks",
    "dianchi": "cmrc2018",
    "cmrc2018": "dianchi",
    "2wiki": "squad2",
    "squad2": "2wiki",
    "hotpotqa": "softworks",
    "musique": "museum",
    "qmsum": "hotpotqa",
}


async def measure(held_out: HeldOut) -> list[Record]:
    records = []
    for name in SUITES:
        # On HotpotQA, the whole suite's sample is the one that training leaves alone.
        cases = held_out.suites[name].cases if name == "hotpotqa" else held_out.cases(name)
        foreign = [c for c in held_out.cases(ASKED_BY[name]) if c.accepted and not c.scope]
        strangers = [
            Case(question=case.question, answers=[], type=WRONG_CORPUS)
            for case in sample(foreign, STRANGERS)
        ]
        with held_out.engine(name) as engine:
            examiner = Examiner(engine, name)
            for route in (AUTO, *LADDER):
                records += [
                    await examiner.ask(case, Contender(route)) for case in sample(cases, QUESTIONS)
                ]
            records += [await examiner.ask(case, Contender(AUTO)) for case in strangers]
    return records


def show(records: list[Record]) -> None:
    def where(suites: Sequence[str], route: str | None = None, *types: str) -> list[Record]:
        return [
            r
            for r in records
            if r.suite in suites and route in (None, r.route)
            if (r.type in types if types else r.type != WRONG_CORPUS)
        ]

    heading("Suite", "`vector` F1", "`graph` F1", "`auto` F1", "`graph` prompt tokens")
    for name in WIKIPEDIA:
        scores = (_share(where([name], route), "f1") for route in ("vector", "graph", AUTO))
        row(f"`{name}`", *scores, _whole(where([name], "graph"), "prompt_tokens"))

    heading("Type", *(f"`{name}`" for name in COMPANIES))
    for kind in ("single_hop", "multi_hop", "comparison"):
        row(f"`{kind}`", *(_share(where([name], AUTO, kind)) for name in COMPANIES))

    kinds = (["single_hop"], ["multi_hop", "comparison"], ["summary"])
    mix = [kind for group in kinds for kind in group]
    counts = [len(where(SUITES, AUTO, *group)) for group in (*kinds, mix)]
    names = ("Single-hop", "Multi-hop", "Summary", "All")
    heading("Route", *(f"{n} ({c})" for n, c in zip(names, counts, strict=True)), "Tokens")
    for route in (*LADDER, AUTO):
        scores = (_share(where(SUITES, route, *group)) for group in (*kinds, mix))
        row(f"`{route}`", *scores, _whole(where(SUITES, route, *mix), "tokens"))
    oracles = [diagnose(where(SUITES, None, *group)).oracle for group in (*kinds, mix)]
    row("Oracle", *(percent(each.accuracy) for each in oracles), f"{oracles[-1].tokens:.0f}")

    heading("`qmsum`, ROUGE-L", "Questions", *(f"`{route}`" for route in (*LADDER, AUTO)))
    for kind in ("summary", "focused_summary"):
        found = [where(["qmsum"], route, kind) for route in (*LADDER, AUTO)]
        row(f"`{kind}`", len(found[0]), *map(_share, found))

    heading(
        "Corpus",
        *("Abstains: answerable", "wrong corpus", "unanswerable"),
        *("Support's AUROC", "Escalated", "Rescued", "Tokens an escalation"),
    )
    for label, suites in [*((f"`{name}`", [name]) for name in SUITES), ("All", SUITES)]:
        answerable = [record for record in where(suites, AUTO) if record.answers]
        others = (where(suites, AUTO, kind) for kind in (WRONG_CORPUS, "unanswerable"))
        support, up = diagnose(where(suites)).support, diagnose(answerable).escalation
        row(
            label,
            *(_share(each, "abstained") for each in (answerable, *others)),
            f"{support.auroc:.2f}" if support else "-",
            *(f"{up.escalated} of {up.questions}", up.rescued, f"{up.extra_tokens:.0f}"),
        )


def _share(records: list[Record], field: str = "accuracy") -> str:
    return percent(mean(getattr(record, field) for record in records) if records else None)


def _whole(records: list[Record], field: str) -> str:
    return f"{mean(getattr(record, field) for record in records):.0f}"


def main(folder: Path) -> None:
    records = asyncio.run(measure(HeldOut(folder)))
    lines = "".join(record.model_dump_json() + "\n" for record in records)
    (data_folder() / "benchmarks" / "answers.jsonl").write_text(lines, "utf-8")
    show(records)


if __name__ == "__main__":
    typer.run(main)
