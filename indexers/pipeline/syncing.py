"""One run of a source in the config: its changes are fetched and indexed, a little at a time."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from pkgutil import resolve_name

from pydantic import BaseModel

from core.errors import InvalidInput, NotYetSearchable, TriviumError
from core.records.documents import Document, Metadata, Origin, digest
from core.stores.database import in_batches
from core.stores.stores import Stores
from core.text.files import parse_record
from indexers.components import CONNECTORS
from indexers.contracts import Download, File, FileLimits
from indexers.parsers import formats
from indexers.parsers.process import ParserProcess
from indexers.pipeline.indexer import Indexer, distinct_documents
from indexers.pipeline.jobs import FileError
from indexers.sources.connectors import OUTAGES_IN_A_ROW, Connector, Visit
from indexers.sources.listing import Finder, Found, Listing
from indexers.sources.origins import FileVersion, came_from
from indexers.sources.settings import SourceSettings

_DOCUMENTS_PER_STEP = 50
_MOST_ERRORS = 200
_CONFIG = "trivium.toml"  # which holds secrets, and may well lie among the files


class SyncOutcome(BaseModel):
    added: int = 0
    replaced: int = 0
    removed: int = 0
    unchanged: int = 0
    detail: str | None = None
    """Why the run failed. What it had indexed by then stays."""
    errors: list[FileError] = []
    """The first 200."""
    error_count: int = 0


class _State(BaseModel):
    keys: list[str] = []
    """Those of the metadata that the source may have set on some document."""
    unreadable: dict[str, tuple[str, str]] = {}
    """For each file that gave no document, its version and the cause."""
    is_complete: bool = False
    """The last run wrote all that it read, so no JSONL file is there in part."""


class Sync:
    """It removes only the documents that it added, and only after a whole listing."""

    def __init__(
        self,
        name: str,
        source: SourceSettings,
        stores: Stores,
        indexer: Indexer,
        limits: FileLimits,
        pause: Callable[[], None],
    ) -> None:
        self._name, self._source, self._limits, self._pause = name, source, limits, pause
        self._stores, self._indexer = stores, indexer
        self._finder = Finder(source.include, [*source.exclude, _CONFIG])
        self._state = _State.model_validate(stores.sources.state(name))
        self._trusts_records = self._state.is_complete
        self._own: dict[str, dict[str, FileVersion]] = defaultdict(dict)
        """By file, and then by document."""
        self._held: set[str] = set()
        self._changed: set[str] = set()
        self._outages = 0
        self.outcome = SyncOutcome()

    def run(self, cache_folder: Path, retries_unreadable: bool) -> None:
        try:
            self._run(cache_folder, retries_unreadable)
        except TriviumError as error:
            self.outcome.detail = _storable(str(error))

    def _run(self, cache_folder: Path, retries_unreadable: bool) -> None:
        if retries_unreadable:
            self._state.unreadable = {}
        others = self._load_origins()
        self._relabel()
        source, connect = self._source, _connector(self._source)
        try:
            with ExitStack() as resources:
                wants = self._finder.wants
                visit = Visit(source, wants, self._limits, cache_folder, resources, self._pause)
                listing = self._finder.find_under(self._name, partial(connect, visit))
                self._check(listing, others)
                read = self._index(listing, resources.enter_context(ParserProcess()))
            self._remove(listing, read)
            self._state.is_complete = True
        finally:
            self.outcome.unchanged = len(self._held - self._changed)
            self._save_state()

    def _load_origins(self) -> dict[str, Origin]:
        """Returns those under the source's name that aren't the source's."""
        others: dict[str, Origin] = {}
        after = ""
        while page := self._stores.catalog.origins(self._source.collection, self._name, after):
            for each in page:
                if (version := FileVersion.parse(each)).is_declared:
                    self._own[each.path][each.document_id] = version
                else:
                    others[each.document_id] = each
            after = page[-1].document_id
        return others

    def _relabel(self) -> None:
        """From the stored text, so that a new audience takes effect even if the source is down."""
        metadata, state = self._source.metadata, self._state
        state.keys, state.is_complete = sorted({*state.keys, *metadata}), False
        self._save_state()
        stale = {
            id_: Origin(path=path, digest=str(version.labelled(metadata)))
            for path, documents in self._own.items()
            for id_, version in documents.items()
            if version != version.labelled(metadata)
        }
        catalog = self._stores.catalog
        for ids in in_batches(stale, _DOCUMENTS_PER_STEP):
            documents = []
            for each in catalog.whole_documents(catalog.collection(self._source.collection), ids):
                kept = _without(each.metadata, state.keys)
                changes = {"metadata": kept | metadata, "origin": stale[each.id]}
                documents.append(each.model_copy(update=changes))
            self._write(documents)
        state.keys = sorted(metadata)

    def _check(self, listing: Listing, others: dict[str, Origin]) -> None:
        for name, problem in listing.problems.items():
            self._report(name, problem)
        if not listing.files:
            cause = next(iter(listing.problems.values()), "")
            raise InvalidInput(
                f"{self._source.location} gave no files to index, so nothing was removed. {cause}"
            )
        if others and not self._own:
            self._adopt(others, listing)

    def _adopt(self, others: dict[str, Origin], listing: Listing) -> None:
        """The documents that `trivium ingest` took from this very folder become the source's."""
        root = Path(self._source.location)
        on_disk = [found._replace(name=str(root / found.item.path)) for found in listing.files]
        is_folder, files = self._source.kind == "folder", replace(listing, files=on_disk)
        if not is_folder or not came_from(others.values(), [root], files):
            raise InvalidInput(
                f"Collection {self._source.collection!r} holds documents from another folder named "
                f"{self._name!r}, which this source could replace, so nothing was changed. Give "
                "the source another name or collection."
            )
        for id_, origin in others.items():
            self._own[origin.path][id_] = FileVersion.parse(origin)
        self._relabel()

    def _index(self, listing: Listing, parser: ParserProcess) -> set[str]:
        """Returns the files that were read anew."""
        waiting: list[Document] = []
        read, claims = set(), Counter(found.id for found in listing.files)
        for found in listing.files:
            try:
                if claims[found.id] > 1:
                    raise InvalidInput(f"Two files spell the name {found.id} alike. Rename one.")
                documents = self._read(found, parser)
            except InvalidInput as error:
                kept = " Its earlier version stays." if found.id in self._own else ""
                self._report(found.id, f"{error}{kept}")
                self._outages += isinstance(error.__cause__, ConnectionError)
                if self._outages < OUTAGES_IN_A_ROW:
                    continue
                self._write(waiting)
                raise InvalidInput(
                    f"{self._source.location} stopped answering, so nothing was removed. {error}"
                ) from error
            if documents:
                read.add(found.id)
                self._held.update(each.id for each in documents)
                waiting += documents
            size = sum(len(each.text) for each in waiting)
            most = self._indexer.job_pace.characters_per_commit
            if len(waiting) >= _DOCUMENTS_PER_STEP or size >= most:
                self._write(waiting)
                waiting = []
        self._write(waiting)
        return read

    def _read(self, found: Found, parser: ParserProcess) -> list[Document]:
        """None at all if the file is as it was."""
        source, unreadable = self._source, self._state.unreadable
        file = File(found.id, found.name, b"", source.encoding, self._limits, self._carry_on)
        formats.check_length(file, found.item.size)

        @cache
        def fetch() -> Download:
            self._pause()
            download, self._outages = found.read(), 0
            return download

        url = source.link_to(found.item.path) or found.item.url
        content = found.item.version or hashlib.sha256(fetch().data).hexdigest()
        # Where a key is no longer set, only the file can say what its own value is.
        inputs = digest(content, source.location, url, sorted(source.metadata), source.encoding)
        version = FileVersion.of(found, inputs, None).labelled(source.metadata)
        stored = self._own.get(found.id, {})
        is_whole = self._trusts_records or file.suffix not in formats.RECORDS
        if is_whole and {each.content for each in stored.values()} == {version.content}:
            self._held.update(stored)
            return []
        if (known := unreadable.get(found.id)) and known[0] == version.content:
            return _nothing(known[1])
        download = fetch()
        try:
            documents = _parse(file, download, parser, is_known=bool(stored))
            origin = {"path": found.id, "digest": str(version)}
            labels = source.metadata | ({"url": url} if url else {})
            documents = [_labelled(each, labels, origin) for each in documents]
            cause = ""
        except InvalidInput as error:
            documents, cause = [], _storable(str(error))
        unreadable.pop(found.id, None)
        if not documents and found.id == _storable(found.id):
            unreadable[found.id] = version.content, cause
        return documents or _nothing(cause)

    def _write(self, documents: Sequence[Document]) -> None:
        if not documents:
            return
        name, catalog = self._source.collection, self._stores.catalog
        self._indexer.prepare(name)
        before = catalog.fingerprints(catalog.collection(name), [each.id for each in documents])
        with suppress(NotYetSearchable):  # the index takes them up when it is back
            self._indexer.update(name, documents, progress=self._carry_on)
        changed = {d.id for d in documents if before.get(d.id) != d.fingerprint} - self._changed
        self.outcome.added += len(changed.difference(before))
        self.outcome.replaced += len(changed.intersection(before))
        self._changed |= changed

    def _remove(self, listing: Listing, read: set[str]) -> None:
        """Last, so that a file that has moved is never missing."""
        listed, unreadable = {found.id for found in listing.files}, self._state.unreadable
        self._state.unreadable = {id_: unreadable[id_] for id_ in listed.intersection(unreadable)}
        if listing.is_partial:
            raise InvalidInput(
                f"Part of {self._source.location} couldn't be listed, so nothing was removed. "
                "If that lasts, leave the part out with `exclude`."
            )
        if not self._held:
            raise InvalidInput("None of its files could be indexed, so nothing was removed.")

        def is_gone(path: str) -> bool:
            return listing.is_gone(path) or not self._finder.wants(path.partition("/")[2])

        lost = (
            id_
            for path, documents in self._own.items()
            if path in read or is_gone(path)
            for id_ in documents
            if id_ not in self._held
        )
        for ids in in_batches(lost, _DOCUMENTS_PER_STEP):
            self._pause()
            with suppress(NotYetSearchable):
                self._indexer.update(self._source.collection, remove=ids)
            self.outcome.removed += len(ids)

    def _report(self, name: str, detail: str) -> None:
        self.outcome.error_count += 1
        if len(self.outcome.errors) < _MOST_ERRORS:
            self.outcome.errors.append(FileError(file=_storable(name), detail=_storable(detail)))

    def _save_state(self) -> None:
        self._stores.sources.save_state(self._name, self._state.model_dump())

    def _carry_on(self, *_: object) -> None:
        self._pause()


