"""The interface of an index that is derived from the catalog, by following its change log."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from core.records.facts import Fact
from core.records.passages import Passage
from core.stores.catalog import Collection

DAMAGED = -1


class ChangeBatch(NamedTuple):
    """The changes from one cursor to the next: these documents now have just these passages."""

    after: int
    cursor: int
    document_ids: Sequence[str]
    passages: Sequence[Passage]
    facts: Sequence[Fact] = ()


class Follower(Protocol):
    name: str
    """As it stands in a sentence."""
    is_shared: bool
    """Every replica reads the same copy, so only one of them has to write it."""
    holds_facts: bool

    def cursor(self, collection: Collection) -> int:
        """The last change applied: 0 if there is no index, `DAMAGED` if it must be dropped."""

    def apply(self, collection: Collection, step: ChangeBatch) -> None:
        """Does nothing unless the cursor is at `step.after`. Safe to repeat after a crash."""

    def count_passages(self, collection: Collection) -> int: ...

    def collection_ids(self) -> list[int]:
        """On a server, these may include another installation's."""

    def drop(self, collection_id: int) -> None: ...

    def version(self) -> str: ...

    def close(self) -> None: ...


def index_name(collection_id: int) -> str:
    return f"{collection_id:016x}"
