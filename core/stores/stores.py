"""The stores of one installation, each embedded or a server, kept in step with the catalog."""

import logging
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from core.errors import StoreError
from core.progress import Progress, unwatched
from core.stores.answers import AnswerStore
from core.stores.cached_reads import CachedReads
from core.stores.catalog import Catalog, Collection
from core.stores.communities import CommunityStore
from core.stores.database import Database
from core.stores.disk import check_room
from core.stores.entities import EntityStore
from core.stores.evals import EvalStore
from core.stores.facts import FactStore
from core.stores.feedback import FeedbackStore
from core.stores.gaps import GapStore
from core.stores.graph import GraphStore
from core.stores.index_sync import IndexSync
from core.stores.jobs import JobStore
from core.stores.retirement import Retirement
from core.stores.run_links import RunLinks
from core.stores.runs import RunStore
from core.stores.segments.index import SegmentIndex
from core.stores.sessions import SessionStore
from core.stores.settings import StoreSettings
from core.stores.sources import SourceStore
from core.stores.spending import SpendingStore
from core.stores.sql_graph import SqlGraph
from core.stores.sqlite import CATALOG_FILE, Sqlite
from core.stores.vectors import VectorIndex
from core.stores.writer import CatalogWriter

logger = logging.getLogger(__name__)

_TITLES = {"catalog": "catalog", "vectors": "vector index", "graph": "graph store"}


class Readable(NamedTuple):
    collection: Collection
    graph_outage: StoreError | None
    """Why the graph store can't be read. A query can do without that one."""


