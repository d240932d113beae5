"""Writes to the catalog. Each commits together with its entries in the change log."""

import secrets
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, delete, select, update

from core.errors import Forbidden, NotFound
from core.records.documents import Document
from core.records.facts import Extraction, Fact, FactTable
from core.records.filters import Filter, facets_of
from core.records.passages import Analysis, Passage
from core.stores import schema
from core.stores.answers import forget_answers
from core.stores.catalog import Collection
from core.stores.database import Database, in_batches
from core.stores.erasure import erase, unlink, wait_for_recordings
from core.stores.facts import extraction_to_row
from core.stores.jobs import StoredJob, open_jobs, supersede, superseded_in
from core.stores.rows import analysis_from_json, passage_to_row, vector_to_bytes
from core.text.analysis import ANALYSIS_VERSION, entity_links, name_terms

_Rows = list[dict[str, Any]]
_OWNED_BY_DOCUMENTS = (
    schema.facets,
    schema.origins,
    schema.document_warnings,
    schema.fact_tables,
    schema.extractions,
)


class SplitDocument(NamedTuple):
    document: Document
    passages: Sequence[Passage]
    facts: Sequence[Fact] = ()
    tables: Sequence[FactTable] = ()
    extractions: Sequence[Extraction] = ()


class _Counted(NamedTuple):
    """What a passage contributes to the collection's counts and links."""

    id: int
    position: int
    analysis: Analysis


