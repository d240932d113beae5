"""Reads from the catalog, the one source of truth."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from sqlalchemy import exists, func, select

from core.errors import IndexMismatch, NotFound
from core.records.access import EVERYTHING, AccessScope
from core.records.documents import (
    CollectionSummary,
    Document,
    DocumentOrigin,
    DocumentSummary,
    Origin,
)
from core.records.filters import Filter
from core.records.passages import WITH_USUAL_PREFIX, Passage, Vector
from core.stores import schema
from core.stores.database import Database
from core.stores.rows import (
    documents_matching,
    filter_conditions,
    passage_from_row,
    passage_matches,
    select_collection,
    select_counts,
    select_document_ids,
    select_passages,
    vector_from_bytes,
)
from core.text.analysis import READABLE_ANALYSES

# No user's collection can have a name that starts like this.
STAGING_PREFIX = "."
_ORIGINS_PER_PAGE = 5000
_DOCUMENTS_PER_STEP = 200
_PASSAGES_PER_STEP = 1000
_WARNINGS = (
    select(schema.document_warnings.c.warnings)
    .where(
        schema.document_warnings.c.collection_id == schema.documents.c.collection_id,
        schema.document_warnings.c.document_id == schema.documents.c.id,
    )
    .label("warnings")
)


@dataclass(frozen=True)
class Collection:
    id: int
    name: str
    encoder: str
    analysis_version: int
    last_change: int
    documents: int
    passages: int

    def check_built_with(self, encoder: str) -> None:
        remedy = f"Run `trivium reindex --collection {self.name}`"
        if self.encoder not in (encoder, encoder.removesuffix(WITH_USUAL_PREFIX)):
            raise IndexMismatch(
                f"Collection {self.name!r} was embedded with {self.encoder}, but the config now "
                f"says {encoder}. {remedy}, or restore the [embedding] settings."
            )
        if self.analysis_version not in READABLE_ANALYSES:
            raise IndexMismatch(
                f"Collection {self.name!r} was indexed with another version's text analysis. "
                f"{remedy}."
            )


class TermCount(NamedTuple):
    passages: int
    in_names: int
    """In how many of those passages the term is part of a name."""


class EntityCount(NamedTuple):
    passages: int
    introductions: int
    """How many documents have the entity as their title."""


class Size(NamedTuple):
    documents: int
    passages: int


class Change(NamedTuple):
    sequence: int
    document_id: str


class Catalog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find_collection(self, name: str) -> Collection | None:
        rows = self._database.rows(select_collection(name))
        return Collection(*rows[0]) if rows else None

    def collection(self, name: str) -> Collection:
        if found := self.find_collection(name):
            return found
        raise NotFound(
            f"There is no collection named {name!r}. Adding documents creates it: "
            "`trivium ingest PATH` or POST /documents. GET /collections lists those that exist."
        )

    def every_collection(self) -> list[Collection]:
        """With the copies that are being reindexed."""
        query = select(schema.collections).order_by(schema.collections.c.name)
        return [Collection(*row) for row in self._database.rows(query)]

    def collections(self, access: AccessScope = EVERYTHING) -> list[CollectionSummary]:
        """With the counts of what the caller may see."""
        return [
            CollectionSummary(
                name=each.name,
                encoder=each.encoder,
                entities=self._count_entities(each, access.filter),
                **self.size(each, access.filter)._asdict(),
            )
            for each in self.every_collection()
            if access.includes(each.name) and not each.name.startswith(STAGING_PREFIX)
        ]

    def size(self, collection: Collection, where: Filter | None, name: str | None = None) -> Size:
        if not (where or name):
            return Size(collection.documents, collection.passages)
        query = select(func.count(), func.sum(schema.documents.c.passages))
        query = query.where(*documents_matching(collection.id, where, name))
        ((documents, passages),) = self._database.rows(query)
        return Size(documents, int(passages or 0))

    def _count_entities(self, collection: Collection, where: Filter | None) -> int:
        query = select(func.count()).where(schema.entities.c.collection_id == collection.id)
        if where:
            mentions = schema.mentions
            query = select(func.count(mentions.c.key.distinct())).where(
                mentions.c.collection_id == collection.id,
                passage_matches(
                    collection.id, where, schema.passages.c.id == mentions.c.passage_id
                ),
            )
        return int(self._database.rows(query)[0][0])

    def document(
        self, collection: Collection, document_id: str, where: Filter | None = None
    ) -> Document:
        for found in self.whole_documents(collection, [document_id]):
            if not where or where.admits(found.id, found.metadata):
                return found
        raise NotFound(
            f"Collection {collection.name!r} has no document {document_id!r}. "
            "GET /documents lists the ids."
        )

    def whole_documents(self, collection: Collection, ids: Iterable[str]) -> list[Document]:
        table, origins = schema.documents, schema.origins
        own = (origins.c.collection_id == collection.id) & (origins.c.document_id == table.c.id)
        query = (
            select(*table.c["id", "title", "text", "metadata"], *origins.c["path", "digest"])
            .add_columns(_WARNINGS)
            .outerjoin_from(table, origins, own)
            .where(table.c.collection_id == collection.id)
        )
        return [
            Document.model_construct(
                id=row.id,
                title=row.title,
                text=row.text,
                metadata=row.metadata,
                origin=Origin(path=row.path, digest=row.digest) if row.path else None,
                warnings=row.warnings or [],
            )
            for row in self._database.lookup(query, table.c.id, ids)
        ]

    def origins(
        self, name: str, path: str, after: str, where: Filter | None = None
    ) -> list[DocumentOrigin]:
        """One page, by document id, of those from that file or from under that folder."""
        table, collection = schema.origins, self.find_collection(name)
        if not collection:
            return []
        is_under = func.substr(table.c.path, 1, len(path) + 1) == f"{path}/"  # LIKE may ignore case
        query = (
            select(*table.c["document_id", "path", "digest"])
            .where(table.c.collection_id == collection.id, table.c.document_id > after)
            .where((table.c.path == path) | is_under)
            .where(*filter_conditions(collection.id, where or Filter(), table.c.document_id))
            .order_by(table.c.document_id)
        )
        return [
            DocumentOrigin(**row._asdict())
            for row in self._database.rows(query.limit(_ORIGINS_PER_PAGE))
        ]

    def documents(
        self,
        collection: Collection,
        limit: int,
        offset: int = 0,
        where: Filter | None = None,
        name: str | None = None,
    ) -> list[DocumentSummary]:
        table = schema.documents
        query = (
            select(*table.c["id", "title", "metadata", "passages"], _WARNINGS)
            .where(*documents_matching(collection.id, where, name))
            .order_by(table.c.id)
        )
        rows = self._database.rows(query.limit(limit).offset(offset))
        return [DocumentSummary(**r._asdict() | {"warnings": r.warnings or []}) for r in rows]

    def fingerprints(
        self, collection: Collection, ids: Iterable[str], where: Filter | None = None
    ) -> dict[str, str]:
        table = schema.documents
        admitted = filter_conditions(collection.id, where, table.c.id) if where else []
        query = select(*table.c["id", "fingerprint"])
        query = query.where(table.c.collection_id == collection.id, *admitted)
        return {row.id: row.fingerprint for row in self._database.lookup(query, table.c.id, ids)}

    def passages(self, collection: Collection, ids: Iterable[int]) -> dict[int, Passage]:
        rows = self._database.lookup(select_passages(collection.id), schema.passages.c.id, ids)
        return {row.id: passage_from_row(row) for row in rows}

    def documents_of(self, collection: Collection, passage_ids: Iterable[int]) -> set[str]:
        query = select_document_ids(collection.id)
        return {id_ for (id_,) in self._database.lookup(query, schema.passages.c.id, passage_ids)}

    def passages_of(
        self, collection: Collection, document_ids: Iterable[str], first: int | None = None
    ) -> list[Passage]:
        """Each document's passages in reading order: all of them, or the `first` so many."""
        query = select_passages(collection.id, first)
        rows = self._database.lookup(query, schema.passages.c.document_id, document_ids)
        found = map(passage_from_row, rows)
        return sorted(found, key=lambda passage: (passage.document_id, passage.position))

    def term_counts(self, collection: Collection, terms: Iterable[str]) -> dict[str, TermCount]:
        rows = self._database.lookup(
            select_counts(schema.terms, collection.id), schema.terms.c.key, terms
        )
        return {key: TermCount(passages, in_names) for key, passages, in_names in rows}

    def entity_counts(self, collection: Collection, keys: Iterable[str]) -> dict[str, EntityCount]:
        """Over the whole collection. Unknown keys are left out."""
        table = schema.entities
        rows = self._database.lookup(select_counts(table, collection.id), table.c.key, keys)
        return {key: EntityCount(*counts) for key, *counts in sorted(map(tuple, rows))}

    def entities_within(
        self, collection: Collection, keys: Iterable[str], where: Filter
    ) -> set[str]:
        """Those that a matching document mentions."""
        entities, mentions = schema.entities, schema.mentions
        is_mentioned = exists().where(
            mentions.c.collection_id == collection.id,
            mentions.c.key == entities.c.key,
            passage_matches(collection.id, where, schema.passages.c.id == mentions.c.passage_id),
        )
        query = select(entities.c.key).where(
            entities.c.collection_id == collection.id, is_mentioned
        )
        return {key for (key,) in self._database.lookup(query, entities.c.key, keys)}

    def embeddings(
        self, collection: Collection, keys: Iterable[str], access: AccessScope = EVERYTHING
    ) -> dict[str, Vector]:
        """A limited key gets only its own, or a hit would tell it what others have stored."""
        table = schema.embeddings
        query = select(table)
        if not access.is_whole:
            uses_it = schema.passages.c.embedding_key == table.c.key
            query = query.where(passage_matches(collection.id, access.narrowed(), uses_it))
        rows = self._database.lookup(query, table.c.key, keys)
        return {row.key: vector_from_bytes(row.vector) for row in rows}

    def changes(self, collection: Collection, after: int) -> list[Change]:
        """The log's next entries: at least one, and otherwise no more than make one step."""
        log, table = schema.changes, schema.documents
        size = select(table.c.passages).where(
            table.c.collection_id == collection.id, table.c.id == log.c.document_id
        )
        query = (
            select(*log.c["sequence", "document_id"], size.scalar_subquery())
            .where(log.c.collection_id == collection.id, log.c.sequence > after)
            .order_by(log.c.sequence)
        )
        rows = self._database.rows(query.limit(_DOCUMENTS_PER_STEP))
        totals = accumulate(passages or 0 for _, _, passages in rows)
        fitting = sum(total <= _PASSAGES_PER_STEP for total in totals)
        return [Change(*row[:2]) for row in rows[: fitting or 1]]
