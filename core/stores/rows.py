"""How passages and filters are written in the catalog's tables."""

import json
from functools import lru_cache
from typing import Any

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Row,
    Select,
    Table,
    and_,
    exists,
    false,
    func,
    or_,
    select,
    true,
)

from core.records.access import AccessScope
from core.records.filters import FacetRange, Filter, Match
from core.records.passages import Analysis, Mention, Passage, Sentence, Vector
from core.stores.schema import collections, documents, embeddings, facets, passages

Query = Select[*tuple[Any, ...]]
AnyRow = Row[*tuple[Any, ...]]

_FLOAT = "<f4"


# Queries are kept because building one takes SQLAlchemy longer than running it takes SQLite.
@lru_cache(maxsize=256)
def select_collection(name: str) -> Query:
    return select(collections).where(collections.c.name == name)


@lru_cache(maxsize=256)
def select_counts(table: Table, collection_id: int) -> Query:
    _, *key_and_counts = table.c
    return select(*key_and_counts).where(table.c.collection_id == collection_id)


@lru_cache(maxsize=256)
def select_document_ids(collection_id: int) -> Query:
    return select(passages.c.document_id).where(passages.c.collection_id == collection_id)


@lru_cache(maxsize=256)
def select_passages(collection_id: int, first: int | None = None) -> Query:
    own_document = (documents.c.collection_id == collection_id) & (
        documents.c.id == passages.c.document_id
    )
    query = (
        select(passages, *documents.c["title", "metadata", "passages"], embeddings.c.vector)
        .select_from(passages)
        .join(documents, own_document)
        .join(embeddings, embeddings.c.key == passages.c.embedding_key)
        .where(passages.c.collection_id == collection_id)
    )
    return query if first is None else query.where(passages.c.position < first)


def passage_from_row(row: AnyRow) -> Passage:
    return Passage(
        id=row.id,
        document_id=row.document_id,
        position=row.position,
        is_whole_document=row.passages == 1,
        title=row.title,
        headings=tuple(row.headings),
        start=row.start_offset,
        end=row.end_offset,
        text=row.text,
        metadata=row.metadata,
        analysis=analysis_from_json(row.analysis),
        embedding_key=row.embedding_key,
        vector=vector_from_bytes(row.vector),
    )


def passage_to_row(collection_id: int, passage: Passage) -> dict[str, Any]:
    return {
        "collection_id": collection_id,
        "id": passage.id,
        "document_id": passage.document_id,
        "position": passage.position,
        "start_offset": passage.start,
        "end_offset": passage.end,
        "embedding_key": passage.embedding_key,
        "headings": passage.headings,
        "text": passage.text,
        "analysis": json.dumps(vars(passage.analysis), ensure_ascii=False, separators=(",", ":")),
    }


def analysis_from_json(text: str) -> Analysis:
    stored = json.loads(text)
    return Analysis(
        tuple(stored["heading_terms"]),
        tuple(Sentence(a, b, header, tuple(terms)) for a, b, header, terms in stored["sentences"]),
        tuple(Mention(*mention) for mention in stored["mentions"]),
        stored["term_counts"],
        stored.get("article_start", 0),
        tuple(stored.get("entry_ids", ())),
        stored.get("page"),
    )


def vector_to_bytes(vector: Vector) -> bytes:
    return vector.astype(_FLOAT).tobytes()


def vector_from_bytes(data: bytes) -> Vector:
    return np.frombuffer(data, dtype=_FLOAT)


def filter_conditions(
    collection_id: int | ColumnElement[int], where: Filter, document_id: ColumnElement[str]
) -> list[ColumnElement[bool]]:
    has_facet = (
        exists()
        .where(facets.c.collection_id == collection_id, facets.c.document_id == document_id)
        .correlate_except(facets)
    )

    def has_value_in(span: FacetRange) -> ColumnElement[bool]:
        inside = has_facet.where(facets.c.scale == span.scale)
        if span.low is not None:
            inside = inside.where(facets.c.magnitude >= span.low)
        if span.high is not None:
            inside = inside.where(facets.c.magnitude <= span.high)
        return inside

    def is_in(folder: str) -> ColumnElement[bool]:
        """By a range, which an index can serve. `0` is the character after the slash."""
        return (document_id >= folder) & (document_id < folder[:-1] + "0")

    def admits(match: Match) -> ColumnElement[bool]:
        found = or_(
            *([document_id.in_(match.ids)] if match.ids else []),
            *map(is_in, match.folders),
            *([has_facet.where(facets.c.tag.in_(match.tags))] if match.tags else []),
            *map(has_value_in, match.spans),
        )
        return found if match.is_wanted else ~found

    return [
        or_(false(), *(and_(*map(admits, matches)) for matches in alternatives))
        for alternatives in where.requirements()
    ]


def documents_matching(
    collection_id: int, where: Filter | None, name: str | None
) -> list[ColumnElement[bool]]:
    """`name` is the end of an id, after any folders."""
    id_ = documents.c.id
    conditions = [
        documents.c.collection_id == collection_id,
        *filter_conditions(collection_id, where or Filter(), id_),
    ]
    if name:  # not by LIKE, which ignores case on one database and not the other
        is_in_folder = func.substr(id_, func.length(id_) - len(name)) == f"/{name}"
        conditions.append((id_ == name) | is_in_folder)
    return conditions


def passage_matches(
    collection_id: int, where: Filter, which: ColumnElement[bool]
) -> ColumnElement[bool]:
    """That such a passage exists, in a document that the filter admits."""
    admitted = filter_conditions(collection_id, where, passages.c.document_id)
    return exists().where(passages.c.collection_id == collection_id, which, *admitted)


def within_access(table: Table, access: AccessScope) -> list[ColumnElement[bool]]:
    """For runs and jobs."""
    return [or_(*(made_within(table, scope) for scope in access.scopes))]


def made_within(table: Table, scope: AccessScope) -> ColumnElement[bool]:
    """That one scope alone, without its `others`."""
    conditions = [table.c.fence == scope.filter_digest] if scope.filter_digest else []
    if scope.collections is not None:
        conditions.append(table.c.collection.in_(scope.collections))
    return and_(true(), *conditions)
