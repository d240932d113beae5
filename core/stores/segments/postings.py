"""Inverted lists, as four arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Mask = NDArray[np.bool_]
Scored = tuple[Array, Array]
"""Rows, and their scores."""


class Postings(NamedTuple):
    keys: Array
    """Distinct, and in order."""
    starts: Array
    """Where each key's list starts, and then where the last one ends."""
    rows: Array
    """In order within each list."""
    values: Array

    @classmethod
    def of(cls, keys: Array, values: Array, lengths: Sequence[int]) -> Self:
        """From each row's keys and values in turn, and how many each row has."""
        order = np.argsort(keys, kind="stable")
        distinct, starts = np.unique(keys[order], return_index=True)
        rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        return cls(distinct, np.append(starts, len(keys)), rows[order], values[order])

    @classmethod
    def joined(cls, parts: Sequence[tuple["Postings", Mask]]) -> Self:
        """The rows that each mask keeps, numbered on from those before them."""
        sizes = [
            np.add.reduceat(kept[part.rows], part.starts[:-1], dtype=np.int64)
            for part, kept in parts
        ]
        held = [part.keys[size > 0] for (part, _), size in zip(parts, sizes, strict=True)]
        keys = distinct(np.concatenate(held))
        places = [keys.searchsorted(own) for own in held]
        sizes = [size[size > 0] for size in sizes]
        starts = np.zeros(len(keys) + 1, np.int64)
        for place, size in zip(places, sizes, strict=True):
            starts[place + 1] += size
        starts = starts.cumsum()
        rows, values = (
            np.empty(starts[-1], np.int32),
            np.empty(starts[-1], parts[0][0].values.dtype),
        )
        filled, first_row = starts[:-1].copy(), 0
        for (part, kept), place, size in zip(parts, places, sizes, strict=True):
            stays, slots = kept[part.rows], ranges(filled[place], size)
            rows[slots] = (kept.cumsum(dtype=np.int32) + first_row - 1)[part.rows[stays]]
            values[slots] = part.values[stays]
            filled[place] += size
            first_row += int(np.count_nonzero(kept))
        return cls(keys, starts, rows, values)

    def bounds(self, keys: Array) -> tuple[Array, Array]:
        """Where each one's list starts and ends. That of an unknown key is empty."""
        before, after = self.keys.searchsorted(keys), self.keys.searchsorted(keys, "right")
        return self.starts[before], self.starts[after]

    def under(self, keys: Array) -> tuple[Array, Array]:
        """The rows and values of all those keys."""
        starts, ends = self.bounds(keys)
        slots = ranges(starts, ends - starts)
        return self.rows[slots], self.values[slots]


def distinct(values: Array) -> Array:
    """In order. `np.unique` hashes them first, which takes several times as long."""
    ordered, is_new = np.sort(values), np.ones(len(values), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_new]


def ranges(starts: Array, sizes: Array) -> Array:
    """So many numbers on from each start."""
    found = np.repeat(starts - sizes.cumsum() + sizes, sizes)
    found += np.arange(len(found))
    return found
