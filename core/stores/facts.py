"""Reads facts, their tables, and the extractions that they came from."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, Table, exists, func, select

from core.records.facts import EXTRACTED, Extraction, Fact, FactTable, Statement
from core.records.filters import Filter
from core.stores.catalog import Collection
from core.stores.database import Database
from core.stores.rows import Query, filter_conditions
from core.stores.schema import (
    documents,
    entities,
    extractions,
    fact_tables,
    facts,
    mentions,
    passages,
)

_MOST_FACTS = 2000
_HUB = 50  # passages. A name in more than these connects nothing in particular

_described = lru_cache(maxsize=1024)(FactTable.model_validate_json)  # most queries read them


class FactStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def exist(self, collection: Collection, where: Filter, only_extracted: bool = False) -> bool:
        return bool(self._database.rows(_select_any_table(collection.id, where, only_extracted)))

    def tables(
        self, collection: Collection, where: Filter, most: int, near: Sequence[str]
    ) -> list[FactTable]:
        """All of them or, past `most`, those with the columns of one in the documents `near`."""
        own = _within(fact_tables, collection.id, where)
        query = select(fact_tables.c.description).where(*own)
        if self._database.rows(select(fact_tables.c.id).where(*own).offset(most).limit(1)):
            shapes = select(fact_tables.c.shape).where(*own, fact_tables.c.document_id.in_(near))
            query = query.where(
                fact_tables.c.shape.in_([s for (s,) in self._database.rows(shapes)])
            )
        found = self._database.rows(query.order_by(*fact_tables.c["document_id", "id"]))
        return [_described(text) for (text,) in found]

    def cells_with(
        self, collection: Collection, where: Filter, keys: Iterable[str]
    ) -> list[tuple[str, str, str, str]]:
        """The table, column, key and text of each cell that has one of those values."""
        place = facts.c["table_id", "relation_key", "tail_key"]
        query = select(*place, func.min(facts.c.tail)).where(*_within(facts, collection.id, where))
        found = self._database.lookup(query.group_by(*place), facts.c.tail_key, keys)
        return sorted(map(tuple, found))

    def about(self, collection: Collection, where: Filter, keys: Iterable[str]) -> list[Fact]:
        """With one of those as head or tail: up to a limit each way, aliases first."""
        query, wanted = self._facts(collection, where), list(keys)
        query = query.order_by(facts.c.is_alias.desc(), facts.c.passage_id, facts.c.number)
        found = (
            self._database.rows(query.where(end.in_(wanted)).limit(_MOST_FACTS))
            for end in (facts.c.head_key, facts.c.tail_key)
        )
        return list(dict.fromkeys(Fact(*row) for rows in found for row in rows))

    def stated_in(self, collection: Collection, passage_ids: Iterable[int]) -> list[Fact]:
        query = self._facts(collection, Filter()).add_columns(facts.c.number)
        found = self._database.lookup(query, facts.c.passage_id, passage_ids)
        return [Fact(*row[:-1]) for row in sorted(found, key=lambda row: (row[0], row[-1]))]

    def enriched_passages(self, collection: Collection, where: Filter) -> int:
        query = select(func.sum(extractions.c.passages))
        query = query.where(*_within(extractions, collection.id, where))
        return int(self._database.rows(query)[0][0] or 0)

    def extractions_of(
        self, collection: Collection, document_ids: Iterable[str]
    ) -> list[Extraction]:
        return self._extractions(collection, extractions.c.document_id, document_ids)

    def extractions_with(self, collection: Collection, keys: Iterable[str]) -> list[Extraction]:
        return self._extractions(collection, extractions.c.key, keys)

    def keep(self, collection: Collection, extraction: Extraction) -> None:
        """At once, though its facts count only when the document has been indexed again."""
        owner = documents.c.collection_id == collection.id, documents.c.id == extraction.document_id
        with self._database.transaction() as connection:
            if connection.scalar(select(exists().where(*owner))):
                self._database.insert(
                    connection,
                    extractions,
                    [extraction_to_row(collection.id, extraction)],
                    lambda new: {name: new[name] for name in ("recipe", "statements", "passages")},
                )

    def connectedness(
        self, collection: Collection, ids: Iterable[str]
    ) -> list[tuple[str, int, int]]:
        """Each passage of those documents: its document, start, and count of shared names."""
        is_shared = exists().where(
            entities.c.collection_id == collection.id,
            entities.c.key == mentions.c.key,
            entities.c.passages.between(2, _HUB),
        )
        query = select(mentions.c.passage_id, func.count()).where(
            mentions.c.collection_id == collection.id, is_shared
        )
        counts = dict(map(tuple, self._database.rows(query.group_by(mentions.c.passage_id))))
        places = select(*passages.c["document_id", "start_offset", "id"]).where(
            passages.c.collection_id == collection.id
        )
        found = self._database.lookup(places, passages.c.document_id, ids)
        return [(document_id, start, counts.get(id_, 0)) for document_id, start, id_ in found]

    def _facts(self, collection: Collection, where: Filter) -> Query:
        return select(*facts.c[Fact._fields]).where(*_within(facts, collection.id, where))

    def _extractions(
        self, collection: Collection, column: ColumnElement[str], keys: Iterable[str]
    ) -> list[Extraction]:
        query = select(*extractions.c[Extraction._fields])
        found = self._database.lookup(
            query.where(extractions.c.collection_id == collection.id), column, keys
        )
        return [
            Extraction(*row)._replace(statements=[Statement(**each) for each in row.statements])
            for row in found
        ]


def extraction_to_row(collection_id: int, extraction: Extraction) -> dict[str, Any]:
    statements = [each.model_dump() for each in extraction.statements]
    return extraction._asdict() | {"collection_id": collection_id, "statements": statements}


@lru_cache(maxsize=64)  # every query asks
def _select_any_table(collection_id: int, where: Filter, only_extracted: bool) -> Query:
    query = select(fact_tables.c.id).where(*_within(fact_tables, collection_id, where))
    if only_extracted:
        shape = fact_tables.c.shape
        query = query.where(shape >= EXTRACTED, shape < f"{EXTRACTED}\U0010ffff")
    return query.limit(1)


def _within(table: Table, collection_id: int, where: Filter) -> list[ColumnElement[bool]]:
    admitted = filter_conditions(collection_id, where, table.c.document_id)
    return [table.c.collection_id == collection_id, *admitted]
