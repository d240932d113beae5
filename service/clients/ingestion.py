"""Brings a collection into line with the files at some paths or URLs."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from core.errors import InvalidInput, NotYetSearchable
from core.progress import Progress
from core.records.documents import Origin
from indexers.contracts import FileLimits
from indexers.parsers.formats import RECORDS
from indexers.pipeline.indexer import IngestResult
from indexers.pipeline.ingest_plan import IngestPlan, gather
from indexers.sources.listing import Finder, Listing
from indexers.sources.origins import came_from
from service.clients import Client

_SHORTEST_WAIT_S = 1
_WAIT_PER_SCAN = 10  # so that watching a large share takes a tenth of the time at most


@dataclass(frozen=True)
class Ingestion:
    places: Sequence[str | Path]
    collection: str
    limits: FileLimits
    finder: Finder = field(default_factory=Finder)
    encoding: str | None = None
    sync: bool = False
    moved: bool = False
    """The user says that these paths are the ones that were ingested under their names."""

    def list_files(self) -> Listing:
        listing = self.finder.find(self.places)
        for name, roots in listing.roots.items():
            for other in roots[1:]:
                if roots[0].is_dir() and not roots[0].samefile(other):
                    raise InvalidInput(
                        f"{roots[0]} and {other} would share the ids that start with {name}/, so "
                        "nothing was changed. Give each its own --collection, or ingest a folder "
                        "that holds both."
                    )
        if self.sync and listing.empty_places:
            raise InvalidInput(
                f"{listing.empty_places[0]} holds no files to index, as when a drive isn't "
                "mounted, so --sync changed nothing. DELETE /collections/NAME removes everything."
            )
        return listing

    def plan(self, client: Client, listing: Listing, progress: Progress) -> IngestPlan:
        """Changes no collection."""
        known: dict[str, Origin] = {}
        for name, roots in listing.roots.items():
            stored = self._origins(client, name)
            may_displace = roots and self._may_displace(roots[0])  # URLs have no namesakes
            if may_displace and not came_from(stored.values(), roots, listing):
                raise self._name_taken(name, roots[0])
            known |= stored
        textless = platformdirs.user_cache_path("trivium") / "textless-images"
        plan = gather(listing, known, self.limits, self.encoding, progress, textless)
        plan.to_delete = plan.to_delete if self.sync and (plan.documents or plan.unchanged) else []
        return plan

    def apply(self, client: Client, plan: IngestPlan, progress: Progress) -> IngestResult:
        """Adds before it removes, so that a file that has moved is never missing."""
        result = IngestResult(collection=self.collection, unchanged=len(plan.unchanged))
        outage = None
        try:
            if plan.documents:
                result += client.add(self.collection, plan.documents, progress)
        except NotYetSearchable as error:
            result, outage = result + IngestResult.model_validate(error.stored), error
        if plan.to_delete:
            client.remove(self.collection, plan.to_delete)
        if outage:
            raise NotYetSearchable(str(outage), result.model_dump())
        return result

    def changes(self) -> Iterator[bool]:
        """Whether the files have changed, for ever. Polled, since network drives send no events."""
        last = None
        while True:
            started = time.monotonic()
            now = self._state()
            wait = max(_SHORTEST_WAIT_S, _WAIT_PER_SCAN * (time.monotonic() - started))
            yield now != last
            last = now
            time.sleep(wait)

    def _origins(self, client: Client, name: str) -> dict[str, Origin]:
        stored: dict[str, Origin] = {}
        after = ""
        while page := client.origins(self.collection, name, after):
            stored |= {o.document_id: Origin(path=o.path, digest=o.digest) for o in page}
            after = page[-1].document_id
        return stored

    def _may_displace(self, root: Path) -> bool:
        """A JSONL file's name is no part of its records' ids, and only --sync goes by it."""
        has_own_ids = root.suffix.lower() in RECORDS and root.is_file()
        return not self.moved and (self.sync or not has_own_ids)

    def _name_taken(self, name: str, root: Path) -> InvalidInput:
        kind = "folder" if root.is_dir() else "file"
        return InvalidInput(
            f"Collection {self.collection!r} holds documents from another {kind} named {name!r}, "
            f"which {root} could replace or remove, so nothing was changed. To keep both, give "
            "this one its own --collection, rename it, or ingest the folder above it. If it is "
            f"the same {kind} in a new place, run `trivium ingest` with --moved."
        )

    def _state(self) -> set[tuple[str, str]]:
        with suppress(InvalidInput):  # the ingest that follows reports it
            return {(each.name, each.item.version) for each in self.finder.find(self.places).files}
        return set()
