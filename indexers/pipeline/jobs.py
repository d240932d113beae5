"""Large loads: stored in the catalog when they arrive, and indexed a little at a time."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from core.errors import Forbidden, InvalidInput, NotFound, NotYetSearchable
from core.records.access import EVERYTHING, AccessScope
from core.records.documents import Document, Metadata
from core.stores.jobs import Item, Status, StoredJob
from core.stores.stores import Stores
from indexers.contracts import File, FileLimits, ParsedFile
from indexers.parsers.formats import RECORDS, document_id
from indexers.parsers.process import ParserProcess
from indexers.pipeline.enrichment import Enrichment
from indexers.pipeline.enrichment_records import Caps, EnrichResult
from indexers.pipeline.indexer import Indexer, IngestResult, distinct_documents, superseded_warning
from indexers.pipeline.uploads import read_upload

_ITEMS_PER_STEP = 50


class FileError(BaseModel):
    file: str
    detail: str


class JobOutcome(BaseModel):
    result: IngestResult
    """So far."""
    errors: list[FileError] = []
    detail: str | None = None
    """Why the job as a whole failed."""
    enrichment: EnrichResult | None = None
    """So far, for a job that enriches."""


class Job(JobOutcome):
    id: str
    collection: str
    status: Status
    created_at: datetime
    updated_at: datetime
    total: int
    """Files or documents. An enrichment is one piece of work."""
    done: int
    """Those with errors included."""

    @classmethod
    def of(cls, stored: StoredJob) -> Self:
        nothing = {"result": IngestResult(collection=stored.collection)}
        return cls.model_validate(stored._asdict() | nothing | stored.outcome)


class _Options(BaseModel, validate_by_name=True):
    are_files: bool = False
    encoding: str | None = None
    metadata: Metadata = {}
    access: AccessScope = Field(EVERYTHING, alias="reach")  # its stored name
    caps: Caps | None = None
    """Set for an enrichment."""


class _Ended(Exception):
    """The job was cancelled, or taken over, or its collection deleted."""


class Jobs:
    def __init__(
        self,
        stores: Stores,
        indexer: Indexer,
        limits: FileLimits,
        enrichment: Callable[[str, Caps], Enrichment],
    ) -> None:
        self._enrichment = enrichment
        self._store, self._indexer, self._limits = stores.jobs, indexer, limits
        self._catalog, self._check_room = stores.catalog, stores.check_room

    def add_documents(
        self, collection: str, documents: Sequence[Document], access: AccessScope = EVERYTHING
    ) -> Job:
        access.check_may_write(documents)
        items = [Item(d.id, d.model_dump_json().encode()) for d in distinct_documents(documents)]
        return self._add(collection, items, [item.name for item in items], _Options(access=access))

    def add_files(
        self,
        collection: str,
        files: Sequence[Item],
        encoding: str | None,
        metadata: Metadata,
        access: AccessScope = EVERYTHING,
    ) -> Job:
        options = _Options(are_files=True, encoding=encoding, metadata=metadata, access=access)
        has_records = any(file.name.lower().endswith(RECORDS) for file in files)
        ids = None if has_records else [document_id(file.name) for file in files]
        return self._add(collection, files, ids, options)

    def add_enrichment(self, collection: str, caps: Caps) -> Job:
        self._enrichment(collection, caps)  # which names a missing collection, model or price now
        return self._add(collection, [Item("enrich", b"")], [], _Options(caps=caps))

    def get(self, job_id: str, access: AccessScope = EVERYTHING) -> Job:
        if stored := self._store.find(job_id, access):
            return Job.of(stored)
        raise NotFound(f"There is no job {job_id!r}. GET /jobs lists them.")

    def cancel(self, job_id: str) -> Job:
        self._store.cancel(job_id)
        return self.get(job_id)

    def check_can_run(self, stored: StoredJob) -> None:
        """Raises if its collection was built with another encoder than this process has."""
        with suppress(NotFound):  # running it then ends it
            self._indexer.writable(stored.collection)

    def run(self, stored: StoredJob, pause: Callable[[], None]) -> None:
        """From where it stopped. `pause` is called between small pieces of work."""
        job, options = Job.of(stored), _Options.model_validate(stored.options)

        def carry_on(*_: object) -> None:
            pause()
            if not self._store.is_held(stored):
                raise _Ended

        try:
            if options.caps:
                self._enrich(stored, job, options.caps, carry_on)
            with ParserProcess() as parser:
                while job.done < job.total:
                    begun_at = job.done
                    documents = self._read_step(job, options, parser, carry_on)
                    before = self._fingerprints(job, documents)
                    try:
                        job.result += self._write(job, documents, options.access, carry_on)
                    except (_Ended, NotFound):
                        written = self._written_of(job, documents, before)
                        job.result += written
                        job.done = max(job.done - len(documents) + len(written.ids), begun_at)
                        self._record(stored, job)
                        raise
                    self._record(stored, job)
        except (_Ended, NotFound):
            self._store.end(stored, "cancelled")
        else:
            self._store.end(stored, "done")

    def fail(self, stored: StoredJob, detail: str) -> None:
        if now := self._store.find(stored.id):
            self._record(stored, Job.of(now).model_copy(update={"detail": detail}))
            self._store.end(stored, "failed")

    def _add(
        self, collection: str, items: Sequence[Item], ids: list[str] | None, options: _Options
    ) -> Job:
        self._check_room()
        self._indexer.prepare(collection)
        stored, owner = options.model_dump(by_alias=True), options.access.filter_digest
        return Job.of(self._store.add(collection, items, ids, stored, owner))

    def _enrich(
        self, stored: StoredJob, job: Job, caps: Caps, carry_on: Callable[[], None]
    ) -> None:
        enrichment = self._enrichment(job.collection, caps)
        job.enrichment = enrichment.result = job.enrichment or enrichment.result

        def report(*_: object) -> None:
            self._record(stored, job)
            carry_on()

        try:
            asyncio.run(enrichment.run(report))
            job.done = job.total
        finally:
            self._record(stored, job)

    def _read_step(
        self, job: Job, options: _Options, parser: ParserProcess, carry_on: Callable[[], None]
    ) -> list[Document]:
        documents: list[Document] = []
        taken, end = {*job.result.ids}, min(job.total, job.done + _ITEMS_PER_STEP)
        most = self._indexer.job_pace.characters_per_commit
        while job.done < end and sum(len(d.text) for d in documents) < most:
            carry_on()
            if not (item := self._store.item(job.id, job.done)):
                raise _Ended
            try:
                parsed = self._read(item, options, parser, carry_on)
                self._indexer.within(options.access).check_may_write(
                    job.collection, parsed.documents
                )
                documents += distinct_documents(parsed.documents, taken)
                taken.update(document.id for document in parsed.documents)
                job.result.warnings += parsed.warnings
            except (InvalidInput, Forbidden) as error:
                job.errors.append(FileError(file=item.name, detail=str(error)))
            job.done += 1
        return documents

    def _read(
        self, item: Item, options: _Options, parser: ParserProcess, carry_on: Callable[..., None]
    ) -> ParsedFile:
        if not options.are_files:
            return ParsedFile(documents=[Document.model_validate_json(item.data)])
        file = File(item.name, item.name, item.data, options.encoding, self._limits, carry_on)
        return read_upload(parser, file, options.metadata)

    def _write(
        self,
        job: Job,
        documents: list[Document],
        access: AccessScope,
        carry_on: Callable[..., None],
    ) -> IngestResult:
        if not (now := self._store.find(job.id)):
            raise _Ended
        superseded = now.superseded  # the commit checks again, and this spares the embedding
        current = [document for document in documents if document.id not in superseded]
        try:
            result = self._indexer.within(access).update(
                job.collection, current, progress=carry_on, job_id=job.id
            )
        except NotYetSearchable as outage:  # the index takes them up when it is back
            result = IngestResult.model_validate(outage.stored)
        result.ids = [document.id for document in documents]
        result.warnings += [superseded_warning(id_) for id_ in result.ids if id_ in superseded]
        return result

    def _fingerprints(self, job: Job, documents: Sequence[Document]) -> dict[str, str]:
        collection = self._catalog.collection(job.collection)
        return self._catalog.fingerprints(collection, [document.id for document in documents])

    def _written_of(
        self, job: Job, documents: Sequence[Document], before: dict[str, str]
    ) -> IngestResult:
        """A step may have made some of its commits before it was cancelled."""
        now = self._fingerprints(job, documents)
        ids = [each.id for each in documents if now.get(each.id) == each.fingerprint]
        changed = [id_ for id_ in ids if before.get(id_) != now[id_]]
        collection = self._catalog.collection(job.collection)
        return IngestResult(
            collection=job.collection,
            ids=ids,
            added=sum(id_ not in before for id_ in changed),
            replaced=sum(id_ in before for id_ in changed),
            unchanged=len(ids) - len(changed),
            passages=len(self._catalog.passages_of(collection, changed)),
        )

    def _record(self, stored: StoredJob, job: Job) -> None:
        self._store.advance(stored, job.done, job.model_dump(include={*JobOutcome.model_fields}))
