"""Passages: the unit that is embedded, linked, retrieved and cited."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.documents import Metadata

Vector = NDArray[np.float32]

# Stands in for a sentence's position where something was found in the title or a heading.
IN_HEADING = -1


class Sentence(NamedTuple):
    """A sentence, list item or table row. Offsets are into the passage's text."""

    start: int
    end: int
    table_header: str
    terms: tuple[str, ...]


class Mention(NamedTuple):
    """A candidate entity. How much it counts is decided at query time, by its rarity."""

    key: str
    name: str
    kind: Literal["subject", "name", "identifier"]
    sentence: int


@dataclass(frozen=True)
class Analysis:
    """What the text says on its own, with no figure that depends on the rest of the corpus."""

    heading_terms: tuple[str, ...]
    sentences: tuple[Sentence, ...]
    mentions: tuple[Mention, ...]
    term_counts: Mapping[str, int]


@dataclass(frozen=True, eq=False)
class Passage:
    id: int
    document_id: str
    position: int
    title: str
    headings: tuple[str, ...]
    start: int
    end: int
    text: str
    metadata: Metadata
    analysis: Analysis
    embedding_key: str
    vector: Vector

    @property
    def caption(self) -> str:
        return caption(self.title, self.headings)

    @property
    def standalone_text(self) -> str:
        """The text, under its table's header row if it starts in the middle of a table."""
        header = self.analysis.sentences[0].table_header
        return f"{header}\n{self.text}" if header else self.text


def caption(title: str, headings: tuple[str, ...]) -> str:
    return " > ".join(dict.fromkeys(part for part in (title, *headings) if part))
