"""The graph store's interface: passages and the entities they mention."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from core.filters import Filter
from core.stores.catalog import Collection


class EntityCount(NamedTuple):
    passages: int
    introductions: int
    """How many documents have the entity as their title."""


class Link(NamedTuple):
    entity: str
    passage_id: int


class GraphStore(Protocol):
    """Each call is one round trip, however many entities it names."""

    def entity_counts(self, collection: Collection, keys: Iterable[str]) -> dict[str, EntityCount]:
        """Over the whole collection. Unknown keys are left out."""

    def links(
        self,
        collection: Collection,
        where: Filter,
        mentioned: Iterable[str],
        introduced: Iterable[str],
    ) -> list[Link]:
        """Passages that mention one of `mentioned`, or open a document about one of `introduced`.

        The caller bounds the result by choosing entities by their counts.
        """
