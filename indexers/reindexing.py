"""Rebuilds a collection as a copy, and swaps that in. Until then the original serves as before."""

from core.errors import StoreError
from core.progress import Progress
from core.stores.catalog import STAGING_PREFIX, Collection
from core.stores.stores import Stores
from indexers.indexer import Indexer

_DOCUMENTS_PER_STEP = 200
_PASSAGES_PER_STEP = 1000


def reindex(stores: Stores, indexer: Indexer, name: str, progress: Progress) -> None:
    """Run again after an interruption, it takes up the copy where that stopped."""
    with stores.database.try_lock(f"reindex {name}") as taken:
        if not taken:
            raise StoreError(f"Another process is reindexing {name!r}. Let it finish.")
        old = stores.catalog.collection(name)
        copy, cursor = _open_copy(stores, indexer, name), 0
        # The copy follows the original's log, so writes that replicas take meanwhile are kept.
        while True:
            cursor = _follow(stores, indexer, old, copy.name, cursor, progress)
            stores.catch_up(copy.name, progress)
            if stores.retirement.swap(old, cursor, copy):
                break
            if stores.catalog.collection(name).id != old.id:
                raise StoreError(f"Collection {name!r} was replaced during the reindex.")
    stores.try_purge()


def _open_copy(stores: Stores, indexer: Indexer, name: str) -> Collection:
    staging = STAGING_PREFIX + name
    if (begun := stores.catalog.find_collection(staging)) and not indexer.can_write(begun):
        stores.retirement.retire(staging)
    indexer.add(staging, [])
    return stores.catalog.collection(staging)


def _follow(
    stores: Stores, indexer: Indexer, old: Collection, copy: str, cursor: int, progress: Progress
) -> int:
    while changes := stores.catalog.changes(old, cursor, _DOCUMENTS_PER_STEP, _PASSAGES_PER_STEP):
        progress(f"Reindexing {old.name}", cursor, max(old.last_change, changes[-1].sequence))
        ids = {change.document_id for change in changes}
        documents = stores.catalog.whole_documents(old, ids)
        indexer.update(copy, documents, remove=ids - {document.id for document in documents})
        cursor = changes[-1].sequence
    return cursor