def _connector(source: SourceSettings) -> Connector:
    connect: Connector = resolve_name(CONNECTORS[source.kind])
    return connect


def _parse(file: File, download: Download, parser: ParserProcess, is_known: bool) -> list[Document]:
    suffix = "" if download.suffix == file.suffix else download.suffix
    encoding = download.encoding or file.encoding
    typed = replace(file, id=file.id + suffix, data=download.data, encoding=encoding)
    documents = distinct_documents(parser.read(typed).documents)
    if is_known and not documents:
        raise file.refusal("is now empty of text.")
    # A record's own id could replace a document of another audience, or escape a folder's filter.
    has_records = typed.suffix in formats.RECORDS
    return [
        each.model_copy(update={"id": f"{file.id}#{each.id}" if has_records else file.id})
        for each in documents
    ]


def _labelled(document: Document, labels: Metadata, origin: dict[str, str]) -> Document:
    fields = {"metadata": _without(document.metadata, labels) | labels, "origin": origin}
    return parse_record(dict(document) | fields, document.id, Document)


def _without(metadata: Metadata, keys: Iterable[str]) -> Metadata:
    """A filter takes a key `a.b` for the `b` in a table `a`, so either could add to the other."""
    roots = {key.partition(".")[0] for key in keys}
    return {key: value for key, value in metadata.items() if key.partition(".")[0] not in roots}


def _nothing(cause: str) -> list[Document]:
    """A new file with no text is passed over without a word."""
    if cause:
        raise InvalidInput(cause)
    return []


def _storable(text: str) -> str:
    """A file's name may be any bytes."""
    return text.replace("\0", "").encode(errors="replace").decode().strip()
