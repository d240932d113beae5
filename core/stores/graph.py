"""The graph store's interface: passages, the entities they mention and the facts they state."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from core.records.filters import Filter
from core.records.selections import Selected, Selection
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

    def select(self, collection: Collection, where: Filter, selection: Selection) -> Selected:
        """By one read-only statement, which is given up after `stores.timeout_s`."""