class CatalogWriter:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create_collection(self, name: str, encoder: str) -> None:
        """Does nothing if it exists."""
        collection = Collection(secrets.randbits(63), name, encoder, ANALYSIS_VERSION, 0, 0, 0)
        with self._database.transaction() as connection:
            self._database.insert(connection, schema.collections, [vars(collection)])

    def write(
        self,
        collection: Collection,
        put: Sequence[SplitDocument] = (),
        remove: Sequence[str] = (),
        within: Filter | None = None,
        job_id: str | None = None,
    ) -> Sequence[SplitDocument]:
        """Refuses to replace or remove a document that `within` doesn't admit.

        Returns what it put, which for a job leaves out whatever has been superseded.
        """
        ids = [*remove, *(item.document.id for item in put)]
        with self._database.transaction() as connection:
            if remove:
                wait_for_recordings(connection, collection.id)
            self._log(connection, collection, ids)
            if job_id:
                superseded = superseded_in(connection, job_id)
                put = [item for item in put if item.document.id not in superseded]
                ids = [*remove, *(item.document.id for item in put)]
            else:
                supersede(connection, collection.name, ids)
            _check_within(connection, collection.id, ids, within)  # under the lock that `_log` took
            self._replace(connection, collection, ids, put)
            erase(connection, collection.name, remove)
        return put

    def reaffirm(self, collection: Collection, ids: Sequence[str]) -> bool:
        """For documents that were sent again as they are. True if a job might have changed one."""
        waiting = self._database.rows(open_jobs(collection.name)) if ids else ()
        if not any(StoredJob(*row).superseded_by(ids) for row in waiting):
            return False
        own = select(schema.collections.c.id).where(schema.collections.c.name == collection.name)
        with self._database.transaction() as connection:
            connection.execute(own.with_for_update())
            supersede(connection, collection.name, ids)
        return True

    def rewrite(self, collection: Collection, item: SplitDocument) -> None:
        """Does nothing if the document has been changed or deleted since it was read."""
        table, document = schema.documents, item.document
        held = select(table.c.fingerprint).where(
            table.c.collection_id == collection.id, table.c.id == document.id
        )
        with self._database.transaction() as connection:
            self._log(connection, collection, [document.id])
            if connection.scalar(held) == document.fingerprint:
                self._replace(connection, collection, [document.id], [item])

    def _replace(
        self,
        connection: Connection,
        collection: Collection,
        ids: list[str],
        put: Sequence[SplitDocument],
    ) -> None:
        added = [passage for item in put for passage in item.passages]
        documents_removed, removed = _remove(connection, collection.id, ids)
        self._add(connection, collection.id, put)
        if documents_removed:
            unlink(connection, collection.name, ids)
            forget_answers(connection, collection)
        counted = [_Counted(p.id, p.position, p.analysis) for p in added]
        self._count(connection, collection.id, counted, removed)
        table = schema.collections
        totals = update(table).values(
            documents=table.c.documents + len(put) - documents_removed,
            passages=table.c.passages + len(added) - len(removed),
        )
        connection.execute(totals.where(table.c.id == collection.id))

    def check_within(self, collection: Collection, ids: list[str], within: Filter | None) -> None:
        """Ahead of a write, so that it is refused before any of it is made."""
        for batch in in_batches(ids if within else ()):
            with self._database.snapshot() as connection:
                _check_within(connection, collection.id, batch, within)

    def note_origins(self, collection: Collection, documents: Iterable[Document]) -> None:
        """Of documents that are stored as they are. No index needs to hear of it."""
        if rows := _origin_rows(collection.id, documents):
            with self._database.transaction() as connection:
                self._database.insert(
                    connection,
                    schema.origins,
                    rows,
                    lambda new: {"path": new.path, "digest": new.digest},
                )

    def _log(self, connection: Connection, collection: Collection, ids: list[str]) -> None:
        # This row's lock is held to the commit, so changes become visible in sequence, and no
        # follower's cursor can pass one that is still to come.
        table = schema.collections
        last = connection.scalar(
            update(table)
            .where(table.c.id == collection.id)
            .values(last_change=table.c.last_change + len(ids))
            .returning(table.c.last_change)
        )
        if last is None:
            raise NotFound(f"Collection {collection.name!r} was deleted during the write.")
        entries = [
            {"collection_id": collection.id, "document_id": id_, "sequence": sequence}
            for sequence, id_ in enumerate(ids, start=last - len(ids) + 1)
        ]
        self._database.insert(
            connection, schema.changes, entries, merge=lambda new: {"sequence": new.sequence}
        )

    def _add(
        self, connection: Connection, collection_id: int, put: Sequence[SplitDocument]
    ) -> None:
        owner = {"collection_id": collection_id}
        passages = [passage for item in put for passage in item.passages]
        rows: dict[Table, _Rows] = {
            schema.documents: [
                owner
                | d.model_dump(exclude={"origin", "warnings"})
                | {"fingerprint": d.fingerprint, "passages": len(parts)}
                for d, parts, *_ in put
            ],
            schema.origins: _origin_rows(collection_id, (item.document for item in put)),
            schema.document_warnings: [
                owner | {"document_id": document.id, "warnings": document.warnings}
                for document, *_ in put
                if document.warnings
            ],
            schema.facets: [
                owner | {"document_id": document.id} | facet._asdict()
                for document, *_ in put
                for facet in facets_of(document.metadata)
            ],
            schema.embeddings: [
                {"key": p.embedding_key, "vector": vector_to_bytes(p.vector)}
                # In one order, or writers to two collections could deadlock on shared text.
                for p in sorted(passages, key=lambda passage: passage.embedding_key)
            ],
            schema.passages: [passage_to_row(collection_id, passage) for passage in passages],
            schema.facts: [
                owner | {"number": number} | fact._asdict()
                for item in put
                for number, fact in enumerate(item.facts)
            ],
            schema.fact_tables: [
                owner
                | table.model_dump(include={"document_id", "id"})
                | {"shape": table.shape, "description": table.model_dump_json()}
                for item in put
                for table in item.tables
            ],
            schema.extractions: [
                extraction_to_row(collection_id, each) for item in put for each in item.extractions
            ],
        }
        for table, values in rows.items():
            self._database.insert(connection, table, values)

    def _count(
        self,
        connection: Connection,
        collection_id: int,
        added: list[_Counted],
        removed: list[_Counted],
    ) -> None:
        terms, in_names, entities, introductions = (Counter[str]() for _ in range(4))
        for tally, write, group in (
            (Counter.subtract, self._database.delete, removed),
            (Counter.update, self._database.insert, added),
        ):
            mentions = _mention_rows(collection_id, group)
            write(connection, schema.mentions, mentions)
            write(connection, schema.aliases, _alias_rows(collection_id, group))
            tally(terms, (term for each in group for term in each.analysis.term_counts))
            tally(in_names, (term for each in group for term in name_terms(each.analysis)))
            tally(entities, (row["key"] for row in mentions))
            tally(introductions, (row["key"] for row in mentions if row["introduces"]))
        self._tally(connection, schema.terms, collection_id, passages=terms, in_names=in_names)
        self._tally(
            connection,
            schema.entities,
            collection_id,
            passages=entities,
            introductions=introductions,
        )

    def _tally(
        self, connection: Connection, table: Table, collection_id: int, **deltas: Counter[str]
    ) -> None:
        rows: _Rows = [
            {"collection_id": collection_id, "key": key} | {c: d[key] for c, d in deltas.items()}
            for key in sorted(deltas["passages"])
        ]
        self._database.insert(
            connection, table, rows, merge=lambda new: {c: table.c[c] + new[c] for c in deltas}
        )
        fallen = [row for row in rows if row["passages"] < 0]
        self._database.delete(connection, table, fallen, table.c.passages == 0)


