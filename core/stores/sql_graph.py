"""The graph store that is the catalog's own tables, and so is never behind it."""

from collections.abc import Iterable

from sqlalchemy import exists, select

from core.filters import Filter
from core.stores.catalog import Collection
from core.stores.database import Database, in_batches
from core.stores.graph import EntityCount, Link
from core.stores.rows import filter_conditions
from core.stores.schema import entities, mentions, passages


class SqlGraph:
    def __init__(self, database: Database) -> None:
        self._database = database

    def entity_counts(self, collection: Collection, keys: Iterable[str]) -> dict[str, EntityCount]:
        query = select(entities).where(entities.c.collection_id == collection.id)
        with self._database.transaction() as connection:
            return {
                row.key: EntityCount(row.passages, row.introductions)
                for batch in in_batches(keys)
                for row in connection.execute(query.where(entities.c.key.in_(batch)))
            }

    def links(
        self,
        collection: Collection,
        where: Filter,
        mentioned: Iterable[str],
        introduced: Iterable[str],
    ) -> list[Link]:
        query = select(*mentions.c["key", "passage_id"]).where(
            mentions.c.collection_id == collection.id
        )
        if conditions := filter_conditions(collection.id, where, passages.c.document_id):
            query = query.where(
                exists().where(
                    passages.c.collection_id == collection.id,
                    passages.c.id == mentions.c.passage_id,
                    *conditions,
                )
            )
        lookups = ((query, mentioned), (query.where(mentions.c.introduces), introduced))
        with self._database.transaction() as connection:
            return sorted(
                {
                    Link(*row)
                    for lookup, keys in lookups
                    for batch in in_batches(keys)
                    for row in connection.execute(lookup.where(mentions.c.key.in_(batch)))
                }
            )
