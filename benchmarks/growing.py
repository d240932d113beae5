"""Grows a real corpus to any size, without the cost of encoding and analysing it all.

The suite is indexed once for real. Copies of its passages then go through the catalog's writer:

- Each copy respells words, alike in its text, terms and names. A word's spelling is drawn from a
  Zipf law that is steeper the commoner the word is. So common words grow in step with the corpus,
  rare names recur in some copies and not in others, and new ones keep appearing. The rarest word
  of a title is new in every copy, as the titles of an encyclopedia are.
- A copy's vector mixes three real ones: the original's, a near neighbour's and a random one. The
  mix keeps the real vectors' mean and covariance.
- A document has one of ten `team`s and one of twenty `year`s, and each copy is a folder.

Copies state no facts.
"""

import math
import random
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby
from operator import attrgetter

import numpy as np

from core.records.documents import DEFAULT_COLLECTION, Document
from core.records.passages import Analysis, Mention, Passage, Sentence
from core.stores.database import in_batches
from core.stores.stores import Stores
from core.stores.writer import SplitDocument
from core.text.terms import STOPWORDS, stem
from eval.suites.format import Suite
from service.app.application import Application

_WORD = re.compile(r"\b([A-Za-z]{4,})\b")
_LETTERS_CHANGED = 3
_SPELLINGS = 26**_LETTERS_CHANGED
_DOCUMENTS_A_COMMIT = 30_000
_RARE = 10  # passages
_NEIGHBOURS = 50
_SHARES = np.array([0.7, 0.5, 0.5], np.float32)


class Copies:
    def __init__(self, app: Application, suite: Suite) -> None:
        app.indexer.mirror("real", suite.documents)
        real = app.stores.catalog.collection("real")
        self._encoder = real.encoder
        self._documents = {document.id: document for document in suite.documents}
        self._passages = app.stores.catalog.passages_of(real, self._documents)
        self._spread = Counter(term for p in self._passages for term in p.analysis.term_counts)
        self._pieces = cache(_WORD.split)
        self._forms: dict[str, set[str]] = {}
        for word in {w for p in self._passages for w in _WORD.findall(f"{p.title} {p.text}")}:
            if (term := stem(word.lower())) in self._spread and word.lower() not in STOPWORDS:
                self._forms.setdefault(term, {term}).update({word, word.lower()})
        titles = ([t for t in p.analysis.heading_terms if t in self._forms] for p in self._passages)
        rarest = {min(terms, key=self._spread.get) for terms in titles if terms}
        self._titular = {term for term in rarest if self._spread[term] <= _RARE}
        vectors = np.array([passage.vector for passage in self._passages])
        self._mean = vectors.mean(axis=0)
        self._offsets = vectors - self._mean
        self._near = np.array([np.argsort(vectors @ -v)[1 : _NEIGHBOURS + 1] for v in vectors])

    def write(self, stores: Stores, passages: int) -> None:
        """Whole copies, until the catalog holds that many. It resumes where it was stopped."""
        stores.writer.create_collection(DEFAULT_COLLECTION, self._encoder)
        collection, each = stores.catalog.collection(DEFAULT_COLLECTION), len(self._passages)
        numbers = range(collection.passages // each, math.ceil(passages / each))
        documents = (document for number in numbers for document in self._copy(number))
        copies_a_commit = max(_DOCUMENTS_A_COMMIT // len(self._documents), 1)
        for batch in in_batches(documents, copies_a_commit * len(self._documents)):
            stores.writer.write(collection, batch)

    def _copy(self, number: int) -> Iterator[SplitDocument]:
        """Copy 0 has the real text and vectors."""
        generator = np.random.default_rng(number)
        spellings = self._spellings(number, generator) if number else {}
        vectors = iter(self._mixed(generator) if number else self._offsets + self._mean)

        def respelled(text: str) -> str:
            pieces = self._pieces(text)
            return "".join(map(spellings.get, pieces, pieces))

        def terms(old: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(map(spellings.get, old, old))

        def analysis(old: Analysis) -> Analysis:
            return Analysis(
                terms(old.heading_terms),
                tuple(Sentence(*each[:3], terms(each.terms)) for each in old.sentences),
                tuple(
                    Mention(respelled(key), respelled(name), *rest, respelled(of), stated_as)
                    for key, name, *rest, of, stated_as in old.mentions
                ),
                dict(zip(terms(tuple(old.term_counts)), old.term_counts.values(), strict=True)),
            )

        chance = random.Random(number)
        for id_, originals in groupby(self._passages, attrgetter("document_id")):
            real = self._documents[id_]
            document = Document(
                id=f"{number}/{id_}",
                title=respelled(real.title),
                text=respelled(real.text),
                metadata={"team": chance.randrange(10), "year": 2000 + chance.randrange(20)},
            )
            passages: list[Passage] = [
                replace(
                    old,
                    id=chance.getrandbits(63),
                    document_id=document.id,
                    title=document.title,
                    text=document.text[old.start : old.end],
                    metadata=document.metadata,
                    analysis=analysis(old.analysis),
                    embedding_key=f"{number:04x}{old.embedding_key[4:]}",
                    vector=next(vectors),
                )
                for old in originals
            ]
            yield SplitDocument(document, passages)

    def _spellings(self, number: int, generator: np.random.Generator) -> dict[str, str]:
        known = sorted(self._forms)
        ranks = generator.zipf([1 + self._spread[term] / 2 for term in known]) - 1
        drawn = (
            (term, number if term in self._titular else rank)
            for term, rank in zip(known, ranks.tolist(), strict=True)
        )
        return {
            form: _shifted(form, zlib.crc32(f"{term} {rank}".encode()) % _SPELLINGS)
            for term, rank in drawn
            if rank
            for form in self._forms[term]
        }

    def _mixed(self, generator: np.random.Generator) -> np.ndarray:
        count, own = len(self._offsets), np.arange(len(self._offsets))
        near = self._near[own, generator.integers(_NEIGHBOURS, size=count)]
        parts = self._offsets[[own, near, generator.integers(count, size=count)]]
        mixed = np.tensordot(_SHARES, parts, 1)
        mixed *= (np.linalg.norm(self._offsets, axis=1) / np.linalg.norm(mixed, axis=1))[:, None]
        mixed += self._mean
        return mixed / np.linalg.norm(mixed, axis=1, keepdims=True)


def _shifted(word: str, by: int) -> str:
    """Its length and its ending stay, and so do offsets and stems."""
    start = ""
    for letter in word[:_LETTERS_CHANGED]:
        by, step = divmod(by, 26)
        first = ord("A" if letter.isupper() else "a")
        start += chr(first + (ord(letter) - first + step) % 26)
    return start + word[_LETTERS_CHANGED:]
