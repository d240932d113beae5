"""The stretches of prose that a model extracts facts from.

They don't depend on the encoder, so what has been paid for outlives a reindex.
"""

from collections.abc import Iterator
from typing import NamedTuple

from core.records.documents import Document, digest
from core.records.passages import caption
from core.text.outline import Block, Section
from core.text.terms import estimate_tokens
from indexers.facts.grids import grids

# In our estimate, which runs a third over a model's own count of 400 to 600.
_SHORTEST, _LONGEST = 530, 800
_LONGEST_STRETCH = 3 * _LONGEST  # characters


class Window(NamedTuple):
    document_id: str
    start: int
    caption: str
    text: str

    @property
    def key(self) -> str:
        return digest(self.caption, self.text)[:32]

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def windows(document: Document, sections: list[Section]) -> Iterator[Window]:
    """One ends at a paragraph once it is long enough, at a sentence if it must, and at a table."""
    text, openings, ends = document.text, [], []
    rows = {row.start for grid in grids(text, sections) for row in grid.rows}
    size = _LONGEST  # as if a window were full, so that the next sentence opens one
    for section in sections:
        for block in section.blocks:
            if block[-1].table_header or block[0].start in rows:
                size = _LONGEST
                continue
            for start, end in _stretches(block):
                tokens = estimate_tokens(text[start:end])
                if size + tokens > _LONGEST or (size >= _SHORTEST and start == block[0].start):
                    openings.append((caption(document.title, section.headings), start))
                    ends.append(end)
                    size = 0
                ends[-1] = end
                size += tokens
    for (title, start), end in zip(openings, ends, strict=True):
        yield Window(document.id, start, title, text[start:end])


def _stretches(block: Block) -> Iterator[tuple[int, int]]:
    """Its sentences, with any that would overfill a window cut up."""
    for start, end, _ in block:
        for cut in range(start, end, _LONGEST_STRETCH):
            yield cut, min(cut + _LONGEST_STRETCH, end)
