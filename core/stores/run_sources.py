"""What became of a run's collection and documents while the query ran, or since."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, and_, bindparam, exists, select, true

from core.records.filters import Filter
from core.stores.catalog import Collection
from core.stores.database import in_batches
from core.stores.rows import filter_conditions
from core.stores.schema import changes, collections, documents, retired, run_sources, runs

_REPLACED = "replaced meanwhile"  # in the place of a fingerprint, so that it matches none

_NAMED = (
    select(collections.c.id)
    .where(collections.c.name == bindparam("name"))
    .with_for_update(read=True, key_share=True)
)
_OWN = bindparam("collection_id", type_=BigInteger)
_VERSIONS = (
    select(*documents.c["id", "fingerprint"], *changes.c["sequence", "last_deletion"])
    .outerjoin_from(
        documents,
        changes,
        (changes.c.collection_id == _OWN) & (changes.c.document_id == documents.c.id),
    )
    .where(documents.c.collection_id == _OWN, documents.c.id.in_(bindparam("ids", expanding=True)))
)


class Versions(NamedTuple):
    fingerprints: dict[str, str]
    deleted: list[str]


def versions_read(connection: Connection, seen: Collection, ids: Iterable[str]) -> Versions | None:
    """`seen` is from before the query read anything. None if that collection has been deleted.

    It holds deletions off until the commit, or one could miss the run. Other writes go on.
    """
    current = connection.scalar(_NAMED, {"name": seen.name})
    if current is None or not _leads_to(connection, seen.id, current):
        return None
    wanted, fingerprints = set(ids), {}
    for batch in in_batches(wanted):
        for row in connection.execute(_VERSIONS, {"collection_id": current, "ids": batch}):
            if current != seen.id:  # a reindex starts a new log, so nothing is known
                fingerprints[row.id] = _REPLACED
            elif (row.last_deletion or 0) <= seen.last_change:
                is_same = (row.sequence or 0) <= seen.last_change
                fingerprints[row.id] = row.fingerprint if is_same else _REPLACED
    return Versions(fingerprints, sorted(wanted - fingerprints.keys()))


def used_only(where: Filter) -> ColumnElement[bool]:
    """That no document which the run used has since been moved out of the filter."""
    admitted = and_(true(), *filter_conditions(collections.c.id, where, documents.c.id))
    return ~exists().where(
        run_sources.c.run_id == runs.c.id,
        collections.c.name == run_sources.c.collection,
        documents.c.collection_id == collections.c.id,
        documents.c.id == run_sources.c.document_id,
        ~admitted,
    )


def _leads_to(connection: Connection, id_: int | None, current: int) -> bool:
    """By reindexing, and not by a deletion and a new collection of the same name."""
    while id_ is not None and id_ != current:
        id_ = connection.scalar(select(retired.c.successor).where(retired.c.id == id_))
    return id_ == current
