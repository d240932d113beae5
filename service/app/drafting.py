"""Writes the suite that `trivium eval generate` drafts. It only reads the catalog."""

import asyncio
from collections import Counter
from pathlib import Path

from core.errors import InvalidInput, ModelError, SpendingCapReached
from core.models.llm import Llm
from core.progress import Progress
from core.stores.catalog import Catalog
from core.stores.sql_graph import SqlGraph
from eval.drafting.questions import Drafter
from eval.drafting.sampling import SourceSampler
from eval.suites.format import Case
from service.app.suite_folders import SuiteFolder, reading_catalog
from service.config import Config

_SOURCE = """\
The corpus is a copy of the collection `{collection}`.
The questions and answers are model-written and model-labelled, by `{model}`. Code checked that each
quote and short answer stands in its source. Read them before you trust a figure.
"""


def draft_suite(
    config: Config, name: str, llm: Llm, wanted: Counter[str], out: Path, progress: Progress
) -> Drafter:
    with reading_catalog(config) as database:
        catalog = Catalog(database)
        collection = catalog.collection(name)
        source = _SOURCE.format(collection=name, model=llm.name)
        folder = SuiteFolder(out, catalog, collection, source)
        sampler = SourceSampler(catalog, SqlGraph(database, config.stores.timeout_s), collection)

        def keep(case: Case) -> None:
            folder.add(case, model_labelled=llm.name)
            progress("Drafting", drafter.kept.total(), wanted.total())

        drafter = Drafter(llm, sampler, keep)
        try:
            out.mkdir(parents=True, exist_ok=True)
            asyncio.run(drafter.draft(wanted))
        except OSError as error:
            raise InvalidInput(f"{out} can't be written: {error.strerror}.") from error
        except (ModelError, SpendingCapReached) as error:
            kept = f" The {drafter.kept.total()} questions so far are in {out}."
            raise type(error)(f"{error}{kept if drafter.kept else ''}") from error
    return drafter
