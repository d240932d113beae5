"""A new suite, written beside a copy of the collection that its questions are about."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from core.errors import InvalidInput, NotFound
from core.stores.catalog import Catalog, Collection
from core.stores.database import Database, in_batches
from core.stores.permissions import OWNER_ONLY, make_private_folder
from core.stores.sqlite import CATALOG_FILE
from core.stores.stores import open_database
from eval.suites.format import Case
from service.config import Config, data_folder

_DOCUMENTS_AT_A_TIME = 200


@contextmanager
def reading_catalog(config: Config) -> Iterator[Database]:
    """This works beside a server that owns the data folder."""
    if not config.stores.catalog_url and not (data_folder() / CATALOG_FILE).exists():
        raise NotFound(f"There are no collections in {data_folder()}. Run `trivium ingest` first.")
    with closing(open_database(data_folder(), config.stores)) as database:
        yield database


class SuiteFolder:
    """Nothing is written before the first case, so a failure leaves nothing in the way."""

    def __init__(self, out: Path, catalog: Catalog, collection: Collection, source: str) -> None:
        if out.is_file() or any(out.glob("questions.*")) or any(out.glob("corpus*")):
            raise InvalidInput(f"{out} already holds a suite's files. Give --out a new folder.")
        self._out, self._catalog, self._collection, self._source = out, catalog, collection, source

    def add(self, case: Case, **more: str) -> None:
        questions = self._out / "questions.jsonl"
        try:
            if not questions.exists():
                self._write_corpus()
                questions.touch(OWNER_ONLY)
            with questions.open("a", encoding="utf-8") as lines:
                fields = case.model_dump(exclude_none=True) | more
                lines.write(json.dumps(fields, ensure_ascii=False) + "\n")
        except OSError as error:
            raise InvalidInput(f"{self._out} can't be written: {error.strerror}.") from error

    def _write_corpus(self) -> None:
        make_private_folder(self._out, [])
        (corpus := self._out / "corpus.jsonl").touch(OWNER_ONLY)
        (self._out / "SOURCE.md").write_text(self._source, "utf-8")
        listed = self._catalog.documents(self._collection, self._collection.documents)
        with corpus.open("w", encoding="utf-8") as lines:
            for ids in in_batches((each.id for each in listed), _DOCUMENTS_AT_A_TIME):
                for document in self._catalog.whole_documents(self._collection, ids):
                    lines.write(document.model_dump_json() + "\n")
