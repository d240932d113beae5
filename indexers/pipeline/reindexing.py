"""Rebuilds a collection as a copy, and swaps that in. Until then the original serves as before."""

from core.errors import StoreError
from core.progress import Progress
from core.stores.catalog import STAGING_PREFIX, Collection
from core.stores.stores import Stores
from core.text.analysis import ANALYSIS_VERSION
from indexers.pipeline.indexer import Indexer


def reindex(stores: Stores, indexer: Indexer, name: str, progress: Progress) -> None:
    """Run again after an interruption, it takes up the copy where that stopped."""
    with stores.database.try_lock(f"reindex {name}") as taken:
        if not taken:
            raise StoreError(f"Another process is reindexing {name!r}. Let it finish.")
        old = stores.catalog.collection(name)
        copy, cursor = _open_copy(stores, indexer, name), 0

        def follow() -> int:
            """By the original's log, so that writes that replicas take meanwhile are kept."""
            nonlocal cursor
            cursor = _follow(stores, indexer, old, copy.name, cursor, progress)
            return cursor

        follow()
        stores.catch_up(copy.name, progress)
        follow()
        # With SQLite, the last changes can't be copied from inside the swap's transaction.
        while not stores.retirement.swap(
            old, copy, follow if stores.database.is_shared else lambda: cursor
        ):
            if stores.catalog.collection(name).id != old.id:
                raise StoreError(f"Collection {name!r} was replaced during the reindex.")
            follow()
    stores.try_purge()


def _open_copy(stores: Stores, indexer: Indexer, name: str) -> Collection:
    staging = STAGING_PREFIX + name
    begun = stores.catalog.find_collection(staging)
    if begun and not (indexer.can_write(begun) and begun.analysis_version == ANALYSIS_VERSION):
        stores.retirement.retire(staging)
    indexer.add(staging, [])
    return stores.catalog.collection(staging)


def _follow(
    stores: Stores, indexer: Indexer, old: Collection, copy: str, cursor: int, progress: Progress
) -> int:
    while changes := stores.catalog.changes(old, cursor):
        progress(f"Reindexing {old.name}", cursor, max(old.last_change, changes[-1].sequence))
        ids = {change.document_id for change in changes}
        documents = stores.catalog.whole_documents(old, ids)
        indexer.update(copy, documents, remove=ids - {document.id for document in documents})
        cursor = changes[-1].sequence
    return cursor
