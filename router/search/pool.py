"""Every passage that one search has read, as arrays, with how each matches the question.

A line is a sentence, or a passage's headings, which stand before its first sentence. A set of the
question's terms is a row of booleans.
"""

import threading
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from core.records.passages import Passage
from core.text import bm25
from router.search.arrays import (
    Bools,
    Floats,
    Ints,
    Postings,
    Vocabulary,
    best_entries,
    integers,
    owners,
)
from router.search.question import Question, name_terms

NEIGHBOUR = 0.7  # prose carries a topic on to the next sentence; table rows don't
_REPEATED_HEADING = 0.3


class PassageColumns(NamedTuple):
    term_scores: Floats
    """BM25, for each of the question's terms."""
    covered: Bools
    best_covered: Bools
    """The most that one sentence covers, with the headings over it."""
    length: Floats
    dense: Floats
    vector: NDArray[np.float32]
    heading: Ints
    """Its line."""
    sentences: Ints


class LineColumns(NamedTuple):
    passage: Ints
    own: Bools
    in_header: Bools
    covered: Bools
    """A table row also covers its header's terms."""
    is_row: Bools
    focus: Floats
    """From 0 to 1, how far it is the passage's sentence that the question is about."""


class Columns(NamedTuple):
    passages: PassageColumns
    lines: LineColumns
    terms: Postings
    """By passage."""
    tokens: Postings
    """By line, in reading order."""
    mentions: Postings
    """Their keys, by line."""

    @property
    def size(self) -> int:
        return len(self.passages.heading)

    def holding(self, terms: Ints) -> Bools:
        """A matrix of every passage by these terms."""
        return self.terms.held(terms, self.size)

    def mentioning(self, keys: Ints) -> Bools:
        words, lines = self.mentions
        return Postings(words, self.lines.passage[lines]).held(keys, self.size)

    def followed_by(self, more: "Columns") -> "Columns":
        rows, lines = self.size, len(self.lines.passage)
        return Columns(
            _joined(self.passages, more.passages._replace(heading=more.passages.heading + lines)),
            _joined(self.lines, more.lines._replace(passage=more.lines.passage + rows)),
            _joined(self.terms, more.terms._replace(rows=more.terms.rows + rows)),
            _joined(self.tokens, more.tokens._replace(rows=more.tokens.rows + lines)),
            _joined(self.mentions, more.mentions._replace(rows=more.mentions.rows + lines)),
        )


_Table = TypeVar("_Table", PassageColumns, LineColumns, Postings)


def _joined(first: _Table, second: _Table) -> _Table:
    pairs: Iterable[Any] = zip(first, second, strict=True)
    return type(first)._make(map(np.concatenate, pairs))


class Pool:
    """Passages become arrays only when the arrays are read, and so in a few large batches."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.vocabulary = Vocabulary(question.idf)
        """A term of the question has the number of its column."""
        self.passages: list[Passage] = []
        self._columns: Columns | None = None
        self._lock = threading.Lock()  # a flow's routes run in parallel

    def add(self, passage: Passage) -> int:
        """Returns its row."""
        with self._lock:
            self.passages.append(passage)
            return len(self.passages) - 1

    @property
    def columns(self) -> Columns:
        with self._lock:
            if self._columns is None:
                self._columns = self._read(self.passages)
            elif new := self.passages[self._columns.size :]:
                self._columns = self._columns.followed_by(self._read(new))
            return self._columns

    def _read(self, passages: Sequence[Passage]) -> Columns:
        question, vocabulary = self.question, self.vocabulary
        analyses = [passage.analysis for passage in passages]
        sentences = integers(len(each.sentences) for each in analyses)
        heading = (sentences + 1).cumsum() - sentences - 1
        texts, headers = list[Sequence[str]](), list[str]()
        for each in analyses:
            *_, own_headers, own_terms = zip(*each.sentences, strict=True)
            texts += (each.heading_terms, *own_terms)
            headers += ("", *own_headers)
        tokens = vocabulary.postings(texts)
        lines = self._lines(tokens, headers, heading, sentences)

        mentions = [each.mentions for each in analyses]
        keys = vocabulary.numbers(m.key for own in mentions for m in own)
        places = integers(m.sentence for own in mentions for m in own) + 1

        terms = vocabulary.postings([each.term_counts for each in analyses])
        counts = integers(chain.from_iterable(each.term_counts.values() for each in analyses))
        length = np.bincount(terms.rows, counts, len(passages)).astype(float)
        asked = terms.words < len(question.idf)
        frequencies = np.zeros((len(passages), len(question.idf)))
        frequencies[terms.rows[asked], terms.words[asked]] = counts[asked]

        vectors = np.array([p.vector for p in passages], np.float32)
        vectors = vectors.reshape(len(passages), len(question.vector))
        # Not by `@`, whose rounding depends on a row's place in the batch.
        cosines = np.vecdot(vectors, question.vector).astype(float)
        with_headings = lines.covered | lines.own[heading[lines.passage]]
        best = best_entries(lines.passage, question.shares(with_headings), len(passages))
        columns = PassageColumns(
            term_scores=bm25.weight(frequencies, length[:, None]) * question.weights,
            covered=frequencies > 0,
            best_covered=with_headings[best],
            length=length,
            dense=question.scale.of_passages(cosines) * question.dense_trust,
            vector=vectors,
            heading=heading,
            sentences=sentences,
        )
        mentioned = Postings(keys, heading[owners(mentions)] + places)
        return Columns(columns, lines, terms, tokens, mentioned)

    def _lines(
        self, tokens: Postings, headers: list[str], heading: Ints, sentences: Ints
    ) -> LineColumns:
        shares, asked = self.question.shares, np.arange(len(self.question.idf))
        passage = np.arange(len(heading)).repeat(sentences + 1)
        distinct = dict.fromkeys(["", *headers])
        header = Vocabulary(distinct).numbers(headers)
        in_headers = self.vocabulary.postings([*map(name_terms, distinct)])
        own, in_header = tokens.held(asked, len(headers)), in_headers.held(asked, len(distinct))
        covered, above = own | in_header[header], own[heading[passage]]

        value = shares(covered & ~above) + _REPEATED_HEADING * shares(covered & above)
        value[heading] = 0
        best = np.maximum.reduceat(value, heading)[passage]
        value /= np.where(best, best, 1)
        beside = np.zeros(len(value))
        beside[1:] = value[:-1]
        beside[:-1] = np.maximum(beside[:-1], value[1:])
        focus = np.where(best, np.maximum(value, NEIGHBOUR * beside * (header == 0)), NEIGHBOUR)
        focus[heading] = 0
        return LineColumns(passage, own, in_header[header], covered, header > 0, focus)
