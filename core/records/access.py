"""The part of an installation that a caller may see and change."""

from collections.abc import Iterable

from pydantic import Field

from core.errors import Forbidden
from core.records.documents import CollectionName, Document, Metadata, digest
from core.records.filters import Filter, ScopedFilter, last_moment_of
from core.validation import Strict


class AccessScope(Strict):
    collections: list[CollectionName] | None = None
    """Unset, every collection."""
    filter: Filter | None = None
    """Only the documents that match it exist for this caller."""
    key: str | None = None
    """Stands for the caller's key, to which its runs are private. Unset, none is."""
    sees_others_runs: bool = False
    """But for their conversations."""
    others: list["AccessScope"] = Field([], exclude=True)
    """For a person whose groups differ by collection or role: each scope in which they may act,
    and so see runs and jobs."""

    @property
    def scopes(self) -> list["AccessScope"]:
        return [self, *self.others]

    @property
    def is_whole(self) -> bool:
        return self.collections is None and self.filter is None

    @property
    def filter_digest(self) -> str | None:
        """Marks runs and jobs, so that a caller with a filter sees only those made under it."""
        return digest(self.filter.model_dump())[:32] if self.filter else None

    def includes(self, collection: str) -> bool:
        return self.collections is None or collection in self.collections

    @property
    def with_others_runs(self) -> "AccessScope":
        """For a run that a writer has approved, and so shared."""
        return self.model_copy(update={"sees_others_runs": True})

    def only(self, collection: str) -> "AccessScope":
        kept = [collection] if self.includes(collection) else []
        others = [each.only(collection) for each in self.others]
        return self.model_copy(update={"collections": kept, "others": others})

    def admits(self, collection: str, document_id: str, metadata: Metadata) -> bool:
        return any(
            scope.includes(collection) and scope.narrowed().admits(document_id, metadata)
            for scope in self.scopes
        )

    def narrowed(self, asked: Filter | None = None, as_of: str | None = None) -> Filter:
        asked, until = asked or Filter(), last_moment_of(as_of) if as_of else None
        if self.filter is None and until is None:
            return asked
        return ScopedFilter(**dict(asked), key_filter=self.filter, until=until)

    def check_may_write(self, documents: Iterable[Document]) -> None:
        for document in documents:
            if self.filter and not self.filter.admits(document.id, document.metadata):
                conditions = self.filter.model_dump_json(exclude_defaults=True)
                raise Forbidden(
                    f"The document {document.id!r} doesn't match your key's filter, {conditions}. "
                    "Give it metadata that does."
                )


EVERYTHING = AccessScope()
