"""The graph store that is the catalog's own tables, and so is never behind it."""

from collections.abc import Iterable

from sqlalchemy import exists, select

from core.filters import Filter
from core.stores.catalog import Collection
from core.stores.database import Database
from core.stores.graph import Link
from core.stores.rows import filter_conditions
from core.stores.schema import mentions, passages


class SqlGraph:
    def __init__(self, database: Database) -> None:
        self._database = database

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
        found = (self._database.lookup(lookup, mentions.c.key, keys) for lookup, keys in lookups)
        return sorted({Link(*row) for rows in found for row in rows})
