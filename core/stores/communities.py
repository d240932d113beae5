"""Keeps a collection's communities, and reads them as one filter sees them.

They are detected again only when an eighth to a quarter of the documents have changed, or
while that is cheap. In between, `community_updates.py` patches them.
"""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, or_, select, update

from core.records.filters import Filter
from core.stores import community_updates, schema
from core.stores.catalog import Catalog, Collection
from core.stores.community_detection import Community, Detection, id_of
from core.stores.community_updates import add_communities, nodes_of, patch, sample_bound
from core.stores.database import Database, in_batches
from core.stores.rows import filter_conditions, passage_matches
from core.stores.schema import changes, communities, community_cursors, memberships, passages

_FILTERS_KEPT = 16
_ALWAYS_DETECTED, _REFRESHED_AT_ONCE = 2000, 20_000  # passages
_PREVIEW = -1  # a cursor
_PATCHED_SHARE = 8


class SeenCommunity(NamedTuple):
    id: str
    level: int
    parent: str | None
    is_leaf: bool
    entities: list[str]
    summary: str | None
    """A model's, in which `[n]` cites the nth of `written_from`. Show it only if all are seen."""
    written_from: list[int] | None
    size: int
    passages: list[int]
    """The best few. Like `size`, only of those that exist and match the filter."""


@dataclass(frozen=True)
class FilteredCommunities:
    """Found among the documents of one key's filter, so that no other document shapes them."""

    database: Database
    collection: Collection
    found: list[Community]
    document_ids: Set[str]

    def at_level(self, where: Filter, level: int, best: int) -> list[SeenCommunity]:
        shown = (c for c in self.found if c.level == level or (c.is_leaf and c.level < level))
        return self._seen(where, shown, best)

    def by_id(
        self, where: Filter, ids: Set[str], parents: Set[str], best: int
    ) -> list[SeenCommunity]:
        return self._seen(
            where, (c for c in self.found if c.id in ids or c.parent in parents), best
        )

    def homes(self, among: list[str], passage_ids: list[int]) -> dict[int, str]:
        wanted, ids = set(among), set(passage_ids)
        return {p: c.id for c in self.found if c.id in wanted for p in ids.intersection(c.passages)}

    def _seen(self, where: Filter, shown: Iterable[Community], best: int) -> list[SeenCommunity]:
        own = {"collection_id": self.collection.id}
        admitted = filter_conditions(self.collection.id, where, passages.c.document_id)
        held, shown = select(passages.c.id).filter_by(**own).where(*admitted), list(shown)
        listed = (id_ for each in shown for id_ in each.passages)
        ids = {id_ for (id_,) in self.database.lookup(held, passages.c.id, listed)}
        # A stored community with the same id has the same passages, so its summary serves.
        written = select(*communities.c["id", "summary", "written_from"]).filter_by(**own)
        rows = self.database.rows(written.where(communities.c.summary.is_not(None)))
        summaries = {id_: (text, basis) for id_, text, basis in rows}
        seen = []
        for each in shown:
            if members := [id_ for id_ in each.passages if id_ in ids]:
                summary = summaries.get(each.id, (None, None))
                seen.append(SeenCommunity(*each[:5], *summary, len(members), members[:best]))
        return sorted(seen, key=lambda community: (-community.size, community.id))


class CommunityStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._building = defaultdict[int, threading.Lock](threading.Lock)
        self._listing = threading.Lock()
        self._filtered: dict[tuple[int, str], FilteredCommunities] = {}

    def within(self, collection: Collection, key_filter: Filter) -> FilteredCommunities:
        """They are kept in memory until one of that filter's documents changes."""
        key = collection.id, key_filter.model_dump_json()
        with self._building[collection.id]:
            held = self._filtered.get(key)
            if held and not self._is_outdated(held, collection, key_filter):
                held = replace(held, collection=collection)
            else:
                size = Catalog(self._database).size(collection, key_filter).passages
                admitted = filter_conditions(collection.id, key_filter, passages.c.document_id)
                is_sampled = passages.c.id + 0 <= sample_bound(size)  # so SQLite goes by the filter
                with self._database.snapshot() as connection:
                    nodes = nodes_of(connection, collection.id, is_sampled, *admitted)
                found = list(Detection(nodes).new_communities({}, ()))
                ids = {node.document_id for node in nodes.values()}
                held = FilteredCommunities(self._database, collection, found, ids)
            with self._listing:
                self._filtered.pop(key, None)
                self._filtered = dict([*self._filtered.items(), (key, held)][-_FILTERS_KEPT:])
        return held

    def _is_outdated(self, held: FilteredCommunities, now: Collection, where: Filter) -> bool:
        since = changes.c.collection_id == now.id, changes.c.sequence > held.collection.last_change
        changed = select(changes.c.document_id).where(*since)
        admitted = changed.where(*filter_conditions(now.id, where, changes.c.document_id))
        return held.collection != now and (
            bool(self._database.rows(admitted.limit(1)))
            or any(id_ in held.document_ids for (id_,) in self._database.rows(changed))
        )

    def outdated(self) -> list[Collection]:
        """Among the collections whose communities have ever been asked for."""
        table, cursors = schema.collections, community_cursors
        is_behind = cursors.c.last_change < table.c.last_change
        query = select(table).join(cursors, cursors.c.collection_id == table.c.id).where(is_behind)
        return [Collection(*row) for row in self._database.rows(query)]

    def cursor(self, collection: Collection) -> int | None:
        """None if they have never been asked for."""
        own = community_cursors.c.collection_id == collection.id
        rows = self._database.rows(select(community_cursors.c.last_change).where(own))
        return int(rows[0][0]) if rows else None

    def prepare(self, collection: Collection) -> None:
        """For a caller who waits. A large collection's first communities are those of a small
        sample, and the background does the rest."""
        if collection.passages <= _REFRESHED_AT_ONCE:
            self.refresh(collection)
        elif self.cursor(collection) is None:
            self.refresh(replace(collection, last_change=_PREVIEW))

    def are_sampled(self, collection: Collection) -> bool:
        is_large = collection.passages > community_updates.MOST_PASSAGES
        return is_large or self.cursor(collection) == _PREVIEW

    def refresh(self, collection: Collection) -> None:
        """Writes only the communities that have changed."""
        if self.cursor(collection) == collection.last_change:
            return
        with self._building[collection.id]:
            cursor = self.cursor(collection)
            if cursor is not None and cursor >= collection.last_change:
                return
            if cursor is None or _is_detection_due(collection, cursor):
                self._detect(collection, cursor)
                return
            with self._advancing(collection, cursor) as connection:
                if connection:
                    patch(self._database, connection, collection, cursor)

    def at_level(
        self, collection: Collection, where: Filter, level: int, best: int
    ) -> list[SeenCommunity]:
        """Largest first. One that isn't divided stands for itself at the deeper levels too."""
        stands_in = communities.c.is_leaf & (communities.c.level < level)
        return self._seen(collection, where, or_(communities.c.level == level, stands_in), best)

    def by_id(
        self, collection: Collection, where: Filter, ids: Set[str], parents: Set[str], best: int
    ) -> list[SeenCommunity]:
        """Those, and the children of `parents`."""
        wanted = or_(communities.c.id.in_(ids), communities.c.parent.in_(parents))
        return self._seen(collection, where, wanted, best)

    def _seen(
        self, collection: Collection, where: Filter, wanted: ColumnElement[bool], best: int
    ) -> list[SeenCommunity]:
        chosen = select(*communities.c[SeenCommunity._fields[:-2]]).where(
            communities.c.collection_id == collection.id, wanted
        )
        each = memberships.c.community
        seen = (
            select(
                *memberships.c["community", "passage_id"],
                func.count().over(partition_by=each).label("size"),
                func.row_number()
                .over(partition_by=each, order_by=memberships.c.rank)
                .label("place"),
            )
            .where(
                memberships.c.collection_id == collection.id,
                memberships.c.community.in_(chosen.with_only_columns(communities.c.id)),
                passage_matches(collection.id, where, passages.c.id == memberships.c.passage_id),
            )
            .subquery()
        )
        sizes, ids = {}, defaultdict(list)
        for row in self._database.rows(
            select(seen).where(seen.c.place <= best).order_by(seen.c.place)
        ):
            sizes[row.community] = row.size
            ids[row.community].append(row.passage_id)
        found = (
            SeenCommunity._make([*row, sizes[row.id], ids[row.id]])
            for row in self._database.rows(chosen)
            if row.id in sizes
        )
        return sorted(found, key=lambda community: (-community.size, community.id))

    def homes(
        self, collection: Collection, among: list[str], passage_ids: list[int]
    ) -> dict[int, str]:
        """Which of those communities each of those passages is in."""
        query = select(*memberships.c["passage_id", "community"]).where(
            memberships.c.collection_id == collection.id, memberships.c.passage_id.in_(passage_ids)
        )
        wanted = set(among)
        return {id_: home for id_, home in self._database.rows(query) if home in wanted}

    def set_summary(
        self, collection: Collection, id_: str, text: str, written_from: list[int]
    ) -> None:
        own = communities.c.collection_id == collection.id, communities.c.id == id_
        with self._database.transaction() as connection:
            connection.execute(
                update(communities).where(*own).values(summary=text, written_from=written_from)
            )

    def _detect(self, collection: Collection, cursor: int | None) -> None:
        bound = sample_bound(collection.passages, is_preview=collection.last_change == _PREVIEW)
        with self._database.snapshot() as connection:
            nodes = nodes_of(connection, collection.id, passages.c.id <= bound)
            earlier = _top_level_homes(connection, collection.id)
        members = defaultdict(list)
        for id_ in sorted(earlier):
            members[earlier[id_]].append(id_)
        unpatched = {home for home, ids in members.items() if home == id_of(ids)}
        detection = Detection(nodes)
        new = list(detection.new_communities(earlier, unpatched))
        with self._advancing(collection, cursor) as connection:
            if connection:
                self._save(connection, collection.id, detection.kept, new)

    def _save(
        self, connection: Connection, collection_id: int, kept: set[str], new: list[Community]
    ) -> None:
        owner = {"collection_id": collection_id}
        stored = connection.execute(select(communities).filter_by(**owner).order_by("level")).all()
        for row in stored:
            if row.parent in kept:
                kept.add(row.id)
        for ids in in_batches(row.id for row in stored if row.id not in kept):
            for column in (communities.c.id, memberships.c.community):
                connection.execute(delete(column.table).filter_by(**owner).where(column.in_(ids)))
        written = {row.id: (row.summary, row.written_from) for row in stored}
        add_communities(self._database, connection, collection_id, new, written)

    @contextmanager
    def _advancing(self, collection: Collection, cursor: int | None) -> Iterator[Connection | None]:
        """None if the collection has been deleted, or another replica got there first."""
        owner = {"collection_id": collection.id}
        with self._database.transaction(no_timeout=True) as connection:
            table = schema.collections
            exists = select(table.c.id).where(table.c.id == collection.id).with_for_update()
            now = select(community_cursors.c.last_change).filter_by(**owner)
            if not connection.scalar(exists) or connection.scalar(now) != cursor:
                yield None
                return
            yield connection
            self._database.insert(
                connection,
                community_cursors,
                [owner | {"last_change": collection.last_change}],
                lambda latest: {"last_change": latest.last_change},
            )


def _is_detection_due(collection: Collection, cursor: int) -> bool:
    """Whenever the change log passes a multiple of the stride, so that nothing has to be noted."""
    stride = 1 << (collection.documents // _PATCHED_SHARE).bit_length()
    is_small = collection.passages <= _ALWAYS_DETECTED
    return is_small or cursor // stride != collection.last_change // stride


def _top_level_homes(connection: Connection, collection_id: int) -> dict[int, str]:
    owner = {"collection_id": collection_id}
    top = select(communities.c.id).filter_by(**owner, level=0)
    homes = select(*memberships.c["passage_id", "community"]).filter_by(**owner)
    found = connection.execute(homes.where(memberships.c.community.in_(top)))
    return dict(map(tuple, found))
