"""Runs an eval on indexes of its own, away from the user's collections and run history."""

import asyncio
from contextlib import AbstractContextManager
from importlib.metadata import version
from pathlib import Path

from core.documents import digest
from core.errors import InvalidInput
from core.progress import Progress
from core.text.analysis import ANALYSIS_VERSION
from eval.records import Record
from eval.report import Row, write_reports
from eval.runner import Bench, Plan, run
from eval.suites import Suite
from service.application import Models, open_application
from service.config import Config, data_folder


def evaluate(plan: Plan, config: Config, out: Path, progress: Progress) -> list[Row]:
    models = Models(config)
    models.load()

    def open_bench(suite: Suite) -> AbstractContextManager[Bench]:
        key = digest(models.encoder.identity, ANALYSIS_VERSION)[:8]
        return open_application(config, data_folder() / "eval" / f"{suite.name}-{key}", models)

    async def collect() -> list[Record]:
        records = []
        with (out / "records.jsonl").open("w", encoding="utf-8", buffering=1) as lines:
            async for record in run(plan, open_bench, progress):
                lines.write(record.model_dump_json() + "\n")
                records.append(record)
        return records

    setup: dict[str, object] = {
        "trivium": version("trivium-rag"),
        "llm": config.llm.for_role("answer").model if plan.answers else None,
        "encoder": models.encoder.identity,
        "routing": config.routing.model_dump(),
    }
    try:
        out.mkdir(parents=True, exist_ok=True)
        for outdated in ("report.json", "report.html"):
            (out / outdated).unlink(missing_ok=True)
        return write_reports(asyncio.run(collect()), setup, out)
    except OSError as error:
        raise InvalidInput(f"{out} can't be written: {error.strerror}. Change --out.") from error
