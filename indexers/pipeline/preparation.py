"""Turns documents into what the catalog stores: passages, with their vectors, and facts."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from core.models.encoder import Encoder
from core.models.entities.recognition import recognise
from core.records.access import AccessScope
from core.records.documents import Document, digest
from core.records.facts import Extraction
from core.records.passages import OPENING_PASSAGES, PAGE_BREAK, Passage, Vector
from core.stores.catalog import STAGING_PREFIX, Collection
from core.stores.database import in_batches
from core.stores.stores import Stores
from core.stores.writer import SplitDocument
from core.text.analysis import Spans, analyse, lines_of
from core.text.outline import outline
from core.text.paths import path_of
from core.text.spellings import stemmed_language
from indexers.chunking.articles import articles
from indexers.chunking.splitting import Chunk, split
from indexers.facts.gathering import with_facts


class Preparation:
    def __init__(
        self,
        stores: Stores,
        encoder: Encoder,
        collection: Collection,
        documents: Sequence[Document],
    ) -> None:
        self._stores, self._encoder, self._collection = stores, encoder, collection
        outlined = [(document, outline(document.text)) for document in documents]
        self._parts = [(d, sections, split(d, sections, encoder)) for d, sections in outlined]
        self._vectors: dict[str, Vector] = {}
        self.embedded = 0

    def embed(self, access: AccessScope, step: int) -> Iterator[float]:
        """Yields the share that is done, before each `step` passages."""
        inputs = {self._key(p): p.encoder_input for *_, chunks in self._parts for p in chunks}
        vectors = self._vectors = self._stores.catalog.embeddings(self._collection, inputs, access)
        for keys in in_batches([key for key in inputs if key not in vectors], step):
            yield len(vectors) / len(inputs)
            encoded = self._encoder.encode_passages([inputs[key] for key in keys])
            vectors.update(zip(keys, encoded, strict=True))
            self.embedded += len(keys)

    def finish(self) -> list[SplitDocument]:
        earlier = self._extractions()
        return [
            with_facts(d, sections, list(self._passages(d, chunks, self._vectors)), earlier[d.id])
            for d, sections, chunks in self._parts
        ]

    def _extractions(self) -> defaultdict[str, list[Extraction]]:
        """A reindex's copy takes the original's."""
        name = self._collection.name.removeprefix(STAGING_PREFIX)
        original = self._stores.catalog.find_collection(name) or self._collection
        found = defaultdict(list)
        for each in self._stores.facts.extractions_of(original, (d.id for d, *_ in self._parts)):
            found[each.document_id].append(each)
        return found

    def _key(self, chunk: Chunk) -> str:
        return digest(self._encoder.identity, chunk.encoder_input)[:32]

    def _passages(
        self, document: Document, chunks: list[Chunk], vectors: dict[str, Vector]
    ) -> Iterator[Passage]:
        ids = [_passage_id(document, chunk) for chunk in chunks]
        page_ends = [found.start() for found in re.finditer(PAGE_BREAK, document.text)]
        path, language = path_of(document.id), stemmed_language(document.text)
        found = articles(document.title, chunks)
        parts = [
            (subject, document.title, chunks[n].headings, chunks[n].text, _spans(chunks[n]))
            for subject, positions, _ in found
            for n in positions
        ]
        recognised = recognise(line for part in parts for line in lines_of(*part))
        for _, positions, is_entry in found:
            entry_ids = tuple(ids[n] for n in positions[:OPENING_PASSAGES] if is_entry)
            for position in positions:
                chunk = chunks[position]
                analysis = analyse(*parts[position], recognised, path, language)
                key = self._key(chunk)
                yield Passage(
                    id=ids[position],
                    document_id=document.id,
                    position=position,
                    is_whole_document=len(chunks) == 1,
                    title=document.title,
                    headings=chunk.headings,
                    start=chunk.start,
                    end=chunk.start + len(chunk.text),
                    text=chunk.text,
                    metadata=document.metadata,
                    analysis=replace(
                        analysis,
                        article_start=positions[0],
                        entry_ids=entry_ids,
                        page=bisect(page_ends, chunk.start) + 1 if page_ends else None,
                    ),
                    embedding_key=key,
                    vector=vectors[key],
                )


def _spans(chunk: Chunk) -> Spans:
    return [(a - chunk.start, b - chunk.start, header) for a, b, header in chunk.units]


def _passage_id(document: Document, chunk: Chunk) -> int:
    identity = digest(document.id, document.title, chunk.headings, chunk.start, chunk.text)
    return int(identity[:16], 16) >> 1  # fits a signed 64-bit column
