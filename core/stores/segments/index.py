"""Keeps each collection's segments, and searches them."""

import logging
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from core.errors import OutOfMemory, StoreError, is_out_of_memory
from core.records.filters import Filter
from core.records.passages import Vector
from core.stores.catalog import Collection
from core.stores.disk import check_room
from core.stores.follower import ChangeBatch, index_name
from core.stores.segments import hnsw
from core.stores.segments.building import Build
from core.stores.segments.merging import due_at_once, due_in_background
from core.stores.segments.search import search
from core.stores.segments.segment import Part, Segment, SegmentFile, followed_by, merge
from core.stores.vectors import Hit, TermWeights

logger = logging.getLogger(__name__)

_SMALL_COLLECTIONS_OPEN = 64
_SPARE_BYTES = 16 * 1024 * 1024
_RETRY_S = 600
_SCRATCH = "building"


class SegmentIndex:
    """A search takes no lock: it reads a list of parts, which a write replaces and never alters."""

    is_shared = False
    holds_facts = False

    def __init__(self, folder: Path) -> None:
        self.name = f"The vector index at {folder}"
        self._folder = folder
        self._open: dict[int, list[Part]] = {}
        """The most recently used come last."""
        self._listing = threading.Lock()
        self._writing: dict[int, threading.RLock] = {}
        self._checked: set[int] = set()
        self._graphs: dict[Path, hnsw.Graph] = {}
        self._build: tuple[int, Build] | None = None
        self._failed_at: dict[int, float] = {}

    def cursor(self, collection: Collection) -> int:
        with self._translated_errors():
            return _cursor(self._parts(collection))

    def apply(self, collection: Collection, step: ChangeBatch) -> None:
        with self._turn(collection.id), self._translated_errors():
            if _cursor(earlier := self._parts(collection)) != step.after:
                return
            check_room(self._folder, _SPARE_BYTES)
            (folder := self._path(collection.id)).mkdir(parents=True, exist_ok=True)
            parts = followed_by(earlier, Segment.of(step, earlier))
            due = due_at_once(parts)
            merged = Segment.read(merge(parts[due], folder))
            self._replace(collection.id, [*parts[: due.start], *followed_by([], merged)])

    def search(
        self,
        collection: Collection,
        queries: Sequence[Vector | TermWeights],
        where: Filter,
        limit: int,
    ) -> list[list[Hit]]:
        with self._translated_errors():
            return search(self._parts(collection), self._graphs, queries, where, limit)

    def count_passages(self, collection: Collection) -> int:
        with self._translated_errors():
            return sum(part.size for part in self._parts(collection))

    def collection_ids(self) -> list[int]:
        return [int(path.name, 16) for path in self._folder.glob("[0-9a-f]" * 16)]

    def drop(self, collection_id: int) -> None:
        with self._turn(collection_id):
            self._replace(collection_id, [])
            shutil.rmtree(self._path(collection_id), ignore_errors=True)

    def version(self) -> str:
        return f"Qdrant Edge {hnsw.VERSION}"

    def close(self) -> None:
        if self._build:
            self._build[1].close()
        self._build = None
        self._open.clear()
        while self._graphs:
            self._graphs.popitem()[1].close()

    def optimize(self, *, wait: bool = False) -> bool:
        """Opens graphs, swaps in a build that has ended, and starts the next. True if one runs.

        One lasting thread must make these calls. Without them, every search is exact.
        """
        if self._build:
            collection_id, build = self._build
            with self._postponing_on_failure(collection_id):
                if not (built := build.result(wait=wait)):
                    return True
                self._swap_in(collection_id, build.segments, built)
            self._build = None
        _remove(self._folder / _SCRATCH)
        with self._listing:
            large = [(id_, parts) for id_, parts in self._open.items() if _is_large(parts)]
        for collection_id, parts in large:
            if time.monotonic() < self._failed_at.get(collection_id, -_RETRY_S) + _RETRY_S:
                continue
            with self._postponing_on_failure(collection_id):
                self._open_graphs(collection_id)
                due = due_in_background(parts, lambda segment: segment.path in self._graphs)
                if due and not self._build:
                    build = Build(parts[due], self._folder / _SCRATCH, is_urgent=wait)
                    self._build = collection_id, build
                    logger.info("Optimizing %d passages.", sum(part.size for part in parts[due]))
        return bool(self._build)

    def _open_graphs(self, collection_id: int) -> None:
        for segment in (part.segment for part in self._open.get(collection_id, [])):
            is_wanted = segment.is_large and segment.path not in self._graphs
            if is_wanted and hnsw.has_sound_graph(segment.path):
                with self._turn(collection_id):
                    if segment.path.exists():
                        self._graphs[segment.path] = hnsw.Graph(segment.path)

    def _swap_in(self, collection_id: int, sources: list[Segment], built: SegmentFile) -> None:
        with self._turn(collection_id):
            segments = [part.segment for part in self._open.get(collection_id, [])]
            if not set(sources) <= set(segments):
                return  # it has been dropped meanwhile
            path = self._path(collection_id) / built.path.name
            if has_graph := (graph := hnsw.graph_path(built.path)).exists():
                _remove(hnsw.graph_path(path))
                graph.replace(hnsw.graph_path(path))
            first = segments.index(sources[0])
            merged = Segment.read(built._replace(path=built.path.replace(path)))
            segments[first : first + len(sources)] = [merged]
            with suppress(StoreError):  # it is tried again, and reported, with the others
                self._graphs |= {path: hnsw.Graph(path)} if has_graph else {}
            self._replace(collection_id, followed_by([], *segments))

    def _parts(self, collection: Collection) -> list[Part]:
        with self._listing:
            if (parts := self._open.pop(collection.id, None)) is not None:
                self._open[collection.id] = parts
                return parts
        with self._turn(collection.id):
            if (parts := self._open.get(collection.id)) is None:
                self._replace(collection.id, parts := self._load(collection))
                self._checked.add(collection.id)
            return parts

    def _load(self, collection: Collection) -> list[Part]:
        """As far as the files are sound. One that merely can't be read now is never given up."""
        is_checked, held = collection.id in self._checked, _contents(self._path(collection.id))
        files = sorted(filter(None, map(SegmentFile.at, held)), key=lambda f: (f.after, -f.cursor))
        parts: list[Part] = []
        for file in files:
            if file.after == _cursor(parts) and (is_checked or file.is_sound):
                parts = followed_by(parts, Segment.read(file))
        if not is_checked and _cursor(parts) == collection.last_change:
            parts = parts if sum(part.size for part in parts) == collection.passages else []
        if held and (not parts or _cursor(parts) < max(file.cursor for file in files)):
            logger.warning(
                "Rebuilding the vector index of %r, which is damaged or in another release's "
                "format. It has %d passages.",
                *(collection.name, collection.passages),
            )
        return parts

    def _replace(self, collection_id: int, parts: list[Part]) -> None:
        """Deletes every other file. Searches that have begun keep their maps of them."""
        with self._listing:
            self._open.pop(collection_id, None)
            self._open[collection_id] = parts
            small = (id_ for id_, each in reversed(self._open.items()) if not _is_large(each))
            for id_ in list(islice(small, _SMALL_COLLECTIONS_OPEN, None)):
                del self._open[id_]
        kept = {
            p for part in parts for p in (part.segment.path, hnsw.graph_path(part.segment.path))
        }
        for path in sorted(set(_contents(self._path(collection_id))) - kept):
            if graph := self._graphs.pop(path, None):
                graph.close()
            _remove(path)

    def _turn(self, collection_id: int) -> threading.RLock:
        return self._writing.setdefault(collection_id, threading.RLock())

    def _path(self, collection_id: int) -> Path:
        return self._folder / index_name(collection_id)

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except (MemoryError, OSError) as error:
            if is_out_of_memory(error):
                raise OutOfMemory from error
            raise StoreError(f"{self.name} failed: {error}.") from error

    @contextmanager
    def _postponing_on_failure(self, collection_id: int) -> Iterator[None]:
        try:
            with self._translated_errors():
                yield
        except StoreError as error:
            self._failed_at[collection_id] = time.monotonic()
            logger.warning(
                "%s couldn't be optimized, so searches may be slower until the next try, in %d "
                "minutes. %s",
                *(self.name, _RETRY_S // 60, error),
            )


def _cursor(parts: Sequence[Part]) -> int:
    return parts[-1].segment.cursor if parts else 0


def _is_large(parts: Sequence[Part]) -> bool:
    return any(part.segment.is_large for part in parts)


def _contents(folder: Path) -> list[Path]:
    return list(folder.iterdir()) if folder.exists() else []


def _remove(path: Path) -> None:
    with suppress(OSError):  # the next write tries again
        shutil.rmtree(path) if path.is_dir() else path.unlink()
