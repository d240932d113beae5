"""The catalog's passages and counts, kept in memory until their collection changes.

A search reads a hundred passages and a thousand counts, and the next reads many of them again.
"""

import threading
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import groupby
from operator import attrgetter
from typing import Generic, TypeVar

from core.records.passages import OPENING_PASSAGES, Passage
from core.stores.catalog import Catalog, Collection, EntityCount, TermCount

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

_PASSAGES, _COUNTS = 4096, 100_000  # about 100 and 15 MB, for all collections together


class _Cache(Generic[Key, Value]):
    """Starts again when it is full, which costs less than keeping the order of use."""

    def __init__(self, most: int) -> None:
        self._most, self._size, self._lock = most, 0, threading.Lock()
        self._collections: dict[int, tuple[int, dict[Key, Value | None]]] = {}

    def get(
        self,
        collection: Collection,
        keys: Iterable[Key],
        read: Callable[[Collection, list[Key]], Mapping[Key, Value]],
    ) -> dict[Key, Value]:
        """In the order of the keys, without the unknown ones."""
        known, wanted = self._of(collection), list(keys)
        if missing := [key for key in wanted if key not in known]:
            known.update(dict.fromkeys(missing) | dict(read(collection, missing)))
            self._size += len(missing)
        return {key: value for key in wanted if (value := known[key]) is not None}

    def _of(self, collection: Collection) -> dict[Key, Value | None]:
        with self._lock:
            if self._size > self._most:
                self._collections, self._size = {}, 0
            last_change, known = self._collections.get(collection.id, (None, {}))
            if last_change != collection.last_change:
                self._size, known = self._size - len(known), {}
                self._collections[collection.id] = collection.last_change, known
            return known


class CachedReads:
    """What it returns is no older than the `Collection` that it is given."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._passages = _Cache[int, Passage](_PASSAGES)
        self._openings = _Cache[str, list[int]](_PASSAGES)
        self._terms = _Cache[str, TermCount](_COUNTS)
        self._entities = _Cache[str, EntityCount](_COUNTS)

    def passages(self, collection: Collection, ids: Iterable[int]) -> list[Passage]:
        return [*self._passages.get(collection, ids, self._catalog.passages).values()]

    def openings(self, collection: Collection, document_ids: Iterable[str]) -> list[Passage]:
        """The first `OPENING_PASSAGES` of each, in reading order."""
        found = self._openings.get(collection, sorted(set(document_ids)), self._read_openings)
        return self.passages(collection, [id_ for ids in found.values() for id_ in ids])

    def term_counts(self, collection: Collection, terms: Iterable[str]) -> dict[str, TermCount]:
        return self._terms.get(collection, terms, self._catalog.term_counts)

    def entity_counts(self, collection: Collection, keys: Iterable[str]) -> dict[str, EntityCount]:
        found = self._entities.get(collection, keys, self._catalog.entity_counts)
        return dict(sorted(found.items()))

    def _read_openings(self, collection: Collection, ids: list[str]) -> dict[str, list[int]]:
        found = self._catalog.passages_of(collection, ids, OPENING_PASSAGES)
        by_id = {passage.id: passage for passage in found}
        self._passages.get(collection, by_id, lambda _, new: {id_: by_id[id_] for id_ in new})
        return {id_: [p.id for p in own] for id_, own in groupby(found, attrgetter("document_id"))}
