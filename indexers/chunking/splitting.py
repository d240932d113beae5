"""Cuts a document into passages that follow its structure and fit the encoder's window."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from semantic_text_splitter import TextSplitter

from core.models.encoder import Encoder
from core.records.documents import Document
from core.records.passages import PAGE_BREAK, caption
from core.text.outline import Block, Section, Unit
from core.text.plain import plain

# A word-piece tokenizer reads any very long word as one token, so tokens alone don't bound size.
_MAX_CHARACTERS_PER_TOKEN = 10


@dataclass(frozen=True)
class Chunk:
    """A passage before it is analysed and embedded."""

    headings: tuple[str, ...]
    units: list[Unit]
    text: str
    encoder_input: str

    @property
    def start(self) -> int:
        return self.units[0].start


def split(document: Document, sections: list[Section], encoder: Encoder) -> list[Chunk]:
    return [
        chunk
        for section in sections
        for chunk in _SectionSplitter(document, section, encoder).chunks()
    ]


class _SectionSplitter:
    def __init__(self, document: Document, section: Section, encoder: Encoder) -> None:
        self._text, self._section, self._encoder = document.text, section, encoder
        self._context_limit = encoder.window // 5
        self._caption = self._shortened(caption(document.title, section.headings))
        headers = {unit.table_header for block in section.blocks for unit in block}
        self._headers = {header: self._shortened(header) for header in headers}
        context = self._size(self._caption) + max(map(self._size, self._headers.values()))
        self._capacity = encoder.window - context

    def chunks(self) -> Iterator[Chunk]:
        for units in self._pack():
            text = self._text[units[0].start : units[-1].end]
            lines = (self._caption, self._headers[units[0].table_header], text)
            read = "\n".join(filter(None, map(plain, lines)))
            yield Chunk(self._section.headings, units, text, read or text)

    def _pack(self) -> Iterator[Block]:
        """Whole blocks share a passage while they fit, and are on one page."""
        packed: Block = []
        for block in self._section.blocks:
            for part in self._divide(block):
                if packed and (
                    self._turns_page(packed[-1], part[0]) or not self._fits(packed[0], part[-1])
                ):
                    yield packed
                    packed = []
                packed += part
        yield packed

    def _divide(self, block: Block) -> Iterator[Block]:
        """An oversized block becomes parts of like size, so that no stub is left at its end."""
        if self._fits(block[0], block[-1]):
            yield block
            return
        units = [part for unit in block for part in self._cut(unit)]
        sizes = [self._size(self._text[unit.start : unit.end]) for unit in units]
        target = sum(sizes) / math.ceil(sum(sizes) / self._capacity or 1)
        part: Block = []
        filled = 0
        for unit, size in zip(units, sizes, strict=True):
            if part and (filled >= target or not self._fits(part[0], unit)):
                yield part
                part, filled = [], 0
            part.append(unit)
            filled += size
        yield part

    def _cut(self, unit: Unit) -> list[Unit]:
        if self._fits(unit, unit):
            return [unit]
        splitter = TextSplitter.from_callback(self._size, self._capacity)
        return [
            Unit(unit.start + offset, unit.start + offset + len(chunk), unit.table_header)
            for offset, chunk in splitter.chunk_indices(self._text[unit.start : unit.end])
        ]

    def _fits(self, first: Unit, last: Unit) -> bool:
        return self._size(self._text[first.start : last.end]) <= self._capacity

    def _turns_page(self, before: Unit, after: Unit) -> bool:
        return PAGE_BREAK in self._text[before.end : after.start]

    def _size(self, text: str) -> int:
        by_length = math.ceil(len(text) / _MAX_CHARACTERS_PER_TOKEN)
        if by_length > self._encoder.window or not text:
            return by_length
        return max(by_length, self._encoder.count_tokens(plain(text)))

    def _shortened(self, text: str) -> str:
        if self._size(text) <= self._context_limit:
            return text
        return TextSplitter.from_callback(self._size, self._context_limit).chunks(text)[0]
