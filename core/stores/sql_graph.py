"""The graph store that is the catalog's own tables, and so is never behind it."""

from collections.abc import Iterable
from functools import lru_cache

from sqlalchemy import select

from core.records.filters import Filter
from core.records.selections import Selected, Selection, selected_rows
from core.stores.catalog import Collection
from core.stores.database import Database
from core.stores.graph import Link
from core.stores.rows import Query, passage_matches
from core.stores.schema import mentions, passages
from core.stores.sql_selection import compile_selection


class SqlGraph:
    def __init__(self, database: Database, timeout_s: float) -> None:
        self._database, self._timeout_s = database, timeout_s

    def links(
        self,
        collection: Collection,
        where: Filter,
        mentioned: Iterable[str],
        introduced: Iterable[str],
    ) -> list[Link]:
        by_mention, by_introduction = _select_links(collection.id, where)
        lookups = ((by_mention, mentioned), (by_introduction, introduced))
        found = (self._database.lookup(lookup, mentions.c.key, keys) for lookup, keys in lookups)
        return sorted({Link(*row) for rows in found for row in rows})

    def select(self, collection: Collection, where: Filter, selection: Selection) -> Selected:
        query = compile_selection(collection.id, where, selection)
        rows = self._database.rows_within(self._timeout_s, query)
        shown = query.compile(compile_kwargs={"render_postcompile": True})
        return Selected("sql", str(shown), dict(shown.params), selected_rows(selection, rows))


@lru_cache(maxsize=64)
def _select_links(collection_id: int, where: Filter) -> tuple[Query, Query]:
    query = select(*mentions.c["key", "passage_id"]).where(
        mentions.c.collection_id == collection_id
    )
    if not where.is_empty:
        own = passages.c.id == mentions.c.passage_id
        query = query.where(passage_matches(collection_id, where, own))
    return query, query.where(mentions.c.introduces)
