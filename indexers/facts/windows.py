"""The stretches of prose that a model extracts facts from.

They don't depend on the encoder, so what has been paid for outlives a reindex.
"""

from collections.abc import Iterator
from typing import NamedTuple

from core.documents import Document, digest
from core.passages import caption
from core.text.terms import estimate_tokens
from indexers.facts.grids import grids
from indexers.outline import Section

# In our estimate, which runs a third over a model's own count of 400 to 600.
_SHORTEST, _LONGEST = 530, 800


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
    text, spans = document.text, []
    rows = {row.start for grid in grids(text, sections) for row in grid.rows}
    size = _LONGEST
    for section in sections:
        for block in section.blocks:
            if block[-1].table_header or block[0].start in rows:
                size = _LONGEST
                continue
            for start, end, _ in block:
                for cut in range(start, end, _LONGEST * 3):
                    piece = estimate_tokens(text[cut : (stop := min(cut + _LONGEST * 3, end))])
                    if size + piece > _LONGEST or (size >= _SHORTEST and cut == block[0].start):
                        spans.append((caption(document.title, section.headings), cut, stop))
                        size = 0
                    spans[-1], size = (*spans[-1][:2], stop), size + piece
    return (Window(document.id, start, title, text[start:end]) for title, start, end in spans)
