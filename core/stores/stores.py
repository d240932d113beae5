"""The stores of one installation, kept in step with the catalog."""

import threading
from pathlib import Path

from core.progress import Progress, unwatched
from core.stores.catalog import Catalog, Collection
from core.stores.database import Database
from core.stores.edge import EdgeIndex
from core.stores.graph import GraphStore
from core.stores.runs import RunStore
from core.stores.sql_graph import SqlGraph
from core.stores.vectors import Follower, VectorIndex
from core.stores.writer import CatalogWriter

_CHANGES_PER_STEP = 200


class Stores:
    def __init__(self, folder: Path) -> None:
        self._database = Database(folder / "catalog.sqlite")
        self.catalog = Catalog(self._database)
        self.writer = CatalogWriter(self._database)
        self.runs = RunStore(self._database)
        self.graph: GraphStore = SqlGraph(self._database)
        self.vectors: VectorIndex = EdgeIndex(folder / "vectors")
        self._followers: list[Follower] = [self.vectors]
        self._following = threading.Lock()

    def catch_up(self, name: str, progress: Progress = unwatched) -> Collection:
        """The collection, once every index holds all the changes committed to it so far."""
        collection = self.catalog.collection(name)
        for index in self._followers:
            if index.cursor(collection) < collection.last_change:
                with self._following:
                    self._replay(index, collection, progress)
        return collection

    def drop_indexes(self, collection: Collection) -> None:
        with self._following:
            for index in self._followers:
                index.drop(collection)

    def close(self) -> None:
        for index in self._followers:
            index.close()
        self._database.close()

    def _replay(self, index: Follower, collection: Collection, progress: Progress) -> None:
        first = index.cursor(collection)
        while (cursor := index.cursor(collection)) < collection.last_change and (
            changes := self.catalog.changes(collection, cursor, _CHANGES_PER_STEP)
        ):
            progress("Updating indexes", cursor - first, collection.last_change - first)
            ids = [change.document_id for change in changes]
            passages = self.catalog.passages_of(collection, ids)
            index.apply(collection, ids, passages, changes[-1].sequence)