def _check_within(
    connection: Connection, collection_id: int, ids: list[str], within: Filter | None
) -> None:
    if within is None:
        return
    table = schema.documents
    held = select(*table.c["id", "metadata"]).where(
        table.c.collection_id == collection_id, table.c.id.in_(ids)
    )
    for id_, metadata in connection.execute(held).all():
        if not within.admits(id_, metadata):
            raise Forbidden(f"The id {id_!r} is taken outside your key's filter. Choose another.")


def _remove(
    connection: Connection, collection_id: int, ids: list[str]
) -> tuple[int, list[_Counted]]:
    passages, documents = schema.passages, schema.documents
    gone = connection.execute(
        delete(passages)
        .where(passages.c.collection_id == collection_id, passages.c.document_id.in_(ids))
        .returning(passages.c.id, passages.c.position, passages.c.analysis)
    ).all()
    facts = schema.facts
    for batch in in_batches(row.id for row in gone):
        stated = facts.c.collection_id == collection_id, facts.c.passage_id.in_(batch)
        connection.execute(delete(facts).where(*stated))
    for table in _OWNED_BY_DOCUMENTS:
        connection.execute(
            delete(table).where(
                table.c.collection_id == collection_id, table.c.document_id.in_(ids)
            )
        )
    deleted = connection.execute(
        delete(documents).where(documents.c.collection_id == collection_id, documents.c.id.in_(ids))
    )
    return deleted.rowcount, [
        _Counted(r.id, r.position, analysis_from_json(r.analysis)) for r in gone
    ]


def _origin_rows(collection_id: int, documents: Iterable[Document]) -> _Rows:
    return [
        {"collection_id": collection_id, "document_id": document.id} | dict(document.origin)
        for document in documents
        if document.origin
    ]


def _mention_rows(collection_id: int, passages: Iterable[_Counted]) -> _Rows:
    rows = (
        {"collection_id": collection_id, "key": key, "introduces": first, "passage_id": passage.id}
        for passage in passages
        for key, first in entity_links(passage.analysis, passage.position).items()
    )
    return sorted(rows, key=itemgetter("key"))  # so that each page of the table is written once


def _alias_rows(collection_id: int, passages: Iterable[_Counted]) -> _Rows:
    return [
        {"collection_id": collection_id, "key": key, "passage_id": passage.id}
        for passage in passages
        for mention in passage.analysis.mentions
        if mention.alias_of
        for key in (mention.key, mention.alias_of)
    ]
