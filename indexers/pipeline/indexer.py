"""Adds, replaces and deletes documents."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from typing import NamedTuple, Self

from pydantic import BaseModel

from core.errors import (
    Forbidden,
    IndexMismatch,
    InvalidInput,
    NotFound,
    NotYetSearchable,
    StoreError,
)
from core.models.encoder import Encoder
from core.progress import Progress, unwatched
from core.records.access import EVERYTHING, AccessScope
from core.records.documents import Document
from core.records.filters import date_of
from core.stores.catalog import STAGING_PREFIX, Collection
from core.stores.database import in_batches
from core.stores.stores import Stores
from core.stores.writer import SplitDocument
from indexers.pipeline.preparation import Preparation

_DOCUMENTS_PER_COMMIT = 200
_LAST_TRY_S = 2


class Pace(NamedTuple):
    characters_per_commit: int
    passages_per_step: int


FULL_PACE = Pace(200_000, 64)
_BESIDE_QUERIES = Pace(20_000, 1)  # a query waits for a commit that it meets, and needs the cores


class IngestResult(BaseModel):
    collection: str
    ids: list[str] = []
    """The id of each document sent, in order."""
    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    passages: int = 0
    """Passages written."""
    embedded: int = 0
    """How many of those were new to the encoder. The rest came from the cache."""
    warnings: list[str] = []
    """What was left out of a file, such as a scanned page."""

    def __add__(self, other: "IngestResult") -> "IngestResult":
        sums = {k: value + getattr(other, k) for k, value in self if k != "collection"}
        return self.model_copy(update=sums)


class Indexer:
    def __init__(self, stores: Stores, encoder: Encoder) -> None:
        self._stores, self._encoder, self.access = stores, encoder, EVERYTHING
        self.timeout_s: float | None = None
        """How long a write waits for an index's backlog, where something else will finish it."""
        self.job_pace = _BESIDE_QUERIES

    def within(self, access: AccessScope) -> Self:
        """An indexer that can neither see nor change anything else."""
        narrowed = copy(self)
        narrowed.access = access
        return narrowed

    def add(
        self, name: str, documents: Sequence[Document], progress: Progress = unwatched
    ) -> IngestResult:
        """Each document is written whole or not at all, so a failed call can be repeated."""
        self.access.check_may_write(distinct_documents(documents))
        self.prepare(name)
        return self.update(name, documents, progress=progress)

    def prepare(self, name: str) -> None:
        """Creates the collection, or checks that it can be written to."""
        if not self._stores.catalog.find_collection(name):
            self._stores.check_room()
            self._stores.writer.create_collection(name, self._encoder.identity)
        self.writable(name)

    def check_may_write(self, name: str, documents: Sequence[Document]) -> None:
        if self.access.filter:
            self.access.check_may_write(documents)
            collection, ids = self._stores.catalog.collection(name), [d.id for d in documents]
            self._stores.writer.check_within(collection, ids, self.access.filter)

    def update(
        self,
        name: str,
        documents: Sequence[Document] = (),
        remove: Iterable[str] = (),
        progress: Progress = unwatched,
        job_id: str | None = None,
    ) -> IngestResult:
        """An index that fails stops nothing: the catalog takes everything, and it follows later.

        A job goes at `job_pace`, and skips what is superseded.
        """
        collection, distinct = self.writable(name), distinct_documents(documents)
        self.check_may_write(name, distinct)
        outage = _failure_of(self._stores.check_before_writing, collection)
        for ids in in_batches(
            self._stores.catalog.fingerprints(collection, remove), _DOCUMENTS_PER_COMMIT
        ):
            self._write(collection, remove=ids)
        stored = self._fingerprints(collection, distinct, is_direct=not job_id)
        changed = [d for d in distinct if stored.get(d.id) != d.fingerprint]
        same = (d for d in distinct if d.origin and stored.get(d.id) == d.fingerprint)
        self._stores.writer.note_origins(collection, same)
        result = IngestResult(
            collection=name,
            ids=[document.id for document in documents],
            unchanged=len(distinct) - len(changed),
            warnings=_unread_dates(changed),
        )
        total, done = sum(len(document.text) for document in changed), 0
        per_commit, per_step = self.job_pace if job_id else FULL_PACE
        for batch in commit_batches(changed, per_commit):
            size = sum(len(document.text) for document in batch)
            for share in self._index(collection, batch, stored, result, per_step, job_id):
                progress("Indexing", done + int(share * size), total)
            done += size
            outage = outage or self._try_catching_up(name)
        # An index that failed may be back by now, but a server's caller has waited long enough.
        timeout_s = self.timeout_s and (_LAST_TRY_S if outage else self.timeout_s)
        if outage := _failure_of(self._stores.catch_up, name, progress, timeout_s):
            raise NotYetSearchable(str(outage), result.model_dump()) from outage
        return result

    def take_in_extractions(self, name: str, document_ids: Iterable[str]) -> None:
        """Indexes those documents again, as they are, with the facts extracted from them."""
        collection = self.writable(name)
        for document in self._stores.catalog.whole_documents(collection, document_ids):
            preparation = Preparation(self._stores, self._encoder, collection, [document])
            list(preparation.embed(EVERYTHING, FULL_PACE.passages_per_step))
            self._stores.writer.rewrite(collection, *preparation.finish())
        self._try_catching_up(name)

    def can_write(self, collection: Collection) -> bool:
        try:
            collection.check_built_with(self._encoder.identity)
        except IndexMismatch:
            return False
        return True

    def mirror(
        self, name: str, documents: Sequence[Document], progress: Progress = unwatched
    ) -> None:
        """Makes the collection hold these documents and no others."""
        self.add(name, documents, progress)
        collection = self._stores.catalog.collection(name)
        wanted = {document.id for document in documents}
        if collection.documents > len(wanted):
            held = self._stores.catalog.documents(collection, collection.documents)
            self.update(name, remove=(d.id for d in held if d.id not in wanted))

    def delete(self, name: str, document_id: str) -> None:
        """Takes effect even if an index is down, since hits are filled in from the catalog."""
        collection = self._stores.catalog.collection(name)
        self._stores.catalog.document(collection, document_id, self.access.filter)
        outage = _failure_of(self._stores.check_before_writing, collection)
        self._write(collection, remove=[document_id])
        if not outage:
            self._try_catching_up(name)

    def delete_collection(self, name: str) -> None:
        if self.access.filter:
            raise Forbidden("A key with a filter can delete its documents, but not a collection.")
        self._stores.catalog.collection(name)
        self._stores.retirement.retire(name)
        self._stores.try_purge()

    def writable(self, name: str) -> Collection:
        collection = self._stores.catalog.collection(name)
        collection.check_built_with(self._encoder.identity)
        return collection

    def _try_catching_up(self, name: str) -> StoreError | None:
        return _failure_of(self._stores.catch_up, name, unwatched, self.timeout_s)

    def _fingerprints(
        self, collection: Collection, documents: list[Document], is_direct: bool
    ) -> dict[str, str]:
        """Of the stored versions. One that is sent again is newer than any that a job holds."""
        ids = [document.id for document in documents]
        stored = self._stores.catalog.fingerprints(collection, ids)
        same = [d.id for d in documents if is_direct and stored.get(d.id) == d.fingerprint]
        if self._stores.writer.reaffirm(collection, same):  # the job may have got there first
            return self._stores.catalog.fingerprints(collection, ids)
        return stored

    def _index(
        self,
        collection: Collection,
        documents: list[Document],
        stored: Container[str],
        result: IngestResult,
        step: int,
        job_id: str | None,
    ) -> Iterator[float]:
        """Yields the share of the work done so far."""
        self._stores.check_room()
        preparation = Preparation(self._stores, self._encoder, collection, documents)
        yield from preparation.embed(self.access, step)
        written = self._write(collection, put=preparation.finish(), job_id=job_id)
        ids = {each.document.id for each in written}
        result.added += sum(id_ not in stored for id_ in ids)
        result.replaced += sum(id_ in stored for id_ in ids)
        result.embedded += preparation.embedded
        result.passages += sum(len(each.passages) for each in written)
        result.warnings += [superseded_warning(d.id) for d in documents if d.id not in ids]
        yield 1.0

    def _write(
        self,
        collection: Collection,
        put: Sequence[SplitDocument] = (),
        remove: Sequence[str] = (),
        job_id: str | None = None,
    ) -> Sequence[SplitDocument]:
        write, within = self._stores.writer.write, self.access.filter
        try:
            written = write(collection, put, remove, within, job_id)
        except NotFound:  # a reindex may have just swapped it for its copy
            written = write(self.writable(collection.name), put, remove, within, job_id)
        if remove:  # an interrupted reindex's copy would keep the text, and pass it to backups
            with suppress(NotFound):
                write(self._stores.catalog.collection(STAGING_PREFIX + collection.name), (), remove)
        return written


