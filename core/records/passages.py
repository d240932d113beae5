"""Passages: the unit that is embedded, linked, retrieved and cited."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from core.records.documents import Metadata

Vector = NDArray[np.float32]
Made = TypeVar("Made")

# Stands in for a sentence's position where something was found in the title or a heading.
IN_HEADING = -1

WITH_USUAL_PREFIX = " with its usual prefix"
"""Ends an encoder's identity. Vectors that were stored without that prefix still serve."""

PAGE_BREAK = "\f"

OPENING_PASSAGES = 6  # further into a long article, its opening says little about a passage


class Sentence(NamedTuple):
    """A sentence, list item or table row. Offsets are into the passage's text."""

    start: int
    end: int
    table_header: str
    terms: tuple[str, ...]


EntityType = Literal[
    "person", "organisation", "place", "product", "document", "event", "identifier"
]
"""A system or a project is a `product`, and a law or a film is a `document`."""


class Mention(NamedTuple):
    """A candidate entity. How much it counts is decided at query time, by its rarity."""

    key: str
    name: str
    kind: Literal["subject", "name", "identifier"]
    sentence: int
    type: EntityType | None = None
    """The likeliest. Passages from before analysis version 4 have none."""
    probability: float = 1.0
    """That it names a thing, judged from its own document."""
    alias_of: str = ""
    """The key of a name that the sentence says it stands for."""
    stated_as: Literal["", "alias in text", "alias in table"] = ""


@dataclass(frozen=True)
class Analysis:
    """What the text says on its own, with no figure that depends on the rest of the corpus."""

    heading_terms: tuple[str, ...]
    sentences: tuple[Sentence, ...]
    mentions: tuple[Mention, ...]
    term_counts: Mapping[str, int]
    article_start: int = 0
    """The position of the passage that opens this one's document or, in a compendium, its entry."""
    entry_ids: tuple[int, ...] = ()
    """In a compendium, the first passages of the entry."""
    page: int | None = None


@dataclass(frozen=True, eq=False)
class Passage:
    """Two that have the same id are equal, since an id comes from the content."""

    id: int
    document_id: str
    position: int
    is_whole_document: bool
    title: str
    headings: tuple[str, ...]
    start: int
    end: int
    text: str
    metadata: Metadata
    analysis: Analysis
    embedding_key: str
    vector: Vector

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Passage) and self.id == other.id

    def __hash__(self) -> int:
        return self.id

    def once(self, make: Callable[["Passage"], Made]) -> Made:
        """For what no question changes. Queries share a passage while it is cached."""
        if make not in (made := self._made):
            made[make] = make(self)
        return cast(Made, made[make])

    @cached_property
    def _made(self) -> dict[object, Any]:
        return {}

    @cached_property
    def subject(self) -> str:
        """The key of the name that its article is about."""
        return next((each.key for each in self.analysis.mentions if each.kind == "subject"), "")

    @cached_property
    def entities(self) -> frozenset[str]:
        return frozenset([mention.key for mention in self.analysis.mentions])

    @cached_property
    def article(self) -> tuple[str, int]:
        """The same for all passages that are about one subject."""
        return self.document_id, self.analysis.article_start

    @property
    def public_id(self) -> str:
        return f"{self.id:016x}"

    @property
    def opens_article(self) -> bool:
        return self.position == self.analysis.article_start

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
