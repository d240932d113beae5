"""Postings and groups, as arrays. A group is the entries that have the same number."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

ABSENT = -1


class Postings(NamedTuple):
    """Each word, by its number in a vocabulary, with the row that holds it."""

    words: Ints
    rows: Ints

    def held(self, words: Ints, rows: int) -> Bools:
        """A matrix of every row by these words."""
        column = self._columns(words)
        found = column[self.words]
        wanted = np.flatnonzero(found != ABSENT)
        held = np.zeros((rows, len(words)), dtype=bool)
        held[self.rows[wanted], found[wanted]] = True
        return held[:, column[words]]

    def find(self, rows: Ints, words: Ints) -> Ints:
        """For each row and word, the first such posting."""
        column = self._columns(words)
        wanted = np.flatnonzero(column[self.words] != ABSENT)
        keys = self.rows[wanted] * len(column) + self.words[wanted]
        order, asked = keys.argsort(kind="stable"), rows * len(column) + words
        keys, wanted = np.append(keys[order], ABSENT), np.append(wanted[order], ABSENT)
        places = keys[:-1].searchsorted(asked)
        return np.where(keys[places] == asked, wanted[places], ABSENT)

    def _columns(self, words: Ints) -> Ints:
        column = np.full(max(self.words.max(initial=0), words.max(initial=0)) + 1, ABSENT)
        column[words] = np.arange(len(words))
        return column


class Vocabulary:
    """Numbers whatever it is shown, from 0, in order of first appearance."""

    def __init__(self, first: Iterable[Hashable]) -> None:
        self._numbers: dict[Hashable, int] = defaultdict(count().__next__)
        self.numbers(first)

    def numbers(self, words: Iterable[Hashable]) -> Ints:
        return integers(map(self._numbers.__getitem__, words))

    def postings(self, rows: Sequence[Collection[str]]) -> Postings:
        return Postings(self.numbers(chain.from_iterable(rows)), owners(rows))


def integers(values: Iterable[int]) -> Ints:
    return np.fromiter(values, dtype=np.intp)


def owners(groups: Sequence[Collection[Any]]) -> Ints:
    """Each member's group."""
    return np.arange(len(groups)).repeat(integers(map(len, groups)))


def ranks(groups: Ints) -> Ints:
    """Each entry's place in its group. The groups must be in order."""
    return np.arange(len(groups)) - groups.searchsorted(groups)


def maxima(groups: Ints, values: Floats, size: int) -> Floats:
    """Of values that aren't negative. An empty group has 0."""
    found = np.zeros(size)
    np.maximum.at(found, groups, values)
    return found


def best_entries(groups: Ints, values: Floats, size: int) -> Ints:
    """For each group, the first entry that has its highest value."""
    order = np.lexsort((-values, groups))
    firsts = order[ranks(groups[order]) == 0]
    found = np.full(size, ABSENT)
    found[groups[firsts]] = firsts
    return found


def stacked(features: Sequence[ArrayLike], *shape: int) -> Floats:
    """Each is broadcast to the shape, and takes one place on a further axis."""
    table = np.empty((len(features), *shape))
    for place, feature in enumerate(features):
        table[place] = feature
    return np.moveaxis(table, 0, -1)