def superseded_warning(document_id: str) -> str:
    return f"{document_id!r} was sent again or deleted after this job was queued, so it is skipped."


def _unread_dates(documents: Sequence[Document]) -> list[str]:
    ids = [d.id for d in documents if d.metadata.get("date") and date_of(d.metadata) is None]
    if not ids:
        return []
    others = f" and {len(ids) - 1:,} more" if len(ids) > 1 else ""
    remedy = "so `as_of` takes it as undated. Write it like 2026-01-31."
    return [f"The date of {ids[0]!r}{others} isn't an ISO date, {remedy}"]


def _failure_of(call: Callable[..., object], *arguments: object) -> StoreError | None:
    try:
        call(*arguments)
    except StoreError as error:
        return error
    return None


def distinct_documents(documents: Sequence[Document], taken: Container[str] = ()) -> list[Document]:
    """`taken` holds the ids of others that came with them."""
    by_id: dict[str, Document] = {}
    for document in documents:
        first = by_id.setdefault(document.id, document)
        if document.id in taken or (
            first is not document and first.fingerprint != document.fingerprint
        ):
            raise InvalidInput(
                f"Two different documents have the id {document.id!r}, so one would be lost. "
                "Give each its own id."
            )
    return list(by_id.values())


def commit_batches(
    documents: Sequence[Document], characters: int = FULL_PACE.characters_per_commit
) -> Iterator[list[Document]]:
    batch: list[Document] = []
    size = 0
    for document in documents:
        size += len(document.text)
        if batch and (len(batch) == _DOCUMENTS_PER_COMMIT or size > characters):
            yield batch
            batch, size = [], len(document.text)
        batch.append(document)
    if batch:
        yield batch
