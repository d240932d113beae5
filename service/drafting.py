"""Writes the suite that `trivium eval generate` drafts. It only reads the catalog."""

import asyncio
import json
from collections import Counter
from contextlib import closing
from pathlib import Path

from core.errors import InvalidInput, ModelError, NotFound, SpendingCapReached
from core.models.llm import Llm
from core.progress import Progress
from core.stores.catalog import Catalog
from core.stores.sql_graph import SqlGraph
from core.stores.sqlite import CATALOG_FILE
from core.stores.stores import open_database
from eval.drafting.material import Quarry
from eval.drafting.questions import Drafter
from eval.suites import Case
from service.config import Config, data_folder

_SOURCE = """\
The corpus is a copy of the collection `{collection}`.
The questions and answers are model-written and model-labelled, by `{model}`. Code checked that each
quote and short answer stands in its source. Read them before you trust a figure.
"""


def draft_suite(
    config: Config, name: str, llm: Llm, wanted: Counter[str], out: Path, progress: Progress
) -> Drafter:
    if not config.stores.catalog_url and not (data_folder() / CATALOG_FILE).exists():
        raise NotFound(f"There are no collections in {data_folder()}. Run `trivium ingest` first.")
    questions = out / "questions.jsonl"
    if out.is_file() or any(out.glob("questions.*")) or any(out.glob("corpus*")):
        raise InvalidInput(f"{out} already holds a suite's files. Give --out a new folder.")
    with closing(open_database(data_folder(), config.stores)) as database:
        catalog = Catalog(database)
        quarry = Quarry(
            catalog, SqlGraph(database, config.stores.timeout_s), catalog.collection(name)
        )

        def keep(case: Case) -> None:
            if not questions.exists():  # so a run that fails at once leaves nothing in the way
                _write_corpus(quarry, out, _SOURCE.format(collection=name, model=llm.name))
            fields = case.model_dump(exclude_none=True) | {"model_labelled": llm.name}
            with questions.open("a", encoding="utf-8") as lines:
                lines.write(json.dumps(fields, ensure_ascii=False) + "\n")
            progress("Drafting", drafter.kept.total(), wanted.total())

        drafter = Drafter(llm, quarry, keep)
        try:
            out.mkdir(parents=True, exist_ok=True)
            asyncio.run(drafter.draft(wanted))
        except OSError as error:
            raise InvalidInput(f"{out} can't be written: {error.strerror}.") from error
        except (ModelError, SpendingCapReached) as error:
            kept = f" The {drafter.kept.total()} questions so far are in {out}."
            raise type(error)(f"{error}{kept if drafter.kept else ''}") from error
    return drafter


def _write_corpus(quarry: Quarry, out: Path, source: str) -> None:
    (out / "SOURCE.md").write_text(source, "utf-8")
    with (out / "corpus.jsonl").open("w", encoding="utf-8") as lines:
        lines.writelines(document.model_dump_json() + "\n" for document in quarry.documents())
