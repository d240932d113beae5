"""Adds, replaces and deletes documents."""

import threading
from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from core.documents import Document, digest
from core.errors import InvalidInput
from core.models.encoder import Encoder
from core.passages import Passage, Vector
from core.progress import Progress, unwatched
from core.stores.catalog import STAGING_PREFIX, Collection
from core.stores.database import in_batches
from core.stores.stores import Stores
from core.stores.writer import SplitDocument
from core.text.analysis import analyse
from indexers.splitting import Piece, split

_DOCUMENTS_PER_COMMIT = 200
_CHARACTERS_PER_COMMIT = 200_000
_PASSAGES_PER_STEP = 32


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

    def __add__(self, other: "IngestResult") -> "IngestResult":
        sums = {k: value + getattr(other, k) for k, value in self if k != "collection"}
        return self.model_copy(update=sums)


class Indexer:
    def __init__(self, stores: Stores, encoder: Encoder) -> None:
        self._stores, self._encoder = stores, encoder
        self._writing = threading.Lock()

    def add(
        self, name: str, documents: Sequence[Document], progress: Progress = unwatched
    ) -> IngestResult:
        """Each document is written whole or not at all, so a failed call can be repeated."""
        distinct = distinct_documents(documents)
        self._stores.writer.create_collection(name, self._encoder.identity)
        collection = self._stores.catalog.collection(name)
        collection.check_built_with(self._encoder.identity)
        stored = self._stores.catalog.fingerprints(collection, (d.id for d in distinct))
        changed = [d for d in distinct if stored.get(d.id) != d.fingerprint]
        replaced = sum(document.id in stored for document in changed)
        result = IngestResult(
            collection=name,
            ids=[document.id for document in documents],
            added=len(changed) - replaced,
            replaced=replaced,
            unchanged=len(distinct) - len(changed),
        )
        total, done = sum(len(document.text) for document in changed), 0
        for batch in commit_batches(changed):
            size = sum(len(document.text) for document in batch)
            for share in self._index(collection, batch, result):
                progress("Indexing", done + int(share * size), total)
            done += size
        self._stores.catch_up(name, progress)
        return result

    def mirror(
        self, name: str, documents: Sequence[Document], progress: Progress = unwatched
    ) -> None:
        """Makes the collection hold these documents and no others."""
        self.add(name, documents, progress)
        collection = self._stores.catalog.collection(name)
        wanted = {document.id for document in documents}
        if collection.documents > len(wanted):
            held = self._stores.catalog.documents(collection, collection.documents)
            for ids in in_batches(
                (d.id for d in held if d.id not in wanted), _DOCUMENTS_PER_COMMIT
            ):
                self._write(collection, remove=ids)

    def delete(self, name: str, document_id: str) -> None:
        collection = self._stores.catalog.collection(name)
        self._stores.catalog.document(collection, document_id)
        self._write(collection, remove=[document_id])

    def delete_collection(self, name: str) -> None:
        with self._writing:
            collection = self._stores.catalog.collection(name)
            self._stores.writer.delete_collection(collection)
            self._stores.drop_indexes(collection)

    def reindex(self, name: str, progress: Progress = unwatched) -> None:
        """Builds a copy and swaps it in, so that an interruption loses nothing."""
        catalog, staging = self._stores.catalog, STAGING_PREFIX + name
        old = catalog.collection(name)
        if catalog.find_collection(staging):
            self.delete_collection(staging)
        self.add(staging, [])
        done = 0
        for batch in in_batches(catalog.documents(old, old.documents), _DOCUMENTS_PER_COMMIT):
            progress(f"Reindexing {name}", done, old.documents)
            self.add(staging, [catalog.document(old, summary.id) for summary in batch])
            done += len(batch)
        with self._writing:
            self._stores.writer.replace_collection(old, catalog.collection(staging))
            self._stores.drop_indexes(old)

    def _index(
        self, collection: Collection, documents: list[Document], result: IngestResult
    ) -> Iterator[float]:
        """Yields the share of the work done so far."""
        pieces = [split(document, self._encoder) for document in documents]
        inputs = {self._key(piece): piece.encoder_input for group in pieces for piece in group}
        vectors = self._stores.catalog.embeddings(inputs)
        for keys in in_batches([key for key in inputs if key not in vectors], _PASSAGES_PER_STEP):
            yield len(vectors) / len(inputs)
            encoded = self._encoder.encode_passages([inputs[key] for key in keys])
            vectors.update(zip(keys, encoded, strict=True))
            result.embedded += len(keys)
        ready = [
            SplitDocument(
                document, [self._passage(document, *p, vectors) for p in enumerate(group)]
            )
            for document, group in zip(documents, pieces, strict=True)
        ]
        self._write(collection, put=ready)
        result.passages += sum(map(len, pieces))
        yield 1.0

    def _write(
        self, collection: Collection, put: Sequence[SplitDocument] = (), remove: Sequence[str] = ()
    ) -> None:
        with self._writing:
            self._stores.writer.write(collection, put, remove)
            self._stores.catch_up(collection.name)

    def _key(self, piece: Piece) -> str:
        return digest(self._encoder.identity, piece.encoder_input)[:32]

    def _passage(
        self, document: Document, position: int, piece: Piece, vectors: dict[str, Vector]
    ) -> Passage:
        spans = [(u.start - piece.start, u.end - piece.start, u.table_header) for u in piece.units]
        identity = digest(document.id, document.title, piece.headings, piece.start, piece.text)
        return Passage(
            id=int(identity[:16], 16) >> 1,  # fits a signed 64-bit column
            document_id=document.id,
            position=position,
            title=document.title,
            headings=piece.headings,
            start=piece.start,
            end=piece.start + len(piece.text),
            text=piece.text,
            metadata=document.metadata,
            analysis=analyse(document.title, piece.headings, piece.text, spans),
            embedding_key=self._key(piece),
            vector=vectors[self._key(piece)],
        )


def distinct_documents(documents: Sequence[Document]) -> list[Document]:
    by_id: dict[str, Document] = {}
    for document in documents:
        if by_id.setdefault(document.id, document) != document:
            raise InvalidInput(
                f"Two different documents have the id {document.id!r}, so one would be lost. "
                "Give each its own id."
            )
    return list(by_id.values())


def commit_batches(documents: Sequence[Document]) -> Iterator[list[Document]]:
    batch: list[Document] = []
    size = 0
    for document in documents:
        size += len(document.text)
        if batch and (len(batch) == _DOCUMENTS_PER_COMMIT or size > _CHARACTERS_PER_COMMIT):
            yield batch
            batch, size = [], len(document.text)
        batch.append(document)
    if batch:
        yield batch
