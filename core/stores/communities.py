"""Keeps a collection's communities, and reads them as one filter sees them."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, or_, select, update

from core.records.filters import Filter
from core.stores import schema
from core.stores.catalog import Collection
from core.stores.community_detection import Community, Detection, Node
from core.stores.database import Database, in_batches
from core.stores.rows import filter_conditions, passage_matches
from core.stores.schema import communities, community_cursors, memberships, mentions, passages

_FILTERS_KEPT = 16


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
        rows = self.database.rows(select(passages.c.id).filter_by(**own).where(*admitted))
        ids = {id_ for (id_,) in rows}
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
        self._building = threading.Lock()
        self._filtered: dict[tuple[int, str], FilteredCommunities] = {}

    def within(self, collection: Collection, key_filter: Filter) -> FilteredCommunities:
        """They are kept in memory until the collection changes."""
        key = collection.id, key_filter.model_dump_json()
        with self._building:
            held = self._filtered.pop(key, None)
            if held is None or held.collection != collection:
                with self._database.snapshot() as connection:
                    nodes = _nodes(connection, collection.id, key_filter)
                found = list(Detection(nodes).new_communities({}, ()))
                held = FilteredCommunities(self._database, collection, found)
            self._filtered = dict([*self._filtered.items(), (key, held)][-_FILTERS_KEPT:])
        return held

    def cursor(self, collection: Collection) -> int | None:
        """None if they have never been asked for."""
        own = community_cursors.c.collection_id == collection.id
        rows = self._database.rows(select(community_cursors.c.last_change).where(own))
        return int(rows[0][0]) if rows else None

    def refresh(self, collection: Collection) -> None:
        """Writes only the communities that have changed."""
        if (self.cursor(collection) or -1) >= collection.last_change:
            return
        with self._building:
            if (cursor := self.cursor(collection)) is None or cursor < collection.last_change:
                with self._database.snapshot() as connection:
                    nodes = _nodes(connection, collection.id, Filter())
                    earlier = _top_level_homes(connection, collection.id)
                detection = Detection(nodes)
                new = list(detection.new_communities(earlier, set(earlier.values())))
                self._save(collection, cursor, detection.kept, new)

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

    def _save(
        self, collection: Collection, cursor: int | None, kept: set[str], new: list[Community]
    ) -> None:
        owner = {"collection_id": collection.id}
        with self._database.transaction(no_timeout=True) as connection:
            table = schema.collections
            exists = select(table.c.id).where(table.c.id == collection.id).with_for_update()
            now = select(community_cursors.c.last_change).filter_by(**owner)
            if not connection.scalar(exists) or connection.scalar(now) != cursor:
                return  # it has been deleted, or another replica got there first
            stored = connection.execute(
                select(communities).filter_by(**owner).order_by("level")
            ).all()
            for row in stored:
                if row.parent in kept:
                    kept.add(row.id)
            written = {
                row.id: {"summary": row.summary, "written_from": row.written_from} for row in stored
            }
            for ids in in_batches(row.id for row in stored if row.id not in kept):
                for column in (communities.c.id, memberships.c.community):
                    connection.execute(
                        delete(column.table).filter_by(**owner).where(column.in_(ids))
                    )
            unwritten = {"summary": None, "written_from": None}
            for batch in in_batches(new, 200):
                rows: list[dict[str, Any]] = [
                    owner | each._asdict() | written.get(each.id, unwritten) for each in batch
                ]
                members = [
                    owner | {"community": row["id"], "rank": rank, "passage_id": id_}
                    for row in rows
                    for rank, id_ in enumerate(row.pop("passages"))
                ]
                self._database.insert(connection, communities, rows)
                self._database.insert(connection, memberships, members)
            self._database.insert(
                connection,
                community_cursors,
                [owner | {"last_change": collection.last_change}],
                lambda latest: {"last_change": latest.last_change},
            )


def _nodes(connection: Connection, collection_id: int, where: Filter) -> dict[int, Node]:
    owner = {"collection_id": collection_id}
    held = select(*passages.c["id", "document_id"]).filter_by(**owner)
    held = held.where(*filter_conditions(collection_id, where, passages.c.document_id))
    nodes = {id_: Node(document_id, []) for id_, document_id in connection.execute(held)}
    named = select(*mentions.c["passage_id", "key"]).filter_by(**owner).order_by(mentions.c.key)
    for id_, key in connection.execute(named):
        if id_ in nodes:
            nodes[id_].entities.append(key)
    return nodes


def _top_level_homes(connection: Connection, collection_id: int) -> dict[int, str]:
    owner = {"collection_id": collection_id}
    top = select(communities.c.id).filter_by(**owner, level=0)
    homes = select(*memberships.c["passage_id", "community"]).filter_by(**owner)
    found = connection.execute(homes.where(memberships.c.community.in_(top)))
    return dict(map(tuple, found))
