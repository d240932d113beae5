"""The part of an installation that a caller may see and change."""

from collections.abc import Iterable

from core.documents import CollectionName, Document, digest
from core.errors import Forbidden
from core.filters import FencedFilter, Filter
from core.validation import Strict


class Reach(Strict):
    collections: list[CollectionName] | None = None
    """Unset, every collection."""
    filter: Filter | None = None
    """Only the documents that match it exist for this caller."""

    @property
    def is_whole(self) -> bool:
        return self.collections is None and self.filter is None

    @property
    def fence(self) -> str | None:
        """Marks runs and jobs, so that a caller with a filter sees only those made under it."""
        return digest(self.filter.model_dump())[:32] if self.filter else None

    def includes(self, collection: str) -> bool:
        return self.collections is None or collection in self.collections

    def only(self, collection: str) -> "Reach":
        return Reach(collections=[collection] * self.includes(collection), filter=self.filter)

    def narrowed(self, asked: Filter | None = None, until: float | None = None) -> Filter:
        asked = asked or Filter()
        if self.filter is None and until is None:
            return asked
        return FencedFilter(**dict(asked), fence=self.filter, until=until)

    def check_may_write(self, documents: Iterable[Document]) -> None:
        for document in documents:
            if self.filter and not self.filter.admits(document.id, document.metadata):
                conditions = self.filter.model_dump_json(exclude_defaults=True)
                raise Forbidden(
                    f"The document {document.id!r} doesn't match your key's filter, {conditions}. "
                    "Give it metadata that does."
                )


EVERYTHING = Reach()
