"""Patches stored communities for the documents that have changed, without detecting them again."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select, true, update

from core.stores.catalog import Collection
from core.stores.community_detection import Community, Detection, Node
from core.stores.database import Database, in_batches
from core.stores.entities import mentions_in
from core.stores.schema import changes, communities, entities, memberships, mentions, passages

MOST_PASSAGES = 50_000
"""A larger collection's communities hold a random sample of about this many."""

_IDS = 2**63
_MOST_VOTERS = 200  # a name in more passages than this says little about where one belongs


def in_sample(size: int) -> ColumnElement[bool]:
    """Ids are hashes, so the lowest are a fair sample, and one that changes little."""
    return passages.c.id < _IDS * MOST_PASSAGES // size if size > MOST_PASSAGES else true()


def nodes_of(
    connection: Connection, collection_id: int, *conditions: ColumnElement[bool]
) -> dict[int, Node]:
    held = select(*passages.c["id", "document_id", "analysis"]).execution_options(yield_per=1000)
    held = held.where(passages.c.collection_id == collection_id, *conditions)
    return {
        id_: Node(document_id, sorted({mention.key for mention in mentions_in(analysis)}))
        for id_, document_id, analysis in connection.execute(held)
    }


def add_communities(
    database: Database,
    connection: Connection,
    collection_id: int,
    new: Iterable[Community],
    written: Mapping[str, tuple[str | None, list[int] | None]],
) -> None:
    """`written` has the summaries that some of them had before, with their passages."""
    owner = {"collection_id": collection_id}
    for batch in in_batches(new, 200):
        rows: list[dict[str, Any]] = [owner | each._asdict() for each in batch]
        members = []
        for row in rows:
            row["summary"], row["written_from"] = written.get(row["id"], (None, None))
            ranked = enumerate(row.pop("passages"))
            members += [
                owner | {"community": row["id"], "rank": n, "passage_id": p} for n, p in ranked
            ]
        database.insert(connection, communities, rows)
        database.insert(connection, memberships, members)


def patch(database: Database, connection: Connection, collection: Collection, after: int) -> None:
    """A new passage joins those that share its rare names. The rest form new communities."""
    _withdraw_deleted(connection, collection.id)
    changed = select(changes.c.document_id).where(
        changes.c.collection_id == collection.id, changes.c.sequence > after
    )
    is_placed = exists().where(
        memberships.c.collection_id == collection.id, memberships.c.passage_id == passages.c.id
    )
    is_new = passages.c.document_id.in_(changed), in_sample(collection.passages), ~is_placed
    nodes = nodes_of(connection, collection.id, *is_new)
    leaves = _leaves_for(connection, collection.id, nodes)
    _join(database, connection, collection.id, leaves)
    rest = Detection({id_: node for id_, node in nodes.items() if id_ not in leaves})
    add_communities(database, connection, collection.id, rest.new_communities({}, ()), {})


def _withdraw_deleted(connection: Connection, collection_id: int) -> None:
    """With the summaries that were written from them, and the names that only they had."""
    owner = {"collection_id": collection_id}
    is_held = exists().where(
        passages.c.collection_id == collection_id, passages.c.id == memberships.c.passage_id
    )
    deleted = delete(memberships).filter_by(**owner).where(~is_held)
    lost = defaultdict(set)
    for home, id_ in connection.execute(
        deleted.returning(*memberships.c["community", "passage_id"])
    ):
        lost[home].add(id_)
    for home, ids in lost.items():
        own = owner | {"id": home}
        if not connection.scalar(
            select(select(memberships).filter_by(**owner, community=home).exists())
        ):
            connection.execute(delete(communities).filter_by(**own))
            continue
        stored = connection.execute(select(communities).filter_by(**own)).one()
        known = select(entities.c.key).filter_by(**owner).where(entities.c.key.in_(stored.entities))
        values: dict[str, Any] = {
            "entities": sorted(connection.scalars(known), key=stored.entities.index)
        }
        if ids.intersection(stored.written_from or ()):
            values |= {"summary": None, "written_from": None}
        connection.execute(update(communities).filter_by(**own).values(values))


def _leaves_for(
    connection: Connection, collection_id: int, nodes: Mapping[int, Node]
) -> dict[int, str]:
    """Each of a passage's names has one vote, and so has its document."""
    is_leaf = select(communities.c.is_leaf).where(
        communities.c.collection_id == collection_id, communities.c.id == memberships.c.community
    )

    def homes(link: Any, passage_id: Any, keys: Iterable[str]) -> defaultdict[str, list[str]]:
        query = select(link, memberships.c.community).where(
            link.table.c.collection_id == collection_id,
            memberships.c.collection_id == collection_id,
            memberships.c.passage_id == passage_id,
            is_leaf.scalar_subquery(),
        )
        found = defaultdict(list)
        for batch in in_batches(keys):
            for key, home in connection.execute(query.where(link.in_(batch))):
                found[key].append(home)
        return found

    is_rare = entities.c.collection_id == collection_id, entities.c.passages <= _MOST_VOTERS
    rare = [
        key
        for batch in in_batches({key for node in nodes.values() for key in node.entities})
        for key in connection.scalars(
            select(entities.c.key).where(*is_rare, entities.c.key.in_(batch))
        )
    ]
    by_name = homes(mentions.c.key, mentions.c.passage_id, rare)
    documents = {node.document_id for node in nodes.values()}
    by_document = homes(passages.c.document_id, passages.c.id, documents)
    leaves = {}
    for id_, node in nodes.items():
        votes = defaultdict[str, float](float)
        for voters in (by_document[node.document_id], *(by_name[key] for key in node.entities)):
            for home, count in Counter(voters).items():
                votes[home] += count / len(voters)
        if votes:
            leaves[id_] = max(sorted(votes), key=votes.__getitem__)
    return leaves


def _join(
    database: Database, connection: Connection, collection_id: int, homes: Mapping[int, str]
) -> None:
    """Each passage comes last in its community, and in every one above that."""
    owner = {"collection_id": collection_id}
    last_rank = select(func.max(memberships.c.rank)).where(
        memberships.c.collection_id == collection_id, memberships.c.community == communities.c.id
    )
    query = select(communities.c.id, communities.c.parent, last_rank.scalar_subquery()).filter_by(
        **owner
    )
    joining = defaultdict(list)
    for id_, home in homes.items():
        joining[home].append(id_)
    rows, parents = [], dict[int, str]()
    for batch in in_batches(joining):
        for home, parent, last in connection.execute(query.where(communities.c.id.in_(batch))):
            ranked = enumerate(joining[home], last + 1)
            rows += [owner | {"community": home, "rank": n, "passage_id": p} for n, p in ranked]
            parents |= dict.fromkeys(joining[home], parent) if parent else {}
    database.insert(connection, memberships, rows)
    if parents:
        _join(database, connection, collection_id, parents)
