"""The graph store's interface: passages and the entities they mention."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from core.filters import Filter
from core.stores.catalog import Collection


class Link(NamedTuple):
    entity: str
    passage_id: int


class GraphStore(Protocol):
    def links(
        self,
        collection: Collection,
        where: Filter,
        mentioned: Iterable[str],
        introduced: Iterable[str],
    ) -> list[Link]:
        """Passages that mention one of `mentioned`, or open a document about one of `introduced`.

        Sorted, and in one round trip. The caller bounds the result by choosing entities by their
        counts in the catalog.
        """