class Stores:
    """Nothing connects until it is used, so a server that is down stops only what needs it."""

    def __init__(
        self,
        folder: Path,
        settings: StoreSettings | None = None,
        vectors: VectorIndex | None = None,
    ) -> None:
        """`vectors` stands for an index that another process has open."""
        self.settings = settings = settings or StoreSettings()
        self._folder = folder
        self.database = open_database(folder, settings)
        self.catalog = Catalog(self.database)
        self.cached = CachedReads(self.catalog)
        self.writer = CatalogWriter(self.database)
        self.retirement = Retirement(self.database)
        self.runs = RunStore(self.database)
        self.answers = AnswerStore(self.database)
        self.feedback = FeedbackStore(self.database)
        self.jobs = JobStore(self.database)
        self.sources = SourceStore(self.database)
        self.gaps = GapStore(self.database)
        self.evals = EvalStore(self.database)
        self.sessions = SessionStore(self.database)
        self.spending = SpendingStore(self.database)
        self.facts = FactStore(self.database)
        self.entities = EntityStore(self.database, settings.max_browsed_passages)
        self.communities = CommunityStore(self.database)
        self.vectors = vectors or _open_vectors(folder, settings)
        self.graph: GraphStore = SqlGraph(self.database, settings.timeout_s)
        self.syncs = [IndexSync(self.vectors, self.database)]
        """The vector index's, then the graph store's if that is apart from the catalog."""
        self.run_links: RunLinks | None = None
        """With the embedded graph store, the catalog's own tables link runs to their documents."""
        if settings.neo4j_url:
            from core.stores.servers.neo4j_graph import Neo4jGraph

            self.graph = graph = Neo4jGraph(settings)
            self.syncs.append(IndexSync(graph, self.database))
            self.run_links = RunLinks(graph.runs, self.runs)

    def catch_up(
        self, name: str, progress: Progress = unwatched, timeout_s: float | None = None
    ) -> Collection:
        """The collection, once every index holds all the changes committed to it so far."""
        collection = self.catalog.collection(name)
        _attempt_all(partial(f.catch_up, collection, progress, timeout_s) for f in self.syncs)
        return collection

    def check_before_writing(self, collection: Collection) -> None:
        _attempt_all(partial(each.check, collection) for each in self.syncs)

    def check_room(self) -> None:
        if self.settings.needs_folder:
            check_room(self._folder, self.settings.min_free_bytes)

    def for_reading(self, name: str) -> Readable:
        """The same for a query, which waits no longer than the timeout."""
        collection, timeout_s = self.catalog.collection(name), self.settings.timeout_s
        vectors, *graph = self.syncs
        vectors.catch_up(collection, timeout_s=timeout_s)
        try:
            for each in graph:
                each.catch_up(collection, timeout_s=timeout_s)
        except StoreError as outage:
            return Readable(collection, outage)
        return Readable(collection, None)

    def keep_up(self, progress: Progress = unwatched, timeout_s: float | None = None) -> None:
        """Does what writes, deletions and outages have left undone, in every collection.

        The smallest come first, so that one which takes over the timeout holds no other back.
        """
        collections = sorted(self.catalog.every_collection(), key=lambda each: each.passages)

        def advance(sync: IndexSync) -> None:
            for collection in filter(sync.lag, collections):
                sync.catch_up(collection, progress, timeout_s)

        linking = (partial(self.link_runs, each.name) for each in collections)
        advancing = (partial(advance, each) for each in self.syncs)
        _attempt_all([*advancing, self.purge, *linking])

    def optimize(self, *, wait: bool = False) -> bool:
        """Takes the embedded index's background work a step further. True if more is to come."""
        return isinstance(self.vectors, SegmentIndex) and self.vectors.optimize(wait=wait)

    def link_runs(self, name: str) -> None:
        """Gives a graph server some of the collection's runs that it lacks."""
        if self.run_links and (collection := self.catalog.find_collection(name)):
            self.syncs[-1].catch_up(collection, timeout_s=self.settings.timeout_s)
            self.run_links.advance(collection)

    def forget_some_runs(self, before: float, even_kept: bool) -> bool:
        """False once there are no more."""
        if ids := self.runs.expired(before, even_kept):
            if self.run_links:
                self.run_links.graph.remove(self.catalog.every_collection(), ids)
            self.runs.forget(ids)
        return bool(ids)

    def lag(self) -> dict[tuple[str, str], int]:
        """The changes that each index, by its store and collection, is yet to be seen to hold."""
        return {
            (store, collection.name): sync.lag(collection)
            for collection in self.catalog.every_collection()
            for store, sync in zip(("vectors", "graph"), self.syncs, strict=False)
        }

    def unavailable(self) -> dict[str, str]:
        """The stores that don't answer now, each with its name, such as `graph store (Neo4j)`."""
        checks: list[Callable[[], object]] = [partial(self.catalog.find_collection, "")]
        checks += [sync.index.collection_ids for sync in self.syncs]
        down = {}
        for (store, title), check in zip(_TITLES.items(), checks, strict=False):
            try:
                check()
            except StoreError:
                down[store] = f"{title} ({self.settings.kinds[store]})"
        return down

    def try_purge(self) -> None:
        """After a deletion, which stands whether or not this succeeds."""
        try:
            self.purge()
        except StoreError as error:
            logger.warning("%s What it holds of deleted collections is removed later.", error)

    def purge(self) -> None:
        """Removes retired collections from every store."""

        def sweep(sync: IndexSync) -> None:
            for collection_id in self.retirement.due_among(sync.index.collection_ids()):
                sync.drop(collection_id)

        _attempt_all([self.retirement.purge, *(partial(sweep, each) for each in self.syncs)])

    def close(self) -> None:
        with ExitStack() as stack:
            stack.callback(self.database.close)
            for sync in self.syncs:
                stack.callback(sync.index.close)


def open_database(folder: Path, settings: StoreSettings) -> Database:
    if not settings.catalog_url:
        return Sqlite(folder / CATALOG_FILE)
    from core.stores.servers.postgres import Postgres

    return Postgres(settings)


def _open_vectors(folder: Path, settings: StoreSettings) -> VectorIndex:
    if not settings.qdrant_url:
        return SegmentIndex(folder / "vectors")
    from core.stores.servers.qdrant import QdrantIndex

    return QdrantIndex(settings)


def _attempt_all(tasks: Iterable[Callable[[], None]]) -> None:
    """One store's failure doesn't hold the others back. Raises the first."""
    failures = []
    for task in tasks:
        try:
            task()
        except StoreError as failure:
            failures.append(failure)
    if failures:
        raise failures[0]
