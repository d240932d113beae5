"""Keeps a collection's communities, and reads them as one filter sees them."""

import threading
from collections import defaultdict
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, or_, select, update

from core.communities import Community, Detection, Node
from core.filters import Filter
from core.stores import schema
from core.stores.catalog import Collection
from core.stores.database import Database, in_batches
from core.stores.rows import passage_matches
from core.stores.schema import communities, community_cursors, memberships, mentions, passages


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


class CommunityStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._building = threading.Lock()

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
                    nodes, earlier = _graph(connection, collection.id)
                detection = Detection(nodes)
                new = list(detection.new_communities(earlier, set(earlier.values())))
                self._save(collection, cursor, detection.kept, new)

    def at_level(
        self, collection: Collection, where: Filter, level: int, best: int
    ) -> list[SeenCommunity]:
        """Largest first. One that isn't divided stands for itself at the deeper levels too."""
        chosen = select(*communities.c[SeenCommunity._fields[:-2]]).where(
            communities.c.collection_id == collection.id,
            or_(
                communities.c.level == level, communities.c.is_leaf & (communities.c.level < level)
            ),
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
        with self._database.transaction(patient=True) as connection:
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


def _graph(connection: Connection, collection_id: int) -> tuple[dict[int, Node], dict[int, str]]:
    """Each passage, and its top-level community so far."""
    owner = {"collection_id": collection_id}
    held = select(*passages.c["id", "document_id"]).filter_by(**owner)
    nodes = {id_: Node(document_id, []) for id_, document_id in connection.execute(held)}
    named = select(*mentions.c["passage_id", "key"]).filter_by(**owner).order_by(mentions.c.key)
    for id_, key in connection.execute(named):
        nodes[id_].entities.append(key)
    top = select(communities.c.id).filter_by(**owner, level=0)
    homes = select(*memberships.c["passage_id", "community"]).filter_by(**owner)
    found = connection.execute(homes.where(memberships.c.community.in_(top)))
    return nodes, dict(map(tuple, found))
