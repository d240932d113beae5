"""A segment: the passages that one stretch of the change log brought."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from core.records.filters import Filter, Match, facets_of
from core.records.passages import Passage
from core.stores.follower import ChangeBatch
from core.stores.segments.files import checksum, read_arrays, write_arrays
from core.stores.segments.postings import Array, Mask, Postings, distinct
from core.stores.vectors import term_keys
from core.text.bm25 import term_weights

LARGE = 30_000
"""A segment with this many rows gets a graph, and only another process merges it."""
ROWS_AT_A_TIME = 2048

_FORMAT = "segment1"  # a file of any other is dropped, and built again from the catalog
_NAME = re.compile(rf"(\d+)-(\d+)-([0-9a-f]{{8}})\.{_FORMAT}")
_FILTERS_KEPT = 8


class SegmentFile(NamedTuple):
    path: Path
    after: int
    cursor: int
    checksum: str

    @classmethod
    def at(cls, path: Path) -> Self | None:
        found = _NAME.fullmatch(path.name)
        return cls(path, int(found[1]), int(found[2]), found[3]) if found else None

    @property
    def is_sound(self) -> bool:
        return checksum([self.path]) == self.checksum


@dataclass(frozen=True, eq=False)
class Segment:
    after: int
    cursor: int
    ids: Array
    vectors: Array
    replaced: Array
    """The labels of the documents whose rows in earlier segments no longer count."""
    terms: Postings
    """With their BM25 weights."""
    labels: Postings
    """All that a filter can ask for: a document, its folders, its tags, and its scales' values."""
    path: Path = Path()
    _admitted: dict[str, Mask] = field(default_factory=dict)

    @classmethod
    def of(cls, step: ChangeBatch, earlier: Sequence["Part"]) -> Self:
        changed = _keys("document", step.document_ids)
        known = (changed[np.less(*part.segment.labels.bounds(changed))] for part in earlier)
        weights = (term_weights(passage.analysis.term_counts) for passage in step.passages)
        terms = [(term_keys(each), list(each.values())) for each in weights]
        return cls(
            step.after,
            step.cursor,
            np.array([passage.id for passage in step.passages], np.int64),
            np.array([passage.vector for passage in step.passages], np.float32),
            distinct(np.concatenate([changed[:0], *known])),
            _postings(terms, np.uint32, np.float32),
            _postings(list(_labels(step.passages)), np.uint64, np.float64),
        )

    @classmethod
    def read(cls, file: SegmentFile) -> Self:
        ids, vectors, replaced, *lists = read_arrays(file.path)
        terms, labels = Postings(*lists[:4]), Postings(*lists[4:])
        return cls(file.after, file.cursor, ids, vectors, replaced, terms, labels, file.path)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def is_large(self) -> bool:
        return len(self) >= LARGE

    def admitted(self, where: Filter) -> Mask:
        """Kept for a few filters, since a query searches several times with the same one."""
        key = where.model_dump_json()
        if (mask := self._admitted.get(key)) is None:
            mask = np.ones(len(self), bool)
            for alternatives in where.requirements():
                meets = np.zeros(len(self), bool)
                for matches in alternatives:
                    meets |= np.all([self._matching(match) for match in matches], axis=0)
                mask &= meets
            if len(self._admitted) >= _FILTERS_KEPT:
                self._admitted.clear()
            self._admitted[key] = mask
        return mask

    def _matching(self, match: Match) -> Mask:
        found = np.zeros(len(self), bool)
        for kind, names in (
            ("document", match.ids),
            ("folder", match.folders),
            ("tag", match.tags),
        ):
            found[self.labels.under(_keys(kind, names))[0]] = True
        for scale, low, high in match.spans:
            rows, values = self.labels.under(_keys("scale", [scale]))
            is_above = values >= (-np.inf if low is None else low)
            found[rows[is_above & (values <= (np.inf if high is None else high))]] = True
        return found if match.is_wanted else ~found


@dataclass(frozen=True, eq=False)
class Part:
    """A segment, and which of its rows no later segment has replaced."""

    segment: Segment
    live: Mask

    @cached_property
    def size(self) -> int:
        return int(np.count_nonzero(self.live))

    def without(self, replaced: Array) -> "Part":
        rows, _ = self.segment.labels.under(replaced)
        if not len(rows):
            return self
        live = self.live.copy()
        live[rows] = False
        return Part(self.segment, live)


def followed_by(parts: Sequence[Part], *segments: Segment) -> list[Part]:
    for segment in segments:
        earlier = (part.without(segment.replaced) for part in parts)
        parts = [*earlier, Part(segment, np.ones(len(segment), bool))]
    return list(parts)


def merge(parts: Sequence[Part], folder: Path) -> SegmentFile:
    """Writes the live rows of neighbouring segments as one."""
    after, cursor = parts[0].segment.after, parts[-1].segment.cursor
    replaced = distinct(np.concatenate([part.segment.replaced for part in parts]))
    held = [part for part in parts if part.size] or parts[:1]
    vectors = (
        part.segment.vectors[start:][:ROWS_AT_A_TIME][part.live[start:][:ROWS_AT_A_TIME]]
        for part in held
        for start in range(0, len(part.segment) or 1, ROWS_AT_A_TIME)
    )
    terms = Postings.joined([(part.segment.terms, part.live) for part in held])
    labels = Postings.joined([(part.segment.labels, part.live) for part in held])
    ids = (part.segment.ids[part.live] for part in held)
    whole = (replaced if after else replaced[:0], *terms, *labels)
    write_arrays(draft := folder / "draft", [ids, vectors, *([array] for array in whole)])
    total = checksum([draft])
    path = draft.replace(folder / f"{after}-{cursor}-{total}.{_FORMAT}")
    return SegmentFile(path, after, cursor, total)


def _postings(
    rows: Sequence[tuple[list[int], list[float]]], key_type: type, value_type: type
) -> Postings:
    keys: Array = np.fromiter(chain.from_iterable(keys for keys, _ in rows), key_type)
    values: Array = np.fromiter(chain.from_iterable(values for _, values in rows), value_type)
    return Postings.of(keys, values, [len(keys) for keys, _ in rows])


def _labels(passages: Sequence[Passage]) -> Iterator[tuple[list[int], list[float]]]:
    for id_, group in groupby(passages, attrgetter("document_id")):
        own = list(group)
        facets = facets_of(own[0].metadata)
        labels = [
            (_key("document", id_), 0.0),
            *((_key("folder", id_[: slash.end()]), 0.0) for slash in re.finditer("/", id_)),
            *((_key("tag", facet.tag), 0.0) for facet in facets),
            *((_key("scale", f.scale), f.magnitude or 0.0) for f in facets if f.scale),
        ]
        yield from [([key for key, _ in labels], [value for _, value in labels])] * len(own)


def _keys(kind: str, names: Iterable[str]) -> Array:
    return np.array([_key(kind, name) for name in names], np.uint64)


def _key(kind: str, name: str) -> int:
    """A cryptographic hash, so that no one can make up a label that passes for another."""
    return int.from_bytes(hashlib.blake2b(f"{kind} {name}".encode(), digest_size=8).digest())
