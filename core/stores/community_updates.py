"""Patches stored communities for the documents that have changed, without detecting them again."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select, update

from core.stores.catalog import Collection
from core.stores.community_detection import Community, Detection, Node
from core.stores.database import Database, in_batches
from core.stores.entities import mentions_in
from core.stores.schema import changes, communities, entities, memberships, mentions, passages

MOST_PASSAGES = 50_000
"""A larger collection's communities hold a random sample of about this many."""

_PREVIEWED = 4000
_LAST_ID = 2**63 - 1
_MOST_VOTERS = 200  # a name in more passages than this says little about where one belongs


def sample_bound(size: int, *, is_preview: bool = False) -> int:
    """Ids are hashes, so the lowest are a fair sample, and one that changes little."""
    most = _PREVIEWED if is_preview else MOST_PASSAGES
    return _LAST_ID * most // max(size, most)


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
    log = select(changes.c.document_id).filter_by(collection_id=collection.id)
    is_placed = exists().where(
        memberships.c.collection_id == collection.id, memberships.c.passage_id == passages.c.id
    )
    nodes, bound = dict[int, Node](), sample_bound(collection.passages)
    for ids in in_batches(connection.scalars(log.where(changes.c.sequence > after)).all()):
        is_sampled = passages.c.id + 0 <= bound  # bare, it would be what SQLite searches by
        nodes |= nodes_of(
            connection, collection.id, passages.c.document_id.in_(ids), is_sampled, ~is_placed
        )
    leaves = _leaves_for(connection, collection.id, nodes)
    _join(database, connection, collection.id, leaves)
    rest = Detection({id_: node for id_, node in nodes.items() if id_ not in leaves})
    add_communities(database, connection, collection.id, rest.new_communities({}, ()), {})


def _withdraw_deleted(connection: Connection, collection_id: int) -> None:
    """With the summaries that were written from them, and the names that only they had."""
    owner = {"collection_id": collection_id}
    members = select(memberships.c.passage_id).filter_by(**owner).distinct().subquery()
    is_held = exists().where(
        passages.c.collection_id == collection_id, passages.c.id == members.c.passage_id
    )
    deleted = delete(memberships).filter_by(**owner).returning(memberships.c.community)
    gone, homes = set(connection.scalars(select(members).where(~is_held))), set[str]()
    for ids in in_batches(gone):
        homes.update(connection.scalars(deleted.where(memberships.c.passage_id.in_(ids))))
    for home in homes:
        own, left = owner | {"id": home}, select(memberships).filter_by(**owner, community=home)
        if not connection.execute(left.limit(1)).all():
            connection.execute(delete(communities).filter_by(**own))
            continue
        stored = connection.execute(select(communities).filter_by(**own)).one()
        known = select(entities.c.key).filter_by(**owner).where(entities.c.key.in_(stored.entities))
        values: dict[str, Any] = {
            "entities": sorted(connection.scalars(known), key=stored.entities.index)
        }
        if gone.intersection(stored.written_from or ()):
            values |= {"summary": None, "written_from": None}
        connection.execute(update(communities).filter_by(**own).values(values))


def _leaves_for(
    connection: Connection, collection_id: int, nodes: Mapping[int, Node]
) -> dict[int, str]:
    """Each of a passage's names has one vote, and so has its document."""
    owner = {"collection_id": collection_id}

    def paired(key: Any, value: Any, keys: Iterable[Any]) -> list[Any]:
        """One table at a time, since a planner that knows no counts would join them by a scan."""
        query = select(key, value).filter_by(**owner)
        batches = in_batches(set(keys))
        return [row for batch in batches for row in connection.execute(query.where(key.in_(batch)))]

    names = (key for node in nodes.values() for key in node.entities)
    counts = paired(entities.c.key, entities.c.passages, names)
    named = paired(
        mentions.c.key, mentions.c.passage_id, (k for k, n in counts if n <= _MOST_VOTERS)
    )
    own = paired(passages.c.document_id, passages.c.id, (n.document_id for n in nodes.values()))
    placed = paired(memberships.c.passage_id, memberships.c.community, (p for _, p in named + own))
    is_leaf = dict(paired(communities.c.id, communities.c.is_leaf, (home for _, home in placed)))
    homes = {id_: home for id_, home in placed if is_leaf[home]}
    by_name, by_document = (defaultdict[str, list[str]](list) for _ in range(2))
    for found, links in ((by_name, named), (by_document, own)):
        for key, id_ in links:
            found[key] += [homes[id_]] if id_ in homes else []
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
