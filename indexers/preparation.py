"""Turns documents into what the catalog stores: passages, with their vectors, and facts."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from core.documents import Document, digest
from core.facts import Extraction
from core.models.encoder import Encoder
from core.passages import OPENING_PASSAGES, PAGE_BREAK, Passage, Vector
from core.reach import Reach
from core.stores.catalog import STAGING_PREFIX, Collection
from core.stores.database import in_batches
from core.stores.stores import Stores
from core.stores.writer import SplitDocument
from core.text.analysis import analyse
from indexers.articles import articles
from indexers.facts.gathering import with_facts
from indexers.outline import outline
from indexers.splitting import Piece, split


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

    def embed(self, reach: Reach, step: int) -> Iterator[float]:
        """Yields the share that is done, before each `step` passages."""
        inputs = {self._key(p): p.encoder_input for *_, pieces in self._parts for p in pieces}
        vectors = self._vectors = self._stores.catalog.embeddings(self._collection, inputs, reach)
        for keys in in_batches([key for key in inputs if key not in vectors], step):
            yield len(vectors) / len(inputs)
            encoded = self._encoder.encode_passages([inputs[key] for key in keys])
            vectors.update(zip(keys, encoded, strict=True))
            self.embedded += len(keys)

    def finish(self) -> list[SplitDocument]:
        earlier = self._extractions()
        return [
            with_facts(d, sections, list(self._passages(d, pieces, self._vectors)), earlier[d.id])
            for d, sections, pieces in self._parts
        ]

    def _extractions(self) -> defaultdict[str, list[Extraction]]:
        """A reindex's copy takes the original's."""
        name = self._collection.name.removeprefix(STAGING_PREFIX)
        original = self._stores.catalog.find_collection(name) or self._collection
        found = defaultdict(list)
        for each in self._stores.facts.extractions_of(original, (d.id for d, *_ in self._parts)):
            found[each.document_id].append(each)
        return found

    def _key(self, piece: Piece) -> str:
        return digest(self._encoder.identity, piece.encoder_input)[:32]

    def _passages(
        self, document: Document, pieces: list[Piece], vectors: dict[str, Vector]
    ) -> Iterator[Passage]:
        ids = [_passage_id(document, piece) for piece in pieces]
        page_ends = [found.start() for found in re.finditer(PAGE_BREAK, document.text)]
        for subject, positions, is_entry in articles(document.title, pieces):
            entry_ids = tuple(ids[n] for n in positions[:OPENING_PASSAGES] if is_entry)
            for position in positions:
                piece = pieces[position]
                spans = [(a - piece.start, b - piece.start, header) for a, b, header in piece.units]
                analysis = analyse(subject, document.title, piece.headings, piece.text, spans)
                key = self._key(piece)
                yield Passage(
                    id=ids[position],
                    document_id=document.id,
                    position=position,
                    is_whole_document=len(pieces) == 1,
                    title=document.title,
                    headings=piece.headings,
                    start=piece.start,
                    end=piece.start + len(piece.text),
                    text=piece.text,
                    metadata=document.metadata,
                    analysis=replace(
                        analysis,
                        article_start=positions[0],
                        entry_ids=entry_ids,
                        page=bisect(page_ends, piece.start) + 1 if page_ends else None,
                    ),
                    embedding_key=key,
                    vector=vectors[key],
                )


def _passage_id(document: Document, piece: Piece) -> int:
    identity = digest(document.id, document.title, piece.headings, piece.start, piece.text)
    return int(identity[:16], 16) >> 1  # fits a signed 64-bit column
