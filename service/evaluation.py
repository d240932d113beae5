"""Runs an eval on indexes of its own, away from the user's collections and run history."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from core.documents import DEFAULT_COLLECTION, digest
from core.errors import InvalidInput, StoreError
from core.progress import Progress
from core.text.analysis import ANALYSIS_VERSION
from eval.records import Record
from eval.report import Row, write_reports
from eval.runner import Bench, Plan, run
from eval.suites import Suite
from service.application import Models, open_application
from service.config import Config, data_folder


def evaluate(
    plan: Plan, config: Config, out: Path, progress: Progress, discard: bool = False
) -> list[Row]:
    models = Models(config)
    models.load()

    @contextmanager
    def open_bench(suite: Suite) -> Iterator[Bench]:
        name = f"{suite.name}-{digest(models.encoder.identity, ANALYSIS_VERSION)[:8]}"
        namespace = f"{config.stores.namespace}_eval_{digest(name)[:12]}"
        apart = config.stores.model_copy(update={"namespace": namespace})
        own = config.model_copy(update={"stores": apart})
        with (
            open_application(own, data_folder() / "eval" / name, models) as application,
            application.stores.database.try_lock("eval") as taken,
        ):
            if not taken:
                raise StoreError(f"Another eval is using the index of {suite.name}. Let it finish.")
            yield application
            if discard:
                application.indexer.delete_collection(DEFAULT_COLLECTION)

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
        "stores": config.stores.kinds,
        "routing": config.routing.model_dump(),
    }
    try:
        out.mkdir(parents=True, exist_ok=True)
        for outdated in ("report.json", "report.html"):
            (out / outdated).unlink(missing_ok=True)
        return write_reports(asyncio.run(collect()), setup, out)
    except OSError as error:
        raise InvalidInput(f"{out} can't be written: {error.strerror}. Change --out.") from error
