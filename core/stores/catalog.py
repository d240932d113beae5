"""Reads from the catalog, the one source of truth."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, func, select

from core.documents import CollectionSummary, Document, DocumentSummary
from core.errors import IndexMismatch, NotFound
from core.filters import Filter
from core.passages import Passage, Vector
from core.stores import schema
from core.stores.database import Database, in_batches
from core.stores.rows import (
    AnyRow,
    Query,
    filter_conditions,
    passage_from_row,
    select_passages,
    vector_from_bytes,
)
from core.text.analysis import ANALYSIS_VERSION

# No user's collection can have a name that starts like this.
STAGING_PREFIX = "."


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
        if self.encoder != encoder:
            raise IndexMismatch(
                f"Collection {self.name!r} was embedded with {self.encoder}, but the config now "
                f"says {encoder}. {remedy}, or restore the [embedding] settings."
            )
        if self.analysis_version != ANALYSIS_VERSION:
            raise IndexMismatch(
                f"Collection {self.name!r} was indexed with another version's text analysis. "
                f"{remedy}."
            )


class TermCount(NamedTuple):
    passages: int
    in_names: int
    """In how many of those passages the term is part of a name."""


class Change(NamedTuple):
    sequence: int
    document_id: str


class Catalog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find_collection(self, name: str) -> Collection | None:
        rows = self._rows(select(schema.collections).where(schema.collections.c.name == name))
        return Collection(*rows[0]) if rows else None

    def collection(self, name: str) -> Collection:
        if found := self.find_collection(name):
            return found
        raise NotFound(
            f"There is no collection named {name!r}. Adding documents creates it: "
            "`trivium ingest PATH` or POST /documents. GET /collections lists those that exist."
        )

    def collections(self) -> list[CollectionSummary]:
        table = schema.collections
        entities = select(func.count()).where(schema.entities.c.collection_id == table.c.id)
        query = (
            select(table, entities.scalar_subquery().label("entities"))
            .where(~table.c.name.startswith(STAGING_PREFIX))
            .order_by(table.c.name)
        )
        return [CollectionSummary(**row._asdict()) for row in self._rows(query)]

    def document(self, collection: Collection, document_id: str) -> Document:
        table = schema.documents
        query = select(*table.c["id", "title", "text", "metadata"]).where(
            table.c.collection_id == collection.id, table.c.id == document_id
        )
        if rows := self._rows(query):
            return Document.model_construct(**rows[0]._asdict())
        raise NotFound(
            f"Collection {collection.name!r} has no document {document_id!r}. "
            "GET /documents lists the ids."
        )

    def documents(
        self, collection: Collection, limit: int, offset: int = 0, where: Filter | None = None
    ) -> list[DocumentSummary]:
        table = schema.documents
        query = (
            select(*table.c["id", "title", "metadata", "passages"])
            .where(table.c.collection_id == collection.id)
            .where(*filter_conditions(collection.id, where or Filter(), table.c.id))
            .order_by(table.c.id)
        )
        rows = self._rows(query.limit(limit).offset(offset))
        return [DocumentSummary(**row._asdict()) for row in rows]

    def fingerprints(self, collection: Collection, ids: Iterable[str]) -> dict[str, str]:
        table = schema.documents
        query = select(*table.c["id", "fingerprint"]).where(table.c.collection_id == collection.id)
        return {row.id: row.fingerprint for row in self._lookup(query, table.c.id, ids)}

    def passages(self, collection: Collection, ids: Iterable[int]) -> dict[int, Passage]:
        rows = self._lookup(select_passages(collection.id), schema.passages.c.id, ids)
        return {row.id: passage_from_row(row) for row in rows}

    def passages_of(
        self, collection: Collection, document_ids: Iterable[str], first: int | None = None
    ) -> list[Passage]:
        """Each document's passages in reading order: all of them, or the `first` so many."""
        table = schema.passages
        query = select_passages(collection.id).order_by(table.c.document_id, table.c.position)
        if first is not None:
            query = query.where(table.c.position < first)
        return list(map(passage_from_row, self._lookup(query, table.c.document_id, document_ids)))

    def term_counts(self, collection: Collection, terms: Iterable[str]) -> dict[str, TermCount]:
        table = schema.terms
        query = select(*table.c["key", "passages", "in_names"])
        rows = self._lookup(query.where(table.c.collection_id == collection.id), table.c.key, terms)
        return {key: TermCount(passages, in_names) for key, passages, in_names in rows}

    def embeddings(self, keys: Iterable[str]) -> dict[str, Vector]:
        rows = self._lookup(select(schema.embeddings), schema.embeddings.c.key, keys)
        return {row.key: vector_from_bytes(row.vector) for row in rows}

    def changes(self, collection: Collection, after: int, limit: int) -> list[Change]:
        table = schema.changes
        query = (
            select(*table.c["sequence", "document_id"])
            .where(table.c.collection_id == collection.id, table.c.sequence > after)
            .order_by(table.c.sequence)
        )
        return [Change(*row) for row in self._rows(query.limit(limit))]

    def _rows(self, query: Query) -> Sequence[AnyRow]:
        with self._database.transaction() as connection:
            return connection.execute(query).all()

    def _lookup(
        self, query: Query, column: ColumnElement[Any], keys: Iterable[Any]
    ) -> list[AnyRow]:
        batches = in_batches(dict.fromkeys(keys))
        return [row for batch in batches for row in self._rows(query.where(column.in_(batch)))]
